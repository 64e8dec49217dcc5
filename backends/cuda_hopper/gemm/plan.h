/* A GEMM plan: a kernel's parameters, complete but for what the arguments of a call supply. */
#ifndef GEMMRT_HOPPER_GEMM_PLAN_H
#define GEMMRT_HOPPER_GEMM_PLAN_H

#include "cuda_hopper/gemm/config.h"

/* A tensor map without its address. */
typedef struct gemm_map_recipe {
    bool used;
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    cuuint64_t extents[3];
    cuuint64_t stride_bytes[2];
    cuuint32_t box[3];
} gemm_map_recipe;

typedef struct gemm_plan {
    CUfunction function;
    unsigned ctas;
    unsigned threads;
    unsigned cluster_size;
    unsigned shared_bytes;
    gemm_map_recipe a_map;
    gemm_map_recipe a_short_map;
    gemm_map_recipe b_map;
    gemm_map_recipe d_map;
    gemm_map_recipe d_rest_map;
    hopper_gemm_params params;
} gemm_plan;

/* `functions` has an entry for each of gemm_kernels. */
gemmrt_status gemm_plan_init(const gemm_problem *problem, const CUfunction *functions,
                             const char *name, gemmrt_candidate_fn visit, void *context,
                             gemm_plan *plan);

/* The function's context must be current. */
gemmrt_status gemm_launch(const gemm_plan *plan, const gemmrt_gemm_args *args);

#endif
