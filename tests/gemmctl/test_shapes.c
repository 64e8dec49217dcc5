/* The command line, and every way to name shapes. */
#include "common/integer_math.h"
#include "harness.h"
#include "support/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define EXPLAIN "explain --device toy --json --dtype "
#define EXPLAIN_CSV EXPLAIN "f16 --shapes shapes.csv"

static void bad_usage_names_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "name a command"},
        {"bnech", "'bnech' is not a command"},
        {"info --vs cpu", "info does not take '--vs'"},
        {"info --json=1", "takes no value"},
        {"bench --shape 1x1x1", "needs --dtype"},
        {"bench --dtype f16", "needs --shape"},
        {"bench --dtype --shape 1x1x1", "--dtype needs a value"},
        {"bench --dtype f64 --shape 1x1x1", "f16|bf16|fp8|mxfp4|int4, not 'f64'"},
        {"bench --dtype f16 --dtype fp8", "given twice"},
        {"bench --dtype f16 --shape 1x1", "'1x1' is not a shape"},
        {"bench --dtype f16 --shape 0x1x1", "is not a shape"},
        {"bench --dtype f16 --shape 1x1x2147483648", "is not a shape"},
        {"bench --dtype f16 --shape 1x1x99999999999999999999999", "is not a shape"},
        {"bench --dtype f16 --shape masked:65536x65536x1x1", "rows"},
        {"bench --dtype f16 --shape 2147483647x2147483647x2147483647", "too large"},
        {"bench --dtype f16 --shape 1x65536x65536 --device toy", "toy:0 has 1.0 GiB"},
        {"bench --dtype f16 --suite large", "dense|deepseek|moe"},
        {"bench --dtype f16 --shape 1x1x1 --tp 2", "need --model"},
        {"bench --dtype f16 --shape 1x1x1 --device nothing", "nothing"},
        {"bench --quantize 1x128 --vs cpu", "does not go with --vs"},
        {"run --a x:a --b x:b", "-o FILE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(expect_refusal(cases[i][0], cases[i][1]).out, "");
    }
    expect_text(gemmctl(0, "--help").out, "explain");
    expect_text(gemmctl(0, "bench --help").out, "--vs DEV");
    expect_text(gemmctl(0, "--version").out, "gemmctl 0.");
}

static void shapes_and_suites(void **state)
{
    (void)state;
    expect_shapes(gemmctl(0, EXPLAIN "fp8 --shape 1x2x3 4X5X6 --shape=masked:2x3x4x5").json,
                  "1x2x3 4x5x6 masked:2x3x4x5");
    assert_int_equal(
        json_array_size(json_at(gemmctl(0, EXPLAIN "f16 --suite dense").json, "results")), 16);
    const json_t *results = json_at(gemmctl(0, EXPLAIN "fp8 --suite deepseek").json, "results");
    assert_int_equal(json_array_size(results), 117);
    expect_json_text(results, "116/shape", "20480x4096x512");
    results = json_at(gemmctl(0, EXPLAIN "fp8 --suite moe").json, "results");
    assert_int_equal(json_array_size(results), 20);
    expect_json_text(results, "19/shape", "contiguous:8x2048x7168x256");
}

static void tables_as_people_save_them(void **state)
{
    (void)state;
    static const char *const tables[] = {
        "m,n,k\n16,4096,512\n1,2,3",
        "K,us,N,M\n512,1.5,4096,16\n3,2.5,2,1\n",
        "\xEF\xBB\xBFM,N,K\r\n16,4096,512\r\n1,2,3\r\n",
        "M,N,K\r16,4096,512\r1,2,3\r",
        "sep=;\nM;N;K;us\n16;4096,0;512;1,5\n1;2;3;2,5\n",
        "M\tN\tK\n16\t4096\t512\n\t\t\n1\t2\t3\n",
        "Shapes by M N K\n\nM,N,K,\n,,,\n16,4096,512,\nDecode,,,\n# 9,9,9\n1,2,3,\n\n",
        "\"note\",\"M\",\"N\",\"K\"\n\"a, \"\"b\"\"\nc\",\"16\",\"4,096\",\"512\"\n,1,2,3\n",
        " m , n , k \n 16 , 4096.0 , 512 \n+1,02,3\n",
        "# M  N  K\n  16 4096   512\n1 2 3\n",
        "| M | N | K |\n|---|--:|---|\n| 16 | 4096 | 512 |\n| 1 | 2 | 3 |\n",
        "layer;M;N;K\nup;16;4\302\240096;512\ndown;1;2;3\nTotal;17;4098;515\n",
        "M,N,K\n16,4096,512\n16,4096,512\nK,N,M\n3,2,1\n",
        "id,M,N,K\n#REF!,16,4096,512\n# old,9,9,9\n#OLD,9,9,9\n#N/A,1,2,3\n",
        "id,M,N,K\n#1,16,4096,512\n#2,1,2,3\n####\n",
        "M,N,K\n16,4096,512\n#9,9,9\n#K,N,M\n3,2,1\n",
        "op,M,N,K\nsum,16,4096,512\nmean,1,2,3\nSum,17,4098,515\nAverage,8.5,2049,257.5\n",
        "M,N,K,op\n16,4096,512,total\n1,2,3,sum\n17,4098,515,Total\n",
        "layer M N K\nqkv 16 4096 512\nout 1 2 3\n",
        "M x N x K sweep\n\nlayer M N K\n----- - - -\nqkv 16 4096 512\n## More here\nout 1 2 3\n",
        "layer M N K\n# sizes M N K are per GPU\nqkv 16 4096 512\nout 1 2 3\n",
        "M N K time (us)\n=========\n16 4096 512 1.5\n1 2 3\n",
        "# M N K\n16 4096 512\n# K N M\n3 2 1\n",
        "M,N,K\n16,4096,512\n#TODO!\n#NEW\n#WHY?\n1,2,3\n",
        "id,M,N,K\n#BEZUG!,16,4096,512\n#70B: 9,9,9\n#NV,1,2,3\n",
        "M N K\n16 4096 512\nPrefill shapes\n1 2 3\n",
        "id M N K time (us)\n# M N K are per GPU\n7 16 4096 512 1.5\n8 1 2 3 2.5\n",
        "id M N K us\n7 16 4096 512 1.5\n# M N K per GPU\n8 1 2 3 2.5\n",
        "M,N,K\n1.6e+01,4.096E3,5.120000000000000000e+02\n1e0,2,3\n",
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        write_text("shapes.csv", tables[i]);
        expect_shapes(gemmctl(0, EXPLAIN_CSV).json, "16x4096x512 1x2x3");
    }
    static const char utf16[] = "\xFF\xFEM\0\t\0N\0\t\0K\0\n\0\x31\0\t\0\x32\0\t\0\x33";
    write_bytes("shapes.csv", utf16, sizeof utf16);
    expect_shapes(gemmctl(0, EXPLAIN_CSV).json, "1x2x3");
}

static void bad_tables_name_the_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "M, N and K"},
        {"1,2,3\n", "M, N and K"},
        {"title\nM,N,depth\n1,2,3\n", "shapes.csv:2: the header has no column named K"},
        {"M,N,K,m\n1,2,3,4\n", ":1: 2 columns are named M"},
        {"M,N,K\n", "no shapes"},
        {"M,N,K\n1,2,3\n\n1,2\n", ":4: K is missing"},
        {"M,N,K\n1,2,3\n#REF!,2,3\n", ":3: M is '#REF!'"},
        {"M,N,K\n1,2,3\n#N/A,#N/A,#N/A\n", ":3: M is '#N/A'"},
        {"M,N,K\n1,2,3\n#REF!,,\n", ":3: M is '#REF!'"},
        {"M;N;K\n1;2;3\n#WERT!;2;3\n", ":3: M is '#WERT!'"},
        {"M N K\n1 2 3\nn/a n/a n/a\n", ":3: M is 'n/a'"},
        {"M N K\n1 2 3\nM x N x K sweep\n4 5 6\n", ":3: taken as the header of the rows below"},
        {"M,N,K\n1,2,3\n#####,2,3\n", ":3: M is '#####'"},
        {"op,M,N,K\nup,1,2,3\ntotal,4,5,6\n", ":3: the row is labelled as a summary"},
        {"tp size M N K us\n8 16 1536 7168 12\n", ":2: the row has 5 fields and the header has 6"},
        {"layer M N K\nqkv 16 x 7168\n", ":2: N is 'x'"},
        {"M,N,K\n16,7.17E+03,3\n", ":2: N is '7.17E+03'"},
        {"M,N,K\n1.65e1,2,3\n", ":2: M is '1.65e1'"},
        {"M,N,K\n16\n", ":2: N is missing"},
        {"M,N,K\n1,x,3\n", ":2: N is 'x'"},
        {"M,N,K\n-1,2,3\n", ":2: M is '-1'"},
        {"M,N,K\n0,2,3\n", ":2: M is '0'"},
        {"M,N,K\n1,2,3.5\n", ":2: K is '3.5'"},
        {"M;N;K\n1;4.096;3\n", ":2: N is '4.096'"},
        {"M;N;K\n1;4.000;3\n", ":2: N is '4.000'"},
        {"M,N,K\n1,4,096,3\n", ":2: the row has 4 fields"},
        {"M,N,K\n1,2,2147483648\n", ":2: K is"},
        {"M,N,K\n1,\"2,3\n", ":2: a quote is never closed"},
        {"x,M,N,K\n\"a\nb\",1,2,3\n,1,2,\033[2J\n", ":4: K is '\\x1b[2J'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("shapes.csv", cases[i][0]);
        expect_refusal(EXPLAIN_CSV, cases[i][1]);
    }
    write_bytes("shapes.csv", "PK\3\4\0\0", 6);
    expect_refusal(EXPLAIN_CSV, "not a text file");
    expect_refusal(EXPLAIN "f16 --shapes absent.csv", "cannot open absent.csv");
    expect_refusal(EXPLAIN "f16 --shapes .", "cannot read");
}

static void tables_have_limits(void **state)
{
    (void)state;
    static char text[200000];
    snprintf(text, sizeof text, "M,N,K\n1,2,3%65531s\n", "");
    write_text("shapes.csv", text);
    expect_shapes(gemmctl(0, EXPLAIN_CSV).json, "1x2x3");
    snprintf(text, sizeof text, "M,N,K\n1,2,3%65532s\n", "");
    write_text("shapes.csv", text);
    expect_refusal(EXPLAIN_CSV, ":2: the line is longer than the limit of 65536 bytes");

    char *end = stpcpy(text, "M,N,K\n");
    for (int i = 0; i <= 16384; i++) {
        end = stpcpy(end, "1,2,3\n");
    }
    write_text("shapes.csv", text);
    expect_refusal(EXPLAIN_CSV, ":16386: more rows than the limit");
    expect_refusal(EXPLAIN "f16 --shapes /dev/zero", "limit of 16 MiB");
}

static void blank_lines_take_linear_time(void **state)
{
    (void)state;
    static char text[1000000];
    memset(text, '\n', sizeof text);
    snprintf(text + sizeof text - 16, 16, "M N K\n1 2 3\n");
    write_text("shapes.csv", text);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_CHILDREN, &before);
    expect_shapes(gemmctl(0, EXPLAIN_CSV).json, "1x2x3");
    getrusage(RUSAGE_CHILDREN, &after);
    assert_true(after.ru_utime.tv_sec - before.ru_utime.tv_sec < 20); /* quadratic takes minutes */
}

/* Columns in any order, among others, with any delimiter, labels and lines between the rows. */
static void random_tables_give_their_shapes(void **state)
{
    (void)state;
    static const char *const labels[] = {"qkv", "sum", "#1", "#REF!", "7", "w2", "mean", "caf\xE9"};
    static const char *const asides[] = {"", "", "\n", "# 1 2 3\n", "-----\n", "Decode\n"};
    static const char *const spellings[] = {"%.0f", "%.1f", "%.8e", "\"%.0f\""};
    for (int trial = 0; trial < 60; trial++) {
        char text[1024];
        char expected[256] = "";
        char *end = stpcpy(text, asides[random_below(COUNT_OF(asides))]);
        char delimiter = ",;\t| "[random_below(5)];
        int64_t first = random_below(4);
        int64_t direction = 1 + 2 * random_below(2);
        for (int64_t row = -1; row < 3; row++) {
            int64_t extents[] = {1 + row + 3 * random_below(50), 1 + random_below(9000),
                                 1 + random_below(9000)};
            for (int64_t place = 0; place < 4; place++) {
                int64_t column = (first + direction * place) % 4;
                if (row < 0 || column == 3) {
                    end = stpcpy(end, row < 0 ? (const char *[]){"M", "n", "K", "op"}[column]
                                              : labels[random_below(COUNT_OF(labels))]);
                } else {
                    end += sprintf(end, spellings[random_below(COUNT_OF(spellings))],
                                   (double)extents[column]);
                }
                *end++ = (char)(place < 3 ? delimiter : '\n');
            }
            end = stpcpy(end, asides[random_below(COUNT_OF(asides))]);
            if (row >= 0) {
                sprintf(strchr(expected, '\0'), " %" PRId64 "x%" PRId64 "x%" PRId64, extents[0],
                        extents[1], extents[2]);
            }
        }
        write_text("shapes.csv", text);
        expect_shapes(gemmctl(0, EXPLAIN_CSV).json, expected + 1);
    }
}

static void models_give_their_distinct_shapes(void **state)
{
    (void)state;
    const gemmrt_dtype fp8 = GEMMRT_F8_E4M3FN;
    mkdir("model", 0700);
    expect_refusal(EXPLAIN "fp8 --model model", "no .safetensors files");
    write_matrices("model/1.safetensors",
                   (matrix[]){{"model.embed_tokens.weight", GEMMRT_BF16, 129281, 7168, NULL},
                              {"0.attn.q_a_proj.weight", fp8, 1536, 7168, NULL},
                              {"0.attn.q_a_proj.weight_scale_inv", GEMMRT_F32, 12, 56, NULL},
                              {"0.mlp.gate_proj.weight", fp8, 2048, 7168, NULL},
                              {"0.mlp.up_proj.weight", fp8, 2048, 7168, NULL},
                              {0}});
    write_matrices("model/2.safetensors",
                   (matrix[]){{"0.mlp.down_proj.weight", fp8, 7168, 2048, NULL},
                              {"lm_head.weight", GEMMRT_BF16, 129281, 7168, NULL},
                              {0}});
    finished run = gemmctl(0, EXPLAIN "fp8 --model model --m 1,8");
    expect_shapes(run.json, "1x1536x7168 1x2048x7168 1x7168x2048 8x1536x7168 8x2048x7168 "
                            "8x7168x2048");
    expect_text(run.err, "not fp8: 1");
    assert_true(run.peak_kib < 200000);
    expect_shapes(gemmctl(0, EXPLAIN "bf16 --model model --tp 8 --m 1").json,
                  "1x1536x7168 1x256x7168 1x7168x256 1x16161x7168");
    expect_refusal(EXPLAIN "fp8 --model model --tp 3", "does not divide N = 2048 of '0.mlp.gate");

    const char *index = "model/model.safetensors.index.json";
    write_text(index, "{\"weight_map\": {\"0.mlp.down_proj.weight\": \"2.safetensors\"}}");
    expect_shapes(gemmctl(0, EXPLAIN "fp8 --model model").json,
                  "16x7168x2048 256x7168x2048 4096x7168x2048");
    write_text(index, "{\"weight_map\": {\"x\": \"3.safetensors\"}}");
    expect_refusal(EXPLAIN "fp8 --model model", "cannot open model/3.safetensors");
    write_text(index, "{\"weight_map\": {\"x\": \"../1.safetensors\"}}");
    expect_refusal(EXPLAIN "fp8 --model model", "not the name of a file in that folder");
    write_text(index, "{\n\"weight_map\"");
    expect_refusal(EXPLAIN "fp8 --model model", "index.json:2:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bad_usage_names_its_cause),    SCRATCH_TEST(shapes_and_suites),
        SCRATCH_TEST(tables_as_people_save_them),   SCRATCH_TEST(bad_tables_name_the_line),
        SCRATCH_TEST(tables_have_limits),           SCRATCH_TEST(models_give_their_distinct_shapes),
        SCRATCH_TEST(blank_lines_take_linear_time), SCRATCH_TEST(random_tables_give_their_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
