/* Every compiled kernel of the linear layer, for host and device. A kernel fixes the formats and
 * the tokens of a tile. All else in a configuration is a launch parameter.
 *
 * X(form, weights, x, run, tokens)
 *   fused    takes 16-bit x by TMA, and quantises it in shared memory
 *   chained  follows a quantiser's launch, and copies x from the workspace
 *   widened  takes 16-bit x by TMA, and widens the weights
 * `run` is how much of K is summed before scales apply. With 0 they are folded into the weights. */
#ifndef GEMMRT_HOPPER_KERNELS_LINEAR_CATALOG_H
#define GEMMRT_HOPPER_KERNELS_LINEAR_CATALOG_H

#include <stdbool.h>

#ifdef __cplusplus
#define LINEAR_CONSTEXPR __host__ __device__ constexpr
#else
#define LINEAR_CONSTEXPR static inline
#endif

typedef enum linear_form { LINEAR_fused, LINEAR_chained, LINEAR_widened } linear_form;

#define LINEAR_TO_32(X, ...) X(__VA_ARGS__, 16) X(__VA_ARGS__, 32)
#define LINEAR_TO_64(X, ...) LINEAR_TO_32(X, __VA_ARGS__) X(__VA_ARGS__, 64)
#define LINEAR_TO_128(X, ...) LINEAR_TO_64(X, __VA_ARGS__) X(__VA_ARGS__, 128)
#define LINEAR_STEPS(X, ...) LINEAR_TO_128(X, __VA_ARGS__) X(__VA_ARGS__, 96)
#define LINEAR_ENDS(X, ...) X(__VA_ARGS__, 16) X(__VA_ARGS__, 64) X(__VA_ARGS__, 128)

#define LINEAR_FP8_KERNELS(X)                                                                      \
    LINEAR_TO_64(X, fused, F8_E4M3FN, BF16, 128)                                                   \
    LINEAR_TO_64(X, fused, F8_E4M3FN, F16, 128)                                                    \
    LINEAR_TO_32(X, fused, F8_E4M3FN, BF16, 32)                                                    \
    LINEAR_TO_32(X, fused, F8_E4M3FN, F16, 32)                                                     \
    LINEAR_TO_128(X, chained, F8_E4M3FN, F8_E4M3FN, 128)                                           \
    LINEAR_TO_128(X, chained, F8_E4M3FN, F8_E4M3FN, 32)

#define LINEAR_WIDENED_KERNELS(X)                                                                  \
    LINEAR_STEPS(X, widened, F4_E2M1, BF16, 0)                                                     \
    X(widened, F4_E2M1, BF16, 0, 256)                                                              \
    LINEAR_ENDS(X, widened, F4_E2M1, F16, 32)                                                      \
    LINEAR_STEPS(X, widened, INT4, BF16, 32)                                                       \
    LINEAR_ENDS(X, widened, INT4, F16, 32)                                                         \
    LINEAR_STEPS(X, widened, INT4, BF16, 128)                                                      \
    LINEAR_ENDS(X, widened, INT4, F16, 128)                                                        \
    LINEAR_ENDS(X, widened, F8_E4M3FN, BF16, 32)                                                   \
    LINEAR_ENDS(X, widened, F8_E4M3FN, F16, 32)                                                    \
    LINEAR_STEPS(X, widened, F8_E4M3FN, BF16, 128)                                                 \
    LINEAR_ENDS(X, widened, F8_E4M3FN, F16, 128)

/* X(x, run): the first launch of the chained form. */
#define LINEAR_QUANTIZERS(X) X(BF16, 128) X(F16, 128) X(BF16, 32) X(F16, 32)

/* How many warpgroups of workers the registers allow. One more warpgroup loads. */
LINEAR_CONSTEXPR int linear_most_groups(linear_form form, int run, int tokens)
{
    if (tokens >= 128) {
        return run == 0 && tokens == 128 ? 3 : 2;
    }
    const bool scales_wide_sums = form == LINEAR_widened && run != 0 && tokens == 64;
    return form == LINEAR_chained || tokens > 64 || scales_wide_sums ? 3 : 4;
}

#endif
