/* What the quantisation kernels and their launcher agree on. Compiled as C and as CUDA. */
#ifndef GEMMRT_CUDA_HOPPER_KERNELS_QUANTIZE_PARAMS_H
#define GEMMRT_CUDA_HOPPER_KERNELS_QUANTIZE_PARAMS_H

#include <gemmrt/gemmrt.h>

typedef struct quantize_params {
    gemmrt_quantize_desc desc;
    gemmrt_quantize_args args;
} quantize_params;

#endif
