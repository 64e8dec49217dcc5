// Sorts the pairs by expert, and cuts each expert's into tiles. Every router counts all the pairs
// and places its own, so none waits for another. The order within an expert is left to chance: a
// pair's result does not depend on its place in a tile.
#pragma once

#include "choices.cuh"

constexpr int ROUTER_WARPS = MOE_PREPARE_THREADS / 32;
constexpr int THREAD_EXPERTS = GEMMRT_MOE_MAX_EXPERTS / MOE_PREPARE_THREADS;

// Calls visit(pair, expert) for the pairs in [begin, end) that have an expert.
template <typename Visit>
DEVICE void for_each_pair(const moe_choices &choices, uint32_t begin, uint32_t end, Visit visit)
{
    constexpr int IN_FLIGHT = 8;
#pragma unroll 1
    for (uint32_t first = begin + threadIdx.x; first < end;
         first += IN_FLIGHT * MOE_PREPARE_THREADS) {
        uint32_t experts[IN_FLIGHT];
        find_experts<IN_FLIGHT>(choices, first, MOE_PREPARE_THREADS, experts);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const uint32_t pair = first + i * MOE_PREPARE_THREADS;
            if (pair < end && experts[i] != NO_EXPERT) {
                visit(pair, experts[i]);
            }
        }
    }
}

// The sum over the CTA's earlier threads.
DEVICE uint32_t sum_before(uint32_t value, uint32_t *warp_sums, uint32_t &total)
{
    uint32_t sum = value;
#pragma unroll
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const uint32_t other = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane_index() >= distance ? other : 0;
    }
    if (lane_index() == 31) {
        warp_sums[threadIdx.x / 32] = sum;
    }
    __syncthreads();
    const uint32_t warp_sum = lane_index() < ROUTER_WARPS ? warp_sums[lane_index()] : 0;
    total = __reduce_add_sync(ALL_LANES, warp_sum);
    return sum - value +
           __reduce_add_sync(ALL_LANES, lane_index() < threadIdx.x / 32 ? warp_sum : 0);
}

DEVICE void write_bands(const moe_routing &routing, uint32_t expert, uint32_t first_tile,
                        uint32_t tiles, uint32_t first_pair, uint32_t pairs)
{
#pragma unroll 1
    for (uint32_t tile = 0; tile < tiles; tile++) {
        const uint32_t before = tile / MOE_BAND_TILES * MOE_BAND_TILES;
        routing.bands[first_tile + tile] = {
            expert, first_tile + before, first_pair + before * routing.width,
            min(pairs - before * routing.width, MOE_BAND_TILES * routing.width)};
    }
}

DEVICE void route(const moe_routing &routing, uint32_t begin, uint32_t end)
{
    __shared__ uint32_t earlier[GEMMRT_MOE_MAX_EXPERTS];
    __shared__ uint32_t later[GEMMRT_MOE_MAX_EXPERTS];
    __shared__ uint32_t warp_sums[2][ROUTER_WARPS];
    const uint32_t first_expert = threadIdx.x * THREAD_EXPERTS;
#pragma unroll
    for (int i = 0; i < THREAD_EXPERTS; i++) {
        earlier[first_expert + i] = later[first_expert + i] = 0;
    }
    __syncthreads();
    for_each_pair(routing.choices, 0, routing.choices.pairs, [&](uint32_t pair, uint32_t expert) {
        atomicAdd((pair < begin ? earlier : later) + expert, 1);
    });
    __syncthreads();

    uint32_t pairs[THREAD_EXPERTS];
    uint32_t tiles[THREAD_EXPERTS];
    uint32_t own_pairs = 0;
    uint32_t own_tiles = 0;
#pragma unroll
    for (int i = 0; i < THREAD_EXPERTS; i++) {
        own_pairs += pairs[i] = earlier[first_expert + i] + later[first_expert + i];
        own_tiles += tiles[i] = (pairs[i] + routing.width - 1) / routing.width;
    }
    uint32_t all_pairs;
    uint32_t all_tiles;
    uint32_t first_pair = sum_before(own_pairs, warp_sums[0], all_pairs);
    uint32_t first_tile = sum_before(own_tiles, warp_sums[1], all_tiles);
#pragma unroll
    for (int i = 0; i < THREAD_EXPERTS; i++) {
        earlier[first_expert + i] += first_pair;
        if (begin == 0 && pairs[i] > 0) {
            write_bands(routing, first_expert + i, first_tile, tiles[i], first_pair, pairs[i]);
        }
        first_pair += pairs[i];
        first_tile += tiles[i];
    }
    if (begin == 0 && threadIdx.x == 0) {
        *routing.tile_count = all_tiles;
    }
    __syncthreads();
    for_each_pair(routing.choices, begin, end, [&](uint32_t pair, uint32_t expert) {
        routing.sorted_pairs[atomicAdd(earlier + expert, 1)] = pair;
    });
    for (uint32_t tile = all_tiles + threadIdx.x; begin == 0 && tile < routing.most_tiles;
         tile += MOE_PREPARE_THREADS) {
        routing.bands[tile] = {};
    }
    __syncthreads(); // before another share of routing clears the counts
}
