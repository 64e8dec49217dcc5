#include "cuda_hopper/gemm/problem.h"

#include <inttypes.h>
#include <stdio.h>

#include "cuda_hopper/kernels/params.h"
#include "cuda_hopper/tensor_map.h"
#include "kit/device.h"
#include "kit/problems.h"

gemmrt_status gemm_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                            gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    const bool fp8 = dtype == GEMMRT_F8_E4M3FN;
    if (!fp8 && dtype != GEMMRT_F16 && dtype != GEMMRT_BF16) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "A and B must be f16, bf16 or e4m3fn on Hopper; gemmrt_convert turns "
                              "e4m3fnuz into e4m3fn");
    }
    const gemmrt_features scales = KIT_USUAL_SCALES | GEMMRT_FEATURE_SCALE_B_1X128 |
                                   GEMMRT_FEATURE_SCALE_16BIT | GEMMRT_FEATURE_SCALE_E8M0;
    *fast = KIT_ANY_SCHEDULE | KIT_ANY_EPILOGUE | GEMMRT_FEATURE_RAGGED |
            GEMMRT_FEATURE_GROUP_OF_ROW | (fp8 ? scales : GEMMRT_FEATURE_COL_MAJOR);
    *supported = *fast | scales | KIT_ANY_LAYOUT | (fp8 ? GEMMRT_FEATURE_SHUFFLED : 0);
    return GEMMRT_OK;
}

bool gemm_rows_aligned(const gemm_problem *problem, const gemmrt_matrix *matrix, int bytes)
{
    return kit_rows_aligned(matrix, bytes) && problem->options->alignment >= (uint32_t)bytes;
}

gemm_gathering gemm_gathering_of(const gemm_problem *problem, const gemmrt_matrix *matrix)
{
    gemmrt_matrix lines = *matrix;
    if (problem->desc->k == 0 ||
        problem->block_k * problem->element_bytes % HOPPER_CHUNK_BYTES != 0) {
        return GATHER_ELEMENTS;
    }
    if (matrix->stride_col != 1) {
        /* wgmma transposes only unscaled 16-bit blocks, and a group may start at any row. */
        if (problem->input != HOPPER_INPUT_half || matrix->stride_row != 1 ||
            (problem->grouped && matrix == &problem->desc->a)) {
            return GATHER_ELEMENTS;
        }
        lines.stride_row = matrix->stride_col;
        lines.stride_col = matrix->stride_row;
    }
    /* Whole chunks overrun a line by less than the way to the next one. */
    if (lines.stride_row * problem->element_bytes < HOPPER_CHUNK_BYTES) {
        return GATHER_ELEMENTS;
    }
    if (kit_rows_aligned(&lines, HOPPER_CHUNK_BYTES) &&
        problem->input_alignment >= HOPPER_CHUNK_BYTES) {
        return GATHER_ALIGNED;
    }
    return matrix->packing == GEMMRT_STRIDED ? GATHER_SKEWED : GATHER_ELEMENTS;
}

bool gemm_stages_mn_major(const gemm_problem *problem, const gemmrt_matrix *matrix)
{
    return matrix->stride_col != 1 && gemm_gathering_of(problem, matrix) != GATHER_ELEMENTS;
}

static bool tma_takes_stride(const gemmrt_matrix *matrix, int64_t stride)
{
    const int64_t size = dtype_bytes(matrix->dtype);
    return stride < HOPPER_TMA_STRIDE_LIMIT && stride * size < HOPPER_TMA_STRIDE_LIMIT &&
           stride * size % HOPPER_TMA_ALIGNMENT == 0;
}

bool gemm_tma_addresses(const gemm_problem *problem, const gemmrt_matrix *matrix)
{
    const int64_t stride = matrix->stride_col != 1 ? matrix->stride_col : matrix->stride_row;
    return problem->input_alignment >= HOPPER_TMA_ALIGNMENT && stride != 0 &&
           tma_takes_stride(matrix, stride) && tma_takes_stride(matrix, matrix->stride_batch);
}

/* Leaves a reason in the problem if TMA cannot load the operand. */
static void check_tma_operand(gemm_problem *problem, const char *name, const gemmrt_matrix *matrix,
                              bool mn_major)
{
    char *reason = problem->general_reason;
    const int64_t stride = mn_major ? matrix->stride_col : matrix->stride_row;
    if (matrix->packing != GEMMRT_STRIDED) {
        snprintf(reason, HOPPER_REASON_BYTES, "%s is pre-shuffled; Hopper prefers plain rows",
                 name);
    } else if (mn_major && (matrix->stride_row != 1 || problem->element_bytes == 1)) {
        snprintf(reason, HOPPER_REASON_BYTES, "%s is not contiguous along K%s", name,
                 problem->element_bytes == 1 ? ", as fp8 must be" : " or across it");
    } else if (stride == 0 || !tma_takes_stride(matrix, stride)) {
        snprintf(reason, HOPPER_REASON_BYTES,
                 "%s stride of %s is %" PRId64 " elements; TMA needs a multiple of 16 bytes",
                 mn_major ? "column" : "row", name, stride);
    } else if (!tma_takes_stride(matrix, matrix->stride_batch)) {
        snprintf(reason, HOPPER_REASON_BYTES,
                 "batch stride of %s is %" PRId64 " elements; TMA needs a multiple of 16 bytes",
                 name, matrix->stride_batch);
    }
}

static bool varies_along_k(const gemmrt_scale *scale, int64_t k)
{
    return scale->dtype != GEMMRT_DTYPE_NONE && scale->block_k < k;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* The longest run of K, up to `limit`, that never crosses the edge of a scale block. */
static int common_block_k(const gemmrt_gemm_desc *desc, int limit)
{
    const int64_t edges = greatest_common_divisor(
        varies_along_k(&desc->a_scale, desc->k) ? desc->a_scale.block_k : 0,
        varies_along_k(&desc->b_scale, desc->k) ? desc->b_scale.block_k : 0);
    int run = limit;
    while (edges % run != 0) {
        run--;
    }
    return run;
}

static void find_general_reason(gemm_problem *problem)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    char *reason = problem->general_reason;
    if (desc->k == 0) {
        snprintf(reason, HOPPER_REASON_BYTES, "K is 0");
    } else if (problem->input == HOPPER_INPUT_scaled_half) {
        snprintf(reason, HOPPER_REASON_BYTES, "the 16-bit operands have scales");
    } else if (problem->block_k % HOPPER_FINE_BLOCK != 0) {
        snprintf(reason, HOPPER_REASON_BYTES, "scale blocks along K are not multiples of 32");
    } else if (problem->grouped && problem->a_mn_major) {
        snprintf(reason, HOPPER_REASON_BYTES,
                 "A is column-major, and TMA cannot start at any row that a group may");
    } else if (problem->input_alignment < HOPPER_TMA_ALIGNMENT) {
        snprintf(reason, HOPPER_REASON_BYTES, "pointers are aligned to %u bytes; TMA needs 16",
                 problem->input_alignment);
    } else {
        check_tma_operand(problem, "B", &desc->b, problem->b_mn_major);
        check_tma_operand(problem, "A", &desc->a, problem->a_mn_major);
    }
}

void gemm_read_problem(const hopper_facts *facts, const gemmrt_gemm_desc *desc,
                       const gemmrt_plan_options *options, uint32_t input_alignment,
                       gemm_problem *problem)
{
    *problem = (gemm_problem){
        .facts = facts,
        .desc = desc,
        .options = options,
        .input_alignment = input_alignment,
        .input = HOPPER_INPUT_half,
        .element_bytes = is_fp8(desc->a.dtype) ? 1 : 2,
        .grouped = (desc->flags & GEMMRT_GROUPED) != 0,
        .expected_rows = kit_expected_rows(desc),
        .workspace_bytes = kit_row_runs_bytes(desc),
        .a_mn_major = desc->a.stride_col != 1,
        .b_mn_major = desc->b.stride_col != 1,
        .scales_columns = !varies_along_k(&desc->b_scale, desc->k),
    };
    if (problem->element_bytes == 1) {
        problem->input = HOPPER_INPUT_fp8;
    } else if (desc->a_scale.dtype != GEMMRT_DTYPE_NONE || !problem->scales_columns) {
        problem->input = HOPPER_INPUT_scaled_half;
    }
    problem->block_k = common_block_k(desc, HOPPER_BLOCK_BYTES / problem->element_bytes);
    problem->fine = problem->input == HOPPER_INPUT_fp8 && problem->block_k < HOPPER_BLOCK_BYTES &&
                    problem->block_k % HOPPER_FINE_BLOCK == 0;
    if (problem->fine) {
        problem->block_k = HOPPER_FINE_BLOCK; /* on the general kernel too, for the same bits */
    }
    problem->tma_stores = desc->d.dtype != GEMMRT_F32 &&
                          gemm_rows_aligned(problem, &desc->d, HOPPER_TMA_ALIGNMENT) &&
                          tma_takes_stride(&desc->d, desc->d.stride_row) &&
                          tma_takes_stride(&desc->d, desc->d.stride_batch);
    problem->plain_stores = desc->d.dtype != GEMMRT_F32 && desc->c.dtype == GEMMRT_DTYPE_NONE &&
                            gemm_rows_aligned(problem, &desc->d, 8) && desc->n % 4 == 0;
    find_general_reason(problem);
}

gemmrt_status gemm_check_workspace(const gemm_problem *problem)
{
    if (problem->workspace_bytes <= problem->options->workspace_limit) {
        return GEMMRT_OK;
    }
    return kit_host->fail(GEMMRT_UNSUPPORTED,
                          "listing the runs of rows needs %llu bytes of workspace",
                          (unsigned long long)problem->workspace_bytes);
}
