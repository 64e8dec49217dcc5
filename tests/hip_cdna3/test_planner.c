/* The choice of kernel. With the argument "table" it prints the choices for the deepseek suite. */
#include "product.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct planned {
    char name[64];
    const cdna3_kernel *kernel;
    int64_t splits;
    int64_t workgroups;
    uint64_t workspace_bytes;
    double microseconds;
} planned;

static planned plan_for(gemmrt_gemm_desc desc, gemmrt_plan_options options)
{
    options.size = sizeof options;
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, &desc, &options, &plan));
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    planned found = {.kernel = kernel_named(choice->kernel),
                     .splits = splits_named(choice->kernel),
                     .workspace_bytes = choice->workspace_bytes,
                     .microseconds = choice->estimated_microseconds};
    (void)snprintf(found.name, sizeof found.name, "%s", choice->kernel);
    found.workgroups = ceil_div(desc.m, found.kernel->tile_m) *
                       ceil_div(desc.n, found.kernel->tile_n) * found.splits;
    gemmrt_plan_destroy(plan);
    return found;
}

static planned default_plan(gemmrt_gemm_desc desc)
{
    return plan_for(desc, (gemmrt_plan_options){0});
}

static void test_suite_fills_the_device(void **state)
{
    (void)state;
    for (int i = 0; i < 2 * DEEPSEEK_SHAPES; i++) {
        gemmrt_gemm_desc desc = deepseek_desc(i / 2, i % 2 ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        planned plan = default_plan(desc);
        assert_int_not_equal(plan.kernel->family, FAMILY_general);
        assert_true(desc.m > 32 || desc.m <= plan.kernel->tile_m);
        /* docs/cdna3.md says why 192 are faster for this one weight. */
        int64_t least = desc.m <= 256 && desc.n == 3072 && desc.k == 1536 ? 192 : 200;
        if (desc.k >= 1536 && plan.workgroups < least) {
            fail_msg("%" PRId64 "x%" PRId64 "x%" PRId64 " runs %s on %" PRId64 " workgroups",
                     desc.m, desc.n, desc.k, plan.name, plan.workgroups);
        }
    }
}

/* One more row can give the busiest compute unit a third tile, but should cost no more. */
static void test_no_cliff_as_m_grows(void **state)
{
    (void)state;
    for (int shape = 0; shape < 9; shape++) {
        gemmrt_gemm_desc desc = deepseek_desc(shape, PLAIN_WEIGHTS);
        double before = 0.0;
        for (desc.m = 1; desc.m <= 4100; desc.m++) {
            double time = default_plan(desc).microseconds;
            if (desc.m > 1 && (time > 1.5 * before || time < 0.95 * before)) {
                fail_msg("%" PRId64 "x%" PRId64 "x%" PRId64 ": from %g to %g us", desc.m, desc.n,
                         desc.k, before, time);
            }
            before = time;
        }
    }
}

static void test_padded_weights_keep_the_plan(void **state)
{
    (void)state;
    for (int shape = 0; shape < DEEPSEEK_SHAPES; shape++) {
        gemmrt_gemm_desc desc = deepseek_desc(shape, PLAIN_WEIGHTS);
        planned dense = default_plan(desc);
        desc.b.stride_row += 256;
        assert_string_equal(default_plan(desc).name, dense.name);
        desc.a_scale = gemmrt_scale_per_row();
        desc.b_scale = gemmrt_scale_per_tensor();
        assert_string_equal(default_plan(desc).name, dense.name);
        desc.b_scale = gemmrt_scale_per_row(); /* which the epilogue applies, at its own cost */
        assert_true(default_plan(desc).microseconds < 2.0 * dense.microseconds);
        assert_int_not_equal(default_plan(desc).kernel->family, FAMILY_general);
    }
}

/* With a short K the time is mostly that of the output. The times are from AITER's tuned tables
 * (ROCm/aiter): the best for any 304-CU part, and that for the MI300X. */
static void test_short_k_is_in_line_with_aiter(void **state)
{
    (void)state;
    const struct {
        int64_t m, n, k;
        double best, mi300x;
    } published[] = {
        {256, 7168, 256, 5.4, 5.4},    {1024, 7168, 256, 12.7, 14.8}, {4096, 7168, 256, 40.9, 47.0},
        {16384, 7168, 256, 144, 179},  {256, 4096, 512, 5.5, 5.5},    {1024, 4096, 512, 13.1, 15.3},
        {4096, 4096, 512, 40.2, 44.1}, {16384, 4096, 512, 121, 144},
    };
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        double time = default_plan(block_scaled_desc(published[i].m, published[i].n, published[i].k,
                                                     PLAIN_WEIGHTS))
                          .microseconds;
        assert_true(time > 0.85 * published[i].best && time < 1.15 * published[i].mi300x);
    }
}

static void test_large_shuffled_weights_go_straight_to_registers(void **state)
{
    (void)state;
    assert_string_equal(default_plan(block_scaled_desc(8192, 7168, 2048, SHUFFLED_WEIGHTS)).name,
                        "direct_fp8_128x256");
}

static void test_workspace_limit(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = block_scaled_desc(64, 512, 28672, PLAIN_WEIGHTS);
    planned unlimited = default_plan(desc);
    assert_true(unlimited.splits > 1);
    assert_int_equal(unlimited.workspace_bytes, unlimited.splits * desc.m * desc.n * 4);
    gemmrt_plan_options limited = {.workspace_limit = unlimited.workspace_bytes - 1};
    assert_in_range(plan_for(desc, limited).workspace_bytes, 0, limited.workspace_limit);
    assert_int_equal(
        plan_for(desc, (gemmrt_plan_options){.flags = GEMMRT_PLAN_NO_WORKSPACE}).splits, 1);
}

static void assert_refused(gemmrt_gemm_desc desc, gemmrt_plan_options options, const char *reason)
{
    options.size = sizeof options;
    gemmrt_plan *plan = NULL;
    assert_int_equal(gemmrt_plan_gemm(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED);
    if (strstr(gemmrt_last_error(), reason) == NULL) {
        fail_msg("the error is '%s', not '%s'", gemmrt_last_error(), reason);
    }
}

static void test_refusals(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = block_scaled_desc(64, 512, 512, PLAIN_WEIGHTS);
    const char *const cases[][2] = {
        {"tiled_fp8_64", "no kernel"},
        {"tiled_f16_64x64", "no kernel"},
        {"reduce", "no kernel"},
        {"tiled_fp8_64x64_split1", "no kernel"},
        {"tiled_fp8_64x64_split02", "no kernel"},
        {"tiled_fp8_64x64_split-2", "no kernel"},
        {"tiled_fp8_64x64_split99999999999999999999", "no kernel"},
        {"tiled_fp8_64x64_split3", "empty"},
        {"tiled_fp8_64x64_split33", "at most 32"},
        {"general_fp8_64x64_split2", "do not split"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(desc, (gemmrt_plan_options){.kernel = cases[i][0]}, cases[i][1]);
    }
    gemmrt_plan_options forced = {.kernel = "tiled_fp8_64x64_split2"};
    assert_string_equal(plan_for(desc, forced).name, forced.kernel);
    forced.flags = GEMMRT_PLAN_BATCH_INVARIANT;
    assert_refused(desc, forced, "batch invariant");
    forced.flags = GEMMRT_PLAN_NO_WORKSPACE;
    assert_refused(desc, forced, "workspace");
    desc.b_scale.block_mn = 16;
    forced = (gemmrt_plan_options){.kernel = "stream_fp8_16x16"};
    assert_string_equal(plan_for(desc, forced).name, forced.kernel);
    desc.b_scale.block_k = 64;
    assert_refused(desc, forced, "fp8x32");
    desc.a.dtype = desc.b.dtype = GEMMRT_F8_E4M3FN;
    assert_refused(desc, (gemmrt_plan_options){0}, "e4m3fnuz");
    assert_refused(gemmrt_make_gemm_desc(1 << 24, 1 << 24, 16, GEMMRT_F16, GEMMRT_F16),
                   (gemmrt_plan_options){0}, "2^31 tiles");
}

static void print_table(void)
{
    printf("m,n,k,weights,kernel,workgroups,estimated_us\n");
    for (int i = 0; i < 2 * DEEPSEEK_SHAPES; i++) {
        gemmrt_gemm_desc desc = deepseek_desc(i / 2, i % 2 ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        planned plan = default_plan(desc);
        printf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%s,%s,%" PRId64 ",%.1f\n", desc.m, desc.n,
               desc.k, i % 2 ? "shuffled" : "plain", plan.name, plan.workgroups, plan.microseconds);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "table") == 0) {
        open_device(NULL);
        print_table();
        return close_device(NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_suite_fills_the_device),
        cmocka_unit_test(test_no_cliff_as_m_grows),
        cmocka_unit_test(test_padded_weights_keep_the_plan),
        cmocka_unit_test(test_short_k_is_in_line_with_aiter),
        cmocka_unit_test(test_large_shuffled_weights_go_straight_to_registers),
        cmocka_unit_test(test_workspace_limit),
        cmocka_unit_test(test_refusals),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
