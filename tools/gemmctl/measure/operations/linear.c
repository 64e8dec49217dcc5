#include "measure/reference.h"

#include <string.h>

enum { X, WEIGHT, WEIGHT_SCALE, BIAS };

static void describe(task *job, const layouts *chosen, const gemmrt_device_info *facts)
{
    int64_t m = job->shape.m, n = job->shape.n, k = job->shape.k;
    gemmrt_linear_desc *desc = &job->linear;
    *desc = gemmrt_make_linear_desc(m, n, k, chosen->activations, chosen->activations);
    desc->flags = chosen->quantizer.flags;
    desc->max = chosen->quantizer.max;
    desc->y.dtype = chosen->output;
    desc->bias = gemmrt_row_major(chosen->bias ? chosen->activations : GEMMRT_DTYPE_NONE, n);
    describe_weights(chosen, facts, (stack){1, n, k}, &desc->weight, &desc->weight_scale);
    job->inputs[X] = request_values(&desc->x, m, k, 1);
    job->inputs[WEIGHT] = request_values(&desc->weight, n, k, 1);
    job->inputs[WEIGHT_SCALE] = request_scales(&desc->weight_scale, desc->weight.dtype, n, k, 1);
    job->inputs[BIAS] = request_bias(&desc->bias, n, 1);
    job->result = desc->y;
    job->output_bytes = gemmrt_matrix_bytes(&desc->y, m, n, 1);
    job->arithmetic = quantizes_activations(chosen) ? desc->weight.dtype : desc->x.dtype;
    job->flops = 2 * (double)(m * n) * (double)k;
    job->bytes_read = matrix_traffic(&desc->x, NULL, m, k) +
                      matrix_traffic(&desc->weight, &desc->weight_scale, n, k);
    job->bytes_written = matrix_traffic(&desc->y, NULL, m, n);
}

static char *settings(const task *job, const layouts *chosen, json_t *object)
{
    return layer_settings(chosen, &job->linear.weight, object);
}

static gemmrt_status plan(gemmrt_device *handle, const task *job,
                          const gemmrt_plan_options *plan_options, gemmrt_plan **made)
{
    return gemmrt_plan_linear(handle, &job->linear, plan_options, made);
}

static gemmrt_status candidates(gemmrt_device *handle, const task *job,
                                const gemmrt_plan_options *plan_options, gemmrt_search search,
                                gemmrt_candidate_fn visit, void *context)
{
    return gemmrt_linear_candidates(handle, &job->linear, plan_options, search, visit, context);
}

/* The static scale of x, for a launch that takes one. */
static void *make_table(const shape *problem, const layouts *chosen, size_t *bytes)
{
    (void)problem;
    *bytes = sizeof(float);
    return memcpy(allocate(1, *bytes), &chosen->quantizer.given_scale, *bytes);
}

static gemmrt_status execute(const workload *work, int set, const gemmrt_plan *planned,
                             void *workspace, gemmrt_stream stream)
{
    /* In a model, x has just been written and is in the cache. */
    gemmrt_linear_args args =
        gemmrt_make_linear_args(input_of(work, X, 0), input_of(work, WEIGHT, set), work->output);
    args.weight_scale = input_of(work, WEIGHT_SCALE, set);
    args.bias = input_of(work, BIAS, set);
    args.x_scale =
        (work->task.linear.flags & GEMMRT_QUANTIZE_GIVEN_SCALE) != 0 ? work->table : NULL;
    args.workspace = workspace;
    args.workspace_bytes = gemmrt_plan_choice(planned)->workspace_bytes;
    args.stream = stream;
    return gemmrt_execute_linear(planned, &args);
}

static void expect(const workload *work, reference *sample)
{
    const gemmrt_linear_desc *desc = &work->task.linear;
    requantizer to_fp8 = {work->layouts.quantizer, desc->weight.dtype, desc->weight_scale.block_k};
    factor x = {&desc->x, &work->pools[X], NULL, NULL,
                is_fp8(work->task.arithmetic) ? &to_fp8 : NULL};
    factor weight = {&desc->weight, &work->pools[WEIGHT], &desc->weight_scale,
                     &work->pools[WEIGHT_SCALE], NULL};
    expect_product(&work->task, &x, &weight, sample);
    for (size_t i = 0; i < sample->row_count && work->layouts.bias; i++) {
        for (size_t j = 0; j < sample->col_count; j++) {
            sample->expected[i][j] += pool_value(&work->pools[BIAS], sample->cols[j]);
        }
    }
}

const operation linear_operation = {
    .describe = describe,
    .settings = settings,
    .plan = plan,
    .candidates = candidates,
    .make_table = make_table,
    .execute = execute,
    .expect = expect,
    .check = check_sample,
    .is_layer = true,
};
