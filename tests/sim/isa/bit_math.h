/* Integer helpers that the scalar and the vector operations share. */
#ifndef SIM_ISA_BIT_MATH_H
#define SIM_ISA_BIT_MATH_H

#include "isa/instruction.h"

#include <stdlib.h>

#define MAYBE_UNUSED __attribute__((unused))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

static inline int64_t signed32(uint64_t value)
{
    return (int32_t)value;
}

static inline uint64_t low_bits(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

static inline int64_t sign_extend(uint64_t value, uint64_t width)
{
    uint64_t unused = 64 - LESSER(width, 64);
    return width == 0 ? 0 : (int64_t)(value << unused) >> unused;
}

static inline uint64_t reverse_bits(uint64_t value)
{
    value = __builtin_bswap64(value);
    value = (value & 0x0F0F0F0F0F0F0F0F) << 4 | (value >> 4 & 0x0F0F0F0F0F0F0F0F);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    return (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
}

/* These three give -1 when there is no bit to find. */
static inline int trailing_zeros(uint64_t value)
{
    return value ? __builtin_ctzll(value) : -1;
}

static inline int leading_zeros(uint64_t value)
{
    return value ? __builtin_clzll(value) : -1;
}

static inline int leading_sign_bits(uint32_t value)
{
    return leading_zeros((uint64_t)(value >> 31 ? ~value : value) << 32);
}

#endif
