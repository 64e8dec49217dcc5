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
        const NarrowRows<Shape::SWAPPED> rows(p, own);
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            const uint2 offset = patch_offset<Shape>(patch);
            rows.store(offset.x, offset.y, sums + patch * 8);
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
        : launch(p), maps(maps), place(place), warp(warp)
    {
    }

    // The main loop calls this for each block of K, while the tensor cores are busy with it.
    DEVICE void during_block(uint32_t block)
    {
        if constexpr (Shape::STAGES_STORES && Shape::HOLDS_TILE) {
            if (__builtin_expect(block == queue.due, false)) {
                TmaStore<Shape>(read_anew(launch), maps, warp, queue).send_due();
            }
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
        // With registers to spare, addresses are worked out while the first stage is on its way.
        const hopper_gemm_params &p = Shape::SHORT_OF_REGISTERS ? read_anew(launch) : launch;
        if (Shape::SPLITS_K && p.k_splits > 1) {
            DirectStore<Shape>(p, warp, ordinal).store_split(place, sums);
            queue.forget();
            return;
        }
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
    RingPosition terms = {};
    StoreQueue<Shape> queue;
};
