/* Times quantisation from bf16 to the native fp8 in 1x128 blocks, beside a copy of the input. */
#include "commands.h"
#include "common/addressing.h"
#include "common/float_formats.h"
#include "reference.h"
#include "stopwatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct quantize_case {
    const device *target;
    gemmrt_quantize_desc desc;
    gemmrt_plan *plan;
    int sets;
    size_t set_bytes;
    size_t scale_bytes;
    pool input;
    void *output; /* large enough for the copy too */
    void *scales;
    void *workspace;
    stopwatch quantizing;
    stopwatch copying;
} quantize_case;

static size_t element_count(const quantize_case *test)
{
    return (size_t)(test->desc.rows * test->desc.cols);
}

static gemmrt_status launch_quantize(void *context, int set, gemmrt_stream stream)
{
    const quantize_case *test = context;
    gemmrt_quantize_args args = gemmrt_make_quantize_args(
        test->input.memory + test->set_bytes * (size_t)set, test->output, test->scales);
    args.workspace = test->workspace;
    args.workspace_bytes = gemmrt_plan_choice(test->plan)->workspace_bytes;
    args.stream = stream;
    return gemmrt_execute_quantize(test->plan, &args);
}

static gemmrt_status launch_copy(void *context, int set, gemmrt_stream stream)
{
    const quantize_case *test = context;
    return gemmrt_copy(test->target->handle, test->output,
                       test->input.memory + test->set_bytes * (size_t)set, 2 * element_count(test),
                       GEMMRT_DEVICE_TO_DEVICE, stream);
}

static gemmrt_status prepare(quantize_case *test, const gemmrt_plan_options *plan_options)
{
    gemmrt_device *handle = test->target->handle;
    const gemmrt_quantize_desc *desc = &test->desc;
    gemmrt_status status = gemmrt_plan_quantize(handle, desc, plan_options, &test->plan);
    if (status != GEMMRT_OK) {
        return status;
    }
    test->set_bytes = (size_t)round_up(2 * desc->rows * desc->cols, SET_ALIGNMENT);
    test->scale_bytes = (size_t)gemmrt_scale_bytes(&desc->scale, desc->rows, desc->cols, 1);
    test->sets = input_set_count((double)test->set_bytes);
    status = pool_create(&test->input, test->target, POOL_VALUES, GEMMRT_BF16,
                         test->set_bytes * (size_t)test->sets, 0);
    if (status == GEMMRT_OK) {
        status = gemmrt_alloc(handle, test->set_bytes, &test->output);
    }
    if (status == GEMMRT_OK) {
        status = gemmrt_alloc(handle, test->scale_bytes, &test->scales);
    }
    if (status == GEMMRT_OK) {
        status =
            gemmrt_alloc(handle, gemmrt_plan_choice(test->plan)->workspace_bytes, &test->workspace);
    }
    if (status == GEMMRT_OK) {
        status = gemmrt_fill(handle, test->scales, POISON_BYTE, test->scale_bytes, NULL);
    }
    return status == GEMMRT_OK ? gemmrt_fill(handle, test->output, 0, test->set_bytes, NULL)
                               : status;
}

static void release(quantize_case *test)
{
    stopwatch_stop(&test->quantizing);
    stopwatch_stop(&test->copying);
    gemmrt_free(test->target->handle, test->workspace);
    gemmrt_free(test->target->handle, test->scales);
    gemmrt_free(test->target->handle, test->output);
    pool_destroy(&test->input);
    gemmrt_plan_destroy(test->plan);
}

/* The header defines every bit of the result. Returns the first wrong column, or -1. */
static int64_t find_wrong_column(const quantize_case *test, int64_t row, const void *values,
                                 const float *scales)
{
    const gemmrt_quantize_desc *desc = &test->desc;
    for (int64_t first = 0; first < desc->cols; first += SCALE_BLOCK) {
        int64_t end = min(first + SCALE_BLOCK, desc->cols);
        float largest = 0;
        for (int64_t col = first; col < end; col++) {
            largest = fmaxf(largest, fabsf(pool_value(&test->input, row * desc->cols + col)));
        }
        float scale = largest > 0 ? largest / fp8_max(desc->out.dtype) : 1.0F;
        if (scales[scale_index(&desc->scale, 0, row, first)] != scale) {
            return first;
        }
        for (int64_t col = first; col < end; col++) {
            float scaled = pool_value(&test->input, row * desc->cols + col) * (1.0F / scale);
            float expected = 0; /* room for any dtype */
            store_element(desc->out.dtype, &expected, 0, scaled);
            if (load_element(desc->out.dtype, values, col) !=
                load_element(desc->out.dtype, &expected, 0)) {
                return col;
            }
        }
    }
    return -1;
}

static outcome check(const quantize_case *test, const char *name)
{
    gemmrt_device *handle = test->target->handle;
    size_t cols = (size_t)test->desc.cols;
    int64_t rows[SAMPLE_ROWS];
    size_t row_count = sample_indices(test->desc.rows, rows, SAMPLE_ROWS);
    float *scales = allocate(test->scale_bytes, 1);
    void *values = allocate(cols, 1);
    outcome result = outcome_of(
        gemmrt_copy(handle, scales, test->scales, test->scale_bytes, GEMMRT_DEVICE_TO_HOST, NULL),
        name);
    for (size_t i = 0; i < row_count && result == DONE; i++) {
        const char *row = (const char *)test->output + (size_t)rows[i] * cols;
        result =
            outcome_of(gemmrt_copy(handle, values, row, cols, GEMMRT_DEVICE_TO_HOST, NULL), name);
        int64_t col = result == DONE ? find_wrong_column(test, rows[i], values, scales) : -1;
        if (col >= 0) {
            result = FAIL("%s: wrong result from %s at [%" PRId64 ",%" PRId64 "]", name,
                          gemmrt_plan_choice(test->plan)->kernel, rows[i], col);
        }
    }
    free(values);
    free(scales);
    return result;
}

static outcome measure(quantize_case *test, const char *name)
{
    double start = clock_microseconds();
    outcome result = outcome_of(launch_quantize(test, 0, NULL), name);
    schedule plan = full_schedule(test->target, test->sets, clock_microseconds() - start);
    if (result == DONE) {
        result = check(test, name);
    }
    if (result != DONE) {
        return result;
    }
    stopwatch *const watches[] = {&test->quantizing, &test->copying};
    gemmrt_status status = stopwatch_start(watches[0], test->target, launch_quantize, test, plan);
    if (status == GEMMRT_OK) {
        status = stopwatch_start(watches[1], test->target, launch_copy, test, plan);
    }
    return outcome_of(status == GEMMRT_OK ? stopwatch_race(watches, 2) : status, name);
}

static void report(const quantize_case *test, const char *name, bool json)
{
    /* Bytes read and written. */
    double elements = (double)element_count(test);
    double scales = (double)(test->desc.rows * ceil_div(test->desc.cols, SCALE_BLOCK));
    double rate = (3 * elements + 4 * scales) / test->quantizing.microseconds * 1e-3;
    double copy_rate = 4 * elements / test->copying.microseconds * 1e-3;
    const char *kernel = gemmrt_plan_choice(test->plan)->kernel;
    if (!json) {
        print_line("%-13s %10.2f %8.1f %10.2f %9.1f %8s  %s", name, test->quantizing.microseconds,
                   rate, test->copying.microseconds, copy_rate, percent_cell(rate / copy_rate).text,
                   kernel);
        return;
    }
    json_t *result = json_object();
    put_text(result, "shape", name);
    put_integer(result, "rows", test->desc.rows);
    put_integer(result, "cols", test->desc.cols);
    put_text(result, "kernel", kernel);
    put_figure(result, "microseconds", test->quantizing.microseconds);
    put_figure(result, "gb_per_second", rate);
    put_figure(result, "copy_microseconds", test->copying.microseconds);
    put_figure(result, "copy_gb_per_second", copy_rate);
    put_figure(result, "copy_share", rate / copy_rate);
    print_result(result);
}

static outcome bench_case(const device *target, const options *given, int64_t rows, int64_t cols)
{
    shape_name name;
    snprintf(name.text, sizeof name.text, "%" PRId64 "x%" PRId64, rows, cols);
    /* Two input sets and the copy's destination. */
    double least_bytes = 6.0 * (double)(rows * cols);
    if (target->facts->memory_bytes > 0 && least_bytes > (double)target->facts->memory_bytes) {
        return REFUSE("timing %s takes more memory than %s has", name.text, target->facts->id);
    }
    show_progress("%s", name.text);
    quantize_case test = {
        .target = target,
        .desc = gemmrt_make_quantize_desc(rows, cols, GEMMRT_BF16, target->facts->native_fp8)};
    test.desc.scale = describe_activation_scales(rows, cols, &given->layouts);
    outcome result = outcome_of(prepare(&test, &given->plan), name.text);
    if (result == DONE) {
        result = measure(&test, name.text);
    }
    if (result == DONE) {
        report(&test, name.text, given->json);
    }
    release(&test);
    return result;
}

outcome command_bench_quantize(gemmrt_runtime *runtime, const options *given)
{
    device target;
    outcome result = open_device_to_time(runtime, given->device, &target);
    if (result != DONE) {
        return result;
    }
    const char *encoding = gemmrt_dtype_name(target.facts->native_fp8);
    const char *scales = given->layouts.a_scales_row_major ? "row-major" : "transposed";
    if (given->json) {
        begin_results(json_pack("{s:o, s:{s:s, s:s, s:s}}", "device", device_to_json(&target),
                                "settings", "dtype", "bf16", "out_dtype", encoding, "a_scales",
                                scales));
    } else {
        print_line("%s (%s): bf16 to %s, %s 1x128 scales", target.facts->id, target.facts->name,
                   encoding, scales);
        print_line("%-13s %10s %8s %10s %9s %8s  %s", "shape", "us", "GB/s", "copy us", "copy GB/s",
                   "of copy", "kernel");
    }
    for (size_t i = 0; i < given->quantize_shapes.count && result == DONE; i++) {
        const shape *matrix = &given->quantize_shapes.items[i];
        result = bench_case(&target, given, matrix->m, matrix->k);
    }
    if (given->json) {
        end_results(json_object());
    }
    return result;
}
