/* The host's view of kernels/catalog.h. */
#ifndef GEMMRT_HIP_CDNA3_KERNEL_TABLE_H
#define GEMMRT_HIP_CDNA3_KERNEL_TABLE_H

#include "kernels/catalog.h"

#include <gemmrt/gemmrt.h>

typedef enum kernel_family {
    FAMILY_tiled,
    FAMILY_tiled_kn,
    FAMILY_direct,
    FAMILY_stream,
    FAMILY_general,
    FAMILY_sweep,
} kernel_family;

typedef struct cdna3_kernel {
    const char *name; /* its symbol, and its name in plans */
    kernel_family family;
    gemmrt_dtype input; /* of a GEMM kernel */
    int tile_m;
    int tile_n;
    int waves;
    int residents;
} cdna3_kernel;

enum {
#define KERNEL_INDEX(family, input, tile_m, tile_n, ...)                                           \
    KERNEL_##family##_##input##_##tile_m##x##tile_n,
    CDNA3_GEMM_KERNELS(KERNEL_INDEX)
#undef KERNEL_INDEX
        KERNEL_REDUCE,
    KERNEL_QUANTIZE_ROWS,
    KERNEL_QUANTIZE_BLOCKS,
    KERNEL_COUNT,
};

extern const cdna3_kernel cdna3_kernels[KERNEL_COUNT];

#endif
