#include "gemm.hip"
#include "reduce.hip"
#include "row_runs.hip"

CDNA3_GENERAL_KERNELS(DEFINE_GEMM_KERNEL)

KERNEL(CDNA3_WAVE, CDNA3_SWEEP_WAVES_PER_SIMD) reduce(cdna3_reduce_params)
{
    for_each_work_item<cdna3_reduce_params>([](const Work &work) { reduce_splits(work); });
}

KERNEL(CDNA3_LISTING_WAVES *CDNA3_WAVE, CDNA3_SWEEP_WAVES_PER_SIMD) row_runs(kit_row_runs_params)
{
    list_row_runs(kernel_params<kit_row_runs_params>());
}
