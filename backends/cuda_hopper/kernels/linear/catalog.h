/* Every compiled kernel of the linear layer, for host and device. A kernel fixes the formats and
 * the tokens of a tile. All else in a configuration is a launch parameter.
 *
 * X(form, weights, x, run, tokens)
 *   fused    takes 16-bit x by TMA, and quantises it in shared memory
 *   chained  follows a quantiser's launch, and copies x from the workspace
 *   upright  does the same, with the tokens on wgmma's 64-row side; it fixes the tile's rows
 *   widened  takes 16-bit x by TMA, and widens the weights
 *   rescaled does the same for int4, and rescales the sums in place
 *   wide     takes many tokens, and folds the scales into 4-bit weights; for int4 it follows a
 *            launch that recasts x as f16
 *   narrow   takes few tokens by TMA, and widens 4-bit weights for mma.sync
 *   vector   does the same for one token, without TMA; it fixes the tile's rows
 * `run` is how much of K is summed before scales apply. With 0 they are folded into the weights. */
#ifndef GEMMRT_HOPPER_KERNELS_LINEAR_CATALOG_H
#define GEMMRT_HOPPER_KERNELS_LINEAR_CATALOG_H

#include <stdbool.h>

#include "cuda_hopper/kernels/linear/params.h"

#ifdef __cplusplus
#define LINEAR_CONSTEXPR __host__ __device__ constexpr
#else
#define LINEAR_CONSTEXPR static inline
#endif

typedef enum linear_form {
    LINEAR_fused,
    LINEAR_chained,
    LINEAR_upright,
    LINEAR_widened,
    LINEAR_rescaled,
    LINEAR_narrow,
    LINEAR_wide,
    LINEAR_vector,
} linear_form;

LINEAR_CONSTEXPR bool linear_follows_quantizer(linear_form form)
{
    return form == LINEAR_chained || form == LINEAR_upright;
}

/* Whether a last tile of tokens that is not full has a box of its own. */
LINEAR_CONSTEXPR bool linear_shortens_tiles(linear_form form)
{
    return form == LINEAR_widened || form == LINEAR_rescaled || form == LINEAR_wide;
}

LINEAR_CONSTEXPR bool linear_recasts(linear_form form, gemmrt_dtype weights)
{
    return form == LINEAR_wide && weights == GEMMRT_INT4;
}

LINEAR_CONSTEXPR bool linear_has_two_launches(linear_form form, gemmrt_dtype weights)
{
    return linear_follows_quantizer(form) || linear_recasts(form, weights);
}

/* Counts of tokens. The FINE lists have every multiple of 16. */
#define LINEAR_TO_32(X, ...) X(__VA_ARGS__, 16) X(__VA_ARGS__, 32)
#define LINEAR_TO_64(X, ...) LINEAR_TO_32(X, __VA_ARGS__) X(__VA_ARGS__, 64)
#define LINEAR_TO_128(X, ...) LINEAR_TO_64(X, __VA_ARGS__) X(__VA_ARGS__, 128)
#define LINEAR_STEPS(X, ...) LINEAR_TO_128(X, __VA_ARGS__) X(__VA_ARGS__, 96)
#define LINEAR_FROM_160(X, ...) X(__VA_ARGS__, 160) X(__VA_ARGS__, 192) X(__VA_ARGS__, 256)
#define LINEAR_FROM_128(X, ...) X(__VA_ARGS__, 128) LINEAR_FROM_160(X, __VA_ARGS__)
#define LINEAR_8_AND_16(X, ...) X(__VA_ARGS__, 8) X(__VA_ARGS__, 16)
#define LINEAR_8_TO_32(X, ...) LINEAR_8_AND_16(X, __VA_ARGS__) X(__VA_ARGS__, 24) X(__VA_ARGS__, 32)
#define LINEAR_96_TO_128(X, ...) X(__VA_ARGS__, 96) X(__VA_ARGS__, 112) X(__VA_ARGS__, 128)
#define LINEAR_FINE_TO_128(X, ...)                                                                 \
    LINEAR_TO_64(X, __VA_ARGS__)                                                                   \
    X(__VA_ARGS__, 48) X(__VA_ARGS__, 80) LINEAR_96_TO_128(X, __VA_ARGS__)
#define LINEAR_FROM_144(X, ...)                                                                    \
    LINEAR_FROM_160(X, __VA_ARGS__) X(__VA_ARGS__, 144) X(__VA_ARGS__, 224)
#define LINEAR_FINE_FROM_144(X, ...)                                                               \
    LINEAR_FROM_144(X, __VA_ARGS__) X(__VA_ARGS__, 176) X(__VA_ARGS__, 208) X(__VA_ARGS__, 240)
#define LINEAR_FINE_FROM_96(X, ...)                                                                \
    LINEAR_96_TO_128(X, __VA_ARGS__) LINEAR_FINE_FROM_144(X, __VA_ARGS__)
#define LINEAR_ENDS(X, ...) X(__VA_ARGS__, 16) X(__VA_ARGS__, 64) X(__VA_ARGS__, 128)

#define LINEAR_FP8_KERNELS(X)                                                                      \
    LINEAR_TO_64(X, fused, F8_E4M3FN, BF16, 128)                                                   \
    LINEAR_TO_64(X, fused, F8_E4M3FN, F16, 128)                                                    \
    LINEAR_TO_32(X, fused, F8_E4M3FN, BF16, 32)                                                    \
    LINEAR_TO_32(X, fused, F8_E4M3FN, F16, 32)                                                     \
    LINEAR_TO_64(X, chained, F8_E4M3FN, F8_E4M3FN, 128)                                            \
    LINEAR_TO_128(X, chained, F8_E4M3FN, F8_E4M3FN, 32)

#define LINEAR_WIDENED_KERNELS(X)                                                                  \
    LINEAR_FINE_TO_128(X, widened, F4_E2M1, BF16, 0)                                               \
    LINEAR_FROM_144(X, widened, F4_E2M1, BF16, 0)                                                  \
    LINEAR_ENDS(X, widened, F4_E2M1, F16, 32)                                                      \
    LINEAR_FINE_TO_128(X, widened, INT4, BF16, 32)                                                 \
    LINEAR_ENDS(X, widened, INT4, F16, 32)                                                         \
    LINEAR_TO_128(X, widened, INT4, BF16, 128)                                                     \
    LINEAR_ENDS(X, widened, INT4, F16, 128)                                                        \
    LINEAR_ENDS(X, widened, F8_E4M3FN, BF16, 32)                                                   \
    LINEAR_ENDS(X, widened, F8_E4M3FN, F16, 32)                                                    \
    LINEAR_STEPS(X, widened, F8_E4M3FN, BF16, 128)                                                 \
    LINEAR_ENDS(X, widened, F8_E4M3FN, F16, 128)

#define LINEAR_RESCALED_KERNELS(X)                                                                 \
    LINEAR_FROM_128(X, rescaled, INT4, BF16, 32)                                                   \
    LINEAR_FROM_128(X, rescaled, INT4, BF16, 128)

#define LINEAR_NARROW_KERNELS(X)                                                                   \
    LINEAR_8_TO_32(X, narrow, F4_E2M1, BF16, 0)                                                    \
    LINEAR_8_AND_16(X, narrow, F4_E2M1, F16, 32)                                                   \
    LINEAR_8_TO_32(X, narrow, INT4, BF16, 32)                                                      \
    LINEAR_8_AND_16(X, narrow, INT4, F16, 32)

#define LINEAR_WIDE_KERNELS(X)                                                                     \
    LINEAR_FINE_FROM_96(X, wide, F4_E2M1, BF16, 0) LINEAR_FINE_FROM_96(X, wide, INT4, BF16, 0)

#define LINEAR_KERNELS(X)                                                                          \
    LINEAR_FP8_KERNELS(X)                                                                          \
    LINEAR_WIDENED_KERNELS(X)                                                                      \
    LINEAR_RESCALED_KERNELS(X) LINEAR_NARROW_KERNELS(X) LINEAR_WIDE_KERNELS(X)

/* X(rows): the upright kernels, each of which takes tiles of 64 and of 128 tokens. */
#define LINEAR_UPRIGHT_WIDTHS(X) X(32) X(40) X(48) X(64) X(80) X(96) X(112) X(128)

/* X(weights, x, run, rows, pieces): the vector kernels. A warp takes `pieces` of K. */
#define LINEAR_VECTOR_SPANS(X, ...) X(__VA_ARGS__, 3) X(__VA_ARGS__, 4)
#define LINEAR_VECTOR_TILES(X, ...)                                                                \
    LINEAR_VECTOR_SPANS(X, __VA_ARGS__, 2) LINEAR_VECTOR_SPANS(X, __VA_ARGS__, 4)
#define LINEAR_VECTOR_KERNELS(X)                                                                   \
    LINEAR_VECTOR_TILES(X, F4_E2M1, BF16, 0)                                                       \
    LINEAR_VECTOR_TILES(X, INT4, BF16, 32)                                                         \
    LINEAR_VECTOR_TILES(X, F4_E2M1, F16, 32) LINEAR_VECTOR_TILES(X, INT4, F16, 32)

/* X(x, run): the first launch of the chained and upright forms. */
#define LINEAR_QUANTIZERS(X) X(BF16, 128) X(F16, 128) X(BF16, 32) X(F16, 32)

/* How many warpgroups of workers the registers allow. One more warpgroup loads. The narrow
 * form's workers are single warps. */
LINEAR_CONSTEXPR int linear_most_groups(linear_form form, int run, int tokens)
{
    if (form == LINEAR_narrow) {
        return tokens > (run != 0 ? 8 : 16) ? 12 : 16;
    }
    if (form == LINEAR_upright) {
        return 2;
    }
    if (form == LINEAR_wide) {
        return tokens <= 192 ? 3 : 2;
    }
    if (tokens >= 128) {
        return (run == 0 || form == LINEAR_rescaled) && tokens <= 160 ? 3 : 2;
    }
    const bool scales_wide_sums = form == LINEAR_widened && run != 0 && tokens == 64;
    return form == LINEAR_chained || tokens > 64 || scales_wide_sums ? 3 : 4;
}

/* The upright form's tiles start on multiples of so many rows, which must share their scales. */
LINEAR_CONSTEXPR int linear_granule(int tile_rows)
{
    return tile_rows & -tile_rows;
}

/* The bytes of a block's scales, one for each granule, in the upright form's table. */
LINEAR_CONSTEXPR int linear_table_pitch(int tile_rows)
{
    return (tile_rows / linear_granule(tile_rows) + 3) / 4 * 16;
}

#endif
