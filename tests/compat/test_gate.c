/* A plugin built on the headers of 0.1 is never handed anything newer. The probe is one that takes
 * whatever it is given, and counts the times that it is asked.
 *
 * Usage: test_gate OLD_PROBE OLD_MINIMAL_PLUGIN
 */
#include "common/operations.h"
#include "core/operations/gate.h"
#include "tests/core/fixture.h"

#include <stdlib.h>

#define OLD_FEATURES (2 * (gemmrt_features)GEMMRT_FEATURE_SILU_MUL - 1)

#define assert_gated(call, text)                                                                   \
    do {                                                                                           \
        int asked = probe->questions;                                                              \
        assert_fails(call, GEMMRT_UNSUPPORTED, "was built for ABI 1.0, and " text);                \
        assert_int_equal(probe->questions, asked);                                                 \
    } while (0)

static const char *probe_path;
static const char *minimal_path;

static int open_old_probe(void **state)
{
    (void)state;
    probe = load_probe(probe_path);
    assert_int_equal(probe->table.abi_minor, 0);
    assert_ok(create_runtime(probe_path));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    return 0;
}

TEST(it_is_asked_only_about_operations_and_dtypes_of_its_release)
{
    for (int operation = 0; operation <= LAST_OPERATION + 1; operation++) {
        for (int dtype = 0; dtype <= FORMAT_COUNT; dtype++) {
            bool is_fp8_of_old = dtype == GEMMRT_F8_E4M3FN || dtype == GEMMRT_F8_E4M3FNUZ;
            bool is_16bit = dtype == GEMMRT_F16 || dtype == GEMMRT_BF16;
            bool is_old = (operation == GEMMRT_OP_GEMM && (is_fp8_of_old || is_16bit)) ||
                          (operation == GEMMRT_OP_QUANTIZE && is_fp8_of_old);
            probe->questions = 0;
            gemmrt_status status = gemmrt_device_features(device, operation, dtype, NULL, NULL);
            assert_int_equal(probe->questions, is_old);
            assert_true(is_old || status != GEMMRT_OK);
        }
    }
}

TEST(a_claim_of_every_bit_promises_only_the_features_of_its_release)
{
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    probe->supported = probe->fast = ~(gemmrt_features)0;
    assert_ok(gemmrt_device_features(device, GEMMRT_OP_GEMM, GEMMRT_F16, &supported, &fast));
    assert_int_equal(supported, OLD_FEATURES);
    assert_int_equal(fast, OLD_FEATURES);
}

TEST(the_minimal_plugin_gets_only_what_it_knows)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(16, 16, 16, GEMMRT_BF16, GEMMRT_BF16);
    gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_BATCH_INVARIANT};
    gemmrt_plan *plan = NULL;
    assert_ok(create_runtime(minimal_path));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    assert_ok(gemmrt_plan_gemm(device, &desc, &options, &plan));
    gemmrt_plan_destroy(plan);
    gemmrt_linear_desc linear = gemmrt_make_linear_desc(16, 16, 16, GEMMRT_BF16, GEMMRT_BF16);
    assert_fails(gemmrt_plan_linear(device, &linear, NULL, &plan), GEMMRT_UNSUPPORTED,
                 "plugin minimal was built for ABI 1.0");
}

static void ignore_candidate(void *context, const gemmrt_candidate *candidate)
{
    (void)context;
    (void)candidate;
}

TEST(newer_operations_dtypes_and_flags_are_refused_by_name)
{
    gemmrt_plan *plan = NULL;
    probe->supported = ~(gemmrt_features)0;
    gemmrt_linear_desc linear = gemmrt_make_linear_desc(16, 16, 16, GEMMRT_F16, GEMMRT_F16);
    gemmrt_linear_args args =
        gemmrt_make_linear_args(fake_buffer(0, 0), fake_buffer(1, 0), fake_buffer(2, 0));
    assert_gated(gemmrt_linear(device, &linear, NULL, &args),
                 "the operation linear came with ABI 1.1");
    gemmrt_moe_desc moe = gemmrt_make_moe_desc(1, 16, 16, 2, 1, GEMMRT_F16, GEMMRT_F16);
    assert_gated(gemmrt_plan_moe(device, &moe, NULL, &plan), "the operation moe");
    assert_gated(gemmrt_device_features(device, GEMMRT_OP_MOE, GEMMRT_INT4, NULL, NULL),
                 "the operation moe");

    gemmrt_gemm_desc gemm = fp8_desc(16, 16, 128);
    gemm.b_scale.dtype = GEMMRT_E8M0;
    assert_gated(gemmrt_plan_gemm(device, &gemm, NULL, &plan), "the dtype e8m0");
    assert_gated(
        gemmrt_gemm_candidates(device, &gemm, NULL, GEMMRT_SEARCH_ALL, ignore_candidate, NULL),
        "the dtype e8m0");

    gemmrt_quantize_desc quantize = gemmrt_make_quantize_desc(4, 128, GEMMRT_F16, GEMMRT_F8_E4M3FN);
    quantize.flags = GEMMRT_QUANTIZE_POW2_SCALE;
    assert_gated(gemmrt_plan_quantize(device, &quantize, NULL, &plan),
                 "the flag GEMMRT_QUANTIZE_POW2_SCALE");
    quantize.flags = GEMMRT_QUANTIZE_GIVEN_SCALE;
    assert_gated(gemmrt_plan_quantize(device, &quantize, NULL, &plan),
                 "the flag GEMMRT_QUANTIZE_GIVEN_SCALE");
}

/* No struct that a plugin reads has grown yet, so this makes one up. */
TEST(an_appended_field_passes_only_as_zero)
{
    struct grown {
        uint32_t size;
        uint32_t added;
    } value = {sizeof value, 0};
    const struct sized_type type = SIZED_TYPE(struct grown, size);
    assert_ok(gate_fields(&probe->table, &type, &value));
    value.added = 1U << 31U;
    assert_gated(gate_fields(&probe->table, &type, &value), "a field that is set in struct grown");
    assert_int_equal(gemmrt_device_facts(device)->last_cache_bytes, 0);
}

#define ON_OLD_PROBE(name) cmocka_unit_test_setup_teardown(name, open_old_probe, close_probe)

int main(int argc, char **argv)
{
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    probe_path = argv[1];
    minimal_path = argv[2];
    const struct CMUnitTest tests[] = {
        ON_OLD_PROBE(it_is_asked_only_about_operations_and_dtypes_of_its_release),
        ON_OLD_PROBE(a_claim_of_every_bit_promises_only_the_features_of_its_release),
        ON_OLD_PROBE(the_minimal_plugin_gets_only_what_it_knows),
        ON_OLD_PROBE(newer_operations_dtypes_and_flags_are_refused_by_name),
        ON_OLD_PROBE(an_appended_field_passes_only_as_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
