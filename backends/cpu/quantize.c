/* A task is a band of whole scale blocks. Each block is read twice: to find its largest value, and
 * then to scale it. */
#include "common/quantize_math.h"
#include "kernels.h"
#include "lines.h"
#include "threads.h"

#define FEWEST_BAND_ROWS INT64_C(16)

struct job {
    const gemmrt_quantize_desc *desc;
    const gemmrt_quantize_args *args;
    int64_t band_rows;
};

static void load_input(const struct job *job, int64_t entry, int64_t row, struct range cols,
                       float *line)
{
    const gemmrt_matrix *in = &job->desc->in;
    int64_t first = matrix_index(in, entry, row, cols.first);
    load_line(in->dtype, job->args->in, first, in->stride_col, cols.count, line);
    if (job->desc->flags & GEMMRT_QUANTIZE_SILU_MUL) {
        float up[LINE_LENGTH];
        load_line(in->dtype, job->args->in, first + job->desc->cols * in->stride_col,
                  in->stride_col, cols.count, up);
        for (int64_t i = 0; i < cols.count; i++) {
            line[i] = quantize_silu_mul(line[i], up[i]);
        }
    }
}

static float find_largest(const struct job *job, int64_t entry, struct range rows,
                          struct range cols)
{
    /* Magnitudes are ordered as their bits are, and a maximum of integers vectorises. */
    int32_t largest = 0;
    float line[LINE_LENGTH];
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        for (int64_t index = 0; index * LINE_LENGTH < cols.count; index++) {
            struct range piece = piece_of(cols, index, LINE_LENGTH);
            load_input(job, entry, row, piece, line);
            for (int64_t i = 0; i < piece.count; i++) {
                int32_t bits = (int32_t)float_to_bits(quantize_magnitude(line[i]));
                largest = bits > largest ? bits : largest;
            }
        }
    }
    return bits_to_float((uint32_t)largest);
}

/* Reads a block's scale if it is given; else works it out, and writes it. */
static float settle_scale(const struct job *job, int64_t entry, struct range rows,
                          struct range cols)
{
    const gemmrt_quantize_desc *desc = job->desc;
    int64_t index = scale_index(&desc->scale, entry, rows.first, cols.first);
    if (desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) {
        return load_element(desc->scale.dtype, job->args->scale, index);
    }
    float scale = quantize_scale(find_largest(job, entry, rows, cols), desc->max);
    if (desc->flags & GEMMRT_QUANTIZE_POW2_SCALE) {
        scale = quantize_pow2_scale(scale);
    }
    store_element(desc->scale.dtype, job->args->scale, index, scale);
    return scale;
}

static void quantize_block(const struct job *job, int64_t entry, struct range rows,
                           struct range cols)
{
    const gemmrt_quantize_desc *desc = job->desc;
    float inverse = 1.0F / settle_scale(job, entry, rows, cols);
    float line[LINE_LENGTH];
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        for (int64_t index = 0; index * LINE_LENGTH < cols.count; index++) {
            struct range piece = piece_of(cols, index, LINE_LENGTH);
            load_input(job, entry, row, piece, line);
            for (int64_t i = 0; i < piece.count; i++) {
                line[i] = quantize_limit(line[i], inverse, desc->max);
            }
            store_line(desc->out.dtype, job->args->out,
                       matrix_index(&desc->out, entry, row, piece.first), desc->out.stride_col,
                       piece.count, line);
        }
    }
}

static void run_band(const void *context, int64_t task, int thread)
{
    (void)thread;
    const struct job *job = context;
    const gemmrt_scale *scale = &job->desc->scale;
    int64_t bands = ceil_div(job->desc->rows, job->band_rows);
    int64_t entry = task / bands;
    struct range entry_rows =
        rows_of_entry(job->args->group_starts, job->args->group_rows, entry, job->desc->rows);
    struct range rows = piece_of(entry_rows, task % bands, job->band_rows);
    struct range cols = {0, job->desc->cols};
    for (int64_t down = 0; down * scale->block_mn < rows.count; down++) {
        for (int64_t across = 0; across * scale->block_k < cols.count; across++) {
            quantize_block(job, entry, piece_of(rows, down, scale->block_mn),
                           piece_of(cols, across, scale->block_k));
        }
    }
}

bool KERNEL(quantize)(const void *desc, const void *args, int threads)
{
    struct job job = {.desc = desc, .args = args};
    job.band_rows = round_up(FEWEST_BAND_ROWS, job.desc->scale.block_mn);
    run_tasks(run_band, &job, job.desc->batch * ceil_div(job.desc->rows, job.band_rows), threads);
    return true;
}
