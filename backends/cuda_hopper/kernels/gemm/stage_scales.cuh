// A consumer's way through the ring of scales, one K step after another.
#pragma once

#include "ring.cuh"

template <typename Shape>
class StageScales
{
  public:
    // The scales of this thread's two rows, and of its columns or the groups that they fall in.
    static constexpr bool PER_COLUMN = Shape::SWAPPED || Shape::WEIGHT_GROUP == 1;
    static constexpr int GROUP = Shape::PART_WIDTH % Shape::WEIGHT_GROUP == 0
                                     ? Shape::WEIGHT_GROUP
                                     : Shape::WEIGHT_GROUP / 2;
    static constexpr int COLUMNS = PER_COLUMN ? Shape::PART_WIDTH / 4 : Shape::PART_WIDTH / GROUP;
    struct Factors {
        float rows[2];
        float columns[COLUMNS];

        // Depends on all that was loaded of A's.
        DEVICE uint32_t a_bits() const
        {
            uint32_t bits = 0;
#pragma unroll
            for (int i = 0; i < (Shape::SWAPPED ? COLUMNS : 2); i += Shape::SWAPPED ? 2 : 1) {
                bits |= __float_as_uint(Shape::SWAPPED ? columns[i] : rows[i]);
            }
            return bits;
        }

        // For value i of a part's product.
        DEVICE float operator[](int i) const
        {
            return rows[i / 2 % 2] * columns[PER_COLUMN ? i / 4 * 2 + i % 2 : i / 4 * 8 / GROUP];
        }
    };

    // The consumer's part of the tile starts at m and n.
    DEVICE StageScales(const hopper_gemm_params &p, uint32_t m, uint32_t n, uint32_t warp)
        : p(p), slot(p.scales)
    {
        const uint32_t own_row = warp % 4 * HOPPER_PATCH + lane_index() / 4;
        const uint32_t own_column = lane_index() % 4 * 2;
        a_offset = (m + (Shape::SWAPPED ? own_column : own_row)) * p.a_scale.entry_bytes;
        b_offset = p.b_scale.offset +
                   4 * (n / Shape::WEIGHT_GROUP + (Shape::WEIGHT_GROUP == 1 ? own_column : 0));
    }

    // `within` is the step's place in its slot.
    template <int PART>
    DEVICE Factors read(uint32_t within)
    {
        if (PART == 0 && within == 0) {
            a = slot.data() + a_offset;
            b = slot.data() + b_offset;
            slot.wait_until_full();
        }
        const Factors factors = load(Shape::part_row(PART), Shape::part_column(PART));
        if constexpr (PART == Shape::PARTS - 1) {
            a = add_offset(a, p.a_scale.step_bytes);
            b = add_offset(b, p.b_scale.step_bytes);
            if (within == HOPPER_SCALE_STEPS - 1) {
                // TMA refills the slot, and the arrival can overtake a load that wgmma holds up.
                slot.release_and_advance(factors.a_bits() & p.zero);
            }
        }
        return factors;
    }

    DEVICE void end_tile(uint32_t steps)
    {
        if (steps % HOPPER_SCALE_STEPS != 0) {
            slot.release_and_advance();
        }
        a = b = 0;
    }

    DEVICE void skip_tile(uint32_t steps)
    {
        slot.skip((steps + HOPPER_SCALE_STEPS - 1) / HOPPER_SCALE_STEPS);
    }

  private:
    DEVICE Factors load(int row, int column) const
    {
        Factors own;
        if constexpr (Shape::SWAPPED) {
            own.rows[0] = own.rows[1] = load_shared(b + row / Shape::WEIGHT_GROUP * 4);
        } else {
            const uint32_t first = a + row * p.a_scale.entry_bytes;
            own.rows[0] = load_shared(first);
            own.rows[1] = load_shared(first + p.a_scale.eight_entry_bytes);
        }
        if constexpr (PER_COLUMN) {
#pragma unroll
            for (int i = 0; i < COLUMNS; i += 2) {
                const float2 two = load_shared2((Shape::SWAPPED ? a : b) + (column + i * 4) * 4);
                own.columns[i] = two.x;
                own.columns[i + 1] = two.y;
            }
        } else {
#pragma unroll
            for (int i = 0; i < COLUMNS; i++) {
                own.columns[i] = load_shared(b + (column + i * GROUP) / Shape::WEIGHT_GROUP * 4);
            }
        }
        return own;
    }

    const hopper_gemm_params &p;
    RingCursor slot;
    uint32_t a_offset;
    uint32_t b_offset;
    uint32_t a = 0;
    uint32_t b = 0;
};
