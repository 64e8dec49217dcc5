// The kernels of a layer besides the GEMM.
#include "general.cuh"
#include "prepare.cuh"
#include "sum.cuh"
#include "vector_rounds.cuh"

extern "C" __global__ void __launch_bounds__(MOE_PREPARE_THREADS, 3)
    gemmrt_moe_prepare(const __grid_constant__ moe_prepare_params p)
{
    prepare(p);
}

extern "C" __global__ void __launch_bounds__(MOE_GENERAL_THREADS)
    gemmrt_moe_general(const __grid_constant__ moe_general_params p)
{
    multiply_generally(p);
}

#define DEFINE_VECTOR_KERNEL(name, Round, gated)                                                   \
    extern "C" __global__ void __launch_bounds__(32 * MOE_VECTOR_WARPS, 1)                         \
        gemmrt_moe_vector_##name(const __grid_constant__ moe_vector_params p)                      \
    {                                                                                              \
        multiply_vectors<Round, gated>(p);                                                         \
    }
#define DEFINE_VECTOR_KERNELS(name, dtype, Round)                                                  \
    DEFINE_VECTOR_KERNEL(name##_gated, Round, true)                                                \
    DEFINE_VECTOR_KERNEL(name##_down, Round, false)

MOE_VECTOR_FORMATS(DEFINE_VECTOR_KERNELS)

extern "C" __global__ void __launch_bounds__(MOE_SUM_THREADS, 4)
    gemmrt_moe_sum(const __grid_constant__ moe_sum_params p)
{
    sum_results(p);
}
