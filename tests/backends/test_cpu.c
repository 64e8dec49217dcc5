/* What the conformance suite cannot know of the cpu plugin: its tiles, threads and kernel sets. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "tests/core/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_ELEMENTS (INT64_C(1) << 19)

static uint16_t a[MOST_ELEMENTS], b[MOST_ELEMENTS];
static float first[MOST_ELEMENTS], second[MOST_ELEMENTS];

static struct {
    char names[8][16];
    int count;
} kernels;

static void keep_name(void *context, const gemmrt_candidate *candidate)
{
    (void)context;
    snprintf(kernels.names[kernels.count++], sizeof *kernels.names, "%s", candidate->kernel);
}

static int open_cpu(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = f16_desc(1, 16, 16);
    unsetenv("GEMMRT_TUNING");
    assert_ok(create_runtime(CPU_FILE));
    assert_ok(gemmrt_get_device(runtime, "cpu", &device));
    assert_ok(gemmrt_gemm_candidates(device, &desc, NULL, GEMMRT_SEARCH_ALL, keep_name, NULL));
    return 0;
}

static int close_cpu(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    return 0;
}

/* Multiples of `unit`, from -limit to limit of them. */
static void fill_inputs(int64_t limit, float unit)
{
    for (int64_t i = 0; i < MOST_ELEMENTS; i++) {
        a[i] = float_to_f16((float)(random_below(2 * limit + 1) - limit) * unit);
        b[i] = float_to_f16((float)(random_below(2 * limit + 1) - limit) * unit);
    }
}

static gemmrt_status multiply(gemmrt_gemm_desc desc, gemmrt_plan_options options, float *d)
{
    gemmrt_gemm_args args = gemmrt_make_gemm_args(a, b, d);
    options.size = sizeof options;
    memset(d, 0xFF, (size_t)(desc.m * desc.n) * sizeof *d);
    return gemmrt_gemm(device, &desc, &options, &args);
}

static gemmrt_gemm_desc wide_desc(int64_t m, int64_t n, int64_t k)
{
    return gemmrt_make_gemm_desc(m, n, k, GEMMRT_F16, GEMMRT_F32);
}

static void multiply_plainly(const gemmrt_gemm_desc *desc, float *d)
{
    for (int64_t i = 0; i < desc->m * desc->n; i++) {
        d[i] = 0.0F;
        for (int64_t k = 0; k < desc->k; k++) {
            d[i] += f16_to_float(a[matrix_index(&desc->a, 0, i / desc->n, k)]) *
                    f16_to_float(b[matrix_index(&desc->b, 0, i % desc->n, k)]);
        }
    }
}

TEST(every_kernel_is_exact_one_past_each_block)
{
    const int64_t shapes[][3] = {{385, 33, 3}, {7, 385, 257}, {5, 97, 513}, {385, 385, 2}};
    fill_inputs(8, 1.0F);
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        gemmrt_gemm_desc desc = wide_desc(shapes[i / 2][0], shapes[i / 2][1], shapes[i / 2][2]);
        if (i % 2 == 1) {
            desc.a = gemmrt_col_major(GEMMRT_F16, desc.m);
            desc.b = gemmrt_col_major(GEMMRT_F16, desc.n);
        }
        multiply_plainly(&desc, first);
        for (int kernel = 0; kernel < kernels.count; kernel++) {
            assert_ok(
                multiply(desc, (gemmrt_plan_options){.kernel = kernels.names[kernel]}, second));
            assert_memory_equal(first, second, (size_t)(desc.m * desc.n) * sizeof *first);
        }
    }
}

TEST(bits_depend_on_neither_threads_nor_m)
{
    gemmrt_gemm_desc desc = wide_desc(200, 400, 600);
    fill_inputs(1000, 0.001F);
    assert_ok(multiply(desc, (gemmrt_plan_options){.compute_units = 1}, first));
    assert_ok(multiply(desc, (gemmrt_plan_options){0}, second));
    assert_memory_equal(first, second, (size_t)(desc.m * desc.n) * sizeof *first);
    memcpy(a, a + 199 * desc.k, (size_t)desc.k * sizeof *a);
    desc.m = 1;
    assert_ok(multiply(desc, (gemmrt_plan_options){0}, second));
    assert_memory_equal(first + 199 * desc.n, second, (size_t)desc.n * sizeof *first);
}

TEST(only_the_widest_kernel_is_batch_invariant)
{
    gemmrt_plan_options options = {.flags = GEMMRT_PLAN_BATCH_INVARIANT};
    for (int kernel = 0; kernel < kernels.count; kernel++) {
        options.kernel = kernels.names[kernel];
        assert_int_equal(multiply(wide_desc(1, 16, 16), options, first),
                         kernel == kernels.count - 1 ? GEMMRT_OK : GEMMRT_UNSUPPORTED);
    }
    assert_fails(multiply(wide_desc(1, 16, 16), (gemmrt_plan_options){.kernel = "sve"}, first),
                 GEMMRT_UNSUPPORTED, "no kernel 'sve'");
}

TEST(every_kernel_quantises_every_f16_to_the_same_bits)
{
    enum { ROWS = 256, COLS = 256 };
    for (int64_t i = 0; i < INT64_C(2) * ROWS * COLS; i++) {
        a[i] = (uint16_t)(i / (INT64_C(2) * COLS) * COLS + i % COLS + i / COLS % 2 * 12345);
    }
    for (int form = 0; form < 4; form++) {
        gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(
            ROWS, COLS, GEMMRT_F16, form % 2 ? GEMMRT_F8_E4M3FN : GEMMRT_F8_E4M3FNUZ);
        desc.in.stride_row = INT64_C(2) * COLS;
        desc.flags = form / 2 ? GEMMRT_QUANTIZE_SILU_MUL : 0;
        for (int kernel = 0; kernel < kernels.count; kernel++) {
            float *scales = kernel == 0 ? first : second;
            gemmrt_quantize_args args =
                gemmrt_make_quantize_args(a, &scales[(size_t)2 * ROWS], scales);
            gemmrt_plan_options options = {.size = sizeof options, .kernel = kernels.names[kernel]};
            assert_ok(gemmrt_quantize(device, &desc, &options, &args));
            assert_memory_equal(first, scales, sizeof *first * 2 * ROWS + (size_t)ROWS * COLS);
        }
    }
}

TEST(a_child_of_fork_computes_on_threads_again)
{
    gemmrt_gemm_desc desc = wide_desc(200, 400, 600);
    fill_inputs(8, 1.0F);
    assert_ok(multiply(desc, (gemmrt_plan_options){0}, first));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool failed = multiply(desc, (gemmrt_plan_options){0}, second) != GEMMRT_OK;
        for (int64_t i = 0; i < desc.m * desc.n; i++) {
            failed |= first[i] != second[i];
        }
        _exit(failed);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(the_caller_does_all_the_work_when_no_thread_can_start)
{
    pthread_attr_t usual;
    pthread_attr_t impossible;
    gemmrt_gemm_desc desc = wide_desc(200, 400, 600);
    fill_inputs(8, 1.0F);
    assert_ok(multiply(desc, (gemmrt_plan_options){0}, first));
    assert_int_equal(pthread_getattr_default_np(&usual), 0);
    pthread_attr_init(&impossible);
    assert_int_equal(pthread_attr_setstacksize(&impossible, (size_t)1 << 60U), 0);
    assert_int_equal(pthread_setattr_default_np(&impossible), 0);
    gemmrt_status status = multiply(desc, (gemmrt_plan_options){0}, second);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&impossible);
    pthread_attr_destroy(&usual);
    assert_ok(status);
    assert_memory_equal(first, second, (size_t)(desc.m * desc.n) * sizeof *first);
}

/* As the header warns. The groups share their weights, and one thread runs them in turn. */
TEST(packed_groups_without_starts_begin_at_row_0)
{
    enum { M = 4, N = 16, K = 16 };
    const gemmrt_plan_options one_thread = {.size = sizeof one_thread, .compute_units = 1};
    gemmrt_gemm_desc desc = wide_desc(M, N, K);
    fill_inputs(8, 1.0F);
    multiply_plainly(&desc, first);
    desc.flags = GEMMRT_GROUPED;
    desc.batch = 2;
    gemmrt_gemm_args args = gemmrt_make_gemm_args(a, b, second);
    args.group_rows = (const int32_t[]){2, 2};
    memset(second, 0xFF, sizeof(float) * M * N);
    assert_ok(gemmrt_gemm(device, &desc, &one_thread, &args));
    assert_memory_equal(first, second, sizeof(float) * 2 * N);
    assert_int_equal(float_to_bits(second[(size_t)2 * N]), UINT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_is_exact_one_past_each_block),
        cmocka_unit_test(bits_depend_on_neither_threads_nor_m),
        cmocka_unit_test(only_the_widest_kernel_is_batch_invariant),
        cmocka_unit_test(every_kernel_quantises_every_f16_to_the_same_bits),
        cmocka_unit_test(a_child_of_fork_computes_on_threads_again),
        cmocka_unit_test(the_caller_does_all_the_work_when_no_thread_can_start),
        cmocka_unit_test(packed_groups_without_starts_begin_at_row_0),
    };
    return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
