#include "measure/reference.h"

#include <stdlib.h>

enum { A, B, A_SCALE, B_SCALE };
enum { MASKED_CAPACITY = 256 };

static void describe_groups(const shape *problem, gemmrt_gemm_desc *desc)
{
    desc->flags = GEMMRT_GROUPED;
    desc->batch = problem->groups;
    desc->expected_group_rows = problem->m;
    if (problem->grouping == MASKED) {
        desc->a.stride_batch = desc->m * desc->k;
        desc->d.stride_batch = desc->m * desc->n;
    }
    if (problem->grouping == MASKED && desc->a_scale.dtype != GEMMRT_DTYPE_NONE) {
        desc->a_scale.stride_batch =
            round_up(desc->m, 4) * count_blocks(desc->k, desc->a_scale.block_k);
    }
}

static void describe(task *job, const layouts *chosen, const gemmrt_device_info *facts)
{
    const shape *problem = &job->shape;
    int64_t groups = problem->groups, n = problem->n, k = problem->k;
    int64_t m =
        problem->grouping == MASKED ? max(problem->m, MASKED_CAPACITY) : groups * problem->m;
    gemmrt_gemm_desc *desc = &job->gemm;
    *desc = gemmrt_make_gemm_desc(m, n, k, chosen->weights, chosen->output);
    describe_weights(chosen, facts, (stack){groups, n, k}, &desc->b, &desc->b_scale);
    gemmrt_dtype input = desc->a.dtype = desc->b.dtype;
    if (is_fp8(input)) {
        desc->a_scale = describe_activation_scales(m, k, chosen);
    }
    if (problem->grouping != UNGROUPED) {
        describe_groups(problem, desc);
    }
    job->inputs[A] = request_values(&desc->a, m, k, groups);
    job->inputs[B] = request_values(&desc->b, n, k, groups);
    job->inputs[A_SCALE] = request_scales(&desc->a_scale, input, m, k, groups);
    job->inputs[B_SCALE] = request_scales(&desc->b_scale, input, n, k, groups);
    job->result = desc->d;
    job->output_bytes = gemmrt_matrix_bytes(&desc->d, m, n, groups);
    job->arithmetic = input;
    job->flops = 2 * (double)(groups * problem->m * n) * (double)k;
    job->bytes_read = (double)groups * (matrix_traffic(&desc->a, &desc->a_scale, problem->m, k) +
                                        matrix_traffic(&desc->b, &desc->b_scale, n, k));
    job->bytes_written = matrix_traffic(&desc->d, NULL, groups * problem->m, n);
}

static char *settings(const task *job, const layouts *chosen, json_t *object)
{
    const gemmrt_gemm_desc *desc = &job->gemm;
    bool shuffled = desc->b.packing == GEMMRT_SHUFFLED;
    const char *order =
        chosen->a_scales_row_major ? ", row-major scales of A" : ", transposed scales of A";
    put_text(object, "dtype", gemmrt_dtype_name(desc->a.dtype));
    put_text(object, "out_dtype", gemmrt_dtype_name(desc->d.dtype));
    put_text(object, "b_layout", chosen->b_is_kn ? "kn" : "nk");
    if (is_fp8(desc->a.dtype)) {
        put_text(object, "b_packing", shuffled ? "shuffled" : "strided");
        put_text(object, "a_scales", chosen->a_scales_row_major ? "row-major" : "transposed");
    }
    char *scales = scale_settings(chosen, object);
    char *words =
        format_text("%s to %s, B as %s%s%s%s", gemmrt_dtype_name(desc->a.dtype),
                    gemmrt_dtype_name(desc->d.dtype), chosen->b_is_kn ? "[K,N]" : "[N,K]",
                    shuffled ? " shuffled" : "", scales, is_fp8(desc->a.dtype) ? order : "");
    free(scales);
    return words;
}

static gemmrt_status plan(gemmrt_device *handle, const task *job,
                          const gemmrt_plan_options *plan_options, gemmrt_plan **made)
{
    return gemmrt_plan_gemm(handle, &job->gemm, plan_options, made);
}

static gemmrt_status candidates(gemmrt_device *handle, const task *job,
                                const gemmrt_plan_options *plan_options, gemmrt_search search,
                                gemmrt_candidate_fn visit, void *context)
{
    return gemmrt_gemm_candidates(handle, &job->gemm, plan_options, search, visit, context);
}

/* Each group's first row, then each group's row count. */
static void *make_table(const shape *problem, const layouts *chosen, size_t *bytes)
{
    (void)chosen;
    *bytes = 2 * (size_t)problem->groups * sizeof(int32_t);
    int32_t *extents = allocate(*bytes, 1);
    for (int64_t group = 0; group < problem->groups; group++) {
        extents[group] = (int32_t)(group * problem->m);
        extents[problem->groups + group] = (int32_t)problem->m;
    }
    return extents;
}

static gemmrt_status execute(const workload *work, int set, const gemmrt_plan *planned,
                             void *workspace, gemmrt_stream stream)
{
    const shape *problem = &work->task.shape;
    const int32_t *extents = work->table;
    gemmrt_gemm_args args =
        gemmrt_make_gemm_args(input_of(work, A, set), input_of(work, B, set), work->output);
    args.a_scale = input_of(work, A_SCALE, set);
    args.b_scale = input_of(work, B_SCALE, set);
    args.group_starts = problem->grouping == CONTIGUOUS ? extents : NULL;
    args.group_rows = problem->grouping != UNGROUPED ? extents + problem->groups : NULL;
    args.workspace = workspace;
    args.workspace_bytes = gemmrt_plan_choice(planned)->workspace_bytes;
    args.stream = stream;
    return gemmrt_execute_gemm(planned, &args);
}

static void expect(const workload *work, reference *sample)
{
    const gemmrt_gemm_desc *desc = &work->task.gemm;
    factor a = {&desc->a, &work->pools[A], &desc->a_scale, &work->pools[A_SCALE], NULL};
    factor b = {&desc->b, &work->pools[B], &desc->b_scale, &work->pools[B_SCALE], NULL};
    expect_product(&work->task, &a, &b, sample);
}

const operation gemm_operation = {
    .describe = describe,
    .settings = settings,
    .plan = plan,
    .candidates = candidates,
    .make_table = make_table,
    .execute = execute,
    .expect = expect,
    .check = check_sample,
};
