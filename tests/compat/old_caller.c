/* A program as a user of release 0.1 wrote it. It is built on a release's recorded headers and runs
 * against the current library, so a change that needs an edit here breaks that user.
 *
 * Usage: old_caller OLD_PLUGIN:CPU_PLUGIN TUNING_FILE
 */
#include <gemmrt/gemmrt.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { M = 16, N = 64, K = 128, CANARY = 0x5A };

#define BF16_ONE 0x3F80
#define BF16_THREE 0x4040
#define E4M3FN_TWO 0x40

static const char *plugin_path;
static const char *tuning_path;

static void succeed(gemmrt_status status)
{
    if (status != GEMMRT_OK) {
        fail_msg("%s: %s", gemmrt_status_name(status), gemmrt_last_error());
    }
}

static int create_runtime(void **state)
{
    gemmrt_runtime_options options = {.size = sizeof options, .plugin_path = plugin_path};
    return gemmrt_runtime_create(&options, (gemmrt_runtime **)state) == GEMMRT_OK ? 0 : -1;
}

static int destroy_runtime(void **state)
{
    gemmrt_runtime_destroy(*state);
    return 0;
}

static gemmrt_device *get_device(void **state, const char *id)
{
    gemmrt_device *device = NULL;
    succeed(gemmrt_get_device(*state, id, &device));
    return device;
}

static void fill_bf16(uint16_t *values, size_t count, uint16_t value)
{
    for (size_t index = 0; index < count; index++) {
        values[index] = value;
    }
}

static void assert_all_equal(const float *values, size_t count, float expected)
{
    for (size_t index = 0; index < count; index++) {
        assert_float_equal(values[index], expected, 1e-3F);
    }
}

/* A struct that has grown since must not be written past the size that the caller knows. */
static void facts_stay_within_old_structs(void **state)
{
    struct {
        gemmrt_device_info device;
        uint8_t after_device[256];
        gemmrt_plugin_info plugin;
        uint8_t after_plugin[256];
    } memory;
    memset(&memory, CANARY, sizeof memory);
    memory.device = (gemmrt_device_info){.size = sizeof memory.device};
    memory.plugin = (gemmrt_plugin_info){.size = sizeof memory.plugin};
    succeed(gemmrt_describe_device(*state, "minimal", &memory.device));
    succeed(gemmrt_describe_plugin(*state, 1, &memory.plugin));

    assert_string_equal(memory.device.id, "minimal:0");
    assert_int_equal(memory.device.platform, GEMMRT_PLATFORM_HOST);
    assert_int_equal(memory.device.compute_units, 1);
    assert_string_equal(memory.plugin.name, "minimal");
    assert_int_equal(memory.plugin.state, GEMMRT_PLUGIN_READY);
    assert_int_equal(memory.plugin.device_count, 1);
    for (size_t index = 0; index < sizeof memory.after_device; index++) {
        assert_int_equal(memory.after_device[index], CANARY);
        assert_int_equal(memory.after_plugin[index], CANARY);
    }
}

static void old_and_current_plugins_multiply(void **state)
{
    _Alignas(16) uint16_t a[M * K];
    _Alignas(16) uint16_t b[N * K];
    fill_bf16(a, M * K, BF16_ONE);
    fill_bf16(b, N * K, BF16_THREE);
    const char *const ids[] = {"minimal:0", "cpu:0"};
    for (size_t index = 0; index < 2; index++) {
        _Alignas(16) float d[M * N] = {0};
        gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(M, N, K, GEMMRT_BF16, GEMMRT_F32);
        gemmrt_gemm_args args = gemmrt_make_gemm_args(a, b, d);
        args.alpha = 2.0F;
        gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
        gemmrt_plan *plan = NULL;
        succeed(gemmrt_plan_gemm(get_device(state, ids[index]), &desc, &options, &plan));
        succeed(gemmrt_execute_gemm(plan, &args));
        gemmrt_plan_destroy(plan);
        assert_all_equal(d, M * N, 2.0F * 3.0F * K);
    }
}

static void an_fp8_layer_runs(void **state)
{
    gemmrt_device *device = get_device(state, "cpu");
    gemmrt_dtype fp8 = gemmrt_device_facts(device)->native_fp8;

    uint8_t stored[N * K];
    memset(stored, E4M3FN_TWO, sizeof stored);
    const float stored_scale = 0.25F;
    _Alignas(16) uint8_t weights[N * K];
    float weight_scale = 0.0F;
    gemmrt_convert_desc convert = {.size = sizeof convert};
    succeed(gemmrt_describe_weights(device, N, K, 0, GEMMRT_F32, &convert));
    succeed(gemmrt_convert(&convert, stored, &stored_scale, weights, &weight_scale, NULL));

    _Alignas(16) uint16_t x[M * K];
    _Alignas(16) uint8_t quantized[M * K];
    float x_scales[M];
    fill_bf16(x, M * K, BF16_THREE);
    gemmrt_quantize_desc quantize = gemmrt_make_quantize_desc(M, K, GEMMRT_BF16, fp8);
    gemmrt_quantize_args quantize_args = gemmrt_make_quantize_args(x, quantized, x_scales);
    succeed(gemmrt_quantize(device, &quantize, NULL, &quantize_args));

    _Alignas(16) float d[M * N] = {0};
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(M, N, K, fp8, GEMMRT_F32);
    desc.a_scale = quantize.scale;
    desc.b = convert.out;
    desc.b_scale = convert.out_scale;
    gemmrt_gemm_args args = gemmrt_make_gemm_args(quantized, weights, d);
    args.a_scale = x_scales;
    args.b_scale = &weight_scale;
    succeed(gemmrt_gemm(device, &desc, NULL, &args));
    assert_all_equal(d, M * N, 3.0F * 2.0F * stored_scale * K);
}

static void errors_keep_their_codes(void **state)
{
    gemmrt_device *device = NULL;
    assert_int_equal(gemmrt_get_device(*state, "absent:0", &device), GEMMRT_UNAVAILABLE);
    device = get_device(state, "minimal");
    gemmrt_plan *plan = NULL;
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(M, N, K, GEMMRT_F16, GEMMRT_F16);
    assert_int_equal(gemmrt_plan_gemm(device, &desc, NULL, &plan), GEMMRT_UNSUPPORTED);
    desc.m = -1;
    assert_int_equal(gemmrt_plan_gemm(device, &desc, NULL, &plan), GEMMRT_INVALID);
}

static void an_old_tuning_file_applies(void **state)
{
    gemmrt_device *device = get_device(state, "minimal");
    succeed(gemmrt_tuning_load(*state, tuning_path));
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(M, N, K, GEMMRT_BF16, GEMMRT_BF16);
    gemmrt_plan *plan = NULL;
    succeed(gemmrt_plan_gemm(device, &desc, NULL, &plan));
    assert_true(gemmrt_plan_choice(plan)->flags & GEMMRT_CANDIDATE_TUNED);
    assert_string_equal(gemmrt_plan_choice(plan)->kernel, "loops");
    gemmrt_plan_destroy(plan);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    plugin_path = argv[1];
    tuning_path = argv[2];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_stay_within_old_structs),
        cmocka_unit_test(old_and_current_plugins_multiply),
        cmocka_unit_test(an_fp8_layer_runs),
        cmocka_unit_test(errors_keep_their_codes),
        cmocka_unit_test(an_old_tuning_file_applies),
    };
    return cmocka_run_group_tests(tests, create_runtime, destroy_runtime);
}
