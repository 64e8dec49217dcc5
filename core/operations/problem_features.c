#include "problem_features.h"

#include "common/integer_math.h"
#include "common/operations.h"

#define PLAIN_EXTENT_MULTIPLE 16
#define PLAIN_ALIGNMENT_BITS (INT64_C(8) * PLAIN_ALIGNMENT)

/* By bit, from the lowest. */
static const char *const feature_names[] = {
    "scale-tensor",    "scale-row",       "scale-1x128", "scale-128x128", "scale-b-1x128",
    "scale-any-block", "scale-16bit",     "col-major",   "ragged",        "any-stride",
    "shuffled",        "batch",           "grouped",     "add-c",         "bias",
    "mixed-dtypes",    "batch-invariant", "unit-budget", "silu-mul",      "pow2-scale",
    "given-scale",     "scale-e8m0",      "widened",     "group-of-row",
};

const char *gemmrt_feature_name(gemmrt_features feature)
{
    bool is_known = __builtin_popcountll(feature) == 1 && feature >> COUNT_OF(feature_names) == 0;
    return is_known ? feature_names[__builtin_ctzll(feature)] : NULL;
}

static gemmrt_features when(bool condition, gemmrt_features feature)
{
    return condition ? feature : 0;
}

static bool is_ragged(int64_t extent)
{
    return extent == 0 || extent % PLAIN_EXTENT_MULTIPLE != 0;
}

/* Whether runs of `length` consecutive elements lie apart, each on a 16-byte boundary. */
static bool has_plain_runs(const gemmrt_matrix *matrix, int64_t run_stride, int64_t length)
{
    /* A product of the strides themselves could overflow. */
    int64_t strides = (run_stride | matrix->stride_batch) % PLAIN_ALIGNMENT_BITS;
    return run_stride >= length && strides * dtype_bits(matrix->dtype) % PLAIN_ALIGNMENT_BITS == 0;
}

static gemmrt_features row_major_features(const gemmrt_matrix *matrix, int64_t cols)
{
    return when(matrix->stride_col != 1 || !has_plain_runs(matrix, matrix->stride_row, cols),
                GEMMRT_FEATURE_ANY_STRIDE);
}

static gemmrt_features input_features(const gemmrt_matrix *matrix, int64_t rows, int64_t cols)
{
    if (matrix->stride_col != 1 && matrix->stride_row == 1) {
        return GEMMRT_FEATURE_COL_MAJOR |
               when(!has_plain_runs(matrix, matrix->stride_col, rows), GEMMRT_FEATURE_ANY_STRIDE);
    }
    return row_major_features(matrix, cols) |
           when(matrix->packing == GEMMRT_SHUFFLED, GEMMRT_FEATURE_SHUFFLED);
}

/* The two usual blocks count as different features on different operands. */
static gemmrt_features scale_features(const gemmrt_scale *scale, gemmrt_features if_1x128,
                                      gemmrt_features if_128x128)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return 0;
    }
    gemmrt_features block = GEMMRT_FEATURE_SCALE_ANY_BLOCK;
    if (scale->block_k == GEMMRT_WHOLE_AXIS && scale->block_mn == GEMMRT_WHOLE_AXIS) {
        block = GEMMRT_FEATURE_SCALE_TENSOR;
    } else if (scale->block_k == GEMMRT_WHOLE_AXIS && scale->block_mn == 1) {
        block = GEMMRT_FEATURE_SCALE_ROW;
    } else if (scale->block_k == USUAL_BLOCK && scale->block_mn == 1) {
        block = if_1x128;
    } else if (scale->block_k == USUAL_BLOCK && scale->block_mn == USUAL_BLOCK) {
        block = if_128x128;
    }
    return block | when(dtype_bits(scale->dtype) == 16, GEMMRT_FEATURE_SCALE_16BIT) |
           when(scale->dtype == GEMMRT_E8M0, GEMMRT_FEATURE_SCALE_E8M0);
}

static gemmrt_features batch_features(uint32_t flags, int64_t batch)
{
    return flags & GEMMRT_GROUPED ? GEMMRT_FEATURE_GROUPED : when(batch > 1, GEMMRT_FEATURE_BATCH);
}

static gemmrt_features output_features(const gemmrt_matrix *output, int64_t cols,
                                       gemmrt_dtype input)
{
    return row_major_features(output, cols) |
           when(output->dtype != GEMMRT_F32 && output->dtype != input && !is_fp8(input),
                GEMMRT_FEATURE_MIXED_DTYPES);
}

static gemmrt_features bias_features(const gemmrt_matrix *bias, gemmrt_dtype output)
{
    return when(bias->dtype != GEMMRT_DTYPE_NONE,
                GEMMRT_FEATURE_BIAS | when(bias->stride_col != 1, GEMMRT_FEATURE_ANY_STRIDE) |
                    when(bias->dtype != output, GEMMRT_FEATURE_MIXED_DTYPES));
}

static gemmrt_features epilogue_features(const gemmrt_gemm_desc *desc)
{
    gemmrt_features features = output_features(&desc->d, desc->n, desc->a.dtype) |
                               bias_features(&desc->bias, desc->d.dtype);
    if (desc->c.dtype != GEMMRT_DTYPE_NONE) {
        features |= GEMMRT_FEATURE_ADD_C | row_major_features(&desc->c, desc->n) |
                    when(desc->c.dtype != desc->d.dtype, GEMMRT_FEATURE_MIXED_DTYPES);
    }
    return features;
}

static gemmrt_features control_features(uint32_t flags)
{
    return when(flags & GEMMRT_QUANTIZE_POW2_SCALE, GEMMRT_FEATURE_POW2_SCALE) |
           when(flags & GEMMRT_QUANTIZE_GIVEN_SCALE, GEMMRT_FEATURE_GIVEN_SCALE);
}

static gemmrt_features weight_features(const gemmrt_matrix *weights, const gemmrt_scale *scale,
                                       int64_t rows, int64_t cols, uint32_t flags)
{
    gemmrt_features features = input_features(weights, rows, cols) |
                               when(is_ragged(rows) || is_ragged(cols), GEMMRT_FEATURE_RAGGED);
    if (is_4bit(weights->dtype)) {
        return features | when(weights->dtype == GEMMRT_INT4 && scale->dtype == GEMMRT_E8M0,
                               GEMMRT_FEATURE_SCALE_E8M0);
    }
    return features |
           scale_features(scale, GEMMRT_FEATURE_SCALE_B_1X128, GEMMRT_FEATURE_SCALE_128X128) |
           when(is_fp8(weights->dtype) && (flags & GEMMRT_WIDEN_WEIGHTS), GEMMRT_FEATURE_WIDENED);
}

gemmrt_features features_of_gemm(const gemmrt_gemm_desc *desc)
{
    bool a_is_scaled = desc->a_scale.dtype != GEMMRT_DTYPE_NONE;
    bool b_is_scaled = desc->b_scale.dtype != GEMMRT_DTYPE_NONE;
    return input_features(&desc->a, desc->m, desc->k) | input_features(&desc->b, desc->n, desc->k) |
           scale_features(&desc->a_scale, GEMMRT_FEATURE_SCALE_1X128,
                          GEMMRT_FEATURE_SCALE_ANY_BLOCK) |
           scale_features(&desc->b_scale, GEMMRT_FEATURE_SCALE_B_1X128,
                          GEMMRT_FEATURE_SCALE_128X128) |
           when(a_is_scaled != b_is_scaled, GEMMRT_FEATURE_MIXED_DTYPES) |
           when(is_ragged(desc->n) || is_ragged(desc->k), GEMMRT_FEATURE_RAGGED) |
           when(desc->flags & GEMMRT_GROUP_OF_ROW, GEMMRT_FEATURE_GROUP_OF_ROW) |
           batch_features(desc->flags, desc->batch) | epilogue_features(desc);
}

gemmrt_features features_of_quantize(const gemmrt_quantize_desc *desc)
{
    bool is_gated = desc->flags & GEMMRT_QUANTIZE_SILU_MUL;
    return input_features(&desc->in, desc->rows, is_gated ? 2 * desc->cols : desc->cols) |
           row_major_features(&desc->out, desc->cols) |
           scale_features(&desc->scale, GEMMRT_FEATURE_SCALE_1X128, GEMMRT_FEATURE_SCALE_128X128) |
           when(is_ragged(desc->cols), GEMMRT_FEATURE_RAGGED) |
           when(is_gated, GEMMRT_FEATURE_SILU_MUL) | control_features(desc->flags) |
           batch_features(desc->flags, desc->batch);
}

gemmrt_features features_of_linear(const gemmrt_linear_desc *desc)
{
    return input_features(&desc->x, desc->m, desc->k) |
           weight_features(&desc->weight, &desc->weight_scale, desc->n, desc->k, desc->flags) |
           output_features(&desc->y, desc->n, desc->x.dtype) |
           bias_features(&desc->bias, desc->y.dtype) | control_features(desc->flags);
}

gemmrt_features features_of_moe(const gemmrt_moe_desc *desc)
{
    int64_t hidden = desc->hidden;
    return row_major_features(&desc->x, hidden) |
           scale_features(&desc->x_scale, GEMMRT_FEATURE_SCALE_1X128,
                          GEMMRT_FEATURE_SCALE_ANY_BLOCK) |
           weight_features(&desc->w13, &desc->w13_scale, 2 * desc->intermediate, hidden,
                           desc->flags) |
           weight_features(&desc->w2, &desc->w2_scale, hidden, desc->intermediate, desc->flags) |
           output_features(&desc->y, hidden, desc->x.dtype) |
           bias_features(&desc->w13_bias, desc->y.dtype) |
           bias_features(&desc->w2_bias, desc->y.dtype) | control_features(desc->flags);
}

gemmrt_features features_of_options(const gemmrt_plan_options *options)
{
    return when(options->alignment < PLAIN_ALIGNMENT, GEMMRT_FEATURE_ANY_STRIDE) |
           when(options->flags & GEMMRT_PLAN_BATCH_INVARIANT, GEMMRT_FEATURE_BATCH_INVARIANT) |
           when(options->compute_units != 0, GEMMRT_FEATURE_UNIT_BUDGET);
}
