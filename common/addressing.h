/* Where the API's layouts put an element, counted in elements, for host code. */
#ifndef GEMMRT_COMMON_ADDRESSING_H
#define GEMMRT_COMMON_ADDRESSING_H

#include <gemmrt/gemmrt.h>

/* The rows, and the columns, of a tile of GEMMRT_SHUFFLED. */
#define SHUFFLE_TILE INT64_C(16)

static inline int64_t matrix_index(const gemmrt_matrix *matrix, int64_t entry, int64_t row,
                                   int64_t col)
{
    int64_t first = entry * matrix->stride_batch;
    if (matrix->packing == GEMMRT_SHUFFLED) {
        int64_t tile_row = row % SHUFFLE_TILE;
        int64_t tile_col = col % SHUFFLE_TILE;
        return first + (row - tile_row) * matrix->stride_row +
               (col - tile_col + tile_row) * SHUFFLE_TILE + tile_col;
    }
    return first + row * matrix->stride_row + col * matrix->stride_col;
}

/* The scale of element (row, col). The layout is canonical: its blocks are not 0. */
static inline int64_t scale_index(const gemmrt_scale *scale, int64_t entry, int64_t row,
                                  int64_t col)
{
    return entry * scale->stride_batch + row / scale->block_mn * scale->stride_mn +
           col / scale->block_k * scale->stride_k;
}

#endif
