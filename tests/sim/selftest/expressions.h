/* C expressions that are compiled twice: by clang for gfx942, and for the host. Clang chooses the
 * instructions, so agreement checks the simulator against LLVM's knowledge of them. */
#ifndef SIM_SELFTEST_EXPRESSIONS_H
#define SIM_SELFTEST_EXPRESSIONS_H

#include <stdint.h>

#if defined(__HIP__)
#define SHARED_FN static inline __attribute__((device, always_inline))
#else
#define SHARED_FN static inline
#endif

typedef uint16_t u16x2 __attribute__((vector_size(4)));
typedef int16_t i16x2 __attribute__((vector_size(4)));
typedef float f32x2 __attribute__((vector_size(8)));

#define DEFINE_CASTS(name, type)                                                                   \
    SHARED_FN type as_##name(uint64_t bits)                                                        \
    {                                                                                              \
        type value;                                                                                \
        __builtin_memcpy(&value, &bits, sizeof value);                                             \
        return value;                                                                              \
    }                                                                                              \
    SHARED_FN uint64_t raw_##name(type value)                                                      \
    {                                                                                              \
        uint64_t bits = 0;                                                                         \
        __builtin_memcpy(&bits, &value, sizeof value);                                             \
        return bits;                                                                               \
    }
#define DEFINE_SCALAR(name, type)                                                                  \
    typedef type name;                                                                             \
    DEFINE_CASTS(name, type)

DEFINE_SCALAR(u16, uint16_t)
DEFINE_SCALAR(i16, int16_t)
DEFINE_SCALAR(u32, uint32_t)
DEFINE_SCALAR(i32, int32_t)
DEFINE_SCALAR(u64, uint64_t)
DEFINE_SCALAR(i64, int64_t)
DEFINE_SCALAR(f32, float)
DEFINE_SCALAR(f64, double)
DEFINE_CASTS(u16x2, u16x2)
DEFINE_CASTS(i16x2, i16x2)
DEFINE_CASTS(f32x2, f32x2)

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))
#define ORDERINGS(a, b) (((a) < (b)) + 2 * ((a) <= (b)) + 4 * ((a) == (b)) + 8 * ((a) > (b)))

/* name, type of a, b and c, type of the result, result */
#define INTEGER_EXPRESSIONS(X)                                                                     \
    X(sum32, u32, u32, a + b - c + 77)                                                             \
    X(multiply32, u32, u32, (a * b) + c * 1234567)                                                 \
    X(multiply24, u32, u32, (a & 0xFFFFFF) * (b >> 8) + c)                                         \
    X(multiply24_signed, i32, i64, (i64)(a >> 8) * (b >> 9))                                       \
    X(multiply_wide, u64, u64, (u64)(u32)a *(u32)b + c)                                            \
    X(multiply_wide_signed, u64, u64, (u64)((i64)(i32)a * (i32)b) + c)                             \
    X(divide32, u32, u32, b ? a / b + (c % b) * 3 : 5)                                             \
    X(divide32_signed, i32, i32, b &&b != -1 ? (a / b) ^ (c % b) : 5)                              \
    X(divide_by_constant, i32, i32, (a / 7) ^ (b / 128) ^ (i32)((u32)c % 1000))                    \
    X(divide16, u16, u32, b ? a / b + c % b : 5)                                                   \
    X(logic32, u32, u32, ((a & b) | (~a & c)) ^ ~(b ^ c) ^ (a | ~b))                               \
    X(shift32, u32, u32, (a << (b & 31)) + (c >> (b & 31)) + (u32)((i32)a >> (c & 31)))            \
    X(shift_add, u32, u32, ((a << 3) + b) ^ ((b + c) << 5) ^ (a << 9 | c))                         \
    X(rotate, u32, u32, a << (b & 31) | a >> (-b & 31))                                            \
    X(fields, u32, u32, (a >> 5 & 0x7FF) + (u32)((i32)(b << 7) >> 20) + (u32)(int8_t)c)            \
    X(bytes, u32, u32,                                                                             \
      (a & 0xFF) << 24 | (b >> 8 & 0xFF) | (a >> 16 & 0xFF) << 8 | (b & 0xFF0000))                 \
    X(byte_arithmetic, u32, u32, (a >> 8 & 0xFF) * (b >> 16) + (u32)((int8_t)(c >> 16) * (i16)a))  \
    X(and_or, u32, u32, (a & b) | c)                                                               \
    X(and_not, u32, u32, (a & ~b) | 1U << 20)                                                      \
    X(mask_of_bits, u32, u32, ((1U << (a & 31)) - 1) << (b & 31))                                  \
    X(least_signed, i32, i32, LEAST(a, b))                                                         \
    X(shift16, u16, u16, a << (b & 15))                                                            \
    X(swap_bytes, u32, u32, __builtin_bswap32(a))                                                  \
    X(count32, u32, u32, __builtin_clz(a | 1) + 64 * __builtin_ctz(b | 1U << 31))                  \
    X(count64, u64, u32, __builtin_clzll(a | 1) + 64 * __builtin_popcountll(b))                    \
    X(extremes32, u32, u32, LEAST(LEAST(a, b), c) ^ MOST(a, b))                                    \
    X(extremes32_signed, i32, i32, MOST(MOST(a, b), c) ^ LEAST(MOST(a, -5), 1000))                 \
    X(saturate32, u32, u32, (a > b ? a - b : 0) ^ (a + c < a ? UINT32_MAX : a + c))                \
    X(compare32, u32, u32, ORDERINGS(a, b) + 16 * ORDERINGS((i32)a, (i32)c))                       \
    X(compare_constant, u32, u32, ORDERINGS(a, 40000) + 16 * ORDERINGS((i32)b, -300))              \
    X(compare64, u64, u32, ORDERINGS(a, b) + 16 * ORDERINGS((i64)a, (i64)c))                       \
    X(compare16, u16, u32, ORDERINGS(a, b) + 16 * ORDERINGS((i16)a, (i16)c))                       \
    X(sum64, u64, u64, a + (b << 2) - c - 3)                                                       \
    X(multiply64, u64, u64, (a * b) + c)                                                           \
    X(divide64, u64, u64, b ? a / b + c % b : 5)                                                   \
    X(divide64_signed, i64, i64, b &&b != -1 ? (a / b) ^ (c % b) : 5)                              \
    X(shift64, u64, u64, (a << (b & 63)) ^ (c >> (b & 63)) ^ (u64)((i64)a >> (c & 63)))            \
    X(constants64, u64, u64,                                                                       \
      a & 1   ? 0x80000000                                                                         \
      : b & 1 ? (u64)INT32_MIN                                                                     \
      : c & 1 ? -2ULL                                                                              \
              : 1ULL << 62)                                                                        \
    X(arithmetic16, u16, u16, (u32)a *b + c - (a >> (c & 15)))                                     \
    X(arithmetic16_signed, i16, i16, LEAST(a, b) - (c >> (a & 15)))                                \
    X(packed16, u16x2, u16x2, (a * b) + (c << (a & 15)) - (b >> 3))                                \
    X(packed16_signed, i16x2, i16x2, (a >> (b & 15)) ^ (c > a))

#define FLOAT_EXPRESSIONS(X)                                                                       \
    X(arithmetic, f32, f32, (a * b) - c + 0.5F)                                                    \
    X(fused, f32, f32, __builtin_fmaf(-a, __builtin_fabsf(b), c))                                  \
    X(fused_constants, f32, f32, __builtin_fmaf(__builtin_fmaf(a, 1.25F, b), c, 3.5F))             \
    X(divide, f32, f32, a / b)                                                                     \
    X(reciprocal, f32, f32, 1.0F / a)                                                              \
    X(root, f32, f32, __builtin_sqrtf(a))                                                          \
    X(limit, f32, f32, a > 240.0F ? 240.0F : a < -240.0F ? -240.0F : a)                            \
    X(largest, f32, f32, __builtin_fmaxf(__builtin_fmaxf(a *a, b *b), c *c))                       \
    X(smallest, f32, f32, __builtin_fminf(a *a, __builtin_fmaxf(b *b, 3.0F)))                      \
    X(unordered, f32, u32, __builtin_isunordered(a, b))                                            \
    X(rounding, f32, f32, __builtin_floorf(a) + __builtin_rintf(b) + __builtin_truncf(c))          \
    X(compare_floats, f32, u32, ORDERINGS(a, b) + 16 * (a != c) + 32 * !(b >= c))                  \
    X(classify, f32, u32, !__builtin_isnormal(a) + 2 * !__builtin_isinf(b) + 4 * (c == c))         \
    X(from_integer, i32, f32, (f32)a + (f32)(u32)b + (f32)(c >> 8 & 0xFF))                         \
    X(from_integer64, i64, f32, a)                                                                 \
    X(to_integer, f32, i32, __builtin_fabsf(a) < 0x1p31F ? (i32)a : 0)                             \
    X(to_integer64, f32, u64, a >= 0 && a < 0x1p64F ? (u64)a : 0)                                  \
    X(packed32, f32x2, f32x2, (a * b) - c + 2.0F)                                                  \
    X(arithmetic64, f64, f64, __builtin_fma(a, b, -c) * 4.5 + (f32)a)

#if defined(__FLT16_MAX__)
DEFINE_SCALAR(f16, _Float16)
#define HALF_EXPRESSIONS(X)                                                                        \
    X(widen_half, u32, f32, (f32)as_f16(a) + (f32)as_f16(b >> 16))                                 \
    X(narrow_half, f32, f16, a)                                                                    \
    X(narrow_pair, f32, u32, a == a && b == b ? raw_f16((f16)a) | raw_f16((f16)b) << 16 : 0)       \
    X(half_product, f16, f16, (a * b))                                                             \
    X(compare_halves, f16, u32, ORDERINGS(a, b))                                                   \
    X(mixed_precision, u32, f32, __builtin_fmaf(as_f16(a >> 16), as_f32(b), -(f32)as_f16(c)))
#else
#define HALF_EXPRESSIONS(X)
#endif

#define EXPRESSIONS(X) INTEGER_EXPRESSIONS(X) FLOAT_EXPRESSIONS(X) HALF_EXPRESSIONS(X)

#define DEFINE_EVALUATOR(name, from, to, result)                                                   \
    SHARED_FN uint64_t evaluate_##name(const uint64_t *operands)                                   \
    {                                                                                              \
        __attribute__((unused)) from a = as_##from(operands[0]);                                   \
        __attribute__((unused)) from b = as_##from(operands[1]);                                   \
        __attribute__((unused)) from c = as_##from(operands[2]);                                   \
        return raw_##to((to)(result));                                                             \
    }

#endif
