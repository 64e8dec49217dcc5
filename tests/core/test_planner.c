/* The choice of kernel, the features of a problem, and the plan cache. */
#include "fixture.h"

#include <stdio.h>
#include <string.h>

#define OPTIONS(...) (&(gemmrt_plan_options){.size = sizeof(gemmrt_plan_options), __VA_ARGS__})
#define LIST_BYTES 128

static void assert_chooses(const gemmrt_plan_options *options, const char *kernel, uint32_t flags)
{
    gemmrt_gemm_desc desc = f16_desc(64, 64, 64);
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, &desc, options, &plan));
    assert_string_equal(gemmrt_plan_choice(plan)->kernel, kernel);
    assert_int_equal(gemmrt_plan_choice(plan)->flags, flags);
    assert_non_null(gemmrt_plan_choice(plan)->note);
    gemmrt_plan_destroy(plan);
}

TEST(the_cheapest_kernel_within_the_options_wins)
{
    assert_chooses(NULL, "split", 0);
    assert_chooses(OPTIONS(.workspace_limit = PROBE_WORKSPACE), "split", 0);
    assert_chooses(OPTIONS(.workspace_limit = PROBE_WORKSPACE - 1), "tiled", 0);
    assert_chooses(OPTIONS(.flags = GEMMRT_PLAN_NO_WORKSPACE), "tiled", 0);
    assert_chooses(OPTIONS(.kernel = "general"), "general",
                   GEMMRT_CANDIDATE_GENERAL | GEMMRT_CANDIDATE_FORCED);
}

TEST(a_forced_kernel_must_fit)
{
    gemmrt_gemm_desc desc = f16_desc(64, 64, 64);
    gemmrt_plan *plan = NULL;
    assert_fails(gemmrt_plan_gemm(device, &desc, OPTIONS(.kernel = "absent"), &plan),
                 GEMMRT_UNSUPPORTED, "absent");
    assert_fails(gemmrt_plan_gemm(device, &desc, OPTIONS(.kernel = "huge"), &plan),
                 GEMMRT_UNSUPPORTED, "does not fit");
    assert_fails(
        gemmrt_plan_gemm(device, &desc, OPTIONS(.kernel = "split", .workspace_limit = 1), &plan),
        GEMMRT_UNSUPPORTED, "4096 bytes of workspace");
    assert_null(plan);
}

TEST(the_other_encoding_is_refused_with_the_mend)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(16, 16, 16, GEMMRT_F8_E4M3FNUZ, GEMMRT_BF16);
    gemmrt_plan *plan = NULL;
    assert_fails(gemmrt_plan_gemm(device, &desc, NULL, &plan), GEMMRT_UNSUPPORTED,
                 "gemmrt_convert");
}

TEST(plugins_see_resolved_options)
{
    assert_chooses(NULL, "split", 0);
    assert_int_equal(probe->last_options.alignment, 16);
    assert_int_equal(probe->last_options.compute_units, PROBE_COMPUTE_UNITS);
    assert_int_equal(probe->last_options.workspace_limit, UINT64_MAX);
    assert_chooses(OPTIONS(.compute_units = 1000), "split", 0);
    assert_int_equal(probe->last_options.compute_units, PROBE_COMPUTE_UNITS);
    assert_int_equal(probe->last_features, 0);
    assert_chooses(OPTIONS(.compute_units = 3, .alignment = 2,
                           .flags = GEMMRT_PLAN_NO_WORKSPACE | GEMMRT_PLAN_BATCH_INVARIANT),
                   "tiled", 0);
    assert_int_equal(probe->last_options.compute_units, 3);
    assert_int_equal(probe->last_options.workspace_limit, 0);
    assert_int_equal(probe->last_features, GEMMRT_FEATURE_UNIT_BUDGET | GEMMRT_FEATURE_ANY_STRIDE |
                                               GEMMRT_FEATURE_BATCH_INVARIANT);
}

static void append(char *list, const char *word, const char *mark)
{
    size_t length = strlen(list);
    snprintf(list + length, LIST_BYTES - length, "%s%s%s", length ? " " : "", word, mark);
}

static void list_candidate(void *list, const gemmrt_candidate *candidate)
{
    append(list, candidate->kernel, candidate->flags & GEMMRT_CANDIDATE_REFUSED ? "!" : "");
}

TEST(only_wider_searches_show_refused_kernels)
{
    gemmrt_gemm_desc desc = f16_desc(64, 64, 64);
    const gemmrt_plan_options *options = OPTIONS(.flags = GEMMRT_PLAN_NO_WORKSPACE);
    char best[LIST_BYTES] = "";
    char all[LIST_BYTES] = "";
    assert_ok(
        gemmrt_gemm_candidates(device, &desc, options, GEMMRT_SEARCH_BEST, list_candidate, best));
    assert_ok(
        gemmrt_gemm_candidates(device, &desc, options, GEMMRT_SEARCH_ALL, list_candidate, all));
    assert_string_equal(best, "general tiled");
    assert_string_equal(all, "general split! huge! tiled");
}

static const char *feature_names(const gemmrt_gemm_desc *desc)
{
    static char list[LIST_BYTES];
    gemmrt_features features = 0;
    assert_ok(gemmrt_gemm_features(desc, NULL, &features));
    list[0] = '\0';
    for (gemmrt_features bit = 1; bit <= features; bit <<= 1U) {
        if (features & bit) {
            append(list, gemmrt_feature_name(bit), "");
        }
    }
    return list;
}

#define ASKS_FOR(start, change, names)                                                             \
    do {                                                                                           \
        gemmrt_gemm_desc desc = start(32, 256, 512);                                               \
        change;                                                                                    \
        assert_string_equal(feature_names(&desc), names);                                          \
    } while (0)

TEST(features_say_what_is_not_plain)
{
    ASKS_FOR(f16_desc, desc.a.stride_row = 768, "");
    ASKS_FOR(f16_desc, (desc.m = 1, desc.a.stride_row = -3, desc.d.stride_row = 1), "");
    ASKS_FOR(f16_desc, desc.b = gemmrt_col_major(GEMMRT_F16, 256), "col-major");
    ASKS_FOR(f16_desc, desc.k = 511, "ragged");
    ASKS_FOR(f16_desc, desc.a.stride_row = 513, "any-stride");
    ASKS_FOR(f16_desc, desc.d = gemmrt_col_major(GEMMRT_F16, 32), "any-stride");
    ASKS_FOR(f16_desc, (desc.batch = 2, desc.d.stride_batch = 8192), "batch");
    ASKS_FOR(f16_desc, (desc.batch = 2, desc.flags = GEMMRT_GROUPED), "grouped");
    ASKS_FOR(f16_desc, desc.c = desc.d, "add-c");
    ASKS_FOR(f16_desc, desc.bias = gemmrt_row_major(GEMMRT_F32, 0), "bias mixed-dtypes");
    ASKS_FOR(f16_desc, desc.d.dtype = GEMMRT_BF16, "mixed-dtypes");
    ASKS_FOR(f16_desc, desc.a_scale = gemmrt_scale_per_row(), "scale-row mixed-dtypes");
    ASKS_FOR(fp8_desc, desc.m = 1, "scale-1x128 scale-128x128");
    ASKS_FOR(fp8_desc, desc.b_scale = desc.a_scale, "scale-1x128 scale-b-1x128");
    ASKS_FOR(fp8_desc, desc.b_scale = gemmrt_scale_per_tensor(), "scale-tensor scale-1x128");
    ASKS_FOR(fp8_desc, (desc.b_scale.block_k = 64, desc.b_scale.dtype = GEMMRT_BF16),
             "scale-1x128 scale-any-block scale-16bit");
    ASKS_FOR(fp8_desc, desc.b.packing = GEMMRT_SHUFFLED, "scale-1x128 scale-128x128 shuffled");
    assert_string_equal(gemmrt_feature_name(GEMMRT_FEATURE_SILU_MUL), "silu-mul");
    assert_null(gemmrt_feature_name(3));
}

TEST(one_call_plans_once_for_each_situation)
{
    gemmrt_gemm_desc desc = f16_desc(64, 64, 64);
    for (int round = 0; round < 3; round++) {
        gemmrt_gemm_args args = fake_args();
        args.a = fake_buffer(0, 16 << round);
        assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
        assert_string_equal(probe->last_kernel, "tiled");

        char name[] = "general";
        assert_ok(gemmrt_gemm(device, &desc, OPTIONS(.kernel = name), &args));
        assert_string_equal(probe->last_kernel, "general");
        memcpy(name, "tiled", sizeof "tiled");
        assert_ok(gemmrt_gemm(device, &desc, OPTIONS(.kernel = name), &args));
        assert_string_equal(probe->last_kernel, "tiled");

        args.workspace = fake_buffer(3, 0);
        args.workspace_bytes = PROBE_WORKSPACE;
        assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
        assert_string_equal(probe->last_kernel, "split");

        args.b = fake_buffer(1, 4);
        assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
        assert_int_equal(probe->last_options.alignment, 4);
    }
    assert_int_equal(probe->plans_made, 5);
}

TEST(the_cache_holds_a_servers_worth_of_shapes)
{
    gemmrt_gemm_args args = fake_args();
    for (int call = 0; call < 2048; call++) {
        gemmrt_gemm_desc desc = f16_desc(1 + call % 256, 1024 << (call / 256 % 4), 7168);
        assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    }
    assert_in_range(probe->plans_made, 1024, 1060);
}

TEST(a_failure_always_has_a_known_code_and_a_reason)
{
    gemmrt_gemm_desc desc = f16_desc(64, 64, 64);
    gemmrt_gemm_args args = fake_args();
    probe->execute_status = GEMMRT_OUT_OF_MEMORY;
    assert_fails(gemmrt_gemm(device, &desc, NULL, &args), GEMMRT_OUT_OF_MEMORY,
                 "probe failed in execute");
    probe->execute_status = (gemmrt_status)700;
    assert_fails(gemmrt_gemm(device, &desc, NULL, &args), GEMMRT_DEVICE_FAULT, "status 700");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(the_cheapest_kernel_within_the_options_wins),
        ON_PROBE(a_forced_kernel_must_fit),
        ON_PROBE(the_other_encoding_is_refused_with_the_mend),
        ON_PROBE(plugins_see_resolved_options),
        ON_PROBE(only_wider_searches_show_refused_kernels),
        ON_PROBE(features_say_what_is_not_plain),
        ON_PROBE(one_call_plans_once_for_each_situation),
        ON_PROBE(the_cache_holds_a_servers_worth_of_shapes),
        ON_PROBE(a_failure_always_has_a_known_code_and_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
