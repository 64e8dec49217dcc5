/* Quantisation on Hopper: the plugin's slots for GEMMRT_OP_QUANTIZE. */
#ifndef GEMMRT_CUDA_HOPPER_QUANTIZE_H
#define GEMMRT_CUDA_HOPPER_QUANTIZE_H

#include "cuda_common/cuda_device.h"
#include "cuda_hopper/kernels/quantize/params.h"

typedef struct quantize_kernels {
    CUfunction functions[QUANTIZE_FAMILY_COUNT][QUANTIZE_VARIANT_COUNT];
} quantize_kernels;

/* A plain value, valid while the module stays loaded. */
typedef struct quantize_plan {
    CUfunction function;
    uint32_t grid;
    uint32_t threads;
    quantize_params params; /* without the pointers */
} quantize_plan;

/* The module's context must be current. */
gemmrt_status quantize_load(CUmodule module, quantize_kernels *kernels);

gemmrt_status quantize_features(gemmrt_dtype dtype, gemmrt_features *supported,
                                gemmrt_features *fast);
gemmrt_status quantize_candidates(const gemmrt_request *request, gemmrt_search search,
                                  gemmrt_candidate_fn visit, void *context);
gemmrt_status quantize_plan_init(const quantize_kernels *kernels, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 quantize_plan *plan);

/* The module's context must be current. */
gemmrt_status quantize_launch(const quantize_plan *plan, const gemmrt_quantize_args *args);

#endif
