/* Counter-based random numbers: any value can be had without those before it. */
#ifndef GEMMRT_TESTS_SUPPORT_RANDOM_H
#define GEMMRT_TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* SplitMix64, at position `index` of the sequence that `seed` starts. */
static inline uint64_t random_at(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + ((index + 1) * UINT64_C(0x9E3779B97F4A7C15));
    bits = (bits ^ (bits >> 30U)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27U)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31U);
}

static inline uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; *text != '\0'; text++) {
        hash = random_at(hash, (unsigned char)*text);
    }
    return hash;
}

/* From low to high, both included. */
static inline int64_t random_between(uint64_t bits, int64_t low, int64_t high)
{
    return low + (int64_t)(bits % (uint64_t)(high - low + 1));
}

/* The next of a sequence, from low to high. */
static inline int64_t draw(uint64_t *state, int64_t low, int64_t high)
{
    *state = random_at(*state, 0);
    return random_between(*state, low, high);
}

static inline bool one_in(uint64_t *state, int64_t odds)
{
    return draw(state, 1, odds) == 1;
}

static inline double random_unit(uint64_t bits)
{
    return (double)(bits >> 11U) * 0x1p-53;
}

/* Close to normal, with mean 0 and deviation 1: the sum of four uniform values. */
static inline double random_normal(uint64_t bits)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64; shift += 16) {
        sum += (bits >> shift) & 0xFFFFU;
    }
    return ((double)sum - 131070.0) / 37837.0;
}

/* One sequence for a whole test program. Its seed is GEMMRT_TEST_SEED, or 1, and is printed. */
uint64_t next_random(void);

static inline int64_t random_below(int64_t bound)
{
    return random_between(next_random(), 0, bound - 1);
}

#endif
