/* A linear plan: its launches and parameters, complete but for what a call's arguments supply. */
#ifndef GEMMRT_HOPPER_LINEAR_PLAN_H
#define GEMMRT_HOPPER_LINEAR_PLAN_H

#include "cuda_hopper/kernels/linear/wide_params.h"
#include "cuda_hopper/linear/config.h"
#include "cuda_hopper/tensor_map.h"

typedef struct linear_quantizer {
    const char *symbol;
    gemmrt_dtype x;
    int run;
} linear_quantizer;

extern const linear_quantizer linear_quantizers[LINEAR_QUANTIZER_COUNT];

typedef struct linear_functions {
    CUfunction products[LINEAR_KERNEL_COUNT];
    CUfunction sharing_products[LINEAR_KERNEL_COUNT]; /* of the wide form */
    CUfunction quantizers[LINEAR_QUANTIZER_COUNT];
    CUfunction recast;
    CUfunction general;
} linear_functions;

typedef struct linear_plan {
    hopper_grid preparation; /* quantises or recasts x; without a function if there is none */
    hopper_grid product;
    hopper_map_recipe weight_map;
    hopper_map_recipe x_map;
    hopper_map_recipe short_x_map;
    hopper_map_recipe y_map; /* these two are the wide form's */
    hopper_map_recipe recast_x_map;
    linear_params params;
    wide_params wide;
    bool is_vector; /* and so takes other parameters */
} linear_plan;

gemmrt_status linear_make_plan(const kit_query *query, const char *name, void *memory);

#endif
