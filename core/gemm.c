/* The GEMM operation: its validation and its public functions. */
#include "common/integer_math.h"
#include "error.h"
#include "plan.h"
#include "plan_cache.h"
#include "problem_features.h"

#include <string.h>

enum { A, B, C, D, BIAS, A_SCALE, B_SCALE, GROUP_STARTS, GROUP_ROWS };

static const struct operand gemm_operands[] = {
    [A] = OPERAND(gemmrt_gemm_args, "A", a, TAKES_16BIT | TAKES_FP8 | IS_ALIGNED),
    [B] = OPERAND(gemmrt_gemm_args, "B", b, TAKES_16BIT | TAKES_FP8 | IS_ALIGNED | MAY_BE_SHUFFLED),
    [C] = OPERAND(gemmrt_gemm_args, "C", c,
                  TAKES_WIDE | MAY_BE_ABSENT | IS_ALIGNED | MAY_BE_NULL | MAY_BE_OUTPUT),
    [D] = OPERAND(gemmrt_gemm_args, "D", d, TAKES_WIDE | IS_ALIGNED | IS_OUTPUT | MAY_BE_OUTPUT),
    [BIAS] = OPERAND(gemmrt_gemm_args, "bias", bias, TAKES_WIDE | MAY_BE_ABSENT),
    [A_SCALE] = OPERAND(gemmrt_gemm_args, "scale of A", a_scale, TAKES_WIDE | MAY_BE_ABSENT),
    [B_SCALE] = OPERAND(gemmrt_gemm_args, "scale of B", b_scale, TAKES_WIDE | MAY_BE_ABSENT),
    [GROUP_STARTS] = OPERAND(gemmrt_gemm_args, "group_starts", group_starts, MAY_BE_NULL),
    [GROUP_ROWS] = OPERAND(gemmrt_gemm_args, "group_rows", group_rows, 0),
};

static gemmrt_status canonicalize_layouts(gemmrt_gemm_desc *desc, struct operand *operands)
{
    struct shape a = {desc->m, desc->k, desc->batch};
    struct shape b = {desc->n, desc->k, desc->batch};
    struct shape d = {desc->m, desc->n, desc->batch};
    TRY(canonicalize_matrix(&operands[A], &desc->a, a));
    TRY(canonicalize_matrix(&operands[B], &desc->b, b));
    TRY(canonicalize_matrix(&operands[C], &desc->c, d));
    TRY(canonicalize_matrix(&operands[D], &desc->d, d));
    TRY(canonicalize_matrix(&operands[BIAS], &desc->bias, (struct shape){1, desc->n, desc->batch}));
    TRY(canonicalize_scale(&operands[A_SCALE], &desc->a_scale, a));
    TRY(canonicalize_scale(&operands[B_SCALE], &desc->b_scale, b));
    if (desc->a.dtype != desc->b.dtype) {
        return FAIL(GEMMRT_INVALID, "A is %s and B is %s; convert one, so that they have one dtype",
                    gemmrt_dtype_name(desc->a.dtype), gemmrt_dtype_name(desc->b.dtype));
    }
    /* An empty sum has no scales, and no kernel may look for one. */
    if (desc->k == 0) {
        memset(&desc->a_scale, 0, sizeof desc->a_scale);
        memset(&desc->b_scale, 0, sizeof desc->b_scale);
    }
    return GEMMRT_OK;
}

static int64_t expected_group_rows(const gemmrt_gemm_desc *desc)
{
    if (!(desc->flags & GEMMRT_GROUPED)) {
        return 0;
    }
    if (desc->expected_group_rows > 0) {
        return min(desc->expected_group_rows, desc->m);
    }
    bool groups_share_a_matrix = desc->d.stride_batch == 0;
    return groups_share_a_matrix ? ceil_div(desc->m, desc->batch) : desc->m;
}

static gemmrt_status describe_gemm(struct problem *problem)
{
    gemmrt_gemm_desc *desc = &problem->desc.gemm;
    TRY(check_bits("desc.flags", desc->flags, GEMMRT_GROUPED));
    TRY(check_extent("M", desc->m));
    TRY(check_extent("N", desc->n));
    TRY(check_extent("K", desc->k));
    TRY(check_extent("batch", desc->batch));
    TRY(check_extent("expected_group_rows", desc->expected_group_rows));
    desc->batch = max(desc->batch, 1);
    set_operands(problem, gemm_operands, COUNT_OF(gemm_operands), desc->flags, desc->batch);
    TRY(canonicalize_layouts(desc, problem->operands));
    desc->expected_group_rows = expected_group_rows(desc);
    problem->features = features_of_gemm(desc);
    problem->dtype = desc->a.dtype;
    problem->is_empty = desc->m == 0 || desc->n == 0;
    return GEMMRT_OK;
}

static gemmrt_status read_gemm_call(const void *theirs, struct call *call)
{
    static const struct sized_type type = SIZED_TYPE(gemmrt_gemm_args, stream);
    gemmrt_gemm_args *args = &call->args.gemm;
    TRY(read_sized(&type, theirs, args));
    TRY(check_bits("args.reserved", args->reserved, 0));
    if (args->beta == 0.0F) {
        args->c = NULL;
    }
    call->matrix_addresses =
        (uintptr_t)args->a | (uintptr_t)args->b | (uintptr_t)args->c | (uintptr_t)args->d;
    call->workspace = args->workspace;
    call->workspace_bytes = args->workspace ? args->workspace_bytes : 0;
    return GEMMRT_OK;
}

static gemmrt_status check_gemm_call(const struct problem *problem, const struct call *call)
{
    const gemmrt_gemm_args *args = &call->args.gemm;
    if (args->beta != 0.0F && (!args->c || problem->desc.gemm.c.dtype == GEMMRT_DTYPE_NONE)) {
        return FAIL(GEMMRT_INVALID,
                    "C is missing, but beta is %g; set both desc.c and args.c, or set beta to 0",
                    (double)args->beta);
    }
    return GEMMRT_OK;
}

static const struct operation gemm_operation = {
    .kind = GEMMRT_OP_GEMM,
    .desc_type = SIZED_TYPE(gemmrt_gemm_desc, expected_group_rows),
    .describe = describe_gemm,
    .read_call = read_gemm_call,
    .check_call = check_gemm_call,
};

gemmrt_status gemmrt_plan_gemm(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                               const gemmrt_plan_options *options, gemmrt_plan **plan)
{
    return plan_operation(&gemm_operation, device, desc, options, plan);
}

gemmrt_status gemmrt_execute_gemm(const gemmrt_plan *plan, const gemmrt_gemm_args *args)
{
    return execute_operation(&gemm_operation, plan, args);
}

gemmrt_status gemmrt_gemm(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                          const gemmrt_plan_options *options, const gemmrt_gemm_args *args)
{
    return run_cached(&gemm_operation, device, desc, options, args);
}

gemmrt_status gemmrt_gemm_candidates(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                                     const gemmrt_plan_options *options, gemmrt_search search,
                                     gemmrt_candidate_fn visit, void *context)
{
    return list_candidates(&gemm_operation, device, desc, options, search, visit, context);
}

gemmrt_status gemmrt_gemm_features(const gemmrt_gemm_desc *desc, const gemmrt_plan_options *options,
                                   gemmrt_features *features)
{
    return find_features(&gemm_operation, desc, options, features);
}
