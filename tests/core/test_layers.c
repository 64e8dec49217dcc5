/* Linear and moe: what is refused, what a plugin is handed, and what is asked of a device. */
#include "common/operations.h"
#include "fixture.h"

#include <math.h>
#include <string.h>

#define FP8 GEMMRT_F8_E4M3FN
#define POW2 GEMMRT_QUANTIZE_POW2_SCALE
#define GIVEN GEMMRT_QUANTIZE_GIVEN_SCALE

#define FEATURES_OF(desc, features)                                                                \
    _Generic(desc,                                                                                 \
        gemmrt_linear_desc: gemmrt_linear_features,                                                \
        gemmrt_moe_desc: gemmrt_moe_features,                                                      \
        gemmrt_quantize_desc: gemmrt_quantize_features)(&(desc), NULL, features)

/* Each starts from the test's `good` descriptor, and changes one thing. */
#define REFUSES(change, text)                                                                      \
    do {                                                                                           \
        __typeof__(good) desc = good;                                                              \
        change;                                                                                    \
        assert_invalid(FEATURES_OF(desc, &(gemmrt_features){0}), text);                            \
    } while (0)

#define ASKS_FOR(change, wanted)                                                                   \
    do {                                                                                           \
        __typeof__(good) desc = good;                                                              \
        gemmrt_features features = 0;                                                              \
        change;                                                                                    \
        assert_ok(FEATURES_OF(desc, &features));                                                   \
        assert_int_equal(features, wanted);                                                        \
    } while (0)

static gemmrt_scale mx_scales(int64_t k)
{
    gemmrt_scale scale = gemmrt_scale_blocks(1, 32, k);
    scale.dtype = GEMMRT_E8M0;
    return scale;
}

static gemmrt_linear_desc fp8_linear(void)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(4, 256, 512, GEMMRT_BF16, FP8);
    desc.weight_scale = gemmrt_scale_blocks(128, 128, 512);
    return desc;
}

static gemmrt_linear_desc mx_linear(void)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(4, 24, 2880, GEMMRT_BF16, GEMMRT_F4_E2M1);
    desc.weight_scale = mx_scales(2880);
    return desc;
}

static gemmrt_linear_args fake_linear_args(void)
{
    gemmrt_linear_args args =
        gemmrt_make_linear_args(fake_buffer(0, 0), fake_buffer(1, 0), fake_buffer(2, 0));
    args.weight_scale = fake_buffer(3, 0);
    return args;
}

static gemmrt_moe_desc moe_of(gemmrt_dtype weights)
{
    return gemmrt_make_moe_desc(5, 256, 96, 8, 2, GEMMRT_BF16, weights);
}

static gemmrt_moe_args fake_moe_args(void)
{
    return gemmrt_make_moe_args(fake_buffer(0, 0), fake_buffer(1, 0), fake_buffer(2, 0),
                                fake_buffer(3, 4), fake_buffer(4, 4), fake_buffer(5, 0));
}

TEST(bad_linear_layers_are_named)
{
    gemmrt_linear_desc good = fp8_linear();
    REFUSES(desc.k = -1, "K is -1");
    REFUSES(desc.flags = GEMMRT_GROUPED, "desc.flags");
    REFUSES(desc.reserved = 1, "desc.reserved");
    REFUSES(desc.x.dtype = FP8, "set x.dtype to one of: bf16, f16");
    REFUSES(desc.weight.dtype = GEMMRT_F16, "x is bf16 and weight is f16");
    REFUSES(desc.weight.dtype = GEMMRT_BF16, "leave out weight_scale");
    REFUSES(desc.y.stride_row = 255, "y overlaps itself");
    REFUSES(desc.max = 449.0F, "from 1 to 448");
    REFUSES(desc.flags = POW2 | GIVEN, "not both");
    REFUSES(desc.x_block_k = -128, "x_block_k is -128");
    REFUSES((desc.flags = GIVEN, desc.x_block_k = 128), "has one given scale");
    REFUSES((desc.flags = GEMMRT_WIDEN_WEIGHTS, desc.max = 224.0F), "leave out max");
    REFUSES(desc.flags = GEMMRT_WIDEN_WEIGHTS | POW2, "not quantised under widened e4m3fn");
}

TEST(wrong_4bit_weights_are_told_what_they_need)
{
    gemmrt_linear_desc good = mx_linear();
    REFUSES(desc.weight.stride_row++, "weight is e2m1 with stride_col 1, stride_row 2881");
    REFUSES(desc.weight = gemmrt_col_major(GEMMRT_F4_E2M1, 24), "two columns share a byte");
    REFUSES(desc.weight.packing = GEMMRT_SHUFFLED, "weight is shuffled");
    REFUSES(desc.k = 2864, "weight has 2864 columns; e2m1 needs a multiple of 32");
    REFUSES(desc.weight_scale.dtype = GEMMRT_DTYPE_NONE, "needs e8m0 scales of [24, 90]");
    REFUSES(desc.weight_scale.dtype = GEMMRT_F32, "weight_scale is f32 in blocks of 1x32");
    REFUSES(desc.weight_scale.block_k = 64, "in blocks of 1x64; weight is e2m1");
    REFUSES(desc.weight_scale.block_mn = 8, "in blocks of 8x32");
    good.weight.dtype = GEMMRT_INT4;
    good.weight_scale.dtype = GEMMRT_BF16;
    REFUSES(desc.weight_scale.block_k = 16, "a multiple of 32 columns");
    ASKS_FOR((desc.n = 16, desc.weight_scale.block_k = 128), 0);
    ASKS_FOR((desc.n = 16, desc.weight_scale.block_k = 0), 0);

    gemmrt_gemm_desc gemm = gemmrt_make_gemm_desc(4, 32, 32, GEMMRT_INT4, GEMMRT_BF16);
    assert_invalid(gemmrt_gemm_features(&gemm, NULL, &(gemmrt_features){0}), "dtype of A is int4");
}

TEST(two_4bit_values_take_one_byte)
{
    gemmrt_linear_desc desc = mx_linear();
    gemmrt_linear_args args = fake_linear_args();
    assert_int_equal(gemmrt_dtype_bits(GEMMRT_INT4), 4);
    assert_int_equal(gemmrt_matrix_bytes(&desc.weight, 24, 2880, 0), 24 * 1440);
    args.y = fake_buffer(1, 24 * 1440);
    assert_ok(gemmrt_linear(device, &desc, NULL, &args));
    args.y = fake_buffer(1, 24 * 1440 - 2);
    assert_invalid(gemmrt_linear(device, &desc, NULL, &args), "y overlaps weight");
}

TEST(quantisation_writes_e8m0_only_for_powers_of_two)
{
    gemmrt_quantize_desc good = gemmrt_make_quantize_desc(4, 256, GEMMRT_BF16, FP8);
    gemmrt_features plain = GEMMRT_FEATURE_SCALE_1X128;
    REFUSES(desc.scale.dtype = GEMMRT_E8M0, "dtype of scale is e8m0");
    REFUSES((desc.flags = POW2, desc.scale.dtype = GEMMRT_BF16), "one of: e8m0, f32");
    REFUSES(desc.flags = POW2 | GIVEN, "not both");
    ASKS_FOR((desc.flags = POW2, desc.scale.dtype = GEMMRT_E8M0),
             plain | GEMMRT_FEATURE_POW2_SCALE | GEMMRT_FEATURE_SCALE_E8M0);
    ASKS_FOR((desc.flags = GIVEN, desc.scale.dtype = GEMMRT_BF16, desc.scale.stride_mn = 0),
             plain | GEMMRT_FEATURE_GIVEN_SCALE | GEMMRT_FEATURE_SCALE_16BIT);
}

TEST(layers_ask_for_what_is_not_plain)
{
    gemmrt_features blocks = GEMMRT_FEATURE_SCALE_128X128;
    {
        gemmrt_linear_desc good = fp8_linear();
        ASKS_FOR(desc.x_block_k = 128, blocks);
        ASKS_FOR(desc.x_block_k = 32, blocks | GEMMRT_FEATURE_SCALE_ANY_BLOCK);
        ASKS_FOR(desc.flags = GIVEN, blocks | GEMMRT_FEATURE_GIVEN_SCALE);
        ASKS_FOR(desc.flags = GEMMRT_WIDEN_WEIGHTS, blocks | GEMMRT_FEATURE_WIDENED);
        ASKS_FOR(desc.bias = desc.y, blocks | GEMMRT_FEATURE_BIAS);
        good = mx_linear();
        ASKS_FOR(desc.m = 1, GEMMRT_FEATURE_RAGGED);
        ASKS_FOR((desc.n = 16, desc.weight.stride_row += 16), GEMMRT_FEATURE_ANY_STRIDE);
    }
    gemmrt_moe_desc good = moe_of(FP8);
    ASKS_FOR(desc.flags = GEMMRT_MOE_INTERLEAVED | POW2, GEMMRT_FEATURE_POW2_SCALE);
    ASKS_FOR(desc.w2_scale = mx_scales(96),
             GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_SCALE_E8M0);
    ASKS_FOR((desc.x.dtype = FP8, desc.x_scale = gemmrt_scale_blocks(1, 128, 256)),
             GEMMRT_FEATURE_SCALE_1X128);
}

TEST(a_new_feature_reaches_only_a_plugin_that_claims_it)
{
    gemmrt_linear_desc desc = fp8_linear();
    gemmrt_linear_args args = fake_linear_args();
    desc.flags = POW2;
    assert_fails(gemmrt_linear(device, &desc, NULL, &args), GEMMRT_UNSUPPORTED,
                 "probe:0 lacks the feature pow2-scale");
    assert_int_equal(probe->plans_made, 0);
    probe->supported |= GEMMRT_FEATURE_POW2_SCALE;
    assert_ok(gemmrt_linear(device, &desc, NULL, &args));
    desc.weight.dtype = GEMMRT_F8_E4M3FNUZ;
    assert_fails(gemmrt_linear(device, &desc, NULL, &args), GEMMRT_UNSUPPORTED,
                 "the weights are e4m3fnuz, but the fp8 encoding of probe:0 is e4m3fn");
}

static gemmrt_linear_desc handed_over(gemmrt_linear_desc desc, gemmrt_linear_args args)
{
    assert_ok(gemmrt_linear(device, &desc, NULL, &args));
    memcpy(&desc, probe->last_desc, sizeof desc);
    return desc;
}

TEST(linear_is_handed_over_in_canonical_form)
{
    gemmrt_linear_desc desc = fp8_linear();
    gemmrt_linear_args args = fake_linear_args();
    probe->supported = operation_of(GEMMRT_OP_LINEAR)->features;
    assert_int_equal(handed_over(mx_linear(), args).flags, GEMMRT_WIDEN_WEIGHTS);
    assert_true(handed_over(desc, args).max == 448.0F);
    desc.weight_scale.block_k = 64;
    assert_int_equal(handed_over(desc, args).x_block_k, 64);
    desc.weight_scale = gemmrt_scale_per_row();
    assert_int_equal(handed_over(desc, args).x_block_k, GEMMRT_WHOLE_AXIS);
    desc.weight_scale.dtype = GEMMRT_DTYPE_NONE;
    args.weight_scale = NULL;
    assert_int_equal(handed_over(desc, args).x_block_k, 128);

    desc.flags = GIVEN;
    assert_invalid(gemmrt_linear(device, &desc, NULL, &args), "x_scale is missing");
    args.x_scale = fake_buffer(4, 4);
    args.next_weight_bytes = 1024;
    assert_int_equal(handed_over(desc, args).x_block_k, GEMMRT_WHOLE_AXIS);
    memcpy(&args, probe->last_any_args, sizeof args);
    assert_int_equal(args.next_weight_bytes, 0);
    desc.flags = 0;
    assert_invalid(gemmrt_linear(device, &desc, NULL, &args), "descriptor has no x_scale");
}

TEST(bad_moe_layers_are_named)
{
    gemmrt_moe_desc good = moe_of(FP8);
    REFUSES(desc.tokens = 65537, "tokens is 65537; it must be from 0 to 65536");
    REFUSES(desc.experts = 1025, "experts is 1025");
    REFUSES(desc.top_k = 17, "top_k is 17");
    REFUSES(desc.top_k = 0, "top_k is 0");
    REFUSES(desc.intermediate = INT64_MAX, "intermediate is");
    REFUSES(desc.mapped_experts = -1, "mapped_experts is -1");
    REFUSES(desc.flags = GIVEN, "desc.flags");
    REFUSES(desc.w2.dtype = GEMMRT_BF16, "w13 is e4m3fn and w2 is bf16");
    REFUSES(desc.w2 = gemmrt_col_major(FP8, 256), "stride_col of w2 is 256");
    REFUSES(desc.topk_ids.dtype = GEMMRT_F32, "topk_ids.dtype to one of: i64, i32");
    REFUSES(desc.x.dtype = FP8, "needs x_scale");
    REFUSES(desc.x_scale = gemmrt_scale_per_row(), "takes no x_scale");
    good.x.dtype = FP8;
    good.x_scale = gemmrt_scale_per_row();
    REFUSES(desc.x.dtype = GEMMRT_F8_E4M3FNUZ, "x is e4m3fnuz and w13 is e4m3fn");
    REFUSES(desc.x_scale.block_mn = 2, "blocks of 2 tokens");
    REFUSES(desc.flags = GEMMRT_WIDEN_WEIGHTS, "widened weights need f16 or bf16");
    good = moe_of(GEMMRT_F4_E2M1);
    good.w13_scale = mx_scales(256);
    REFUSES(desc.tokens = 1, "w2 is e2m1, and needs e8m0 scales of [256, 3]");
    REFUSES(desc.w13.stride_batch++, "w13 is e2m1 with");
}

TEST(an_activation_takes_only_its_own_parameters)
{
    gemmrt_moe_desc good = moe_of(GEMMRT_BF16);
    REFUSES(desc.activation = (gemmrt_activation)5, "5 is not a gemmrt_activation");
    REFUSES(desc.alpha = NAN, "alpha is nan");
    REFUSES(desc.limit = -7.0F, "limit is -7");
    REFUSES((desc.activation = GEMMRT_GELU, desc.limit = 7.0F), "gelu it must be left out");
    REFUSES((desc.activation = GEMMRT_SILU_THEN_LIMIT, desc.beta = 1.0F), "beta is 1");
    REFUSES(desc.activation = GEMMRT_SITU,
            "beta is 0; for the activation situ it must be positive");
}

TEST(moe_is_checked_cached_and_handed_over_in_canonical_form)
{
    gemmrt_moe_desc desc = moe_of(GEMMRT_BF16);
    gemmrt_moe_args args = fake_moe_args();
    gemmrt_moe_desc seen;
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    assert_int_equal(probe->plans_made, 1);
    memcpy(&seen, probe->last_desc, sizeof seen);
    assert_true(seen.flags == GEMMRT_WIDEN_WEIGHTS && seen.alpha == 1.0F && isinf(seen.limit));
    desc.limit = 7.0F;
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    assert_int_equal(probe->plans_made, 2);

    desc.mapped_experts = 16;
    assert_invalid(gemmrt_moe(device, &desc, NULL, &args), "expert_map is missing");
    args.expert_map = fake_buffer(5, -60);
    assert_invalid(gemmrt_moe(device, &desc, NULL, &args), "y overlaps expert_map");
    desc.topk_ids.dtype = GEMMRT_I64;
    assert_invalid(gemmrt_moe(device, &desc, NULL, &args), "topk_ids at");
    desc.tokens = 0;
    args = gemmrt_make_moe_args(NULL, NULL, NULL, NULL, NULL, NULL);
    assert_ok(gemmrt_moe(device, &desc, NULL, &args));
    assert_int_equal(probe->executions, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(bad_linear_layers_are_named),
        ON_PROBE(wrong_4bit_weights_are_told_what_they_need),
        ON_PROBE(two_4bit_values_take_one_byte),
        ON_PROBE(quantisation_writes_e8m0_only_for_powers_of_two),
        ON_PROBE(layers_ask_for_what_is_not_plain),
        ON_PROBE(a_new_feature_reaches_only_a_plugin_that_claims_it),
        ON_PROBE(linear_is_handed_over_in_canonical_form),
        ON_PROBE(bad_moe_layers_are_named),
        ON_PROBE(an_activation_takes_only_its_own_parameters),
        ON_PROBE(moe_is_checked_cached_and_handed_over_in_canonical_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
