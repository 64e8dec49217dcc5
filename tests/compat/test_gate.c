/* A plugin built on the headers of 0.1 is never handed anything newer. The probe is one that takes
 * whatever it is given, and counts the times that it is asked.
 *
 * Usage: test_gate OLD_PROBE OLD_MINIMAL_PLUGIN
 */
#include "common/operations.h"
#include "tests/core/fixture.h"

#include <stdlib.h>

#define OLD_FEATURES (2 * (gemmrt_features)GEMMRT_FEATURE_SILU_MUL - 1)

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

TEST(the_minimal_plugin_still_gets_what_it_knows)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(16, 16, 16, GEMMRT_BF16, GEMMRT_BF16);
    gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_BATCH_INVARIANT};
    gemmrt_plan *plan = NULL;
    assert_ok(create_runtime(minimal_path));
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    assert_ok(gemmrt_plan_gemm(device, &desc, &options, &plan));
    gemmrt_plan_destroy(plan);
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
        ON_OLD_PROBE(the_minimal_plugin_still_gets_what_it_knows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
