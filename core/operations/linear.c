/* The linear operation. */
#include "common/operations.h"
#include "core/error.h"
#include "problem.h"
#include "problem_features.h"
#include "scaling.h"

#include <inttypes.h>

typedef gemmrt_linear_desc desc_type;
typedef gemmrt_linear_args args_type;

enum { M = TUNED_ROWS, N, K, QUANTIZATION, X_BLOCK, GIVEN_SCALES };
enum { X, WEIGHT, WEIGHT_SCALE };

static const struct flag flags[] = {FLAG(GEMMRT_WIDEN_WEIGHTS, 1),
                                    FLAG(GEMMRT_QUANTIZE_POW2_SCALE, 1),
                                    FLAG(GEMMRT_QUANTIZE_GIVEN_SCALE, 1),
                                    {0}};

static const struct operand operands[] = {
    [X] = MATRIX("x", x, ROLE_ACTIVATION | IS_ALIGNED, M, K, ONE),
    [WEIGHT] = MATRIX("weight", weight, ROLES_OF_WEIGHTS | IS_ALIGNED | MAY_BE_SHUFFLED, N, K, ONE),
    [WEIGHT_SCALE] = SCALE("weight_scale", weight_scale, ROLE_SCALE | ROLE_ABSENT, N, K, ONE),
    MATRIX("y", y, ROLE_RESULT | IS_ALIGNED | IS_OUTPUT, M, N, ONE),
    MATRIX("bias", bias, ROLE_RESULT | ROLE_ABSENT, ONE, N, ONE),
    ARRAY(x_scale, 0, GIVEN_SCALES),
};

static int64_t usual_x_block(const gemmrt_linear_desc *desc)
{
    if (desc->flags & (GEMMRT_WIDEN_WEIGHTS | GEMMRT_QUANTIZE_GIVEN_SCALE)) {
        return GEMMRT_WHOLE_AXIS;
    }
    return desc->weight_scale.dtype == GEMMRT_DTYPE_NONE ? USUAL_BLOCK : desc->weight_scale.block_k;
}

static gemmrt_status resolve_x_block(gemmrt_linear_desc *desc)
{
    if (desc->x_block_k < 0) {
        return FAIL(GEMMRT_INVALID,
                    "x_block_k is %" PRId64 "; it must be positive, or 0 to follow weight_scale",
                    desc->x_block_k);
    }
    if (desc->x_block_k != 0 &&
        (desc->flags & (GEMMRT_WIDEN_WEIGHTS | GEMMRT_QUANTIZE_GIVEN_SCALE))) {
        return FAIL(
            GEMMRT_INVALID, "x_block_k is %" PRId64 ", but x %s; leave it 0", desc->x_block_k,
            desc->flags & GEMMRT_WIDEN_WEIGHTS ? "is not quantised" : "has one given scale");
    }
    desc->x_block_k =
        desc->x_block_k ? min(desc->x_block_k, GEMMRT_WHOLE_AXIS) : usual_x_block(desc);
    return GEMMRT_OK;
}

static gemmrt_status describe(struct problem *problem)
{
    gemmrt_linear_desc *desc = &problem->desc.linear;
    int64_t *terms = problem->terms;
    TRY(check_bits("desc.reserved", desc->reserved, 0));
    TRY(check_extent("M", terms[M] = desc->m));
    TRY(check_extent("N", terms[N] = desc->n));
    TRY(check_extent("K", terms[K] = desc->k));
    terms[GIVEN_SCALES] = desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE ? 1 : 0;
    TRY(canonicalize_problem(problem));
    TRY(check_weights_suit("weight", desc->weight.dtype, desc->x.dtype));
    TRY(check_weight_scale(&operands[WEIGHT], &operands[WEIGHT_SCALE], terms, desc));
    TRY(resolve_layer_quantization(&desc->flags, desc->weight.dtype, &desc->max));
    TRY(resolve_x_block(desc));
    bool has_usual_block = min(desc->x_block_k, desc->k) == min(usual_x_block(desc), desc->k);
    if (desc->k == 0) {
        desc->weight_scale = (gemmrt_scale){0};
    }
    terms[QUANTIZATION] = quantization_of(desc->flags);
    terms[X_BLOCK] = desc->x_block_k < desc->k ? desc->x_block_k : 0;
    problem->features =
        features_of_linear(desc) | (has_usual_block ? 0 : GEMMRT_FEATURE_SCALE_ANY_BLOCK);
    problem->dtype = desc->weight.dtype;
    problem->is_empty = desc->m == 0 || desc->n == 0;
    return GEMMRT_OK;
}

static void clear_empty_hint(union any_args *args)
{
    if (!args->linear.next_weights || args->linear.next_weight_bytes == 0) {
        args->linear.next_weights = NULL;
        args->linear.next_weight_bytes = 0;
    }
}

const struct operation linear_operation = {
    OPERATION(linear, reserved),
    .kind = GEMMRT_OP_LINEAR,
    .is_tuned = true,
    .terms = {[M] = {"m"},
              [N] = {"n"},
              [K] = {"k"},
              [QUANTIZATION] = {"quantize", true, quantization_words},
              [X_BLOCK] = {"x_block_k", true}},
    .clear_unused = clear_empty_hint,
};
