/* An MoE plan: each launch's grid and parameters, complete but for the pointers of a call. */
#ifndef GEMMRT_HOPPER_MOE_PLAN_H
#define GEMMRT_HOPPER_MOE_PLAN_H

#include "common/formats.h"
#include "cuda_hopper/device.h"
#include "cuda_hopper/moe/config.h"
#include "cuda_hopper/tensor_map.h"

typedef struct moe_functions {
    CUfunction prepare;
    CUfunction general;
    CUfunction sum;
    CUfunction vectors[FORMAT_COUNT][MOE_PRODUCTS];
    CUfunction strips[FORMAT_COUNT][FORMAT_COUNT]; /* by the dtypes of weights and inputs */
    CUfunction gemm[MOE_KERNEL_COUNT];
} moe_functions;

typedef struct moe_prepare_launch {
    hopper_grid grid;
    moe_prepare_params params;
} moe_prepare_launch;

typedef struct moe_product_launch {
    hopper_grid grid;
    hopper_map_recipe map;
    union {
        moe_gemm_params gemm;
        moe_strip_params strip;
        moe_vector_params vector;
        moe_general_params general;
    };
} moe_product_launch;

/* A launch without CTAs is left out. */
typedef struct moe_plan {
    moe_config config;
    moe_workspace workspace;
    moe_prepare_launch prepare;
    moe_product_launch products[MOE_PRODUCTS];
    moe_prepare_launch quantize; /* between the products */
    hopper_grid sum_grid;
    moe_sum_params sum;
} moe_plan;

gemmrt_status moe_make_plan(const kit_query *query, const char *name, void *memory);

#endif
