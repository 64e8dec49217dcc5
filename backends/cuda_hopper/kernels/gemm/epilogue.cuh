// Takes a consumer warp's sums to D: through TMA where it can, else patch by patch, and across the
// cluster first when K is split.
#pragma once

#include "split_sum.cuh"
#include "tma_store.cuh"

template <typename Shape>
class Epilogue
{
  public:
    DEVICE Epilogue(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                    const ClusterPlace &place, uint32_t warp)
        : p(p), place(place), warp(warp), tma(p, maps, staging(), warp)
    {
    }

    DEVICE void store(const Tile &tile, float *sums) const
    {
        const uint32_t consumer = Shape::CONSUMERS > 1 ? warp / 4 : 0;
        const Tile part = shifted(tile, {consumer * p.consumer_m, consumer * p.consumer_n});
        const uint32_t row = warp % 4 * HOPPER_PATCH;
        const Tile corner = shifted(part, Shape::SWAPPED ? uint2{0, row} : uint2{row, 0});
        if (Shape::SPLITS_K && p.k_splits > 1) {
            store_split(corner, sums);
            return;
        }
        if constexpr (Shape::STAGES_STORES) {
            if (p.epilogue.tma_columns != 0) {
                if (__builtin_expect(tma.takes(part), true)) {
                    tma.store(part, sums);
                    return;
                }
                tma.drain();
            }
        }
        if (__builtin_expect(!p.epilogue.plain, false)) {
            store_patches(corner, sums);
            return;
        }
        const NarrowRows<Shape::SWAPPED> rows(p, corner);
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            const uint2 offset = patch_offset<Shape>(patch);
            rows.store(offset.x, offset.y, sums + patch * 8);
        }
    }

    // Shared memory must outlast the stores that read it.
    DEVICE void finish() const
    {
        if constexpr (Shape::STAGES_STORES) {
            wait_for_tma_stores<0>();
        }
    }

  private:
    DEVICE uint32_t staging() const
    {
        return shared_base() + p.epilogue.staging_offset + warp / 4 * p.epilogue.staging_bytes;
    }

    DEVICE void store_split(const Tile &corner, const float *sums) const
    {
        const SplitSum<Shape> split(p, place, warp);
        split.send(sums);
        if (p.epilogue.plain) {
            const NarrowRows<Shape::SWAPPED> rows(p, corner);
            split.for_each_total(
                [&](uint2 offset, float *values) { rows.store(offset.x, offset.y, values); });
        } else {
            split.for_each_total([&](uint2 offset, float *values) {
                store_patch<Shape::SWAPPED>(p, shifted(corner, offset), values);
            });
        }
    }

    // Registers cannot be indexed, so patches pass through shared memory to keep this loop rolled.
    DEVICE void store_patches(const Tile &corner, const float *sums) const
    {
        const uint32_t own =
            staging() + warp % 4 * HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES + lane_index() * 16;
        const auto parked = [&](uint32_t patch) {
            return own + patch % HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES;
        };
#pragma unroll 1
        for (uint32_t patch = 0; patch < Shape::PATCHES; patch++) {
#pragma unroll
            for (int next = 0; next < Shape::PATCHES; next++) {
                if (next / HOPPER_STAGED_PATCHES * HOPPER_STAGED_PATCHES == patch) {
                    park_patch(parked(next), sums + next * 8);
                }
            }
            float values[8];
            load_patch(parked(patch), values);
            store_patch<Shape::SWAPPED>(p, shifted(corner, patch_offset<Shape>(patch)), values);
        }
    }

    const hopper_gemm_params &p;
    const ClusterPlace &place;
    const uint32_t warp;
    const TmaStore<Shape> tma;
};
