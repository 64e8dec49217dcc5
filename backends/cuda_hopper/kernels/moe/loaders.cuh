// Filling the stages. Weights come by TMA and wait for no earlier kernel. TMA cannot gather, so two
// warps copy the rows of the tile's pairs, and their scales.
#pragma once

#include "pipeline.cuh"

// The scheduler is asked for the next item this long before the last load of a tile.
constexpr uint32_t LEAD_STEPS = 4;

// The map's axes are K in bytes, the outputs, the parts of a gated output, and the experts.
DEVICE void load_weights(uint32_t to, const CUtensorMap &map, uint3 at, uint32_t barrier,
                         uint64_t cache_policy)
{
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, 0, %4}], [%5], %6;" ::"r"(to),
                 "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier), "l"(cache_policy)
                 : "memory");
}

// For one thread.
DEVICE void run_weight_loader(const moe_gemm_params &p, const CUtensorMap &map)
{
    StageCursor stage{p};
#pragma unroll 1
    for (TileCursor cursor{p};; cursor.count++) {
        const Tile tile = cursor.wait();
        barrier_arrive(cursor.empty());
        if (tile.pairs == 0) {
            break;
        }
        const uint32_t asking_step =
            tile.end_step - min(LEAD_STEPS, tile.end_step - tile.first_step);
#pragma unroll 1
        for (uint32_t step = tile.first_step; step < tile.end_step; step++, stage.advance()) {
            if (step == asking_step) {
                barrier_arrive(asking_barrier(p));
            }
            stage.wait_until_empty();
            barrier_arrive_expecting(stage.full(), p.shared.weight_bytes);
            load_weights(stage.weights(), map,
                         {step * p.shared.line_bytes, tile.first_output, tile.expert * p.batched},
                         stage.full(), tile.shares_weights ? HOPPER_EVICT_NORMAL : p.once_policy);
        }
    }
    let_next_kernel_start();
}

// An offset of whole elements in one register, with its bits past 32 rotated into the unused low
// ones. Adding it takes no wide multiplication, which would stall the tensor cores.
template <uint32_t ELEMENT_BYTES>
class RowOffset
{
  public:
    DEVICE void set(uint32_t elements)
    {
        rotated = opaque(elements * ELEMENT_BYTES | __umulhi(elements, ELEMENT_BYTES));
    }

    DEVICE const void *from(const void *base) const
    {
        const void *sum;
        asm volatile("{ .reg .u32 low, high, part; mov.b64 {low, high}, %1;\n"
                     "and.b32 part, %2, %3; add.cc.u32 low, low, part;\n"
                     "and.b32 part, %2, %4; addc.u32 high, high, part; mov.b64 %0, {low, high}; }"
                     : "=l"(sum)
                     : "l"(base), "r"(rotated), "n"(~(ELEMENT_BYTES - 1)), "n"(ELEMENT_BYTES - 1));
        return sum;
    }

  private:
    uint32_t rotated;
};

DEVICE void copy_chunk(uint32_t to, const void *from)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

// A stage holds BLOCKS swizzled blocks of each row, and GROUPS scales for it. The rows past a
// tile's pairs repeat the last or keep what they held, and feed only sums that are never stored.
// The barrier counts a copy once it is in shared memory, where wgmma sees it.
template <int WIDTH, int BLOCKS, int GROUPS>
DEVICE void run_gatherer(const moe_gemm_params &p)
{
    constexpr uint32_t ROUND_ROWS = GATHER_THREADS / 8;
    constexpr int ROUNDS = WIDTH / ROUND_ROWS;
    constexpr int SCALE_ROUNDS = (WIDTH + GATHER_THREADS - 1) / GATHER_THREADS;
    const uint32_t thread = threadIdx.x % GATHER_THREADS;
    const uint32_t line = thread / 8;
    const uint32_t own_offset = line * HOPPER_BLOCK_BYTES + (thread % 8 ^ line) * 16;
    StageCursor stage{p};
    wait_for_previous_kernel();
#pragma unroll 1
    for (TileCursor cursor{p};; cursor.count++) {
        const Span span = cursor.wait_for_span();
        if (span.pairs == 0) {
            break;
        }
        const auto row_of = [&](uint32_t index) {
            return divide(cursor.pairs()[min(index, span.pairs - 1)], p.product.by_row_pairs);
        };
        RowOffset<16> chunks[ROUNDS];
        RowOffset<4> scales[SCALE_ROUNDS];
#pragma unroll
        for (int i = 0; i < ROUNDS; i++) {
            chunks[i].set(row_of(line + i * ROUND_ROWS) * p.row_chunks + thread % 8);
        }
#pragma unroll
        for (int i = 0; i < SCALE_ROUNDS; i++) {
            scales[i].set(row_of(thread + i * GATHER_THREADS) * p.in.scale_pitch);
        }
        barrier_arrive(cursor.empty());
#pragma unroll 1
        for (uint32_t step = span.first_step; step < span.end_step; step++, stage.advance()) {
            stage.wait_until_empty();
#pragma unroll
            for (int block = 0; block < BLOCKS; block++) {
                const uint8_t *from = p.in.values + (step * BLOCKS + block) * HOPPER_BLOCK_BYTES;
                const uint32_t to = opaque(stage.tokens(block) + own_offset);
#pragma unroll
                for (int i = 0; i < ROUNDS; i++) {
                    if (i % 2 == 0 && i * ROUND_ROWS >= span.pairs) {
                        break;
                    }
                    copy_chunk(to + i * ROUND_ROWS * HOPPER_BLOCK_BYTES, chunks[i].from(from));
                }
            }
#pragma unroll
            for (int group = 0; group < GROUPS; group++) {
                const float *from =
                    p.in.scales + ((step * MOE_BLOCK_K + group * MOE_GROUP_K) >> p.in.block_bits);
#pragma unroll
                for (int i = 0; i < SCALE_ROUNDS; i++) {
                    copy_async_if<4>(thread + i * GATHER_THREADS < span.pairs,
                                     stage.scales(group) +
                                         4 * (i * GATHER_THREADS + scale_place(thread)),
                                     scales[i].from(from));
                }
            }
            barrier_arrive_after_copies(stage.full());
        }
    }
    wait_for_copies();
}
