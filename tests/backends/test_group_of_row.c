/* Groups of many runs of rows, on the device that the argument names. The conformance suite gives
 * each group one run. */
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "support/assertions.h"
#include "support/random.h"

#include <stdlib.h>

enum { GROUPS = 3, N = 16, K = 32, UNTOUCHED = -1 };

static gemmrt_device *device;

static void *upload(const void *values, size_t bytes)
{
    void *memory = NULL;
    assert_ok(gemmrt_alloc(device, bytes, &memory));
    assert_ok(gemmrt_copy(device, memory, values, bytes, GEMMRT_HOST_TO_DEVICE, NULL));
    return memory;
}

static gemmrt_gemm_desc describe(int64_t m)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(m, N, K, GEMMRT_BF16, GEMMRT_F32);
    desc.flags = GEMMRT_GROUPED | GEMMRT_GROUP_OF_ROW;
    desc.batch = GROUPS;
    desc.b.stride_batch = (int64_t)N * K;
    return desc;
}

/* Group g's weights are all g + 1, and row r of A sums to r % 64. The groups start `skew` values
 * into their buffer. */
static void check_runs(size_t m, uint64_t longest_run, size_t skew)
{
    uint16_t b[GROUPS][N * K];
    uint16_t *a = calloc(m * K, sizeof *a);
    float *d = calloc(m * N, sizeof *d);
    int32_t *groups = calloc(skew + m, sizeof *groups);
    if (!a || !d || !groups) {
        abort();
    }
    for (size_t i = 0; i < sizeof b / sizeof **b; i++) {
        size_t group = i / COUNT_OF(*b);
        b[group][i % COUNT_OF(*b)] = float_to_bf16((float)(group + 1));
    }
    int32_t group = 0;
    for (size_t row = 0, left = 0; row < m; row++, left--) {
        if (left == 0) {
            left = 1 + (next_random() % longest_run);
            group = (int32_t)(next_random() % (GROUPS + 2)) - 1;
        }
        groups[skew + row] = group;
        a[row * K] = float_to_bf16((float)(row % 64));
    }
    for (size_t i = 0; i < m * N; i++) {
        d[i] = UNTOUCHED;
    }

    gemmrt_gemm_desc desc = describe((int64_t)m);
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, &desc, NULL, &plan));
    void *memory[] = {upload(a, m * K * sizeof *a), upload(b, sizeof b),
                      upload(d, m * N * sizeof *d), upload(groups, (skew + m) * sizeof *groups),
                      NULL};
    gemmrt_gemm_args args = gemmrt_make_gemm_args(memory[0], memory[1], memory[2]);
    args.group_rows = (const int32_t *)memory[3] + skew;
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    assert_ok(gemmrt_alloc(device, args.workspace_bytes, &memory[4]));
    args.workspace = memory[4];
    assert_ok(gemmrt_execute_gemm(plan, &args));
    assert_ok(gemmrt_copy(device, d, args.d, m * N * sizeof *d, GEMMRT_DEVICE_TO_HOST, NULL));
    for (size_t i = 0; i < m * N; i++) {
        group = groups[skew + (i / N)];
        int expected = group >= 0 && group < GROUPS ? (group + 1) * (int)(i / N % 64) : UNTOUCHED;
        if (d[i] != (float)expected) {
            fail_with("row %zu of group %d is %g, not %d", i / N, group, (double)d[i], expected);
        }
    }
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        gemmrt_free(device, memory[i]);
    }
    gemmrt_plan_destroy(plan);
    free(a);
    free(d);
    free(groups);
}

TEST(every_row_is_a_run)
{
    check_runs(1, 1, 0);
    check_runs(200, 1, 1);
}

TEST(runs_cross_the_passes_of_the_listing)
{
    check_runs(4096, 100, 0);
    check_runs(37000, 3000, 3);
}

TEST(the_flag_needs_a_grouped_gemm)
{
    gemmrt_gemm_desc desc = describe(8);
    gemmrt_features features = 0;
    assert_ok(gemmrt_gemm_features(&desc, NULL, &features));
    assert_true(features & GEMMRT_FEATURE_GROUP_OF_ROW);
    desc.flags = GEMMRT_GROUP_OF_ROW;
    assert_invalid(gemmrt_gemm_features(&desc, NULL, &features), "GEMMRT_GROUPED is not");
}

int main(int argc, char **argv)
{
    gemmrt_runtime *runtime = NULL;
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    gemmrt_status status = gemmrt_get_device(runtime, argc > 1 ? argv[1] : NULL, &device);
    if (status == GEMMRT_UNAVAILABLE) {
        print_message("%s\n", gemmrt_last_error());
        gemmrt_runtime_destroy(runtime);
        return EXIT_SKIPPED;
    }
    assert_ok(status);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_a_run),
        cmocka_unit_test(runs_cross_the_passes_of_the_listing),
        cmocka_unit_test(the_flag_needs_a_grouped_gemm),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gemmrt_runtime_destroy(runtime);
    return failures;
}
