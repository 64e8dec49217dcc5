// Writing the input of a GEMM: quantised in blocks, or rounded to 16 bits.
#pragma once

#include "../elements.cuh"
#include "../fp8.cuh"
#include "params.h"

DEVICE float choose_scale(const moe_rows &rows, float largest)
{
    // Either way the scale of zeros is 1, but a division of zero takes the slow path.
    const float scale = quantize_scale(largest == 0.0F ? rows.max : largest, rows.max);
    return rows.pow2_scale ? quantize_pow2_scale(scale) : scale;
}

DEVICE float &scale_at(const moe_rows &rows, uint32_t row, uint32_t block)
{
    return rows.scales[uint64_t{row} * rows.scale_pitch + block];
}

DEVICE uint32_t quantize_two(const moe_rows &rows, const float *values, float inverse)
{
    return encode_pair_e4m3fn(limit(values[0], inverse, rows.max),
                              limit(values[1], inverse, rows.max));
}

// Gives the piece's scale. The whole warp calls this, and each eight lanes hold 128 columns of a
// row in order.
DEVICE float quantize_piece(const moe_rows &rows, const float *values, uint32_t *code_pairs)
{
    float largest = 0.0F;
#pragma unroll
    for (int i = 0; i < MOE_PIECE; i++) {
        largest = with_magnitude(largest, values[i]);
    }
#pragma unroll
    for (uint32_t lanes = 1; lanes < MOE_BLOCK_K / MOE_PIECE; lanes *= 2) {
        const float other = __shfl_xor_sync(ALL_LANES, largest, lanes);
        largest = lanes * MOE_PIECE < rows.block ? fmaxf(largest, other) : largest;
    }
    const float scale = choose_scale(rows, largest);
    const float inverse = 1.0F / scale;
#pragma unroll
    for (int i = 0; i < MOE_PIECE / 2; i++) {
        code_pairs[i] = quantize_two(rows, values + 2 * i, inverse);
    }
    return scale;
}

// Called as quantize_piece is.
DEVICE void store_piece_if(bool stores, const moe_rows &rows, uint32_t row, uint32_t column,
                           const float *values)
{
    uint8_t *line = rows.values + row * rows.pitch;
    uint32_t pairs[MOE_PIECE / 2];
    if (rows.dtype != GEMMRT_F8_E4M3FN) {
        narrow_pairs<MOE_PIECE / 2>(values, rows.dtype == GEMMRT_BF16, pairs);
        if (stores) {
            uint4 *to = reinterpret_cast<uint4 *>(line + 2 * column);
            to[0] = {pairs[0], pairs[1], pairs[2], pairs[3]};
            to[1] = {pairs[4], pairs[5], pairs[6], pairs[7]};
        }
        return;
    }
    const float scale = quantize_piece(rows, values, pairs);
    const auto word = [&](int i) { return pairs[2 * i] | pairs[2 * i + 1] << 16; };
    if (stores) {
        *reinterpret_cast<uint4 *>(line + column) = {word(0), word(1), word(2), word(3)};
        if ((column & (rows.block - 1)) == 0) {
            scale_at(rows, row, column >> rows.block_bits) = scale;
        }
    }
}

// From two chunks of 16-bit values.
DEVICE void widen_piece(const uint4 *chunks, bool bf16, float *values)
{
    uint16_t bits[MOE_PIECE];
    memcpy(bits, chunks, sizeof bits);
#pragma unroll
    for (int i = 0; i < MOE_PIECE; i++) {
        values[i] = widen(bits[i], bf16);
    }
}

// One value of any dtype that a result may have.
DEVICE void store_value(const moe_rows &rows, uint32_t row, uint32_t column, float value)
{
    uint8_t *line = rows.values + row * rows.pitch;
    if (rows.dtype == GEMMRT_F32) {
        reinterpret_cast<float *>(line)[column] = value;
    } else {
        reinterpret_cast<uint16_t *>(line)[column] = rows.dtype == GEMMRT_BF16
                                                         ? narrow_pair<true>(value, 0.0F)
                                                         : narrow_pair<false>(value, 0.0F);
    }
}
