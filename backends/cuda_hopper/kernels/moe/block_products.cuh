// The families whose wgmmas run through a whole step before anything is scaled.
#pragma once

#include "consumer.cuh"

template <int ROOM>
class Product<MOE_FAMILY_half, ROOM> : Consumer<ROOM>
{
  public:
    static constexpr int TOKEN_BLOCKS = 1;
    static constexpr int TOKEN_SCALES = 0;
    static __device__ constexpr int narrower(int width)
    {
        return width > 32 ? width - 32 : width - 16;
    }

    using Consumer<ROOM>::Consumer;

    DEVICE void look_ahead(const Tile &) {}

    template <int WIDTH>
    DEVICE void multiply(uint32_t first_step, uint32_t end_step, float *sums)
    {
        if (this->p.weight_dtype == GEMMRT_BF16) {
            multiply_as<MmaType::bf16, WIDTH>(end_step - first_step, sums);
        } else {
            multiply_as<MmaType::f16, WIDTH>(end_step - first_step, sums);
        }
    }

  private:
    // The other consumer keeps the tensor cores busy while this one waits.
    template <MmaType TYPE, int WIDTH>
    DEVICE void multiply_as(uint32_t steps, float *sums)
    {
#pragma unroll 1
        do {
            const auto x = this->weights();
            const auto y = this->tokens();
            this->stage.wait_until_full();
            mma_begin();
#pragma unroll
            for (int mma = 0; mma < MMAS_PER_BLOCK; mma++) {
#pragma unroll
                for (int part = 0; part < 2; part++) {
                    Mma<WIDTH>::template issue<TYPE, false, false>(
                        sums + part * ROOM / 2, x.descriptor(part * MOE_PART_ROWS, mma),
                        y.descriptor(0, mma), 1);
                }
            }
            mma_commit();
            mma_wait<0>();
            pin_registers<WIDTH / 2>(sums);
            pin_registers<WIDTH / 2>(sums + ROOM / 2);
            this->finish_stage();
        } while (--steps > 0);
    }
};

template <int ROOM>
class Product<MOE_FAMILY_blocks, ROOM> : Consumer<ROOM>
{
  public:
    static constexpr int TOKEN_BLOCKS = 1;
    static constexpr int TOKEN_SCALES = 1;
    static __device__ constexpr int narrower(int width) { return width > 96 ? 96 : width - 16; }

    DEVICE Product(const moe_gemm_params &p, uint32_t warp) : Consumer<ROOM>(p, warp), scales(p) {}

    DEVICE void look_ahead(const Tile &tile) { scales.start(tile, this->warp); }

    template <int WIDTH>
    DEVICE void multiply(uint32_t first_step, uint32_t end_step, float *sums)
    {
        walk(first_step, end_step, [&](uint32_t within) { multiply_step<WIDTH>(within, sums); });
    }

    // The upright form: each consumer takes 64 pairs through all the weights. A thread then has two
    // pairs' scales to apply instead of 32, which lets the tensor cores run a quarter faster.
    DEVICE void multiply_upright(uint32_t first_step, uint32_t end_step, float *sums)
    {
        const uint32_t own_scales = 4 * scale_place(warp_row(this->warp) + lane_index() / 4);
        walk(first_step, end_step, [&](uint32_t within) {
            const MmaOperand<false> x(mma_place(
                this->stage.tokens(0) + this->warp / 4 * HOPPER_MMA_ROWS * HOPPER_BLOCK_BYTES));
            const MmaOperand<false> y(mma_place(this->stage.weights()));
            this->stage.wait_until_full();
            const uint32_t address = this->stage.scales(0) + own_scales;
            const float pair_scales[2] = {load_shared(address),
                                          load_shared(address + 4 * scale_place(8))};
#pragma unroll
            for (int part = 0; part < 2; part++) {
                float product[MOE_PART_ROWS / 2];
                start_block<MOE_PART_ROWS>(product, x, 0, y, part * MOE_PART_ROWS);
                const float weight_scale = scales.of(part, within).x;
                const float2 factors = {pair_scales[0] * weight_scale,
                                        pair_scales[1] * weight_scale};
                mma_wait<0>();
                pin_registers<MOE_PART_ROWS / 2>(product);
                if (part == 1) {
                    this->finish_stage();
                }
                float *own = sums + part * MOE_PART_ROWS / 2;
                add_row_scaled<MOE_PART_ROWS / 2>(product, factors, own);
                pin_registers<MOE_PART_ROWS / 2>(own);
            }
        });
    }

  private:
    // Calls multiply_step with each step's place in the window of scales.
    template <typename MultiplyStep>
    DEVICE void walk(uint32_t step, uint32_t end_step, MultiplyStep multiply_step)
    {
#pragma unroll 1
        do {
            scales.open_window();
            scales.fetch_after(step, end_step);
            const uint32_t steps = uniform(min(end_step - step, scales.WINDOW_STEPS));
            uint32_t within = 0;
#pragma unroll 1
            do {
                multiply_step(within);
            } while (++within < steps);
            step += steps;
        } while (step < end_step);
    }

    template <int WIDTH>
    static DEVICE void start_block(float *product, MmaOperand<false> x, int x_row,
                                   MmaOperand<false> y, int y_row)
    {
        mma_begin();
#pragma unroll
        for (int mma = 0; mma < MMAS_PER_BLOCK; mma++) {
            Mma<WIDTH>::template issue<MmaType::e4m3, false, false>(
                product, x.descriptor(x_row, mma), y.descriptor(y_row, mma), mma > 0);
        }
        mma_commit();
    }

    template <int WIDTH>
    DEVICE void multiply_step(uint32_t within, float *sums)
    {
        const auto x = this->weights();
        const auto y = this->tokens();
        this->stage.wait_until_full();
#pragma unroll
        for (int part = 0; part < 2; part++) {
            float product[WIDTH / 2];
            start_block<WIDTH>(product, x, part * MOE_PART_ROWS, y, 0);
            const float2 row_scales = scales.of(part, within);
            mma_wait<0>();
            pin_registers<WIDTH / 2>(product);
            this->template add_scaled<WIDTH>(product, row_scales, 0, sums + part * ROOM / 2);
            pin_registers<WIDTH / 2>(sums + part * ROOM / 2);
        }
        this->finish_stage();
    }

    WeightScales<1, 32, MOE_BLOCK_K> scales;
};
