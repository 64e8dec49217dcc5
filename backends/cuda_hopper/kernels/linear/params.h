/* What the host tells the kernels of the linear layer. Compiled as C and as CUDA. */
#ifndef GEMMRT_HOPPER_KERNELS_LINEAR_PARAMS_H
#define GEMMRT_HOPPER_KERNELS_LINEAR_PARAMS_H

#include "cuda_hopper/kernels/params.h"

enum {
    LINEAR_BLOCK = 128, /* elements of K in a stage */
    LINEAR_GROUP_ROWS = 64,
    LINEAR_GROUP_THREADS = 128,
    LINEAR_MAX_GROUPS = 4,
    LINEAR_MAX_STAGES = 28,
    LINEAR_FIRST_STAGES = 2,
    LINEAR_QUANTIZER_THREADS = 256,
    LINEAR_TEAM = 8, /* lanes that quantise a token's block together */
    LINEAR_MAX_QUANTIZED_TOKENS = 64,
    LINEAR_PARKING_PADDING = 4, /* floats after a token's sums, to spread them over the banks */
    LINEAR_MOST_ROUTED_TOKENS = 32,
    LINEAR_STRIP = 16, /* a warp's rows of an MMA */

    LINEAR_NARROW_ROWS = 2 * LINEAR_STRIP, /* of a warp */
    LINEAR_GENERAL_THREADS = 256,
    LINEAR_GENERAL_TOKENS = 8,

    /* Shared memory starts with these. The host lays out what follows the ring. */
    LINEAR_WEIGHTS_FULL = 0, /* a barrier for each stage, as are the next two */
    LINEAR_TOKENS_FULL = LINEAR_WEIGHTS_FULL + LINEAR_MAX_STAGES * 8,
    LINEAR_STAGE_EMPTY = LINEAR_TOKENS_FULL + LINEAR_MAX_STAGES * 8,
    LINEAR_INBOX_FULL = LINEAR_STAGE_EMPTY + LINEAR_MAX_STAGES * 8,
    LINEAR_TABLE_FULL = LINEAR_INBOX_FULL + 8,
    LINEAR_TOKEN_SCALES = 768,
    LINEAR_RING = LINEAR_TOKEN_SCALES + LINEAR_MAX_QUANTIZED_TOKENS * 4,
};

/* A value for each block of the weights: their scales, or the bias. */
typedef struct linear_terms {
    const uint8_t *data;
    int64_t stride_row; /* bytes */
    int64_t stride_k;
    kit_divisor block_rows;
    kit_divisor block_k;
    gemmrt_dtype dtype;
    uint32_t bytes; /* of each; 0 if absent */
} linear_terms;

typedef struct linear_matrix {
    uint8_t *data;
    int64_t stride_row; /* bytes */
    int64_t stride_col; /* bytes, but 1 for 4-bit values */
    gemmrt_dtype dtype;
} linear_matrix;

typedef enum linear_x_scales {
    LINEAR_SCALE_EACH_BLOCK,
    LINEAR_SCALE_EACH_TOKEN,
    LINEAR_SCALE_GIVEN,
} linear_x_scales;

/* The workspace has a record for each block of a tile: swizzled rows of 128 codes, then scales. */
typedef struct linear_quantization {
    linear_x_scales scales;
    uint32_t token_bits; /* a CTA takes 2 ^ this tokens */
    uint32_t block_k;    /* of x that shares a scale: 32, 64 or 128 */
    float max;
    uint32_t scale_mask; /* of the bits that a scale may have */
    const float *given_scale;
    uint8_t *workspace;
    uint32_t tile_token_bits; /* these two are for the quantiser's own launch */
    uint32_t cta_blocks;
} linear_quantization;

typedef enum linear_store {
    LINEAR_STORE_STAGED, /* nothing is left to add up, and y takes eight 16-bit values at once */
    LINEAR_STORE_QUADS,  /* y takes four 16-bit values at once */
    LINEAR_STORE_ROUTED, /* the same, and a CTA has one tile, with a quad at most for each thread */
    LINEAR_STORE_FLOAT_QUADS,
    LINEAR_STORE_SINGLES,
} linear_store;

typedef struct linear_stream {
    uint32_t bytes;        /* that come into a stage */
    uint16_t first_stages; /* at least 1; no more than a split has, or may be in flight */
    uint16_t in_flight;    /* at most all the stages */
    uint32_t paired;       /* 1 to send for two blocks at a time, which memory serves faster */
} linear_stream;

/* The grid is K splits (one cluster) by token tiles by row tiles, and strides over the last two.
 * What the first load needs comes first, since each line of these costs a cache miss. */
typedef struct linear_params {
    uint32_t stages;
    uint32_t stage_bytes;
    uint32_t split_blocks;  /* in the narrow form, pairs of blocks */
    uint32_t longer_splits; /* the first so many have one more block */
    uint32_t tile_rows;
    uint32_t tile_tokens;
    uint64_t weight_policy;
    linear_stream weights;
    linear_stream tokens;
    uint32_t tokens_offset; /* in a stage */
    linear_store store;
    uint32_t row_groups; /* 64 rows; in the upright form 64 tokens, in the narrow one 32 rows */
    uint32_t splits;
    uint32_t m;
    uint32_t n;
    uint32_t k;
    uint32_t turns;        /* sets of row groups that take blocks in turn */
    uint32_t early_rows;   /* whose first lines are prefetched */
    uint32_t early_blocks; /* that the quantiser prefetches for a CTA */
    uint32_t zero;         /* which the compiler cannot know */
    kit_divisor by_row_groups;
    linear_matrix weight;
    linear_matrix x;
    uint32_t tables_offset;
    uint32_t table_rows;    /* of the scales that a loader brings */
    uint32_t table_entries; /* 0 if the workers bring their own */
    kit_divisor by_table_rows;
    uint32_t token_scales_offset;
    uint32_t token_scales_pitch; /* from one stage's to the next */
    kit_divisor by_splits;
    linear_quantization quantization;
    linear_terms scale;
    linear_terms bias;
    linear_matrix y;
    uint32_t sums_offset; /* LINEAR_RING if the sums take the place of the stages */
    uint32_t inbox_offset;
    uint32_t early_ctas;     /* of the product, for which the quantiser prefetches */
    uint32_t scales_columns; /* the upright form applies the weights' scales at the end */
    uint32_t next_bytes;
    const uint8_t *next_weights;
    uint32_t shuffled;    /* for the general kernel */
    uint32_t short_token; /* the first of the tile that takes `short_x`; M if none does */
    uint32_t short_bytes; /* of its tokens in a stage */
} linear_params;

typedef struct linear_maps {
    CUtensorMap weight;
    CUtensorMap x;
    CUtensorMap short_x; /* TMA would fill in absent tokens more slowly than it loads real ones */
} linear_maps;

#endif
