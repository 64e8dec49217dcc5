/* f16 and e4m3fnuz as the hardware converts them. They share no code with the product, which they
 * are there to check, and are free of branches so that loops over a wave vectorise. */
#ifndef SIM_ISA_SMALL_FLOATS_H
#define SIM_ISA_SMALL_FLOATS_H

#include "isa/instruction.h"

#define F32_SIGN 0x80000000U
#define F32_INFINITY 0x7F800000U
#define F32_QUIET_NAN 0x7FC00000U

ALWAYS_INLINE uint32_t choose(bool condition, uint32_t if_true, uint32_t if_false)
{
    uint32_t mask = -(uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

ALWAYS_INLINE float power_of_two(int exponent)
{
    return float_of((uint32_t)(exponent + 127) << 23);
}

ALWAYS_INLINE uint32_t widen_magnitude(int32_t code, int fraction_bits, int bias)
{
    uint32_t normal = ((uint32_t)code << (23 - fraction_bits)) + ((uint32_t)(127 - bias) << 23);
    uint32_t subnormal = bits_of((float)code * power_of_two(1 - bias - fraction_bits));
    return choose(code < 1 << fraction_bits, subnormal, normal);
}

/* Rounds to nearest even. The code is not limited to the format's range. */
ALWAYS_INLINE uint32_t narrow_magnitude(uint32_t bits, int fraction_bits, int bias)
{
    int dropped = 23 - fraction_bits;
    uint32_t rounded = bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    uint32_t normal = (rounded - ((uint32_t)(127 - bias) << 23)) >> dropped;
    /* The last place of this sum is the format's smallest subnormal. */
    float aligner = power_of_two(24 - bias - fraction_bits);
    uint32_t subnormal = bits_of(float_of(bits) + aligner) - bits_of(aligner);
    return choose(bits < bits_of(power_of_two(1 - bias)), subnormal, normal);
}

/* These two ignore the bits above the format's. */
ALWAYS_INLINE float widen_f16(uint32_t half)
{
    int32_t code = (int32_t)(half & 0x7FFF);
    uint32_t special = choose(code >= 0x7C00, F32_INFINITY, 0);
    return float_of(widen_magnitude(code, 10, 15) | special | (half << 16 & F32_SIGN));
}

ALWAYS_INLINE float widen_fp8(uint32_t byte)
{
    uint32_t bits = widen_magnitude((int32_t)(byte & 0x7F), 3, 8) | (byte << 24 & F32_SIGN);
    return float_of(choose(bits == F32_SIGN, F32_SIGN | F32_QUIET_NAN, bits));
}

/* With `saturate`, the mode register's FP16_OVFL, a finite value never overflows. */
ALWAYS_INLINE uint32_t narrow_f16(float value, bool saturate)
{
    uint32_t bits = bits_of(value) & ~F32_SIGN;
    uint32_t code = narrow_magnitude(bits, 10, 15);
    code = choose(code >= 0x7C00, 0x7C00 - (uint32_t)(saturate & (bits < F32_INFINITY)), code);
    code = choose(bits > F32_INFINITY, 0x7E00 | (bits >> 13 & 0x3FF), code);
    return code | (bits_of(value) >> 16 & 0x8000);
}

ALWAYS_INLINE uint32_t narrow_fp8(float value, bool saturate)
{
    uint32_t bits = bits_of(value) & ~F32_SIGN;
    uint32_t code = narrow_magnitude(bits, 3, 8);
    uint32_t sign = choose(code != 0, bits_of(value) >> 24 & 0x80, 0);
    uint32_t overflow = choose(saturate & (bits < F32_INFINITY), sign | 0x7F, 0x80);
    return choose(code > 0x7F, overflow, sign | code);
}

#endif
