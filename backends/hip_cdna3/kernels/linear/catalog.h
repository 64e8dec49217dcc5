/* The projection kernels, which linear and moe share, stated once for the host and the device. */
#ifndef GEMMRT_HIP_CDNA3_LINEAR_CATALOG_H
#define GEMMRT_HIP_CDNA3_LINEAR_CATALOG_H

#include "params.h"

/* X(name, the MFMA's input, the weights' dtype, group, decode)
 * group:  the k over which products are added before they are scaled
 * decode: instructions that widen a lane's 8 weights, for the cost model */
#define CDNA3_PROJECTION_FORMATS(X)                                                                \
    X(f16, F16, F16, 128, 0)                                                                       \
    X(bf16, BF16, BF16, 128, 0)                                                                    \
    X(fp8, F8_E4M3FNUZ, F8_E4M3FNUZ, 128, 0)                                                       \
    X(fp8x32, F8_E4M3FNUZ, F8_E4M3FNUZ, 32, 0)                                                     \
    X(fp8_f16, F16, F8_E4M3FNUZ, 32, 8)                                                            \
    X(fp8_bf16, BF16, F8_E4M3FNUZ, 32, 8)                                                          \
    X(mxfp4_f16, F16, F4_E2M1, 32, 15)                                                             \
    X(mxfp4_bf16, BF16, F4_E2M1, 32, 17)                                                           \
    X(int4_f16, F16, INT4, 32, 12)                                                                 \
    X(int4_bf16, BF16, INT4, 32, 19)

/* Fewer bits need more steps in flight, and leave room for more workgroups. */
#define CDNA3_WIDENING_KERNELS(X, format, depth, residents)                                        \
    X(narrow, format, 16, 16, 8, depth, 2)                                                         \
    X(narrow, format, 32, 16, 8, 1, 1)                                                             \
    X(narrow, format, 32, 32, 8, 1, 1)                                                             \
    X(wide, format, 32, 128, 4, 1, residents)                                                      \
    X(wide, format, 64, 256, 8, 1, 1)

#define CDNA3_UNSCALED_KERNELS(X, format)                                                          \
    X(narrow, format, 16, 32, 8, 1, 2)                                                             \
    X(wide, format, 128, 256, 8, 2, 1)

/* X(family, format, tile_m, tile_n, waves, depth, residents), as for GEMM. */
#define CDNA3_PROJECTION_KERNELS(X)                                                                \
    X(fused, fp8, 32, 16, 8, 2, 1)                                                                 \
    X(fused, fp8, 32, 32, 8, 1, 1)                                                                 \
    X(fused, fp8, 32, 64, 8, 1, 1)                                                                 \
    X(narrow, fp8, 16, 32, 8, 2, 2)                                                                \
    X(wide, fp8, 32, 256, 4, 2, 2)                                                                 \
    X(wide, fp8, 128, 256, 8, 2, 1)                                                                \
    X(fused, fp8x32, 32, 32, 8, 1, 1)                                                              \
    X(narrow, fp8x32, 16, 32, 8, 1, 1)                                                             \
    X(wide, fp8x32, 64, 256, 8, 1, 1)                                                              \
    CDNA3_UNSCALED_KERNELS(X, f16)                                                                 \
    CDNA3_UNSCALED_KERNELS(X, bf16)                                                                \
    CDNA3_WIDENING_KERNELS(X, fp8_f16, 1, 2)                                                       \
    CDNA3_WIDENING_KERNELS(X, fp8_bf16, 1, 2)                                                      \
    CDNA3_WIDENING_KERNELS(X, mxfp4_f16, 2, 3)                                                     \
    CDNA3_WIDENING_KERNELS(X, mxfp4_bf16, 2, 3)                                                    \
    CDNA3_WIDENING_KERNELS(X, int4_f16, 2, 3)                                                      \
    CDNA3_WIDENING_KERNELS(X, int4_bf16, 2, 3)                                                     \
    X(general, any, 16, 32, 8, 1, 2)

#endif
