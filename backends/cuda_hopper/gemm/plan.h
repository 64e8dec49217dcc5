/* A GEMM plan: a kernel's parameters, complete but for what the arguments of a call supply. */
#ifndef GEMMRT_HOPPER_GEMM_PLAN_H
#define GEMMRT_HOPPER_GEMM_PLAN_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/gemm/config.h"
#include "cuda_hopper/gemm/realign.h"
#include "cuda_hopper/tensor_map.h"

typedef struct gemm_plan {
    gemm_realign_plan realign;
    hopper_grid listing_grid; /* no CTAs unless each row has a group */
    kit_row_runs_params listing;
    hopper_grid grid;
    hopper_map_recipe operand_maps[HOPPER_OPERANDS];
    hopper_map_recipe a_scale_map;
    hopper_map_recipe d_map;
    hopper_map_recipe d_rest_map;
    hopper_gemm_params params;
} gemm_plan;

typedef struct gemm_functions {
    CUfunction products[GEMM_KERNEL_COUNT]; /* as in gemm_kernels */
    CUfunction realign;
    CUfunction row_runs;
} gemm_functions;

/* The query's kernels are gemm_functions. */
gemmrt_status gemm_make_plan(const kit_query *query, const char *name, void *memory);

#endif
