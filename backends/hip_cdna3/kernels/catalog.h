/* Every GEMM kernel and its geometry, stated once for the host and the device. */
#ifndef GEMMRT_HIP_CDNA3_CATALOG_H
#define GEMMRT_HIP_CDNA3_CATALOG_H

#include "params.h"

/* X(family, input, tile_m, tile_n, waves, depth, residents)
 * depth:     K steps that are in flight to registers
 * residents: workgroups that fit on a compute unit, which bounds the kernel's registers */
#define CDNA3_16BIT_KERNELS(X, input)                                                              \
    X(tiled, input, 128, 256, 8, 1, 1)                                                             \
    X(tiled, input, 128, 128, 4, 1, 2)                                                             \
    X(tiled, input, 64, 64, 4, 2, 4)                                                               \
    X(tiled_kn, input, 128, 256, 8, 1, 1)                                                          \
    X(tiled_kn, input, 64, 128, 4, 2, 2)                                                           \
    X(stream, input, 16, 32, 8, 2, 2)                                                              \
    X(stream, input, 32, 64, 4, 2, 2)

#define CDNA3_FP8_KERNELS(X)                                                                       \
    X(tiled, fp8, 128, 256, 8, 1, 1)                                                               \
    X(tiled, fp8, 128, 128, 4, 1, 2)                                                               \
    X(tiled, fp8, 96, 128, 4, 1, 2)                                                                \
    X(tiled, fp8, 64, 128, 4, 2, 2)                                                                \
    X(tiled, fp8, 64, 64, 4, 2, 3)                                                                 \
    X(direct, fp8, 128, 256, 4, 1, 2)                                                              \
    X(direct, fp8, 64, 256, 4, 2, 2)                                                               \
    X(direct, fp8, 64, 128, 4, 3, 2)                                                               \
    X(direct, fp8, 32, 128, 4, 3, 3)                                                               \
    X(stream, fp8, 16, 16, 8, 2, 2)                                                                \
    X(stream, fp8, 16, 32, 8, 2, 2)                                                                \
    X(stream, fp8, 32, 16, 8, 2, 2)                                                                \
    X(stream, fp8, 32, 32, 8, 2, 1)                                                                \
    X(stream, fp8, 32, 64, 4, 2, 2)

#define CDNA3_FINE_KERNELS(X)                                                                      \
    X(tiled, fp8x32, 64, 128, 4, 1, 2)                                                             \
    X(tiled, fp8x32, 64, 64, 4, 1, 3)                                                              \
    X(stream, fp8x32, 16, 32, 8, 2, 1)                                                             \
    X(stream, fp8x32, 32, 32, 8, 2, 1)

#define CDNA3_HALF_KERNELS(X) CDNA3_16BIT_KERNELS(X, f16) CDNA3_16BIT_KERNELS(X, bf16)

#define CDNA3_GENERAL_KERNELS(X)                                                                   \
    X(general, fp8, 64, 64, 4, 1, 2)                                                               \
    X(general, f16, 64, 64, 4, 1, 2) X(general, bf16, 64, 64, 4, 1, 2)

#define CDNA3_GEMM_KERNELS(X)                                                                      \
    CDNA3_FP8_KERNELS(X) CDNA3_FINE_KERNELS(X) CDNA3_HALF_KERNELS(X) CDNA3_GENERAL_KERNELS(X)

enum {
    /* The waves of a tiled or general kernel form this many rows. */
    CDNA3_WAVE_ROWS = 2,
    /* For the kernels that only move data: the split-K sum and quantisation. */
    CDNA3_SWEEP_WAVES_PER_SIMD = 4,
    CDNA3_LISTING_WAVES = 16, /* of the workgroup that lists runs of rows */
    CDNA3_WAVE_COLS = CDNA3_WAVE * CDNA3_RUN,
};

#endif
