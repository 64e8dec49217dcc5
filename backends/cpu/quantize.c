/* A task quantises one row of scale blocks. It reads each block twice: for its largest value, and
 * then to convert it. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "common/quantize_math.h"
#include "operations.h"
#include "parallel.h"
#include "rows.h"

#define LINE INT64_C(512)
#define ELEMENTS_PER_MICROSECOND 300.0

struct quantization {
    const gemmrt_quantize_desc *desc;
    const gemmrt_quantize_args *args;
    int64_t row_blocks;
};

static void load_values(const struct quantization *job, struct row_part part, float *values)
{
    load_row(&job->desc->in, job->args->in, part, values);
    if (job->desc->flags & GEMMRT_QUANTIZE_SILU_MUL) {
        float up[LINE];
        part.col += job->desc->cols;
        load_row(&job->desc->in, job->args->in, part, up);
        for (int64_t i = 0; i < part.count; i++) {
            values[i] = quantize_silu_mul(values[i], up[i]);
        }
    }
}

static float largest_in_block(const struct quantization *job, int64_t entry, struct range rows,
                              struct range cols)
{
    float values[LINE];
    /* Magnitudes are ordered as their bits are, and a maximum of integers vectorises. */
    int32_t largest = 0;
    for (int64_t row = rows.first; row < rows.end; row++) {
        for (int64_t col = cols.first; col < cols.end; col += LINE) {
            struct row_part part = {entry, row, col, min(LINE, cols.end - col)};
            load_values(job, part, values);
            for (int64_t i = 0; i < part.count; i++) {
                int32_t bits = (int32_t)float_to_bits(quantize_magnitude(values[i]));
                largest = bits > largest ? bits : largest;
            }
        }
    }
    return bits_to_float((uint32_t)largest);
}

static void quantize_block(const struct quantization *job, int64_t entry, struct range rows,
                           struct range cols)
{
    const gemmrt_quantize_desc *desc = job->desc;
    float values[LINE];
    float scale = quantize_scale(largest_in_block(job, entry, rows, cols), desc->max);
    float inverse = 1.0F / scale;
    ((float *)job->args->scale)[scale_index(&desc->scale, entry, rows.first, cols.first)] = scale;
    for (int64_t row = rows.first; row < rows.end; row++) {
        for (int64_t col = cols.first; col < cols.end; col += LINE) {
            struct row_part part = {entry, row, col, min(LINE, cols.end - col)};
            load_values(job, part, values);
            for (int64_t i = 0; i < part.count; i++) {
                values[i] = quantize_limit(values[i], inverse, desc->max);
            }
            store_row(&desc->out, job->args->out, part, values);
        }
    }
}

static void run_task(const void *context, int64_t task, int thread)
{
    (void)thread;
    const struct quantization *job = context;
    const gemmrt_quantize_desc *desc = job->desc;
    int64_t entry = task / job->row_blocks;
    struct range active =
        active_rows(job->args->group_starts, job->args->group_rows, entry, desc->rows);
    int64_t row = active.first + task % job->row_blocks * desc->scale.block_mn;
    for (int64_t col = 0; row < active.end && col < desc->cols; col += desc->scale.block_k) {
        quantize_block(job, entry, (struct range){row, min(row + desc->scale.block_mn, active.end)},
                       (struct range){col, min(col + desc->scale.block_k, desc->cols)});
    }
}

double quantize_microseconds(const gemmrt_quantize_desc *desc)
{
    int64_t matrices = desc->out.stride_batch == 0 ? 1 : desc->batch;
    return (double)matrices * (double)(desc->rows * desc->cols) / ELEMENTS_PER_MICROSECOND;
}

void run_quantize(const gemmrt_quantize_desc *desc, const gemmrt_quantize_args *args, int threads)
{
    struct quantization job = {desc, args, ceil_div(desc->rows, desc->scale.block_mn)};
    run_tasks(run_task, &job, desc->batch * job.row_blocks, threads);
}
