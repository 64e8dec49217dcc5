#include "common/addressing.h"
#include "common/formats.h"
#include "measure/reference.h"

enum { A, B, A_SCALE, B_SCALE };
enum { MASKED_CAPACITY = 256 };

static void describe_groups(const shape *problem, gemmrt_gemm_desc *desc)
{
    desc->flags = GEMMRT_GROUPED;
    desc->batch = problem->groups;
    desc->expected_group_rows = problem->m;
    desc->b.stride_batch = desc->b.packing == GEMMRT_SHUFFLED
                               ? round_up(desc->n, SHUFFLE_TILE) * desc->b.stride_row
                               : desc->n * desc->k;
    desc->b_scale.stride_batch = ceil_div(desc->n, SCALE_BLOCK) * desc->b_scale.stride_mn;
    if (problem->grouping == MASKED) {
        desc->a.stride_batch = desc->m * desc->k;
        desc->d.stride_batch = desc->m * desc->n;
    }
    if (problem->grouping == MASKED && desc->a_scale.dtype != GEMMRT_DTYPE_NONE) {
        desc->a_scale.stride_batch = round_up(desc->m, 4) * ceil_div(desc->k, SCALE_BLOCK);
    }
}

static void describe(task *job, const layouts *chosen, const gemmrt_device_info *facts)
{
    const shape *problem = &job->shape;
    int64_t groups = problem->groups, n = problem->n, k = problem->k;
    int64_t m =
        problem->grouping == MASKED ? max(problem->m, MASKED_CAPACITY) : groups * problem->m;
    gemmrt_dtype wide = chosen->input == INPUT_F16 ? GEMMRT_F16 : GEMMRT_BF16;
    gemmrt_dtype fp8 = is_fp8(facts->native_fp8) ? facts->native_fp8 : GEMMRT_F8_E4M3FN;
    gemmrt_dtype input = chosen->input == INPUT_FP8 ? fp8 : wide;
    gemmrt_gemm_desc *desc = &job->gemm;
    *desc = gemmrt_make_gemm_desc(m, n, k, input, chosen->output ? chosen->output : wide);
    bool prefers_shuffled = is_fp8(input) && facts->preferred_packing == GEMMRT_SHUFFLED;
    if (chosen->b_is_kn) {
        desc->b = gemmrt_col_major(input, n);
    } else if (chosen->packing == PACK_PREFERRED ? prefers_shuffled
                                                 : chosen->packing == PACK_SHUFFLED) {
        desc->b = gemmrt_shuffled(input, k);
    }
    if (is_fp8(input)) {
        desc->a_scale = describe_activation_scales(m, k, chosen);
        desc->b_scale = describe_scales(n, k, SCALE_BLOCK, SCALE_BLOCK);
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

    double results = (double)(groups * problem->m * n);
    double values = (double)((problem->m + n) * k);
    double scales = (double)((problem->m + ceil_div(n, SCALE_BLOCK)) * ceil_div(k, SCALE_BLOCK));
    job->flops = 2 * results * (double)k;
    job->bytes_read = (double)groups * (is_fp8(input) ? values + 4 * scales : 2 * values);
    job->bytes_written = results * (double)dtype_bytes(desc->d.dtype);
}

static char *settings(const task *job, const layouts *chosen, json_t *object)
{
    const gemmrt_gemm_desc *desc = &job->gemm;
    bool shuffled = desc->b.packing == GEMMRT_SHUFFLED;
    const char *scales = chosen->a_scales_row_major ? ", row-major 1x128 and 128x128 scales"
                                                    : ", transposed 1x128 and 128x128 scales";
    put_text(object, "dtype", gemmrt_dtype_name(desc->a.dtype));
    put_text(object, "out_dtype", gemmrt_dtype_name(desc->d.dtype));
    put_text(object, "b_layout", chosen->b_is_kn ? "kn" : "nk");
    if (is_fp8(desc->a.dtype)) {
        put_text(object, "b_packing", shuffled ? "shuffled" : "strided");
        put_text(object, "a_scales", chosen->a_scales_row_major ? "row-major" : "transposed");
    }
    return format_text("%s to %s, B as %s%s%s", gemmrt_dtype_name(desc->a.dtype),
                       gemmrt_dtype_name(desc->d.dtype), chosen->b_is_kn ? "[K,N]" : "[N,K]",
                       shuffled ? " shuffled" : "", is_fp8(desc->a.dtype) ? scales : "");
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
static int32_t *make_table(const shape *problem, size_t *count)
{
    *count = 2 * (size_t)problem->groups;
    int32_t *extents = allocate(*count, sizeof *extents);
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
    factor a = {&desc->a, &work->pools[A], &desc->a_scale, &work->pools[A_SCALE]};
    factor b = {&desc->b, &work->pools[B], &desc->b_scale, &work->pools[B_SCALE]};
    expect_product(&work->task, &a, &b, sample);
}

const operation gemm_operation = {describe,   settings, plan,   candidates,
                                  make_table, execute,  expect, check_sample};
