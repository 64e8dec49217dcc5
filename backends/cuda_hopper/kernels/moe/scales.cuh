// Scales and biases of any dtype. Loading is apart from widening, so that nothing waits for a load
// before its value is needed.
#pragma once

#include "../elements.cuh"
#include "params.h"

constexpr int BLOCK_GROUPS = MOE_BLOCK_K / MOE_GROUP_K;

template <int COUNT, typename Index>
DEVICE void load_bits(const hopper_strided &matrix, Index index, uint32_t *bits)
{
    const auto load = [&](auto element) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            bits[i] = *element_at<const decltype(element)>(matrix, index(i));
        }
    };
    if (matrix.dtype == GEMMRT_F32) {
        load(uint32_t{});
    } else if (matrix.dtype == GEMMRT_E8M0) {
        load(uint8_t{});
    } else if (matrix.dtype != GEMMRT_DTYPE_NONE) {
        load(uint16_t{});
    }
}

template <int COUNT>
DEVICE void widen_bits(gemmrt_dtype dtype, const uint32_t *bits, float absent, float *values)
{
    const auto each = [&](auto value_of) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = value_of(bits[i]);
        }
    };
    if (dtype == GEMMRT_F32) {
        each([](uint32_t x) { return __uint_as_float(x); });
    } else if (dtype == GEMMRT_E8M0) {
        // Byte 0 is the subnormal 2^-127, and byte 255 gives an infinity, which this makes NaN.
        each([](uint32_t x) {
            const float power = fmaxf(__uint_as_float(x << 23), 0x1p-127F);
            return fmaf(power, 0.0F, power);
        });
    } else if (dtype != GEMMRT_DTYPE_NONE) {
        each([&](uint32_t x) { return widen(x, dtype == GEMMRT_BF16); });
    } else {
        each([&](uint32_t) { return absent; });
    }
}

DEVICE int64_t scale_index(const hopper_scale &scale, uint32_t batch, uint32_t row, uint32_t k)
{
    return element_index(scale.values, batch, divide(row, scale.block_mn),
                         divide(k, scale.block_k));
}

// For the weights' scales that vary along K, which the host has checked to span under 2^32
// elements.
DEVICE uint32_t narrow_index(const hopper_strided &matrix, uint32_t batch, uint32_t row,
                             uint32_t column)
{
    return batch * static_cast<uint32_t>(matrix.stride_batch) +
           row * static_cast<uint32_t>(matrix.stride_row) +
           column * static_cast<uint32_t>(matrix.stride_col);
}

DEVICE float load_value(const hopper_strided &matrix, int64_t index, float absent)
{
    uint32_t bits = 0;
    float value;
    load_bits<1>(matrix, [&](int) { return index; }, &bits);
    widen_bits<1>(matrix.dtype, &bits, absent, &value);
    return value;
}

DEVICE float load_scale(const hopper_scale &scale, uint32_t batch, uint32_t row, uint32_t k)
{
    return load_value(scale.values, scale_index(scale, batch, row, k), 1.0F);
}

template <int COUNT>
DEVICE void add_row_scaled(const float *product, float2 row_scales, float *sums)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        sums[i] = fmaf(product[i], i / 2 % 2 ? row_scales.y : row_scales.x, sums[i]);
    }
}
