/* run and --model on checkpoints as they are published. */
#include "common/integer_math.h"
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N = 40, K = 96, GROUPS = K / 32, EXPERTS = 2 };
#define RUN "run --a x.st:x --out-dtype f32 -o d.st --b "
#define MODEL "explain --json --m 1 --model model "

static uint8_t nibbles[EXPERTS * N * K / 2];
static uint8_t exponents[EXPERTS * N * GROUPS];
static uint16_t bf16_scales[EXPERTS * N * GROUPS];
static uint8_t fp8_ones[N * K];

static float identity(int64_t row, int64_t col)
{
    return row == col ? 1 : 0;
}

/* With the identity for x, the result is the weight that gemmctl read. */
static void write_inputs(void)
{
    for (size_t i = 0; i < sizeof nibbles; i++) {
        nibbles[i] = (uint8_t)(i * 37 + i / 7);
    }
    for (size_t i = 0; i < sizeof exponents; i++) {
        exponents[i] = (uint8_t)(120 + i % 11);
        bf16_scales[i] = (uint16_t)(exponents[i] << 7);
    }
    memset(fp8_ones, E4M3_ONE, sizeof fp8_ones);
    write_matrices("x.st", (matrix[]){{"x", GEMMRT_BF16, K, K, identity}, {0}});
    mkdir("model", 0700);
}

static void write_model(const tensor_spec *tensors)
{
    write_tensors("model/model.safetensors", tensors);
}

typedef enum format { MXFP4, INT4, FP8_1X32, FP8_32X32 } format;

static void expect_weight(format stored, int64_t expert)
{
    static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    float *d = read_result((int64_t)K * N);
    for (int64_t i = 0; i < (int64_t)K * N; i++) {
        int64_t row = expert * N + i % N, col = i / N;
        int code = nibbles[(row * K + col) / 2] >> (col % 2 * 4) & 15;
        float value = stored == INT4 ? (float)(code - 8) : code < 8 ? e2m1[code] : -e2m1[code - 8];
        int exponent = exponents[(stored == FP8_32X32 ? row / 32 : row) * GROUPS + col / 32];
        assert_true(fabsf(d[i] / ldexpf(1, exponent - 127) - (stored >= FP8_1X32 ? 1 : value)) <
                    1e-6F);
    }
    free(d);
}

static void run_reads_each_published_format(void **state)
{
    (void)state;
    static const struct {
        tensor_spec tensors[4];
        format stored;
    } cases[] = {
        {{{"w1.weight", "I8", "40,48", nibbles}, {"w1.scale", "F8_E8M0", "40,3", exponents}},
         MXFP4},
        {{{"w1.weight", "F4", "40,96", nibbles}, {"w1.scale", "F8_E8M0", "40,3", exponents}},
         MXFP4},
        {{{"w1.weight_packed", "U8", "40,48", nibbles},
          {"w1.weight_scale", "U8", "40,3", exponents}},
         MXFP4},
        {{{"up_blocks", "U8", "1,40,3,16", nibbles}, {"up_scales", "U8", "1,40,3", exponents}},
         MXFP4},
        {{{"up.weight_packed", "I32", "40,12", nibbles},
          {"up.weight_scale", "BF16", "40,3", bf16_scales},
          {"up.weight_shape", "I32", "2", "\x28\0\0\0\x60\0\0\0"}},
         INT4},
        {{{"wq.weight", "F8_E4M3", "40,96", fp8_ones}, {"wq.scale", "F8_E8M0", "2,3", exponents}},
         FP8_32X32},
        {{{"q.weight", "F8_E4M3", "40,96", fp8_ones},
          {"q.weight_scale_inv", "U8", "40,3", exponents}},
         FP8_1X32},
    };
    write_inputs();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_model(cases[i].tensors);
        finished run = gemmctl(0, words(RUN "model:%s", cases[i].tensors[0].name));
        expect_text(run.err,
                    cases[i].stored == FP8_32X32 ? "for blocks of 32x32" : "for blocks of 1x32");
        assert_null(strstr(run.err, "warning"));
        expect_weight(cases[i].stored, 0);
    }
    expect_text(gemmctl(0, RUN "model:q.weight --pow2-scales --max 224").err, "in 1x32 blocks");
    expect_weight(FP8_1X32, 0);
    assert_null(strstr(gemmctl(0, RUN "model:q.weight --widen").err, "quantised"));
    expect_weight(FP8_1X32, 0);
}

static void run_takes_one_of_stacked_experts(void **state)
{
    (void)state;
    write_inputs();
    write_model((tensor_spec[]){{"down_proj_blocks", "U8", "2,40,3,16", nibbles},
                                {"down_proj_scales", "U8", "2,40,3", exponents},
                                {0}});
    gemmctl(0, RUN "model:down_proj_blocks --expert 1");
    expect_weight(MXFP4, 1);
    expect_refusal(RUN "model:down_proj_blocks", "with --expert");
    expect_refusal(RUN "model:down_proj_blocks --expert 2", "U8 [2, 40, 3, 16]");
    expect_refusal(RUN "x.st:x --expert 0", "leave out --expert");
}

#define PACKED(type, shape) {"w.weight_packed", type, shape, NULL}
#define SCALE(type, shape) {"w.weight_scale", type, shape, NULL}

static void a_wrong_packing_names_the_tensor_and_its_need(void **state)
{
    (void)state;
    static const struct {
        tensor_spec tensors[4];
        const char *cause;
    } cases[] = {
        {{PACKED("U8", "40,48"), SCALE("U8", "40,6")},
         "'w.weight_scale' is U8 [40, 6]; mxfp4 [40, 96] needs [40, 3]"},
        {{PACKED("I32", "40,12"), SCALE("F16", "40,6")}, "int4 [40, 96] needs [40, 3]"},
        {{PACKED("I32", "40,12"), SCALE("F16", "2,3")}, "int4 [40, 96] needs [40, 3]"},
        {{PACKED("U8", "40,96"), SCALE("U8", "40,6")}, "taking B as MXFP4 [N, K/2]"},
        {{PACKED("U8", "40,40"), SCALE("U8", "40,3")}, "K a multiple of 32"},
        {{PACKED("U8", "40,48")}, "have no scales"},
        {{PACKED("U8", "40,48"), SCALE("F8_E4M3", "40,6")}, "NVFP4"},
        {{PACKED("I8", "40,96"), SCALE("F32", "40,1")}, "no int8"},
        {{PACKED("I32", "40,12"),
          SCALE("F16", "40,3"),
          {"w.weight_zero_point", "I32", "5,3", NULL}},
         "cannot apply its 'w.weight_zero_point'"},
        {{PACKED("I32", "40,12"),
          SCALE("F16", "40,1"),
          {"w.weight_shape", "I32", "2", "\x28\0\0\0\x30\0\0\0"}},
         "'w.weight_shape' gives 48"},
        {{{"w.weight", "I32", "40,12", NULL},
          SCALE("F16", "40,3"),
          {"w.weight_zero_point", "I32", "5,3", NULL}},
         "cannot apply its 'w.weight_zero_point'"},
        {{{"w.qweight", "I32", "12,40", NULL}}, "GPTQ"},
    };
    write_inputs();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_model(cases[i].tensors);
        expect_refusal(words(RUN "model:%s", cases[i].tensors[0].name), cases[i].cause);
        assert_false(file_exists("d.st"));
    }
    write_model((tensor_spec[]){PACKED("U8", "40,48"), SCALE("U8", "20,3"), {0}});
    expect_refusal(RUN "model:w.weight_packed --b-block 2x32", "needs e8m0 scales of [40, 3]");
    write_model((tensor_spec[]){PACKED("I32", "40,12"), SCALE("F16", "1,3"), {0}});
    expect_refusal(RUN "model:w.weight_packed --b-block 0x32", "scales of [40, 3]");
}

static void a_transposed_weight_has_one_result(void **state)
{
    (void)state;
    float scales[9];
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        scales[i] = (float)(i + 1);
    }
    static uint8_t ones[K * K];
    memset(ones, E4M3_ONE, sizeof ones);
    write_inputs();
    write_model((tensor_spec[]){
        {"w", "F8_E4M3", "96,96", ones}, {"w_scale_inv", "F32", "3,3", scales}, {0}});
    static const char *const namings[] = {"", "--b-scale model:w_scale_inv"};
    for (size_t i = 0; i < COUNT_OF(namings); i++) {
        expect_text(gemmctl(0, words(RUN "model:w --b-layout kn %s", namings[i])).err,
                    "K before N");
        float *d = read_result((int64_t)K * K);
        assert_true(fabsf(d[32] - 2) < 1e-5F && fabsf(d[32 * (size_t)K] - 4) < 1e-5F);
        free(d);
    }
}

static void no_file_of_a_checkpoint_is_replaced(void **state)
{
    (void)state;
    static const char *const files[] = {"model/model.safetensors.index.json", "model/2.safetensors",
                                        "model/tokenizer.json", "blob"};
    static const char *const sources[] = {"model:weight", "model/1.safetensors:weight",
                                          "link:weight"};
    write_inputs();
    write_tensors("model/1.safetensors", (tensor_spec[]){{"weight", "BF16", "40,96", NULL}, {0}});
    write_tensors("model/2.safetensors", (tensor_spec[]){{"v", "BF16", "40,96", NULL}, {0}});
    write_text(files[0],
               "{\"weight_map\": {\"weight\": \"1.safetensors\", \"v\": \"2.safetensors\"}}");
    write_text(files[2], "{}");
    write_text("blob", "{}");
    assert_int_equal(symlink("model/1.safetensors", "link"), 0);
    assert_int_equal(symlink("../blob", "model/config.json"), 0);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat before;
        struct stat after;
        assert_int_equal(stat(files[i], &before), 0);
        for (size_t j = 0; j < COUNT_OF(sources); j++) {
            expect_refusal(words("run --a x.st:x --b %s -o %s", sources[j], files[i]),
                           "would be lost");
        }
        expect_refusal(words("tune --dtype bf16 --model model -o %s", files[i]), files[i]);
        assert_int_equal(stat(files[i], &after), 0);
        assert_true(before.st_ino == after.st_ino && before.st_size == after.st_size);
    }
    gemmctl(0, "run --a x.st:x --b model:weight -o model/d.safetensors");
    gemmctl(0, "run --a x.st:x --b model:weight -o model/d.safetensors");
    write_text("model/made-by-mktemp", "");
    gemmctl(0, "run --a x.st:x --b model:weight -o model/made-by-mktemp");

    write_text("shapes.csv", "M,N,K\n1,8,16\n");
    expect_refusal("tune --dtype f16 --shapes shapes.csv -o shapes.csv", "shapes.csv");
    gemmctl(0, "tune --dtype f16 --shapes shapes.csv --search best -o tuning");
    setenv("GEMMRT_TUNING", "tuning", 1);
    pid_t process = start_gemmctl("run --a x.st:x --b model:weight -o tuning");
    unsetenv("GEMMRT_TUNING");
    assert_int_equal(wait_for_gemmctl(process).status, 2);
}

static void a_model_gives_the_shapes_that_run(void **state)
{
    (void)state;
    static const struct {
        tensor_spec tensors[5];
        const char *options;
        const char *shapes;
        const char *note;
    } cases[] = {
        {{{"h.0.attn.c_attn.weight", "F32", "64,192", NULL},
          {"h.0.mlp.c_proj.weight", "F32", "256,64", NULL},
          {"wte.weight", "F32", "999,64", NULL},
          {"wpe.weight", "F32", "128,64", NULL}},
         "--dtype f16 --tp 2",
         "1x96x64 1x64x128 1x500x64",
         "are turned"},
        {{{"h.0.attn.c_attn.weight", "F16", "192,64", NULL},
          {"h.0.mlp.c_proj.weight", "F16", "64,256", NULL}},
         "--dtype f16",
         "1x192x64 1x64x256",
         "distinct shapes: 2"},
        {{{"model.embed_tokens.weight", "BF16", "999,64", NULL},
          {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--dtype bf16",
         "1x999x64 1x32x64",
         "taken as the output head"},
        {{{"0.experts.gate_up_proj", "BF16", "4,192,64", NULL},
          {"0.experts.down_proj", "BF16", "4,64,96", NULL}},
         "--dtype bf16 --tp 2",
         "1x96x64 1x64x48",
         "distinct shapes: 2"},
        {{{"0.experts.gate_up_proj", "BF16", "4,64,192", NULL},
          {"0.experts.down_proj", "BF16", "4,96,64", NULL}},
         "--op moe --top-k 2",
         "4x2x64x96x1",
         "distinct shapes: 1"},
        {{{"0.moe.input_linear.weight", "BF16", "4,192,64", NULL},
          {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--dtype bf16",
         "1x32x64",
         "the order of its axes is unknown"},
        {{{"0.up_proj.qweight", "I32", "8,32", NULL}, {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--dtype bf16",
         "1x32x64",
         "'0.up_proj.qweight', I32 [8, 32], is left out"},
        {{{"0.up_proj.weight", "I8", "48,64", NULL},
          {"0.up_proj.weight_scale", "F32", "48,1", NULL},
          {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--dtype bf16",
         "1x32x64",
         "no int8"},
        {{PACKED("I32", "40,12"), SCALE("F16", "40,3"), {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--dtype bf16",
         "1x40x96 1x32x64",
         "distinct shapes: 2"},
        {{PACKED("I32", "40,12"), SCALE("F16", "40,3"), {"0.q_proj.weight", "BF16", "32,64", NULL}},
         "--op linear --dtype int4",
         "1x40x96",
         "not int4: 1"},
        {{{"0.k_proj.weight", "BF16", "512,64", NULL}},
         "--dtype bf16 --tp 8",
         "1x64x64",
         "keeps each head whole"},
    };
    mkdir("model", 0700);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_model(cases[i].tensors);
        finished run = gemmctl(0, words(MODEL "%s", cases[i].options));
        expect_shapes(run.json, cases[i].shapes);
        expect_text(run.err, cases[i].note);
    }
}

static void the_config_tells_heads_and_routing(void **state)
{
    (void)state;
    mkdir("model", 0700);
    write_model((tensor_spec[]){{"model.embed_tokens.weight", "BF16", "999,64", NULL},
                                {"0.k_proj.weight", "BF16", "512,64", NULL},
                                {"1.qkv_proj.weight", "BF16", "3072,64", NULL},
                                {0}});
    write_text("model/config.json",
               "{\"tie_word_embeddings\": false, \"text_config\": {\"num_key_value_heads\": 4, "
               "\"num_attention_heads\": 16, \"num_experts_per_tok\": 2}}");
    expect_shapes(gemmctl(0, MODEL "--dtype bf16 --tp 8").json, "1x128x64 1x512x64");
    expect_shapes(gemmctl(0, MODEL "--dtype bf16 --tp 2").json, "1x256x64 1x1536x64");
    expect_refusal(MODEL "--op moe", "has no MoE layers");

    write_model((tensor_spec[]){{"0.experts.0.w2.weight", "I8", "64,64", NULL},
                                {"0.experts.0.w2.scale", "F8_E8M0", "64,4", NULL},
                                {"0.experts.5.w1.weight", "I8", "128,32", NULL},
                                {"0.experts.5.w1.scale", "F8_E8M0", "128,2", NULL},
                                {"0.wq_b.weight", "F8_E4M3", "96,64", NULL},
                                {"0.wq_b.scale", "F8_E8M0", "3,2", NULL},
                                {0}});
    const json_t *root = gemmctl(0, MODEL "--op moe --tp 2").json;
    expect_shapes(root, "6x2x64x64x1");
    expect_json_text(root, "settings/dtype", "e2m1");
    root = gemmctl(0, MODEL "--op linear --dtype fp8").json;
    expect_shapes(root, "1x96x64");
    expect_json_text(root, "settings/b_block", "32x32");
    expect_json_text(root, "settings/scale_dtype", "e8m0");

    write_model((tensor_spec[]){{"0.experts.down_proj_blocks", "U8", "8,64,3,16", NULL},
                                {"0.experts.down_proj_scales", "U8", "8,64,3", NULL},
                                {0}});
    expect_shapes(gemmctl(0, MODEL "--op moe").json, "8x2x64x96x1");
    write_text("model/config.json", "{\"model_type\": \"gpt_oss\", \"experts_per_token\": 4}");
    root = gemmctl(0, MODEL "--op moe").json;
    assert_true(json_is_true(json_at(root, "settings/bias")));
    assert_true(json_is_true(json_at(root, "settings/interleaved")));
    write_text("model/config.json", "{\"activation_situ_beta\": 4.0}");
    expect_json_text(gemmctl(0, MODEL "--op moe --top-k 2").json, "settings/activation", "situ");
    write_text("model/config.json", "{\"limit\": Infinity}");
    expect_text(gemmctl(0, MODEL "--op linear").err, "going on without config.json");
    expect_refusal(MODEL "--op moe", "add --top-k");
}

static void turned_experts_have_turned_scales(void **state)
{
    (void)state;
    mkdir("model", 0700);
    write_model((tensor_spec[]){{"0.experts.gate_up_proj", "F8_E4M3", "4,256,256", NULL},
                                {"0.experts.down_proj", "F8_E4M3", "4,128,256", NULL},
                                {"0.experts.down_proj_scale", "F32", "4,1,256", NULL},
                                {0}});
    const json_t *root = gemmctl(0, MODEL "--op moe --top-k 2").json;
    expect_shapes(root, "4x2x256x128x1");
    expect_json_text(root, "settings/b_block", "1x0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(run_reads_each_published_format),
        SCRATCH_TEST(run_takes_one_of_stacked_experts),
        SCRATCH_TEST(a_wrong_packing_names_the_tensor_and_its_need),
        SCRATCH_TEST(a_transposed_weight_has_one_result),
        SCRATCH_TEST(no_file_of_a_checkpoint_is_replaced),
        SCRATCH_TEST(a_model_gives_the_shapes_that_run),
        SCRATCH_TEST(the_config_tells_heads_and_routing),
        SCRATCH_TEST(turned_experts_have_turned_scales),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
