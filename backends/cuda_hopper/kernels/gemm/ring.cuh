// A role's position in a ring of shared-memory slots that producers fill and consumers empty.
#pragma once

#include "../elements.cuh"

struct RingPosition {
    static constexpr uint32_t STRIDE = 2 * HOPPER_BARRIER_BYTES;
    uint32_t at; // from the first slot's barriers to this one's
    uint32_t parity;

    static DEVICE RingPosition of(uint32_t slot) { return {slot * STRIDE, 0}; }
};

class RingCursor : public RingPosition
{
  public:
    DEVICE explicit RingCursor(const hopper_ring &ring, RingPosition position = {})
        : RingPosition(position), ring(ring)
    {
    }

    // From the first slot to this one, in units of BYTES.
    template <uint32_t BYTES = 1>
    DEVICE uint32_t distance() const
    {
        return at * (ring.slot_bytes / (STRIDE * BYTES));
    }
    DEVICE uint32_t data() const { return shared_base() + ring.offset + distance(); }
    DEVICE uint32_t full() const { return shared_base() + ring.barrier_offset + at; }
    DEVICE uint32_t empty() const { return full() + HOPPER_BARRIER_BYTES; }

    DEVICE bool is_full() const { return barrier_test(full(), parity); }
    DEVICE void wait_until_full() const { barrier_wait(full(), parity); }

    // A new barrier reports the phase before its first as done, so the first lap does not wait.
    DEVICE void wait_until_empty() const { barrier_wait(empty(), parity ^ 1); }

    DEVICE void advance()
    {
        at += STRIDE;
        if (at == ring.slots * STRIDE) {
            at = 0;
            parity ^= 1;
        }
    }

    // A whole warp has finished with the slot, once it has worked out `zero`.
    DEVICE void release_and_advance(uint32_t zero = 0)
    {
        barrier_arrive_if(elect_one(), empty() + zero);
        advance();
    }

    DEVICE void skip(uint32_t slots)
    {
        const uint32_t slot = at / STRIDE + slots;
        const uint32_t laps = divide(slot, ring.by_slots);
        parity ^= laps % 2;
        at = (slot - laps * ring.slots) * STRIDE;
    }

  private:
    const hopper_ring &ring;
};
