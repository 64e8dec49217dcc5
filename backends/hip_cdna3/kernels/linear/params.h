/* The argument of a projection: rows of x times the transpose of one expert's weights. A linear
 * layer is one projection, and an MoE layer two. Compiled as C and as HIP. */
#ifndef GEMMRT_HIP_CDNA3_LINEAR_PARAMS_H
#define GEMMRT_HIP_CDNA3_LINEAR_PARAMS_H

#include "../params.h"

enum {
    CDNA3_STEP_K = 128, /* how many k a step takes, whatever the dtypes */
};

/* Rows of the output that take the same weights. */
typedef struct cdna3_tile_rows {
    uint32_t expert;
    uint32_t first;
    uint32_t count; /* 0 in the list's unused entries */
    uint32_t reserved;
} cdna3_tile_rows;

/* Tiles are numbered down bands of tile rows, then across, and each XCD takes runs of them. */
typedef struct cdna3_tile_order {
    uint64_t list; /* cdna3_tile_rows [tiles_down]; 0 for all of x's rows in order */
    uint32_t items;
    uint32_t workgroups;
    uint32_t tiles_down;
    uint32_t band_log2;
    uint32_t run_log2;
    cdna3_divisor tiles_across;
    cdna3_divisor xcds;
    uint32_t reserved[3]; /* to fill one load, whose registers are then all free for the tile */
} cdna3_tile_order;

/* How activations are quantised. */
typedef struct cdna3_quantizer {
    uint64_t given_scale; /* one f32; 0 if the scales are measured */
    float max;
    uint32_t block_k;
    uint32_t pow2_scale;
    uint32_t reserved;
} cdna3_quantizer;

/* The order of the weights' gate and up rows. */
enum { CDNA3_UNGATED, CDNA3_GATE_IN_HALVES, CDNA3_GATE_INTERLEAVED };

typedef struct cdna3_activation {
    uint32_t kind;
    float alpha;
    float beta;
    float limit;
} cdna3_activation;

typedef struct cdna3_projection_output {
    cdna3_activation activation;
    cdna3_matrix values;
    cdna3_matrix scales; /* of fp8 values */
} cdna3_projection_output;

/* A kernel reads this in three parts: before it knows its tile, before its first load, and after.
 */
typedef struct cdna3_projection_params {
    cdna3_tile_order order;
    uint64_t x_rows; /* u32 for each row of the output: its row of x. 0 for the same row */
    uint32_t m;      /* rows of x */
    uint32_t n;      /* rows of the weights */
    uint32_t k;
    uint32_t x_scale_bytes;      /* from the first scale to the end of the last */
    uint32_t weight_scale_bytes; /* of one expert */
    uint32_t gate_order;
    cdna3_quantizer quantizer; /* of x in a fused kernel; else of a gated fp8 output */

    cdna3_matrix x;
    cdna3_matrix weight; /* a column of 4-bit weights is a byte, and so two k */
    cdna3_scale weight_scale;

    cdna3_scale x_scale;
    cdna3_scale column_scale; /* the weights' scales, if they are left to the epilogue */
    cdna3_matrix bias;
    cdna3_projection_output output;
} cdna3_projection_params;

#endif
