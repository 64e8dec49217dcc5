/* What the host tells the kernels of an MoE layer. A pair is one of a token's choices, numbered
 * token * top_k + choice; every intermediate result has a row for each pair. */
#ifndef GEMMRT_HOPPER_MOE_PARAMS_H
#define GEMMRT_HOPPER_MOE_PARAMS_H

#include "cuda_hopper/kernels/params.h"

/* X(family, width): the compiled GEMM kernels, each for tiles of up to `width` pairs.
 *   half     16-bit weights
 *   blocks   fp8, with one scale for 16 rows and 128 of K
 *   groups   fp8, with one scale for a row and 32 of K
 *   widened  fp8 or 4-bit weights under 16-bit activations, with scales as in `groups`
 *   folded   MXFP4 under bf16, whose scales go into the widened weights exactly */
#define MOE_GEMM_KERNELS(X)                                                                        \
    X(half, 16)                                                                                    \
    X(half, 128)                                                                                   \
    X(blocks, 16)                                                                                  \
    X(blocks, 128)                                                                                 \
    X(groups, 16)                                                                                  \
    X(groups, 64)                                                                                  \
    X(widened, 16)                                                                                 \
    X(widened, 64)                                                                                 \
    X(folded, 128)

/* X(name, dtype of the weights, round): the vector kernels. Those of bf16 take f16 too. */
#define MOE_VECTOR_FORMATS(X)                                                                      \
    X(half, GEMMRT_BF16, HalfRound)                                                                \
    X(fp8, GEMMRT_F8_E4M3FN, Fp8Round)                                                             \
    X(mxfp4, GEMMRT_F4_E2M1, NibbleRound<E2m1Decoder<true>>)                                       \
    X(int4, GEMMRT_INT4, NibbleRound<Int4Decoder<true>>)

/* X(name, dtype of the weights, dtype of the inputs, decoder): the strip kernels. */
#define MOE_STRIP_FORMATS(X)                                                                       \
    X(mxfp4_bf16, GEMMRT_F4_E2M1, GEMMRT_BF16, TinyE2m1Decoder)                                    \
    X(mxfp4_f16, GEMMRT_F4_E2M1, GEMMRT_F16, E2m1Decoder<false>)                                   \
    X(int4_bf16, GEMMRT_INT4, GEMMRT_BF16, Int4Decoder<true>)                                      \
    X(int4_f16, GEMMRT_INT4, GEMMRT_F16, Int4Decoder<false>)

typedef enum moe_family {
    MOE_FAMILY_half,
    MOE_FAMILY_blocks,
    MOE_FAMILY_groups,
    MOE_FAMILY_widened,
    MOE_FAMILY_folded,
} moe_family;

enum {
    MOE_BLOCK_K = 128,
    MOE_GROUP_K = 32,
    MOE_PIECE = 16,      /* the values of a row that one thread quantises */
    MOE_PART_ROWS = 128, /* a tile has two parts of weights: gate and up, or two halves */
    MOE_NARROW = 16,     /* the least width, and the step between widths */
    MOE_CHUNK = 32,      /* the most pairs that an epilogue stages at once */
    MOE_STAGED_PAIR_BYTES = 544,
    MOE_TILE_SLOTS = 8,
    MOE_TILE_HEADER_BYTES = 32,
    MOE_BAND_TILES = 8,
    MOE_PARTIAL_SUM_BYTES = 2 * MOE_PART_ROWS * MOE_NARROW * 4,
    MOE_GEMM_THREADS = 384,
    MOE_PREPARE_THREADS = 512,
    MOE_SUM_THREADS = 256,
    MOE_SUM_COLUMNS = 8, /* of one thread */
    MOE_GENERAL_THREADS = 256,
    MOE_GENERAL_WIDTH = 8,
    MOE_VECTOR_WARPS = 16, /* at most */
    MOE_VECTOR_ROWS = 16,
    MOE_ROUND_BLOCKS = 4,
    MOE_STRIP_ROWS = 16,
    MOE_STRIP_PAIRS = 8,
    MOE_STRIP_WARPS = 16,      /* on an SM, in one CTA or several */
    MOE_STRIP_WARP_BLOCKS = 4, /* of K, at most */
    MOE_STRIP_STAGES = 2,
    MOE_STRIP_COUNTER_PITCH = 8, /* from one tile's to the next, in counters */
    MOE_STRIP_HEADER_BYTES = 128,
    MOE_STRIP_SUM_BYTES = MOE_STRIP_ROWS * MOE_STRIP_PAIRS * 4,
};

typedef struct moe_choices {
    hopper_strided ids;
    const int32_t *expert_map;
    uint32_t mapped_experts;
    uint32_t experts;
    uint32_t top_k;
    uint32_t pairs;
    kit_divisor by_top_k;
} moe_choices;

/* Up to MOE_BAND_TILES tiles of one expert, which run side by side so that they share its weights
 * in L2. The table has a copy for each of them, and then bands without pairs to its end. */
typedef struct __attribute__((aligned(16))) moe_band {
    uint32_t expert;
    uint32_t first_tile;
    uint32_t first_pair; /* of the sorted ones */
    uint32_t pairs;
} moe_band;

typedef struct moe_routing {
    moe_choices choices;
    uint32_t *sorted_pairs;
    moe_band *bands;
    uint32_t *tile_count;
    uint32_t most_tiles;
    uint32_t width; /* the most pairs in a tile */
} moe_routing;

/* Rows in the workspace. Those that a GEMM reads end in zeros, up to a multiple of MOE_BLOCK_K. */
typedef struct moe_rows {
    uint8_t *values;
    float *scales;  /* with fp8 values */
    uint64_t pitch; /* bytes */
    uint32_t scale_pitch;
    uint32_t block;
    uint32_t block_bits; /* its logarithm, where it is a power of two */
    gemmrt_dtype dtype;
    float max;
    uint32_t pow2_scale;
} moe_rows;

typedef enum moe_conversion {
    MOE_CONVERT_NOTHING,
    MOE_CONVERT_PIECES,    /* aligned 16-bit rows, to blocks of 32, 64 or 128 or to padded rows */
    MOE_CONVERT_QUANTIZED, /* aligned fp8 rows with scales of any dtype and layout */
    MOE_CONVERT_ANY,       /* any rows, to any blocks */
} moe_conversion;

typedef struct moe_prepare_params {
    moe_routing routing;
    uint32_t routers; /* the first shares of the work; the others convert rows */
    uint32_t router_pairs;
    uint32_t shares;
    uint32_t counter_count;
    uint32_t *counters; /* to be zeroed */
    moe_conversion conversion;
    uint32_t rows;
    uint32_t columns;
    uint32_t row_pieces;
    kit_divisor by_row_pieces;
    hopper_strided in;
    hopper_scale in_scale;
    moe_rows out;
} moe_prepare_params;

/* One of the two products. Part p of output o comes from weight row o * row_step + p * part_rows;
 * the gated product has two parts for each output, and the other one. */
typedef struct moe_product {
    uint32_t gated;
    uint32_t outputs;
    uint32_t row_step;
    uint32_t part_rows;
    kit_divisor by_row_pairs; /* the pairs that share a row of the input */
    hopper_strided bias;
    gemmrt_activation activation;
    float alpha;
    float beta;
    float limit;
    moe_rows out;
} moe_product;

/* An item of work is a tile of pairs times a column of outputs, over one split of K. */
typedef struct moe_schedule {
    uint32_t *claimed_items;
    uint32_t columns;
    uint32_t steps;
    uint32_t splits;
    kit_divisor by_columns;
    kit_divisor by_splits;
    uint32_t hands_over_early; /* the next launch starts on each SM that this one leaves */
    uint32_t *arrivals;        /* of a split tile's sums */
    float *partial_sums;
} moe_schedule;

typedef struct moe_shared_layout {
    uint32_t stages;
    uint32_t stage_bytes;
    uint32_t line_bytes; /* of each weight row in a stage */
    uint32_t weight_bytes;
    uint32_t scales_offset;
    uint32_t stage_scale_bytes;
    uint32_t staging_offset;
    uint32_t tiles_offset;
    uint32_t tile_bytes;
    uint32_t barriers_offset;
} moe_shared_layout;

typedef struct moe_gemm_params {
    moe_shared_layout shared;
    moe_schedule schedule;
    moe_routing routing;
    moe_product product;
    moe_rows in;
    uint32_t row_chunks; /* the input's pitch in 16 bytes */
    gemmrt_dtype weight_dtype;
    uint32_t batched; /* the experts have weights of their own */
    uint32_t last_k;
    hopper_scale step_scale; /* the weights' scale, if the main loop applies it */
    hopper_scale row_scale;  /* if the epilogue does */
    uint64_t once_policy;
    uint32_t upright; /* tiles of over 64 pairs take that form */
} moe_gemm_params;

typedef struct moe_general_params {
    moe_routing routing;
    moe_product product;
    uint32_t k;
    hopper_strided in;
    hopper_scale in_scale;
    hopper_strided weights;
    hopper_scale weight_scale;
} moe_general_params;

/* A task is MOE_VECTOR_ROWS weight rows of one pair, or in the second product of all a token's. */
typedef struct moe_vector_params {
    moe_choices choices;
    uint32_t tasks;
    uint32_t row_tasks;
    kit_divisor by_row_tasks;
    uint32_t row_bytes;
    uint32_t row_blocks;
    kit_divisor by_row_blocks;
    uint32_t task_blocks;
    uint32_t pitch;
    uint64_t expert_bytes;
    const uint8_t *weights;
    gemmrt_dtype weight_dtype;
    hopper_scale weight_scale;
    hopper_strided in;
    hopper_scale in_scale;
    moe_rows quantization; /* only its rules */
    moe_product product;
    hopper_strided topk_weights;
} moe_vector_params;

typedef struct moe_strip_weights {
    const uint8_t *values;
    uint64_t expert_bytes;
    uint32_t pitch;
    uint32_t row_bytes;
    uint32_t rows;
    uint32_t early_rows; /* that each of the gated product's CTAs prefetches */
} moe_strip_weights;

/* A strip is MOE_STRIP_ROWS whole rows of weights, for a tile of up to MOE_STRIP_PAIRS. */
typedef struct moe_strip_params {
    moe_routing routing;
    uint32_t *claims; /* a counter of strips for each tile */
    uint32_t strips;  /* of a tile */
    uint32_t stage_bytes;
    uint32_t stage_pitch;
    kit_divisor by_ctas;
    uint32_t strip_outputs;
    uint32_t half_rows; /* from a weight row in a strip's first half to its like in the second */
    uint32_t k;
    moe_strip_weights weights;
    moe_strip_weights next_weights; /* in the gated product, the down one's */
    hopper_scale scale;
    hopper_strided in;
    moe_product product;
} moe_strip_params;

typedef struct moe_sum_params {
    moe_choices choices;
    hopper_strided topk_weights;
    moe_rows in;
    hopper_strided y;
    uint32_t tokens;
    uint32_t hidden;
    uint32_t row_segments; /* of one warp each */
    kit_divisor by_row_segments;
} moe_sum_params;

#endif
