#include "problem_features.h"

#include "common/formats.h"
#include "common/integer_math.h"

#define PLAIN_EXTENT_MULTIPLE 16
#define USUAL_BLOCK 128

/* By bit, from the lowest. */
static const char *const feature_names[] = {
    "scale-tensor",    "scale-row",       "scale-1x128", "scale-128x128", "scale-b-1x128",
    "scale-any-block", "scale-16bit",     "col-major",   "ragged",        "any-stride",
    "shuffled",        "batch",           "grouped",     "add-c",         "bias",
    "mixed-dtypes",    "batch-invariant", "unit-budget", "silu-mul",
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
    int64_t bytes = dtype_bytes(matrix->dtype);
    return run_stride >= length && run_stride * bytes % PLAIN_ALIGNMENT == 0 &&
           matrix->stride_batch * bytes % PLAIN_ALIGNMENT == 0;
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
    return block | when(scale->dtype != GEMMRT_F32, GEMMRT_FEATURE_SCALE_16BIT);
}

static gemmrt_features batch_features(uint32_t flags, int64_t batch)
{
    return flags & GEMMRT_GROUPED ? GEMMRT_FEATURE_GROUPED : when(batch > 1, GEMMRT_FEATURE_BATCH);
}

static gemmrt_features epilogue_features(const gemmrt_gemm_desc *desc)
{
    gemmrt_dtype output = desc->d.dtype;
    gemmrt_features features = row_major_features(&desc->d, desc->n);
    bool mixed = output != GEMMRT_F32 && output != desc->a.dtype && !is_fp8(desc->a.dtype);
    if (desc->c.dtype != GEMMRT_DTYPE_NONE) {
        features |= GEMMRT_FEATURE_ADD_C | row_major_features(&desc->c, desc->n);
        mixed |= desc->c.dtype != output;
    }
    if (desc->bias.dtype != GEMMRT_DTYPE_NONE) {
        features |=
            GEMMRT_FEATURE_BIAS | when(desc->bias.stride_col != 1, GEMMRT_FEATURE_ANY_STRIDE);
        mixed |= desc->bias.dtype != output;
    }
    return features | when(mixed, GEMMRT_FEATURE_MIXED_DTYPES);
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
           batch_features(desc->flags, desc->batch) | epilogue_features(desc);
}

gemmrt_features features_of_quantize(const gemmrt_quantize_desc *desc)
{
    bool is_gated = desc->flags & GEMMRT_QUANTIZE_SILU_MUL;
    return input_features(&desc->in, desc->rows, is_gated ? 2 * desc->cols : desc->cols) |
           row_major_features(&desc->out, desc->cols) |
           scale_features(&desc->scale, GEMMRT_FEATURE_SCALE_1X128, GEMMRT_FEATURE_SCALE_128X128) |
           when(is_ragged(desc->cols), GEMMRT_FEATURE_RAGGED) |
           when(is_gated, GEMMRT_FEATURE_SILU_MUL) | batch_features(desc->flags, desc->batch);
}

gemmrt_features features_of_options(const gemmrt_plan_options *options)
{
    return when(options->alignment < PLAIN_ALIGNMENT, GEMMRT_FEATURE_ANY_STRIDE) |
           when(options->flags & GEMMRT_PLAN_BATCH_INVARIANT, GEMMRT_FEATURE_BATCH_INVARIANT) |
           when(options->compute_units != 0, GEMMRT_FEATURE_UNIT_BUDGET);
}
