#include "kernel_table.h"

#define DTYPE_fp8 GEMMRT_F8_E4M3FNUZ
#define DTYPE_f16 GEMMRT_F16
#define DTYPE_bf16 GEMMRT_BF16

#define GEMM_KERNEL(family, input, tile_m, tile_n, waves, depth, residents)                        \
    {#family "_" #input "_" #tile_m "x" #tile_n,                                                   \
     FAMILY_##family,                                                                              \
     DTYPE_##input,                                                                                \
     tile_m,                                                                                       \
     tile_n,                                                                                       \
     waves,                                                                                        \
     residents},

#define SWEEP_KERNEL(name, waves)                                                                  \
    {name, FAMILY_sweep, GEMMRT_DTYPE_NONE, 0, 0, waves, 4 * CDNA3_SWEEP_WAVES_PER_SIMD / (waves)}

const cdna3_kernel cdna3_kernels[KERNEL_COUNT] = {
    CDNA3_GEMM_KERNELS(GEMM_KERNEL)[KERNEL_REDUCE] = SWEEP_KERNEL("reduce", 1),
    [KERNEL_QUANTIZE_ROWS] = SWEEP_KERNEL("quantize_rows", CDNA3_QUANTIZE_WAVES),
    [KERNEL_QUANTIZE_BLOCKS] = SWEEP_KERNEL("quantize_blocks", CDNA3_QUANTIZE_WAVES),
};
