// Which part of the problem a CTA has, and how its warps meet.
#pragma once

#include "cuda_hopper/kernels/elements.cuh"
#include "cuda_hopper/kernels/linear/params.h"

// Blocks of K.
struct Span {
    uint32_t first;
    uint32_t count;
};

DEVICE Span span_of_split(const linear_params &p, uint32_t split)
{
    return {split * p.split_blocks + min(split, p.longer_splits),
            p.split_blocks + (split < p.longer_splits ? 1 : 0)};
}

// Every CTA has a first tile.
template <int TOKENS>
struct Tile {
    uint32_t token;
    uint32_t row;

    DEVICE explicit Tile(const linear_params &p)
        : token(blockIdx.y * TOKENS), row(blockIdx.z * p.tile_rows)
    {
    }

    DEVICE bool advance(const linear_params &p)
    {
        row += gridDim.z * p.tile_rows;
        if (row >= p.n) {
            row = blockIdx.z * p.tile_rows;
            token += gridDim.y * TOKENS;
        }
        return token < p.m;
    }
};

// A place in the ring of stages.
struct Stage {
    uint32_t slot = 0;
    uint32_t parity = 0;

    DEVICE uint32_t address(const linear_params &p) const
    {
        return shared_base() + LINEAR_RING + slot * p.stage_bytes;
    }

    DEVICE uint32_t barrier(uint32_t kind) const { return shared_base() + kind + slot * 8; }

    DEVICE void advance(const linear_params &p, uint32_t steps)
    {
        slot += steps;
        if (slot >= p.stages) {
            slot -= p.stages;
            parity ^= 1;
        }
    }
};

// The first warpgroup loads. The others are workers, each with 64 of the tile's rows.
struct Worker {
    uint32_t warp;
    uint32_t turn;
    uint32_t row_group;

    DEVICE Worker(const linear_params &p, uint32_t cta_warp) : warp(cta_warp - 4), turn(0)
    {
#pragma unroll
        for (int i = 1; i < LINEAR_MAX_GROUPS; i++) {
            turn += group() >= i * p.row_groups ? 1 : 0;
        }
        row_group = group() - turn * p.row_groups;
    }

    DEVICE uint32_t group() const { return warp / 4; }

    // In the tile. A lane has sums of this row, and of the one eight further on.
    DEVICE uint32_t row() const
    {
        return row_group * LINEAR_GROUP_ROWS + warp % 4 * 16 + lane_index() / 4;
    }
};

DEVICE uint32_t worker_threads()
{
    return blockDim.x - LINEAR_GROUP_THREADS;
}

DEVICE void sync_workers()
{
    asm volatile("barrier.sync 1, %0;" ::"r"(worker_threads()) : "memory");
}

DEVICE void sync_turn(const linear_params &p, const Worker &worker)
{
    asm volatile("barrier.sync %0, %1;" ::"r"(8 + worker.turn),
                 "r"(p.row_groups * LINEAR_GROUP_THREADS)
                 : "memory");
}

DEVICE void sync_streaming_warps()
{
    asm volatile("barrier.sync 7, 96;" ::: "memory");
}

// Every warp makes one of these two calls, once the barriers that it sets up are ready.
DEVICE void announce_set_up()
{
    asm volatile("barrier.arrive 2, %0;" ::"r"(blockDim.x) : "memory");
}

DEVICE void wait_for_set_up()
{
    asm volatile("barrier.sync 2, %0;" ::"r"(blockDim.x) : "memory");
}

// With K splits, a loading warp learns when every inbox of the cluster can take sums, and tells
// the workers as they meet for the last time.
DEVICE void announce_inboxes()
{
    asm volatile("barrier.arrive 12, %0;" ::"r"(worker_threads() + 32) : "memory");
}

DEVICE void sync_workers_and_inboxes(const linear_params &p)
{
    asm volatile("barrier.sync 12, %0;" ::"r"(worker_threads() + (p.splits > 1 ? 32 : 0))
                 : "memory");
}
