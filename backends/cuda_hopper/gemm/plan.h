/* A GEMM plan: a kernel's parameters, complete but for what the arguments of a call supply. */
#ifndef GEMMRT_HOPPER_GEMM_PLAN_H
#define GEMMRT_HOPPER_GEMM_PLAN_H

#include "cuda_hopper/device.h"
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
    hopper_grid grid;
    gemm_map_recipe a_map;
    gemm_map_recipe a_short_map;
    gemm_map_recipe b_map;
    gemm_map_recipe d_map;
    gemm_map_recipe d_rest_map;
    hopper_gemm_params params;
} gemm_plan;

/* The query's kernels are a CUfunction for each of gemm_kernels. */
gemmrt_status gemm_make_plan(const kit_query *query, const char *name, void *memory);

#endif
