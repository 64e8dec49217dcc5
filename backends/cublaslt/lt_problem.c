#include "cublaslt/lt_problem.h"

#include "common/float_formats.h"
#include "common/integer_math.h"

enum { FIRST_VERSION_WITH_SCALE_MODES = 120900 };

static cudaDataType data_type(gemmrt_dtype dtype)
{
    switch (dtype) {
    case GEMMRT_F16:
        return CUDA_R_16F;
    case GEMMRT_BF16:
        return CUDA_R_16BF;
    case GEMMRT_F8_E4M3FN:
        return CUDA_R_8F_E4M3;
    default:
        return CUDA_R_32F;
    }
}

/* A row-major matrix is seen as its transpose. */
static bool view_row_major(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, lt_matrix *view)
{
    *view =
        (lt_matrix){data_type(matrix->dtype), cols, rows, matrix->stride_row, matrix->stride_batch};
    return matrix->stride_col == 1 && matrix->stride_row >= cols;
}

static bool view_col_major(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, lt_matrix *view)
{
    *view =
        (lt_matrix){data_type(matrix->dtype), rows, cols, matrix->stride_col, matrix->stride_batch};
    return (matrix->stride_row == 1 || rows == 1) && matrix->stride_col >= rows;
}

static gemmrt_status refuse(const char *what)
{
    return kit_host->fail(GEMMRT_UNSUPPORTED, "cuBLASLt %s", what);
}

static gemmrt_status view_matrices(const gemmrt_gemm_desc *desc, lt_problem *problem)
{
    bool a_row_major = view_row_major(&desc->a, desc->m, desc->k, &problem->a);
    bool b_row_major = view_row_major(&desc->b, desc->n, desc->k, &problem->b);
    if (!a_row_major && !view_col_major(&desc->a, desc->m, desc->k, &problem->a)) {
        return refuse("needs A to be row-major or column-major");
    }
    if (!b_row_major && !view_col_major(&desc->b, desc->n, desc->k, &problem->b)) {
        return refuse("needs B to be row-major or column-major");
    }
    problem->a_operation = a_row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    problem->b_operation = b_row_major ? CUBLAS_OP_T : CUBLAS_OP_N;
    if (!view_row_major(&desc->d, desc->m, desc->n, &problem->d)) {
        return refuse("needs D to be row-major");
    }
    problem->c = problem->d;
    if (desc->c.dtype != GEMMRT_DTYPE_NONE &&
        (desc->c.dtype != desc->d.dtype ||
         !view_row_major(&desc->c, desc->m, desc->n, &problem->c))) {
        return refuse("needs C to be row-major, and of D's dtype");
    }
    return GEMMRT_OK;
}

/* Some of cuBLASLt's kernels round the product before their bias epilogue, so the bias goes in as a
 * C whose rows coincide. */
static gemmrt_status view_bias(const gemmrt_gemm_desc *desc, lt_problem *problem)
{
    if (desc->bias.dtype == GEMMRT_DTYPE_NONE) {
        return GEMMRT_OK;
    }
    if (desc->bias.stride_col != 1 || desc->bias.dtype != desc->d.dtype ||
        desc->c.dtype != GEMMRT_DTYPE_NONE) {
        return refuse("needs the bias to be contiguous and of D's dtype, and takes no C beside it");
    }
    problem->c =
        (lt_matrix){data_type(desc->bias.dtype), desc->n, desc->m, 0, desc->bias.stride_batch};
    problem->vector_bytes[LT_BIAS] =
        (size_t)((((desc->batch - 1) * desc->bias.stride_batch) + desc->n) *
                 dtype_bytes(desc->bias.dtype));
    return GEMMRT_OK;
}

/* Whether an axis of `extent` is cut as `block` would cut it, with the blocks `stride` apart. */
static bool axis_matches(int64_t extent, int64_t given_block, int64_t given_stride, int64_t block,
                         int64_t stride)
{
    return extent <= block ? given_block >= extent : given_block == block && given_stride == stride;
}

/* The bytes of a scale that is laid out as `mode` needs, or else 0. */
static size_t scale_bytes(const gemmrt_scale *scale, int64_t rows, int64_t k, lt_scale_mode mode)
{
    gemmrt_scale needed = {GEMMRT_F32, 0, GEMMRT_WHOLE_AXIS, GEMMRT_WHOLE_AXIS, 0, 0, 0};
    if (mode == LT_SCALE_ROW) {
        needed = (gemmrt_scale){GEMMRT_F32, 0, 1, GEMMRT_WHOLE_AXIS, 1, 0, 0};
    } else if (mode == LT_SCALE_1X128) {
        needed = gemmrt_scale_blocks_transposed(1, 128, rows);
    } else if (mode == LT_SCALE_128X128) {
        needed = gemmrt_scale_blocks(128, 128, round_up(k, 4 * INT64_C(128)));
    }
    if (scale->dtype != GEMMRT_F32 || scale->stride_batch != 0 ||
        !axis_matches(rows, scale->block_mn, scale->stride_mn, needed.block_mn, needed.stride_mn) ||
        !axis_matches(k, scale->block_k, scale->stride_k, needed.block_k, needed.stride_k)) {
        return 0;
    }
    int64_t last = ((rows - 1) / needed.block_mn * needed.stride_mn) +
                   ((k - 1) / needed.block_k * needed.stride_k);
    return (size_t)(last + 1) * sizeof(float);
}

static gemmrt_status check_scale_modes(const gemmrt_gemm_desc *desc, const lt_problem *problem)
{
    if (lt.GetVersion() < FIRST_VERSION_WITH_SCALE_MODES) {
        return refuse("takes per-row and block scales from version 12.9");
    }
    if (desc->batch > 1) {
        return refuse("takes only per-tensor scales in a batch");
    }
    if (problem->a_scale_mode != LT_SCALE_ROW && (desc->m % 4 != 0 || desc->n % 4 != 0)) {
        return refuse("needs M and N to be multiples of 4 for block scales");
    }
    return GEMMRT_OK;
}

static gemmrt_status view_scales(const gemmrt_gemm_desc *desc, lt_problem *problem)
{
    static const lt_scale_mode pairs[][2] = {
        {LT_SCALE_TENSOR, LT_SCALE_TENSOR}, {LT_SCALE_1X128, LT_SCALE_128X128},
        {LT_SCALE_ROW, LT_SCALE_ROW},       {LT_SCALE_128X128, LT_SCALE_1X128},
        {LT_SCALE_1X128, LT_SCALE_1X128},
    };
    bool a_plain = desc->a_scale.dtype == GEMMRT_DTYPE_NONE;
    bool b_plain = desc->b_scale.dtype == GEMMRT_DTYPE_NONE;
    if (desc->a.dtype != GEMMRT_F8_E4M3FN) {
        return a_plain && b_plain ? GEMMRT_OK : refuse("scales only fp8 operands");
    }
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t a_bytes = scale_bytes(&desc->a_scale, desc->m, desc->k, pairs[i][0]);
        size_t b_bytes = scale_bytes(&desc->b_scale, desc->n, desc->k, pairs[i][1]);
        bool per_tensor = pairs[i][0] == LT_SCALE_TENSOR;
        if ((a_bytes != 0 || (a_plain && per_tensor)) &&
            (b_bytes != 0 || (b_plain && per_tensor))) {
            problem->a_scale_mode = pairs[i][0];
            problem->b_scale_mode = pairs[i][1];
            problem->vector_bytes[LT_A_SCALE] = a_bytes;
            problem->vector_bytes[LT_B_SCALE] = b_bytes;
            return per_tensor ? GEMMRT_OK : check_scale_modes(desc, problem);
        }
    }
    return refuse("takes f32 scales that are both per-tensor, both per-row, or in blocks: 1x128 "
                  "transposed, with strides (1, rows), and 128x128 with each row's count of K "
                  "blocks padded to a multiple of 4");
}

gemmrt_status lt_problem_init(const gemmrt_request *request, lt_problem *problem)
{
    static const struct {
        gemmrt_features feature;
        const char *why;
    } missing[] = {
        {GEMMRT_FEATURE_GROUPED, "has no grouped GEMM"},
        {GEMMRT_FEATURE_SHUFFLED, "does not read shuffled weights"},
        {GEMMRT_FEATURE_BATCH_INVARIANT, "does not promise batch invariance"},
        {GEMMRT_FEATURE_UNIT_BUDGET, "does not promise to stay within a compute-unit budget"},
    };
    for (size_t i = 0; i < COUNT_OF(missing); i++) {
        if (request->features & missing[i].feature) {
            return refuse(missing[i].why);
        }
    }
    const gemmrt_gemm_desc *desc = request->desc;
    if (desc->k == 0) {
        return refuse("needs K to be at least 1");
    }
    *problem = (lt_problem){.batch = (int32_t)desc->batch};
    gemmrt_status status = view_matrices(desc, problem);
    if (status == GEMMRT_OK) {
        status = view_bias(desc, problem);
    }
    return status == GEMMRT_OK ? view_scales(desc, problem) : status;
}
