// What each column's sums are multiplied by, and what is then added. A producer warp tables them
// while the tile is multiplied, so that the consumers wait for no load from memory.
#pragma once

#include "patch_store.cuh"

template <typename Shape>
DEVICE void load_column_terms(const hopper_gemm_params &p, const Tile &tile, RingPosition &position)
{
    constexpr int RUNS = Shape::MAX_TILE_N > 64 ? 4 : 2;
    const hopper_epilogue &epilogue = p.epilogue;
    const hopper_scale &scale = epilogue.column_scale;
    RingCursor slot(p.terms, position);
    wait_for_previous_kernel();
    slot.wait_until_empty();
#pragma unroll 1
    for (uint32_t first = lane_index(); first < p.operands[HOPPER_B].tile_rows;
         first += 32 * RUNS) {
        const auto column = [&](int run) { return min(tile.n + first + 32 * run, p.n - 1); };
        const auto scale_index = [&](int run) {
            return element_index(scale.values, tile.batch, divide(column(run), scale.block_mn), 0);
        };
        const auto bias_index = [&](int run) {
            return element_index(epilogue.bias, tile.batch, 0, column(run));
        };
        float factors[RUNS];
        float biases[RUNS];
        load_elements_or<RUNS, true>(1.0F, scale.values, scale_index, factors);
        load_elements_or<RUNS>(-0.0F, epilogue.bias, bias_index, biases);
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            if (first + 32 * run < p.operands[HOPPER_B].tile_rows) {
                store_shared2(slot.data() + (first + 32 * run) * HOPPER_TERM_BYTES,
                              {factors[run] * epilogue.alpha, biases[run]});
            }
        }
    }
    __syncwarp();
    barrier_arrive_if(elect_one(), slot.full());
    slot.advance();
    position = slot;
}

// Every path to D applies the terms with this one fma, so that all kernels round alike. `offset` is
// the patch's, from the warp's first.
template <typename Shape>
DEVICE void apply_column_terms(const hopper_gemm_params &p, const RingCursor &slot, uint32_t warp,
                               uint2 offset, float *values)
{
    constexpr bool SWAPPED = Shape::SWAPPED;
    const uint32_t terms =
        slot.data() + (warp_corner<Shape>(p, warp).y + offset.y) * HOPPER_TERM_BYTES;
    const PatchPlace<SWAPPED> at = {};
    float own[8];
    if constexpr (SWAPPED) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float2 term = load_shared2(terms + at.n(2 * half) * HOPPER_TERM_BYTES);
            own[2 * half] = term.x;
            own[2 * half + 1] = term.y;
        }
    } else {
        load_shared4(terms + at.n(0) * HOPPER_TERM_BYTES, own);
        load_shared4(terms + at.n(4) * HOPPER_TERM_BYTES, own + 4);
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const int column = SWAPPED ? i / 2 % 2 : i / 4 * 2 + i % 2;
        values[i] = fmaf(values[i], own[2 * column], own[2 * column + 1]);
    }
}
