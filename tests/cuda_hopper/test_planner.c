/* The Hopper plugin's choices and launches, against a mock driver that enforces the real one's
 * rules but runs no kernel. What the kernels compute is the conformance suite's business. */
#include <string.h>

#include "common/integer_math.h"
#include "mock_device.h"

static gemmrt_gemm_desc fp8_problem(int64_t m, int64_t n, int64_t k)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(m, n, k, GEMMRT_F8_E4M3FN, GEMMRT_BF16);
    desc.a_scale = gemmrt_scale_blocks(1, 128, k);
    desc.b_scale = gemmrt_scale_blocks(128, 128, k);
    return desc;
}

static gemmrt_plan *plan_of(const gemmrt_gemm_desc *desc, const gemmrt_plan_options *options)
{
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, desc, options, &plan));
    return plan;
}

static bool realigns(const gemmrt_candidate *candidate)
{
    return strstr(candidate->kernel, "realigned-") == candidate->kernel;
}

/* The mock never follows these pointers; they only have to be far apart. */
static mock_cuda_launch launch_on(gemmrt_stream stream, const gemmrt_gemm_desc *desc,
                                  const gemmrt_plan *plan)
{
    const uintptr_t apart = (uintptr_t)1 << 40;
    gemmrt_gemm_args args =
        gemmrt_make_gemm_args((void *)apart, (void *)(2 * apart), (void *)(3 * apart));
    if (desc->a_scale.dtype != GEMMRT_DTYPE_NONE) {
        args.a_scale = (void *)(4 * apart);
        args.b_scale = (void *)(5 * apart);
    }
    const bool lists_runs = desc->flags & GEMMRT_GROUP_OF_ROW;
    args.group_rows = lists_runs ? (void *)(7 * apart) : NULL;
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    args.workspace = (void *)(6 * apart);
    args.workspace_bytes = choice->workspace_bytes;
    args.stream = stream;
    const long before = mock_cuda_launch_count();
    if (gemmrt_execute_gemm(plan, &args) != GEMMRT_OK) {
        fail_msg("%s: %s", choice->kernel, gemmrt_last_error());
    }
    assert_int_equal(mock_cuda_launch_count(), before + 1 + lists_runs + realigns(choice));
    return mock_cuda_last_launch();
}

static mock_cuda_launch launch(const gemmrt_gemm_desc *desc, const gemmrt_plan *plan)
{
    return launch_on(NULL, desc, plan);
}

typedef struct trial {
    gemmrt_gemm_desc desc;
    gemmrt_plan_options options;
    int candidates;
} trial;

static void force_and_launch(void *context, const gemmrt_candidate *candidate)
{
    trial *tried = context;
    gemmrt_plan_options options = tried->options;
    options.kernel = candidate->kernel;
    gemmrt_plan *plan = plan_of(&tried->desc, &options);
    assert_string_equal(gemmrt_plan_choice(plan)->kernel, candidate->kernel);
    assert_int_equal(candidate->workspace_bytes > 0, realigns(candidate));
    const mock_cuda_launch launched = launch(&tried->desc, plan);
    assert_true(launched.dependent);
    if (options.compute_units != 0) {
        assert_in_range(launched.ctas, 1, options.compute_units);
    }
    if (options.flags & GEMMRT_PLAN_BATCH_INVARIANT) {
        assert_non_null(strstr(candidate->kernel, "-k1-"));
    }
    gemmrt_plan_destroy(plan);
    tried->candidates++;
}

static void try_every_candidate(gemmrt_gemm_desc desc, gemmrt_plan_options options)
{
    trial tried = {desc, options, 0};
    for (gemmrt_search search = GEMMRT_SEARCH_BEST; search <= GEMMRT_SEARCH_ALL; search++) {
        assert_int_equal(
            gemmrt_gemm_candidates(device, &desc, &options, search, force_and_launch, &tried),
            GEMMRT_OK);
    }
    assert_true(tried.candidates >= 3);
}

static void every_candidate_launches_within_the_options(void **state)
{
    (void)state;
    const int64_t shapes[][3] = {{1, 16, 16},    {7, 576, 7168},     {200, 4096, 512},
                                 {72, 40, 1040}, {3000, 5008, 1008}, {175000, 512, 12288}};
    const gemmrt_plan_options options[] = {
        {.size = sizeof options[0]},
        {.size = sizeof options[0], .compute_units = 1},
        {.size = sizeof options[0], .compute_units = 37},
        {.size = sizeof options[0], .flags = GEMMRT_PLAN_BATCH_INVARIANT},
    };
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const int64_t m = shapes[s][0];
        const int64_t n = shapes[s][1];
        const int64_t k = shapes[s][2];
        for (size_t o = 0; o < COUNT_OF(options); o++) {
            gemmrt_gemm_desc half = gemmrt_make_gemm_desc(m, n, k, GEMMRT_F16, GEMMRT_F16);
            try_every_candidate(fp8_problem(m, n, k), options[o]);
            gemmrt_gemm_desc fine = fp8_problem(m, n, k);
            fine.a_scale = gemmrt_scale_blocks(1, 32, k);
            fine.b_scale = gemmrt_scale_blocks(32, 32, k);
            try_every_candidate(fine, options[o]);
            try_every_candidate(half, options[o]);
            half.a = gemmrt_col_major(GEMMRT_F16, round_up(m, 8));
            half.b = gemmrt_col_major(GEMMRT_F16, n);
            try_every_candidate(half, options[o]);
        }
    }
}

static void expect_refusal(const char *kernel, const char *reason)
{
    const gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(512, 512, 512, GEMMRT_F16, GEMMRT_F16);
    const gemmrt_plan_options options = {.size = sizeof options, .kernel = kernel};
    gemmrt_plan *plan = NULL;
    assert_fails(gemmrt_plan_gemm(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED, reason);
}

static void an_unfit_name_is_refused_with_the_reason(void **state)
{
    (void)state;
    expect_refusal("tiled-128x256x64-splitm-s5-e64x2-pairm-k1-snakem8", "5 stages of 49152");
    expect_refusal("tiled-128x256x64-splitm-s5-e64x2-pairm-k1-snakem8", "the device has 232448");
    expect_refusal("tiled-128x250x64-splitm-s4-e64x2-pairm-k1-snakem8", "no kernel has that tile");
    expect_refusal("tiled-128x256x32-splitm-s4-e64x2-pairm-k1-snakem8", "tile K");
    expect_refusal("tiled-128x256x64-splitm-s1-e64x2-pairm-k1-snakem8", "stages");
    expect_refusal("tiled-128x256x64-splitm-s4-e48x2-pairm-k1-snakem8", "epilogue");
    expect_refusal("tiled-128x128x64-splitm-s4-e64x2-pairm-k5-snakem8", "cluster");
    expect_refusal("tiled-128x256x64-splitm-s4-e64x2-pairm-k1-snakem0", "looks like");
    expect_refusal("tiled-128x256x64-splitm-s4-e64x2-pairm-k1-snakem8x", "looks like");
    expect_refusal("fastest", "looks like");
}

/* Release 0.1 offered these. Their stages and staging leave too little room for today's tables. */
static void a_name_that_fills_shared_memory_still_runs(void **state)
{
    (void)state;
    const gemmrt_gemm_desc half = gemmrt_make_gemm_desc(52, 8192, 1280, GEMMRT_F16, GEMMRT_BF16);
    const gemmrt_gemm_desc fp8 = fp8_problem(536, 496, 22768);
    const struct {
        const gemmrt_gemm_desc *desc;
        const char *kernel;
    } names[] = {
        {&half, "tiled-64x256x128-alternate-s2-e64x4-single-k1-snakem1"},
        {&fp8, "tiled-192x128x128-splitm-s2-e16x1-single-k6-snaken4"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        trial tried = {*names[i].desc, {.size = sizeof tried.options}, 0};
        force_and_launch(&tried, &(gemmrt_candidate){.kernel = names[i].kernel});
    }
}

/* NULL expects a fast kernel. */
static void expect_general(const gemmrt_gemm_desc *desc, const char *reason)
{
    const gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    gemmrt_plan *plan = plan_of(desc, &options);
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    assert_int_equal((choice->flags & GEMMRT_CANDIDATE_GENERAL) != 0, reason != NULL);
    assert_non_null(strstr(choice->note, reason != NULL ? reason : "tiles"));
    launch(desc, plan);
    gemmrt_plan_destroy(plan);
}

static void only_what_tma_cannot_take_goes_to_the_general_kernel(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(300, 301, 513, GEMMRT_BF16, GEMMRT_BF16);
    expect_general(&desc, "row stride of A is 513");
    desc.a.stride_row = desc.b.stride_row = 520;
    expect_general(&desc, NULL);

    desc = fp8_problem(300, 576, 1024);
    desc.b_scale = gemmrt_scale_blocks(1, 128, 1024);
    expect_general(&desc, NULL);
    desc.a_scale = desc.b_scale = gemmrt_scale_per_row();
    expect_general(&desc, NULL);
    desc.a_scale = gemmrt_scale_blocks(1, 48, 1024);
    expect_general(&desc, "scale blocks");
    for (int64_t block_k = 32; block_k < 128; block_k += 32) {
        desc.a_scale = gemmrt_scale_blocks(1, block_k, 1024);
        desc.b_scale = gemmrt_scale_blocks(32, block_k, 1024);
        expect_general(&desc, NULL);
        desc.b_scale = gemmrt_scale_blocks(1, block_k, 1024);
        desc.b_scale.dtype = GEMMRT_E8M0;
        expect_general(&desc, NULL);
    }

    desc = fp8_problem(300, 576, 1024);
    desc.b = gemmrt_shuffled(GEMMRT_F8_E4M3FN, 1024);
    expect_general(&desc, "pre-shuffled");
}

static void a_large_unaligned_product_is_realigned_for_the_fast_kernels(void **state)
{
    (void)state;
    const gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(4096, 4096, 4095, GEMMRT_F16, GEMMRT_F16);
    gemmrt_plan *plan = plan_of(&desc, NULL);
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    assert_true(realigns(choice));
    assert_true(choice->workspace_bytes >= UINT64_C(2) * 4096 * 4095 * 2);
    launch(&desc, plan);
    gemmrt_plan_destroy(plan);
}

static void unaligned_weights_under_few_rows_are_read_only_once(void **state)
{
    (void)state;
    for (int64_t m = 1; m <= 64; m *= 4) {
        gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(m, 3001, 5001, GEMMRT_F16, GEMMRT_F16);
        for (int layout = 0; layout < 2; layout++) {
            gemmrt_plan *plan = plan_of(&desc, NULL);
            assert_true(gemmrt_plan_choice(plan)->flags & GEMMRT_CANDIDATE_GENERAL);
            launch(&desc, plan);
            gemmrt_plan_destroy(plan);
            desc.b = gemmrt_col_major(GEMMRT_F16, desc.n);
        }
    }
}

static void a_group_for_each_row_leaves_room_for_a_run_in_each(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(512, 256, 256, GEMMRT_F16, GEMMRT_F16);
    desc.flags = GEMMRT_GROUPED | GEMMRT_GROUP_OF_ROW;
    desc.batch = 4;
    desc.b.stride_batch = desc.n * desc.k;
    gemmrt_plan *plan = plan_of(&desc, NULL);
    assert_true(gemmrt_plan_choice(plan)->workspace_bytes >= 512 * sizeof(int32_t));
    assert_true((int32_t)launch(&desc, plan).ctas >= gemmrt_device_facts(device)->compute_units);
    gemmrt_plan_destroy(plan);

    const gemmrt_plan_options none = {.size = sizeof none, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    assert_fails(gemmrt_plan_gemm(device, &desc, &none, &plan), GEMMRT_UNSUPPORTED,
                 "listing the runs of rows needs");
}

static void the_estimate_has_no_cliff_as_m_grows(void **state)
{
    (void)state;
    const int64_t layers[][2] = {{512, 7168}, {7168, 256}, {5120, 5120}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        double previous = 0;
        for (int64_t m = 1; m <= 3000; m++) {
            const gemmrt_gemm_desc desc = fp8_problem(m, layers[i][0], layers[i][1]);
            gemmrt_plan *plan = plan_of(&desc, NULL);
            const double estimate = gemmrt_plan_choice(plan)->estimated_microseconds;
            gemmrt_plan_destroy(plan);
            if (m > 1 && (estimate > 1.4 * previous || estimate < 0.95 * previous)) {
                fail_msg("the estimate goes from %g to %g at M=%d", previous, estimate, (int)m);
            }
            previous = estimate;
        }
    }
}

static gemmrt_status capture_behind_a_fill(void *scratch, gemmrt_stream stream)
{
    const gemmrt_gemm_desc desc = fp8_problem(16, 512, 512);
    const gemmrt_plan_options constant = {.size = sizeof constant,
                                          .flags = GEMMRT_PLAN_CONSTANT_WEIGHTS};
    gemmrt_plan *plan = plan_of(&desc, NULL);
    gemmrt_plan *early = plan_of(&desc, &constant);
    assert_ok(gemmrt_fill(device, scratch, 0, 1, stream));
    assert_false(launch_on(stream, &desc, plan).dependent);
    assert_true(launch_on(stream, &desc, plan).dependent);
    assert_ok(gemmrt_fill(device, scratch, 0, 1, stream));
    assert_true(launch_on(stream, &desc, early).dependent);
    gemmrt_plan_destroy(plan);
    gemmrt_plan_destroy(early);
    return GEMMRT_OK;
}

static void a_launch_captured_behind_foreign_work_is_plain(void **state)
{
    (void)state;
    char scratch = 0;
    gemmrt_timer *timer = NULL;
    assert_ok(gemmrt_timer_create(device, capture_behind_a_fill, &scratch, &timer));
    gemmrt_timer_destroy(timer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_candidate_launches_within_the_options),
        cmocka_unit_test(an_unfit_name_is_refused_with_the_reason),
        cmocka_unit_test(a_name_that_fills_shared_memory_still_runs),
        cmocka_unit_test(only_what_tma_cannot_take_goes_to_the_general_kernel),
        cmocka_unit_test(a_large_unaligned_product_is_realigned_for_the_fast_kernels),
        cmocka_unit_test(unaligned_weights_under_few_rows_are_read_only_once),
        cmocka_unit_test(a_group_for_each_row_leaves_room_for_a_run_in_each),
        cmocka_unit_test(a_launch_captured_behind_foreign_work_is_plain),
        cmocka_unit_test(the_estimate_has_no_cliff_as_m_grows),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
