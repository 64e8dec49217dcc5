/* The keys of linear and moe, and of scale blocks that cover their axis. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FP8 GEMMRT_F8_E4M3FN
#define START "gemmrt-tuning 1\nplugin=probe arch=probe units=8 "
#define END " kernel=tiled us=1.00\n"

static char path[] = "/tmp/gemmrt-keys-XXXXXX";
static gemmrt_plan *plan;
static const gemmrt_plan_options forced = {.size = sizeof forced, .kernel = "tiled"};

static void write_file(const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void load(const char *text)
{
    write_file(text);
    assert_ok(gemmrt_tuning_load(runtime, path));
}

/* These two take the status of making `plan`, and destroy it. */

static void assert_saves_as(gemmrt_status planning, const char *wanted)
{
    char text[1024] = "";
    assert_ok(planning);
    assert_ok(gemmrt_tuning_save(plan, 1.0, path));
    gemmrt_plan_destroy(plan);
    FILE *file = fopen(path, "r");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    assert_string_equal(text, wanted);
    assert_ok(gemmrt_tuning_load(runtime, path));
}

static bool is_tuned(gemmrt_status planning)
{
    assert_ok(planning);
    bool tuned = gemmrt_plan_choice(plan)->flags & GEMMRT_CANDIDATE_TUNED;
    gemmrt_plan_destroy(plan);
    return tuned;
}

TEST(a_linear_plan_is_saved_and_found)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(16, 256, 512, GEMMRT_BF16, FP8);
    desc.weight_scale = gemmrt_scale_blocks(128, 128, 512);
    write_file("");
    assert_saves_as(gemmrt_plan_linear(device, &desc, &forced, &plan),
                    START "op=linear m=16 n=256 k=512 quantize=max x_block_k=128 x=bf16 "
                          "weight=e4m3fn weight_scale=f32/128x128 y=bf16" END);
    desc.m = 12;
    assert_true(is_tuned(gemmrt_plan_linear(device, &desc, NULL, &plan)));
    desc.x_block_k = 512;
    assert_false(is_tuned(gemmrt_plan_linear(device, &desc, NULL, &plan)));
}

TEST(a_moe_plan_is_saved_and_found)
{
    gemmrt_moe_desc desc = gemmrt_make_moe_desc(8, 256, 96, 32, 4, GEMMRT_F16, GEMMRT_F16);
    desc.flags = GEMMRT_MOE_INTERLEAVED;
    write_file("");
    assert_saves_as(gemmrt_plan_moe(device, &desc, &forced, &plan),
                    START "op=moe m=8 hidden=256 intermediate=96 experts=32 top_k=4 "
                          "activation=silu interleaved=yes x=f16 w13=f16 w2=f16 y=f16" END);
    desc.tokens = 5;
    desc.topk_ids.dtype = GEMMRT_I64;
    desc.topk_weights.dtype = GEMMRT_BF16;
    assert_true(is_tuned(gemmrt_plan_moe(device, &desc, NULL, &plan)));
    desc.top_k = 2;
    assert_false(is_tuned(gemmrt_plan_moe(device, &desc, NULL, &plan)));
}

TEST(an_unknown_operation_is_passed_over_and_a_damaged_entry_is_not)
{
    gemmrt_gemm_desc desc = f16_desc(16, 64, 128);
    load(START "op=linear2 m=16 n=64 k=128 a=f16 b=f16 d=f16" END);
    assert_false(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)));
    write_file(START "m=16 n=64 k=128 x=f16 y=f16\top=linear" END);
    assert_invalid(gemmrt_tuning_load(runtime, path), "line 2: the field weight is missing");
}

#define FP8_GEMM " n=128 k=512 a=e4m3fn b=e4m3fn d=bf16 "

TEST(a_block_that_covers_its_axis_has_one_key)
{
    gemmrt_gemm_desc desc = fp8_desc(16, 128, 512);
    load(START "m=16" FP8_GEMM "a_scale=f32/1x128 b_scale=f32/128x128" END);
    for (desc.b_scale.block_mn = 0; desc.b_scale.block_mn <= 256; desc.b_scale.block_mn += 64) {
        assert_int_equal(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)),
                         desc.b_scale.block_mn != 64);
    }
    /* The entry, in the spelling of 0.1, is replaced. */
    assert_saves_as(gemmrt_plan_gemm(device, &desc, &forced, &plan),
                    START "m=16" FP8_GEMM "a_scale=f32/1x128 b_scale=f32/0x128" END);

    load(START "m=16" FP8_GEMM "a_scale=f32/1x512 b_scale=f32/1x0" END);
    desc.a_scale = gemmrt_scale_per_row();
    desc.b_scale = gemmrt_scale_blocks(1, 1024, 512);
    assert_true(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)));
}

TEST(one_row_finds_the_entries_of_two)
{
    gemmrt_gemm_desc desc = fp8_desc(1, 128, 512);
    load(START "m=2" FP8_GEMM "a_scale=f32/1x128 b_scale=f32/128x128" END);
    assert_true(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)));
    desc.a_scale.block_mn = 0;
    assert_true(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)));
    load(START "m=2" FP8_GEMM "a_scale=f32/0x0 b_scale=f32/128x128" END);
    desc.a_scale = gemmrt_scale_per_tensor();
    assert_true(is_tuned(gemmrt_plan_gemm(device, &desc, NULL, &plan)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(a_linear_plan_is_saved_and_found),
        ON_PROBE(a_moe_plan_is_saved_and_found),
        ON_PROBE(an_unknown_operation_is_passed_over_and_a_damaged_entry_is_not),
        ON_PROBE(a_block_that_covers_its_axis_has_one_key),
        ON_PROBE(one_row_finds_the_entries_of_two),
    };
    int descriptor = mkstemp(path);
    if (descriptor < 0) {
        perror(path);
        return EXIT_FAILURE;
    }
    close(descriptor);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
