/* Planning a GEMM: which kernels can run it, and what they would cost. Pure functions. */
#ifndef GEMMRT_HIP_CDNA3_GEMM_H
#define GEMMRT_HIP_CDNA3_GEMM_H

#include "planning.h"

#include "common/float_formats.h"
#include "common/integer_math.h"

static inline bool is_grouped(const gemmrt_gemm_desc *desc)
{
    return (desc->flags & GEMMRT_GROUPED) != 0;
}

/* The rows of one product, as far as the host knows. */
static inline int64_t expected_rows(const gemmrt_gemm_desc *desc)
{
    return is_grouped(desc) ? desc->expected_group_rows : desc->m;
}

static inline int64_t k_steps(const gemmrt_gemm_desc *desc)
{
    return ceil_div(desc->k * dtype_bytes(desc->a.dtype), CDNA3_STEP_BYTES);
}

/* One scale for each whole row of B, which the epilogue applies and the K loop never sees. */
static inline bool has_column_scale(const gemmrt_gemm_desc *desc)
{
    return desc->b_scale.block_mn == 1 && desc->b_scale.block_k >= desc->k;
}

static inline bool weights_bypass_lds(const cdna3_kernel *kernel)
{
    return kernel->family == FAMILY_stream || kernel->family == FAMILY_direct;
}

gemmrt_status check_gemm_dtype(gemmrt_dtype dtype);

/* Why the kernel cannot take the operands' layouts, or NULL. */
const char *layout_obstacle(const gemmrt_gemm_desc *desc, uint32_t alignment,
                            const cdna3_kernel *kernel);

double estimate_gemm_microseconds(const gemmrt_plugin_device *device, const gemmrt_request *request,
                                  config choice);

#endif
