/* The innermost loop of the product, once for each instruction set. Each sum is one chain of fused
 * multiply-adds in the order of k, so all kernels give the same bits, whatever the tile. */
#ifndef GEMMRT_CPU_KERNELS_H
#define GEMMRT_CPU_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TILE_ROWS INT64_C(6)
#define WIDEST_TILE INT64_C(64)

struct kernel {
    const char *name;
    int64_t tile_cols; /* a divisor of WIDEST_TILE */
    double multiplies_per_microsecond;
    bool (*is_available)(void);
    /* sums[r * sums_stride + c] += the sum over k of a[k * TILE_ROWS + r] * b[k * tile_cols + c] */
    void (*multiply)(int64_t depth, const float *a, const float *b, float *sums,
                     int64_t sums_stride);
};

extern const struct kernel kernels[];
extern const size_t kernel_count;

#endif
