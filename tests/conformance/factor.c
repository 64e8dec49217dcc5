#include "factor.h"

#include "formats.h"
#include "harness.h"
#include "support/random.h"

#include <string.h>

/* The first few are all different, and the rest have no period that a tile could share. */
static int64_t deal(uint64_t seed, int64_t index, int64_t kinds)
{
    return index < kinds ? index : random_between(random_at(seed, (uint64_t)index), 0, kinds - 1);
}

static int64_t value_kind_of(const factor_recipe *recipe, int64_t entry, int64_t row)
{
    int64_t rows_before = recipe->layout.stride_batch != 0 ? entry * recipe->shape.rows : 0;
    return deal(recipe->source.seed, rows_before + row, recipe->value_kinds);
}

static int64_t scale_kind_of(const factor_recipe *recipe, int64_t entry, int64_t row)
{
    const gemmrt_scale *scale = &recipe->scale;
    int64_t blocks_before =
        scale->stride_batch != 0 ? entry * block_count(recipe->shape.rows, scale->block_mn) : 0;
    return deal(~recipe->source.seed, blocks_before + block_of(row, scale->block_mn),
                scale_kind_count(&recipe->source));
}

/* [value_kinds][K], in the operand's dtype. */
static const uint8_t *encode_value_kinds(const factor_recipe *recipe)
{
    gemmrt_dtype dtype = recipe->layout.dtype;
    int64_t cols = recipe->shape.cols;
    uint8_t *encoded = case_alloc((size_t)bytes_of(dtype, recipe->value_kinds * cols), 1);
    for (int64_t kind = 0; kind < recipe->value_kinds; kind++) {
        for (int64_t col = 0; col < cols; col++) {
            store_element(dtype, encoded, (kind * cols) + col,
                          pattern_value(&recipe->source, kind, col));
        }
    }
    return encoded;
}

static void write_row(const factor_recipe *recipe, factor *operand, const uint8_t *encoded,
                      int64_t entry, int64_t row)
{
    const gemmrt_matrix *layout = &recipe->layout;
    int64_t cols = recipe->shape.cols;
    gemmrt_dtype dtype = layout->dtype;
    const uint8_t *source = encoded + bytes_of(dtype, value_kind_of(recipe, entry, row) * cols);
    int64_t run = layout->packing == GEMMRT_STRIDED && layout->stride_col == 1 ? cols : 1;
    for (int64_t col = 0; col < cols; col += run) {
        memcpy(operand->values.expected + bytes_of(dtype, matrix_index(layout, entry, row, col)),
               source + bytes_of(dtype, col), (size_t)bytes_of(dtype, run));
    }
}

static void write_scales(const factor_recipe *recipe, factor *operand, int64_t entry, int64_t row)
{
    const gemmrt_scale *scale = &recipe->scale;
    int64_t kind = scale_kind_of(recipe, entry, row);
    for (int64_t block = 0; block < block_count(recipe->shape.cols, scale->block_k); block++) {
        store_element(scale->dtype, operand->scales.expected,
                      scale_index(scale, entry, row, block * scale->block_k),
                      pattern_scale(&recipe->source, kind, block));
    }
}

/* A pattern is a pair: a kind of values and a kind of scales. */
static void write_pattern(const factor_recipe *recipe, const uint8_t *encoded, int64_t pair,
                          double *pattern)
{
    int64_t cols = recipe->shape.cols;
    int64_t block_k = recipe->scale.block_k != 0 ? recipe->scale.block_k : cols;
    int64_t first = pair / scale_kind_count(&recipe->source) * cols;
    double scale = 1.0;
    for (int64_t col = 0; col < cols; col++) {
        if (col % block_k == 0) {
            scale = pattern_scale(&recipe->source, pair % scale_kind_count(&recipe->source),
                                  col / block_k);
        }
        pattern[col] = scale * load_element(recipe->layout.dtype, encoded, first + col);
    }
    if (recipe->source.quantizer.dtype != GEMMRT_DTYPE_NONE) {
        quantize_row(&recipe->source.quantizer, pattern, cols);
    }
}

static void fill_factor(factor_recipe *recipe, factor *operand)
{
    extents shape = recipe->shape;
    const row_range *active = recipe->active;
    int64_t rows = at_least_one(shape.batch) * shape.rows;
    recipe->source.cols = shape.cols;
    recipe->source.dtype = recipe->layout.dtype;
    recipe->source.scale_dtype = recipe->scale.dtype;
    if (recipe->value_kinds == 0) {
        recipe->value_kinds = value_kind_count(&recipe->source);
    }
    recipe->value_kinds = min(recipe->value_kinds, rows);
    int64_t pairs = recipe->value_kinds * scale_kind_count(&recipe->source);
    const uint8_t *encoded = encode_value_kinds(recipe);
    int32_t *patterns_until = case_alloc((size_t)pairs, sizeof(int32_t)); /* 0 while unused */
    operand->patterns = case_alloc((size_t)(min(pairs, rows) * shape.cols), sizeof(double));
    operand->pattern_of = case_alloc((size_t)rows, sizeof(int32_t));
    for (int64_t entry = 0; entry < at_least_one(shape.batch); entry++) {
        row_range range = active != NULL ? active[entry] : (row_range){0, shape.rows};
        for (int64_t row = range.begin; row < range.end; row++) {
            write_row(recipe, operand, encoded, entry, row);
            bool new_block = row == range.begin || row % at_least_one(recipe->scale.block_mn) == 0;
            if (operand->scales.bytes > 0 && new_block) {
                write_scales(recipe, operand, entry, row);
            }
            int64_t pair = (value_kind_of(recipe, entry, row) * scale_kind_count(&recipe->source)) +
                           scale_kind_of(recipe, entry, row);
            if (patterns_until[pair] == 0) {
                write_pattern(recipe, encoded, pair,
                              operand->patterns + (operand->pattern_count * shape.cols));
                patterns_until[pair] = (int32_t)++operand->pattern_count;
            }
            operand->pattern_of[(entry * shape.rows) + row] = patterns_until[pair] - 1;
        }
    }
}

static void create_buffers(const factor_recipe *recipe, factor *operand)
{
    extents shape = recipe->shape;
    gemmrt_dtype dtype = recipe->layout.dtype;
    char *scales_name = case_alloc(NAME_BYTES, 1);
    append(scales_name, NAME_BYTES, "%s's scales", recipe->name);
    operand->values = matrix_buffer(recipe->name, &recipe->layout, recipe->style, shape,
                                    recipe->loose, nan_byte(dtype));
    operand->scales = buffer_create(
        scales_name, gemmrt_scale_bytes(&recipe->scale, shape.rows, shape.cols, shape.batch),
        vector_misalignment(recipe->loose, recipe->scale.dtype), nan_byte(GEMMRT_F32),
        (buffer_windows){0});
}

/* The patterns, and so the reference, keep the checkpoint's values. */
static void fill_from_checkpoint(factor_recipe recipe, factor *operand)
{
    const factor converted = *operand;
    recipe.layout = recipe.conversion->in;
    recipe.scale = recipe.conversion->in_scale;
    create_buffers(&recipe, operand);
    fill_factor(&recipe, operand);
    int64_t inexact = -1;
    require(gemmrt_convert(recipe.conversion, operand->values.expected, operand->scales.expected,
                           converted.values.expected, converted.scales.expected, &inexact),
            "converting the weights");
    EXPECT(inexact == 0);
    operand->values = converted.values;
    operand->scales = converted.scales;
}

factor factor_create(factor_recipe recipe)
{
    factor operand = {.cols = recipe.shape.cols};
    create_buffers(&recipe, &operand);
    if (recipe.conversion != NULL) {
        fill_from_checkpoint(recipe, &operand);
    } else {
        fill_factor(&recipe, &operand);
    }
    buffer_upload(&operand.values, NULL);
    buffer_upload(&operand.scales, NULL);
    return operand;
}

const expectation *multiply_patterns(const factor *a, const factor *b)
{
    expectation *products =
        case_alloc((size_t)(a->pattern_count * b->pattern_count), sizeof *products);
    for (int64_t row = 0; row < a->pattern_count; row++) {
        for (int64_t col = 0; col < b->pattern_count; col++) {
            products[(row * b->pattern_count) + col] =
                dot_product(a->patterns + (row * a->cols), b->patterns + (col * a->cols), a->cols);
        }
    }
    return products;
}

gemmrt_convert_desc describe_preparation(gemmrt_dtype dtype, scale_style scales, extents shape)
{
    gemmrt_convert_desc desc = {
        .size = sizeof desc,
        .rows = shape.rows,
        .cols = shape.cols,
        .batch = shape.batch,
        .in = lay_out_matrix(is_fp8(dtype) ? GEMMRT_F8_E4M3FN : dtype,
                             (matrix_style){.padding = PAD_NONE}, shape),
        .in_scale = lay_out_scale(scales, shape, false),
    };
    gemmrt_status status = gemmrt_describe_conversion(test_device(), &desc);
    if (status == GEMMRT_UNSUPPORTED) {
        case_skip("the device does not claim weights in %s", gemmrt_dtype_name(dtype));
    }
    require(status, "describing the weights");
    return desc;
}
