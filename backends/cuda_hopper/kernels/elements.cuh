// Reading and writing single values whose dtype and strides are known only at run time.
#pragma once

#include "params.h"
#include "ptx.cuh"

DEVICE uint32_t divide(uint32_t value, kit_divisor divisor)
{
    return static_cast<uint32_t>(uint64_t{value} * divisor.multiplier >> divisor.shift);
}

DEVICE int64_t element_index(const hopper_strided &matrix, uint32_t batch, uint32_t row,
                             uint32_t column)
{
    return batch * matrix.stride_batch + row * matrix.stride_row + column * matrix.stride_col;
}

template <typename Element>
DEVICE Element *element_at(const hopper_strided &matrix, int64_t index)
{
    return static_cast<Element *>(const_cast<void *>(matrix.data)) + index;
}

DEVICE float widen(uint16_t bits, bool bf16)
{
    float from_f16;
    asm("cvt.f32.f16 %0, %1;" : "=f"(from_f16) : "h"(bits));
    return bf16 ? __uint_as_float(uint32_t{bits} << 16) : from_f16;
}

// 0 is 2^-127, which is subnormal, and 255 is NaN: both have the fraction's top bit.
DEVICE float widen_e8m0(uint32_t code)
{
    return __uint_as_float(code << 23 | (code == 0 || code == 255) << 22);
}

template <bool BF16>
DEVICE uint32_t narrow_pair(float low, float high)
{
    uint32_t pair;
    if constexpr (BF16) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
}

template <int PAIRS>
DEVICE void narrow_pairs(const float *values, bool bf16, uint32_t *pairs)
{
    if (bf16) {
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            pairs[i] = narrow_pair<true>(values[2 * i], values[2 * i + 1]);
        }
    } else {
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            pairs[i] = narrow_pair<false>(values[2 * i], values[2 * i + 1]);
        }
    }
}

// Loads COUNT values with all of them in flight at once; `index(i)` says where each lies. Only
// SCALES may be e8m0.
template <int COUNT, bool SCALES = false, typename Index>
DEVICE void load_elements(const hopper_strided &matrix, Index index, float *values)
{
    if (matrix.dtype == GEMMRT_F32) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = *element_at<const float>(matrix, index(i));
        }
    } else if (SCALES && matrix.dtype == GEMMRT_E8M0) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = widen_e8m0(*element_at<const uint8_t>(matrix, index(i)));
        }
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] =
                widen(*element_at<const uint16_t>(matrix, index(i)), matrix.dtype == GEMMRT_BF16);
        }
    }
}

// The same, for an operand that may be absent.
template <int COUNT, bool SCALES = false, typename Index>
DEVICE void load_elements_or(float absent, const hopper_strided &matrix, Index index, float *values)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        values[i] = absent;
    }
    if (matrix.data != nullptr) {
        load_elements<COUNT, SCALES>(matrix, index, values);
    }
}
