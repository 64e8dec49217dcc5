#include "factor.h"

#include "formats.h"
#include "support/random.h"

#include <math.h>
#include <string.h>

/* A pattern is a pair: a kind of values and a kind of scales. */
enum {
    UNSCALED_VALUE_KINDS = 127,
    SCALED_VALUE_KINDS = 31,
    SCALE_KINDS = 5,
    CODE_KINDS = 256,
    SPECIAL_PERIOD = 16,
};

typedef struct factor_recipe {
    const gemm_spec *spec;
    factor_side side;
    const gemmrt_matrix *layout;
    const gemmrt_scale *scale;
    extents shape;
    uint64_t seed;
    bool one_code_per_row;
    int64_t value_kinds;
    int64_t scale_kinds;
} factor_recipe;

int64_t matrix_misalignment(const gemm_spec *spec, gemmrt_dtype dtype)
{
    return spec->loose_matrices ? (int64_t)gemmrt_dtype_size(dtype) : 16;
}

int64_t vector_misalignment(const gemm_spec *spec, gemmrt_dtype dtype)
{
    return spec->loose_vectors ? (int64_t)gemmrt_dtype_size(dtype) : 0;
}

/* The first few are all different, and the rest have no period that a tile could share. */
static int64_t deal(uint64_t seed, int64_t index, int64_t kinds)
{
    return index < kinds ? index : random_between(random_at(seed, (uint64_t)index), 0, kinds - 1);
}

static double code_value(gemmrt_dtype dtype, int64_t kind, uint64_t bits)
{
    if (is_fp8(dtype)) {
        return decode(dtype, (uint32_t)kind);
    }
    if (dtype == GEMMRT_F16) {
        return decode(dtype, (uint32_t)(kind << 8U) | (uint32_t)(bits & 0xFFU));
    }
    return ldexp(random_normal(bits), (int)(kind / 2) - 64);
}

static double value_at(const factor_recipe *recipe, int64_t kind, int64_t col)
{
    const gemm_spec *spec = recipe->spec;
    uint64_t kind_seed = random_at(recipe->seed, (uint64_t)kind);
    uint64_t bits = random_at(kind_seed, (uint64_t)col);
    if (recipe->one_code_per_row) {
        return col == kind % spec->k ? code_value(recipe->layout->dtype, kind, bits) : 0.0;
    }
    if (spec->data == DATA_NORMAL) {
        return random_normal(bits);
    }
    if (spec->data == DATA_POSITIVE) {
        return (double)random_between(bits, 1, 3);
    }
    if (spec->data == DATA_SPECIAL && kind % SPECIAL_PERIOD == 2 + recipe->side &&
        col == random_between(kind_seed, 0, spec->k - 1)) {
        static const double specials[] = {INFINITY, NAN, -INFINITY};
        return specials[kind / SPECIAL_PERIOD % 3];
    }
    /* In fp8, a sum of 128 products must stay below 2^11, where every matrix core is exact. */
    bool scaled =
        spec->a_scale.dtype != GEMMRT_DTYPE_NONE || spec->b_scale.dtype != GEMMRT_DTYPE_NONE;
    int64_t limit = is_fp8(spec->input) || scaled ? 3 : 15;
    return (double)random_between(bits, -limit, limit);
}

static double scale_at(const factor_recipe *recipe, int64_t kind, int64_t k_block)
{
    static const double powers[SCALE_KINDS] = {0.5, 4.0, 0.25, 2.0, 1.0};
    if (recipe->scale->dtype == GEMMRT_DTYPE_NONE) {
        return 1.0;
    }
    uint64_t bits = random_at(random_at(~recipe->seed, (uint64_t)kind), (uint64_t)k_block);
    if (!is_exact(recipe->spec->data)) {
        return round_to(recipe->scale->dtype, 0.25 + random_unit(bits));
    }
    return powers[k_block == 0 ? (kind + recipe->side) % SCALE_KINDS
                               : random_between(bits, 0, SCALE_KINDS - 1)];
}

static int64_t value_kind_of(const factor_recipe *recipe, int64_t entry, int64_t row)
{
    int64_t rows_before = recipe->layout->stride_batch != 0 ? entry * recipe->shape.rows : 0;
    return deal(recipe->seed, rows_before + row, recipe->value_kinds);
}

static int64_t scale_kind_of(const factor_recipe *recipe, int64_t entry, int64_t row)
{
    const gemmrt_scale *scale = recipe->scale;
    int64_t blocks_before =
        scale->stride_batch != 0 ? entry * block_count(recipe->shape.rows, scale->block_mn) : 0;
    return deal(~recipe->seed, blocks_before + block_of(row, scale->block_mn), recipe->scale_kinds);
}

/* [value_kinds][K], in the operand's dtype. */
static const uint8_t *encode_value_kinds(const factor_recipe *recipe)
{
    gemmrt_dtype dtype = recipe->layout->dtype;
    int64_t cols = recipe->shape.cols;
    uint8_t *encoded = case_alloc((size_t)(recipe->value_kinds * cols), gemmrt_dtype_size(dtype));
    for (int64_t kind = 0; kind < recipe->value_kinds; kind++) {
        for (int64_t col = 0; col < cols; col++) {
            store_element(dtype, encoded, (kind * cols) + col, value_at(recipe, kind, col));
        }
    }
    return encoded;
}

static void write_row(const factor_recipe *recipe, factor *operand, const uint8_t *encoded,
                      int64_t entry, int64_t row)
{
    const gemmrt_matrix *layout = recipe->layout;
    int64_t cols = recipe->shape.cols;
    int64_t bytes = (int64_t)gemmrt_dtype_size(layout->dtype);
    const uint8_t *source = encoded + (value_kind_of(recipe, entry, row) * cols * bytes);
    int64_t run = layout->packing == GEMMRT_STRIDED && layout->stride_col == 1 ? cols : 1;
    for (int64_t col = 0; col < cols; col += run) {
        memcpy(operand->values.expected + (matrix_index(layout, entry, row, col) * bytes),
               source + (col * bytes), (size_t)(run * bytes));
    }
}

static void write_scales(const factor_recipe *recipe, factor *operand, int64_t entry, int64_t row)
{
    const gemmrt_scale *scale = recipe->scale;
    int64_t kind = scale_kind_of(recipe, entry, row);
    for (int64_t block = 0; block < block_count(recipe->shape.cols, scale->block_k); block++) {
        store_element(scale->dtype, operand->scales.expected,
                      scale_index(scale, entry, row, block * scale->block_k),
                      scale_at(recipe, kind, block));
    }
}

static void write_pattern(const factor_recipe *recipe, const uint8_t *encoded, int64_t pair,
                          double *pattern)
{
    int64_t cols = recipe->shape.cols;
    int64_t block_k = recipe->scale->block_k != 0 ? recipe->scale->block_k : cols;
    int64_t first = pair / recipe->scale_kinds * cols;
    double scale = 1.0;
    for (int64_t col = 0; col < cols; col++) {
        if (col % block_k == 0) {
            scale = scale_at(recipe, pair % recipe->scale_kinds, col / block_k);
        }
        pattern[col] = scale * load_element(recipe->layout->dtype, encoded, first + col);
    }
}

static void fill_factor(const factor_recipe *recipe, factor *operand, const row_range *active)
{
    extents shape = recipe->shape;
    int64_t pairs = recipe->value_kinds * recipe->scale_kinds;
    const uint8_t *encoded = encode_value_kinds(recipe);
    int32_t *patterns_until = case_alloc((size_t)pairs, sizeof(int32_t)); /* 0 while unused */
    operand->patterns = case_alloc((size_t)(pairs * shape.cols), sizeof(double));
    operand->pattern_of =
        case_alloc((size_t)(at_least_one(shape.batch) * shape.rows), sizeof(int32_t));
    for (int64_t entry = 0; entry < at_least_one(shape.batch); entry++) {
        row_range range = active != NULL ? active[entry] : (row_range){0, shape.rows};
        for (int64_t row = range.begin; row < range.end; row++) {
            write_row(recipe, operand, encoded, entry, row);
            bool new_block = row == range.begin || row % at_least_one(recipe->scale->block_mn) == 0;
            if (operand->scales.bytes > 0 && new_block) {
                write_scales(recipe, operand, entry, row);
            }
            int64_t pair = (value_kind_of(recipe, entry, row) * recipe->scale_kinds) +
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

static factor_recipe make_recipe(const gemm_spec *spec, const gemmrt_gemm_desc *desc,
                                 factor_side side)
{
    bool is_a = side == FACTOR_A;
    factor_recipe recipe = {
        .spec = spec,
        .side = side,
        .layout = is_a ? &desc->a : &desc->b,
        .scale = is_a ? &desc->a_scale : &desc->b_scale,
        .shape = {is_a ? spec->m : spec->n, spec->k, spec->batch},
        .seed = random_at(case_seed(), side),
        .one_code_per_row = spec->data == (is_a ? DATA_CODES_A : DATA_CODES_B),
        .value_kinds = UNSCALED_VALUE_KINDS,
        .scale_kinds = 1,
    };
    if (recipe.scale->dtype != GEMMRT_DTYPE_NONE) {
        recipe.value_kinds = SCALED_VALUE_KINDS;
        recipe.scale_kinds = SCALE_KINDS;
    }
    if (recipe.one_code_per_row) {
        recipe.value_kinds = CODE_KINDS;
    }
    return recipe;
}

static void create_buffers(const factor_recipe *recipe, factor *operand)
{
    const gemm_spec *spec = recipe->spec;
    bool is_a = recipe->side == FACTOR_A;
    extents shape = recipe->shape;
    operand->values = buffer_create(
        is_a ? "A" : "B", gemmrt_matrix_bytes(recipe->layout, shape.rows, shape.cols, shape.batch),
        matrix_misalignment(spec, spec->input), nan_byte(spec->input),
        matrix_windows(recipe->layout, is_a ? spec->a : spec->b, shape));
    operand->scales = buffer_create(
        is_a ? "A's scales" : "B's scales",
        gemmrt_scale_bytes(recipe->scale, shape.rows, shape.cols, shape.batch),
        vector_misalignment(spec, recipe->scale->dtype), nan_byte(GEMMRT_F32), (buffer_windows){0});
}

/* The patterns, and so the reference, keep the checkpoint's values. */
static void fill_from_checkpoint(factor_recipe recipe, factor *operand)
{
    gemmrt_convert_desc conversion = describe_checkpoint(recipe.spec);
    const factor converted = *operand;
    recipe.layout = &conversion.in;
    recipe.scale = &conversion.in_scale;
    create_buffers(&recipe, operand);
    fill_factor(&recipe, operand, NULL);
    int64_t inexact = -1;
    require(gemmrt_convert(&conversion, operand->values.expected, operand->scales.expected,
                           converted.values.expected, converted.scales.expected, &inexact),
            "converting the weights");
    EXPECT(inexact == 0);
    operand->values = converted.values;
    operand->scales = converted.scales;
}

factor factor_create(const gemm_spec *spec, const gemmrt_gemm_desc *desc, factor_side side,
                     const row_range *active)
{
    factor_recipe recipe = make_recipe(spec, desc, side);
    factor operand = {0};
    create_buffers(&recipe, &operand);
    if (side == FACTOR_B && spec->checkpoint_scales != GEMMRT_DTYPE_NONE) {
        fill_from_checkpoint(recipe, &operand);
    } else {
        fill_factor(&recipe, &operand, side == FACTOR_A ? active : NULL);
    }
    buffer_upload(&operand.values, NULL);
    buffer_upload(&operand.scales, NULL);
    return operand;
}
