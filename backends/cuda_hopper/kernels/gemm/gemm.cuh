// The one GEMM pipeline. The first warpgroup loads operands and scales; the next one to three
// multiply, and hand each tile's sums to an Output.
#pragma once

#include "epilogue.cuh"
#include "mainloop.cuh"
#include "producer.cuh"
#include "shape.cuh"

// Only the general kernels' source defines these, so that the others do not depend on them.
template <typename Shape>
DEVICE void run_gather_loader(const hopper_gemm_params &p);
template <typename Shape>
DEVICE void run_line_shifter(const hopper_gemm_params &p);

// Setting up barriers takes a fence, and a warp can only do one after another. So each consumer
// warp does a few slots behind one fence, while the loaders work out their first tile.
template <typename Shape>
DEVICE void set_up_rings(const hopper_gemm_params &p, uint32_t warp)
{
    constexpr uint32_t STAGE_FILLERS = Shape::GATHERED ? GATHER_THREADS / 32 : 2;
    if (elect_one()) {
#pragma unroll 1
        for (uint32_t first = warp * HOPPER_SLOTS_SET_UP; first < p.all_slots;
             first += Shape::CONSUMER_WARPS * HOPPER_SLOTS_SET_UP) {
            const bool stages = first < p.stages.slots;
            const bool terms = first + HOPPER_SLOTS_SET_UP == p.all_slots;
#pragma unroll
            for (uint32_t i = 0; i < HOPPER_SLOTS_SET_UP; i++) {
                const RingCursor cursor(p.stages, RingPosition::of(first + i));
                barrier_init(cursor.full(), stages ? STAGE_FILLERS : terms ? 1 : 2);
                barrier_init(cursor.empty(), stages ? p.stage_readers : p.reading_warps);
            }
        }
    }
    publish_barrier_inits();
}

template <typename Shape>
DEVICE void set_up_consumer(const hopper_gemm_params &p, const ClusterPlace &place, uint32_t warp)
{
    sync_cta();
    if (p.clustered) {
        if (Shape::SPLITS_K && p.k_splits > 1 && elect_one()) {
            SplitSum<Shape>(p, place, warp).set_up_barrier();
        }
        publish_barrier_inits();
        cluster_arrive();
        cluster_wait();
    }
    grow_registers<Shape::CONSUMER_REGISTERS>();
}

template <typename Shape, typename Output>
DEVICE void run_consumer(const hopper_gemm_params &p, const hopper_gemm_maps &maps, uint32_t warp)
{
    const ClusterPlace place(p);
    set_up_consumer<Shape>(p, place, warp);
    if (Shape::STAGES_STORES && warp == 0 && p.epilogue.tma_buffers != 0 && elect_one()) {
        prefetch_map(maps.d);
        if (Shape::WIDTH % HOPPER_PIECE_COLUMNS != 0) {
            prefetch_map(maps.d_rest);
        }
    }
    Output output(p, maps, place, warp);
    Mainloop<Shape, Output> mainloop(p, place, warp, output);
    const bool alternate = Shape::CONSUMERS == 2 && p.alternate;
    const uint32_t consumer = warp / 4;
    const uint32_t clusters = p.schedule.clusters;
    const uint32_t spans = count_spans(p);
    uint32_t ordinal = 0;
#pragma unroll 1
    for (uint32_t span = place.cluster; span < spans; span += clusters, ordinal++) {
        if (alternate && ordinal % 2 != consumer) {
            mainloop.skip_tile();
            output.skip_tile();
            continue;
        }
        // A barrier's parity tells only adjacent laps apart, so alternating consumers take turns.
        if (alternate && ordinal > 0) {
            wait_for_turn(consumer);
        }
        float sums[Shape::ACCUMULATORS];
        mainloop.multiply(sums);
        if (output.store_only_tile(sums)) {
            return;
        }
        mainloop.end_tile();
        if (alternate && span + clusters < spans) {
            pass_turn(consumer);
        }
        output.store(ordinal, sums, span + (alternate ? 2 : 1) * clusters >= spans);
    }
    output.finish();
}

template <typename Shape, typename Output = Epilogue<Shape>>
DEVICE void run_gemm(const hopper_gemm_params &p, const hopper_gemm_maps &maps)
{
    uint32_t warp = warp_index();
    if (warp >= 4 && (!Shape::GATHERED || warp < 4 + Shape::CONSUMER_WARPS)) {
        set_up_rings<Shape>(p, warp - 4);
    }
    // Keeps the two tests apart, so that the code of the barriers and of the first loads is
    // adjacent.
    asm volatile("" : "+r"(warp));
    if (warp >= 4) {
        if (!Shape::GATHERED || warp < 4 + Shape::CONSUMER_WARPS) {
            run_consumer<Shape, Output>(p, maps, warp - 4);
        } else if constexpr (Shape::GATHERED) {
            if (warp < 8 + Shape::CONSUMER_WARPS) {
                run_gather_loader<Shape>(p);
            } else {
                run_line_shifter<Shape>(p);
            }
        }
        return;
    }
    run_producer<Shape>(p, maps, warp);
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
