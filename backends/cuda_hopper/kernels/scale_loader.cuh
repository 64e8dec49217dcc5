// The producer's three spare warps bring scales into a ring of their own, with ordinary loads, so
// any strides work. A slot holds several K steps, which uses whole sectors of row-major scales too.
// Each step is one scale for each row of A's tile, then one for each group of rows of B's.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

constexpr uint32_t SCALE_THREADS = 96;

// One thread's share of an operand's scales for one K step: every `stride`-th entry from `entry`.
// Entries for rows beyond the matrix are left as they are; they scale only sums that are never
// stored.
template <int ROWS_PER_ENTRY>
class ScaleFetch
{
  public:
    DEVICE ScaleFetch(const hopper_scale &scale, uint32_t batch, uint32_t k, uint32_t tile_row,
                      uint32_t tile_end, uint32_t entry)
        : scale(scale), row(tile_row + entry * ROWS_PER_ENTRY), end(tile_end),
          index(element_index(scale.values, batch, divide(row, scale.block_mn),
                              divide(k, scale.block_k)))
    {
    }

    DEVICE void fetch(uint32_t to, uint32_t stride)
    {
        const hopper_strided &values = scale.values;
        if (ROWS_PER_ENTRY == 1 && scale.per_row) {
            const float *from = element_at<const float>(values, index);
#pragma unroll 1
            for (; row < end; row += stride, to += stride * 4, from += stride * values.stride_row) {
                copy_word_async(to, from);
            }
            return;
        }
#pragma unroll 1
        for (; row < end; to += stride * 4) {
            if (values.dtype == GEMMRT_F32) {
                copy_word_async(to, element_at<const float>(values, index));
            } else if (values.data == nullptr) {
                store_shared(to, 1.0F);
            } else {
                store_shared(to, widen(*element_at<const uint16_t>(values, index),
                                       values.dtype == GEMMRT_BF16));
            }
            const uint32_t block = divide(row, scale.block_mn);
            row += stride * ROWS_PER_ENTRY;
            index += (divide(row, scale.block_mn) - block) * values.stride_row;
        }
    }

  private:
    const hopper_scale &scale;
    uint32_t row;
    const uint32_t end;
    int64_t index;
};

template <typename Shape>
DEVICE void run_scale_loader(const hopper_gemm_params &p, uint32_t thread)
{
    const ClusterPlace place(p);
    const uint32_t slot_steps = 1U << p.scale_steps_log2;
    const uint32_t own_step = thread & (slot_steps - 1);
    const uint32_t entry = thread >> p.scale_steps_log2;
    const uint32_t stride = SCALE_THREADS >> p.scale_steps_log2;
    // B's few entries start from the other end, so that no warp has both to begin with.
    const uint32_t b_entry = stride - 1 - entry;
    RingCursor slot(p.scales);

    for_each_tile(p, place, [&](const Tile &tile, uint32_t) {
#pragma unroll 1
        for (uint32_t step = 0; step < place.steps; step += slot_steps, slot.advance()) {
            const uint32_t k = (place.first_step + step + own_step) * p.k_step;
            const bool in_range = step + own_step < place.steps;
            const uint32_t to = slot.data() + own_step * p.scale_step_bytes;
            ScaleFetch<1> a(p.a_scale, tile.batch, k, tile.m,
                            in_range ? min(tile.m + p.a.tile_rows, tile.m_end) : 0, entry);
            ScaleFetch<Shape::WEIGHT_GROUP> b(p.b_scale, tile.batch, k, tile.n,
                                              in_range ? min(tile.n + p.b.tile_rows, p.n) : 0,
                                              b_entry);
            slot.wait_until_empty();
            wait_for_previous_kernel();
            a.fetch(to + entry * 4, stride);
            b.fetch(to + (p.a.tile_rows + b_entry) * 4, stride);
            barrier_track_copies(slot.full());
            barrier_arrive(slot.full());
            __syncwarp();
        }
    });
    wait_for_copies();
}
