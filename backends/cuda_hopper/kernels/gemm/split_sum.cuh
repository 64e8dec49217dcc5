// Adds up a K split across the cluster. Each warp's patches are dealt in turn to the splits; the
// same warp of the owning CTA receives them, and sums them in the splits' order, so that every run
// gives the same bits. A launch with split K has one tile for each cluster: an inbox is used once.
#pragma once

#include "patch_store.cuh"

template <typename Shape>
class SplitSum
{
  public:
    DEVICE SplitSum(const hopper_gemm_params &p, const ClusterPlace &place, uint32_t warp)
        : p(p), place(place),
          first_owner(warp * Shape::PATCHES -
                      divide(warp * Shape::PATCHES, p.by_k_splits) * p.k_splits),
          first_owned(place.split - first_owner + (place.split < first_owner ? p.k_splits : 0)),
          inbox(warp_staging(p, warp) + lane_index() * 16),
          barrier(shared_base() + p.epilogue.sum_barrier_offset + warp * HOPPER_BARRIER_BYTES)
    {
    }

    // Has these worked out here, and not where they are first needed.
    DEVICE void pin() { asm volatile("" : "+r"(first_owner), "+r"(inbox), "+r"(barrier)); }

    DEVICE void set_up_barrier() const
    {
        const uint32_t owned = divide(Shape::PATCHES + p.k_splits - 1 - first_owned, p.by_k_splits);
        barrier_init(barrier, 1);
        barrier_arrive_expecting(barrier, owned * (p.k_splits - 1) * HOPPER_PATCH_BYTES);
    }

    // The link between SMs is slow even from a CTA to itself, so its own patches stay local.
    DEVICE void send(const float *sums) const
    {
        uint32_t owner = first_owner;
        uint32_t to = inbox + place.split * HOPPER_PATCH_BYTES;
#pragma unroll
        for (int patch = 0; patch < Shape::PATCHES; patch++) {
            const ParkedPatch parked(sums + patch * 8);
            if (owner == place.split) {
                parked.store(to);
            } else {
                const uint32_t rank = (owner << p.paired) + place.pair_rank;
                parked.send(address_in_rank(to, rank), address_in_rank(barrier, rank));
            }
            owner = owner + 1 == p.k_splits ? 0 : owner + 1;
            to += owner == first_owner ? p.k_splits * HOPPER_PATCH_BYTES : 0;
        }
    }

    // Calls take(offset, values) for each patch that this warp of this CTA owns.
    template <typename Take>
    DEVICE void for_each_total(Take take) const
    {
        uint32_t from = inbox;
        barrier_wait(barrier, 0);
#pragma unroll 1
        for (uint32_t patch = first_owned; patch < Shape::PATCHES; patch += p.k_splits) {
            float values[8];
            load_patch(from, values);
            add_patch(from, 1, values);
            if (p.k_splits > 2) {
#pragma unroll
                for (int split = 2; split < HOPPER_MAX_CLUSTER; split++) {
                    add_patch(from, split, values);
                }
            }
            from += p.k_splits * HOPPER_PATCH_BYTES;
            take(patch_offset<Shape>(patch), values);
        }
    }

  private:
    // Adding -0 changes nothing, and lets all the loads go out at once.
    DEVICE void add_patch(uint32_t from, int split, float *values) const
    {
        float addends[8] = {-0.0F, -0.0F, -0.0F, -0.0F, -0.0F, -0.0F, -0.0F, -0.0F};
        if (split < 2 || split < p.k_splits) {
            load_patch(from + split * HOPPER_PATCH_BYTES, addends);
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            values[i] += addends[i];
        }
    }

    const hopper_gemm_params &p;
    const ClusterPlace &place;
    uint32_t first_owner;
    const uint32_t first_owned;
    uint32_t inbox;
    uint32_t barrier;
};
