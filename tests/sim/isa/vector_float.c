/* Vector floating-point arithmetic and conversions, rounding to nearest even and keeping
 * subnormals. The hardware's approximations (reciprocal, root, exponential, logarithm) are good to
 * a unit in the last place; here they are the host's. */
#include "isa/lanewise.h"
#include "isa/small_floats.h"

#include <float.h>
#include <math.h>

/* A NaN loses to a number, and -0 is less than +0. */
ALWAYS_INLINE float minimum(float a, float b)
{
    uint32_t lesser = choose(isless(a, b) | (isnan(b) != 0), bits_of(a), bits_of(b));
    return float_of(choose(a == b, bits_of(a) | bits_of(b), lesser));
}

ALWAYS_INLINE float maximum(float a, float b)
{
    return -minimum(-a, -b);
}

ALWAYS_INLINE float median(float a, float b, float c)
{
    if (isnan(a) || isnan(b) || isnan(c)) {
        return minimum(minimum(a, b), c);
    }
    return maximum(minimum(a, b), minimum(maximum(a, b), c));
}

/* The approximations have no subnormals in f32, whatever the mode. */
ALWAYS_INLINE float flush(float value)
{
    return fabsf(value) < FLT_MIN ? copysignf(0.0F, value) : value;
}

ALWAYS_INLINE int64_t to_integer(double value, double least, double most)
{
    return isnan(value) ? 0 : (int64_t)LESSER(GREATER(value, least), most);
}

static int exponent_field(float value)
{
    return (int)(bits_of(value) >> 23 & 0xFF);
}

static float fraction_of(float value)
{
    int exponent;
    return frexpf(value, &exponent);
}

static int exponent_of(float value)
{
    return isfinite(value) && value != 0.0F ? ilogbf(value) + 1 : 0;
}

static uint32_t f16_toward_zero(float value)
{
    uint32_t half = narrow_f16(value, false);
    return fabsf(widen_f16(half)) > fabsf(value) ? half - 1 : half;
}

/* IEEE division is a Newton iteration between three helpers. The first moves the operands by 2^64
 * where the iteration would meet a subnormal. If the quotient moves, it sets VCC, and the second
 * moves it back. */
typedef struct {
    int numerator, denominator;
} division_shifts;

static division_shifts choose_shifts(float denominator, float numerator)
{
    bool tiny_quotient = fabs((double)numerator / denominator) < FLT_MIN;
    if (exponent_field(numerator) - exponent_field(denominator) >= 96) {
        return (division_shifts){0, 64};
    }
    if (exponent_field(denominator) == 0) {
        return (division_shifts){64, 64};
    }
    if (fabs(1.0 / denominator) < FLT_MIN) {
        return (division_shifts){tiny_quotient ? 0 : -64, -64};
    }
    if (tiny_quotient) {
        return (division_shifts){64, 0};
    }
    return exponent_field(numerator) <= 23 ? (division_shifts){64, 64} : (division_shifts){0, 0};
}

static float division_operand(float value, float denominator, float numerator)
{
    if (denominator == 0.0F || numerator == 0.0F) {
        return NAN;
    }
    division_shifts shifts = choose_shifts(denominator, numerator);
    return ldexpf(value, value == denominator ? shifts.denominator : shifts.numerator);
}

static bool quotient_moves(float denominator, float numerator)
{
    division_shifts shifts = choose_shifts(denominator, numerator);
    return denominator != 0.0F && numerator != 0.0F && shifts.numerator != shifts.denominator;
}

static float division_last_step(float a, float b, float quotient, bool moved)
{
    if (!moved) {
        return fmaf(a, b, quotient);
    }
    double unrounded = (double)a * b + quotient;
    return (float)ldexp(unrounded, exponent_field(quotient) >= 127 ? 64 : -64);
}

static float division_fixup(float quotient, float denominator, float numerator)
{
    if (!isfinite(denominator) || !isfinite(numerator) || denominator == 0 || numerator == 0) {
        return numerator / denominator;
    }
    float magnitude = isnan(quotient) ? INFINITY : fabsf(quotient);
    if (exponent_field(numerator) - exponent_field(denominator) < -150) {
        magnitude = 0.0F;
    }
    return !signbit(numerator) == !signbit(denominator) ? magnitude : -magnitude;
}

#define SATURATING (call->registers->s[REG_MODE] & MODE_FP16_OVERFLOW)

#define UNARY(X, ALIAS, name, value)                                                               \
    X(v_##name##_f32, "f:f", 0, f32, f32, value)                                                   \
    ALIAS(v_##name##_f16, "h:h", 0, v_##name##_f32)

#define BINARY(X, ALIAS, name, value)                                                              \
    X(v_##name##_f32, "f:ff", 0, f32, f32, value)                                                  \
    ALIAS(v_##name##_f16, "h:hh", 0, v_##name##_f32)

#define TERNARY(X, ALIAS, name, value)                                                             \
    X(v_##name##_f32, "f:fff", 0, f32, f32, value)                                                 \
    ALIAS(v_##name##_f16, "h:hhh", KEEPS_OTHER_HALF, v_##name##_f32)

/* name, signature, flags, source type, result type, result[, mask bit] */
#define FLOAT_OPERATIONS(X, FLAGGED, ALIAS)                                                        \
    BINARY(X, ALIAS, add, a + b)                                                                   \
    BINARY(X, ALIAS, sub, a - b)                                                                   \
    BINARY(X, ALIAS, subrev, b - a)                                                                \
    BINARY(X, ALIAS, mul, (a * b))                                                                 \
    BINARY(X, ALIAS, min, minimum(a, b))                                                           \
    BINARY(X, ALIAS, max, maximum(a, b))                                                           \
    TERNARY(X, ALIAS, fma, fmaf(a, b, c))                                                          \
    TERNARY(X, ALIAS, min3, minimum(minimum(a, b), c))                                             \
    TERNARY(X, ALIAS, max3, maximum(maximum(a, b), c))                                             \
    TERNARY(X, ALIAS, med3, median(a, b, c))                                                       \
    TERNARY(X, ALIAS, div_fixup, division_fixup(a, b, c))                                          \
    UNARY(X, ALIAS, trunc, truncf(a))                                                              \
    UNARY(X, ALIAS, floor, floorf(a))                                                              \
    UNARY(X, ALIAS, ceil, ceilf(a))                                                                \
    UNARY(X, ALIAS, rndne, rintf(a))                                                               \
    UNARY(X, ALIAS, rcp, flush(1.0F / flush(a)))                                                   \
    UNARY(X, ALIAS, sqrt, sqrtf(flush(a)))                                                         \
    UNARY(X, ALIAS, rsq, 1.0F / sqrtf(flush(a)))                                                   \
    UNARY(X, ALIAS, exp, flush(exp2f(a)))                                                          \
    UNARY(X, ALIAS, log, log2f(flush(a)))                                                          \
    ALIAS(v_rcp_iflag_f32, "f:f", 0, v_rcp_f32)                                                    \
    ALIAS(v_fmac_f32, "f:ff", ACCUMULATES, v_fma_f32)                                              \
    ALIAS(v_fmamk_f32, "f:fff", 0, v_fma_f32)                                                      \
    ALIAS(v_fmaak_f32, "f:fff", 0, v_fma_f32)                                                      \
    ALIAS(v_fma_mix_f32, "f:fff", MIXED_PRECISION, v_fma_f32)                                      \
    ALIAS(v_fma_mixlo_f16, "h:fff", MIXED_PRECISION | KEEPS_OTHER_HALF, v_fma_f32)                 \
    ALIAS(v_fma_mixhi_f16, "h:fff", MIXED_PRECISION | KEEPS_OTHER_HALF | HIGH_HALF, v_fma_f32)     \
    ALIAS(v_pk_add_f32, "f:ff", PACKED, v_add_f32)                                                 \
    ALIAS(v_pk_mul_f32, "f:ff", PACKED, v_mul_f32)                                                 \
    ALIAS(v_pk_fma_f32, "f:fff", PACKED, v_fma_f32)                                                \
    ALIAS(v_pk_add_f16, "h:hh", PACKED, v_add_f32)                                                 \
    ALIAS(v_pk_mul_f16, "h:hh", PACKED, v_mul_f32)                                                 \
    ALIAS(v_pk_min_f16, "h:hh", PACKED, v_min_f32)                                                 \
    ALIAS(v_pk_max_f16, "h:hh", PACKED, v_max_f32)                                                 \
    ALIAS(v_pk_fma_f16, "h:hhh", PACKED, v_fma_f32)                                                \
    FLAGGED(v_div_scale_f32, "fm:fff", 0, f32, f32, division_operand(a, b, c),                     \
            quotient_moves(b, c))                                                                  \
    X(v_div_fmas_f32, "f:fff", READS_VCC, f32, f32, division_last_step(a, b, c, bit))              \
    X(v_ldexp_f32, "f:fi", 0, f32, f32, ldexpf(a, (int32_t)bits_of(b)))                            \
    X(v_frexp_mant_f32, "f:f", 0, f32, f32, fraction_of(a))                                        \
    X(v_frexp_exp_i32_f32, "i:f", 0, f32, u32, exponent_of(a))                                     \
    X(v_add_f64, "d:dd", 0, f64, f64, a + b)                                                       \
    X(v_mul_f64, "d:dd", 0, f64, f64, (a * b))                                                     \
    X(v_fma_f64, "d:ddd", 0, f64, f64, fma(a, b, c))                                               \
    ALIAS(v_fmac_f64, "d:dd", ACCUMULATES, v_fma_f64)                                              \
    X(v_cvt_f32_f16, "f:h", 0, f32, f32, a)                                                        \
    ALIAS(v_cvt_f16_f32, "h:f", 0, v_cvt_f32_f16)                                                  \
    X(v_cvt_f32_i32, "f:i", 0, i32, f32, a)                                                        \
    X(v_cvt_f32_u32, "f:i", 0, u32, f32, a)                                                        \
    ALIAS(v_cvt_f16_i16, "h:s", 0, v_cvt_f32_i32)                                                  \
    ALIAS(v_cvt_f16_u16, "h:w", 0, v_cvt_f32_i32)                                                  \
    X(v_cvt_i32_f32, "i:f", 0, f32, u32, to_integer(a, INT32_MIN, INT32_MAX))                      \
    X(v_cvt_u32_f32, "i:f", 0, f32, u32, to_integer(a, 0, UINT32_MAX))                             \
    X(v_cvt_f32_ubyte0, "f:i", 0, u32, f32, a & 0xFF)                                              \
    X(v_cvt_f32_ubyte1, "f:i", 0, u32, f32, a >> 8 & 0xFF)                                         \
    X(v_cvt_f32_ubyte2, "f:i", 0, u32, f32, a >> 16 & 0xFF)                                        \
    X(v_cvt_f32_ubyte3, "f:i", 0, u32, f32, a >> 24)                                               \
    X(v_cvt_f64_f32, "d:f", 0, f32, f64, a)                                                        \
    X(v_cvt_f32_f64, "f:d", 0, f64, f32, a)                                                        \
    X(v_cvt_f64_i32, "d:i", 0, i32, f64, a)                                                        \
    X(v_cvt_f64_u32, "d:i", 0, u32, f64, a)                                                        \
    X(v_cvt_i32_f64, "i:d", 0, f64, u32, to_integer(a, INT32_MIN, INT32_MAX))                      \
    X(v_cvt_u32_f64, "i:d", 0, f64, u32, to_integer(a, 0, UINT32_MAX))                             \
    X(v_pack_b32_f16, "i:hh", 0, f32, u32, narrow_f16(a, false) | narrow_f16(b, false) << 16)      \
    X(v_cvt_pkrtz_f16_f32, "i:ff", 0, f32, u32, f16_toward_zero(a) | f16_toward_zero(b) << 16)     \
    X(v_cvt_f32_fp8, "f:i", 0, u32, f32, widen_fp8(a))                                             \
    X(v_cvt_pk_f32_fp8, "q:i", 0, u32, u64,                                                        \
      bits_of(widen_fp8(a)) | (uint64_t)bits_of(widen_fp8(a >> 8)) << 32)                          \
    X(v_cvt_pk_fp8_f32, "w:ff", KEEPS_OTHER_HALF, f32, u32,                                        \
      narrow_fp8(a, SATURATING) | narrow_fp8(b, SATURATING) << 8)

FLOAT_OPERATIONS(DEFINE_VALUE, DEFINE_FLAGGED, DEFINE_ALIAS)

static const opcode opcodes[] = {FLOAT_OPERATIONS(LANEWISE_ENTRY, LANEWISE_ENTRY, ALIAS_ENTRY)};
DEFINE_OPCODE_TABLE(vector_float_table, SIM_CLASS_VALU, opcodes);
