/* The Hopper plugin's plans and launches for linear layers, against the mock driver. */
#include <string.h>

#include "common/integer_math.h"
#include "mock_device.h"

static mock_cuda_launch launches[2];
static int launch_count;

static gemmrt_linear_desc layer(int64_t m, int64_t n, int64_t k, gemmrt_dtype weights)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(m, n, k, GEMMRT_BF16, weights);
    const bool fp8 = weights == GEMMRT_F8_E4M3FN;
    desc.weight_scale = fp8 ? gemmrt_scale_blocks(128, 128, k) : gemmrt_scale_blocks(1, 32, k);
    desc.weight_scale.dtype = weights == GEMMRT_F4_E2M1 ? GEMMRT_E8M0 : GEMMRT_F32;
    return desc;
}

static void note_launch(const mock_cuda_launch *launch, void **arguments)
{
    (void)arguments;
    launches[launch_count++ % COUNT_OF(launches)] = *launch;
}

/* Plans and launches, and checks how the kernel's name starts. The mock follows no pointer. */
static void run(const gemmrt_linear_desc *desc, const gemmrt_plan_options *options,
                const char *prefix)
{
    const uintptr_t apart = (uintptr_t)1 << 40;
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_linear(device, desc, options, &plan));
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    if (strncmp(choice->kernel, prefix, strlen(prefix)) != 0) {
        fail_msg("M=%d runs on %s, not %s", (int)desc->m, choice->kernel, prefix);
    }
    gemmrt_linear_args args =
        gemmrt_make_linear_args((void *)apart, (void *)(2 * apart), (void *)(3 * apart));
    args.weight_scale = (void *)(4 * apart);
    args.workspace = (void *)(5 * apart);
    args.workspace_bytes = choice->workspace_bytes;
    launch_count = 0;
    mock_cuda_observe(note_launch);
    assert_ok(gemmrt_execute_linear(plan, &args));
    mock_cuda_observe(NULL);
    gemmrt_plan_destroy(plan);
}

/* The kernels read the weights without waiting, so only the second of a layer may start early. */
TEST(few_tokens_take_one_launch_and_more_take_two)
{
    gemmrt_linear_desc desc = layer(4, 5120, 3584, GEMMRT_F8_E4M3FN);
    run(&desc, NULL, "fused-");
    assert_int_equal(launch_count, 1);
    assert_false(launches[0].dependent);

    desc = layer(64, 1024, 8192, GEMMRT_F8_E4M3FN);
    run(&desc, NULL, "upright-");
    assert_int_equal(launch_count, 2);
    assert_false(launches[0].dependent);
    assert_true(launches[1].dependent);

    desc = layer(4096, 5120, 3584, GEMMRT_F8_E4M3FN);
    run(&desc, NULL, "composed-");
}

TEST(the_options_narrow_the_choice)
{
    gemmrt_linear_desc desc = layer(64, 1024, 8192, GEMMRT_F8_E4M3FN);
    gemmrt_plan_options options = {.size = sizeof options, .workspace_limit = 1};
    run(&desc, &options, "fused-");

    options = (gemmrt_plan_options){.size = sizeof options, .flags = GEMMRT_PLAN_BATCH_INVARIANT};
    run(&desc, &options, "composed-");
    desc.flags = GEMMRT_WIDEN_WEIGHTS;
    run(&desc, &options, "widened-");
    assert_int_equal(launches[0].cluster_ctas, 1);
}

TEST(upright_tiles_leave_other_outputs_and_scales_to_the_rest)
{
    gemmrt_linear_desc desc = layer(64, 1024, 8192, GEMMRT_F8_E4M3FN);
    desc.y.dtype = GEMMRT_F32;
    run(&desc, NULL, "chained-");

    desc = layer(64, 1024, 8192, GEMMRT_F8_E4M3FN);
    desc.weight_scale = gemmrt_scale_blocks(1, 128, desc.k);
    run(&desc, NULL, "chained-");
}

TEST(int4_changes_form_with_the_tokens)
{
    gemmrt_linear_desc desc = layer(1, 4096, 4096, GEMMRT_INT4);
    run(&desc, NULL, "widened-");
    desc.weight_scale.dtype = GEMMRT_BF16;
    run(&desc, NULL, "vector-");
    assert_int_equal(launch_count, 1);
    desc.m = 2;
    run(&desc, NULL, "narrow-");
    assert_int_equal(launch_count, 1);
    desc.m = 24;
    run(&desc, NULL, "narrow-24");
    desc.m = 4096;
    run(&desc, NULL, "wide-");
    assert_int_equal(launch_count, 2);
    assert_false(launches[0].dependent);
    assert_true(launches[1].dependent);

    const gemmrt_plan_options options = {.size = sizeof options,
                                         .flags = GEMMRT_PLAN_BATCH_INVARIANT};
    run(&desc, &options, "widened-");
    desc.m = 1;
    run(&desc, &options, "widened-");
}

TEST(one_token_is_narrow_where_the_vector_form_cannot_run)
{
    gemmrt_linear_desc desc = layer(1, 4096, 4096, GEMMRT_INT4);
    desc.weight_scale.dtype = GEMMRT_BF16;
    const gemmrt_plan_options options = {.size = sizeof options, .compute_units = 64};
    run(&desc, &options, "narrow-");

    desc.weight_scale.stride_mn = 1;
    desc.weight_scale.stride_k = desc.n;
    run(&desc, NULL, "narrow-");

    desc = layer(1, 4096, 32768 + 64, GEMMRT_INT4);
    desc.weight_scale.dtype = GEMMRT_BF16;
    run(&desc, NULL, "narrow-");
}

TEST(int4_is_rescaled_where_x_cannot_be_recast)
{
    gemmrt_linear_desc desc = layer(4096, 4096, 4096, GEMMRT_INT4);
    run(&desc, NULL, "rescaled-"); /* f32 scales have too many bits */

    desc.weight_scale.dtype = GEMMRT_BF16;
    gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    run(&desc, &options, "rescaled-");
    options = (gemmrt_plan_options){.size = sizeof options, .compute_units = 64};
    run(&desc, &options, "rescaled-");

    desc = layer(4096, 4096, 32768 + 32, GEMMRT_INT4);
    desc.weight_scale.dtype = GEMMRT_BF16;
    run(&desc, NULL, "rescaled-");
}

TEST(a_parted_layer_asks_for_the_workspace_of_its_larger_part)
{
    gemmrt_linear_desc desc = layer(4096 + 8, 4096, 4096, GEMMRT_INT4);
    desc.weight_scale.dtype = GEMMRT_BF16;
    const gemmrt_plan_options options = {.size = sizeof options, .kernel = "parted-4096"};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_linear(device, &desc, &options, &plan));
    assert_true(gemmrt_plan_choice(plan)->workspace_bytes > UINT64_C(4096) * 4096 * 2);
    gemmrt_plan_destroy(plan);
    run(&desc, &options, "parted-4096");
    assert_int_equal(launch_count, 3);
}

static void run_within_budget(void *context, const gemmrt_candidate *candidate)
{
    const gemmrt_plan_options options = {
        .size = sizeof options, .compute_units = 5, .kernel = candidate->kernel};
    if (strncmp(candidate->kernel, "composed-", strlen("composed-")) != 0) {
        run(context, &options, candidate->kernel);
        for (int i = 0; i < launch_count; i++) {
            assert_in_range(launches[i].ctas, 1, options.compute_units);
        }
    }
}

TEST(every_candidate_keeps_to_a_budget)
{
    const gemmrt_plan_options options = {.size = sizeof options, .compute_units = 5};
    const gemmrt_dtype formats[] = {GEMMRT_F8_E4M3FN, GEMMRT_F4_E2M1, GEMMRT_INT4};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (int64_t m = 1; m < 200; m = (5 * m) + 1) {
            gemmrt_linear_desc desc = layer(m, 2880, 2880, formats[i]);
            launch_count = 0;
            assert_ok(gemmrt_linear_candidates(device, &desc, &options, GEMMRT_SEARCH_KERNELS,
                                               run_within_budget, &desc));
            assert_true(launch_count > 0);
        }
    }
}

TEST(only_what_tma_cannot_take_is_widened_by_the_general_kernel)
{
    gemmrt_linear_desc desc = layer(3, 8, 288, GEMMRT_F4_E2M1);
    run(&desc, NULL, "widened-16x8-");
    desc.weight.stride_row = 290;
    run(&desc, NULL, "widened-general");
}

TEST(an_unfit_name_is_refused_with_the_reason)
{
    const char *const refusals[][2] = {
        {"fused-16x60-t1-k1", "multiple of 8"},
        {"fused-16x128-t4-k1", "more warps"},
        {"upright-64x56-t1-k1", "no kernel"},
        {"upright-128x32-t2-k1", "more warps"},
        {"fused-16x8-t1-k8", "compute units"},
        {"fused-16x64-t1-k9", "K splits"},
        {"fused-24x64-t1-k1", "no kernel"},
        {"widened-16x64-t1-k1", "no kernel"},
        {"fused-16x64-t1-k1x", "no kernel"},
        {"widened-general", "widened weights"},
        {"fastest", "looks like"},
    };
    const gemmrt_linear_desc desc = layer(16, 512, 4096, GEMMRT_F8_E4M3FN);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const gemmrt_plan_options options = {.size = sizeof options, .kernel = refusals[i][0]};
        gemmrt_plan *plan = NULL;
        assert_fails(gemmrt_plan_linear(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED,
                     refusals[i][1]);
    }
}

TEST(tokens_past_a_full_wave_get_a_launch_of_their_own)
{
    gemmrt_linear_desc desc = layer(768, 5120, 2880, GEMMRT_F4_E2M1);
    run(&desc, NULL, "wide-");
    desc.m++;
    run(&desc, NULL, "parted-768");
    assert_int_equal(launch_count, 2);
    assert_false(launches[1].dependent);

    const char *const unfit[] = {"parted-",    "parted-0",   "parted-+64",
                                 "parted-100", "parted-64x", "parted-832"};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        const gemmrt_plan_options options = {.size = sizeof options, .kernel = unfit[i]};
        gemmrt_plan *plan = NULL;
        assert_fails(gemmrt_plan_linear(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED,
                     "multiple of 64");
    }
}

TEST(tiles_just_past_a_wave_are_shared_by_all_compute_units)
{
    gemmrt_linear_desc desc = layer(257, 4608, 7168, GEMMRT_F4_E2M1);
    run(&desc, NULL, "wide-144x64-t1-k2");
    assert_int_equal(launch_count, 1);
    assert_int_equal(launches[0].ctas, gemmrt_device_facts(device)->compute_units);
    assert_int_equal(launches[0].cluster_ctas, 1);

    const gemmrt_plan_options unfit[] = {
        {.size = sizeof *unfit, .kernel = "wide-144x64-t1-k2", .flags = GEMMRT_PLAN_NO_WORKSPACE},
        {.size = sizeof *unfit, .kernel = "wide-144x64-t1-k2", .compute_units = 72},
        {.size = sizeof *unfit, .kernel = "wide-144x128-t1-k2"},
        {.size = sizeof *unfit, .kernel = "wide-144x64-t1-k3"},
    };
    const char *const reasons[] = {"workspace", "last wave", "last wave", "two CTAs"};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        gemmrt_plan *plan = NULL;
        assert_fails(gemmrt_plan_linear(device, &desc, &unfit[i], &plan), GEMMRT_UNSUPPORTED,
                     reasons[i]);
    }
}

/* The largest steps are where a tile or a launch is added. */
TEST(the_estimate_for_widened_weights_grows_in_bounded_steps)
{
    double previous = 0;
    for (int64_t m = 1; m <= 2100; m++) {
        const gemmrt_linear_desc desc = layer(m, 5120, 2880, GEMMRT_F4_E2M1);
        gemmrt_plan *plan = NULL;
        assert_ok(gemmrt_plan_linear(device, &desc, NULL, &plan));
        const double estimate = gemmrt_plan_choice(plan)->estimated_microseconds;
        gemmrt_plan_destroy(plan);
        if (m > 1 && (estimate > 1.25 * previous || estimate < 0.95 * previous)) {
            fail_msg("the estimate goes from %g to %g at M=%d", previous, estimate, (int)m);
        }
        previous = estimate;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_tokens_take_one_launch_and_more_take_two),
        cmocka_unit_test(the_options_narrow_the_choice),
        cmocka_unit_test(upright_tiles_leave_other_outputs_and_scales_to_the_rest),
        cmocka_unit_test(int4_changes_form_with_the_tokens),
        cmocka_unit_test(one_token_is_narrow_where_the_vector_form_cannot_run),
        cmocka_unit_test(int4_is_rescaled_where_x_cannot_be_recast),
        cmocka_unit_test(a_parted_layer_asks_for_the_workspace_of_its_larger_part),
        cmocka_unit_test(every_candidate_keeps_to_a_budget),
        cmocka_unit_test(only_what_tma_cannot_take_is_widened_by_the_general_kernel),
        cmocka_unit_test(an_unfit_name_is_refused_with_the_reason),
        cmocka_unit_test(tokens_past_a_full_wave_get_a_launch_of_their_own),
        cmocka_unit_test(tiles_just_past_a_wave_are_shared_by_all_compute_units),
        cmocka_unit_test(the_estimate_for_widened_weights_grows_in_bounded_steps),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
