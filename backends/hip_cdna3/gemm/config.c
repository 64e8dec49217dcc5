#include "hip_cdna3/gemm/config.h"

#define INPUT_fp8 .input = GEMMRT_F8_E4M3FNUZ
#define INPUT_fp8x32 .input = GEMMRT_F8_E4M3FNUZ, .fine_scales = true
#define INPUT_f16 .input = GEMMRT_F16
#define INPUT_bf16 .input = GEMMRT_BF16

#define GEMM_KERNEL(family, input, m, n, waves, depth, residents)                                  \
    {#family "_" #input "_" #m "x" #n,                                                             \
     waves,                                                                                        \
     residents,                                                                                    \
     FAMILY_##family,                                                                              \
     .tile_m = (m),                                                                                \
     .tile_n = (n),                                                                                \
     INPUT_##input},

const cdna3_kernel gemm_kernels[GEMM_KERNEL_COUNT] = {
    CDNA3_GEMM_KERNELS(GEMM_KERNEL){"reduce", 1, 4 * CDNA3_SWEEP_WAVES_PER_SIMD,
                                    .family = FAMILY_reduce},
    {"row_runs", CDNA3_LISTING_WAVES, 1, .family = FAMILY_reduce},
};
