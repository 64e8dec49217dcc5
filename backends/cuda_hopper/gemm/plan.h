/* A GEMM plan: a kernel's parameters, complete but for what the arguments of a call supply. */
#ifndef GEMMRT_HOPPER_GEMM_PLAN_H
#define GEMMRT_HOPPER_GEMM_PLAN_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/gemm/config.h"
#include "cuda_hopper/tensor_map.h"

typedef struct gemm_plan {
    hopper_grid grid;
    hopper_map_recipe a_map;
    hopper_map_recipe a_short_map;
    hopper_map_recipe b_map;
    hopper_map_recipe d_map;
    hopper_map_recipe d_rest_map;
    hopper_gemm_params params;
} gemm_plan;

/* The query's kernels are a CUfunction for each of gemm_kernels. */
gemmrt_status gemm_make_plan(const kit_query *query, const char *name, void *memory);

#endif
