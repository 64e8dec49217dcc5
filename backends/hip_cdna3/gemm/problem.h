/* A GEMM request in this backend's terms, and which kernels take its layouts. */
#ifndef GEMMRT_HIP_CDNA3_GEMM_PROBLEM_H
#define GEMMRT_HIP_CDNA3_GEMM_PROBLEM_H

#include "hip_cdna3/gemm/config.h"
#include "kit/problems.h"

static inline bool is_grouped(const gemmrt_gemm_desc *desc)
{
    return (desc->flags & GEMMRT_GROUPED) != 0;
}

static inline int64_t k_steps(const gemmrt_gemm_desc *desc)
{
    return ceil_div(desc->k * dtype_bytes(desc->a.dtype), CDNA3_STEP_BYTES);
}

/* One scale for each whole row of B, which the epilogue applies and the K loop never sees. */
static inline bool has_column_scale(const gemmrt_gemm_desc *desc)
{
    return desc->b_scale.block_mn == 1 && desc->b_scale.block_k >= desc->k &&
           desc->b_scale.dtype != GEMMRT_E8M0;
}

static inline bool has_terms(const gemmrt_gemm_desc *desc)
{
    return desc->c.dtype != GEMMRT_DTYPE_NONE || desc->bias.dtype != GEMMRT_DTYPE_NONE ||
           has_column_scale(desc);
}

/* Whether the scales are for the fp8x32 kernels, which scale each 32 k. It depends on nothing but
 * their blocks and dtypes, and the general kernel follows it, so that a problem has one order of
 * summing. */
bool has_fine_scales(const gemmrt_gemm_desc *desc);

gemmrt_status gemm_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                            gemmrt_features *supported, gemmrt_features *fast);

/* Why the kernel cannot take the operands' layouts, or NULL. */
const char *layout_obstacle(const gemmrt_gemm_desc *desc, uint32_t alignment,
                            const cdna3_kernel *kernel);

#endif
