// The entry points of the code object.
#include "catalog.h"
#include "direct.hip"
#include "general.hip"
#include "quantize.hip"
#include "reduce.hip"
#include "stream.hip"
#include "tiled.hip"

template <class Params, class Kernel>
DEVICE void run_with_lds()
{
    static SHARED char lds[Kernel::lds_bytes];
    for_each_work_item<Params>([](const Work &work) { Kernel::run(lds, work); });
}

#define DEFINE_GEMM_KERNEL(family, input, tile_m, tile_n, waves, depth, residents)                 \
    KERNEL((waves) * CDNA3_WAVE, (waves) * (residents) / 4)                                        \
    family##_##input##_##tile_m##x##tile_n(cdna3_gemm_params)                                      \
    {                                                                                              \
        run_with_lds<cdna3_gemm_params, family<input, tile_m, tile_n, waves, depth>>();            \
    }
CDNA3_GEMM_KERNELS(DEFINE_GEMM_KERNEL)

KERNEL(CDNA3_WAVE, CDNA3_SWEEP_WAVES_PER_SIMD) reduce(cdna3_reduce_params)
{
    for_each_work_item<cdna3_reduce_params>([](const Work &work) { reduce_splits(work); });
}

KERNEL(CDNA3_QUANTIZE_THREADS, CDNA3_SWEEP_WAVES_PER_SIMD) quantize_rows(cdna3_quantize_params)
{
    for_each_work_item<cdna3_quantize_params>([](const Work &work) { quantize_row_blocks(work); });
}

KERNEL(CDNA3_QUANTIZE_THREADS, CDNA3_SWEEP_WAVES_PER_SIMD) quantize_blocks(cdna3_quantize_params)
{
    run_with_lds<cdna3_quantize_params, BlockQuantizer>();
}
