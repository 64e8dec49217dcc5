#include "layout.h"

#include "formats.h"
#include "harness.h"

#include <inttypes.h>

#define FAR_BYTES (INT64_C(17) << 28) /* 4.25 GiB */

enum { WINDOW_MARGIN_BYTES = 256 };

static int64_t round_up_16(int64_t count)
{
    return block_count(count, 16) * 16;
}

static int64_t far_stride(gemmrt_dtype dtype, int64_t count)
{
    return round_up_16(FAR_BYTES / (int64_t)gemmrt_dtype_size(dtype) / at_least_one(count - 1));
}

static int64_t padded(int64_t length, line_padding padding)
{
    switch (padding) {
    case PAD_NONE:
        return length;
    case PAD_ODD:
        return length + 1 + (length % 2);
    case PAD_WIDE:
        return round_up_16(length) + 256;
    default:
        return round_up_16(length + 1);
    }
}

static int64_t line_count(matrix_style style, extents shape)
{
    if (style.order == COL_MAJOR) {
        return shape.cols;
    }
    return style.order == SHUFFLED ? round_up_16(shape.rows) : shape.rows;
}

static int64_t line_length(matrix_style style, extents shape)
{
    if (style.order == COL_MAJOR) {
        return shape.rows;
    }
    return style.order == SPREAD ? 2 * shape.cols : shape.cols;
}

uint8_t *row_address(uint8_t *start, const gemmrt_matrix *matrix, int64_t row)
{
    return start != NULL ? start + bytes_of(matrix->dtype, matrix_index(matrix, 0, row, 0)) : NULL;
}

uint8_t *row_scales_address(uint8_t *start, const gemmrt_scale *scale, int64_t row)
{
    return start != NULL ? start + bytes_of(scale->dtype, scale_index(scale, 0, row, 0)) : NULL;
}

gemmrt_matrix lay_out_matrix(gemmrt_dtype dtype, matrix_style style, extents shape)
{
    if (dtype == GEMMRT_DTYPE_NONE) {
        return (gemmrt_matrix){0};
    }
    if (is_4_bit(dtype)) {
        /* Its bytes are padded as those of fp8 are. */
        shape.cols /= 2;
        gemmrt_matrix bytes = lay_out_matrix(GEMMRT_F8_E4M3FN, style, shape);
        return (gemmrt_matrix){dtype, GEMMRT_STRIDED, 2 * bytes.stride_row, 1,
                               2 * bytes.stride_batch};
    }
    int64_t lines = line_count(style, shape);
    int64_t stride = style.padding == PAD_FAR_LINES
                         ? far_stride(dtype, lines)
                         : padded(line_length(style, shape), style.padding);
    gemmrt_matrix matrix = gemmrt_row_major(dtype, stride);
    if (style.order == COL_MAJOR) {
        matrix = gemmrt_col_major(dtype, stride);
    } else if (style.order == SPREAD) {
        matrix.stride_col = 2;
    } else if (style.order == SHUFFLED) {
        matrix = gemmrt_shuffled(dtype, stride);
        stride = matrix.stride_row;
    }
    if (shape.batch > 0 && !style.broadcast) {
        matrix.stride_batch = padded(lines * stride, style.padding);
        if (style.padding == PAD_FAR_BATCH) {
            matrix.stride_batch = far_stride(dtype, shape.batch);
        } else if (style.order == SHUFFLED) {
            matrix.stride_batch = lines * stride;
        }
    }
    return matrix;
}

gemmrt_scale lay_out_scale(scale_style style, extents shape, bool broadcast)
{
    if (style.dtype == GEMMRT_DTYPE_NONE) {
        return (gemmrt_scale){0};
    }
    int64_t row_blocks = block_count(shape.rows, style.block_mn);
    int64_t col_blocks = block_count(shape.cols, style.block_k);
    const int64_t strides[SCALE_ORDER_COUNT][2] = {
        [SCALES_DENSE] = {col_blocks, 1},
        [SCALES_PADDED] = {col_blocks + 3, 1},
        [SCALES_TRANSPOSED] = {1, row_blocks},
        [SCALES_TRANSPOSED_BY_4] = {1, block_count(row_blocks, 4) * 4},
        [SCALES_SPREAD] = {(2 * col_blocks) + 1, 2},
    };
    gemmrt_scale scale = {.dtype = style.dtype,
                          .block_mn = style.block_mn,
                          .block_k = style.block_k,
                          .stride_mn = strides[style.order][0],
                          .stride_k = strides[style.order][1]};
    if (shape.batch > 0 && !broadcast) {
        int64_t by_rows = row_blocks * scale.stride_mn;
        int64_t by_cols = col_blocks * scale.stride_k;
        scale.stride_batch = by_rows > by_cols ? by_rows : by_cols;
    }
    return scale;
}

/* The parts of a matrix with far lines or a far batch that hold its elements. */
static buffer_windows matrix_windows(const gemmrt_matrix *matrix, matrix_style style, extents shape)
{
    if (style.padding == PAD_FAR_BATCH) {
        int64_t bytes = gemmrt_matrix_bytes(matrix, shape.rows, shape.cols, 1);
        return (buffer_windows){bytes_of(matrix->dtype, matrix->stride_batch),
                                bytes + WINDOW_MARGIN_BYTES};
    }
    if (style.padding == PAD_FAR_LINES) {
        int64_t stride = style.order == COL_MAJOR ? matrix->stride_col : matrix->stride_row;
        return (buffer_windows){bytes_of(matrix->dtype, stride),
                                bytes_of(matrix->dtype, line_length(style, shape)) +
                                    WINDOW_MARGIN_BYTES};
    }
    return (buffer_windows){0};
}

uint32_t least_alignment(looseness loose, gemmrt_dtype dtype)
{
    return loose == LOOSE_MATRICES ? (uint32_t)at_least_one(bytes_of(dtype, 1)) : 16;
}

buffer matrix_buffer(const char *name, const gemmrt_matrix *matrix, matrix_style style,
                     extents shape, looseness loose, uint8_t poison)
{
    return buffer_create(name, gemmrt_matrix_bytes(matrix, shape.rows, shape.cols, shape.batch),
                         least_alignment(loose, matrix->dtype), poison,
                         matrix_windows(matrix, style, shape));
}

int64_t vector_misalignment(looseness loose, gemmrt_dtype dtype)
{
    return loose != LOOSE_NOTHING ? bytes_of(dtype, 1) : 0;
}

void name_matrix_style(char *name, const char *operand, matrix_style style)
{
    static const char *const orders[] = {"", ".col", ".spread", ".shuffled"};
    static const char *const paddings[] = {"", ".dense", ".odd", ".wide", ".far", ".farbatch"};
    if (style.order != ROW_MAJOR || style.padding != PAD_ALIGNED || style.broadcast) {
        append(name, NAME_BYTES, "/%s%s%s%s", operand, orders[style.order], paddings[style.padding],
               style.broadcast ? ".shared" : "");
    }
}

void name_scale_style(char *name, const char *operand, scale_style style)
{
    static const char *const orders[] = {"", ".padded", ".t", ".t4", ".spread"};
    if (style.dtype == GEMMRT_DTYPE_NONE) {
        return;
    }
    append(name, NAME_BYTES, "/%s.%" PRId64 "x%" PRId64 "%s", operand, style.block_mn,
           style.block_k, orders[style.order]);
    if (style.dtype != GEMMRT_F32) {
        append(name, NAME_BYTES, ".%s", gemmrt_dtype_name(style.dtype));
    }
}

void name_looseness(char *name, looseness loose)
{
    static const char *const words[] = {"", "/loosevectors", "/loosematrices"};
    append(name, NAME_BYTES, "%s", words[loose]);
}
