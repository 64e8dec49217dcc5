#include "kernels.h"

#include "common/integer_math.h"

#include <math.h>
#include <string.h>

#define UNROLLED _Pragma("GCC unroll 32")

/* A tile of TILE_ROWS rows of `vectors` vectors, which stays in registers. */
#define DEFINE_MULTIPLY(name, vector, vectors, broadcast, multiply_add)                            \
    static void name(int64_t depth, const float *a, const float *b, float *sums,                   \
                     int64_t sums_stride)                                                          \
    {                                                                                              \
        const int64_t lanes = sizeof(vector) / sizeof *a;                                          \
        vector tile[TILE_ROWS][vectors];                                                           \
        UNROLLED for (int64_t i = 0; i < TILE_ROWS * (vectors); i++)                               \
        {                                                                                          \
            int64_t row = i / (vectors), part = i % (vectors);                                     \
            vector loaded;                                                                         \
            memcpy(&loaded, sums + row * sums_stride + part * lanes, sizeof loaded);               \
            tile[row][part] = loaded;                                                              \
        }                                                                                          \
        for (int64_t k = 0; k < depth; k++, a += TILE_ROWS, b += lanes * (vectors)) {              \
            UNROLLED for (int64_t i = 0; i < TILE_ROWS * (vectors); i++)                           \
            {                                                                                      \
                int64_t row = i / (vectors), part = i % (vectors);                                 \
                vector weights;                                                                    \
                memcpy(&weights, b + part * lanes, sizeof weights);                                \
                tile[row][part] = multiply_add(broadcast(a[row]), weights, tile[row][part]);       \
            }                                                                                      \
        }                                                                                          \
        UNROLLED for (int64_t i = 0; i < TILE_ROWS * (vectors); i++)                               \
        {                                                                                          \
            int64_t row = i / (vectors), part = i % (vectors);                                     \
            vector stored = tile[row][part];                                                       \
            memcpy(sums + row * sums_stride + part * lanes, &stored, sizeof stored);               \
        }                                                                                          \
    }

#if defined(__x86_64__)
#include <immintrin.h>

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

__attribute__((target("avx512f"))) DEFINE_MULTIPLY(multiply_avx512, __m512, 4, _mm512_set1_ps,
                                                   _mm512_fmadd_ps)

    __attribute__((target("avx2,fma")))
    DEFINE_MULTIPLY(multiply_avx2, __m256, 2, _mm256_set1_ps, _mm256_fmadd_ps)
#endif

#define PORTABLE_TILE_COLS 16

        static bool always(void)
{
    return true;
}

/* Compilers vectorise this where fused multiply-add is part of the base instruction set. */
static void multiply_portable(int64_t depth, const float *restrict a, const float *restrict b,
                              float *restrict sums, int64_t sums_stride)
{
    for (int64_t k = 0; k < depth; k++, a += TILE_ROWS, b += PORTABLE_TILE_COLS) {
        for (int64_t row = 0; row < TILE_ROWS; row++) {
            float *line = sums + row * sums_stride;
            for (int64_t col = 0; col < PORTABLE_TILE_COLS; col++) {
                line[col] = fmaf(a[row], b[col], line[col]);
            }
        }
    }
}

const struct kernel kernels[] = {
#if defined(__x86_64__)
    {"avx512_6x64", 64, 60e3, has_avx512, multiply_avx512},
    {"avx2_6x16", 16, 35e3, has_avx2, multiply_avx2},
#endif
    {"portable_6x16", PORTABLE_TILE_COLS, 1e3, always, multiply_portable},
};

const size_t kernel_count = COUNT_OF(kernels);
