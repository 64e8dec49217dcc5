/* Every compiled GEMM kernel, for host and device. A kernel fixes only what must sit in registers:
 * one consumer's tile. All else in a configuration is a launch parameter.
 *
 * X(input, form, rows, width, consumers): each consumer covers rows x width, in blocks of 64 rows.
 *   tiled    rows run along M
 *   swapped  rows run along N, so that few tokens waste little of the instruction
 *   columns  tiled, with a scale for each row of B
 *   general  columns, with operands gathered by threads instead of TMA
 *   finetiled, finecolumns  tiled and columns, for scales that change every 32 of K */
#ifndef GEMMRT_HOPPER_GEMM_KERNEL_LIST_H
#define GEMMRT_HOPPER_GEMM_KERNEL_LIST_H

#ifdef __cplusplus
#define HOPPER_CONSTEXPR __host__ __device__ constexpr
#else
#define HOPPER_CONSTEXPR static inline
#endif

typedef enum hopper_input {
    HOPPER_INPUT_half, /* f16 or bf16, accumulated by wgmma alone */
    HOPPER_INPUT_fp8,  /* each K step is scaled into fp32 registers */
    HOPPER_INPUT_scaled_half,
} hopper_input;

typedef enum hopper_form {
    HOPPER_FORM_tiled,
    HOPPER_FORM_swapped,
    HOPPER_FORM_columns,
    HOPPER_FORM_general,
    HOPPER_FORM_finetiled,
    HOPPER_FORM_finecolumns,
} hopper_form;

#define HOPPER_HALF_KERNELS(X)                                                                     \
    X(half, tiled, 64, 32, 1)                                                                      \
    X(half, tiled, 64, 64, 1)                                                                      \
    X(half, tiled, 64, 128, 1)                                                                     \
    X(half, tiled, 128, 64, 1)                                                                     \
    X(half, tiled, 64, 64, 2)                                                                      \
    X(half, tiled, 64, 96, 2)                                                                      \
    X(half, tiled, 64, 128, 2)                                                                     \
    X(half, tiled, 64, 160, 2)                                                                     \
    X(half, tiled, 64, 192, 2)                                                                     \
    X(half, tiled, 64, 208, 2)                                                                     \
    X(half, tiled, 64, 224, 2)                                                                     \
    X(half, tiled, 64, 256, 2)                                                                     \
    X(half, tiled, 64, 192, 3)                                                                     \
    X(half, tiled, 128, 128, 2)                                                                    \
    X(half, swapped, 64, 16, 1)                                                                    \
    X(half, swapped, 64, 32, 1)                                                                    \
    X(half, swapped, 64, 64, 1)                                                                    \
    X(half, swapped, 64, 80, 1)                                                                    \
    X(half, swapped, 64, 96, 2)                                                                    \
    X(half, swapped, 64, 112, 2)                                                                   \
    X(half, swapped, 64, 144, 2)                                                                   \
    X(half, swapped, 64, 176, 2)                                                                   \
    X(half, swapped, 64, 176, 3)                                                                   \
    X(half, swapped, 128, 16, 1)

#define HOPPER_FP8_KERNELS(X)                                                                      \
    X(fp8, tiled, 64, 32, 1)                                                                       \
    X(fp8, tiled, 64, 48, 1)                                                                       \
    X(fp8, tiled, 64, 64, 1)                                                                       \
    X(fp8, tiled, 64, 80, 1)                                                                       \
    X(fp8, tiled, 64, 96, 1)                                                                       \
    X(fp8, tiled, 64, 112, 1)                                                                      \
    X(fp8, tiled, 64, 128, 1)                                                                      \
    X(fp8, tiled, 64, 32, 2)                                                                       \
    X(fp8, tiled, 64, 64, 2)                                                                       \
    X(fp8, tiled, 64, 80, 2)                                                                       \
    X(fp8, tiled, 64, 96, 2)                                                                       \
    X(fp8, tiled, 64, 112, 2)                                                                      \
    X(fp8, tiled, 64, 128, 2)                                                                      \
    X(fp8, tiled, 64, 144, 2)                                                                      \
    X(fp8, tiled, 64, 160, 2)                                                                      \
    X(fp8, tiled, 64, 192, 2)                                                                      \
    X(fp8, tiled, 64, 224, 2)                                                                      \
    X(fp8, tiled, 64, 256, 2)                                                                      \
    X(fp8, tiled, 64, 96, 3)                                                                       \
    X(fp8, tiled, 64, 112, 3)                                                                      \
    X(fp8, tiled, 64, 128, 3)                                                                      \
    X(fp8, tiled, 128, 128, 2)                                                                     \
    X(fp8, swapped, 64, 16, 1)                                                                     \
    X(fp8, swapped, 64, 32, 1)                                                                     \
    X(fp8, swapped, 64, 64, 1)                                                                     \
    X(fp8, swapped, 64, 48, 1)                                                                     \
    X(fp8, swapped, 64, 80, 1)                                                                     \
    X(fp8, swapped, 64, 16, 2)                                                                     \
    X(fp8, swapped, 64, 32, 2)                                                                     \
    X(fp8, columns, 64, 32, 1)                                                                     \
    X(fp8, columns, 64, 128, 2)                                                                    \
    X(fp8, finetiled, 64, 64, 1)                                                                   \
    X(fp8, finetiled, 64, 128, 2)                                                                  \
    X(fp8, finecolumns, 64, 64, 1)                                                                 \
    X(fp8, finecolumns, 64, 96, 2)

#define HOPPER_GENERAL_KERNELS(X)                                                                  \
    X(half, general, 64, 64, 2)                                                                    \
    X(half, general, 64, 128, 2)                                                                   \
    X(fp8, general, 64, 64, 2)                                                                     \
    X(scaled_half, general, 64, 64, 2)

enum { HOPPER_FINE_BLOCK = 32 }; /* of K: one wgmma's worth of fp8 */

HOPPER_CONSTEXPR int hopper_is_fine(hopper_form form)
{
    return form == HOPPER_FORM_finetiled || form == HOPPER_FORM_finecolumns;
}

/* How many adjacent rows of B share one scale inside a kernel. */
HOPPER_CONSTEXPR int hopper_weight_group(hopper_form form, int width)
{
    if (form == HOPPER_FORM_swapped) {
        return 64;
    }
    if (form == HOPPER_FORM_finetiled) {
        return HOPPER_FINE_BLOCK;
    }
    if (form != HOPPER_FORM_tiled) {
        return 1;
    }
    return width % 128 == 0 ? 128 : width & -width;
}

/* Two CTAs of one consumer fit an SM's registers, so the next launch can set itself up early. */
HOPPER_CONSTEXPR int hopper_ctas_per_unit(int consumers)
{
    return consumers == 1 ? 2 : 1;
}

/* Small tiles reach D sooner straight from registers. */
HOPPER_CONSTEXPR int hopper_stages_stores(hopper_form form, int width)
{
    return form != HOPPER_FORM_swapped && form != HOPPER_FORM_general && width >= 64;
}

/* How many TMA stores take a warp's part of a consumer's tile. */
HOPPER_CONSTEXPR int hopper_pieces(int rows, int width)
{
    return rows / 64 * ((width + 63) / 64);
}

/* Without products to scale, there are registers in which a finished tile can wait its turn. */
HOPPER_CONSTEXPR int hopper_holds_tile(hopper_input input, int consumers)
{
    return input == HOPPER_INPUT_half && consumers < 3;
}

/* A K split needs shared memory for the whole tile in fp32. */
HOPPER_CONSTEXPR int hopper_splits_k(int rows, int width, int consumers)
{
    return rows * width * consumers <= 128 * 192;
}

/* The producer warpgroup, the consumers, and in the general kernel two that gather and shift. */
HOPPER_CONSTEXPR int hopper_threads(hopper_form form, int consumers)
{
    return 128 * (1 + consumers + (form == HOPPER_FORM_general ? 2 : 0));
}

#endif
