/* The Hopper plugin's choices for MoE layers, on the mock driver. */
#include <string.h>

#include "mock_device.h"

static gemmrt_moe_desc layer(int64_t tokens, gemmrt_dtype weights, int64_t block_k)
{
    gemmrt_moe_desc desc = gemmrt_make_moe_desc(tokens, 3072, 960, 96, 6, GEMMRT_BF16, weights);
    if (weights != GEMMRT_BF16) {
        const int64_t block_rows = weights == GEMMRT_INT4 ? 1 : block_k;
        desc.w13_scale = gemmrt_scale_blocks(block_rows, block_k, desc.hidden);
        desc.w2_scale = gemmrt_scale_blocks(block_rows, block_k, desc.intermediate);
    }
    return desc;
}

typedef struct choice {
    char kernel[32];
    char note[128];
    double microseconds;
    uint64_t workspace_bytes;
} choice;

static choice choose(gemmrt_moe_desc desc, gemmrt_plan_options options)
{
    gemmrt_plan *plan = NULL;
    options.size = sizeof options;
    assert_ok(gemmrt_plan_moe(device, &desc, &options, &plan));
    const gemmrt_candidate *chosen = gemmrt_plan_choice(plan);
    choice made = {.microseconds = chosen->estimated_microseconds,
                   .workspace_bytes = chosen->workspace_bytes};
    strncpy(made.kernel, chosen->kernel, sizeof made.kernel - 1);
    strncpy(made.note, chosen->note, sizeof made.note - 1);
    gemmrt_plan_destroy(plan);
    return made;
}

static const gemmrt_plan_options defaults = {0};

TEST(the_kernel_follows_the_tokens_and_the_estimate_has_no_cliff)
{
    static const gemmrt_dtype dtypes[] = {GEMMRT_BF16, GEMMRT_F8_E4M3FN, GEMMRT_INT4};
    for (int i = 0; i < 3; i++) {
        choice last = choose(layer(1, dtypes[i], 128), defaults);
        assert_mentions(last.kernel, "moe_vectors");
        for (int64_t before = 1, tokens = 2; tokens <= GEMMRT_MOE_MAX_TOKENS;
             before = tokens, tokens += 1 + tokens / 16) {
            const choice next = choose(layer(tokens, dtypes[i], 128), defaults);
            const double growth = next.microseconds / last.microseconds;
            if (growth < 0.9 || growth > 1.1 * (double)tokens / (double)before) {
                fail_with("%s takes %.2f times as long at %d tokens", next.kernel, growth,
                          (int)tokens);
            }
            last = next;
        }
        assert_mentions(last.kernel, dtypes[i] == GEMMRT_INT4 ? "moe_w64_" : "moe_w128_");
    }
}

TEST(a_few_tokens_on_4_bit_experts_take_strips_if_a_row_fits)
{
    gemmrt_moe_desc desc = layer(32, GEMMRT_INT4, 32);
    assert_string_equal(choose(desc, defaults).kernel, "moe_strips");
    desc.hidden = desc.x.stride_row = desc.y.stride_row = desc.w13.stride_row = 8192 + 32;
    desc.w13_scale = gemmrt_scale_blocks(1, 32, desc.hidden);
    assert_mentions(choose(desc, defaults).kernel, "moe_w");
}

TEST(batch_invariance_keeps_to_one_order_of_sums)
{
    const gemmrt_plan_options invariant = {.flags = GEMMRT_PLAN_BATCH_INVARIANT};
    assert_mentions(choose(layer(1, GEMMRT_F8_E4M3FN, 128), invariant).kernel, "_k1_");
    assert_mentions(choose(layer(1, GEMMRT_INT4, 32), invariant).kernel, "moe_w64_k1_");
}

TEST(only_odd_layouts_go_to_the_general_kernel)
{
    assert_mentions(choose(layer(64, GEMMRT_F8_E4M3FN, 32), defaults).kernel, "moe_w");
    assert_mentions(choose(layer(64, GEMMRT_F8_E4M3FN, 64), defaults).kernel, "moe_w");
    assert_mentions(choose(layer(64, GEMMRT_F8_E4M3FN, 96), defaults).note, "32, 64 or 128");
    const choice loose = choose(layer(64, GEMMRT_BF16, 0), (gemmrt_plan_options){.alignment = 2});
    assert_string_equal(loose.kernel, "moe_general");
    assert_mentions(loose.note, "16-byte");
}

TEST(a_refusal_gives_its_reason)
{
    const gemmrt_moe_desc desc = layer(512, GEMMRT_INT4, 32);
    gemmrt_plan_options options = {.size = sizeof options, .kernel = "moe_w128_k1_c1"};
    gemmrt_plan *plan = NULL;
    assert_fails(gemmrt_plan_moe(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED, "this wide");
    options.kernel = "moe_w17";
    assert_fails(gemmrt_plan_moe(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED,
                 "no MoE kernel");
    options.kernel = NULL;
    options.workspace_limit = choose(desc, defaults).workspace_bytes / 2;
    assert_fails(gemmrt_plan_moe(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED,
                 "needs a workspace of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_follows_the_tokens_and_the_estimate_has_no_cliff),
        cmocka_unit_test(a_few_tokens_on_4_bit_experts_take_strips_if_a_row_fits),
        cmocka_unit_test(batch_invariance_keeps_to_one_order_of_sums),
        cmocka_unit_test(only_odd_layouts_go_to_the_general_kernel),
        cmocka_unit_test(a_refusal_gives_its_reason),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
