/* The API's number formats, for host code. Decoding is exact, and encoding rounds to nearest even.
 */
#ifndef GEMMRT_COMMON_FLOAT_FORMATS_H
#define GEMMRT_COMMON_FLOAT_FORMATS_H

#include "formats.h"

#include <string.h>

#define FLOAT_SIGN_BIT 0x80000000U
#define FLOAT_INFINITY_BITS 0x7F800000U
#define FLOAT_NAN_BITS 0x7FC00000U
#define E4M3FN_NAN 0x7FU
#define E4M3FNUZ_NAN 0x80U

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float bits_to_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A choice without a branch, so that loops over these functions vectorise. */
static inline uint32_t select_bits(bool condition, uint32_t if_true, uint32_t if_false)
{
    uint32_t mask = 0U - (uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

/* The f32 bits of a narrow format's finite, unsigned code. */
static inline uint32_t widen_magnitude(uint32_t code, uint32_t mantissa_bits, uint32_t bias)
{
    float subnormal_step = bits_to_float((128U - bias - mantissa_bits) << 23U);
    uint32_t subnormal = float_to_bits((float)(int32_t)code * subnormal_step);
    uint32_t normal = (code << (23U - mantissa_bits)) + ((127U - bias) << 23U);
    return select_bits(code < 1U << mantissa_bits, subnormal, normal);
}

/* The nearest unsigned code to the f32 bits `magnitude`, as if the format had no maximum. */
static inline uint32_t narrow_magnitude(uint32_t magnitude, uint32_t mantissa_bits, uint32_t bias)
{
    /* Adding a number whose last place is the subnormal step rounds to that step. */
    uint32_t rounder = (151U - bias - mantissa_bits) << 23U;
    uint32_t subnormal = float_to_bits(bits_to_float(magnitude) + bits_to_float(rounder)) - rounder;
    uint32_t dropped = 23U - mantissa_bits;
    uint32_t half = (1U << (dropped - 1U)) - 1U + ((magnitude >> dropped) & 1U);
    uint32_t normal = (magnitude - ((127U - bias) << 23U) + half) >> dropped;
    return select_bits(magnitude < (128U - bias) << 23U, subnormal, normal);
}

static inline float f16_to_float(uint16_t half)
{
    uint32_t code = half & 0x7FFFU;
    uint32_t magnitude = select_bits(code >= 0x7C00U, FLOAT_INFINITY_BITS | code << 13U,
                                     widen_magnitude(code, 10, 15));
    return bits_to_float((half & 0x8000U) << 16U | magnitude);
}

/* Overflow gives an infinity. */
static inline uint16_t float_to_f16(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t magnitude = bits & ~FLOAT_SIGN_BIT;
    uint32_t code = narrow_magnitude(magnitude, 10, 15);
    code = select_bits(code > 0x7C00U, 0x7C00U, code);
    code = select_bits(magnitude > FLOAT_INFINITY_BITS, 0x7E00U, code);
    return (uint16_t)((bits & FLOAT_SIGN_BIT) >> 16U | code);
}

static inline float bf16_to_float(uint16_t half)
{
    return bits_to_float((uint32_t)half << 16U);
}

static inline uint16_t float_to_bf16(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t rounded = bits + 0x7FFFU + ((bits >> 16U) & 1U);
    bool is_nan = (bits & ~FLOAT_SIGN_BIT) > FLOAT_INFINITY_BITS;
    return (uint16_t)(select_bits(is_nan, bits | FLOAT_NAN_BITS, rounded) >> 16U);
}

static inline float e4m3fn_to_float(uint8_t byte)
{
    uint32_t code = byte & 0x7FU;
    uint32_t bits = (byte & 0x80U) << 24U | widen_magnitude(code, 3, 7);
    return bits_to_float(select_bits(code == E4M3FN_NAN, FLOAT_NAN_BITS, bits));
}

/* Overflow and infinities give +-448, and every NaN gives 0x7F. */
static inline uint8_t float_to_e4m3fn(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t magnitude = bits & ~FLOAT_SIGN_BIT;
    uint32_t code = narrow_magnitude(magnitude, 3, 7);
    code = (bits & FLOAT_SIGN_BIT) >> 24U | select_bits(code > 0x7EU, 0x7EU, code);
    return (uint8_t)select_bits(magnitude > FLOAT_INFINITY_BITS, E4M3FN_NAN, code);
}

static inline float e4m3fnuz_to_float(uint8_t byte)
{
    uint32_t bits = (byte & 0x80U) << 24U | widen_magnitude(byte & 0x7FU, 3, 8);
    return bits_to_float(select_bits(byte == E4M3FNUZ_NAN, FLOAT_NAN_BITS, bits));
}

/* Overflow and infinities give +-240, and a negative value that rounds to zero gives 0. */
static inline uint8_t float_to_e4m3fnuz(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t magnitude = bits & ~FLOAT_SIGN_BIT;
    uint32_t code = narrow_magnitude(magnitude, 3, 8);
    uint32_t sign = select_bits(code == 0, 0, (bits & FLOAT_SIGN_BIT) >> 24U);
    code = sign | select_bits(code > 0x7FU, 0x7FU, code);
    return (uint8_t)select_bits(magnitude > FLOAT_INFINITY_BITS, E4M3FNUZ_NAN, code);
}

static inline float e8m0_to_float(uint8_t byte)
{
    uint32_t bits = select_bits(byte == 0, 0x00400000U, (uint32_t)byte << 23U);
    return bits_to_float(select_bits(byte == 0xFF, FLOAT_NAN_BITS, bits));
}

static inline float e2m1_to_float(uint8_t code)
{
    return bits_to_float((code & 0x8U) << 28U | widen_magnitude(code & 0x7U, 1, 1));
}

static inline float int4_to_float(uint8_t code)
{
    return (float)(code - 8);
}

static inline uint8_t load_nibble(const void *array, int64_t index)
{
    return ((const uint8_t *)array)[index / 2] >> (index % 2 * 4) & 0xFU;
}

/* For any dtype but the ids. */
static inline float load_element(gemmrt_dtype dtype, const void *array, int64_t index)
{
    switch (dtype) {
    case GEMMRT_F16:
        return f16_to_float(((const uint16_t *)array)[index]);
    case GEMMRT_BF16:
        return bf16_to_float(((const uint16_t *)array)[index]);
    case GEMMRT_F8_E4M3FN:
        return e4m3fn_to_float(((const uint8_t *)array)[index]);
    case GEMMRT_F8_E4M3FNUZ:
        return e4m3fnuz_to_float(((const uint8_t *)array)[index]);
    case GEMMRT_E8M0:
        return e8m0_to_float(((const uint8_t *)array)[index]);
    case GEMMRT_F4_E2M1:
        return e2m1_to_float(load_nibble(array, index));
    case GEMMRT_INT4:
        return int4_to_float(load_nibble(array, index));
    default:
        return ((const float *)array)[index];
    }
}

/* For any dtype but the ids and the 4-bit ones. e8m0 takes only the values that it holds. */
static inline void store_element(gemmrt_dtype dtype, void *array, int64_t index, float value)
{
    switch (dtype) {
    case GEMMRT_F16:
        ((uint16_t *)array)[index] = float_to_f16(value);
        break;
    case GEMMRT_BF16:
        ((uint16_t *)array)[index] = float_to_bf16(value);
        break;
    case GEMMRT_F8_E4M3FN:
        ((uint8_t *)array)[index] = float_to_e4m3fn(value);
        break;
    case GEMMRT_F8_E4M3FNUZ:
        ((uint8_t *)array)[index] = float_to_e4m3fnuz(value);
        break;
    case GEMMRT_E8M0:
        ((uint8_t *)array)[index] = (uint8_t)(float_to_bits(value) >> 23U);
        break;
    default:
        ((float *)array)[index] = value;
    }
}

#endif
