/* From bf16 to the native fp8 in 1x128 blocks. The output holds the values, then the scales. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "measure/reference.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t scales_offset(const shape *matrix)
{
    return round_up(matrix->m * matrix->k, SET_ALIGNMENT);
}

static void describe(task *job, const layouts *chosen, const gemmrt_device_info *facts)
{
    int64_t rows = job->shape.m, cols = job->shape.k;
    gemmrt_quantize_desc *desc = &job->quantize;
    *desc = gemmrt_make_quantize_desc(rows, cols, GEMMRT_BF16, facts->native_fp8);
    desc->scale = describe_activation_scales(rows, cols, chosen);
    desc->flags = chosen->quantizer.flags;
    desc->max = chosen->quantizer.max;
    job->inputs[0] = request_values(&desc->in, rows, cols, 1);
    /* The copy that is timed beside it needs room too. */
    job->output_bytes =
        max(job->inputs[0].bytes,
            scales_offset(&job->shape) + gemmrt_scale_bytes(&desc->scale, rows, cols, 1));
    job->bytes_read = matrix_traffic(&desc->in, NULL, rows, cols);
    job->bytes_written = matrix_traffic(&desc->out, &desc->scale, rows, cols);
}

static char *settings(const task *job, const layouts *chosen, json_t *object)
{
    const char *encoding = gemmrt_dtype_name(job->quantize.out.dtype);
    const char *scales = chosen->a_scales_row_major ? "row-major" : "transposed";
    put_text(object, "dtype", "bf16");
    put_text(object, "out_dtype", encoding);
    put_text(object, "a_scales", scales);
    char *controls = quantizer_settings(&chosen->quantizer, object);
    char *words = format_text("bf16 to %s, %s 1x128 scales%s", encoding, scales, controls);
    free(controls);
    return words;
}

static gemmrt_status plan(gemmrt_device *handle, const task *job,
                          const gemmrt_plan_options *plan_options, gemmrt_plan **made)
{
    return gemmrt_plan_quantize(handle, &job->quantize, plan_options, made);
}

static gemmrt_status execute(const workload *work, int set, const gemmrt_plan *planned,
                             void *workspace, gemmrt_stream stream)
{
    gemmrt_quantize_args args =
        gemmrt_make_quantize_args(input_of(work, 0, set), work->output,
                                  (char *)work->output + scales_offset(&work->task.shape));
    args.workspace = workspace;
    args.workspace_bytes = gemmrt_plan_choice(planned)->workspace_bytes;
    args.stream = stream;
    return gemmrt_execute_quantize(planned, &args);
}

/* The header defines every bit of the result. Returns the first wrong column, or -1. */
static int64_t find_wrong_column(const workload *work, int64_t row, const void *values,
                                 const float *scales)
{
    const gemmrt_quantize_desc *desc = &work->task.quantize;
    const requantizer to_fp8 = {work->layouts.quantizer, desc->out.dtype, USUAL_BLOCK};
    for (int64_t first = 0; first < desc->cols; first += USUAL_BLOCK) {
        int64_t count = min(USUAL_BLOCK, desc->cols - first);
        double block[USUAL_BLOCK];
        for (int64_t i = 0; i < count; i++) {
            block[i] = pool_value(work->pools, row * desc->cols + first + i);
        }
        float scale = quantize_block(&to_fp8, block, count);
        for (int64_t i = 0; i < count; i++) {
            if (scales[scale_index(&desc->scale, 0, row, first)] != scale ||
                load_element(desc->out.dtype, values, first + i) != block[i]) {
                return first + i;
            }
        }
    }
    return -1;
}

static gemmrt_status check(const workload *work, const reference *sample, verdict *found)
{
    const gemmrt_quantize_desc *desc = &work->task.quantize;
    int64_t scale_bytes = gemmrt_scale_bytes(&desc->scale, desc->rows, desc->cols, 1);
    float *scales = allocate((size_t)scale_bytes, 1);
    void *values = allocate((size_t)desc->cols, 1);
    gemmrt_status status = read_output(work, scales_offset(&work->task.shape), scale_bytes, scales);
    for (size_t i = 0; i < sample->row_count && status == GEMMRT_OK && !found->fault[0]; i++) {
        status = read_output(work, sample->rows[i] * desc->cols, desc->cols, values);
        int64_t col = find_wrong_column(work, sample->rows[i], values, scales);
        if (col >= 0) {
            snprintf(found->fault, sizeof found->fault, "at [%" PRId64 ",%" PRId64 "]",
                     sample->rows[i], col);
        }
    }
    free(values);
    free(scales);
    return status;
}

const operation quantize_operation = {
    .describe = describe,
    .settings = settings,
    .plan = plan,
    .execute = execute,
    .check = check,
};
