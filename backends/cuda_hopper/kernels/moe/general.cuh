// Either product, for weights and scales of any layout. A warp takes one output of a tile, with
// four lanes for each pair.
#pragma once

#include "choices.cuh"
#include "common/activation_math.h"
#include "rows.cuh"
#include "scales.cuh"

#include "../widen.cuh"

DEVICE float load_factor(const hopper_strided &matrix, uint32_t batch, uint32_t row, uint32_t k)
{
    const int64_t index = matrix.shuffled ? element_index(matrix, batch, row / 16 * 16, 0) +
                                                int64_t{k / 16} * 256 + row % 16 * 16 + k % 16
                                          : element_index(matrix, batch, row, 0) + k;
    if (matrix.dtype == GEMMRT_F16 || matrix.dtype == GEMMRT_BF16) {
        return widen(*element_at<const uint16_t>(matrix, index), matrix.dtype == GEMMRT_BF16);
    }
    if (matrix.dtype == GEMMRT_F8_E4M3FN) {
        return widen(E4m3Decoder<false>::decode(*element_at<const uint8_t>(matrix, index)), false);
    }
    const uint32_t code = *element_at<const uint8_t>(matrix, index >> 1) >> (index & 1) * 4 & 0xF;
    return matrix.dtype == GEMMRT_INT4 ? static_cast<float>(code) - 8.0F
                                       : widen(E2m1Decoder<false>::decode(code), false);
}

// Every lane gets the sum of its pair.
DEVICE float multiply_row(const moe_general_params &p, uint32_t expert, uint32_t row,
                          uint32_t own_pair, uint32_t pairs)
{
    const uint32_t in_row = divide(own_pair, p.product.by_row_pairs);
    float sum = 0.0F;
    if (lane_index() % MOE_GENERAL_WIDTH < pairs) {
#pragma unroll 1
        for (uint32_t k = lane_index() / MOE_GENERAL_WIDTH; k < p.k; k += 32 / MOE_GENERAL_WIDTH) {
            sum = fmaf(load_factor(p.in, 0, in_row, k) * load_factor(p.weights, expert, row, k),
                       load_scale(p.in_scale, 0, in_row, k) *
                           load_scale(p.weight_scale, expert, row, k),
                       sum);
        }
    }
#pragma unroll
    for (int distance = MOE_GENERAL_WIDTH; distance < 32; distance *= 2) {
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    }
    return sum + load_value(p.product.bias, element_index(p.product.bias, expert, 0, row), -0.0F);
}

DEVICE void multiply_output(const moe_general_params &p, const moe_band &band, uint32_t tile,
                            uint32_t output)
{
    const moe_product &product = p.product;
    const uint32_t before = (tile - band.first_tile) * p.routing.width;
    const uint32_t pairs = min(band.pairs - before, p.routing.width);
    const uint32_t pair = p.routing.sorted_pairs[band.first_pair + before +
                                                 min(lane_index() % MOE_GENERAL_WIDTH, pairs - 1)];
    const uint32_t row = output * product.row_step;
    float value = multiply_row(p, band.expert, row, pair, pairs);
    if (product.gated) {
        const float up = multiply_row(p, band.expert, row + product.part_rows, pair, pairs);
        value = activate(product.activation, value, up, product.alpha, product.beta, product.limit);
    }
    if (lane_index() < pairs) {
        store_value(product.out, pair, output, value);
    }
}

DEVICE void multiply_generally(const moe_general_params &p)
{
    constexpr uint32_t WARPS = MOE_GENERAL_THREADS / 32;
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (uint64_t item = blockIdx.x * WARPS + warp_index();; item += gridDim.x * WARPS) {
        const uint32_t tile = item / p.product.outputs;
        const moe_band band = tile < p.routing.most_tiles ? load_band(p.routing, tile) : moe_band{};
        if (band.pairs == 0) {
            return;
        }
        multiply_output(p, band, tile, item - uint64_t{tile} * p.product.outputs);
    }
}
