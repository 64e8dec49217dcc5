// Takes a consumer warp's sums to D: through TMA where it can, else patch by patch, and across the
// cluster first when K is split.
#pragma once

#include "tma_store.cuh"

// The CTA's patches are dealt in turn to the splits, which each sum and store their own.
template <typename Shape>
DEVICE uint32_t owned_patches(const hopper_gemm_params &p, uint32_t split)
{
    return divide(p.consumers * 4 * Shape::PATCHES + p.k_splits - 1 - split, p.by_k_splits);
}

template <typename Shape>
class Epilogue
{
  public:
    DEVICE Epilogue(const hopper_gemm_params &p, const hopper_gemm_maps &maps,
                    const ClusterPlace &place, uint32_t warp)
        : p(p), place(place), warp(warp), tma(p, maps, staging())
    {
    }

    DEVICE void store(const Tile &tile, float *sums)
    {
        if (Shape::SPLITS_K && p.k_splits > 1) {
            send_to_owners(sums);
            sum_owned_patches(tile);
            return;
        }
        const Tile corner = locate_patch<Shape>(p, tile, warp, 0);
        if (corner.m >= corner.m_end || corner.n >= p.n) {
            return;
        }
        if constexpr (USES_TMA) {
            if (tma.takes(corner)) {
                tma.store(corner, sums);
                return;
            }
            tma.drain();
        }
        store_patches(tile, sums);
    }

    DEVICE void finish() const
    {
        if constexpr (USES_TMA) {
            tma.drain();
        }
    }

  private:
    static constexpr bool USES_TMA = !Shape::SWAPPED && !Shape::GATHERED;
    static constexpr uint32_t HALF_PATCH_BYTES = HOPPER_PATCH_BYTES / 2;

    DEVICE uint32_t staging() const
    {
        return shared_base() + p.epilogue.staging_offset + warp * p.epilogue.staging_warp_bytes;
    }

    // Registers cannot be indexed, so patches pass through shared memory to keep this loop rolled.
    DEVICE void store_patches(const Tile &tile, const float *sums) const
    {
        const uint32_t own = staging() + lane_index() * 16;
#pragma unroll 1
        for (uint32_t patch = 0; patch < Shape::PATCHES; patch++) {
#pragma unroll
            for (int half = 0; half < 2 * Shape::PATCHES; half++) {
                if (half / 2 / HOPPER_STAGED_PATCHES * HOPPER_STAGED_PATCHES == patch) {
                    store_shared4(own + half % (2 * HOPPER_STAGED_PATCHES) * HALF_PATCH_BYTES,
                                  sums + half * 4);
                }
            }
            float values[8];
            load_patch(own + patch % HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES, values);
            store_patch<Shape::SWAPPED>(p, locate_patch<Shape>(p, tile, warp, patch), values);
        }
    }

    static DEVICE void load_patch(uint32_t address, float *values)
    {
        load_shared4(address, values);
        load_shared4(address + HALF_PATCH_BYTES, values + 4);
    }

    DEVICE uint32_t inbox(uint32_t owned, uint32_t split) const
    {
        return shared_base() + p.epilogue.staging_offset +
               (owned * p.k_splits + split) * HOPPER_PATCH_BYTES + lane_index() * 16;
    }

    DEVICE uint32_t inbox_barrier() const { return shared_base() + p.epilogue.sum_barrier_offset; }

    // A launch with split K has one tile for each cluster, so an inbox is written only once.
    DEVICE void send_to_owners(const float *sums) const
    {
        uint32_t first = warp * Shape::PATCHES;
        if constexpr (Shape::PATCHES > 2) {
            // Hoisted above the main loop, these addresses would take too many registers.
            asm volatile("" : "+r"(first));
        }
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            const uint32_t dealt = first + patch;
            const uint32_t owned = divide(dealt, p.by_k_splits);
            const uint32_t owner = (dealt - owned * p.k_splits) * p.pair + place.pair_rank;
            const uint32_t to = address_in_rank(inbox(owned, place.split), owner);
            const uint32_t barrier = address_in_rank(inbox_barrier(), owner);
            send_to_rank(to, sums + patch * 8, barrier);
            send_to_rank(to + HALF_PATCH_BYTES, sums + patch * 8 + 4, barrier);
        }
    }

    // Always in the order of the splits, so that every run gives the same bits.
    DEVICE void sum_owned_patches(const Tile &tile) const
    {
        const uint32_t count = owned_patches<Shape>(p, place.split);
        barrier_wait(inbox_barrier(), 0);
#pragma unroll 1
        for (uint32_t owned = warp; owned < count; owned += p.consumers * 4) {
            float values[8];
            load_patch(inbox(owned, 0), values);
#pragma unroll 2
            for (uint32_t split = 1; split < p.k_splits; split++) {
                float addends[8];
                load_patch(inbox(owned, split), addends);
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    values[i] += addends[i];
                }
            }
            const uint32_t dealt = owned * p.k_splits + place.split;
            store_patch<Shape::SWAPPED>(
                p, locate_patch<Shape>(p, tile, dealt / Shape::PATCHES, dealt % Shape::PATCHES),
                values);
        }
    }

    const hopper_gemm_params &p;
    const ClusterPlace &place;
    const uint32_t warp;
    TmaStore<Shape> tma;
};
