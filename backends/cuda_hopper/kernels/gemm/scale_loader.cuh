// The producer's three spare warps take turns at bringing a K step's scales into its stage. They
// use ordinary loads, so any strides work. A stage has one scale for each row of A's tile, then one
// for each group of rows of B's. Entries for rows beyond the matrix scale only sums that are never
// stored.
//
// Each instruction here takes cycles from the tensor cores, and a wide multiplication many, so the
// common layouts have short loops that only add.
#pragma once

#include "ring.cuh"
#include "scheduler.cuh"

constexpr uint32_t SCALE_WARPS = 3;

static __device__ const float unit_scale = 1.0F;

// f32 scales that are evenly spaced along K, and along a tile's entries unless each lane has only
// one. A lane copies RUN adjacent entries at a time.
template <int MAX_ENTRIES, int ROWS_PER_ENTRY, int RUN>
class ScaleCopier
{
  public:
    DEVICE ScaleCopier(const hopper_scale &scale, uint32_t batch, RowRange rows,
                       uint32_t first_entry, uint32_t first_step, uint32_t stride_steps)
        : spacing(32 * 4 * scale.values.stride_row),
          stride(stride_steps * 4 * scale.values.stride_col),
          offset((first_entry + lane_index() * RUN) * 4)
    {
        const float *values = scale.values.data != nullptr
                                  ? static_cast<const float *>(scale.values.data)
                                  : &unit_scale;
        const uint32_t row = rows.begin + lane_index() * RUN * ROWS_PER_ENTRY;
        next = reinterpret_cast<const char *>(
            values + element_index(scale.values, batch, divide(row, scale.block_mn), first_step));
        rows_left = rows.end - row;
        // Keeps the compiler from turning the additions below back into multiplications.
        asm volatile("" : "+l"(next), "+l"(stride), "+r"(offset));
    }

    DEVICE void fetch(uint32_t, uint32_t to)
    {
        const char *from = next;
#pragma unroll
        for (int entry = 0; entry < MAX_ENTRIES; entry += 32 * RUN) {
            copy_async_if<RUN * 4>(entry * ROWS_PER_ENTRY < rows_left, to + offset + entry * 4,
                                   from);
            from += RUN == 1 ? spacing : 32 * RUN * 4;
        }
        next += stride;
    }

  private:
    const int64_t spacing; // in bytes, like the next two
    int64_t stride;
    uint32_t offset;
    const char *next;
    int32_t rows_left;
};

// Any dtype and blocks, through registers.
template <int ROWS_PER_ENTRY>
struct ScaleReader {
    const hopper_scale &scale;
    uint32_t batch;
    RowRange rows;
    uint32_t first_entry;
    uint32_t k_step;

    DEVICE void fetch(uint32_t step, uint32_t to) const
    {
#pragma unroll 1
        for (uint32_t entry = lane_index(); rows.begin + entry * ROWS_PER_ENTRY < rows.end;
             entry += 32) {
            const auto index = [&](int) {
                return element_index(scale.values, batch,
                                     divide(rows.begin + entry * ROWS_PER_ENTRY, scale.block_mn),
                                     divide(step * k_step, scale.block_k));
            };
            float value = 1.0F;
            if (scale.values.data != nullptr) {
                load_elements<1>(scale.values, index, &value);
            }
            store_shared(to + (first_entry + entry) * 4, value);
        }
    }
};

template <typename Shape>
DEVICE void run_scale_loader(const hopper_gemm_params &p, uint32_t warp)
{
    Turns turns(p.stages, warp, min(SCALE_WARPS, p.stages.slots));
    if (warp >= turns.warps) {
        await_barriers(p);
        return;
    }
    const ClusterPlace place(p);
    const auto fill_stages = [&](auto a, auto b, auto arrive) {
        wait_for_previous_kernel();
#pragma unroll 1
        for (; turns.step < place.steps; turns.next()) {
            const uint32_t to = stage_scales(p, turns.stage.slot);
            turns.stage.wait_until_empty();
            a.fetch(place.first_step + turns.step, to);
            b.fetch(place.first_step + turns.step, to);
            arrive(turns.stage.full());
        }
        turns.step -= place.steps;
    };

    for_each_tile(p, place, [&](const Tile &tile, uint32_t) {
        constexpr int GROUP = Shape::WEIGHT_GROUP;
        const RowRange a_rows = {tile.m, max(tile.m, min(tile.m + p.a.tile_rows, tile.m_end))};
        const RowRange b_rows = {tile.n, max(tile.n, min(tile.n + p.b.tile_rows, p.n))};
        if (__builtin_expect(p.scale_path == HOPPER_SCALES_ANY, false)) {
            fill_stages(ScaleReader<1>{p.a_scale, tile.batch, a_rows, 0, p.k_step},
                        ScaleReader<GROUP>{p.b_scale, tile.batch, b_rows, p.a.tile_rows, p.k_step},
                        [](uint32_t full) {
                            barrier_arrive(full);
                            __syncwarp();
                        });
            return;
        }
        const uint32_t first = place.first_step + turns.step;
        const ScaleCopier<Shape::MAX_TILE_N / GROUP, GROUP, 1> b(p.b_scale, tile.batch, b_rows,
                                                                 p.a.tile_rows, first, turns.warps);
        const auto when_copied = [](uint32_t full) { barrier_arrive_after_copies(full); };
        if (Shape::MAX_TILE_M > 32 && p.scale_path == HOPPER_SCALES_ADJACENT &&
            (a_rows.begin | a_rows.end) % 4 == 0) {
            fill_stages(ScaleCopier<Shape::MAX_TILE_M, 1, 4>(p.a_scale, tile.batch, a_rows, 0,
                                                             first, turns.warps),
                        b, when_copied);
        } else {
            fill_stages(ScaleCopier<Shape::MAX_TILE_M, 1, 1>(p.a_scale, tile.batch, a_rows, 0,
                                                             first, turns.warps),
                        b, when_copied);
        }
    });
    wait_for_copies();
}
