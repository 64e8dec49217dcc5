// A role's position in a ring of shared-memory slots that producers fill and consumers empty.
#pragma once

#include "../elements.cuh"

struct RingCursor {
    const hopper_ring &ring;
    uint32_t slot = 0;
    uint32_t parity = 0;

    DEVICE explicit RingCursor(const hopper_ring &ring) : ring(ring) {}

    DEVICE uint32_t data() const { return shared_base() + slot * ring.slot_bytes; }
    DEVICE uint32_t full() const
    {
        return shared_base() + ring.barrier_offset + slot * 2 * HOPPER_BARRIER_BYTES;
    }
    DEVICE uint32_t empty() const { return full() + HOPPER_BARRIER_BYTES; }

    DEVICE bool is_full() const { return barrier_test(full(), parity); }
    DEVICE void wait_until_full() const { barrier_wait(full(), parity); }

    // A new barrier reports the phase before its first as done, so the first lap does not wait.
    DEVICE void wait_until_empty() const { barrier_wait(empty(), parity ^ 1); }

    // By at most one lap.
    DEVICE void advance(uint32_t slots = 1)
    {
        slot += slots;
        if (slot >= ring.slots) {
            slot = slots == 1 ? 0 : slot - ring.slots;
            parity ^= 1;
        }
    }

    DEVICE void skip(uint32_t slots)
    {
        slot += slots;
        const uint32_t laps = divide(slot, ring.by_slots);
        parity ^= laps % 2;
        slot -= laps * ring.slots;
    }
};

// One warp's turns, when several fill the ring step by step. A barrier's parity tells only
// adjacent laps apart, so the ring must have at least that many slots.
struct Turns {
    RingCursor stage;
    uint32_t step; // of the current tile
    const uint32_t warps;

    DEVICE Turns(const hopper_ring &ring, uint32_t warp, uint32_t warps)
        : stage(ring), step(warp), warps(warps)
    {
        stage.slot = warp;
    }

    DEVICE void next()
    {
        step += warps;
        stage.advance(warps);
    }
};

DEVICE uint32_t stage_scales(const hopper_gemm_params &p, uint32_t slot)
{
    return shared_base() + p.scales_offset + slot * p.stage_scale_bytes;
}

// Every warp calls this once, before it touches a barrier. Without multicast only the consumers
// reach into another CTA, and they wait for the cluster on their own.
DEVICE void await_barriers(const hopper_gemm_params &p)
{
    sync_cta();
    if (p.pair * p.k_splits > 1) {
        cluster_arrive();
    }
    if (p.pair == 2) {
        cluster_wait();
    }
}

// A warp sets up barriers only one after another, so one lane of every warp takes a few slots.
template <int WARPS>
DEVICE void init_ring(const hopper_ring &ring, uint32_t warp, uint32_t fillers, uint32_t emptiers)
{
    RingCursor cursor(ring);
#pragma unroll 1
    for (cursor.slot = warp; cursor.slot < ring.slots; cursor.slot += WARPS) {
        barrier_init(cursor.full(), fillers);
        barrier_init(cursor.empty(), emptiers);
    }
}
