/* The quantisation operation. */
#include "core/error.h"
#include "problem.h"
#include "problem_features.h"
#include "scaling.h"

typedef gemmrt_quantize_desc desc_type;
typedef gemmrt_quantize_args args_type;

enum { ROWS = TUNED_ROWS, COLS, INPUT_COLS, BATCH, GROUPS };
enum { IN, OUT, SCALES };

static const struct flag flags[] = {FLAG(GEMMRT_GROUPED, 0),
                                    FLAG(GEMMRT_QUANTIZE_SILU_MUL, 0),
                                    FLAG(GEMMRT_QUANTIZE_POW2_SCALE, 1),
                                    FLAG(GEMMRT_QUANTIZE_GIVEN_SCALE, 1),
                                    {0}};

static const struct operand operands[] = {
    [IN] = MATRIX("input", in, ROLE_RESULT | IS_ALIGNED, ROWS, INPUT_COLS, BATCH),
    [OUT] = MATRIX("output", out, ROLE_QUANTIZED | IS_ALIGNED | IS_OUTPUT, ROWS, COLS, BATCH),
    [SCALES] = SCALE("scale", scale, 0, ROWS, COLS, BATCH),
    ARRAY(group_starts, MAY_BE_NULL, GROUPS),
    ARRAY(group_rows, 0, GROUPS),
};

static unsigned scale_traits(uint32_t desc_flags)
{
    if (desc_flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return ROLE_SCALE;
    }
    return IS_OUTPUT | ROLE_MADE_SCALE |
           (desc_flags & GEMMRT_QUANTIZE_POW2_SCALE ? ROLE_EXPONENT : 0) |
           (desc_flags & GEMMRT_GROUPED ? IS_GROUPED : 0);
}

static gemmrt_status describe(struct problem *problem)
{
    gemmrt_quantize_desc *desc = &problem->desc.quantize;
    int64_t *terms = problem->terms;
    bool is_grouped = desc->flags & GEMMRT_GROUPED;
    TRY(check_bits("desc.reserved", desc->reserved, 0));
    TRY(check_shape(terms[ROWS] = desc->rows, terms[COLS] = desc->cols, &desc->batch));
    terms[INPUT_COLS] = desc->flags & GEMMRT_QUANTIZE_SILU_MUL ? 2 * desc->cols : desc->cols;
    TRY(check_extent("2 * cols", terms[INPUT_COLS]));
    terms[BATCH] = desc->batch;
    terms[GROUPS] = is_grouped ? desc->batch : 0;
    problem->operands[OUT].traits |= is_grouped ? IS_GROUPED : 0;
    problem->operands[SCALES].traits |= scale_traits(desc->flags);
    TRY(canonicalize_problem(problem));
    if (is_grouped && desc->scale.block_mn != 1) {
        return FAIL(GEMMRT_INVALID,
                    "a scale block of several rows could span two groups; set scale.block_mn to 1");
    }
    TRY(resolve_quantization(desc->flags, desc->out.dtype, &desc->max));
    problem->features = features_of_quantize(desc);
    problem->dtype = desc->out.dtype;
    problem->is_empty = desc->rows == 0 || desc->cols == 0;
    return GEMMRT_OK;
}

const struct operation quantize_operation = {OPERATION(quantize, reserved),
                                             .kind = GEMMRT_OP_QUANTIZE};
