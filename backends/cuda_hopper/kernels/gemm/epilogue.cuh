// Takes a consumer warp's sums to D: through TMA where it can, else patch by patch, and across the
// cluster first when K is split.
#pragma once

#include "column_terms.cuh"
#include "split_sum.cuh"
#include "tma_store.cuh"

// The ways out by ordinary stores.
template <typename Shape>
class DirectStore
{
  public:
    DEVICE DirectStore(const hopper_gemm_params &p, uint32_t warp, uint32_t ordinal)
        : p(p), warp(warp), own(warp_part<Shape>(p, warp, ordinal))
    {
    }

    DEVICE void store(const float *sums) const
    {
        if (__builtin_expect(!p.epilogue.plain, false)) {
            store_patches(sums);
            return;
        }
        store_plainly(NarrowRows<Shape::SWAPPED>(p, own), sums);
    }

    static DEVICE void store_plainly(const NarrowRows<Shape::SWAPPED> &rows, const float *sums)
    {
        uint32_t pairs[Shape::ACCUMULATORS / 2];
        rows.template narrow<Shape::PATCHES>(sums, pairs);
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            const uint2 offset = patch_offset<Shape>(patch);
            rows.store_pairs(offset.x, offset.y, pairs + patch * 4);
        }
    }

    DEVICE void store_split(const ClusterPlace &place, const float *sums) const
    {
        // The general kernel has no short tiles, so whole warps often have no rows.
        if (Shape::GATHERED && own.m >= own.m_end) {
            return;
        }
        const SplitSum<Shape> split(p, place, warp);
        split.send(sums);
        const RingCursor terms(p.terms);
        if (p.epilogue.has_column_terms) {
            terms.wait_until_full();
        }
        const NarrowRows<Shape::SWAPPED> rows(p, own);
        split.for_each_total([&](uint2 offset, float *values) {
            if (p.epilogue.has_column_terms) {
                apply_column_terms<Shape>(p, terms, warp, offset, values);
            }
            if (__builtin_expect(p.epilogue.plain, true)) {
                rows.store(offset.x, offset.y, values);
            } else {
                store_patch<Shape::SWAPPED>(p, shifted(own, offset), values);
            }
        });
    }

  private:
    // Registers cannot be indexed, so patches pass through shared memory to keep this loop rolled.
    DEVICE void store_patches(const float *sums) const
    {
        wait_for_staging();
        const auto parked = [&](uint32_t patch) {
            return warp_staging(p, warp) + patch % HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES +
                   lane_index() * 16;
        };
#pragma unroll 1
        for (uint32_t patch = 0; patch < Shape::PATCHES; patch++) {
#pragma unroll
            for (int next = 0; next < Shape::PATCHES; next++) {
                if (next / HOPPER_STAGED_PATCHES * HOPPER_STAGED_PATCHES == patch) {
                    ParkedPatch(sums + next * 8).store(parked(next));
                }
            }
            float values[8];
            load_patch(parked(patch), values);
            store_patch<Shape::SWAPPED>(p, shifted(own, patch_offset<Shape>(patch)), values);
        }
    }

    const hopper_gemm_params &p;
    const uint32_t warp;
    const Tile own;
};

template <typename Shape>
class Epilogue
{
  public:
    DEVICE Epilogue(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                    const ClusterPlace &place, uint32_t warp)
        : launch(p), maps(maps), place(place), warp(warp),
          first_rows(p, shifted(first_band_tile(p, place), warp_corner<Shape>(p, warp))),
          split(p, place, warp)
    {
        if constexpr (Shape::PREPARES_STORES) {
            first_rows.pin();
            split.pin();
        }
    }

    // Ends a launch with one tile for each CTA by the shortest way, if there is one.
    DEVICE bool store_only_tile(const float *sums) const
    {
        if (launch.epilogue.hands_over) {
            let_next_kernel_start();
        }
        const bool splits = Shape::SPLITS_K && launch.k_splits > 1;
        if (Shape::PREPARES_STORES && __builtin_expect(launch.epilogue.prepared, true)) {
            if (splits) {
                split.send(sums);
                split.for_each_total([&](uint2 offset, const float *values) {
                    first_rows.store(offset.x, offset.y, values);
                });
            } else {
                DirectStore<Shape>::store_plainly(first_rows, sums);
            }
            return true;
        }
        if (splits) {
            DirectStore<Shape>(parameters(), warp, 0).store_split(place, sums);
        }
        return splits;
    }

    // The main loop calls this for each block of K, while the tensor cores are busy with it.
    DEVICE void during_block(uint32_t block)
    {
        if constexpr (Shape::STAGES_STORES && Shape::HOLDS_TILE) {
            if (__builtin_expect(block != queue.due, true)) {
                return;
            }
            TmaStore<Shape>(read_anew(launch), maps, warp, queue).send_due();
        }
    }

    // Passes over a tile that the other consumer takes.
    DEVICE void skip_tile()
    {
        RingCursor slot(launch.terms, terms);
        slot.advance();
        terms = slot;
    }

    DEVICE void store(uint32_t ordinal, float *sums, bool last)
    {
        const hopper_gemm_params &p = parameters();
        if (p.epilogue.has_column_terms) {
            apply_terms(p, sums);
        }
        if constexpr (Shape::STAGES_STORES) {
            TmaStore<Shape> tma(p, maps, warp, queue);
            if (__builtin_expect(p.epilogue.tma_always || tma.prepare(ordinal, sums), true)) {
                tma.store(ordinal, sums, last);
                return;
            }
        }
        DirectStore<Shape>(p, warp, ordinal).store(sums);
        queue.forget();
    }

    // Shared memory must outlast the stores that read it.
    DEVICE void finish() const
    {
        if constexpr (Shape::STAGES_STORES) {
            wait_for_staging();
        }
    }

  private:
    // With registers to spare, addresses are worked out while the first stage is on its way.
    DEVICE const hopper_gemm_params &parameters() const
    {
        return Shape::SHORT_OF_REGISTERS ? read_anew(launch) : launch;
    }

    DEVICE void apply_terms(const hopper_gemm_params &p, float *sums)
    {
        RingCursor slot(p.terms, terms);
        slot.wait_until_full();
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            apply_column_terms<Shape>(p, slot, warp, patch_offset<Shape>(patch), sums + patch * 8);
        }
        slot.release_and_advance();
        terms = slot;
    }

    const hopper_gemm_params &launch;
    const hopper_gemm_maps &maps;
    const ClusterPlace &place;
    const uint32_t warp;
    NarrowRows<Shape::SWAPPED> first_rows;
    SplitSum<Shape> split;
    RingPosition terms = {};
    StoreQueue<Shape> queue;
};
