/* explain, bench and tune with --op linear and --op moe. */
#include "common/integer_math.h"
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void expect_all_right(const char *common, const char *const *settings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *root = gemmctl(0, words("bench --json %s %s", common, settings[i])).json;
        expect_json_text(root, "results/0/status", "ok");
        assert_true(json_figure(root, "results/0/microseconds") > 0);
        assert_true(json_figure(root, "results/0/error") < 0.006);
    }
}

/* An error as small as bf16's rounding shows that the reference follows each control too. */
static void linear_is_right_in_every_format(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "--dtype f16 --b-layout kn --bias",
        "--b-packing shuffled --max 224 --pow2-scales",
        "--b-block 1x0 --scale-dtype bf16 --x-dtype f16 --out-dtype f32",
        "--b-block 0x0 --x-scale 0.003",
        "--b-block 32x32 --scale-dtype e8m0",
        "--widen",
        "--dtype mxfp4",
        "--dtype int4 --b-block 1x96",
    };
    expect_all_right("--op linear --shape 5x40x288", settings, COUNT_OF(settings));
}

static void moe_is_right_in_every_format(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "--dtype bf16 --activation gelu",
        "--routing skewed --b-packing shuffled --max 224 --pow2-scales",
        "--b-block 32x32 --scale-dtype e8m0 --activation situ",
        "--widen --b-block 1x0",
        "--dtype mxfp4 --interleaved --bias",
        "--dtype int4 --x-dtype f16",
    };
    expect_all_right("--op moe --shape 4x2x160x32x5", settings, COUNT_OF(settings));
}

static void gemm_and_quantize_take_the_formats_too(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "--b-block 32x32 --scale-dtype e8m0",
        "--b-block 1x0",
        "--b-block 1x32 --a-scales row-major",
    };
    expect_all_right("--dtype fp8 --shape masked:2x3x40x160", settings, COUNT_OF(settings));
    const json_t *root = gemmctl(0, "bench --json --quantize 3x300 --max 224 --pow2-scales").json;
    assert_true(json_figure(root, "settings/max") == 224);
}

static void a_wrong_layer_gets_no_time(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "linear --shape 2x32x7168",
        "linear --shape 2x32x7168 --dtype mxfp4",
        "moe --shape 8x8x128x32x2",
        "moe --shape 8x8x128x32x2 --dtype int4",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        finished run = gemmctl(1, words("bench --json --device lossy --op %s", cases[i]));
        expect_json_text(run.json, "results/0/status", "wrong");
        assert_true(json_is_null(json_at(run.json, "results/0/microseconds")));
    }
}

static void inputs_overflow_the_cache_three_times(void **state)
{
    (void)state;
    const json_t *root =
        gemmctl(0, "bench --json --device lossy --dtype f16 --shape 8x8x96 32x32x96").json;
    assert_true(json_figure(root, "results/0/input_sets") == (3 << 20) / (16.0 * 96 * 2));
    assert_true(json_figure(root, "results/1/input_sets") == 512);
}

static void moe_counts_the_experts_that_are_touched(void **state)
{
    (void)state;
    const json_t *first = json_at(
        gemmctl(0, "bench --json --op moe --dtype bf16 --shape 64x2x32x16x1").json, "results/0");
    double time = json_figure(first, "microseconds");
    double bytes = 2 * (2 * 3 * 32 * 16 + 2 * 32);
    assert_true(fabs(json_figure(first, "gb_per_second") * time * 1e3 / bytes - 1) < 1e-4);
    assert_true(fabs(json_figure(first, "tflops") * time * 1e6 / (2 * 6 * 32 * 16) - 1) < 1e-4);
    assert_true(json_figure(first, "experts") == 64 && json_figure(first, "tokens") == 1);
}

static void suites_and_tables_name_layers(void **state)
{
    (void)state;
    const json_t *root = gemmctl(0, "explain --json --suite linear --op linear").json;
    assert_int_equal(json_array_size(json_at(root, "results")), 54);
    expect_json_text(root, "settings/op", "linear");
    root = gemmctl(0, "explain --json --suite moe-layer --op moe").json;
    assert_int_equal(json_array_size(json_at(root, "results")), 15);
    expect_json_text(root, "results/14/shape", "128x8x2048x768x4096");
    write_text("layers.csv", "Tokens;us;hidden;intermediate;experts;Top K\n5;1,5;64;32;8;2\n");
    expect_shapes(gemmctl(0, "explain --json --shapes layers.csv --op moe").json, "8x2x64x32x5");
    finished run = gemmctl(0, "info");
    expect_text(run.out, "linear: f16, bf16");
    expect_text(run.out, "moe: f16, bf16");
    expect_text(run.out, "e2m1, int4");
}

static void tuning_a_layer_changes_its_plan(void **state)
{
    (void)state;
    static const char *const cases[] = {"linear --dtype mxfp4 --shape 2x32x64",
                                        "moe --shape 4x2x64x32x2"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const json_t *root =
            gemmctl(0, words("tune --json --search best -o tuning --op %s", cases[i])).json;
        expect_json_text(root, "results/0/best/status", "ok");
        setenv("GEMMRT_TUNING", "tuning", 1);
        pid_t process = start_gemmctl(words("explain --op %s", cases[i]));
        unsetenv("GEMMRT_TUNING");
        expect_text(wait_for_gemmctl(process).out, "the tuning file names it");
    }
}

static void bad_layers_name_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--dtype fp8 --suite moe-layer", "needs --op moe"},
        {"--op moe --suite moe", "--suite moe-layer, not --suite moe"},
        {"--op linear --shape masked:2x2x2x2", "needs --op gemm"},
        {"--op moe --shape 4x8x32x32x1", "chooses more experts than it has"},
        {"--op moe --shape 64x17x32x32x1", "chooses at most 16 of its experts"},
        {"--op moe --shape 4x2x32x32x65537", "65536 tokens"},
        {"--op moe --shape 1024x2x2147483647x1073741823x1", "too large"},
        {"--op moe --shape 2x2x2147483647x2147483647x1 --b-packing shuffled", "come to 2^31"},
        {"--dtype mxfp4 --shape 1x8x32", "needs --op linear or --op moe"},
        {"--dtype fp8 --shape 1x8x32 --widen", "--op gemm does not go with --widen"},
        {"--op moe --shape 4x2x32x32x1 --x-scale 1", "does not go with --x-scale"},
        {"--op linear --shape 1x8x32 --dtype int4 --max 224", "need --dtype fp8"},
        {"--op linear --shape 1x8x32 --max 1,5", "--max takes a positive number"},
        {"--op linear --shape 1x8x32 --max 500", "from 1 to 448"},
        {"--op linear --shape 1x8x48 --dtype mxfp4", "multiple of 32"},
        {"--op linear --shape 1x8x33 --dtype int4", "multiple of 32"},
        {"--op linear --shape 1x8x64 --dtype mxfp4 --b-block 1x64", "blocks of 1x32"},
        {"--op linear --shape 1x8x32 --b-block 128", "ROWSxCOLS"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(words("bench %s", cases[i][0]), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(linear_is_right_in_every_format),
        SCRATCH_TEST(moe_is_right_in_every_format),
        SCRATCH_TEST(gemm_and_quantize_take_the_formats_too),
        SCRATCH_TEST(a_wrong_layer_gets_no_time),
        SCRATCH_TEST(inputs_overflow_the_cache_three_times),
        SCRATCH_TEST(moe_counts_the_experts_that_are_touched),
        SCRATCH_TEST(suites_and_tables_name_layers),
        SCRATCH_TEST(tuning_a_layer_changes_its_plan),
        SCRATCH_TEST(bad_layers_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
