#include "layout.h"

#include "common/addressing.h"
#include "common/integer_math.h"
#include "core/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define EXTENT_LIMIT (INT64_C(1) << 31)
/* An only row is given a stride that suits any kernel: 16 elements are 16 bytes or a multiple. */
#define ONLY_ROW_MULTIPLE 16

struct shape {
    int64_t rows;
    int64_t cols;
    int64_t batch;
};

gemmrt_status check_extent(const char *name, int64_t extent)
{
    if (extent < 0 || extent >= EXTENT_LIMIT) {
        return FAIL(GEMMRT_INVALID, "%s is %" PRId64 "; an extent must be from 0 to 2^31 - 1", name,
                    extent);
    }
    return GEMMRT_OK;
}

gemmrt_status check_shape(int64_t rows, int64_t cols, int64_t *batch)
{
    TRY(check_extent("rows", rows));
    TRY(check_extent("cols", cols));
    TRY(check_extent("batch", *batch));
    *batch = max(*batch, 1);
    return GEMMRT_OK;
}

static gemmrt_status check_dtype(const struct operand *operand, gemmrt_dtype dtype)
{
    if (has_role(dtype, operand->traits)) {
        return GEMMRT_OK;
    }
    char choices[FORMAT_COUNT * 16] = "";
    size_t length = 0;
    for (int choice = FORMAT_COUNT - 1; choice >= GEMMRT_DTYPE_NONE; choice--) {
        if (has_role((gemmrt_dtype)choice, operand->traits)) {
            length += (size_t)snprintf(choices + length, sizeof choices - length, "%s%s",
                                       length ? ", " : "", gemmrt_dtype_name((gemmrt_dtype)choice));
        }
    }
    return FAIL(GEMMRT_INVALID, "the dtype of %s is %s; set %s.dtype to one of: %s", operand->name,
                gemmrt_dtype_name(dtype), operand->field, choices);
}

/* The stride of an axis without a second element is ignored, and becomes 0. */
static gemmrt_status read_axis(struct operand *operand, int axis, int64_t extent, int64_t *stride,
                               const char *stride_name)
{
    if (extent <= 1) {
        *stride = 0;
    }
    if (*stride < 0) {
        return FAIL(GEMMRT_INVALID, "%s of %s is %" PRId64 "; a stride must not be negative",
                    stride_name, operand->name, *stride);
    }
    operand->footprint.axes[axis] = (struct axis){extent, *stride};
    return GEMMRT_OK;
}

static gemmrt_status check_footprint(struct operand *operand, gemmrt_dtype dtype)
{
    operand->footprint.element_bytes = max(dtype_bytes(dtype), 1);
    if (!measure_footprint(&operand->footprint)) {
        return FAIL(GEMMRT_INVALID,
                    "the size of %s overflows: it spans more than 2^60 bytes; check its extents "
                    "and strides, which count elements",
                    operand->name);
    }
    if (!(operand->traits & IS_OUTPUT)) {
        return GEMMRT_OK;
    }
    struct footprint written = operand->footprint;
    const struct axis *axes = operand->footprint.axes;
    if ((operand->traits & IS_GROUPED) && axes[AXIS_BATCH].stride == 0) {
        written.axes[AXIS_BATCH].extent = 1;
    }
    if (overlaps_itself(&written)) {
        return FAIL(GEMMRT_INVALID,
                    "%s overlaps itself: %" PRId64 " rows, %" PRId64 " columns and a batch of "
                    "%" PRId64 " have the strides %" PRId64 ", %" PRId64 " and %" PRId64
                    "; give each element of an output its own place",
                    operand->name, axes[AXIS_ROW].extent, axes[AXIS_COL].extent,
                    axes[AXIS_BATCH].extent, axes[AXIS_ROW].stride, axes[AXIS_COL].stride,
                    axes[AXIS_BATCH].stride);
    }
    return GEMMRT_OK;
}

/* Recounts the axes of a 4-bit matrix in bytes, on which each of its rows must begin. */
static gemmrt_status pair_nibbles(struct operand *operand, gemmrt_dtype dtype)
{
    struct axis *axes = operand->footprint.axes;
    if ((axes[AXIS_COL].extent > 1 && axes[AXIS_COL].stride != 1) ||
        axes[AXIS_ROW].stride % 2 != 0 || axes[AXIS_BATCH].stride % 2 != 0) {
        return FAIL(GEMMRT_INVALID,
                    "%s is %s with stride_col %" PRId64 ", stride_row %" PRId64
                    " and stride_batch %" PRId64
                    "; two columns share a byte, so it needs 1 and two even strides, in elements",
                    operand->name, gemmrt_dtype_name(dtype), axes[AXIS_COL].stride,
                    axes[AXIS_ROW].stride, axes[AXIS_BATCH].stride);
    }
    axes[AXIS_COL].extent = ceil_div(axes[AXIS_COL].extent, 2);
    axes[AXIS_ROW].stride /= 2;
    axes[AXIS_BATCH].stride /= 2;
    return GEMMRT_OK;
}

static gemmrt_status canonicalize_strided(struct operand *operand, gemmrt_matrix *matrix,
                                          struct shape shape)
{
    TRY(read_axis(operand, AXIS_ROW, shape.rows, &matrix->stride_row, "stride_row"));
    TRY(read_axis(operand, AXIS_COL, shape.cols, &matrix->stride_col, "stride_col"));
    if (is_4bit(matrix->dtype)) {
        TRY(pair_nibbles(operand, matrix->dtype));
    }
    TRY(check_footprint(operand, matrix->dtype));
    if (operand->footprint.bytes == 0) {
        *matrix = gemmrt_row_major(matrix->dtype, 0);
        return GEMMRT_OK;
    }
    if (shape.cols == 1) {
        matrix->stride_col = 1;
    }
    if (shape.rows == 1) {
        matrix->stride_row = round_up(shape.cols * max(matrix->stride_col, 1), ONLY_ROW_MULTIPLE);
    }
    return GEMMRT_OK;
}

static gemmrt_status canonicalize_shuffled(struct operand *operand, gemmrt_matrix *matrix,
                                           struct shape shape)
{
    if (!(operand->traits & MAY_BE_SHUFFLED) || !is_fp8(matrix->dtype)) {
        return FAIL(GEMMRT_INVALID,
                    "%s is shuffled, which only fp8 weights may be; use GEMMRT_STRIDED",
                    operand->name);
    }
    if (shape.cols <= 1) {
        matrix->stride_col = 1;
    }
    int64_t band_stride = 0;
    if (matrix->stride_col != 1 || matrix->stride_row < shape.cols ||
        matrix->stride_row % SHUFFLE_TILE != 0 ||
        __builtin_mul_overflow(matrix->stride_row, SHUFFLE_TILE, &band_stride)) {
        return FAIL(GEMMRT_INVALID,
                    "shuffled %s has stride_row %" PRId64 " and stride_col %" PRId64
                    "; it needs a multiple of 16 that covers its %" PRId64 " columns, and 1",
                    operand->name, matrix->stride_row, matrix->stride_col, shape.cols);
    }
    /* A band of 16 rows is one run of whole tiles. */
    struct axis *axes = operand->footprint.axes;
    axes[AXIS_ROW] = (struct axis){ceil_div(shape.rows, SHUFFLE_TILE), band_stride};
    axes[AXIS_COL] = (struct axis){round_up(shape.cols, SHUFFLE_TILE) * SHUFFLE_TILE, 1};
    return check_footprint(operand, matrix->dtype);
}

static gemmrt_status canonicalize_matrix(struct operand *operand, gemmrt_matrix *matrix,
                                         struct shape shape)
{
    TRY(check_dtype(operand, matrix->dtype));
    if (matrix->dtype == GEMMRT_DTYPE_NONE) {
        memset(matrix, 0, sizeof *matrix);
        return GEMMRT_OK;
    }
    TRY(read_axis(operand, AXIS_BATCH, shape.batch, &matrix->stride_batch, "stride_batch"));
    switch (matrix->packing) {
    case GEMMRT_STRIDED:
        return canonicalize_strided(operand, matrix, shape);
    case GEMMRT_SHUFFLED:
        return canonicalize_shuffled(operand, matrix, shape);
    }
    return FAIL(GEMMRT_INVALID, "the packing of %s is %d; use GEMMRT_STRIDED or GEMMRT_SHUFFLED",
                operand->name, (int)matrix->packing);
}

static int64_t canonical_block(int64_t block)
{
    return block == 0 ? GEMMRT_WHOLE_AXIS : min(block, GEMMRT_WHOLE_AXIS);
}

static gemmrt_status canonicalize_scale(struct operand *operand, gemmrt_scale *scale,
                                        struct shape shape)
{
    TRY(check_dtype(operand, scale->dtype));
    if (scale->reserved != 0) {
        return FAIL(GEMMRT_INVALID, "%s.reserved is %u; set it to 0", operand->field,
                    scale->reserved);
    }
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        memset(scale, 0, sizeof *scale);
        return GEMMRT_OK;
    }
    if (scale->block_mn < 0 || scale->block_k < 0) {
        return FAIL(GEMMRT_INVALID,
                    "%s has blocks of %" PRId64 "x%" PRId64
                    "; a block must be positive, or 0 for the whole axis",
                    operand->name, scale->block_mn, scale->block_k);
    }
    scale->block_mn = canonical_block(scale->block_mn);
    scale->block_k = canonical_block(scale->block_k);
    TRY(read_axis(operand, AXIS_ROW, ceil_div(shape.rows, scale->block_mn), &scale->stride_mn,
                  "stride_mn"));
    TRY(read_axis(operand, AXIS_COL, ceil_div(shape.cols, scale->block_k), &scale->stride_k,
                  "stride_k"));
    TRY(read_axis(operand, AXIS_BATCH, shape.batch, &scale->stride_batch, "stride_batch"));
    return check_footprint(operand, scale->dtype);
}

gemmrt_status canonicalize_operands(struct operand *operands, size_t count, const int64_t *terms,
                                    void *desc)
{
    for (struct operand *operand = operands; operand < operands + count; operand++) {
        const int *axes = operand->axes;
        struct shape shape = {terms[axes[AXIS_ROW]], terms[axes[AXIS_COL]],
                              terms[axes[AXIS_BATCH]]};
        void *layout = (char *)desc + operand->layout_offset;
        if (operand->traits & IS_MATRIX) {
            TRY(canonicalize_matrix(operand, layout, shape));
        } else if (operand->traits & IS_SCALE) {
            TRY(canonicalize_scale(operand, layout, shape));
        } else if (shape.rows > 0) {
            operand->footprint = array_footprint(shape.rows, sizeof(int32_t));
        }
    }
    return GEMMRT_OK;
}

int64_t gemmrt_matrix_bytes(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, int64_t batch)
{
    if (require(matrix, "matrix") != GEMMRT_OK || check_shape(rows, cols, &batch) != GEMMRT_OK) {
        return -1;
    }
    struct operand operand = {"the matrix", "matrix", .traits = ANY_ROLE | MAY_BE_SHUFFLED};
    gemmrt_matrix copy = *matrix;
    struct shape shape = {rows, cols, batch};
    return canonicalize_matrix(&operand, &copy, shape) == GEMMRT_OK ? operand.footprint.bytes : -1;
}

int64_t gemmrt_scale_bytes(const gemmrt_scale *scale, int64_t rows, int64_t cols, int64_t batch)
{
    if (require(scale, "scale") != GEMMRT_OK || check_shape(rows, cols, &batch) != GEMMRT_OK) {
        return -1;
    }
    struct operand operand = {"the scale", "scale", .traits = ROLE_ABSENT | ROLE_SCALE};
    gemmrt_scale copy = *scale;
    struct shape shape = {rows, cols, batch};
    return canonicalize_scale(&operand, &copy, shape) == GEMMRT_OK ? operand.footprint.bytes : -1;
}

size_t gemmrt_dtype_bits(gemmrt_dtype dtype)
{
    return (size_t)dtype_bits(dtype);
}

size_t gemmrt_dtype_size(gemmrt_dtype dtype)
{
    return (size_t)dtype_bytes(dtype);
}

const char *gemmrt_dtype_name(gemmrt_dtype dtype)
{
    return format_of(dtype)->name;
}
