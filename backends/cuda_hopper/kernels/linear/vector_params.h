/* What the host tells the vector form's kernels, and nothing else: each line of parameters that the
 * first loads need delays them. Compiled as C and as CUDA. */
#ifndef GEMMRT_HOPPER_KERNELS_LINEAR_VECTOR_PARAMS_H
#define GEMMRT_HOPPER_KERNELS_LINEAR_VECTOR_PARAMS_H

#include "cuda_hopper/kernels/linear/catalog.h"

enum {
    VECTOR_PIECE_GROUPS = 8, /* of 32 of K */
    VECTOR_PIECE = VECTOR_PIECE_GROUPS * 32,
    VECTOR_MOST_PIECES = 4, /* of a warp */
    VECTOR_MOST_WARPS = 32,
    VECTOR_REGISTERS = 56,
    VECTOR_RESIDENT_WARPS = 2048 / VECTOR_REGISTERS, /* of an SM */
    VECTOR_ROW_BYTES = VECTOR_MOST_PIECES * VECTOR_PIECE / 2,
};

/* A warp keeps its rows of weights in shared memory, and then their sums for each group of a piece.
 */
LINEAR_CONSTEXPR int vector_warp_bytes(int rows)
{
    return rows * (VECTOR_ROW_BYTES + VECTOR_PIECE_GROUPS * 4);
}

typedef struct vector_params {
    const uint8_t *weights;
    const uint8_t *scales;
    const uint8_t *x;
    uint32_t k;
    uint32_t last_row; /* the first of the last tile, which moves back to be a whole one */
    uint32_t weight_pitch;
    uint32_t scale_pitch; /* bytes; all the scales lie within 2 GiB */
    kit_divisor block_k;
    uint16_t *y;
    linear_terms bias;
    const uint8_t *next_weights;
    uint32_t next_bytes;
} vector_params;

#endif
