#include "cuda_hopper/linear/problem.h"

#include "common/operations.h"
#include "cuda_hopper/tensor_map.h"
#include "kit/problems.h"

/* These keep the kernels' indices within 32 bits, and the grid within its limits. */
enum { MOST_K = 1 << 23, MOST_M_AND_N = 1 << 30 };

static gemmrt_status check_dtype(gemmrt_dtype dtype)
{
    if (dtype == GEMMRT_F8_E4M3FN || is_4bit(dtype)) {
        return GEMMRT_OK;
    }
    return kit_host->fail(GEMMRT_UNSUPPORTED,
                          "weights must be f16, bf16, e4m3fn or 4-bit on Hopper; gemmrt_convert "
                          "turns e4m3fnuz into e4m3fn");
}

gemmrt_status linear_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    const gemmrt_features of_fp8 = GEMMRT_FEATURE_SHUFFLED | GEMMRT_FEATURE_WIDENED |
                                   GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_GIVEN_SCALE;
    /* Any quantised layer may have to be composed, so e8m0 scales are the GEMM's to claim. */
    *supported = operation_of(GEMMRT_OP_LINEAR)->features &
                 ~(is_fp8(dtype) ? GEMMRT_FEATURE_SCALE_E8M0 : of_fp8);
    *fast = *supported & ~(GEMMRT_FEATURE_SHUFFLED | GEMMRT_FEATURE_COL_MAJOR |
                           GEMMRT_FEATURE_ANY_STRIDE | GEMMRT_FEATURE_SCALE_ANY_BLOCK);
    return check_dtype(dtype);
}

bool linear_stores_vectors(const linear_problem *problem, int values)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const int64_t bytes = values * dtype_bytes(desc->y.dtype);
    return desc->n % values == 0 && kit_rows_aligned(&desc->y, bytes) &&
           problem->options->alignment >= bytes;
}

bool linear_tma_takes(const gemmrt_matrix *matrix)
{
    return matrix->packing == GEMMRT_STRIDED && kit_rows_aligned(matrix, HOPPER_TMA_ALIGNMENT) &&
           matrix->stride_row > 0 && matrix->stride_row <= INT32_MAX;
}

/* Whether no run of this length crosses the edge of a block. */
static bool holds_runs(int64_t block_k, int64_t k, int run)
{
    return block_k >= k || block_k % run == 0;
}

static const char *find_objection(const linear_problem *problem, int64_t weight_block_k)
{
    const gemmrt_linear_desc *desc = problem->desc;
    if (desc->k == 0 || desc->k % 8 != 0) {
        return "K is not a positive multiple of 8";
    }
    if (desc->k > MOST_K || max(desc->m, desc->n) > MOST_M_AND_N ||
        desc->weight_scale.stride_k > INT32_MAX / 4 / ceil_div(desc->k, weight_block_k)) {
        return "an extent, or the stride of the scales along K, is too large";
    }
    if (problem->options->alignment < HOPPER_TMA_ALIGNMENT) {
        return "the pointers are not on 16-byte boundaries";
    }
    if (!linear_tma_takes(&desc->weight)) {
        return "the weights' rows are not plain, contiguous and on 16-byte boundaries";
    }
    if (!linear_tma_takes(&desc->x)) {
        return "the rows of x are not contiguous and on 16-byte boundaries";
    }
    if (!holds_runs(weight_block_k, desc->k, 32)) {
        return "the weights' scale blocks along K are not multiples of 32";
    }
    if (problem->x_scales == LINEAR_SCALE_EACH_BLOCK && desc->x_block_k < desc->k &&
        (desc->x_block_k < 32 || LINEAR_BLOCK % desc->x_block_k != 0)) {
        return "x is not quantised in blocks of 32, 64, 128 or whole rows";
    }
    return NULL;
}

static linear_x_scales find_x_scales(const gemmrt_linear_desc *desc)
{
    if (desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return LINEAR_SCALE_GIVEN;
    }
    return desc->x_block_k >= desc->k && desc->k > LINEAR_BLOCK ? LINEAR_SCALE_EACH_TOKEN
                                                                : LINEAR_SCALE_EACH_BLOCK;
}

static int find_run(const gemmrt_linear_desc *desc, int64_t weight_block_k)
{
    if (desc->weight.dtype == GEMMRT_F4_E2M1) {
        return desc->x.dtype == GEMMRT_BF16 ? 0 : 32;
    }
    const bool whole_blocks = holds_runs(weight_block_k, desc->k, LINEAR_BLOCK) &&
                              holds_runs(desc->x_block_k, desc->k, LINEAR_BLOCK);
    return whole_blocks ? LINEAR_BLOCK : 32;
}

gemmrt_status linear_read_problem(const hopper_facts *facts, const gemmrt_request *request,
                                  linear_problem *problem)
{
    const gemmrt_linear_desc *desc = request->desc;
    const int64_t weight_block_k = desc->weight_scale.dtype == GEMMRT_DTYPE_NONE
                                       ? GEMMRT_WHOLE_AXIS
                                       : desc->weight_scale.block_k;
    *problem = (linear_problem){
        .facts = facts,
        .desc = desc,
        .options = request->options,
        .widened = (desc->flags & GEMMRT_WIDEN_WEIGHTS) != 0,
        .invariant = (request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0,
        .budgeted = (request->features & GEMMRT_FEATURE_UNIT_BUDGET) != 0,
        .scales_constant_along_k = weight_block_k >= desc->k,
        .x_scales = find_x_scales(desc),
        .run = find_run(desc, weight_block_k),
        .row_bytes = (int)(LINEAR_BLOCK * dtype_bits(desc->weight.dtype) / 8),
        .blocks = ceil_div(desc->k, LINEAR_BLOCK),
    };
    KIT_TRY(check_dtype(desc->weight.dtype));
    problem->objection = find_objection(problem, weight_block_k);
    if (!problem->widened && (problem->invariant || problem->objection != NULL)) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "only a composed kernel can run this layer: %s",
                              problem->invariant ? "it is batch-invariant" : problem->objection);
    }
    return GEMMRT_OK;
}
