/* Cases for the mixture-of-experts layer. Shapes are {tokens, hidden, intermediate, experts,
 * top-k}.
 */
#include "checks.h"
#include "groups.h"
#include "moe_spec.h"

#include <string.h>

static const moe_shape few_tokens = {11, 256, 128, 6, 2};
static const moe_shape more_tokens = {70, 128, 256, 3, 2};

static void add_check(const char *prefix, moe_spec spec, check_fn check)
{
    add_moe_at(prefix, &spec, check, SIZE_QUICK);
}

static void add_moe(moe_spec spec)
{
    add_check("", spec, check_result);
}

static void add_with_both_data(moe_spec spec)
{
    spec.data = DATA_INTEGERS;
    add_moe(spec);
    spec.data = DATA_PROBED;
    add_moe(spec);
}

static void add_shapes(weight_form form, size_t step)
{
    static const moe_shape shapes[] = {
        {1, 128, 128, 1, 1},    {1, 512, 256, 16, 8},     {19, 256, 288, 4, 2},
        {8, 288, 96, 8, 3},     {40, 384, 32, 5, 4},      {3, 2880, 160, 3, 2},
        {150, 128, 192, 2, 1},  {5, 96, 1056, 4, 2},      {33, 640, 384, 7, 6},
        {64, 2048, 768, 16, 8}, {4, 7168, 256, 12, 8},    {1100, 512, 288, 8, 2},
        {16, 2880, 2880, 3, 2}, {2100, 1024, 512, 24, 4}, {300, 4096, 128, 40, 6},
    };
    for (size_t index = 0; index < COUNT_OF(shapes); index += step) {
        moe_spec spec = varied_moe(form, shapes[index], index % 3 == 2 ? 2 : 0);
        spec.routing = index % 4 == 1 ? ROUTE_SKEWED : ROUTE_UNIFORM;
        add_moe(spec);
        if (index % 3 == 2 && index < 12) {
            spec.data = DATA_PROBED;
            add_moe(spec);
        }
    }
}

/* Extents that only a general kernel takes. */
static void add_odd_shapes(weight_form form)
{
    add_moe(varied_moe(form, (moe_shape){3, 1, 1, 2, 1}, 0));
    add_moe(varied_moe(form, (moe_shape){21, 131, 133, 3, 2}, 2));
    add_moe(varied_moe(form, (moe_shape){9, 200, 72, 3, 2}, 1));
}

static void add_fp8_shapes(weight_form form)
{
    add_shapes(form, 1);
    add_odd_shapes(form);
}

void add_moe_shape_cases(void)
{
    for_each_encoding(add_fp8_shapes);
}

static void add_routings(weight_form form, size_t step)
{
    static const moe_shape shapes[] = {{13, 128, 128, 9, 4}, {137, 128, 64, 5, 3}};
    for (size_t turn = 0; turn < 2 * (ROUTE_NOWHERE + 1); turn += step) {
        moe_spec spec = varied_moe(form, shapes[turn % 2], 0);
        spec.routing = (routing_kind)(turn / 2);
        spec.w2_bias = spec.routing >= ROUTE_WILD ? spec.output : GEMMRT_DTYPE_NONE;
        add_moe(spec);
        spec.ids = turn % 3 == 1 ? GEMMRT_I32 : GEMMRT_I64;
        spec.topk_weights = FIRST_OUTPUT + (turn % 3);
        spec.mapped_experts = (turn + 1) % 4 < 2 ? 3 * spec.shape.experts : 0;
        spec.loose = turn % 2 == 0 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_moe(spec);
    }
    for (size_t turn = 0; turn < 4; turn += step) {
        moe_spec spec = varied_moe(form, turn % 2 == 0 ? few_tokens : more_tokens, turn);
        spec.data = DATA_SPECIAL;
        spec.routing = turn < 2 ? ROUTE_UNIFORM : ROUTE_WILD;
        spec.activation = turn % 3 == 0 ? activation_forms[0] : spec.activation;
        add_moe(spec);
    }
}

static void check_limits(const void *spec)
{
    static const char *const names[] = {"tokens", "experts", "top_k"};
    gemmrt_moe_desc within;
    problem_request request;
    describe_moe(spec, &within, &request);
    plan_default(&request);
    gemmrt_moe_desc past[] = {within, within, within};
    past[0].tokens = GEMMRT_MOE_MAX_TOKENS + 1;
    past[1].experts = GEMMRT_MOE_MAX_EXPERTS + 1;
    past[2].top_k = GEMMRT_MOE_MAX_TOP_K + 1;
    for (size_t index = 0; index < COUNT_OF(past); index++) {
        gemmrt_plan *plan = NULL;
        EXPECT(gemmrt_plan_moe(test_device(), &past[index], NULL, &plan) == GEMMRT_INVALID);
        EXPECT(strstr(gemmrt_last_error(), names[index]) != NULL);
        gemmrt_plan_destroy(plan);
    }
}

static void add_limits(weight_form form)
{
    enum { TOKENS = GEMMRT_MOE_MAX_TOKENS, EXPERTS = GEMMRT_MOE_MAX_EXPERTS };
    enum { TOP_K = GEMMRT_MOE_MAX_TOP_K };
    static const struct {
        moe_shape shape;
        routing_kind routing;
    } extremes[] = {
        {{9, 64, 32, EXPERTS, TOP_K}, ROUTE_UNIFORM},   {{700, 32, 32, 300, 2}, ROUTE_WILD},
        {{300, 128, 128, EXPERTS, 8}, ROUTE_UNIFORM},   {{TOKENS, 64, 128, 5, 2}, ROUTE_SKEWED},
        {{TOKENS, 32, 32, 3, TOP_K}, ROUTE_ONE_EXPERT},
    };
    for (size_t index = 0; index < COUNT_OF(extremes); index++) {
        moe_spec spec = varied_moe(form, extremes[index].shape, 0);
        spec.routing = extremes[index].routing;
        add_moe(spec);
    }
    moe_spec spec = varied_moe(form, (moe_shape){40, 128, 32, 4, 8}, 0);
    spec.mapped_experts = 5000;
    add_moe(spec);
    spec = varied_moe(form, (moe_shape){TOKENS, 7168, 2048, EXPERTS, TOP_K}, 0);
    char name[NAME_BYTES] = "";
    append(name, sizeof name, "%s/limits", gemmrt_dtype_name(form.dtype));
    add_case(name, SIZE_QUICK, check_limits, &spec, sizeof spec);
}

static void add_fp8_routings(weight_form form)
{
    add_routings(form, 1);
    add_limits(form);
}

void add_moe_routing_cases(void)
{
    for_each_encoding(add_fp8_routings);
}

static void add_activations(weight_form form, size_t step)
{
    for (size_t index = 0; index < ACTIVATION_FORMS; index += step) {
        moe_spec spec = varied_moe(form, index % 2 == 0 ? few_tokens : more_tokens, 1);
        spec.activation = activation_forms[index];
        spec.interleaved = index % 3 == 0;
        add_moe(spec);
        spec = varied_moe(form, (moe_shape){index % 2 == 0 ? 45 : 7, 128, 288, 3, 2}, 2 * index);
        spec.activation = activation_forms[index];
        spec.interleaved = index % 3 != 2;
        spec.w13_bias = index == 1 ? GEMMRT_DTYPE_NONE : GEMMRT_BF16 - (index % 3);
        spec.w2_bias = index == 3 ? GEMMRT_DTYPE_NONE : GEMMRT_BF16 - (index % 3);
        spec.loose = index % 2 == 1 ? LOOSE_VECTORS : LOOSE_NOTHING;
        add_moe(spec);
    }
}

static void add_values(weight_form form)
{
    static const quantize_controls controls[] = {
        {.max = 224.0F}, {.pow2 = true}, {.max = 224.0F, .pow2 = true}};
    static const scale_style x_scales[] = {
        {GEMMRT_F32, 1, 128, SCALES_DENSE}, {GEMMRT_F32, 1, 128, SCALES_TRANSPOSED_BY_4},
        {GEMMRT_F32, 1, 0, SCALES_DENSE},   {GEMMRT_F32, 0, 0, SCALES_DENSE},
        {GEMMRT_E8M0, 1, 32, SCALES_DENSE}, {GEMMRT_BF16, 1, 128, SCALES_PADDED},
    };
    add_activations(form, 1);
    for (size_t turn = 0; turn < COUNT_OF(controls); turn++) {
        moe_spec spec = varied_moe(form, turn == 1 ? more_tokens : few_tokens, 2 * turn);
        spec.controls = controls[turn];
        add_with_both_data(spec);
    }
    for (size_t turn = 0; turn < COUNT_OF(x_scales); turn++) {
        moe_spec spec = varied_moe(form, (moe_shape){turn % 2 == 0 ? 9 : 61, 288, 128, 4, 2}, turn);
        spec.input = form.dtype;
        spec.x_scale = x_scales[turn];
        spec.data = turn == 1 ? DATA_SPECIAL : spec.data;
        add_moe(spec);
    }
    moe_spec spec = varied_moe(form, few_tokens, 0);
    spec.output = GEMMRT_F32;
    add_with_both_data(spec);
    spec.output = GEMMRT_F16;
    add_moe(spec);
}

void add_moe_value_cases(void)
{
    for_each_encoding(add_values);
}

static void add_paddings(weight_form form, size_t step)
{
    static const line_padding paddings[] = {PAD_ALIGNED, PAD_WIDE, PAD_FAR_BATCH, PAD_ODD,
                                            PAD_FAR_LINES};
    for (size_t turn = 0; turn < COUNT_OF(paddings); turn += step) {
        moe_spec spec =
            varied_moe(form, (moe_shape){turn % 2 == 0 ? 14 : 50, 160, 96, 3, 2}, 2 * turn);
        spec.padding = paddings[turn];
        spec.w13_bias = spec.w2_bias = spec.output;
        spec.loose = spec.padding == PAD_ODD ? LOOSE_MATRICES : LOOSE_NOTHING;
        add_moe(spec);
    }
}

static void add_layouts(weight_form form)
{
    static const scale_style styles[] = {
        {GEMMRT_F32, 1, 0, SCALES_DENSE},          {GEMMRT_F32, 0, 0, SCALES_DENSE},
        {GEMMRT_BF16, 128, 128, SCALES_DENSE},     {GEMMRT_E8M0, 128, 128, SCALES_DENSE},
        {GEMMRT_F32, 128, 128, SCALES_TRANSPOSED}, {GEMMRT_F32, 1, 128, SCALES_PADDED},
        {GEMMRT_F32, 64, 64, SCALES_DENSE},        {GEMMRT_E8M0, 32, 32, SCALES_DENSE},
        {GEMMRT_E8M0, 1, 32, SCALES_DENSE},        {GEMMRT_F16, 256, 256, SCALES_SPREAD},
        {GEMMRT_F32, 7, 24, SCALES_DENSE},         {GEMMRT_DTYPE_NONE, 0, 0, SCALES_DENSE},
    };
    static const moe_shape shapes[] = {{10, 288, 192, 4, 2}, {37, 256, 288, 3, 2}};
    add_paddings(form, 1);
    for (size_t turn = 0; turn < 4; turn++) {
        moe_spec spec = varied_moe(form, shapes[turn % 2], turn / 2);
        spec.shuffled = turn < 2;
        spec.prepared = turn >= 2;
        spec.interleaved = turn % 2 == 1;
        if (spec.shuffled || is_native(form.dtype)) {
            add_moe(spec);
        }
    }
    for (size_t turn = 0; turn < 2 * COUNT_OF(styles); turn++) {
        form.scales = styles[turn / 2];
        moe_spec spec = varied_moe(form, shapes[(turn + (turn / 2)) % 2], turn);
        spec.interleaved = turn % 5 == 0;
        spec.controls.pow2 = form.scales.dtype == GEMMRT_E8M0 && turn % 2 == 1;
        add_moe(spec);
        spec.split_scales = true;
        if (turn / 2 == 1) {
            add_moe(spec);
        }
    }
}

void add_moe_layout_cases(void)
{
    for_each_encoding(add_layouts);
}

static void add_calls(weight_form form, size_t step)
{
    static const moe_shape shapes[] = {
        {24, 256, 128, 8, 2}, {64, 128, 128, 4, 4}, {520, 1024, 384, 16, 4}};
    for (size_t index = 0; index < COUNT_OF(shapes); index += step) {
        moe_spec spec = varied_moe(form, shapes[index], 0);
        spec.routing = index == 1 ? ROUTE_WILD : ROUTE_UNIFORM;
        spec.mapped_experts = index == 1 ? 8 : 0;
        spec.plan_flags = index == 0 ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
        add_check("repeat/", spec, check_repeatable);
        add_check("replay/", spec, check_replay);
        add_check("back-to-back/", spec, check_back_to_back);
        if (index < 2) {
            add_check("one-call/", spec, check_one_call);
            add_check("two-streams/", spec, check_two_streams);
            moe_spec chained = varied_moe(form, shapes[index], 0);
            chained.plan_flags = spec.plan_flags;
            chained.w13_bias = chained.w2_bias = index == 0 ? chained.output : GEMMRT_DTYPE_NONE;
            add_moe_at("chain/", &chained, check_chain, SIZE_LARGE);
            spec.compute_units = index == 0 ? 1 : 3;
            add_moe(spec);
            spec.compute_units = 0;
        }
        spec.plan_flags = GEMMRT_PLAN_BATCH_INVARIANT;
        add_check("rows/", spec, check_batch_invariant);
    }
    add_check("repeat/busy/", varied_moe(form, (moe_shape){64, 2048, 512, 24, 6}, 0),
              check_repeatable);
}

static void add_fp8_calls(weight_form form)
{
    add_calls(form, 1);
}

void add_moe_call_cases(void)
{
    for_each_encoding(add_fp8_calls);
}

/* ---- Activations that stay in 16 bits ---- */

/* A sample of what the groups above check for fp8. */
static void add_sample(weight_form form)
{
    add_shapes(form, 2);
    add_routings(form, 3);
    add_activations(form, 2);
    add_paddings(form, 2);
    add_calls(form, 3);
}

static void add_form(weight_form form, size_t turn)
{
    moe_spec spec = varied_moe(form, (moe_shape){turn % 2 == 0 ? 9 : 50, 288, 160, 4, 2}, 2 * turn);
    add_with_both_data(spec);
    spec = varied_moe(form, (moe_shape){turn % 2 == 0 ? 50 : 9, 160, 288, 4, 2}, (2 * turn) + 2);
    spec.data = DATA_NORMAL;
    spec.prepared = form.scales.dtype != GEMMRT_DTYPE_NONE && is_native(form.dtype);
    add_moe(spec);
    spec.prepared = false;
    spec.data = DATA_INTEGERS;
    spec.output = GEMMRT_F32;
    /* Far below the range of f16. */
    spec.w2_exponent = form.scales.dtype == GEMMRT_E8M0 ? -40 : 0;
    add_moe(spec);
}

void add_moe_16_bit_cases(void)
{
    add_sample(plain_form(GEMMRT_BF16));
    add_odd_shapes(plain_form(GEMMRT_F16));
    add_activations(plain_form(GEMMRT_F16), 5);
    add_form(plain_form(GEMMRT_BF16), 0);
    add_form(plain_form(GEMMRT_F16), 1);
}

static void add_widened(weight_form form, size_t turn)
{
    add_form(form, turn);
    if (turn == 0) {
        add_sample(form);
    }
}

void add_moe_widened_cases(void)
{
    for_each_widened(GEMMRT_F8_E4M3FN, add_widened);
    for_each_widened(GEMMRT_F8_E4M3FNUZ, add_widened);
}

/* For kernels that share out a whole row among their warps, and a few tokens' experts among their
 * blocks: rows of every length, and far more experts than blocks. */
static void add_decoding(weight_form form)
{
    static const moe_shape shapes[] = {
        {5, 8192, 64, 3, 2}, {3, 64, 8224, 2, 1}, {19, 2336, 1312, 3, 2}, {90, 64, 32, 700, 8}};
    for (size_t turn = 0; turn < 2 * COUNT_OF(shapes); turn++) {
        moe_spec spec = varied_moe(form, shapes[turn / 2], 2 * turn);
        spec.data = turn % 4 == 0 || turn % 4 == 3 ? DATA_INTEGERS : DATA_NORMAL;
        spec.compute_units = turn % 3 == 1 ? 3 : 0;
        add_moe(spec);
    }
}

static void add_4_bit(weight_form form, size_t turn)
{
    add_widened(form, turn);
    if (turn == 0) {
        add_decoding(form);
    }
}

void add_moe_mxfp4_cases(void)
{
    for_each_widened(GEMMRT_F4_E2M1, add_4_bit);
}

void add_moe_int4_cases(void)
{
    for_each_widened(GEMMRT_INT4, add_4_bit);
}
