// Which part of the problem a CTA has, and how its warps meet.
#pragma once

#include "cuda_hopper/kernels/elements.cuh"
#include "cuda_hopper/kernels/linear/params.h"

// Zeros, unless it loads.
DEVICE uint4 load_global4_if(bool loads, const void *address)
{
    uint4 value = {};
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ld.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                 : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
                 : "l"(address), "r"(static_cast<uint32_t>(loads))
                 : "memory");
    return value;
}

// Leaves the values as they are, unless it loads.
DEVICE void load_shared4_if(bool loads, uint32_t address, float *values)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ld.shared.v4.f32 {%0, %1, %2, %3}, [%4]; }"
                 : "+f"(values[0]), "+f"(values[1]), "+f"(values[2]), "+f"(values[3])
                 : "r"(address), "r"(static_cast<uint32_t>(loads))
                 : "memory");
}

DEVICE void prefetch_line(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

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
struct Tile {
    uint32_t token;
    uint32_t row;

    DEVICE explicit Tile(const linear_params &p)
        : token(blockIdx.y * p.tile_tokens), row(blockIdx.z * p.tile_rows)
    {
    }

    DEVICE bool advance(const linear_params &p)
    {
        row += gridDim.z * p.tile_rows;
        if (row >= p.n) {
            row = blockIdx.z * p.tile_rows;
            token += gridDim.y * p.tile_tokens;
        }
        return token < p.m;
    }
};

// Among a block's scales of x. A lane of the swapped forms finds its four of each 16 side by side.
DEVICE uint32_t token_scale_place(uint32_t token)
{
    return (token & ~14U) | (token & 6) << 1 | (token & 8) >> 2;
}

// A place in the ring of stages.
struct Stage {
    uint32_t slot = 0;
    uint32_t parity = 0;

    DEVICE uint32_t address(const linear_params &p) const
    {
        return shared_base() + LINEAR_RING + slot * p.stage_bytes;
    }

    DEVICE uint32_t barrier(uint32_t kind) const { return shared_base() + kind + slot * 8; }

    // An arrival can overtake a load from shared memory whose result nothing has used yet, and TMA
    // may then overwrite the data. So it depends on `used`, which must depend on the last such
    // loads.
    DEVICE void release(const linear_params &p, uint32_t used,
                        uint32_t kind = LINEAR_STAGE_EMPTY) const
    {
        __syncwarp();
        barrier_arrive_if(lane_index() == 0, barrier(kind) + (used & p.zero));
    }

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

// A tile's sums are dealt to the K splits in `parts`, and the others send this one its own.
DEVICE void set_up_inbox(const linear_params &p, uint32_t parts, uint32_t part_bytes)
{
    const uint32_t owned = divide(parts + p.splits - 1 - blockIdx.x, p.by_splits);
    barrier_init(shared_base() + LINEAR_INBOX_FULL, 1);
    barrier_arrive_expecting(shared_base() + LINEAR_INBOX_FULL,
                             owned * (p.splits - 1) * part_bytes);
    publish_barrier_inits();
}

DEVICE void prefetch_next_weights(const uint8_t *weights, uint32_t bytes)
{
    constexpr uint32_t piece = 4096;
    const uint32_t cta = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const uint32_t ctas = gridDim.x * gridDim.y * gridDim.z;
#pragma unroll 1
    for (uint32_t byte = cta * piece; byte < bytes; byte += ctas * piece) {
        bulk_prefetch(weights + byte, min(piece, bytes - byte));
    }
}
