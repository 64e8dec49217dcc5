// Adds up the sums that turns and K splits have of a strip, which is one warp's share of a tile.
// They keep their lanes: the first turn collects its CTA's, and sends them to the split that owns
// the strip. The order is fixed.
#pragma once

#include "cuda_hopper/kernels/linear/work.cuh"

template <int COUNT>
class StripSum
{
  public:
    static constexpr uint32_t BYTES = COUNT * 32 * 4;

    // The work that needs no sums is done here, while the first loads are on their way.
    DEVICE StripSum(const linear_params &p, uint32_t strip, uint32_t turn) : p(p), turn(turn)
    {
        const uint32_t slot = divide(strip, p.by_splits);
        const uint32_t lane = shared_base() + lane_index() * 16;
        owner = strip - slot * p.splits;
        parked = lane + p.sums_offset + strip * (p.turns - 1) * BYTES;
        inbox = lane + p.inbox_offset + slot * (p.splits - 1) * BYTES;
    }

    DEVICE bool gets_totals() const { return turn == 0 && owner == blockIdx.x; }

    // Every worker calls this. Past it, none reads the ring any more.
    DEVICE void add_up(float *sums) const
    {
        if (turn > 0) {
            for_each_quad(sums, [&](uint32_t byte, const float *quad) {
                store_shared4(parked + (turn - 1) * BYTES + byte, quad);
            });
        }
        sync_workers_and_inboxes(p);
        if (turn > 0) {
            return;
        }
        add(parked, p.turns - 1, sums);
        const uint32_t full = shared_base() + LINEAR_INBOX_FULL;
        if (owner != blockIdx.x) {
            const uint32_t sender = blockIdx.x - (blockIdx.x > owner ? 1 : 0);
            const uint32_t to = address_in_rank(inbox + sender * BYTES, owner);
            for_each_quad(sums, [&](uint32_t byte, const float *quad) {
                send_to_rank(to + byte, quad, address_in_rank(full, owner));
            });
        } else if (p.splits > 1) {
            barrier_wait(full, 0);
            add(inbox, p.splits - 1, sums);
        }
    }

  private:
    // Neighbours change places. In order, a 16-byte access would force each sum into the register
    // bank of its wgmma product.
    template <typename Take>
    static DEVICE void for_each_quad(const float *sums, Take take)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            const float quad[4] = {sums[i + 1], sums[i], sums[i + 3], sums[i + 2]};
            take(i * 32 * 4, quad);
        }
    }

    static DEVICE void add(uint32_t from, uint32_t parts, float *sums)
    {
#pragma unroll 1
        for (uint32_t part = 0; part < parts; part++, from += BYTES) {
            float values[COUNT];
#pragma unroll
            for (int i = 0; i < COUNT; i += 4) {
                load_shared4(from + i * 32 * 4, values + i);
            }
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                sums[i] += values[i ^ 1];
            }
        }
    }

    const linear_params &p;
    const uint32_t turn;
    uint32_t owner;
    uint32_t parked;
    uint32_t inbox;
};
