/* The mixture-of-experts operation. */
#include "core/error.h"
#include "problem.h"
#include "problem_features.h"
#include "scaling.h"

#include <inttypes.h>
#include <math.h>

typedef gemmrt_moe_desc desc_type;
typedef gemmrt_moe_args args_type;

enum {
    TOKENS = TUNED_ROWS,
    HIDDEN,
    INTERMEDIATE,
    EXPERTS,
    TOP_K,
    MAPPED,
    ACTIVATION,
    GATING,
    QUANTIZATION,
    GATE_AND_UP
};
enum { X, X_SCALE, W13, W13_SCALE, W2, W2_SCALE };

static const struct flag flags[] = {FLAG(GEMMRT_MOE_INTERLEAVED, 1),
                                    FLAG(GEMMRT_WIDEN_WEIGHTS, 1),
                                    FLAG(GEMMRT_QUANTIZE_POW2_SCALE, 1),
                                    {0}};
static const char *const gatings[] = {[true] = "yes"};
static const char *const activations[] = {"silu", "silu_then_limit", "gelu", "gelu_tanh", "situ"};

#define WEIGHTS (ROLES_OF_WEIGHTS | IS_ALIGNED | MAY_BE_SHUFFLED)
#define SCALES (ROLE_SCALE | ROLE_ABSENT)

static const struct operand operands[] = {
    [X] = MATRIX("x", x, ROLE_FACTOR | IS_ALIGNED, TOKENS, HIDDEN, ONE),
    [X_SCALE] = SCALE("x_scale", x_scale, SCALES | ROWS_ARE_M, TOKENS, HIDDEN, ONE),
    [W13] = MATRIX("w13", w13, WEIGHTS, GATE_AND_UP, HIDDEN, EXPERTS),
    [W13_SCALE] = SCALE("w13_scale", w13_scale, SCALES, GATE_AND_UP, HIDDEN, EXPERTS),
    [W2] = MATRIX("w2", w2, WEIGHTS, HIDDEN, INTERMEDIATE, EXPERTS),
    [W2_SCALE] = SCALE("w2_scale", w2_scale, SCALES, HIDDEN, INTERMEDIATE, EXPERTS),
    MATRIX("w13_bias", w13_bias, ROLE_RESULT | ROLE_ABSENT, ONE, GATE_AND_UP, EXPERTS),
    MATRIX("w2_bias", w2_bias, ROLE_RESULT | ROLE_ABSENT, ONE, HIDDEN, EXPERTS),
    MATRIX("topk_ids", topk_ids, ROLE_ID | IS_UNTUNED, TOKENS, TOP_K, ONE),
    MATRIX("topk_weights", topk_weights, ROLE_RESULT | IS_UNTUNED, TOKENS, TOP_K, ONE),
    MATRIX("y", y, ROLE_RESULT | IS_ALIGNED | IS_OUTPUT, TOKENS, HIDDEN, ONE),
    ARRAY(expert_map, 0, MAPPED),
};

static gemmrt_status check_range(const char *name, int64_t value, int64_t least, int64_t most)
{
    if (value < least || value > most) {
        return FAIL(GEMMRT_INVALID, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64,
                    name, value, least, most);
    }
    return GEMMRT_OK;
}

static gemmrt_status read_extents(const gemmrt_moe_desc *desc, int64_t *terms)
{
    TRY(check_range("tokens", terms[TOKENS] = desc->tokens, 0, GEMMRT_MOE_MAX_TOKENS));
    TRY(check_range("hidden", terms[HIDDEN] = desc->hidden, 1, INT32_MAX));
    TRY(check_range("intermediate", terms[INTERMEDIATE] = desc->intermediate, 1, INT32_MAX / 2));
    TRY(check_range("experts", terms[EXPERTS] = desc->experts, 1, GEMMRT_MOE_MAX_EXPERTS));
    TRY(check_range("top_k", terms[TOP_K] = desc->top_k, 1, GEMMRT_MOE_MAX_TOP_K));
    terms[GATE_AND_UP] = 2 * desc->intermediate;
    return check_extent("mapped_experts", terms[MAPPED] = desc->mapped_experts);
}

static gemmrt_status check_rows_are_contiguous(const gemmrt_moe_desc *desc)
{
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        const gemmrt_matrix *matrix = layout_of(&operands[i], desc);
        if ((operands[i].traits & IS_MATRIX) && matrix->dtype != GEMMRT_DTYPE_NONE &&
            matrix->stride_col != 1) {
            return FAIL(GEMMRT_INVALID,
                        "stride_col of %s is %" PRId64 "; moe needs contiguous rows, with 1",
                        operands[i].name, matrix->stride_col);
        }
    }
    return GEMMRT_OK;
}

static gemmrt_status check_x(const gemmrt_moe_desc *desc)
{
    const char *dtype = gemmrt_dtype_name(desc->x.dtype);
    bool is_quantized = is_fp8(desc->x.dtype);
    if (is_quantized != (desc->x_scale.dtype != GEMMRT_DTYPE_NONE)) {
        return FAIL(GEMMRT_INVALID, "x is %s, so it %s x_scale", dtype,
                    is_quantized ? "needs" : "takes no");
    }
    if (is_quantized && (desc->flags & GEMMRT_WIDEN_WEIGHTS)) {
        return FAIL(GEMMRT_INVALID, "x is %s; widened weights need f16 or bf16", dtype);
    }
    if (is_quantized && desc->x_scale.block_mn != 1 &&
        desc->x_scale.block_mn != GEMMRT_WHOLE_AXIS) {
        return FAIL(GEMMRT_INVALID,
                    "x_scale has blocks of %" PRId64 " tokens; it needs block_mn 1, or 0 for all",
                    desc->x_scale.block_mn);
    }
    return GEMMRT_OK;
}

static gemmrt_status check_weights(const gemmrt_moe_desc *desc, const int64_t *terms)
{
    if (desc->w13.dtype != desc->w2.dtype) {
        return FAIL(GEMMRT_INVALID,
                    "w13 is %s and w2 is %s; convert one, so that they have one dtype",
                    gemmrt_dtype_name(desc->w13.dtype), gemmrt_dtype_name(desc->w2.dtype));
    }
    TRY(check_weights_suit("w13", desc->w13.dtype, desc->x.dtype));
    TRY(check_weight_scale(&operands[W13], &operands[W13_SCALE], terms, desc));
    return check_weight_scale(&operands[W2], &operands[W2_SCALE], terms, desc);
}

static gemmrt_status check_parameter(const gemmrt_moe_desc *desc, const char *name, float value,
                                     bool is_valid, const char *need)
{
    return is_valid ? GEMMRT_OK
                    : FAIL(GEMMRT_INVALID, "%s is %g; for the activation %s it must be %s", name,
                           (double)value, activations[desc->activation], need);
}

static gemmrt_status resolve_activation(gemmrt_moe_desc *desc)
{
    if ((unsigned)desc->activation >= COUNT_OF(activations)) {
        return FAIL(GEMMRT_INVALID, "%d is not a gemmrt_activation", (int)desc->activation);
    }
    float alpha = desc->alpha = desc->alpha == 0.0F ? 1.0F : desc->alpha;
    float beta = desc->beta;
    float limit = desc->limit = desc->limit == 0.0F ? INFINITY : desc->limit;
    switch (desc->activation) {
    case GEMMRT_SILU:
        TRY(check_parameter(desc, "alpha", alpha, isfinite(alpha), "finite"));
        TRY(check_parameter(desc, "beta", beta, isfinite(beta), "finite"));
        break;
    case GEMMRT_SITU:
        TRY(check_parameter(desc, "alpha", alpha, isnormal(alpha) && alpha > 0.0F,
                            "positive and finite"));
        TRY(check_parameter(desc, "beta", beta, isnormal(beta) && beta > 0.0F,
                            "positive and finite"));
        break;
    default:
        TRY(check_parameter(desc, "alpha", alpha, alpha == 1.0F, "left out"));
        TRY(check_parameter(desc, "beta", beta, beta == 0.0F, "left out"));
    }
    if (desc->activation == GEMMRT_SILU || desc->activation == GEMMRT_SILU_THEN_LIMIT) {
        return check_parameter(desc, "limit", limit, limit > 0.0F, "positive, or 0 for none");
    }
    return check_parameter(desc, "limit", limit, limit == INFINITY, "left out");
}

static gemmrt_status describe(struct problem *problem)
{
    gemmrt_moe_desc *desc = &problem->desc.moe;
    int64_t *terms = problem->terms;
    TRY(check_bits("desc.reserved", desc->reserved, 0));
    TRY(read_extents(desc, terms));
    TRY(canonicalize_problem(problem));
    TRY(check_rows_are_contiguous(desc));
    TRY(check_weights(desc, terms));
    TRY(check_x(desc));
    TRY(resolve_layer_quantization(&desc->flags, desc->w13.dtype, &desc->max));
    TRY(resolve_activation(desc));
    terms[ACTIVATION] = desc->activation;
    terms[GATING] = (desc->flags & GEMMRT_MOE_INTERLEAVED) != 0;
    terms[QUANTIZATION] = quantization_of(desc->flags);
    problem->features = features_of_moe(desc);
    problem->dtype = desc->w13.dtype;
    problem->is_empty = desc->tokens == 0;
    return GEMMRT_OK;
}

const struct operation moe_operation = {
    OPERATION(moe, reserved),
    .kind = GEMMRT_OP_MOE,
    .is_tuned = true,
    .terms = {[TOKENS] = {"m"},
              [HIDDEN] = {"hidden"},
              [INTERMEDIATE] = {"intermediate"},
              [EXPERTS] = {"experts"},
              [TOP_K] = {"top_k"},
              [MAPPED] = {"mapped_experts", true},
              [ACTIVATION] = {"activation", false, activations},
              [GATING] = {"interleaved", true, gatings},
              [QUANTIZATION] = {"quantize", true, quantization_words}},
};
