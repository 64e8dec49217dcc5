/* A row is a token on its way through one expert. The tokens go in batches of bounded size. A batch
 * sorts its rows by expert and gathers them, runs two grouped products with the activation between,
 * and sums each token's rows in the order of its choices. No row's bits depend on another's. */
#include "common/activation_math.h"
#include "common/operations.h"
#include "kernels.h"
#include "lines.h"
#include "threads.h"

#include <stdlib.h>

#define BATCH_BYTES (INT64_C(64) << 20)
#define NOWHERE (-1)

struct job {
    const gemmrt_moe_desc *desc;
    const gemmrt_moe_args *args;
    struct range tokens; /* of this batch */
    int64_t rows;
    int32_t starts[GEMMRT_MOE_MAX_EXPERTS];
    int32_t counts[GEMMRT_MOE_MAX_EXPERTS];
    int32_t *row_of_choice; /* [tokens, top_k]; NOWHERE for a choice that adds nothing */
    float *outer;           /* [rows, H]: the gathered tokens, and later the experts' results */
    float *gate_and_up;     /* [rows, 2I] */
    void *activated;        /* [rows, I] */
    gemmrt_dtype activated_dtype;
};

static int32_t expert_of(const struct job *job, int64_t choice)
{
    const gemmrt_moe_desc *desc = job->desc;
    const void *ids = job->args->topk_ids;
    int64_t index = matrix_index(&desc->topk_ids, 0, job->tokens.first + choice / desc->top_k,
                                 choice % desc->top_k);
    int64_t id = desc->topk_ids.dtype == GEMMRT_I64 ? ((const int64_t *)ids)[index]
                                                    : ((const int32_t *)ids)[index];
    if (desc->mapped_experts > 0) {
        id = id >= 0 && id < desc->mapped_experts ? job->args->expert_map[id] : NOWHERE;
    }
    return id >= 0 && id < desc->experts ? (int32_t)id : NOWHERE;
}

static void sort_rows(struct job *job)
{
    int64_t choices = job->tokens.count * job->desc->top_k;
    int32_t *places = job->row_of_choice;
    memset(job->counts, 0, sizeof job->counts);
    for (int64_t choice = 0; choice < choices; choice++) {
        places[choice] = expert_of(job, choice);
        if (places[choice] != NOWHERE) {
            job->counts[places[choice]]++;
        }
    }
    job->rows = 0;
    for (int64_t expert = 0; expert < job->desc->experts; expert++) {
        job->rows += job->counts[expert];
        job->starts[expert] = (int32_t)job->rows;
    }
    /* Each expert fills from its end, which leaves its start. */
    for (int64_t choice = 0; choice < choices; choice++) {
        if (places[choice] != NOWHERE) {
            places[choice] = --job->starts[places[choice]];
        }
    }
}

static void gather_choice(const void *context, int64_t choice, int thread)
{
    (void)thread;
    const struct job *job = context;
    const gemmrt_moe_desc *desc = job->desc;
    struct input x = {&desc->x, job->args->x, &desc->x_scale, job->args->x_scale};
    int64_t row = job->row_of_choice[choice];
    if (row != NOWHERE) {
        load_scaled(&x, 0, job->tokens.first + choice / desc->top_k, 0, true, desc->hidden,
                    job->outer + row * desc->hidden);
    }
}

static void activate_row(const void *context, int64_t row, int thread)
{
    (void)thread;
    const struct job *job = context;
    const gemmrt_moe_desc *desc = job->desc;
    bool is_interleaved = desc->flags & GEMMRT_MOE_INTERLEAVED;
    const float *gate = job->gate_and_up + row * 2 * desc->intermediate;
    const float *up = gate + (is_interleaved ? 1 : desc->intermediate);
    for (int64_t col = 0; col < desc->intermediate; col++) {
        int64_t from = is_interleaved ? 2 * col : col;
        store_element(
            job->activated_dtype, job->activated, row * desc->intermediate + col,
            activate(desc->activation, gate[from], up[from], desc->alpha, desc->beta, desc->limit));
    }
}

static void combine_token(const void *context, int64_t index, int thread)
{
    (void)thread;
    const struct job *job = context;
    const gemmrt_moe_desc *desc = job->desc;
    int64_t token = job->tokens.first + index;
    for (int64_t col = 0; col < desc->hidden; col += LINE_LENGTH) {
        int64_t count = min(LINE_LENGTH, desc->hidden - col);
        float sums[LINE_LENGTH] = {0};
        for (int64_t slot = 0; slot < desc->top_k; slot++) {
            int64_t row = job->row_of_choice[index * desc->top_k + slot];
            float weight = load_element(desc->topk_weights.dtype, job->args->topk_weights,
                                        matrix_index(&desc->topk_weights, 0, token, slot));
            for (int64_t i = 0; row != NOWHERE && i < count; i++) {
                sums[i] += weight * job->outer[row * desc->hidden + col + i];
            }
        }
        store_line(desc->y.dtype, job->args->y, matrix_index(&desc->y, 0, token, col), 1, count,
                   sums);
    }
}

/* Completes the description of a product of every row with its expert's weights, and runs it. */
static bool multiply_rows(const struct job *job, gemmrt_gemm_desc gemm, gemmrt_gemm_args args,
                          uint32_t flags, int threads)
{
    gemm.flags = GEMMRT_GROUPED;
    gemm.m = job->rows;
    gemm.batch = job->desc->experts;
    gemm.a = gemmrt_row_major(gemm.a.dtype, gemm.k);
    gemm.d = gemmrt_row_major(GEMMRT_F32, gemm.n);
    args.alpha = 1.0F;
    args.group_starts = job->starts;
    args.group_rows = job->counts;
    struct quantizer quantizer = {flags, moe_block_k(&gemm.b_scale, gemm.k), job->desc->max, NULL};
    return KERNEL(layer_product)(gemm, args, quantizer, threads);
}

static bool run_experts(const struct job *job, int threads)
{
    const gemmrt_moe_desc *desc = job->desc;
    const gemmrt_moe_args *args = job->args;
    gemmrt_gemm_desc up = {.n = 2 * desc->intermediate,
                           .k = desc->hidden,
                           .a.dtype = GEMMRT_F32,
                           .b = desc->w13,
                           .bias = desc->w13_bias,
                           .b_scale = desc->w13_scale};
    gemmrt_gemm_args up_args = {.a = job->outer,
                                .b = args->w13,
                                .d = job->gate_and_up,
                                .bias = args->w13_bias,
                                .b_scale = args->w13_scale};
    gemmrt_gemm_desc down = {.n = desc->hidden,
                             .k = desc->intermediate,
                             .a.dtype = job->activated_dtype,
                             .b = desc->w2,
                             .bias = desc->w2_bias,
                             .b_scale = desc->w2_scale};
    gemmrt_gemm_args down_args = {.a = job->activated,
                                  .b = args->w2,
                                  .d = job->outer,
                                  .bias = args->w2_bias,
                                  .b_scale = args->w2_scale};
    run_tasks(gather_choice, job, job->tokens.count * desc->top_k, threads);
    /* Tokens that came quantised are not quantised again. */
    uint32_t up_flags = args->x_scale ? GEMMRT_WIDEN_WEIGHTS : desc->flags;
    if (!multiply_rows(job, up, up_args, up_flags, threads)) {
        return false;
    }
    run_tasks(activate_row, job, job->rows, threads);
    return multiply_rows(job, down, down_args, desc->flags, threads);
}

bool KERNEL(moe)(const void *desc, const void *args, int threads)
{
    struct job job = {.desc = desc, .args = args};
    const gemmrt_moe_desc *layer = desc;
    int64_t row_bytes = (layer->hidden + 3 * layer->intermediate + 1) * (int64_t)sizeof(float);
    int64_t batch = clamp(BATCH_BYTES / (layer->top_k * row_bytes), 1, layer->tokens);
    int64_t rows = batch * layer->top_k;
    job.outer = malloc((size_t)(rows * row_bytes));
    if (!job.outer) {
        return false;
    }
    job.gate_and_up = job.outer + rows * layer->hidden;
    job.activated = job.gate_and_up + rows * 2 * layer->intermediate;
    job.row_of_choice = (int32_t *)job.activated + rows * layer->intermediate;
    job.activated_dtype = layer->flags & GEMMRT_WIDEN_WEIGHTS ? layer->x.dtype : GEMMRT_F32;
    bool is_done = true;
    for (int64_t index = 0; is_done && index * batch < layer->tokens; index++) {
        job.tokens = piece_of((struct range){0, layer->tokens}, index, batch);
        sort_rows(&job);
        is_done = job.rows == 0 || run_experts(&job, threads);
        if (is_done) {
            run_tasks(combine_token, &job, job.tokens.count, threads);
        }
    }
    free(job.outer);
    return is_done;
}
