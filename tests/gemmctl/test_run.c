/* gemmctl run. Inputs are small integers and powers of two, so that results are exact. */
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "harness.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { M = 5, N = 200, K = 300 };

static float a_value(int64_t row, int64_t col)
{
    return (float)((row * 5 + col * 3) % 7 - 3);
}

static float b_value(int64_t row, int64_t col)
{
    return (float)((row * 3 + col * col) % 11 - 5);
}

static float b_value_kn(int64_t row, int64_t col)
{
    return b_value(col, row);
}

static float scale_value(int64_t row, int64_t col)
{
    return (float)(1 << (row + 2 * col) % 3) / 2;
}

/* Each block's largest value is 448 * 240 / 2^10, so that either encoding quantises it exactly. */
static float activation(int64_t row, int64_t col)
{
    static const float values[] = {105, -52.5F, 0, 26.25F, -105};
    return values[(row + col) % 5];
}

typedef struct factor {
    float (*value)(int64_t row, int64_t col);
    int64_t block_rows; /* 0 for no scales */
    int64_t block_cols;
} factor;

static double factor_at(factor operand, int64_t row, int64_t col)
{
    double value = operand.value(row, col);
    return operand.block_rows == 0
               ? value
               : value * scale_value(row / operand.block_rows, col / operand.block_cols);
}

static void expect_product(gemmrt_dtype dtype, const char *dtype_name, factor a, factor b)
{
    size_t file_bytes = 0;
    uint64_t header_bytes = 0;
    char *file = read_file("d.st", &file_bytes);
    memcpy(&header_bytes, file, sizeof header_bytes);
    assert_int_equal(header_bytes % 8, 0);
    assert_int_equal(file_bytes, 8 + header_bytes + dtype_bytes(dtype) * M * N);
    json_t *header = json_loadb(file + 8, header_bytes, 0, NULL);
    expect_json_text(header, "d/dtype", dtype_name);
    assert_true(json_figure(header, "d/shape/0") == M && json_figure(header, "d/shape/1") == N);
    for (int64_t i = 0; i < (int64_t)M * N; i++) {
        double sum = 0;
        for (int64_t k = 0; k < K; k++) {
            sum += factor_at(a, i / N, k) * factor_at(b, i % N, k);
        }
        float rounded = 0;
        store_element(dtype, &rounded, 0, (float)sum);
        assert_true(load_element(dtype, file + 8 + header_bytes, i) ==
                    load_element(dtype, &rounded, 0));
    }
    json_decref(header);
    free(file);
}

static void write_inputs(void)
{
    write_matrices("in.st", (matrix[]){{"a", GEMMRT_F16, M, K, a_value},
                                       {"b", GEMMRT_F16, N, K, b_value},
                                       {"b:kn", GEMMRT_F16, K, N, b_value_kn},
                                       {"a8", GEMMRT_F8_E4M3FN, M, K, a_value},
                                       {"b8", GEMMRT_F8_E4M3FN, N, K, b_value},
                                       {"b8uz", GEMMRT_F8_E4M3FNUZ, N, K, b_value},
                                       {"x", GEMMRT_BF16, M, K, activation},
                                       {"1x128", GEMMRT_F32, M, 3, scale_value},
                                       {"128x128", GEMMRT_BF16, 2, 3, scale_value},
                                       {"64x64", GEMMRT_F16, 4, 5, scale_value},
                                       {"rows", GEMMRT_F32, N, 1, scale_value},
                                       {"one", GEMMRT_F32, 1, 1, scale_value},
                                       {"\033[2J\n", GEMMRT_F32, 3, 4, scale_value},
                                       {0}});
}

static void multiplies_16_bit_tensors(void **state)
{
    (void)state;
    const factor a = {a_value, 0, 0};
    const factor b = {b_value, 0, 0};
    write_inputs();
    assert_string_equal(gemmctl(0, "run --a in.st:a --b in.st:b -o d.st").out, "");
    expect_product(GEMMRT_F16, "F16", a, b);
    gemmctl(0, "run --a in.st:a --b in.st:b:kn --b-layout kn --out-dtype f32 -o d.st");
    expect_product(GEMMRT_F32, "F32", a, b);
}

static void infers_scale_blocks(void **state)
{
    (void)state;
    write_inputs();
    gemmctl(0,
            "run --a in.st:a8 --b in.st:b8 --a-scale in.st:1x128 --b-scale in.st:128x128 -o d.st");
    expect_product(GEMMRT_BF16, "BF16", (factor){a_value, 1, 128}, (factor){b_value, 128, 128});
    gemmctl(0, "run --a in.st:a8 --b in.st:b8 --a-scale in.st:one --b-scale in.st:rows -o d.st");
    expect_product(GEMMRT_BF16, "BF16", (factor){a_value, M, K}, (factor){b_value, 1, K});
    finished run = gemmctl(0, "run --a in.st:a8 --b in.st:b8uz --b-scale in.st:64x64 -o d.st");
    expect_text(run.err, "A: converted from e4m3fn to e4m3fnuz, exactly");
    expect_text(run.err, "used unscaled");
    expect_product(GEMMRT_BF16, "BF16", (factor){a_value, 0, 0}, (factor){b_value, 64, 64});
}

static void runs_a_checkpoint_layer(void **state)
{
    (void)state;
    const factor x = {activation, 0, 0};
    const factor weight = {b_value, 128, 128};
    write_inputs();
    mkdir("model", 0700);
    write_matrices("model/1.safetensors",
                   (matrix[]){{"huge", GEMMRT_F16, 50000, 50000, NULL},
                              {"up.weight", GEMMRT_F8_E4M3FN, N, K, b_value},
                              {"up.weight_scale_inv", GEMMRT_BF16, 2, 3, scale_value},
                              {"down.weight", GEMMRT_F8_E4M3FN, N, K, b_value},
                              {0}});
    write_matrices("model/2.safetensors",
                   (matrix[]){{"down.weight_scale_inv", GEMMRT_F32, 2, 3, scale_value}, {0}});
    expect_refusal("run --a in.st:x --b model/1.safetensors:down.weight -o d.st",
                   "weight_scale_inv is missing");
    write_text("model/model.safetensors.index.json",
               "{\"weight_map\": {\"down.weight\": \"1.safetensors\", "
               "\"down.weight_scale_inv\": \"2.safetensors\"}}");

    finished run = gemmctl(0, "run --a in.st:x --b model/1.safetensors:up.weight -o d.st");
    expect_text(run.err, "using the scales 'up.weight_scale_inv'");
    expect_text(run.err, "A: quantised from bf16 to e4m3fn");
    assert_true(run.peak_kib < 200000);
    expect_product(GEMMRT_BF16, "BF16", x, weight);

    run = gemmctl(0, "run --a in.st:x --b model:down.weight --device toy:2 -o d.st");
    expect_text(run.err, "from model/2.safetensors");
    expect_text(run.err, "B: converted from e4m3fn to e4m3fnuz, exactly");
    expect_text(run.err, "to e4m3fnuz in 1x128 blocks, on cpu:0");
    expect_product(GEMMRT_BF16, "BF16", x, weight);
}

static void empty_operands_are_valid(void **state)
{
    (void)state;
    write_matrices("in.st", (matrix[]){{"a", GEMMRT_BF16, M, 0, NULL},
                                       {"b", GEMMRT_F8_E4M3FN, N, 0, NULL},
                                       {"no_rows", GEMMRT_BF16, 0, K, NULL},
                                       {"w", GEMMRT_F8_E4M3FN, N, K, NULL},
                                       {0}});
    expect_text(gemmctl(0, "run --a in.st:no_rows --b in.st:w -o d.st").err, "BF16 [0, 200]");
    expect_text(gemmctl(0, "run --a in.st:a --b in.st:b -o d.st").err, "BF16 [5, 200]");
}

static void bad_operands_list_the_file(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--a in.st:z --b in.st:b", "has no tensor named 'z'"},
        {"--a in.st --b in.st:b", "name a tensor"},
        {"--a in.st:a --b in.st:b:kn", "add --b-layout kn"},
        {"--a in.st:a --b in.st:one", "their K differ"},
        {"--a in.st:x --b in.st:b", "both must be F16 or both BF16"},
        {"--a in.st:x --b in.st:b8 --a-scale in.st:one", "leave out --a-scale"},
        {"--a in.st:a8 --b in.st:b8 --b-scale in.st:1x128", "such as [2, 3] for 128x128 blocks"},
        {"--a in.st:a8 --b in.st:b8 --b-scale in.st:b8", "scales are F32, BF16 or F16"},
    };
    write_inputs();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char arguments[256];
        snprintf(arguments, sizeof arguments, "run %s -o d.st", cases[i][0]);
        finished run = expect_refusal(arguments, cases[i][1]);
        expect_text(run.err, "b8uz  F8_E4M3FNUZ [200, 300]");
        expect_text(run.err, "\\x1b[2J\\x0a  F32 [3, 4]");
        assert_false(file_exists("d.st"));
    }
}

#define ENTRY(name, shape, offsets)                                                                \
    "\"" name "\":{\"dtype\":\"F16\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define RUN_BAD "run --a bad.st:a --b bad.st:a -o d.st"

static void damaged_files_name_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\":", "not valid JSON"},
        {"[]", "not a JSON object"},
        {"{\"a\":1}", "has no dtype"},
        {"{" ENTRY("a", "2,2", "0,8") "," ENTRY("a", "2,2", "0,8") "}", "duplicate"},
        {"{" ENTRY("a", "2,-2", "0,8") "}", "the shape of tensor 'a'"},
        {"{" ENTRY("a", "2,2.0", "0,8") "}", "the shape of tensor 'a'"},
        {"{" ENTRY("a", "2,2", "8,0") "}", "not [begin, end]"},
        {"{" ENTRY("a", "2,3", "0,8") "}", "does not match the 8 bytes"},
        {"{" ENTRY("a", "4611686018427387905,4", "0,8") "}", "does not match"},
        {"{" ENTRY("a", "2,4", "0,16") "}", "truncated"},
        {"{" ENTRY("a", "2,2", "0,8") "," ENTRY("b", "2", "4,8") "}", "'a' and 'b' overlap"},
        {"{" ENTRY("a", "1,2", "4,8") "}", "4 bytes before tensor 'a'"},
        {"{" ENTRY("a", "1,2", "0,4") "}", "the last 4 bytes"},
        {"{" ENTRY("a", "4", "0,8") "}", "two axes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_header("bad.st", cases[i][0], 8);
        expect_refusal(RUN_BAD, cases[i][1]);
    }
    write_text("bad.st", "abc");
    expect_refusal(RUN_BAD, "truncated");
    write_bytes("bad.st", "\x40\0\0\0\0\0\0\0{}", 10);
    expect_refusal(RUN_BAD, "its header ends at byte 72");
    write_bytes("bad.st", "\1\0\0\1\0\0\0\0{}", 10);
    expect_refusal(RUN_BAD, "limit of 16 MiB");
    write_text("bad.st", "version https://git-lfs.github.com/spec/v1\n");
    expect_refusal(RUN_BAD, "Git LFS pointer");

    static char many[1200000] = "{";
    for (size_t i = 0, length = 1; i <= 100000; i++) {
        length += (size_t)snprintf(many + length, 16, "\"%zu\":0%c", i, i < 100000 ? ',' : '}');
    }
    write_header("bad.st", many, 0);
    expect_refusal(RUN_BAD, "100001 tensors; the limit is 100000");
    remove("bad.st");
    mkfifo("bad.st", 0600);
    expect_refusal(RUN_BAD, "not a regular file");
    assert_false(file_exists("d.st"));
}

static void unrelated_oddities_do_not_matter(void **state)
{
    (void)state;
    write_header("bad.st",
                 "{\"__metadata__\":{\"k\\u0000\":\"\\\\\\u0000\"}," ENTRY(
                     "a", "2,2", "0,8") "," ENTRY("deep", "1,1,1,1,1,1,1,1,2", "8,12") "}",
                 12);
    gemmctl(0, RUN_BAD);
    expect_refusal("run --a bad.st:a --b bad.st:deep -o d.st", "F16 [1, 1, 1, 1, 1, 1, 1, 1, ...]");
}

static void nothing_is_lost_or_half_written(void **state)
{
    (void)state;
    write_inputs();
    expect_refusal("run --a in.st:a --b in.st:b -o ./in.st", "is an input");
    expect_refusal("run --a in.st:a --b in.st:b -o absent/d.st", "cannot write absent/d.st");
    expect_refusal("run --a in.st:a --b in.st:b -o .", "not a regular file");

    write_text("d.st", "the old result");
    finished run = gemmctl_with_file_limit(1000, "run --a in.st:a --b in.st:b -o d.st");
    assert_int_equal(run.status, 1);
    expect_text(run.err, "cannot write d.st");
    char *kept = read_file("d.st", NULL);
    assert_string_equal(kept, "the old result");
    free(kept);
    glob_t leftovers;
    assert_int_equal(glob("d.st?*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(multiplies_16_bit_tensors),
        SCRATCH_TEST(infers_scale_blocks),
        SCRATCH_TEST(runs_a_checkpoint_layer),
        SCRATCH_TEST(empty_operands_are_valid),
        SCRATCH_TEST(bad_operands_list_the_file),
        SCRATCH_TEST(damaged_files_name_the_cause),
        SCRATCH_TEST(nothing_is_lost_or_half_written),
        SCRATCH_TEST(unrelated_oddities_do_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
