// The first warpgroup. Each warp walks through this CTA's tiles, and fetches one thing for each.
//
// A lone warp takes about 8 cycles for an instruction, 30 for a branch and 70 for a new line of
// parameters, and a short launch waits for all of those that come before the first loads.
#pragma once

#include "column_terms.cuh"
#include "scale_loader.cuh"
#include "tma_loader.cuh"

// All that goes with a tile's columns: B's scales, and then the terms that follow the last step.
template <typename Shape>
DEVICE void load_columns(const hopper_gemm_params &p, const ClusterPlace &place, const Tile &tile,
                         uint32_t first_step, RingPosition &scales, RingPosition &terms)
{
    if constexpr (Shape::SCALED) {
        load_b_scales<Shape>(p, place, tile, first_step, scales);
    }
    if (p.epilogue.has_column_terms) {
        load_column_terms<Shape>(p, tile, terms);
    }
}

template <typename Shape>
DEVICE void run_producer(const hopper_gemm_params &params, const hopper_gemm_maps &maps,
                         uint32_t warp)
{
    // A descriptor comes from memory, so those of the first loads are asked for before all else.
    if (!Shape::GATHERED && elect_one()) {
        prefetch_map(maps.early[warp]);
    }
    shrink_registers<Shape::PRODUCER_REGISTERS>();
    const ClusterPlace place(params);
    RingPosition ring = {};
    if constexpr (Shape::GATHERED) {
        await_barriers(params, false);
    } else if (warp < 2) {
        open_stages<Shape>(params, maps, place, warp & 1);
    } else if constexpr (!Shape::SCALED) {
        await_barriers(params, false);
    } else if (open_scales<Shape>(params, maps, place, warp & 1)) {
        ring = RingPosition::of(1);
    }
    RingPosition terms = {};
    Tile previous = {};
    for_each_tile(params, place, [&](const Tile &tile, uint32_t ordinal) {
        const hopper_gemm_params &p = read_anew(params);
        // Asked again for each tile, as no registers are free to keep them.
        const ClusterPlace place(p, p.zero & ordinal);
        const uint32_t role = warp_index();
        const bool for_a = role & 1;
        if (role >= 2) {
            const uint32_t first_step = ordinal == 0 && ring.at != 0 ? HOPPER_SCALE_STEPS : 0;
            if (!for_a) {
                load_columns<Shape>(p, place, tile, first_step, ring, terms);
            } else if constexpr (Shape::SCALED) {
                load_a_scales<Shape>(p, maps, place, tile, first_step, ring);
            }
        } else if constexpr (!Shape::GATHERED) {
            load_stages<Shape>(p, maps, place, for_a, tile, previous, ordinal, ring);
            previous = tile;
        }
    });
    if (params.paired && warp_index() == 0) {
        outlive_partner(params, ring);
    }
    wait_for_copies();
}
