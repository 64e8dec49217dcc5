/* A descriptor's matrices and scales as the kernels take them. A launch adds the pointers. */
#ifndef GEMMRT_HOPPER_OPERANDS_H
#define GEMMRT_HOPPER_OPERANDS_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/kernels/params.h"

static inline hopper_strided hopper_describe_matrix(const gemmrt_matrix *matrix)
{
    return (hopper_strided){
        .stride_row = matrix->stride_row,
        .stride_col = matrix->stride_col,
        .stride_batch = matrix->stride_batch,
        .dtype = matrix->dtype,
        .shuffled = matrix->packing == GEMMRT_SHUFFLED,
    };
}

static inline hopper_scale hopper_describe_scale(const gemmrt_scale *scale)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return (hopper_scale){0};
    }
    return (hopper_scale){
        .values = {.stride_row = scale->stride_mn,
                   .stride_col = scale->stride_k,
                   .stride_batch = scale->stride_batch,
                   .dtype = scale->dtype},
        .block_mn = kit_make_divisor(scale->block_mn),
        .block_k = kit_make_divisor(scale->block_k),
    };
}

#endif
