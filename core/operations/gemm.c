/* The GEMM operation. */
#include "core/error.h"
#include "problem.h"
#include "problem_features.h"

typedef gemmrt_gemm_desc desc_type;
typedef gemmrt_gemm_args args_type;

enum { M = FIRST_OWN_TERM, N, K, BATCH, GROUPING, STARTS, GROUP_VALUES };
enum { A, B, C, D };
enum { UNGROUPED, CONTIGUOUS, MASKED };

static const struct flag flags[] = {FLAG(GEMMRT_GROUPED, 0), FLAG(GEMMRT_GROUP_OF_ROW, 1), {0}};
static const char *const groupings[] = {[CONTIGUOUS] = "contiguous", [MASKED] = "masked"};

static const struct operand operands[] = {
    [A] = MATRIX("A", a, ROLE_FACTOR | IS_ALIGNED, M, K, BATCH),
    [B] = MATRIX("B", b, ROLE_FACTOR | IS_ALIGNED | MAY_BE_SHUFFLED, N, K, BATCH),
    [C] = MATRIX("C", c, ROLE_RESULT | ROLE_ABSENT | IS_ALIGNED | MAY_BE_NULL | MAY_BE_OUTPUT, M, N,
                 BATCH),
    [D] = MATRIX("D", d, ROLE_RESULT | IS_ALIGNED | IS_OUTPUT | MAY_BE_OUTPUT, M, N, BATCH),
    MATRIX("bias", bias, ROLE_RESULT | ROLE_ABSENT, ONE, N, BATCH),
    SCALE("scale of A", a_scale, ROLE_SCALE | ROLE_ABSENT | ROWS_ARE_M, M, K, BATCH),
    SCALE("scale of B", b_scale, ROLE_SCALE | ROLE_ABSENT, N, K, BATCH),
    ARRAY(group_starts, MAY_BE_NULL, STARTS),
    ARRAY(group_rows, 0, GROUP_VALUES),
};

static int64_t expected_group_rows(const gemmrt_gemm_desc *desc)
{
    if (desc->expected_group_rows > 0) {
        return min(desc->expected_group_rows, desc->m);
    }
    bool groups_share_a_matrix = desc->d.stride_batch == 0;
    return groups_share_a_matrix ? ceil_div(desc->m, desc->batch) : desc->m;
}

static gemmrt_status describe(struct problem *problem)
{
    gemmrt_gemm_desc *desc = &problem->desc.gemm;
    int64_t *terms = problem->terms;
    bool is_grouped = desc->flags & GEMMRT_GROUPED;
    bool is_by_row = desc->flags & GEMMRT_GROUP_OF_ROW;
    TRY(check_extent("M", terms[M] = desc->m));
    TRY(check_extent("N", terms[N] = desc->n));
    TRY(check_extent("K", terms[K] = desc->k));
    TRY(check_extent("batch", desc->batch));
    TRY(check_extent("expected_group_rows", desc->expected_group_rows));
    terms[BATCH] = desc->batch = max(desc->batch, 1);
    if (is_by_row && !is_grouped) {
        return FAIL(GEMMRT_INVALID, "GEMMRT_GROUP_OF_ROW is set, but GEMMRT_GROUPED is not");
    }
    terms[STARTS] = is_grouped && !is_by_row ? desc->batch : 0;
    terms[GROUP_VALUES] = is_by_row ? desc->m : terms[STARTS];
    problem->operands[D].traits |= is_grouped ? IS_GROUPED : 0;
    TRY(canonicalize_problem(problem));
    if (desc->a.dtype != desc->b.dtype) {
        return FAIL(GEMMRT_INVALID, "A is %s and B is %s; convert one, so that they have one dtype",
                    gemmrt_dtype_name(desc->a.dtype), gemmrt_dtype_name(desc->b.dtype));
    }
    /* An empty sum has no scales, and no kernel may look for one. */
    if (desc->k == 0) {
        desc->a_scale = desc->b_scale = (gemmrt_scale){0};
    }
    desc->expected_group_rows = is_grouped ? expected_group_rows(desc) : 0;
    terms[TUNED_ROWS] = is_grouped ? desc->expected_group_rows : desc->m;
    terms[GROUPING] = !is_grouped ? UNGROUPED : desc->d.stride_batch ? MASKED : CONTIGUOUS;
    problem->features = features_of_gemm(desc);
    problem->dtype = desc->a.dtype;
    problem->is_empty = desc->m == 0 || desc->n == 0;
    return GEMMRT_OK;
}

static void clear_unused_c(union any_args *args)
{
    args->gemm.c = args->gemm.beta == 0.0F ? NULL : args->gemm.c;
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

const struct operation gemm_operation = {
    OPERATION(gemm, expected_group_rows),
    .kind = GEMMRT_OP_GEMM,
    .is_tuned = true,
    .terms = {[TUNED_ROWS] = {"m"},
              [N] = {"n"},
              [K] = {"k"},
              [BATCH] = {"batch", true},
              [GROUPING] = {"grouped", true, groupings}},
    .clear_unused = clear_unused_c,
    .check_call = check_gemm_call,
};
