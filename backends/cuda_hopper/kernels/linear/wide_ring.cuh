// The wide form's tiles and ring, and the two warps that fill it. A stage is filled and released in
// halves, so that two stages are enough: the first half has the weights, their scales and 64 of K
// of the tokens.
#pragma once

#include "cuda_hopper/kernels/linear/loaders.cuh"
#include "cuda_hopper/kernels/linear/recast.cuh"

// Kinds of barriers, as Stage takes them.
constexpr uint32_t KIND_BYTES = WIDE_MAX_STAGES * 8;
constexpr uint32_t TABLE_FULL = 4 * KIND_BYTES;
constexpr uint32_t TABLE_EMPTY = 5 * KIND_BYTES;

DEVICE uint32_t half_full(int half)
{
    return half * KIND_BYTES;
}

DEVICE uint32_t half_empty(int half)
{
    return (2 + half) * KIND_BYTES;
}

DEVICE uint32_t stage_scales(const linear_params &p, const Stage &stage)
{
    return shared_base() + p.token_scales_offset + stage.slot * p.token_scales_pitch;
}

// A CTA's tiles, of which it has at least one.
class WideTile
{
  public:
    uint32_t token;
    uint32_t row;

    DEVICE WideTile(const linear_params &p, const wide_params &wide) { place(p, wide); }

    DEVICE bool advance(const linear_params &p, const wide_params &wide)
    {
        if (index(++taken) >= wide.tiles) {
            return false;
        }
        place(p, wide);
        return true;
    }

    DEVICE Stage table_slot() const { return {taken % WIDE_TABLES, taken / WIDE_TABLES % 2}; }

    DEVICE uint32_t table(const linear_params &p) const
    {
        return shared_base() + p.tables_offset + table_slot().slot * WIDE_TABLE_BYTES;
    }

    // Waits for the table.
    DEVICE uint32_t raw_blocks(const linear_params &p) const
    {
        barrier_wait(table_slot().barrier(TABLE_FULL), table_slot().parity);
        return __float_as_uint(load_shared(table(p) + WIDE_TABLE_RAW));
    }

  private:
    static DEVICE uint32_t index(uint32_t taken) { return taken * gridDim.z + blockIdx.z; }

    DEVICE void place(const linear_params &p, const wide_params &wide)
    {
        const uint32_t band = divide(index(taken), wide.by_band_tiles);
        const uint32_t within = index(taken) - band * wide.band_tiles;
        const uint32_t height = min(wide.token_tiles - band * WIDE_BAND, uint32_t{WIDE_BAND});
        static_assert(WIDE_BAND <= 4);
        const uint32_t row_tile = height == 3 ? within / 3 : within >> height / 2;
        token = (band * WIDE_BAND + within - row_tile * height) * p.tile_tokens;
        row = row_tile * p.tile_rows;
    }

    uint32_t taken = 0;
};

// Gathers what the recasting found about each tile's tokens and strips, a tile ahead.
template <int TOKENS>
DEVICE void fill_tables(const linear_params &p, const wide_params &wide)
{
    constexpr int ROUNDS = (TOKENS + 31) / 32;
    const recast_line *lines = recast_lines(p, wide.recast);
    const uint32_t own_strip = min(lane_index(), p.tile_rows / LINEAR_STRIP - 1);
    WideTile tile(p, wide);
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
        barrier_wait(slot.barrier(TABLE_EMPTY), slot.parity ^ 1);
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
        barrier_arrive(slot.barrier(TABLE_FULL));
    } while (tile.advance(p, wide));
}

// One thread's work. With RECAST, a tile's raw blocks come after its others.
template <bool RECAST>
DEVICE void fill_ring(const linear_params &p, const linear_maps &maps, const wide_params &wide,
                      const wide_maps &own_maps)
{
    WideTile tile(p, wide);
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
#pragma unroll 1
        for (uint32_t raw = 0; raw <= (raw_blocks != 0 ? 1 : 0); raw++) {
#pragma unroll 1
            for (uint32_t block = 0; block < count_blocks(p); block++) {
                if ((raw_blocks >> block % 32 & 1) == raw) {
                    load(block, RECAST && raw == 0);
                }
            }
        }
    } while (tile.advance(p, wide));
    let_next_kernel_start();
    prefetch_next_weights(p.next_weights, p.next_bytes);
}

template <bool RECAST, int TOKENS>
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
                set_up_barriers(TABLE_FULL, 0, WIDE_TABLES, 32);
                set_up_barriers(TABLE_EMPTY, 0, WIDE_TABLES, workers);
            }
        }
        __syncwarp();
        announce_set_up();
        if (elect_one()) {
            if constexpr (RECAST) {
                wait_for_previous_kernel();
            }
            fill_ring<RECAST>(p, maps, wide, own_maps);
        }
    } else {
        wait_for_set_up();
        if (RECAST && warp == 1) {
            fill_tables<TOKENS>(p, wide);
        }
    }
}
