/* On a GPU: each kernel waits for the one before it, although dependent launch starts it early.
 * A chain that is launched back to back must give the bits that it gives with waits between. */
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "steps.h"

enum { WRITER_COLS = STEP_REPEATED_COUNTS, WRITER_DEPTH = 2048, REPEATS = 3 };

typedef enum operand { A, B, A_SCALE, B_SCALE, C, BIAS, GROUP_ROWS, GROUP_STARTS } operand;

static const char *const operand_names[] = {
    "A", "B", "A's scales", "B's scales", "C", "the bias", "group rows", "group starts or ids",
};

typedef struct chain {
    step first;
    step second;
} chain;

static bench gpu;

static gemmrt_status enqueue_chain(void *context, gemmrt_stream stream)
{
    const chain *steps = context;
    gemmrt_status status = step_enqueue(&steps->first, stream);
    return status == GEMMRT_OK ? step_enqueue(&steps->second, stream) : status;
}

/* Runs the chain on a stream and as a graph, each time after `reset`, and watches one output. */
static bool chain_gives(chain *steps, void (*reset)(const chain *), const step *watched,
                        uint64_t expected)
{
    gemmrt_timer *graph = NULL;
    assert_ok(gemmrt_timer_create(gpu.device, enqueue_chain, steps, &graph));
    bool same = true;
    for (int run = 0; run < REPEATS && same; run++) {
        double microseconds = 0;
        reset(steps);
        assert_ok(run == 0 ? enqueue_chain(steps, gpu.stream)
                           : gemmrt_timer_run(graph, &microseconds));
        same = step_digest(watched) == expected;
    }
    gemmrt_timer_destroy(graph);
    return same;
}

static void poison_both(const chain *steps)
{
    step_poison(&steps->first);
    step_poison(&steps->second);
}

/* A slow step whose output begins with `bytes` of `dtype`. */
static step create_writer(gemmrt_dtype dtype, int64_t bytes, bool from_fp8)
{
    int64_t rows = round_up(ceil_div(bytes, max(dtype_bytes(dtype), 1) * WRITER_COLS), 16);
    if (is_fp8(dtype)) {
        return step_create(&gpu, STEP_QUANTIZE, (step_shape){rows, 0, WRITER_COLS});
    }
    /* A has to fit the pool of inputs. */
    int64_t depth = rows > 8192 ? WRITER_DEPTH / 8 : WRITER_DEPTH;
    step writer =
        step_create(&gpu, from_fp8 ? STEP_FP8 : STEP_F16, (step_shape){rows, WRITER_COLS, depth});
    writer.gemm.d.dtype = dtype;
    return writer;
}

/* Small integers are subnormal floats, which a GEMM with alpha = 0 copies from its bias. */
static step create_count_writer(const int32_t *counts)
{
    step writer = create_writer(GEMMRT_F32, STEP_GROUPS * sizeof *counts, false);
    writer.gemm.bias = gemmrt_row_major(GEMMRT_F32, WRITER_COLS);
    writer.gemm_args.bias = counts;
    writer.gemm_args.alpha = 0.0F;
    return writer;
}

static step feed_matrix(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, const step *reader,
                        const void **pointer)
{
    int64_t bytes = gemmrt_matrix_bytes(matrix, rows, cols, reader->gemm.batch);
    step writer = create_writer(matrix->dtype, bytes, is_fp8(reader->gemm.a.dtype));
    *pointer = writer.output;
    return writer;
}

static step feed_scale(const gemmrt_scale *scale, int64_t rows, const step *reader,
                       const void **pointer)
{
    int64_t bytes = gemmrt_scale_bytes(scale, rows, reader->gemm.k, reader->gemm.batch);
    step writer = create_writer(GEMMRT_F32, bytes, true);
    *pointer = writer.output;
    return writer;
}

/* Creates the step that writes an operand of `reader`, and points that operand at its output. */
static step feed(step *reader, operand fed)
{
    gemmrt_gemm_desc *desc = &reader->gemm;
    gemmrt_gemm_args *args = &reader->gemm_args;
    gemmrt_quantize_args *quantize_args = &reader->quantize_args;
    if (fed == GROUP_ROWS || fed == GROUP_STARTS) {
        step writer = create_count_writer(fed == GROUP_ROWS ? gpu.group_rows : gpu.group_starts);
        if (fed == GROUP_ROWS) {
            args->group_rows = quantize_args->group_rows = writer.output;
        } else {
            args->group_starts = quantize_args->group_starts = writer.output;
        }
        return writer;
    }
    if (reader->operation == GEMMRT_OP_QUANTIZE) {
        const gemmrt_quantize_desc *input = &reader->quantize;
        return feed_matrix(&input->in, input->rows, input->cols, reader, &quantize_args->in);
    }
    switch (fed) {
    case A:
        return feed_matrix(&desc->a, desc->m, desc->k, reader, &args->a);
    case B:
        return feed_matrix(&desc->b, desc->n, desc->k, reader, &args->b);
    case A_SCALE:
        return feed_scale(&desc->a_scale, desc->m, reader, &args->a_scale);
    case B_SCALE:
        return feed_scale(&desc->b_scale, desc->n, reader, &args->b_scale);
    case C:
        desc->c = desc->d;
        args->beta = 1.0F;
        return feed_matrix(&desc->c, desc->m, desc->n, reader, &args->c);
    default:
        desc->bias = gemmrt_row_major(desc->d.dtype, desc->n);
        return feed_matrix(&desc->bias, 1, desc->n, reader, &args->bias);
    }
}

typedef struct tally {
    int run;
    int wrong;
} tally;

static void report(const chain *steps, bool right, const char *what, tally *counts)
{
    counts->run++;
    if (!right) {
        counts->wrong++;
        print_error("%s: %s ran ahead of %s\n", what,
                    gemmrt_plan_choice(steps->second.plan)->kernel,
                    gemmrt_plan_choice(steps->first.plan)->kernel);
    }
}

/* A writer on few multiprocessors is slow, and leaves the others free for the reader to start. */
static void check_read(step_kind kind, step_shape shape, operand fed, int32_t writer_units,
                       uint32_t reader_flags, tally *counts)
{
    chain steps = {.second = step_create(&gpu, kind, shape)};
    steps.first = feed(&steps.second, fed);
    steps.first.options.compute_units = writer_units;
    steps.second.options.flags = reader_flags;
    if (step_plan(&steps.first) && step_plan(&steps.second)) {
        poison_both(&steps);
        assert_ok(step_enqueue(&steps.second, gpu.stream));
        uint64_t from_poison = step_digest(&steps.second);
        step_run_alone(&steps.first);
        uint64_t expected = step_run_alone(&steps.second);
        char what[128];
        (void)snprintf(what, sizeof what, "%s %dx%dx%d reading %s", step_kind_names[kind],
                       (int)shape.m, (int)shape.n, (int)shape.k, operand_names[fed]);
        if (expected == from_poison) {
            fail_with("%s would not show an early read", what);
        }
        report(&steps, chain_gives(&steps, poison_both, &steps.second, expected), what, counts);
    }
    step_destroy(&steps.first);
    step_destroy(&steps.second);
}

static void finish(tally counts)
{
    print_message("%d chains\n", counts.run);
    assert_int_equal(counts.wrong, 0);
    if (counts.run == 0) {
        skip();
    }
}

static void check_reads(step_kind kind, const operand *operands, size_t count, uint32_t flags)
{
    tally counts = {0};
    for (size_t i = 0; i < count * STEP_SHAPE_COUNT; i++) {
        check_read(kind, step_shapes[i / count], operands[i % count], 0, flags, &counts);
        check_read(kind, step_shapes[i / count], operands[i % count], 2, flags, &counts);
    }
    finish(counts);
}

#define READ_TEST(name, kind, flags, ...)                                                          \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        const operand operands[] = {__VA_ARGS__};                                                  \
        check_reads(kind, operands, COUNT_OF(operands), flags);                                    \
    }

READ_TEST(f16_gemm_waits, STEP_F16, 0, A, B, C, BIAS)
READ_TEST(fp8_gemm_waits, STEP_FP8, 0, A, B, A_SCALE, B_SCALE, C, BIAS)
READ_TEST(f16_gemm_waits_for_all_but_constant_weights, STEP_F16, GEMMRT_PLAN_CONSTANT_WEIGHTS, A, C)
READ_TEST(fp8_gemm_waits_for_all_but_constant_weights, STEP_FP8, GEMMRT_PLAN_CONSTANT_WEIGHTS, A,
          A_SCALE)
READ_TEST(grouped_f16_gemm_waits, STEP_GROUPED_F16, 0, A, GROUP_ROWS)
READ_TEST(grouped_fp8_gemm_waits, STEP_GROUPED_FP8, 0, A, B, A_SCALE, GROUP_ROWS, GROUP_STARTS)
READ_TEST(grouped_gemm_waits_for_all_but_constant_weights, STEP_GROUPED_FP8,
          GEMMRT_PLAN_CONSTANT_WEIGHTS, A, GROUP_ROWS)
READ_TEST(linear_waits, STEP_LINEAR, 0, A, B, B_SCALE, BIAS)
READ_TEST(linear_waits_for_all_but_constant_weights, STEP_LINEAR, GEMMRT_PLAN_CONSTANT_WEIGHTS, A,
          BIAS)
READ_TEST(moe_waits, STEP_MOE, 0, A, B, B_SCALE, GROUP_STARTS)
READ_TEST(moe_waits_for_all_but_constant_weights, STEP_MOE, GEMMRT_PLAN_CONSTANT_WEIGHTS, A,
          GROUP_STARTS)
READ_TEST(quantisation_waits, STEP_QUANTIZE, 0, A)
READ_TEST(per_tensor_quantisation_waits, STEP_QUANTIZE_TENSOR, 0, A)
READ_TEST(grouped_quantisation_waits, STEP_QUANTIZE_GROUPED, 0, A, GROUP_ROWS, GROUP_STARTS)

static void restore_shared_input(const chain *steps)
{
    assert_ok(gemmrt_copy(gpu.device, steps->second.output, gpu.halves, steps->second.output_bytes,
                          GEMMRT_DEVICE_TO_DEVICE, gpu.stream));
    step_poison(&steps->first);
}

static void no_kernel_overwrites_what_the_one_before_reads(void **state)
{
    (void)state;
    tally counts = {0};
    for (int i = 0; i < STEP_KIND_COUNT * 2; i++) {
        chain steps = {.second = step_create(&gpu, i / 2, step_shapes[i % 2])};
        int64_t depth = 512;
        int64_t rows = min((int64_t)steps.second.output_bytes / (2 * depth), 1024);
        steps.first = step_create(&gpu, STEP_F16, (step_shape){rows, 4096, depth});
        steps.first.gemm_args.a = steps.second.output;
        steps.first.options.compute_units = 2;
        if (step_plan(&steps.first) && step_plan(&steps.second)) {
            restore_shared_input(&steps);
            uint64_t expected = step_run_alone(&steps.first);
            report(&steps, chain_gives(&steps, restore_shared_input, &steps.first, expected),
                   step_kind_names[i / 2], &counts);
        }
        step_destroy(&steps.first);
        step_destroy(&steps.second);
    }
    finish(counts);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f16_gemm_waits),
        cmocka_unit_test(fp8_gemm_waits),
        cmocka_unit_test(f16_gemm_waits_for_all_but_constant_weights),
        cmocka_unit_test(fp8_gemm_waits_for_all_but_constant_weights),
        cmocka_unit_test(grouped_f16_gemm_waits),
        cmocka_unit_test(grouped_fp8_gemm_waits),
        cmocka_unit_test(grouped_gemm_waits_for_all_but_constant_weights),
        cmocka_unit_test(linear_waits),
        cmocka_unit_test(linear_waits_for_all_but_constant_weights),
        cmocka_unit_test(moe_waits),
        cmocka_unit_test(moe_waits_for_all_but_constant_weights),
        cmocka_unit_test(quantisation_waits),
        cmocka_unit_test(per_tensor_quantisation_waits),
        cmocka_unit_test(grouped_quantisation_waits),
        cmocka_unit_test(no_kernel_overwrites_what_the_one_before_reads),
    };
    if (!bench_open(&gpu, create_runtime(), argc > 1 ? argv[1] : "cuda_hopper:0")) {
        return EXIT_SKIPPED;
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bench_close(&gpu);
    return failures != 0;
}
