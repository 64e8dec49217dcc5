/* Weight preparation: its validation, what each device prefers, and conversions that only copy. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/operations.h"
#include "conversion.h"
#include "core/operations/problem.h"
#include "core/operations/scaling.h"
#include "core/runtime/runtime.h"

typedef gemmrt_convert_desc desc_type;
typedef struct conversion args_type;

enum { ROWS, COLS, BATCH };
enum { IN, IN_SCALE, INPUT_COUNT, OUT = INPUT_COUNT, OUT_SCALE, OPERAND_COUNT };

static const struct operand blank_operands[OPERAND_COUNT] = {
    [IN] = MATRIX("input", in, ROLE_QUANTIZED | ROLE_4BIT | MAY_BE_SHUFFLED, ROWS, COLS, BATCH),
    [OUT] = MATRIX("output", out, ROLE_QUANTIZED | ROLE_4BIT | MAY_BE_SHUFFLED | IS_OUTPUT, ROWS,
                   COLS, BATCH),
    [IN_SCALE] = SCALE("input scale", in_scale, ROLE_SCALE | ROLE_ABSENT, ROWS, COLS, BATCH),
    [OUT_SCALE] =
        SCALE("output scale", out_scale, ROLE_SCALE | ROLE_ABSENT | IS_OUTPUT, ROWS, COLS, BATCH),
};

static const struct sized_type sized_desc = SIZED_TYPE(gemmrt_convert_desc, out_scale);

static void copy_4bit(const struct conversion *conversion)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    for (int64_t entry = 0; entry < desc->batch; entry++) {
        for (int64_t row = 0; row < desc->rows; row++) {
            memcpy(conversion->out + matrix_index(&desc->out, entry, row, 0) / 2,
                   conversion->in + matrix_index(&desc->in, entry, row, 0) / 2,
                   (size_t)desc->cols / 2);
        }
    }
}

static void copy_row_of_scales(const struct conversion *conversion, int64_t from, int64_t to,
                               int64_t count)
{
    const gemmrt_scale *in = &conversion->desc.in_scale;
    const gemmrt_scale *out = &conversion->desc.out_scale;
    int64_t bytes = dtype_bytes(in->dtype);
    int64_t run = in->dtype == out->dtype && in->stride_k == 1 && out->stride_k == 1 ? count : 1;
    for (int64_t i = 0; i < count; i += run, from += in->stride_k, to += out->stride_k) {
        if (in->dtype == out->dtype) {
            memcpy((char *)conversion->out_scale + to * bytes,
                   (const char *)conversion->in_scale + from * bytes, (size_t)(run * bytes));
        } else {
            store_element(GEMMRT_F32, conversion->out_scale, to,
                          load_element(in->dtype, conversion->in_scale, from));
        }
    }
}

static void copy_scales(const struct conversion *conversion)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    for (int64_t entry = 0; entry < desc->batch; entry++) {
        for (int64_t row = 0; row < desc->rows; row += desc->in_scale.block_mn) {
            copy_row_of_scales(conversion, scale_index(&desc->in_scale, entry, row, 0),
                               scale_index(&desc->out_scale, entry, row, 0),
                               ceil_div(desc->cols, desc->in_scale.block_k));
        }
    }
}

static gemmrt_status convert(struct conversion *conversion)
{
    const gemmrt_convert_desc *desc = &conversion->desc;
    if (is_4bit(desc->in.dtype)) {
        copy_4bit(conversion);
    } else {
        TRY(convert_fp8(conversion));
    }
    if (desc->in.dtype == desc->out.dtype && desc->in_scale.dtype != GEMMRT_DTYPE_NONE) {
        copy_scales(conversion);
    }
    return GEMMRT_OK;
}

static gemmrt_status check_dtypes_agree(const gemmrt_convert_desc *desc)
{
    bool keeps_dtype = desc->in.dtype == desc->out.dtype;
    gemmrt_dtype scale = desc->out_scale.dtype;
    if (!keeps_dtype && (is_4bit(desc->in.dtype) || is_4bit(desc->out.dtype))) {
        return FAIL(GEMMRT_INVALID,
                    "the input is %s and the output is %s; 4-bit values keep their dtype",
                    gemmrt_dtype_name(desc->in.dtype), gemmrt_dtype_name(desc->out.dtype));
    }
    if (!has_role(scale, ROLE_MADE_SCALE | ROLE_ABSENT) &&
        !(keeps_dtype && scale == desc->in_scale.dtype)) {
        return FAIL(
            GEMMRT_INVALID,
            "the dtype of output scale is %s, which could round; set out_scale.dtype to f32",
            gemmrt_dtype_name(scale));
    }
    return GEMMRT_OK;
}

static gemmrt_status check_scales_agree(const gemmrt_convert_desc *desc)
{
    const gemmrt_scale *in = &desc->in_scale;
    const gemmrt_scale *out = &desc->out_scale;
    if ((in->dtype == GEMMRT_DTYPE_NONE) != (out->dtype == GEMMRT_DTYPE_NONE)) {
        return FAIL(GEMMRT_INVALID,
                    "only one of in_scale and out_scale is described; describe both");
    }
    if (in->dtype == GEMMRT_DTYPE_NONE && desc->in.dtype != desc->out.dtype) {
        return FAIL(GEMMRT_INVALID,
                    "a change of encoding changes the scales; describe in_scale and out_scale");
    }
    if (min(in->block_mn, desc->rows) != min(out->block_mn, desc->rows) ||
        min(in->block_k, desc->cols) != min(out->block_k, desc->cols)) {
        return FAIL(GEMMRT_INVALID,
                    "in_scale and out_scale have different blocks; give them the same ones");
    }
    return GEMMRT_OK;
}

/* The first `count` operands: the inputs alone, or all. */
static gemmrt_status check_operands(gemmrt_convert_desc *desc,
                                    struct operand operands[OPERAND_COUNT], size_t count)
{
    memcpy(operands, blank_operands, sizeof blank_operands);
    TRY(check_bits("desc.flags", desc->flags, 0));
    TRY(check_shape(desc->rows, desc->cols, &desc->batch));
    const int64_t terms[] = {desc->rows, desc->cols, desc->batch};
    TRY(canonicalize_operands(operands, count, terms, desc));
    return check_weight_scale(&operands[IN], &operands[IN_SCALE], terms, desc);
}

static gemmrt_status check_desc(gemmrt_convert_desc *desc, struct operand operands[OPERAND_COUNT])
{
    TRY(check_operands(desc, operands, OPERAND_COUNT));
    TRY(check_scales_agree(desc));
    return check_dtypes_agree(desc);
}

gemmrt_status gemmrt_convert(const gemmrt_convert_desc *desc, const void *in, const void *in_scale,
                             void *out, void *out_scale, int64_t *inexact)
{
    struct conversion conversion = {
        .in = in, .in_scale = in_scale, .out = out, .out_scale = out_scale};
    struct operand operands[OPERAND_COUNT];
    TRY(read_sized(&sized_desc, desc, &conversion.desc));
    TRY(check_desc(&conversion.desc, operands));
    if (operands[OUT].footprint.bytes > 0) {
        TRY(check_pointers(operands, OPERAND_COUNT, 1, &conversion));
        TRY(convert(&conversion));
    }
    if (inexact) {
        *inexact = conversion.inexact;
    }
    return GEMMRT_OK;
}

static gemmrt_scale dense_scale(gemmrt_dtype dtype, int64_t block_mn, int64_t block_k,
                                const gemmrt_convert_desc *desc)
{
    gemmrt_scale scale = gemmrt_scale_blocks(block_mn, block_k, desc->cols);
    scale.dtype = dtype;
    scale.stride_batch =
        desc->batch > 1 ? (block_mn ? ceil_div(desc->rows, block_mn) : 1) * scale.stride_mn : 0;
    return scale;
}

static gemmrt_matrix dense_matrix(gemmrt_dtype dtype, gemmrt_packing packing,
                                  const gemmrt_convert_desc *desc)
{
    bool is_shuffled = packing == GEMMRT_SHUFFLED;
    gemmrt_matrix matrix =
        is_shuffled ? gemmrt_shuffled(dtype, desc->cols) : gemmrt_row_major(dtype, desc->cols);
    matrix.stride_batch =
        desc->batch > 1 ? round_up(desc->rows, is_shuffled ? SHUFFLE_TILE : 1) * matrix.stride_row
                        : 0;
    return matrix;
}

/* e8m0 is a quarter of the size of f32, so it stays where the device is as quick with it. */
static gemmrt_dtype best_fp8_scale(const gemmrt_device *device, const gemmrt_convert_desc *desc)
{
    gemmrt_features fast = 0;
    bool stays =
        desc->in_scale.dtype == GEMMRT_E8M0 && desc->in.dtype == desc->out.dtype &&
        gemmrt_device_features(device, GEMMRT_OP_GEMM, desc->in.dtype, NULL, &fast) == GEMMRT_OK &&
        (fast & GEMMRT_FEATURE_SCALE_E8M0);
    return stays ? GEMMRT_E8M0 : GEMMRT_F32;
}

gemmrt_status gemmrt_describe_conversion(const gemmrt_device *device, gemmrt_convert_desc *desc)
{
    gemmrt_convert_desc step;
    struct operand operands[OPERAND_COUNT];
    TRY(require(device, "device"));
    TRY(read_sized(&sized_desc, desc, &step));
    gemmrt_convert_desc canonical = step;
    TRY(check_operands(&canonical, operands, INPUT_COUNT));
    gemmrt_dtype scale = step.in_scale.dtype;
    if (is_4bit(step.in.dtype)) {
        TRY(gemmrt_device_features(device, GEMMRT_OP_LINEAR, step.in.dtype, NULL, NULL));
        step.out = dense_matrix(step.in.dtype, GEMMRT_STRIDED, &step);
    } else if (is_fp8(device->info.native_fp8)) {
        step.out = dense_matrix(device->info.native_fp8, device->info.preferred_packing, &step);
        scale = scale == GEMMRT_DTYPE_NONE ? scale : best_fp8_scale(device, &step);
    } else {
        return FAIL(GEMMRT_UNSUPPORTED, "%s has no fp8 encoding", device->info.id);
    }
    step.out_scale = dense_scale(scale, canonical.in_scale.block_mn % GEMMRT_WHOLE_AXIS,
                                 canonical.in_scale.block_k % GEMMRT_WHOLE_AXIS, &step);
    canonical = step;
    TRY(check_desc(&canonical, operands));
    write_sized(&sized_desc, &step, desc);
    return GEMMRT_OK;
}

gemmrt_status gemmrt_describe_weights(const gemmrt_device *device, int64_t rows, int64_t cols,
                                      int64_t batch, gemmrt_dtype scale_dtype,
                                      gemmrt_convert_desc *desc)
{
    gemmrt_convert_desc step = {.size = sizeof step, .rows = rows, .cols = cols, .batch = batch};
    TRY(check_size(&sized_desc, desc));
    TRY(check_shape(rows, cols, &batch));
    if (scale_dtype == GEMMRT_DTYPE_NONE) {
        return FAIL(GEMMRT_INVALID,
                    "scale_dtype is none; give the dtype of the checkpoint's scales");
    }
    step.in = dense_matrix(GEMMRT_F8_E4M3FN, GEMMRT_STRIDED, &step);
    step.in_scale = dense_scale(scale_dtype, USUAL_BLOCK, USUAL_BLOCK, &step);
    TRY(gemmrt_describe_conversion(device, &step));
    write_sized(&sized_desc, &step, desc);
    return GEMMRT_OK;
}
