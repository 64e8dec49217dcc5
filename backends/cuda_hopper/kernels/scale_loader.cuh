// The producer's three spare warps bring scales into a ring of their own, with ordinary loads, so
// any strides work. A slot holds several K steps, which uses whole sectors of row-major scales too.
// Each step is one scale for each row of A's tile, then one for each group of rows of B's.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

constexpr uint32_t SCALE_THREADS = 96;

struct ScaleRows {
    uint32_t first;
    uint32_t last; // rows past the matrix repeat this one
    uint32_t spacing;
    uint32_t count;
};

// This thread's share of one K step: entries `entry`, `entry + stride` and so on.
DEVICE void fetch_scales(const hopper_scale &scale, uint32_t batch, uint32_t k, ScaleRows rows,
                         uint32_t entry, uint32_t stride, uint32_t to)
{
    const hopper_strided &values = scale.values;
    const int64_t column = element_index(values, batch, 0, divide(k, scale.block_k));
    const auto index = [&](uint32_t at) {
        const uint32_t row = min(rows.first + at * rows.spacing, rows.last);
        return column + divide(row, scale.block_mn) * values.stride_row;
    };
    if (values.dtype == GEMMRT_F32) {
#pragma unroll 2
        for (; entry < rows.count; entry += stride) {
            copy_word_async(to + entry * 4, element_at<const float>(values, index(entry)));
        }
        return;
    }
#pragma unroll 1
    for (; entry < rows.count; entry += stride) {
        float value = 1.0F;
        if (values.data != nullptr) {
            value = widen(*element_at<const uint16_t>(values, index(entry)),
                          values.dtype == GEMMRT_BF16);
        }
        store_shared(to + entry * 4, value);
    }
}

template <typename Shape>
DEVICE void run_scale_loader(const hopper_gemm_params &p, uint32_t thread)
{
    const ClusterPlace place(p);
    const uint32_t slot_steps = 1U << p.scale_steps_log2;
    const uint32_t own_step = thread & (slot_steps - 1);
    const uint32_t entry = thread >> p.scale_steps_log2;
    const uint32_t stride = SCALE_THREADS >> p.scale_steps_log2;
    RingCursor slot(p.scales);

    const auto fetch_tile = [&](const Tile &tile, uint32_t) {
#pragma unroll 1
        for (uint32_t step = 0; step < place.steps; step += slot_steps, slot.advance()) {
            slot.wait_until_empty();
            if (step + own_step < place.steps) {
                const uint32_t k = (place.first_step + step + own_step) * p.k_step;
                const uint32_t to = slot.data() + own_step * p.scale_step_bytes;
                fetch_scales(p.b_scale, tile.batch, k,
                             {tile.n, p.n - 1, Shape::WEIGHT_GROUP,
                              p.b.tile_rows / Shape::WEIGHT_GROUP},
                             entry, stride, to + p.a.tile_rows * 4);
                fetch_scales(p.a_scale, tile.batch, k, {tile.m, tile.m_end - 1, 1, p.a.tile_rows},
                             entry, stride, to);
            }
            barrier_track_copies(slot.full());
            barrier_arrive(slot.full());
            __syncwarp();
        }
    };
    for_each_tile(p, place, [](const Tile &) {}, fetch_tile);
    wait_for_copies();
}
