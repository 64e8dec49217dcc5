/* The host's view of the GEMM kernels in kernels/catalog.h. */
#ifndef GEMMRT_HIP_CDNA3_GEMM_CONFIG_H
#define GEMMRT_HIP_CDNA3_GEMM_CONFIG_H

#include "hip_cdna3/search.h"

enum { FAMILY_tiled, FAMILY_tiled_kn, FAMILY_direct, FAMILY_stream, FAMILY_general, FAMILY_reduce };

#define KERNEL_INDEX(family, input, tile_m, tile_n, ...)                                           \
    KERNEL_##family##_##input##_##tile_m##x##tile_n,
enum { CDNA3_GEMM_KERNELS(KERNEL_INDEX) KERNEL_REDUCE, KERNEL_ROW_RUNS, GEMM_KERNEL_COUNT };
extern const cdna3_kernel gemm_kernels[GEMM_KERNEL_COUNT];

static inline bool weights_bypass_lds(const cdna3_kernel *kernel)
{
    return kernel->family == FAMILY_stream || kernel->family == FAMILY_direct;
}

#endif
