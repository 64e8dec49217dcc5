// The first warpgroup: one warp streams the weights into the ring and one the tokens, one sets up
// the other barriers and may bring the scales, and one prefetches.
#pragma once

#include "cuda_hopper/kernels/linear/catalog.h"
#include "cuda_hopper/kernels/linear/terms.cuh"

// Sets up a whole number of fours, which LINEAR_MAX_STAGES leaves room for.
DEVICE void set_up_barriers(uint32_t kind, uint32_t first, uint32_t end, uint32_t arrivals)
{
#pragma unroll 1
    for (uint32_t slot = first; slot < end; slot += 4) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            barrier_init(shared_base() + kind + (slot + i) * 8, arrivals);
        }
    }
}

// Memory starts on the first line of each row while TMA still waits for its descriptor.
template <int BITS>
DEVICE void prefetch_first_lines(const linear_params &p)
{
    const uint32_t byte = span_of_split(p, blockIdx.x).first * (LINEAR_BLOCK * BITS / 8);
#pragma unroll 1
    for (uint32_t first = 0; first < p.early_rows; first += 32) {
        const uint32_t row =
            min(blockIdx.z * p.tile_rows + min(first + lane_index(), p.tile_rows - 1), p.n - 1);
        prefetch_line(p.weight.data + row * p.weight.stride_row + byte);
    }
}

// One warp's stream of blocks. `copy(stage's address, tile, block, barrier)` expects and brings
// one, and `finish(barrier, parity)` is told how to wait for the last. A lone warp is slow, so an
// EAGER stream sends for its first blocks before it sets up or waits for anything else.
template <bool EAGER, typename Copy, typename Finish>
DEVICE void stream_blocks(const linear_params &p, uint32_t kind, const linear_stream &stream,
                          Copy copy, Finish finish)
{
    const Span span = span_of_split(p, blockIdx.x);
    Tile tile(p);
    const auto load = [&](const Stage &stage, uint32_t block) {
        copy(stage.address(p), tile, span.first + block, stage.barrier(kind));
    };
    if (elect_one()) {
        set_up_barriers(kind, 0, 4, 1);
#pragma unroll
        for (uint32_t block = 0; EAGER && block < LINEAR_FIRST_STAGES; block++) {
            if (block == 0 || block < stream.first_stages) {
                load({block}, block);
            }
        }
        set_up_barriers(kind, 4, p.stages, 1);
    }
    __syncwarp();
    sync_streaming_warps();
    announce_set_up();
    if (!elect_one()) {
        return;
    }
    if constexpr (!EAGER) {
        wait_for_previous_kernel();
    }

    uint32_t loads = EAGER ? stream.first_stages : 0;
    uint32_t block = loads;
    Stage stage = {loads - 1};
    Stage oldest;
    do {
#pragma unroll 1
        for (; block < span.count; block++, loads++) {
            stage.advance(p, 1);
            // More requests than memory can serve only lengthen the wait for the first of them.
            if (loads >= stream.in_flight) {
                barrier_wait(oldest.barrier(kind), oldest.parity);
                oldest.advance(p, 1);
                // An even block waits for the next one's place too, so that the two leave together.
                if ((~(span.first + block) & stream.paired) != 0) {
                    barrier_wait(oldest.barrier(kind), oldest.parity);
                }
                if (loads >= p.stages) {
                    barrier_wait(stage.barrier(LINEAR_STAGE_EMPTY), stage.parity ^ 1);
                }
            }
            load(stage, block);
        }
        block = 0;
    } while (tile.advance(p));
    finish(stage.barrier(kind), stage.parity);
}

// Does not wait for the kernel before: at most the layer's own quantiser is still running.
template <int BITS>
DEVICE void load_weights(const linear_params &p, const CUtensorMap &map)
{
    stream_blocks<true>(
        p, LINEAR_WEIGHTS_FULL, p.weights,
        [&](uint32_t stage, const Tile &tile, uint32_t block, uint32_t full) {
            barrier_arrive_expecting(full, p.weights.bytes);
            const uint3 at = make_uint3(block * (LINEAR_BLOCK * BITS / 8), tile.row, 0);
            tma_load(stage, map, at, full, p.weight_policy);
        },
        [&](uint32_t full, uint32_t parity) {
            let_next_kernel_start();
            if (p.next_bytes != 0) {
                barrier_wait(full, parity);
                prefetch_next_weights(p.next_weights, p.next_bytes);
            }
        });
}

DEVICE uint32_t count_blocks(const linear_params &p)
{
    return (p.k + LINEAR_BLOCK - 1) / LINEAR_BLOCK;
}

DEVICE uint8_t *quantized_record(const linear_params &p, uint32_t token_tile, uint32_t block)
{
    const uint32_t blocks = count_blocks(p);
    return p.quantization.workspace + (uint64_t{token_tile} * blocks + block) * p.tokens.bytes;
}

// A swizzled row holds 64 of 16-bit x, so a block of that comes as two halves. In the narrow form,
// one copy brings all four halves of a stage.
template <linear_form FORM>
DEVICE void load_tokens(const linear_params &p, const linear_maps &maps)
{
    stream_blocks<!linear_follows_quantizer(FORM)>(
        p, LINEAR_TOKENS_FULL, p.tokens,
        [&](uint32_t stage, const Tile &tile, uint32_t block, uint32_t full) {
            const bool is_short = linear_shortens_tiles(FORM) && tile.token == p.short_token;
            const CUtensorMap &map = is_short ? maps.short_x : maps.x;
            const uint32_t to = stage + p.tokens_offset;
            barrier_arrive_expecting(full, is_short ? p.short_bytes : p.tokens.bytes);
            if constexpr (linear_follows_quantizer(FORM)) {
                const uint32_t token_tile = tile.token >> p.quantization.tile_token_bits;
                bulk_load(to, quantized_record(p, token_tile, block), p.tokens.bytes, full,
                          HOPPER_EVICT_NORMAL);
            } else if constexpr (FORM == LINEAR_narrow) {
                tma_load(to, map, make_uint3(0, 0, block * 4), full, HOPPER_EVICT_NORMAL);
            } else {
#pragma unroll
                for (int half = 0; half < 2; half++) {
                    const uint3 at =
                        make_uint3((2 * block + half) * (LINEAR_BLOCK / 2), tile.token, 0);
                    tma_load(to + half * p.tile_tokens * 128, map, at, full, HOPPER_EVICT_NORMAL);
                }
            }
        },
        [](uint32_t, uint32_t) {});
}

// The streaming warps take no part in the cluster's barrier but by exiting: it would hold them up.
template <linear_form FORM, int BITS, bool MAY_TABLE = false>
DEVICE void run_loaders(const linear_params &p, const linear_maps &maps, uint32_t warp)
{
    // Tested for equality, the roles would become a jump table, which costs a cache miss.
    if (warp < 2) {
        if (warp % 2 == 0) {
            load_weights<BITS>(p, maps.weight);
        } else {
            load_tokens<FORM>(p, maps);
        }
    } else if (warp < 3) {
        if (elect_one()) {
            set_up_barriers(LINEAR_STAGE_EMPTY, 0, p.stages,
                            p.row_groups * (FORM == LINEAR_narrow ? 2 : 4));
            if constexpr (MAY_TABLE) {
                barrier_init(shared_base() + LINEAR_TABLE_FULL, 32);
            }
        }
        __syncwarp();
        sync_streaming_warps();
        announce_set_up();
        if (MAY_TABLE && p.table_entries != 0) {
            fill_scale_table(p);
        }
    } else {
        prefetch_first_lines<BITS>(p);
        announce_set_up();
        if (p.splits > 1) {
            if (elect_one()) {
                const uint32_t tokens = min(p.m - blockIdx.y * p.tile_tokens, p.tile_tokens);
                if constexpr (FORM == LINEAR_upright) {
                    set_up_inbox(p, p.tile_tokens / LINEAR_STRIP, LINEAR_STRIP * p.tile_rows * 4);
                } else if constexpr (FORM == LINEAR_narrow) {
                    set_up_inbox(p, p.row_groups * 2, LINEAR_STRIP * p.tile_tokens * 4);
                } else {
                    set_up_inbox(p, tokens, p.tile_rows * 4);
                }
            }
            __syncwarp();
            cluster_arrive();
            cluster_wait();
            announce_inboxes();
        }
    }
}
