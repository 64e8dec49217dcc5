/* What the quantisation kernels and their launcher agree on. Compiled as C and as CUDA. */
#ifndef GEMMRT_CUDA_HOPPER_KERNELS_QUANTIZE_PARAMS_H
#define GEMMRT_CUDA_HOPPER_KERNELS_QUANTIZE_PARAMS_H

#include <gemmrt/gemmrt.h>

enum {
    QUANTIZE_MAX_THREADS = 1024,
    /* A piece is what a thread moves in one access: this many elements, or one in the general
     * kernel. */
    QUANTIZE_PIECE = 8,
    QUANTIZE_PIECES_IN_FLIGHT = 2,
    QUANTIZE_1X128_TEAM = 128 / (QUANTIZE_PIECE * QUANTIZE_PIECES_IN_FLIGHT),
};

/* Blocks too few to fill the GPU are cut into parts, and take two launches. */
typedef enum quantize_step {
    QUANTIZE_ONLY_STEP,
    QUANTIZE_MEASURE_STEP, /* writes each part's largest magnitude to `part_maxima` */
    QUANTIZE_CONVERT_STEP,
} quantize_step;

typedef struct quantize_strides {
    int64_t row;
    int64_t col;
    int64_t batch;
} quantize_strides;

/* A team of threads takes one part of a scale block at a time. The CTAs' work is `slices` equal
 * shares of each batch entry's parts, dealt round the grid. */
typedef struct quantize_params {
    const void *in;
    uint8_t *out;
    void *scale;
    const int32_t *group_starts;
    const int32_t *group_rows; /* NULL unless grouped */
    float *part_maxima;
    quantize_strides in_strides;
    quantize_strides out_strides;
    quantize_strides scale_strides;
    uint32_t rows;
    uint32_t cols;
    uint32_t batch;
    uint32_t block_rows; /* at most `rows` */
    uint32_t block_cols; /* at most `cols` */
    uint32_t row_blocks;
    uint32_t col_blocks;
    uint32_t parts;
    uint32_t slices;
    uint32_t team; /* a power of two up to a warp, or the whole CTA */
    quantize_step step;
    gemmrt_dtype out_dtype;
    float max;
    gemmrt_dtype scale_dtype;
    uint32_t flags; /* the descriptor's */
} quantize_params;

/* Each family has one kernel for each of these, named quantize_FAMILY_VARIANT. The arguments are
 * the variant, the input dtype, and whether SiLU-and-multiply is fused. */
#define QUANTIZE_VARIANTS(X)                                                                       \
    X(f32, GEMMRT_F32, 0)                                                                          \
    X(f16, GEMMRT_F16, 0)                                                                          \
    X(bf16, GEMMRT_BF16, 0)                                                                        \
    X(f32_silu, GEMMRT_F32, 1)                                                                     \
    X(f16_silu, GEMMRT_F16, 1)                                                                     \
    X(bf16_silu, GEMMRT_BF16, 1)

enum { QUANTIZE_VARIANT_COUNT = 6 };

typedef enum quantize_family {
    QUANTIZE_1X128,   /* one pass, through registers */
    QUANTIZE_BLOCKS,  /* any block of whole pieces, read twice */
    QUANTIZE_GENERAL, /* the same, an element at a time */
    QUANTIZE_FAMILY_COUNT,
} quantize_family;

#endif
