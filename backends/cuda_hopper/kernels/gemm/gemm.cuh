// The one GEMM pipeline. The first warpgroup loads operands and scales; the next one to three
// multiply, and hand each tile's sums to an Output.
#pragma once

#include "epilogue.cuh"
#include "gather_loader.cuh"
#include "mainloop.cuh"
#include "scale_loader.cuh"
#include "shape.cuh"
#include "tma_loader.cuh"

// The consumers do this, while the loaders work out their first tile.
template <typename Shape>
DEVICE void set_up_barriers(const hopper_gemm_params &p, const ClusterPlace &place, uint32_t warp)
{
    constexpr int WARPS = Shape::CONSUMER_WARPS;
    const uint32_t reading_warps = p.alternate ? 4 : WARPS;
    if (elect_one()) {
        constexpr uint32_t FILLERS =
            (Shape::GATHERED ? GATHER_THREADS : 1) + (Shape::SCALED ? 32 : 0);
        init_ring<WARPS>(p.stages, warp, FILLERS, reading_warps * p.pair);
        if (Shape::SPLITS_K && p.k_splits > 1) {
            SplitSum<Shape>(p, place, warp).set_up_barrier();
        }
    }
    publish_barrier_inits();
    await_barriers(p);
}

template <typename Shape, typename Output>
DEVICE void run_consumer(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t warp)
{
    if (warp == 3 && !Shape::GATHERED && elect_one()) {
        prefetch_map(maps.b);
        prefetch_map(maps.a);
        if (p.short_tile.rows != 0) {
            prefetch_map(maps.a_short);
        }
    }
    const ClusterPlace place(p);
    set_up_barriers<Shape>(p, place, warp);
    grow_registers<Shape::CONSUMER_REGISTERS>();
    Mainloop<Shape> mainloop(p, place, warp);
    Output epilogue(p, maps, place, warp);
    if (warp == 0 && p.epilogue.tma_columns != 0 && elect_one()) {
        prefetch_map(maps.d);
        if (Shape::WIDTH & (p.epilogue.tma_columns - 1)) {
            prefetch_map(maps.d_rest);
        }
    }
    if (p.pair == 1 && p.k_splits > 1) {
        cluster_wait();
    }
    wait_for_previous_kernel();
    if (p.early_weight_steps == 0) {
        let_next_kernel_start();
    }

    const bool alternate = Shape::CONSUMERS == 2 && p.alternate;
    const uint32_t consumer = warp / 4;
    const uint32_t spans = count_spans(p);
    uint32_t ordinal = 0;
#pragma unroll 1
    for (uint32_t span = cluster_index(); span < spans; span += p.schedule.clusters, ordinal++) {
        if (alternate && ordinal % 2 != consumer) {
            mainloop.skip_tile();
            continue;
        }
        // A barrier's parity tells only adjacent laps apart, so alternating consumers take turns.
        if (alternate && ordinal > 0) {
            wait_for_turn(consumer);
        }
        float sums[Shape::ACCUMULATORS];
        mainloop.multiply(sums);
        if (alternate && span + p.schedule.clusters < spans) {
            pass_turn(consumer);
        }
        epilogue.store(recorded_tile(p, ordinal), sums);
    }
    epilogue.finish();
}

template <typename Shape, typename Output = Epilogue<Shape>>
DEVICE void run_gemm(const hopper_gemm_params &p, const hopper_gemm_maps &maps)
{
    const uint32_t warp = warp_index();
    if (warp < 4) {
        shrink_registers<Shape::PRODUCER_REGISTERS>();
        if (Shape::SCALED && warp >= 4 - SCALE_WARPS) {
            run_scale_loader<Shape>(p, warp - (4 - SCALE_WARPS));
        } else if (Shape::GATHERED) {
            await_barriers(p);
        } else {
            run_tma_loader<Shape>(p, maps, warp);
        }
    } else if (!Shape::GATHERED || warp < 4 + Shape::CONSUMER_WARPS) {
        run_consumer<Shape, Output>(p, maps, warp - 4);
    } else if constexpr (Shape::GATHERED) {
        grow_registers<Shape::GATHER_REGISTERS>();
        run_gather_loader<Shape>(p);
    }
}

#define DEFINE_GEMM_KERNEL(input, form, rows, width, consumers)                                    \
    extern "C" __global__ void __launch_bounds__(hopper_threads(HOPPER_FORM_##form, consumers),    \
                                                 hopper_ctas_per_unit(consumers))                  \
        gemmrt_##input##_##form##_##rows##x##width##x##consumers(                                  \
            const __grid_constant__ hopper_gemm_params p,                                          \
            const __grid_constant__ hopper_gemm_maps maps)                                         \
    {                                                                                              \
        run_gemm<KernelShape<Format<HOPPER_INPUT_##input>, HOPPER_FORM_##form, rows, width,        \
                             consumers>>(p, maps);                                                 \
    }
