/* gemmctl info, explain, bench and tune. */
#include "common/integer_math.h"
#include "harness.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const json_t *find_by(const json_t *array, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (strcmp(json_string_value(json_at(json_array_get(array, i), key)), value) == 0) {
            return json_array_get(array, i);
        }
    }
    fail_msg("no %s is %s", key, value);
    return NULL;
}

static void expect_near(double value, double expected)
{
    assert_true(fabs(value / expected - 1) < 1e-4);
}

static void info_lists_plugins_and_devices(void **state)
{
    (void)state;
    const json_t *root = gemmctl(0, "info --json").json;
    expect_json_text(find_by(json_at(root, "plugins"), "name", "toy"), "status", "ready");
    assert_true(json_is_true(json_at(find_by(json_at(root, "devices"), "id", "cpu:0"), "default")));
    const json_t *toy = find_by(json_at(root, "devices"), "id", "toy:2");
    expect_json_text(toy, "native_fp8", "e4m3fnuz");
    assert_int_equal(json_array_size(json_at(toy, "operations")), 1);
    expect_json_text(toy, "operations/0/fast/0", "scale-1x128");
    assert_true(json_is_null(json_at(toy, "peak_fp8_tflops")));

    finished run = gemmctl(0, "info");
    expect_text(run.out, "gemm: f16, bf16, e4m3fn, e4m3fnuz");
    assert_null(strpbrk(run.out, "\033\xff"));
}

static void info_says_why_a_plugin_was_rejected(void **state)
{
    (void)state;
    char usual[4096];
    char path[4096];
    write_text("bad\033[2J\xff.so", "not a library");
    snprintf(usual, sizeof usual, "%s", getenv("GEMMRT_PLUGIN_PATH"));
    setenv("GEMMRT_PLUGIN_PATH", getcwd(path, sizeof path) != NULL ? path : "", 1);
    pid_t process = start_gemmctl("info --json");
    const json_t *root = wait_for_gemmctl(process).json;
    bool has_reason = json_string_length(json_at(root, "plugins/0/reason")) > 0;
    expect_json_text(root, "plugins/0/status", "rejected");
    finished run = wait_for_gemmctl(start_gemmctl("info"));
    setenv("GEMMRT_PLUGIN_PATH", usual, 1);
    assert_true(has_reason);
    expect_text(run.out, "rejected: ");
    assert_null(strpbrk(run.out, "\033\xff"));
    assert_null(strpbrk(run.err, "\033\xff"));
}

static void explain_gives_choice_and_reason(void **state)
{
    (void)state;
    finished run = gemmctl(0, "explain --dtype f16 --shape 4x4x4 --device toy:1 --search all");
    expect_text(run.out, "4x4x4: sleepy");
    expect_text(run.out, "lowest estimated time");
    expect_text(run.out, "needs 1 TB");

    run = gemmctl(0, "explain --dtype f16 --shape 4x4x4 --device toy --kernel plain --json");
    expect_json_text(run.json, "results/0/kernel", "plain");
    expect_json_text(run.json, "results/0/reason", "--kernel forces it");
    expect_json_text(run.json, "results/0/candidates/0/kernel", "sleepy");
    assert_true(json_figure(run.json, "results/0/host_plan_microseconds") > 0);
    assert_true(json_figure(run.json, "device/open_seconds") >= 0);

    run = expect_refusal("explain --dtype f16 --shape 4x4x4 --device toy --kernel x --json",
                         "no kernel x");
    expect_json_text(run.json, "results/0/status", "refused");
}

static void bench_accepts_right_results_in_every_layout(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "--dtype f16 --b-layout kn",
        "--dtype bf16 --out-dtype f32",
        "--dtype fp8 --b-layout kn --out-dtype f16",
        "--dtype fp8 --a-scales row-major --b-packing shuffled --batch-invariant --compute-units 1",
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char arguments[256];
        snprintf(arguments, sizeof arguments,
                 "bench --json --shape 1x1x1 7x130x260 masked:2x3x17x130 contiguous:3x2x130x129 %s",
                 settings[i]);
        const json_t *results = json_at(gemmctl(0, arguments).json, "results");
        assert_int_equal(json_array_size(results), 4);
        for (size_t j = 0; j < json_array_size(results); j++) {
            expect_json_text(json_array_get(results, j), "status", "ok");
            assert_true(json_figure(json_array_get(results, j), "error") < 0.004);
        }
    }
}

static void bench_compares_with_a_peer(void **state)
{
    (void)state;
    const json_t *root = gemmctl(0, "bench --dtype f16 --shape 2x8x64 3x8x64 --device toy --kernel "
                                    "plain --vs toy --json")
                             .json;
    const json_t *first = json_at(root, "results/0");
    double time = json_figure(first, "microseconds");
    expect_json_text(first, "peer/kernel", "sleepy");
    assert_true(json_figure(first, "peer/microseconds") >= 10000);
    expect_near(json_figure(first, "speedup"), json_figure(first, "peer/microseconds") / time);
    expect_near(json_figure(first, "tflops"), 2.0 * 2 * 8 * 64 / time / 1e6);
    expect_near(json_figure(first, "compute_share"), json_figure(first, "tflops"));
    expect_near(json_figure(first, "gb_per_second"), 2.0 * (128 + 512 + 16) / time / 1e3);
    expect_near(json_figure(root, "geomean_speedup"),
                sqrt(json_figure(first, "speedup") * json_figure(root, "results/1/speedup")));
    assert_true(json_figure(first, "input_sets") == 512 && json_figure(first, "replays") == 11);

    expect_text(gemmctl(0, "bench --dtype fp8 --shape 2x8x64 --vs toy:2").out, "geometric mean");
    root = gemmctl(0, "bench --dtype f16 --shape 2x8x64 --vs toy:2 --json").json;
    expect_json_text(root, "results/0/peer/status", "refused");
    assert_true(json_is_null(json_at(root, "results/0/speedup")));
    expect_refusal("bench --dtype f16 --shape 2x8x64 --device toy:2", "does not take that");
}

static void bench_gives_no_time_for_a_wrong_result(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "fp8 --shape 4x32x7168 --kernel drops_k_block",
        "fp8 --shape 4x32x65536 --kernel drops_k_block",
        "bf16 --shape 4x32x16384 --kernel drops_k_block",
        "f16 --shape 40x3000x16 --kernel skips_column",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char arguments[256];
        snprintf(arguments, sizeof arguments, "bench --json --device toy --dtype %s", cases[i]);
        finished run = gemmctl(1, arguments);
        expect_text(run.err, "wrong result");
        expect_json_text(run.json, "results/0/status", "wrong");
        assert_true(json_is_null(json_at(run.json, "results/0/microseconds")));
    }
}

static void bench_times_quantisation(void **state)
{
    (void)state;
    const json_t *root = gemmctl(0, "bench --quantize 5x300 16x128 --json").json;
    expect_shapes(root, "5x300 16x128");
    expect_near(json_figure(root, "results/0/gb_per_second"),
                (3.0 * 1500 + 4 * 15) / json_figure(root, "results/0/microseconds") / 1e3);
    assert_true(json_figure(root, "results/0/copy_gb_per_second") > 0);
}

static void simulated_devices_are_not_timed(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "bench --dtype f16 --shape 4x4x4 --device toy:1",
        "bench --dtype f16 --shape 4x4x4 --vs toy:1",
        "bench --quantize 4x4 --device toy:1",
        "tune --dtype f16 --shape 4x4x4 --device toy:1",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(expect_refusal(cases[i], "toy:1 is simulated").out, "");
    }
}

static void tune_rejects_fast_wrong_kernels(void **state)
{
    (void)state;
    finished run = gemmctl(1, "tune --dtype fp8 --shape 2x8x64 --device toy --json -o tuning");
    const json_t *candidates = json_at(run.json, "results/0/candidates");
    expect_json_text(run.json, "results/0/best/kernel", "plain");
    expect_json_text(run.json, "results/0/default/kernel", "sleepy");
    assert_true(json_figure(run.json, "geomean_speedup") > 1);
    assert_true(json_figure(candidates, "1/estimated_microseconds") == 1);
    assert_true(json_figure(candidates, "1/microseconds") >= 10000);
    expect_json_text(find_by(candidates, "kernel", "drops_k_block"), "status", "wrong");
    expect_json_text(find_by(candidates, "kernel", "skips_column"), "status", "wrong");
    expect_json_text(find_by(candidates, "kernel", "too_big"), "reason", "needs 1 TB");

    setenv("GEMMRT_TUNING", "tuning", 1);
    pid_t explain = start_gemmctl("explain --dtype fp8 --shape 2x8x64 --device toy --json");
    run = wait_for_gemmctl(explain);
    bool tuned = strstr(run.out, "\"plain\", \"reason\": \"the tuning file names it") != NULL;
    run = wait_for_gemmctl(
        start_gemmctl("tune --dtype fp8 --shape 2x8x64 --device toy --search kernels"));
    unsetenv("GEMMRT_TUNING");
    assert_true(tuned);
    assert_int_equal(run.status, 0);
    expect_text(run.out, "best: plain");
    expect_text(run.out, "default: sleepy");
}

static void tune_leaves_a_damaged_file_alone(void **state)
{
    (void)state;
    write_text("tuning", "my notes\n");
    finished run = expect_refusal("tune --dtype f16 --shape 2x8x64 -o tuning", "tuning");
    assert_string_equal(run.out, "");
    char *kept = read_file("tuning", NULL);
    assert_string_equal(kept, "my notes\n");
    free(kept);
    run = expect_refusal("tune --dtype f16 --shape 2x8x64 -o absent/tuning", "absent/tuning");
    assert_string_equal(run.out, "");
}

static void tune_fails_if_it_cannot_write(void **state)
{
    (void)state;
    char old[4096] = "";
    gemmctl(0, "tune --dtype f16 --shape 2x8x64 --search best -o tuning");
    char *saved = read_file("tuning", NULL);
    snprintf(old, sizeof old, "%s#%2000s\n", saved, "");
    free(saved);
    write_text("tuning", old);
    finished run =
        gemmctl_with_file_limit(2000, "tune --dtype f16 --shape 2x16x64 --search best -o tuning");
    assert_int_equal(run.status, 1);
    expect_text(run.err, "cannot write");
    saved = read_file("tuning", NULL);
    assert_string_equal(saved, old);
    free(saved);
    assert_int_equal(
        gemmctl_with_file_limit(0, "tune --dtype f16 --shape 2x8x64 --search best -o tuning2")
            .status,
        1);
    glob_t leftovers;
    assert_int_equal(glob("tuning?*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

static void an_interrupt_keeps_what_is_finished(void **state)
{
    (void)state;
    char table[4096] = "M,N,K\n";
    for (int n = 1; n <= 200; n++) {
        snprintf(table + strlen(table), sizeof table - strlen(table), "1,%d,16\n", n);
    }
    write_text("shapes.csv", table);
    signal(SIGINT, SIG_DFL);
    pid_t process = start_gemmctl(
        "tune --dtype f16 --shapes shapes.csv --device toy --search best --json -o tuning");
    for (int tries = 0; tries < 3000 && !file_exists("tuning"); tries++) {
        usleep(10000);
    }
    kill(process, SIGINT);
    finished run = wait_for_gemmctl(process);
    assert_int_equal(run.status, 128 + SIGINT);
    assert_in_range(json_array_size(json_at(run.json, "results")), 1, 199);
    char *saved = read_file("tuning", NULL);
    expect_text(saved, "plain");
    free(saved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(info_lists_plugins_and_devices),
        SCRATCH_TEST(info_says_why_a_plugin_was_rejected),
        SCRATCH_TEST(explain_gives_choice_and_reason),
        SCRATCH_TEST(bench_accepts_right_results_in_every_layout),
        SCRATCH_TEST(bench_compares_with_a_peer),
        SCRATCH_TEST(bench_gives_no_time_for_a_wrong_result),
        SCRATCH_TEST(bench_times_quantisation),
        SCRATCH_TEST(simulated_devices_are_not_timed),
        SCRATCH_TEST(tune_rejects_fast_wrong_kernels),
        SCRATCH_TEST(tune_leaves_a_damaged_file_alone),
        SCRATCH_TEST(tune_fails_if_it_cannot_write),
        SCRATCH_TEST(an_interrupt_keeps_what_is_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
