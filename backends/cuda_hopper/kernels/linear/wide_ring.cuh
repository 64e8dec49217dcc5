// The wide form's ring, and the warps that fill it. A stage is filled and released in
// halves, so that two stages are enough: the first half has the weights, their scales and 64 of K
// of the tokens.
#pragma once

#include "cuda_hopper/kernels/linear/handover.cuh"
#include "cuda_hopper/kernels/linear/recast.cuh"
#include "cuda_hopper/kernels/linear/wide_tile.cuh"

DEVICE uint32_t half_full(int half)
{
    return half * WIDE_KIND_BYTES;
}

DEVICE uint32_t half_empty(int half)
{
    return (2 + half) * WIDE_KIND_BYTES;
}

DEVICE uint32_t stage_scales(const linear_params &p, const Stage &stage)
{
    return shared_base() + p.token_scales_offset + stage.slot * p.token_scales_pitch;
}

// Gathers what the recasting found about each tile's tokens and strips, a tile ahead.
template <int TOKENS, bool SHARES>
DEVICE void fill_tables(const linear_params &p, const wide_params &wide)
{
    constexpr int ROUNDS = (TOKENS + 31) / 32;
    const recast_line *lines = recast_lines(p, wide.recast);
    const uint32_t own_strip = min(lane_index(), p.tile_rows / LINEAR_STRIP - 1);
    WideTile<SHARES> tile(p, wide);
    wait_for_previous_kernel();
    do {
        const recast_line strip = lines[tile.row / LINEAR_STRIP + own_strip];
        recast_line tokens[ROUNDS];
#pragma unroll
        for (int i = 0; i < ROUNDS; i++) {
            const uint32_t token = tile.token + min(i * 32 + lane_index(), TOKENS - 1);
            tokens[i] = lines[wide.recast.strips + min(token, p.m - 1)];
        }
        const Stage slot = tile.table_slot();
        barrier_wait(slot.barrier(WIDE_TABLE_EMPTY), slot.parity ^ 1);
        uint32_t raw_blocks = strip.raw_blocks;
        store_shared(tile.table(p) + WIDE_TABLE_STRIPS + own_strip * 4, strip.factor);
#pragma unroll
        for (int i = 0; i < ROUNDS; i++) {
            store_shared(tile.table(p) + (i * 32 + token_scale_place(lane_index())) * 4,
                         tokens[i].factor);
            raw_blocks |= tokens[i].raw_blocks;
        }
        store_shared(tile.table(p) + WIDE_TABLE_RAW,
                     __uint_as_float(__reduce_or_sync(ALL_LANES, raw_blocks)));
        barrier_arrive(slot.barrier(WIDE_TABLE_FULL));
    } while (tile.advance(p, wide));
}

// One thread's work. With RECAST, a tile's raw blocks come after its others, and are never
// handed over.
template <bool RECAST, bool SHARES>
DEVICE void fill_ring(const linear_params &p, const linear_maps &maps, const wide_params &wide,
                      const wide_maps &own_maps)
{
    WideTile<SHARES> tile(p, wide);
    Stage stage;
    const auto load = [&](uint32_t block, bool recast) {
        const bool is_short = !recast && tile.token == p.short_token;
        const CUtensorMap &x = recast ? own_maps.recast_x : is_short ? maps.short_x : maps.x;
        const uint32_t token_bytes = is_short ? p.short_bytes : p.tokens.bytes;
        const uint64_t scales = recast ? wide.recast.scales : wide.recast.raw_scales;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const uint32_t full = stage.barrier(half_full(half));
            barrier_wait(stage.barrier(half_empty(half)), stage.parity ^ 1);
            const uint32_t own_bytes = p.weights.bytes + (RECAST ? p.token_scales_pitch : 0);
            barrier_arrive_expecting(full, token_bytes / 2 + (half == 0 ? own_bytes : 0));
            if (half == 0) {
                tma_load(stage.address(p), maps.weight,
                         make_uint3(block * (LINEAR_BLOCK / 2), tile.row, 0), full,
                         p.weight_policy);
            }
            tma_load(stage.address(p) + p.tokens_offset + half * p.tile_tokens * 128, x,
                     make_uint3((2 * block + half) * (LINEAR_BLOCK / 2), tile.token, 0), full,
                     HOPPER_EVICT_NORMAL);
            if (RECAST && half == 0) {
                const uint64_t strip =
                    uint64_t{block} * wide.recast.strips + tile.row / LINEAR_STRIP;
                bulk_load(stage_scales(p, stage),
                          p.quantization.workspace + scales + strip * WIDE_STRIP_SCALE_BYTES,
                          p.token_scales_pitch, full, HOPPER_EVICT_NORMAL);
            }
        }
        stage.advance(p, 1);
    };
    do {
        const uint32_t raw_blocks = RECAST ? tile.raw_blocks(p) : 0;
        const Span span = tile.span(p, wide);
        const uint32_t first =
            span.first > 0 && Handover(p, wide, blockIdx.z).look() ? span.first : 0;
        const uint32_t end = span.first + span.count;
        const bool takes_raw = raw_blocks != 0 && end == count_blocks(p);
#pragma unroll 1
        for (uint32_t raw = 0; raw <= (takes_raw ? 1 : 0); raw++) {
#pragma unroll 1
            for (uint32_t block = raw == 0 ? first : 0; block < end; block++) {
                if ((raw_blocks >> block % 32 & 1) == raw) {
                    load(block, RECAST && raw == 0);
                }
            }
        }
    } while (tile.advance(p, wide));
    let_next_kernel_start();
    prefetch_next_weights(p.next_weights, p.next_bytes);
}

template <bool RECAST, int TOKENS, bool SHARES>
DEVICE void run_wide_loaders(const linear_params &p, const linear_maps &maps,
                             const wide_params &wide, const wide_maps &own_maps, uint32_t warp)
{
    if (warp == 0) {
        if (elect_one()) {
            prefetch_map(maps.weight);
            prefetch_map(RECAST ? own_maps.recast_x : maps.x);
            const uint32_t workers = p.row_groups * 4;
#pragma unroll
            for (int half = 0; half < 2; half++) {
                set_up_barriers(half_full(half), 0, p.stages, 1);
                set_up_barriers(half_empty(half), 0, p.stages, workers);
            }
            if constexpr (RECAST) {
                set_up_barriers(WIDE_TABLE_FULL, 0, WIDE_TABLES, 32);
                set_up_barriers(WIDE_TABLE_EMPTY, 0, WIDE_TABLES, workers);
            }
            if constexpr (SHARES) {
                barrier_init(shared_base() + WIDE_GIVEN, workers * 32);
                barrier_init(shared_base() + WIDE_LOOKED, 1);
            }
        }
        __syncwarp();
        announce_set_up();
        if (elect_one()) {
            if constexpr (SHARES) {
                Handover(p, wide, blockIdx.z).clear();
            }
            if constexpr (RECAST) {
                wait_for_previous_kernel();
            }
            fill_ring<RECAST, SHARES>(p, maps, wide, own_maps);
        }
    } else {
        wait_for_set_up();
        if (RECAST && warp == 1) {
            fill_tables<TOKENS, SHARES>(p, wide);
        } else if (SHARES && warp == 2 && Share(p, wide.sharing).ends_within_tile() &&
                   elect_one()) {
            Handover(p, wide, blockIdx.z + 1).announce_once_given();
        }
    }
}
