// A consumer warpgroup's walk along K for one tile.
#pragma once

#include "../wgmma.cuh"
#include "ring.cuh"
#include "scheduler.cuh"

// wgmma's operands are called X (64 rows) and Y (the width): A and B, or B and A when swapped.
template <typename Shape>
class Mainloop
{
  public:
    DEVICE Mainloop(const hopper_gemm_params &p, const ClusterPlace &place, uint32_t warp)
        : p(p), steps(place.steps), stage(p.stages)
    {
        const uint32_t m = warp / 4 * p.consumer_m;
        const uint32_t n = warp / 4 * p.consumer_n;
        const uint32_t a_offset = p.a.block_offset + m * HOPPER_BLOCK_BYTES;
        const uint32_t b_offset = p.b.block_offset + n * HOPPER_BLOCK_BYTES;
        first_x = mma_place(stage.data() + (Shape::SWAPPED ? b_offset : a_offset));
        first_y = mma_place(stage.data() + (Shape::SWAPPED ? a_offset : b_offset));

        const uint32_t own_row = warp % 4 * HOPPER_PATCH + lane_index() / 4;
        const uint32_t own_column = lane_index() % 4 * 2;
        a_scale_offset = 4 * (m + (Shape::SWAPPED ? own_column : own_row));
        b_scale_offset = 4 * (p.a.tile_rows + n / Shape::WEIGHT_GROUP +
                              (Shape::WEIGHT_GROUP == 1 ? own_column : 0));

        // Lane r tells the pair's CTA r that this warp has finished with a stage.
        releases = lane_index() < p.pair;
        first_empty =
            address_in_rank(stage.empty(), place.split * p.pair + releases * lane_index());
    }

    DEVICE void multiply(float *sums)
    {
        if constexpr (Shape::FP8) {
            multiply_scaled<MmaType::e4m3>(sums);
        } else if (p.bf16) {
            multiply_half<MmaType::bf16>(sums);
        } else {
            multiply_half<MmaType::f16>(sums);
        }
    }

    // Passes over a tile that the other consumer takes.
    DEVICE void skip_tile() { stage.skip(steps); }

  private:
    DEVICE uint32_t stage_place() const { return stage.slot * (p.stages.slot_bytes / 16); }

    DEVICE void release(uint32_t slot) const
    {
        barrier_arrive_in_cluster_if(releases, first_empty + slot * 2 * HOPPER_BARRIER_BYTES);
    }

    // The major orders are part of the instruction. Only this small loop is compiled for each.
    template <MmaType TYPE>
    DEVICE void multiply_half(float *sums)
    {
        const bool x_mn_major = Shape::SWAPPED ? p.b.mn_major : p.a.mn_major;
        const bool y_mn_major = Shape::SWAPPED ? p.a.mn_major : p.b.mn_major;
        if constexpr (Shape::SCALED) {
            multiply_scaled<TYPE>(sums);
        } else if (Shape::GATHERED || (!x_mn_major && !y_mn_major)) {
            multiply_unscaled<TYPE, false, false>(sums);
        } else if (!x_mn_major) {
            multiply_unscaled<TYPE, false, true>(sums);
        } else if (!y_mn_major) {
            multiply_unscaled<TYPE, true, false>(sums);
        } else {
            multiply_unscaled<TYPE, true, true>(sums);
        }
    }

    // One group of wgmmas stays in flight, so a stage is released one block late.
    template <MmaType TYPE, bool X_MN_MAJOR, bool Y_MN_MAJOR>
    DEVICE void multiply_unscaled(float *sums)
    {
        const uint32_t last_block = p.blocks_per_stage - 1;
        const uint32_t blocks = steps * p.blocks_per_stage;
        uint32_t finished_slot = 0;
        uint32_t block = 0;
#pragma unroll 1
        do {
            const uint32_t within = block & last_block;
            const uint32_t place = stage_place() + within * (p.block_bytes / 16);
            const MmaOperand<X_MN_MAJOR> x(first_x + place);
            const MmaOperand<Y_MN_MAJOR> y(first_y + place);
            stage.wait_until_full();
            mma_begin();
#pragma unroll
            for (int mma = 0; mma < MMAS_PER_BLOCK; mma++) {
#pragma unroll
                for (int rows = 0; rows < Shape::ROW_BLOCKS; rows++) {
                    Mma<Shape::WIDTH>::template issue<TYPE, X_MN_MAJOR, Y_MN_MAJOR>(
                        sums + rows * Shape::WIDTH / 2, x.descriptor(rows * HOPPER_MMA_ROWS, mma),
                        y.descriptor(0, mma), mma > 0 || block > 0);
                }
            }
            mma_commit();
            mma_wait<1>();
            if (block > 0 && within == 0) {
                release(finished_slot);
            }
            if (within == last_block) {
                finished_slot = stage.slot;
                stage.advance();
            }
        } while (++block < blocks);
        mma_wait<0>();
        pin_registers<Shape::ACCUMULATORS>(sums);
        release(finished_slot);
    }

    // A step's product needs registers beside the sums, so the widest tiles take it in two parts.
    static constexpr int PART_WIDTH = Shape::WIDTH > 192 ? Shape::WIDTH / 2 : Shape::WIDTH;
    static constexpr int ROW_PARTS = Shape::WIDTH / PART_WIDTH;
    static constexpr int PARTS = Shape::ROW_BLOCKS * ROW_PARTS;
    static constexpr int PART_VALUES = PART_WIDTH / 2;
    static DEVICE int part_row(int part) { return part / ROW_PARTS * HOPPER_MMA_ROWS; }
    static DEVICE int part_column(int part) { return part % ROW_PARTS * PART_WIDTH; }

    // The scales of this thread's two rows, and of its columns or the groups that they fall in.
    static constexpr bool PER_COLUMN = Shape::SWAPPED || Shape::WEIGHT_GROUP == 1;
    static constexpr int PART_GROUP =
        PART_WIDTH % Shape::WEIGHT_GROUP == 0 ? Shape::WEIGHT_GROUP : Shape::WEIGHT_GROUP / 2;
    static constexpr int COLUMN_SCALES = PER_COLUMN ? PART_WIDTH / 4 : PART_WIDTH / PART_GROUP;
    struct PartScales {
        float rows[2];
        float columns[COLUMN_SCALES];
    };

    struct Product {
        float values[PART_VALUES];
        PartScales scales;
        uint32_t slot;
    };

    // A lone consumer scales one product while the tensor cores work on the next. Several consumers
    // fill each other's gaps instead.
    static constexpr bool TWO_PRODUCTS = Shape::CONSUMERS == 1 && PARTS == 1;
    static constexpr int UNROLL = Shape::GATHERED                                      ? 1
                                  : Shape::CONSUMERS == 2 && Shape::ACCUMULATORS >= 48 ? 4
                                                                                       : 2;
    static_assert(PARTS <= 2);

    template <MmaType TYPE>
    DEVICE void multiply_scaled(float *sums)
    {
#pragma unroll
        for (int i = 0; i < Shape::ACCUMULATORS; i++) {
            sums[i] = 0.0F;
        }
        look_ahead();
        uint32_t count = steps;
        Product even;
        if constexpr (TWO_PRODUCTS) {
            Product odd;
            start<TYPE, 0>(even);
#pragma unroll 1
            for (; count > 2; count -= 2) {
                start<TYPE, 0>(odd);
                add<0, 1>(even, sums);
                start<TYPE, 0>(even);
                add<0, 1>(odd, sums);
            }
            if (count == 2) {
                start<TYPE, 0>(odd);
                add<0, 1>(even, sums);
                add<0, 0>(odd, sums);
            } else {
                add<0, 0>(even, sums);
            }
        } else {
#pragma unroll UNROLL
            for (; count > 0; count--) {
                start<TYPE, 0>(even);
                add<0, 0>(even, sums);
                if constexpr (PARTS == 2) {
                    start<TYPE, 1>(even);
                    add<1, 0>(even, sums);
                }
            }
        }
    }

    DEVICE void look_ahead()
    {
        next_place = stage_place();
        next_is_full = stage.is_full();
    }

    // Every cycle between a consumer's last fma and its next wgmma idles the tensor cores, so the
    // bookkeeping for the next step goes under this step's wgmmas.
    template <MmaType TYPE, int PART>
    DEVICE void start(Product &product)
    {
        const MmaOperand<false> x(first_x + next_place);
        const MmaOperand<false> y(first_y + next_place);
        if (PART == 0 && __builtin_expect(!next_is_full, false)) {
            stage.wait_until_full();
        }
        product.scales = load_scales(PART);
        mma_begin();
#pragma unroll
        for (int mma = 0; mma < MMAS_PER_BLOCK; mma++) {
            Mma<PART_WIDTH>::template issue<TYPE, false, false>(
                product.values, x.descriptor(part_row(PART), mma),
                y.descriptor(part_column(PART), mma), mma > 0);
            if (PART == PARTS - 1 && mma == 1) {
                product.slot = stage.slot;
                stage.advance();
                look_ahead();
            }
        }
        mma_commit();
    }

    template <int PART, int PENDING>
    DEVICE void add(Product &product, float *all_sums) const
    {
        float *sums = all_sums + PART * PART_VALUES;
        const PartScales &factors = product.scales;
        mma_wait<PENDING>();
        pin_registers<PART_VALUES>(product.values);
        if constexpr (PART == PARTS - 1) {
            release(product.slot);
        }
#pragma unroll
        for (int i = 0; i < PART_VALUES; i++) {
            const int column = PER_COLUMN ? i / 4 * 2 + i % 2 : i / 4 * 8 / PART_GROUP;
            sums[i] =
                fmaf(product.values[i], factors.rows[i / 2 % 2] * factors.columns[column], sums[i]);
        }
        pin_registers<PART_VALUES>(sums);
    }

    DEVICE PartScales load_scales(int part) const
    {
        const uint32_t a = stage_scales(p, stage.slot) + a_scale_offset;
        const uint32_t b = stage_scales(p, stage.slot) + b_scale_offset;
        const int row = part_row(part);
        const int column = part_column(part);
        PartScales scales;
        if constexpr (Shape::SWAPPED) {
            scales.rows[0] = scales.rows[1] = load_shared(b + row / Shape::WEIGHT_GROUP * 4);
        } else {
            scales.rows[0] = load_shared(a + row * 4);
            scales.rows[1] = load_shared(a + (row + 8) * 4);
        }
        if constexpr (PER_COLUMN) {
#pragma unroll
            for (int i = 0; i < COLUMN_SCALES; i += 2) {
                const float2 two = load_shared2((Shape::SWAPPED ? a : b) + (column + i * 4) * 4);
                scales.columns[i] = two.x;
                scales.columns[i + 1] = two.y;
            }
        } else {
#pragma unroll
            for (int i = 0; i < COLUMN_SCALES; i++) {
                scales.columns[i] =
                    load_shared(b + (column + i * PART_GROUP) / Shape::WEIGHT_GROUP * 4);
            }
        }
        return scales;
    }

    const hopper_gemm_params &p;
    const uint32_t steps;
    RingCursor stage;
    uint32_t first_x;
    uint32_t first_y;
    uint32_t next_place;
    bool next_is_full;
    uint32_t a_scale_offset;
    uint32_t b_scale_offset;
    uint32_t first_empty;
    bool releases;
};
