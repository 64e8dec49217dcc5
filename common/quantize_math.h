/* The arithmetic of quantisation, compiled as C, CUDA and HIP so that all give the same bits.
 * It uses only correctly rounded operations, and no expression that a compiler could contract. */
#ifndef GEMMRT_COMMON_QUANTIZE_MATH_H
#define GEMMRT_COMMON_QUANTIZE_MATH_H

#if defined(__CUDACC__)
#define QUANTIZE_FN static __device__ __forceinline__
#define QUANTIZE_FMA fmaf
#define QUANTIZE_POW2(exponent) __int_as_float(((exponent) + 127) << 23)
#define QUANTIZE_BITS __float_as_uint
#else
#if defined(__HIP__)
#define QUANTIZE_FN static inline __attribute__((device, always_inline))
#else
#define QUANTIZE_FN static inline
#endif
#define QUANTIZE_FMA __builtin_fmaf
#define QUANTIZE_POW2(exponent) quantize_pow2(exponent)
#define QUANTIZE_BITS quantize_bits

QUANTIZE_FN unsigned quantize_bits(float value)
{
    unsigned bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

QUANTIZE_FN float quantize_pow2(int exponent)
{
    int bits = (exponent + 127) << 23;
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
#endif

#define QUANTIZE_FLOAT_MIN 0x1p-126F
#define QUANTIZE_FLOAT_MAX 0x1.fffffep127F

/* What x adds to its block's maximum: infinities and NaN add nothing. */
QUANTIZE_FN float quantize_magnitude(float x)
{
    float magnitude = x < 0.0F ? -x : x;
    return magnitude <= QUANTIZE_FLOAT_MAX ? magnitude : 0.0F;
}

QUANTIZE_FN float quantize_scale(float largest, float max)
{
    float scale = largest / max;
    if (largest == 0.0F) {
        return 1.0F;
    }
    return scale < QUANTIZE_FLOAT_MIN ? QUANTIZE_FLOAT_MIN : scale;
}

/* A scale from quantize_scale, rounded up to a power of two, but no further than 2^127. */
QUANTIZE_FN float quantize_pow2_scale(float scale)
{
    int exponent = (int)((QUANTIZE_BITS(scale) + 0x7FFFFFU) >> 23U) - 127;
    return QUANTIZE_POW2(exponent < 127 ? exponent : 127);
}

/* The value to round to fp8; `inverse` is 1.0F / scale. NaN passes through, and is stored as 0x7F
 * in e4m3fn whatever its sign. */
QUANTIZE_FN float quantize_limit(float x, float inverse, float max)
{
    float scaled = x * inverse;
    if (scaled > max) {
        return max;
    }
    return scaled < -max ? -max : scaled;
}

/* e^x to about one unit in the last place, for |x| <= 87. Hardware exponentials differ by vendor.
 */
QUANTIZE_FN float quantize_exp(float x)
{
    const float round_to_integer = 0x1.8p23F;
    float twos = QUANTIZE_FMA(x, 0x1.715476p0F, round_to_integer) - round_to_integer;
    float rest = QUANTIZE_FMA(twos, -0x1.7f7d1cp-20F, QUANTIZE_FMA(twos, -0x1.62e4p-1F, x));
    float series = QUANTIZE_FMA(rest, 1.0F / 720.0F, 1.0F / 120.0F);
    series = QUANTIZE_FMA(series, rest, 1.0F / 24.0F);
    series = QUANTIZE_FMA(series, rest, 1.0F / 6.0F);
    series = QUANTIZE_FMA(series, rest, 0.5F);
    series = QUANTIZE_FMA(series, rest, 1.0F);
    series = QUANTIZE_FMA(series, rest, 1.0F);
    return QUANTIZE_FMA(series, QUANTIZE_POW2((int)twos), 0.0F);
}

/* silu(gate) * up. Below -87, silu is taken as -0. */
QUANTIZE_FN float quantize_silu_mul(float gate, float up)
{
    if (gate < -87.0F) {
        return -0.0F * up;
    }
    float exponent = gate < 87.0F ? -gate : -87.0F;
    return gate / (1.0F + quantize_exp(exponent)) * up;
}

#endif
