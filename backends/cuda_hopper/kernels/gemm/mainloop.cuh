// A consumer warpgroup's walk along K for one tile.
#pragma once

#include "../wgmma.cuh"
#include "ring.cuh"
#include "scheduler.cuh"
#include "stage_scales.cuh"

// wgmma's operands are called X (64 rows) and Y (the width): A and B, or B and A when swapped.
template <typename Shape, typename Output>
class Mainloop
{
  public:
    DEVICE Mainloop(const hopper_gemm_params &p, const ClusterPlace &place, uint32_t warp,
                    Output &output)
        : p(p), output(output), steps(place.steps), scale_steps(place.of_scales<Shape>(p).steps),
          stage(p.stages), scales(p, warp / 4 * p.consumer_m, warp / 4 * p.consumer_n, warp)
    {
        const uint32_t m = warp / 4 * p.consumer_m;
        const uint32_t n = warp / 4 * p.consumer_n;
        const uint32_t a_place =
            shared_base() + p.operands[HOPPER_A].block_offset + m * HOPPER_BLOCK_BYTES;
        const uint32_t b_place =
            shared_base() + p.operands[HOPPER_B].block_offset + n * HOPPER_BLOCK_BYTES;
        first_x = mma_place(Shape::SWAPPED ? b_place : a_place);
        first_y = mma_place(Shape::SWAPPED ? a_place : b_place);

        // Lane r tells the pair's CTA r that this warp has finished with a stage.
        releases = lane_index() <= p.paired;
        first_empty =
            address_in_rank(stage.empty(), (place.split << p.paired) + releases * lane_index());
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

    DEVICE void end_tile()
    {
        if constexpr (Shape::SCALED) {
            scales.end_tile(scale_steps);
        }
    }

    // Passes over a tile that the other consumer takes.
    DEVICE void skip_tile()
    {
        stage.skip(steps);
        if constexpr (Shape::SCALED) {
            scales.skip_tile(scale_steps);
        }
    }

  private:
    DEVICE uint32_t stage_place() const { return stage.distance<16>(); }

    DEVICE void release(uint32_t slot) const
    {
        barrier_arrive_in_cluster_if(releases, first_empty + slot);
    }

    // The major orders are part of the instruction. Only this small loop is compiled for each.
    template <MmaType TYPE>
    DEVICE void multiply_half(float *sums)
    {
        const bool x_mn_major =
            Shape::SWAPPED ? p.operands[HOPPER_B].mn_major : p.operands[HOPPER_A].mn_major;
        const bool y_mn_major =
            Shape::SWAPPED ? p.operands[HOPPER_A].mn_major : p.operands[HOPPER_B].mn_major;
        if constexpr (Shape::SCALED) {
            multiply_scaled<TYPE>(sums);
        } else if (!x_mn_major && !y_mn_major) {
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
            output.during_block(block);
            if (within == last_block) {
                finished_slot = stage.at;
                stage.advance();
            }
        } while (++block < blocks);
        mma_wait<0>();
        pin_registers<Shape::ACCUMULATORS>(sums);
        release(finished_slot);
    }

    static constexpr int PARTS = Shape::PARTS;
    static constexpr int PART_VALUES = Shape::PART_WIDTH / 2;
    using Factors = typename StageScales<Shape>::Factors;
    struct Product {
        float values[PART_VALUES];
        uint32_t slot;
    };

    // With registers for two products, one is scaled while the tensor cores work on the next.
    static constexpr bool TWO_PRODUCTS = PARTS == 1 && !Shape::GATHERED && Shape::CONSUMERS < 3 &&
                                         3 * PART_VALUES + 2 * StageScales<Shape>::COLUMNS <= 200;
    // Two consumers of 128 columns would pay for it with register bank conflicts.
    static constexpr bool NEVER_PAUSES =
        TWO_PRODUCTS && (Shape::CONSUMERS == 1 || Shape::WIDTH < 128);
    // Only three consumers have the slack for a barrier's latency between steps.
    static constexpr bool LOOKS_AHEAD = Shape::CONSUMERS < 3 && !Shape::GATHERED && !Shape::FINE;
    static_assert(PARTS <= 2);

    template <MmaType TYPE>
    DEVICE void multiply_scaled(float *sums)
    {
#pragma unroll
        for (int i = 0; i < Shape::ACCUMULATORS; i++) {
            sums[i] = 0.0F;
        }
        look_ahead();
        if constexpr (Shape::FINE) {
            multiply_finely(sums);
        } else if constexpr (NEVER_PAUSES) {
            multiply_without_pause<TYPE>(sums);
        } else {
            multiply_in_fours<TYPE>(sums);
        }
    }

    template <MmaType TYPE>
    DEVICE void multiply_without_pause(float *sums)
    {
        Product products[2];
        uint32_t left = steps;
        start<TYPE, 0>(products[0], [] {});
#pragma unroll 1
        for (; left > HOPPER_SCALE_STEPS; left -= HOPPER_SCALE_STEPS) {
#pragma unroll
            for (int i = 0; i < HOPPER_SCALE_STEPS; i++) {
                add_under_next<TYPE>(products, i, sums);
            }
        }
        take_last_steps<TYPE>(products, left, sums);
    }

    template <MmaType TYPE, int WITHIN = 0>
    DEVICE void take_last_steps(Product *products, uint32_t count, float *sums)
    {
        if (WITHIN == HOPPER_SCALE_STEPS - 1 || count == WITHIN + 1) {
            add<0, 0>(products[WITHIN % 2], scales.template read<0>(WITHIN), sums);
        } else if constexpr (WITHIN < HOPPER_SCALE_STEPS - 1) {
            add_under_next<TYPE>(products, WITHIN, sums);
            take_last_steps<TYPE, WITHIN + 1>(products, count, sums);
        }
    }

    // A warp cannot queue a whole step's wgmmas, so a product is added halfway through the next.
    template <MmaType TYPE>
    DEVICE void add_under_next(Product *products, int within, float *sums)
    {
        const Factors factors = scales.template read<0>(within);
        start<TYPE, 0>(products[1 - within % 2], [&] {
            mma_commit();
            add<0, 1>(products[within % 2], factors, sums);
        });
    }

    // Consumers with one product each fill each other's gaps.
    template <MmaType TYPE>
    DEVICE void multiply_in_fours(float *sums)
    {
        uint32_t step = 0;
#pragma unroll 1
        for (; !Shape::GATHERED && step + HOPPER_SCALE_STEPS <= steps; step += HOPPER_SCALE_STEPS) {
            if constexpr (TWO_PRODUCTS) {
                Product products[2];
                start<TYPE, 0>(products[0], [] {});
                take_last_steps<TYPE>(products, HOPPER_SCALE_STEPS, sums);
            } else {
#pragma unroll
                for (int i = 0; i < HOPPER_SCALE_STEPS; i++) {
                    take_step<TYPE>(i, sums);
                }
            }
        }
#pragma unroll 1
        for (; step < steps; step++) {
            take_step<TYPE>(step % HOPPER_SCALE_STEPS, sums);
        }
    }

    // Each of a stage's wgmmas has scales of its own. The last stage may reach beyond them.
    DEVICE void multiply_finely(float *sums)
    {
        Product products[2];
        uint32_t left = scale_steps;
#pragma unroll 1
        for (; left >= MMAS_PER_BLOCK; left -= MMAS_PER_BLOCK) {
            stage.wait_until_full();
            start_one(products[0], 0);
#pragma unroll
            for (int mma = 0; mma < MMAS_PER_BLOCK - 1; mma++) {
                const Factors factors = scales.template read<0>(mma);
                start_one(products[1 - mma % 2], mma + 1);
                add<0, 1, false>(products[mma % 2], factors, sums);
            }
            products[1].slot = stage.at;
            stage.advance();
            add<0, 0>(products[1], scales.template read<0>(MMAS_PER_BLOCK - 1), sums);
        }
        if (left > 0) {
            stage.wait_until_full();
#pragma unroll 1
            for (uint32_t mma = 0; mma < left; mma++) {
                start_one(products[0], mma);
                add<0, 0, false>(products[0], scales.template read<0>(mma), sums);
            }
            release(stage.at);
            stage.advance();
        }
    }

    DEVICE void start_one(Product &product, uint32_t mma)
    {
        const MmaOperand<false> x(first_x + stage_place());
        const MmaOperand<false> y(first_y + stage_place());
        mma_begin();
        Mma<Shape::WIDTH>::template issue<MmaType::e4m3, false, false>(
            product.values, x.descriptor(0, mma), y.descriptor(0, mma), false);
        mma_commit();
    }

    // `within` is the step's place in its slot of scales.
    template <MmaType TYPE>
    DEVICE void take_step(uint32_t within, float *sums)
    {
        Product product;
        start<TYPE, 0>(product, [] {});
        add<0, 0>(product, scales.template read<0>(within), sums);
        if constexpr (PARTS == 2) {
            start<TYPE, 1>(product, [] {});
            add<1, 0>(product, scales.template read<1>(within), sums);
        }
    }

    DEVICE void look_ahead()
    {
        next_place = stage_place();
        next_is_full = LOOKS_AHEAD && stage.is_full();
    }

    // Every cycle between a consumer's last fma and its next wgmma idles the tensor cores, so the
    // bookkeeping for the next step goes under this step's wgmmas.
    template <MmaType TYPE, int PART, typename Halfway>
    DEVICE void start(Product &product, Halfway halfway)
    {
        const MmaOperand<false> x(first_x + next_place);
        const MmaOperand<false> y(first_y + next_place);
        if (PART == 0 && __builtin_expect(!next_is_full, false)) {
            stage.wait_until_full();
        }
        mma_begin();
#pragma unroll
        for (int mma = 0; mma < MMAS_PER_BLOCK; mma++) {
            Mma<Shape::PART_WIDTH>::template issue<TYPE, false, false>(
                product.values, x.descriptor(Shape::part_row(PART), mma),
                y.descriptor(Shape::part_column(PART), mma), mma > 0);
            if (PART == PARTS - 1 && mma == 1) {
                product.slot = stage.at;
                stage.advance();
                look_ahead();
            }
            if (mma == 1) {
                halfway();
            }
        }
        mma_commit();
    }

    template <int PART, int PENDING, bool ENDS_STAGE = PART == PARTS - 1>
    DEVICE void add(Product &product, const Factors &factors, float *all_sums)
    {
        float *sums = all_sums + PART * PART_VALUES;
        mma_wait<PENDING>();
        pin_registers<PART_VALUES>(product.values);
        if constexpr (ENDS_STAGE) {
            release(product.slot);
        }
#pragma unroll
        for (int i = 0; i < PART_VALUES; i++) {
            sums[i] = fmaf(product.values[i], factors[i], sums[i]);
        }
        pin_registers<PART_VALUES>(sums);
    }

    const hopper_gemm_params &p;
    Output &output;
    const uint32_t steps;
    const uint32_t scale_steps;
    RingCursor stage;
    StageScales<Shape> scales;
    uint32_t first_x;
    uint32_t first_y;
    uint32_t next_place;
    bool next_is_full;
    uint32_t first_empty;
    bool releases;
};
