#include "cuda_hopper/kernels/linear/loaders.cuh"
#include "cuda_hopper/kernels/linear/registers.cuh"
#include "cuda_hopper/kernels/linear/upright.cuh"

// Three warpgroups leave room for the quantiser, and the loaders then hand over their registers.
constexpr int LAUNCH_REGISTERS = (512 - 2 * QUANTIZER_REGISTERS) / 3;
constexpr int WORKER_REGISTERS = (3 * LAUNCH_REGISTERS - LOADER_REGISTERS) / 2;

template <int WIDTH>
DEVICE void run_upright(const linear_params &p, const linear_maps &maps)
{
    const uint32_t warp = warp_index();
    if (warp >= 4) {
        grow_registers<WORKER_REGISTERS>();
        UprightWorker<WIDTH>(p, warp).run();
    } else {
        shrink_registers<LOADER_REGISTERS>();
        run_loaders<LINEAR_upright, 8>(p, maps, warp);
    }
}

#define DEFINE_UPRIGHT_KERNEL(width)                                                               \
    extern "C" __global__ void __maxnreg__(LAUNCH_REGISTERS) linear_upright_##width(               \
        const __grid_constant__ linear_params params, const __grid_constant__ linear_maps maps)    \
    {                                                                                              \
        run_upright<width>(params, maps);                                                          \
    }

LINEAR_UPRIGHT_WIDTHS(DEFINE_UPRIGHT_KERNEL)
