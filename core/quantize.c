/* The quantisation operation: its validation and its public functions. */
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "error.h"
#include "plan.h"
#include "plan_cache.h"
#include "problem_features.h"

enum { IN, OUT, SCALE, GROUP_STARTS, GROUP_ROWS };

static const struct operand quantize_operands[] = {
    [IN] = OPERAND(gemmrt_quantize_args, "input", in, TAKES_WIDE | IS_ALIGNED),
    [OUT] = OPERAND(gemmrt_quantize_args, "output", out, TAKES_FP8 | IS_ALIGNED | IS_OUTPUT),
    [SCALE] = OPERAND(gemmrt_quantize_args, "scale", scale, TAKES_F32 | IS_OUTPUT),
    [GROUP_STARTS] = OPERAND(gemmrt_quantize_args, "group_starts", group_starts, MAY_BE_NULL),
    [GROUP_ROWS] = OPERAND(gemmrt_quantize_args, "group_rows", group_rows, 0),
};

static gemmrt_status canonicalize_layouts(gemmrt_quantize_desc *desc, struct operand *operands,
                                          struct shape shape)
{
    struct shape input = shape;
    if (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) {
        input.cols *= 2;
        TRY(check_extent("2 * cols", input.cols));
    }
    TRY(canonicalize_matrix(&operands[IN], &desc->in, input));
    TRY(canonicalize_matrix(&operands[OUT], &desc->out, shape));
    TRY(canonicalize_scale(&operands[SCALE], &desc->scale, shape));
    if ((desc->flags & GEMMRT_GROUPED) && desc->scale.block_mn != 1) {
        return FAIL(GEMMRT_INVALID,
                    "a scale block of several rows could span two groups; set scale.block_mn to 1");
    }
    return GEMMRT_OK;
}

static gemmrt_status resolve_max(gemmrt_quantize_desc *desc)
{
    float largest = fp8_max(desc->out.dtype);
    if (desc->max == 0.0F) {
        desc->max = largest;
    }
    if (desc->max >= 1.0F && desc->max <= largest) {
        return GEMMRT_OK;
    }
    return FAIL(GEMMRT_INVALID, "max is %g; for %s it must be from 1 to %g, or 0",
                (double)desc->max, gemmrt_dtype_name(desc->out.dtype), (double)largest);
}

static gemmrt_status describe_quantize(struct problem *problem)
{
    gemmrt_quantize_desc *desc = &problem->desc.quantize;
    struct shape shape = {desc->rows, desc->cols, desc->batch};
    TRY(check_bits("desc.flags", desc->flags, GEMMRT_GROUPED | GEMMRT_QUANTIZE_SILU_MUL));
    TRY(check_bits("desc.reserved", desc->reserved, 0));
    TRY(check_shape(&shape));
    desc->batch = shape.batch;
    set_operands(problem, quantize_operands, COUNT_OF(quantize_operands), desc->flags, desc->batch);
    TRY(canonicalize_layouts(desc, problem->operands, shape));
    TRY(resolve_max(desc));
    problem->features = features_of_quantize(desc);
    problem->dtype = desc->out.dtype;
    problem->is_empty = desc->rows == 0 || desc->cols == 0;
    return GEMMRT_OK;
}

static gemmrt_status read_quantize_call(const void *theirs, struct call *call)
{
    static const struct sized_type type = SIZED_TYPE(gemmrt_quantize_args, stream);
    gemmrt_quantize_args *args = &call->args.quantize;
    TRY(read_sized(&type, theirs, args));
    call->matrix_addresses = (uintptr_t)args->in | (uintptr_t)args->out;
    call->workspace = args->workspace;
    call->workspace_bytes = args->workspace ? args->workspace_bytes : 0;
    return check_bits("args.reserved", args->reserved, 0);
}

static const struct operation quantize_operation = {
    .kind = GEMMRT_OP_QUANTIZE,
    .desc_type = SIZED_TYPE(gemmrt_quantize_desc, reserved),
    .describe = describe_quantize,
    .read_call = read_quantize_call,
};

gemmrt_status gemmrt_plan_quantize(gemmrt_device *device, const gemmrt_quantize_desc *desc,
                                   const gemmrt_plan_options *options, gemmrt_plan **plan)
{
    return plan_operation(&quantize_operation, device, desc, options, plan);
}

gemmrt_status gemmrt_execute_quantize(const gemmrt_plan *plan, const gemmrt_quantize_args *args)
{
    return execute_operation(&quantize_operation, plan, args);
}

gemmrt_status gemmrt_quantize(gemmrt_device *device, const gemmrt_quantize_desc *desc,
                              const gemmrt_plan_options *options, const gemmrt_quantize_args *args)
{
    return run_cached(&quantize_operation, device, desc, options, args);
}

gemmrt_status gemmrt_quantize_candidates(gemmrt_device *device, const gemmrt_quantize_desc *desc,
                                         const gemmrt_plan_options *options, gemmrt_search search,
                                         gemmrt_candidate_fn visit, void *context)
{
    return list_candidates(&quantize_operation, device, desc, options, search, visit, context);
}

gemmrt_status gemmrt_quantize_features(const gemmrt_quantize_desc *desc,
                                       const gemmrt_plan_options *options,
                                       gemmrt_features *features)
{
    return find_features(&quantize_operation, desc, options, features);
}
