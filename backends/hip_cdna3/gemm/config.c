#include "hip_cdna3/gemm/config.h"

#define DTYPE_fp8 GEMMRT_F8_E4M3FNUZ
#define DTYPE_f16 GEMMRT_F16
#define DTYPE_bf16 GEMMRT_BF16

#define GEMM_KERNEL(family, input, tile_m, tile_n, waves, depth, residents)                        \
    {#family "_" #input "_" #tile_m "x" #tile_n,                                                   \
     waves,                                                                                        \
     residents,                                                                                    \
     FAMILY_##family,                                                                              \
     DTYPE_##input,                                                                                \
     tile_m,                                                                                       \
     tile_n},

const cdna3_kernel gemm_kernels[GEMM_KERNEL_COUNT] = {
    CDNA3_GEMM_KERNELS(GEMM_KERNEL){"reduce", 1, 4 * CDNA3_SWEEP_WAVES_PER_SIMD,
                                    .family = FAMILY_reduce},
};
