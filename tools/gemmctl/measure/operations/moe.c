#include "common/activation_math.h"
#include "measure/reference.h"

#include <math.h>
#include <stdlib.h>

enum { X, W13, W2, W13_SCALE, W2_SCALE, W13_BIAS, W2_BIAS, TOPK_WEIGHTS };

/* Keeps a gate, which sums some thousands of products, within the bend of its activation. */
#define X_DEVIATION 0x1p-6F
/* The weights that the reference may read, which is about a second's work. */
#define REFERENCE_WEIGHTS 3e8
/* The error allowed for each unit of the root of the summed squares of the last products. An
 * activated value that is off by a little may round to the next fp8 value, an eighth away. */
#define FP8_ERROR 0x1p-3
#define WIDE_ERROR 0x1p-5

/* Distinct experts for each token. Skewed, their odds follow Zipf's law. */
static void *make_table(const shape *problem, const layouts *chosen, size_t *bytes)
{
    int64_t pairs = problem->m * problem->top_k;
    int32_t *ids = allocate((size_t)pairs, sizeof *ids);
    int64_t latest_token[GEMMRT_MOE_MAX_EXPERTS] = {0}; /* from 1 */
    uint64_t state = 0;
    for (int64_t pair = 0; pair < pairs;) {
        double uniform = (double)(next_random(&state) >> 32) * 0x1p-32;
        double experts = (double)problem->experts;
        int32_t id = (int32_t)(chosen->skewed ? pow(experts + 1, uniform) - 1 : uniform * experts);
        if (latest_token[id] <= pair / problem->top_k) {
            latest_token[id] = pair / problem->top_k + 1;
            ids[pair++] = id;
        }
    }
    *bytes = (size_t)pairs * sizeof *ids;
    return ids;
}

static int64_t count_touched_experts(const shape *problem, const layouts *chosen)
{
    size_t bytes = 0;
    int32_t *ids = make_table(problem, chosen, &bytes);
    bool touched[GEMMRT_MOE_MAX_EXPERTS] = {false};
    int64_t count = 0;
    for (size_t pair = 0; pair < bytes / sizeof *ids; pair++) {
        count += !touched[ids[pair]];
        touched[ids[pair]] = true;
    }
    free(ids);
    return count;
}

static void describe_layer(gemmrt_moe_desc *desc, const shape *problem, const layouts *chosen,
                           const gemmrt_device_info *facts)
{
    int64_t hidden = problem->n, inner = problem->k, experts = problem->experts;
    *desc = gemmrt_make_moe_desc(problem->m, hidden, inner, experts, problem->top_k,
                                 chosen->activations, chosen->activations);
    desc->flags = chosen->quantizer.flags | (chosen->interleaved ? GEMMRT_MOE_INTERLEAVED : 0);
    desc->max = chosen->quantizer.max;
    desc->y.dtype = chosen->output;
    desc->activation = chosen->activation;
    desc->beta = chosen->activation == GEMMRT_SITU ? 25 : 0; /* which it cannot do without */
    describe_weights(chosen, facts, (stack){experts, 2 * inner, hidden}, &desc->w13,
                     &desc->w13_scale);
    describe_weights(chosen, facts, (stack){experts, hidden, inner}, &desc->w2, &desc->w2_scale);
    if (chosen->bias) {
        desc->w13_bias = (gemmrt_matrix){chosen->activations, GEMMRT_STRIDED, 0, 1, 2 * inner};
        desc->w2_bias = (gemmrt_matrix){chosen->activations, GEMMRT_STRIDED, 0, 1, hidden};
    }
}

static void describe(task *job, const layouts *chosen, const gemmrt_device_info *facts)
{
    const shape *problem = &job->shape;
    int64_t tokens = problem->m, hidden = problem->n, inner = problem->k,
            experts = problem->experts;
    gemmrt_moe_desc *desc = &job->moe;
    describe_layer(desc, problem, chosen, facts);
    job->inputs[X] = request_values(&desc->x, tokens, hidden, 1);
    job->inputs[X].magnitude = X_DEVIATION;
    job->inputs[W13] = request_values(&desc->w13, 2 * inner, hidden, experts);
    job->inputs[W2] = request_values(&desc->w2, hidden, inner, experts);
    job->inputs[W13_SCALE] =
        request_scales(&desc->w13_scale, desc->w13.dtype, 2 * inner, hidden, experts);
    job->inputs[W2_SCALE] = request_scales(&desc->w2_scale, desc->w2.dtype, hidden, inner, experts);
    job->inputs[W13_BIAS] = request_bias(&desc->w13_bias, 2 * inner, experts);
    job->inputs[W2_BIAS] = request_bias(&desc->w2_bias, hidden, experts);
    job->inputs[TOPK_WEIGHTS] = request_values(&desc->topk_weights, tokens, problem->top_k, 1);
    job->inputs[TOPK_WEIGHTS].positive = true;
    /* Whole copies of the weights might not fit, so each set shifts the experts by those touched.
     */
    int64_t touched = count_touched_experts(problem, chosen);
    for (size_t i = W13; i <= W2; i++) {
        job->inputs[i].step = job->inputs[i].bytes / experts * touched;
    }
    job->result = desc->y;
    job->output_bytes = gemmrt_matrix_bytes(&desc->y, tokens, hidden, 1);
    job->arithmetic = quantizes_activations(chosen) ? desc->w13.dtype : desc->x.dtype;
    job->flops = 6 * (double)(tokens * problem->top_k) * (double)(hidden * inner);
    job->bytes_read =
        matrix_traffic(&desc->x, NULL, tokens, hidden) +
        (double)touched * (matrix_traffic(&desc->w13, &desc->w13_scale, 2 * inner, hidden) +
                           matrix_traffic(&desc->w2, &desc->w2_scale, hidden, inner));
    job->bytes_written = matrix_traffic(&desc->y, NULL, tokens, hidden);
}

static char *settings(const task *job, const layouts *chosen, json_t *object)
{
    static const char *const activations[] = {"silu", "silu_then_limit", "gelu", "gelu_tanh",
                                              "situ"};
    const char *routing = chosen->skewed ? "skewed" : "uniform";
    char *common = layer_settings(chosen, &job->moe.w13, object);
    char *words =
        format_text("%s, %s%s, %s routing", common, chosen->interleaved ? "interleaved " : "",
                    activations[chosen->activation], routing);
    put_text(object, "activation", activations[chosen->activation]);
    put_flag(object, "interleaved", chosen->interleaved);
    put_text(object, "routing", routing);
    free(common);
    return words;
}

static gemmrt_status plan(gemmrt_device *handle, const task *job,
                          const gemmrt_plan_options *plan_options, gemmrt_plan **made)
{
    return gemmrt_plan_moe(handle, &job->moe, plan_options, made);
}

static gemmrt_status candidates(gemmrt_device *handle, const task *job,
                                const gemmrt_plan_options *plan_options, gemmrt_search search,
                                gemmrt_candidate_fn visit, void *context)
{
    return gemmrt_moe_candidates(handle, &job->moe, plan_options, search, visit, context);
}

static gemmrt_status execute(const workload *work, int set, const gemmrt_plan *planned,
                             void *workspace, gemmrt_stream stream)
{
    gemmrt_moe_args args = gemmrt_make_moe_args(input_of(work, X, set), input_of(work, W13, set),
                                                input_of(work, W2, set), work->table,
                                                input_of(work, TOPK_WEIGHTS, set), work->output);
    args.w13_scale = input_of(work, W13_SCALE, set);
    args.w2_scale = input_of(work, W2_SCALE, set);
    args.w13_bias = input_of(work, W13_BIAS, set);
    args.w2_bias = input_of(work, W2_BIAS, set);
    args.workspace = workspace;
    args.workspace_bytes = gemmrt_plan_choice(planned)->workspace_bytes;
    args.stream = stream;
    return gemmrt_execute_moe(planned, &args);
}

/* One of the two products, as the reference computes it. */
typedef struct projection {
    factor weights;
    const pool *bias; /* NULL if there is none */
    int64_t rows;
    int64_t cols;
    double *input;
    double *row;
} projection;

static projection open_projection(const workload *work, bool first)
{
    const gemmrt_moe_desc *desc = &work->task.moe;
    int64_t cols = first ? desc->hidden : desc->intermediate;
    return (projection){.weights = {first ? &desc->w13 : &desc->w2, &work->pools[first ? W13 : W2],
                                    first ? &desc->w13_scale : &desc->w2_scale,
                                    &work->pools[first ? W13_SCALE : W2_SCALE], NULL},
                        .bias =
                            work->layouts.bias ? &work->pools[first ? W13_BIAS : W2_BIAS] : NULL,
                        .rows = first ? 2 * desc->intermediate : desc->hidden,
                        .cols = cols,
                        .input = allocate((size_t)cols, sizeof(double)),
                        .row = allocate((size_t)cols, sizeof(double))};
}

static void round_input(const workload *work, projection *step)
{
    gemmrt_scale canonical = *step->weights.scale;
    canonical.block_k = canonical.block_k > 0 ? canonical.block_k : step->cols;
    requantizer to_fp8 = {work->layouts.quantizer, work->task.arithmetic,
                          moe_block_k(&canonical, step->cols)};
    if (is_fp8(work->task.arithmetic)) {
        requantize(&to_fp8, step->input, step->cols);
    }
}

/* Adds the squares of the terms to `*squares`. */
static double project(projection *step, int64_t expert, int64_t row, double *squares)
{
    double sum = step->bias != NULL ? pool_value(step->bias, expert * step->rows + row) : 0;
    double squared = sum * sum;
    read_factor_row(&step->weights, expert, row, step->cols, step->row);
    for (int64_t col = 0; col < step->cols; col++) {
        double term = step->input[col] * step->row[col];
        sum += term;
        squared += term * term;
    }
    *squares += squared;
    return sum;
}

static void activate_expert(const gemmrt_moe_desc *desc, projection *up, int64_t expert,
                            double *activated)
{
    bool interleaved = (desc->flags & GEMMRT_MOE_INTERLEAVED) != 0;
    double unused = 0;
    for (int64_t i = 0; i < desc->intermediate; i++) {
        double gate = project(up, expert, interleaved ? 2 * i : i, &unused);
        double value =
            project(up, expert, interleaved ? 2 * i + 1 : desc->intermediate + i, &unused);
        activated[i] =
            activate(desc->activation, (float)gate, (float)value, 1, desc->beta, INFINITY);
    }
}

static void expect(const workload *work, reference *sample)
{
    const gemmrt_moe_desc *desc = &work->task.moe;
    double affordable =
        REFERENCE_WEIGHTS / (2 * (double)desc->top_k * (double)(desc->hidden * desc->intermediate));
    sample->row_count =
        sample_indices(desc->tokens, sample->rows, (size_t)fmin(fmax(affordable, 3), SAMPLE_ROWS));
    size_t bytes = 0;
    int32_t *ids = make_table(&work->task.shape, &work->layouts, &bytes);
    projection up = open_projection(work, true);
    projection down = open_projection(work, false);
    for (size_t i = 0; i < sample->row_count; i++) {
        read_factor_row(&(factor){.matrix = &desc->x, .values = &work->pools[X]}, 0,
                        sample->rows[i], desc->hidden, up.input);
        round_input(work, &up);
        for (int64_t slot = 0; slot < desc->top_k; slot++) {
            int64_t pair = sample->rows[i] * desc->top_k + slot;
            double share = pool_value(&work->pools[TOPK_WEIGHTS], pair);
            activate_expert(desc, &up, ids[pair], down.input);
            round_input(work, &down);
            for (size_t j = 0; j < sample->col_count; j++) {
                double squares = 0;
                sample->expected[i][j] +=
                    share * project(&down, ids[pair], sample->cols[j], &squares);
                sample->tolerance[i][j] += share * share * squares;
            }
        }
        for (size_t j = 0; j < sample->col_count; j++) {
            sample->tolerance[i][j] = (is_fp8(work->task.arithmetic) ? FP8_ERROR : WIDE_ERROR) *
                                      sqrt(sample->tolerance[i][j]);
        }
    }
    free(down.row);
    free(down.input);
    free(up.row);
    free(up.input);
    free(ids);
}

const operation moe_operation = {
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
