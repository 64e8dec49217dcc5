#include "cuda_hopper/moe/problem.h"

#include "common/operations.h"
#include "kit/device.h"
#include "kit/problems.h"

/* Up to these, the GEMM kernels' 32-bit indices cannot overflow. */
enum { LONGEST_FAST_ROW = 1 << 15, LONGEST_ROW = 1 << 22 };
#define TMA_STRIDE_LIMIT (INT64_C(1) << 38)

static gemmrt_status check_dtype(gemmrt_dtype dtype)
{
    return dtype != GEMMRT_F8_E4M3FNUZ
               ? GEMMRT_OK
               : kit_host->fail(GEMMRT_UNSUPPORTED, "Hopper's fp8 weights are e4m3fn; "
                                                    "gemmrt_convert turns e4m3fnuz into that");
}

gemmrt_status moe_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                           gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    KIT_TRY(check_dtype(dtype));
    *supported = operation_of(GEMMRT_OP_MOE)->features;
    *fast = *supported & ~(gemmrt_features)(GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_RAGGED |
                                            GEMMRT_FEATURE_ANY_STRIDE | GEMMRT_FEATURE_SHUFFLED |
                                            GEMMRT_FEATURE_COL_MAJOR);
    return GEMMRT_OK;
}

bool moe_scales_blocks(const moe_problem *problem, const moe_side *side, int64_t outputs)
{
    const gemmrt_scale *scale = side->scale;
    const bool interleaved = side->gated && (problem->desc->flags & GEMMRT_MOE_INTERLEAVED);
    return (scale->stride_k == 0 || scale->block_k % MOE_BLOCK_K == 0) &&
           (scale->stride_mn == 0 || scale->block_mn % (interleaved ? 2 * outputs : outputs) == 0);
}

static moe_family choose_family(const moe_problem *problem, const moe_side *side)
{
    if (dtype_bits(side->weights->dtype) == 16) {
        return MOE_FAMILY_half;
    }
    if (!is_fp8(problem->input_dtype)) {
        return MOE_FAMILY_widened;
    }
    const bool in_blocks = !moe_scales_steps(side) || moe_scales_blocks(problem, side, MOE_PIECE);
    return in_blocks && side->input_block == MOE_BLOCK_K ? MOE_FAMILY_blocks : MOE_FAMILY_groups;
}

/* Of an x that comes quantised: the longest span that the kernels know and that has one scale. */
static int64_t span_of_scale(const gemmrt_scale *scale, int64_t k)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE || scale->block_k >= k ||
        scale->block_k % MOE_BLOCK_K == 0) {
        return MOE_BLOCK_K;
    }
    return scale->block_k % MOE_GROUP_K == 0 ? MOE_GROUP_K : scale->block_k;
}

static moe_side read_side(const moe_problem *problem, bool gated)
{
    const gemmrt_moe_desc *desc = problem->desc;
    moe_side side = {
        .gated = gated,
        .weights = gated ? &desc->w13 : &desc->w2,
        .scale = gated ? &desc->w13_scale : &desc->w2_scale,
        .bias = gated ? &desc->w13_bias : &desc->w2_bias,
        .outputs = gated ? desc->intermediate : desc->hidden,
        .k = gated ? desc->hidden : desc->intermediate,
    };
    const int64_t bits = dtype_bits(side.weights->dtype);
    side.input_block = !is_fp8(problem->input_dtype)    ? MOE_BLOCK_K
                       : gated && is_fp8(desc->x.dtype) ? span_of_scale(&desc->x_scale, side.k)
                                                        : moe_block_k(side.scale, side.k);
    side.family = choose_family(problem, &side);
    const bool folds = side.weights->dtype == GEMMRT_F4_E2M1 && desc->x.dtype == GEMMRT_BF16;
    side.wide_family = folds ? MOE_FAMILY_folded : side.family;
    side.line_bytes = min(MOE_BLOCK_K * bits / 8, HOPPER_BLOCK_BYTES);
    side.steps = ceil_div(side.k, bits == 16 ? MOE_BLOCK_K / 2 : MOE_BLOCK_K);
    side.columns = ceil_div(side.outputs, gated ? MOE_PART_ROWS : 2 * MOE_PART_ROWS);
    return side;
}

static const char *why_side_is_general(const moe_problem *problem, const moe_side *side)
{
    const gemmrt_matrix *weights = side->weights;
    const gemmrt_scale *scale = side->scale;
    if (weights->packing != GEMMRT_STRIDED) {
        return "the weights are pre-shuffled; Hopper prefers plain rows";
    }
    if (!kit_rows_aligned(weights, 16) || weights->stride_row == 0 ||
        side->outputs * (double)weights->stride_row >= TMA_STRIDE_LIMIT ||
        weights->stride_batch >= TMA_STRIDE_LIMIT) {
        return "TMA needs the weights' rows on 16-byte boundaries";
    }
    if (side->k % MOE_PIECE != 0 || side->k > LONGEST_FAST_ROW) {
        return "the hidden or intermediate size is no multiple of 16, or over 32768";
    }
    if (side->input_block % MOE_GROUP_K != 0 || MOE_BLOCK_K % side->input_block != 0) {
        return "the activations' scale blocks are not 32, 64 or 128 wide";
    }
    if (moe_scales_steps(side) &&
        (double)(problem->desc->experts - 1) * (double)scale->stride_batch +
                (double)ceil_div(2 * side->outputs, scale->block_mn) * (double)scale->stride_mn +
                (double)ceil_div(side->k, scale->block_k) * (double)scale->stride_k >
            UINT32_MAX) {
        return "the weights' scales span more than 2^32 elements";
    }
    if (scale->stride_k != 0 && scale->block_k % MOE_GROUP_K != 0) {
        return "the weights' scale blocks are not a multiple of 32 wide";
    }
    return NULL;
}

static const char *why_general(const moe_problem *problem)
{
    if (problem->options->alignment < 16) {
        return "the pointers are not on 16-byte boundaries";
    }
    if (!kit_rows_aligned(&problem->desc->x, 16)) {
        return "the rows of x are not on 16-byte boundaries";
    }
    const char *reason = why_side_is_general(problem, &problem->sides[MOE_GATED]);
    return reason != NULL ? reason : why_side_is_general(problem, &problem->sides[MOE_DOWN]);
}

gemmrt_status moe_read_problem(const hopper_facts *facts, const gemmrt_request *request,
                               moe_problem *problem)
{
    const gemmrt_moe_desc *desc = request->desc;
    KIT_TRY(check_dtype(desc->w13.dtype));
    if (max(desc->hidden, desc->intermediate) > LONGEST_ROW) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "the hidden and intermediate sizes are at most %d on Hopper",
                              LONGEST_ROW);
    }
    *problem = (moe_problem){
        .facts = facts,
        .desc = desc,
        .options = request->options,
        .pairs = desc->tokens * desc->top_k,
        .batch_invariant = (request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0,
        .input_dtype = desc->flags & GEMMRT_WIDEN_WEIGHTS ? desc->x.dtype : desc->w13.dtype,
    };
    problem->sides[MOE_GATED] = read_side(problem, true);
    problem->sides[MOE_DOWN] = read_side(problem, false);
    problem->general_reason = why_general(problem);
    return GEMMRT_OK;
}
