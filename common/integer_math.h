/* Integer helpers for host code. Dividends are not negative, and divisors are positive. */
#ifndef GEMMRT_COMMON_INTEGER_MATH_H
#define GEMMRT_COMMON_INTEGER_MATH_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t ceil_div(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return ceil_div(value, multiple) * multiple;
}

/* The least power of two that reaches `value`, as its exponent. */
static inline int ceil_log2(int64_t value)
{
    return value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
}

static inline int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return min(max(value, low), high);
}

#endif
