// What every family's walk along K is made of. Weights take wgmma's 64-row side and pairs its
// width, which follows each tile. A consumer has 64 rows of each of the tile's two parts.
#pragma once

#include "../widen.cuh"
#include "pipeline.cuh"
#include "scales.cuh"

// Of a part's MOE_PART_ROWS, the first of this warp's 16.
DEVICE uint32_t warp_row(uint32_t warp)
{
    return warp * 16;
}

// Consumers read the weights' scales themselves, a window of steps ahead. LANES lanes share ROWS
// rows of each part, and each holds their scales for one span of SPAN along K.
template <int ROWS, int LANES, int SPAN>
class WeightScales
{
  public:
    static constexpr uint32_t WINDOW_STEPS = LANES * SPAN / MOE_BLOCK_K;

    DEVICE explicit WeightScales(const moe_gemm_params &p) : p(p), scale(p.step_scale) {}

    DEVICE void start(const Tile &tile, uint32_t warp)
    {
#pragma unroll
        for (int i = 0; i < 2 * ROWS; i++) {
            const uint32_t row = warp_row(warp) + lane_index() / LANES + i % ROWS * 8;
            firsts[i] =
                scale_index(scale, tile.expert, weight_row(p.product, tile, i / ROWS, row), 0);
        }
        fetch(tile.first_step);
    }

    // The window is the one that was fetched last.
    DEVICE void open_window() { widen_bits<2 * ROWS>(scale.values.dtype, bits, 1.0F, values); }

    DEVICE void fetch_after(uint32_t step, uint32_t end_step)
    {
        if (step + WINDOW_STEPS < end_step) {
            fetch(step + WINDOW_STEPS);
        }
    }

    // Of this thread's two rows.
    DEVICE float2 of(int part, uint32_t span) const
    {
        const float first = __shfl_sync(ALL_LANES, values[part * ROWS], span, LANES);
        return {first, ROWS == 1
                           ? first
                           : __shfl_sync(ALL_LANES, values[part * ROWS + ROWS - 1], span, LANES)};
    }

  private:
    DEVICE void fetch(uint32_t step)
    {
        const uint32_t k = min(step * MOE_BLOCK_K + lane_index() % LANES * SPAN, p.last_k);
        const uint32_t along =
            divide(k, scale.block_k) * static_cast<uint32_t>(scale.values.stride_col);
        load_bits<2 * ROWS>(scale.values, [&](int i) { return firsts[i] + along; }, bits);
    }

    const moe_gemm_params &p;
    const hopper_scale &scale;
    uint32_t firsts[2 * ROWS];
    uint32_t bits[2 * ROWS] = {};
    float values[2 * ROWS];
};

// What the families share. `sums` is [part][ROOM / 2], and a narrower tile uses the first of each.
template <int ROOM>
class Consumer
{
  public:
    DEVICE Consumer(const moe_gemm_params &p, uint32_t warp) : p(p), warp(warp), stage{p} {}

  protected:
    DEVICE void finish_stage()
    {
        barrier_arrive(stage.empty());
        stage.advance();
    }

    // This consumer's of a part.
    template <int ROW_BYTES>
    DEVICE uint32_t weight_rows(int part) const
    {
        return stage.weights() + (part * MOE_PART_ROWS + warp / 4 * HOPPER_MMA_ROWS) * ROW_BYTES;
    }

    DEVICE MmaOperand<false> weights() const
    {
        return MmaOperand<false>(mma_place(weight_rows<HOPPER_BLOCK_BYTES>(0)));
    }

    DEVICE MmaOperand<false> tokens(int block = 0) const
    {
        return MmaOperand<false>(mma_place(stage.tokens(block)));
    }

    template <int WIDTH>
    DEVICE void add_scaled(const float *product, float2 row_scales, int group, float *sums) const
    {
        const uint32_t address = opaque(stage.scales(group) + lane_index() % 4 * 16);
#pragma unroll
        for (int first = 0; first < WIDTH / 2; first += 8) {
            float pair_scales[4];
            load_shared4(address + first * 8, pair_scales);
#pragma unroll
            for (int i = 0; i < 8; i++) {
                const float factor =
                    (i / 2 % 2 ? row_scales.y : row_scales.x) * pair_scales[i / 4 * 2 + i % 2];
                sums[first + i] = fmaf(product[first + i], factor, sums[first + i]);
            }
        }
    }

    const moe_gemm_params &p;
    const uint32_t warp;
    StageCursor stage;
};

template <moe_family FAMILY, int ROOM>
class Product;
