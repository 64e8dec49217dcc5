// What the roles of the GEMM kernel share: a ring of tiles, which the scheduler fills, and a ring
// of stages, which the loaders fill.
#pragma once

#include "choices.cuh"

constexpr uint32_t GATHER_THREADS = 64;
constexpr uint32_t CONSUMER_THREADS = 256;

// The tile's pairs follow it in its slot.
struct Tile {
    uint32_t pairs; // 0 ends the work
    uint32_t expert;
    uint32_t first_output;
    uint32_t first_step;
    uint32_t end_step;
    uint32_t shares_weights;
    uint32_t split;
    uint32_t patch; // numbers the tile, whatever its split
};
static_assert(sizeof(Tile) <= MOE_TILE_HEADER_BYTES);

DEVICE uint32_t weight_row(const moe_product &product, const Tile &tile, int part, uint32_t row)
{
    const uint32_t output = tile.first_output + row + (product.gated ? 0 : part * MOE_PART_ROWS);
    return min(output, product.outputs - 1) * product.row_step + part * product.part_rows;
}

// What a warp's loops need of a tile.
struct Span {
    uint32_t pairs;
    uint32_t first_step;
    uint32_t end_step;
};

// Barriers come in twos, "full" and "empty": first the tiles', then the stages'.
DEVICE uint32_t full_barrier(const moe_gemm_params &p, uint32_t index)
{
    return shared_base() + p.shared.barriers_offset + (1 + 2 * index) * HOPPER_BARRIER_BYTES;
}

DEVICE uint32_t asking_barrier(const moe_gemm_params &p)
{
    return shared_base() + p.shared.barriers_offset;
}

struct TileCursor {
    const moe_gemm_params &p;
    uint32_t count = 0;

    DEVICE uint32_t slot() const { return count % MOE_TILE_SLOTS; }
    DEVICE uint32_t parity() const { return count / MOE_TILE_SLOTS % 2; }
    DEVICE uint32_t full() const { return full_barrier(p, slot()); }
    DEVICE uint32_t empty() const { return full() + HOPPER_BARRIER_BYTES; }
    DEVICE uint32_t offset() const { return p.shared.tiles_offset + slot() * p.shared.tile_bytes; }
    DEVICE Tile &tile() const { return *shared_at<Tile>(offset()); }
    DEVICE uint32_t *pairs() const { return shared_at<uint32_t>(offset() + MOE_TILE_HEADER_BYTES); }

    DEVICE const Tile &wait() const
    {
        barrier_wait(full(), parity());
        return tile();
    }

    DEVICE Span wait_for_span() const
    {
        const Tile &own = wait();
        return {uniform(own.pairs), uniform(own.first_step), uniform(own.end_step)};
    }
};

struct StageCursor {
    const moe_gemm_params &p;
    uint32_t slot = 0;
    uint32_t parity = 0;

    DEVICE uint32_t weights() const { return shared_base() + slot * p.shared.stage_bytes; }
    DEVICE uint32_t tokens(int block) const
    {
        return weights() + p.shared.weight_bytes + block * p.routing.width * HOPPER_BLOCK_BYTES;
    }
    DEVICE uint32_t scales(int group) const
    {
        return shared_base() + p.shared.scales_offset + slot * p.shared.stage_scale_bytes +
               group * p.routing.width * 4;
    }
    DEVICE uint32_t full() const { return full_barrier(p, MOE_TILE_SLOTS + slot); }
    DEVICE uint32_t empty() const { return full() + HOPPER_BARRIER_BYTES; }

    DEVICE void wait_until_full() const { barrier_wait(full(), parity); }

    // A new barrier reports the phase before its first as done, so the first lap does not wait.
    DEVICE void wait_until_empty() const { barrier_wait(empty(), parity ^ 1); }

    DEVICE void advance()
    {
        if (++slot == p.shared.stages) {
            slot = 0;
            parity ^= 1;
        }
    }
};

DEVICE void set_up_barriers(const moe_gemm_params &p)
{
    const uint32_t index = threadIdx.x;
    if (index < MOE_TILE_SLOTS + p.shared.stages) {
        const bool of_tile = index < MOE_TILE_SLOTS;
        barrier_init(full_barrier(p, index), of_tile ? 32 : 1 + GATHER_THREADS);
        barrier_init(full_barrier(p, index) + HOPPER_BARRIER_BYTES,
                     CONSUMER_THREADS + (of_tile ? 1 + GATHER_THREADS : 0));
    } else if (index == 32) {
        barrier_init(asking_barrier(p), 1);
    }
    publish_barrier_inits();
    __syncthreads();
}

// Where a stage keeps the scale of a tile's pair. A consumer finds those of four columns together.
DEVICE uint32_t scale_place(uint32_t pair)
{
    return pair / 16 * 16 + pair % 8 / 2 * 4 + pair % 16 / 8 * 2 + pair % 2;
}
