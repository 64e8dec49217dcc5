/* Ways to lay out matrices and scales, and where their elements then lie. */
#ifndef CONFORMANCE_LAYOUT_H
#define CONFORMANCE_LAYOUT_H

#include "buffer.h"
#include "common/integer_math.h"

enum { NAME_BYTES = 256 };

typedef enum element_order {
    ROW_MAJOR,
    COL_MAJOR,
    SPREAD, /* neither stride is 1 */
    SHUFFLED,
} element_order;

/* What lies between one row (or column) and the next. */
typedef enum line_padding {
    PAD_ALIGNED, /* 1 to 16 elements, to a multiple of 16 */
    PAD_NONE,
    PAD_ODD,       /* to an odd stride */
    PAD_WIDE,      /* 256 elements or more */
    PAD_FAR_LINES, /* so much that the last line is over 4 GiB from the first */
    PAD_FAR_BATCH, /* the same between the matrices of a batch */
} line_padding;

typedef struct matrix_style {
    element_order order;
    line_padding padding;
    bool broadcast; /* one matrix for the whole batch */
} matrix_style;

typedef enum scale_order {
    SCALES_DENSE,
    SCALES_PADDED,
    SCALES_TRANSPOSED,
    SCALES_TRANSPOSED_BY_4, /* each K block's scales start at a multiple of 4 */
    SCALES_SPREAD,
    SCALE_ORDER_COUNT,
} scale_order;

typedef struct scale_style {
    gemmrt_dtype dtype;
    int64_t block_mn;
    int64_t block_k;
    scale_order order;
} scale_style;

/* The extents of an operand; `batch` is 0 for an unbatched one. */
typedef struct extents {
    int64_t rows;
    int64_t cols;
    int64_t batch;
} extents;

typedef struct row_range {
    int64_t begin;
    int64_t end;
} row_range;

/* Which pointers have only their element's alignment. */
typedef enum looseness {
    LOOSE_NOTHING,
    LOOSE_VECTORS,  /* scales, biases and routing */
    LOOSE_MATRICES, /* and the matrices too */
} looseness;

static inline int64_t at_least_one(int64_t count)
{
    return count > 1 ? count : 1;
}

static inline int64_t block_of(int64_t index, int64_t block)
{
    return block == 0 ? 0 : index / block;
}

static inline int64_t block_count(int64_t extent, int64_t block)
{
    return block == 0 ? 1 : (extent + block - 1) / block;
}

/* The block that starts at `begin`, on an axis that stops at `end`. */
static inline row_range block_from(int64_t begin, int64_t block, int64_t end)
{
    return (row_range){begin, block != 0 && begin + block < end ? begin + block : end};
}

static inline int64_t matrix_index(const gemmrt_matrix *matrix, int64_t entry, int64_t row,
                                   int64_t col)
{
    int64_t start = entry * matrix->stride_batch;
    if (matrix->packing == GEMMRT_SHUFFLED) {
        return start + (row / 16 * 16 * matrix->stride_row) + (col / 16 * 256) + (row % 16 * 16) +
               (col % 16);
    }
    return start + (row * matrix->stride_row) + (col * matrix->stride_col);
}

/* Of the scale of element (row, col). */
static inline int64_t scale_index(const gemmrt_scale *scale, int64_t entry, int64_t row,
                                  int64_t col)
{
    return (entry * scale->stride_batch) + (block_of(row, scale->block_mn) * scale->stride_mn) +
           (block_of(col, scale->block_k) * scale->stride_k);
}

/* Where a row of the first entry, or its scales, begin. NULL for an absent operand. */
uint8_t *row_address(uint8_t *start, const gemmrt_matrix *matrix, int64_t row);
uint8_t *row_scales_address(uint8_t *start, const gemmrt_scale *scale, int64_t row);

/* An absent operand, of GEMMRT_DTYPE_NONE, gets a zero layout. */
gemmrt_matrix lay_out_matrix(gemmrt_dtype dtype, matrix_style style, extents shape);
gemmrt_scale lay_out_scale(scale_style style, extents shape, bool broadcast);

/* A matrix starts as little aligned as the case allows. */
buffer matrix_buffer(const char *name, const gemmrt_matrix *matrix, matrix_style style,
                     extents shape, looseness loose, uint8_t poison);

/* The plan option that goes with it, where `dtype` is the narrowest among the matrices. */
uint32_t least_alignment(looseness loose, gemmrt_dtype dtype);

/* How far past a 256-byte boundary scales, a bias or routing start. */
int64_t vector_misalignment(looseness loose, gemmrt_dtype dtype);

/* These add to a case's name, in a buffer of NAME_BYTES, whatever is not the default. */
void name_matrix_style(char *name, const char *operand, matrix_style style);
void name_scale_style(char *name, const char *operand, scale_style style);
void name_looseness(char *name, looseness loose);

#endif
