/* The fp64 reference of a sum of products, and the error that fp32 arithmetic may add to it.
 * docs/conformance.md explains the bound. */
#ifndef GEMMRT_TESTS_SUPPORT_REFERENCE_H
#define GEMMRT_TESTS_SUPPORT_REFERENCE_H

#include <math.h>
#include <stdint.h>

typedef struct expectation {
    double value;
    double magnitude; /* the sum of the terms' absolute values */
} expectation;

/* Inline, so that it takes the vector instructions of the program that uses it. */
static inline expectation dot_product(const double *a, const double *b, int64_t length)
{
    enum { LANES = 8 };
    double sums[LANES] = {0};
    double magnitudes[LANES] = {0};
    int64_t k = 0;
    for (; k + LANES <= length; k += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += a[k + lane] * b[k + lane];
            magnitudes[lane] += fabs(a[k + lane] * b[k + lane]);
        }
    }
    expectation total = {0.0, 0.0};
    for (; k < length; k++) {
        total.value += a[k] * b[k];
        total.magnitude += fabs(a[k] * b[k]);
    }
    for (int lane = 0; lane < LANES; lane++) {
        total.value += sums[lane];
        total.magnitude += magnitudes[lane];
    }
    return total;
}

typedef enum summation {
    SUMS_ROUNDED,   /* to nearest, after 16 products or more: the simulator's matrix cores */
    SUMS_TRUNCATED, /* fp32, in any order, by matrix cores that truncate */
    SUMS_NARROW,    /* and with only about 13 bits within each 128 products: Hopper's fp8 */
} summation;

/* The error allowed for each unit of a sum's magnitude. */
static inline double product_error(summation kind, int64_t depth)
{
    if (kind == SUMS_ROUNDED) {
        return (32.0 + ((double)depth / 16.0)) * 0x1p-24;
    }
    return ((16.0 + ((double)depth / 4.0)) * 0x1p-23) + (kind == SUMS_NARROW ? 0x1p-9 : 0.0);
}

#endif
