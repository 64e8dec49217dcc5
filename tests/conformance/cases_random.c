/* Problems drawn from --seed, which combine what the other groups vary one at a time. */
#include "gemm_cases.h"
#include "moe_spec.h"
#include "support/random.h"

enum { RANDOM_CASES = 160, RANDOM_LAYERS = 60 };

/* Small, anywhere up to the limit, or at or beside a multiple of 64. */
static int64_t draw_extent(uint64_t *state, int64_t limit)
{
    switch (draw(state, 0, 3)) {
    case 0:
        return draw(state, 1, 40);
    case 1:
        return draw(state, 1, limit);
    case 2:
        return 64 * draw(state, 1, limit / 64);
    default: {
        int64_t multiple = 64 * draw(state, 1, limit / 64);
        return multiple + draw(state, -1, 1);
    }
    }
}

static gemmrt_dtype draw_output(uint64_t *state)
{
    return (gemmrt_dtype)draw(state, GEMMRT_F32, GEMMRT_BF16);
}

static void draw_style(uint64_t *state, matrix_style *style)
{
    if (one_in(state, 12)) {
        style->order = (element_order)draw(state, ROW_MAJOR, SPREAD);
        style->padding = (line_padding)draw(state, PAD_ALIGNED, PAD_WIDE);
    }
}

static void draw_scale(uint64_t *state, scale_style *style)
{
    static const int64_t blocks[] = {0, 1, 1, 32, 64, 100, 128, 128};
    if (one_in(state, 3)) {
        style->order = (scale_order)draw(state, SCALES_DENSE, SCALE_ORDER_COUNT - 1);
    }
    if (one_in(state, 6)) {
        style->block_mn = blocks[draw(state, 0, COUNT_OF(blocks) - 1)];
        style->block_k = one_in(state, 2) ? 0 : blocks[draw(state, 3, COUNT_OF(blocks) - 1)];
    }
    if (one_in(state, 10)) {
        style->dtype = draw_output(state);
    }
}

static void draw_epilogue(uint64_t *state, gemm_spec *spec)
{
    spec->output = one_in(state, 4) ? draw_output(state) : spec->output;
    spec->with_alpha = one_in(state, 3);
    if (one_in(state, 3)) {
        spec->c_use = (c_use)draw(state, C_SEPARATE, C_UNREAD);
        spec->c_dtype = one_in(state, 3) ? draw_output(state) : spec->output;
        draw_style(state, &spec->c);
    }
    if (one_in(state, 3)) {
        spec->bias_dtype = one_in(state, 3) ? draw_output(state) : spec->output;
    }
}

static gemm_spec draw_gemm(uint64_t *state, gemmrt_dtype input)
{
    gemm_shape shape = {0};
    shape.m = draw_extent(state, 450);
    shape.n = draw_extent(state, 600);
    shape.k = draw_extent(state, 1500);
    gemm_spec spec = varied_gemm(input, shape, (size_t)draw(state, 0, 11));
    draw_style(state, &spec.a);
    draw_style(state, &spec.b);
    draw_style(state, &spec.d);
    if (is_fp8(input)) {
        draw_scale(state, &spec.a_scale);
        draw_scale(state, &spec.b_scale);
    }
    draw_epilogue(state, &spec);
    if (one_in(state, 4)) {
        spec.batch = draw(state, 2, 4);
        spec.grouping =
            one_in(state, 2) ? (grouping)draw(state, GROUPS_PACKED, GROUPS_MASKED_WILD) : UNGROUPED;
        spec.b.broadcast = one_in(state, 5);
    }
    spec.data = one_in(state, 3) ? DATA_NORMAL : DATA_INTEGERS;
    spec.loose = one_in(state, 5) ? LOOSE_VECTORS : LOOSE_NOTHING;
    spec.loose = one_in(state, 20) ? LOOSE_MATRICES : spec.loose;
    spec.compute_units = one_in(state, 6) ? (int32_t)draw(state, 1, 9) : 0;
    spec.plan_flags = one_in(state, 8) ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
    return spec;
}

void add_random_cases(void)
{
    for (unsigned index = 0; index < RANDOM_CASES; index++) {
        uint64_t state = random_at(options.seed, index);
        gemm_spec spec = draw_gemm(&state, GEMMRT_F16 + (index % 4));
        char prefix[NAME_BYTES] = "";
        append(prefix, sizeof prefix, "%03u/", index);
        add_gemm_check(prefix, &spec, check_result);
    }
}

static quantize_controls draw_controls(uint64_t *state, weight_form form)
{
    quantize_controls controls = {0};
    if (quantizes_inputs(form)) {
        controls.max = one_in(state, 5) ? 224.0F : 0.0F;
        controls.pow2 = one_in(state, 4);
    }
    return controls;
}

static uint32_t draw_plan_flags(uint64_t *state)
{
    uint32_t flags = one_in(state, 3) ? GEMMRT_PLAN_CONSTANT_WEIGHTS : 0;
    return flags | (one_in(state, 6) ? GEMMRT_PLAN_BATCH_INVARIANT : 0);
}

static gemm_spec draw_linear(uint64_t *state)
{
    static const data_kind kinds[] = {DATA_INTEGERS, DATA_SPECIAL, DATA_NORMAL, DATA_PROBED};
    weight_form form = draw_weight_form(state);
    gemm_shape shape = {0};
    shape.m = draw_extent(state, one_in(state, 3) ? 320 : 64);
    shape.n = draw_extent(state, 900);
    shape.k = draw_extent(state, 2000);
    shape.k = is_4_bit(form.dtype) || !one_in(state, 4) ? round_up(shape.k, 32) : shape.k;
    gemm_spec spec = varied_linear(form, shape, (size_t)draw(state, 0, 9));
    spec.linear.controls = draw_controls(state, form);
    spec.linear.controls.given =
        quantizes_inputs(form) && !spec.linear.controls.pow2 && one_in(state, 6);
    spec.a.padding = spec.b.padding = spec.d.padding = one_in(state, 2) ? PAD_NONE : PAD_ALIGNED;
    spec.bias_dtype = one_in(state, 2) ? draw_output(state) : GEMMRT_DTYPE_NONE;
    spec.data = kinds[draw(state, 0, COUNT_OF(kinds) - 1)];
    spec.loose = one_in(state, 5) ? LOOSE_VECTORS : LOOSE_NOTHING;
    spec.compute_units = one_in(state, 6) ? (int32_t)draw(state, 1, 9) : 0;
    spec.plan_flags = draw_plan_flags(state);
    return spec;
}

void add_linear_random_cases(void)
{
    for (unsigned index = 0; index < RANDOM_LAYERS; index++) {
        uint64_t state = random_at(~options.seed, index);
        gemm_spec spec = draw_linear(&state);
        add_gemm(&spec);
    }
}

static moe_spec draw_moe(uint64_t *state)
{
    weight_form form = draw_weight_form(state);
    moe_shape shape = {0};
    shape.tokens = draw_extent(state, one_in(state, 3) ? 320 : 64);
    shape.hidden = round_up(draw_extent(state, 640), 32);
    shape.intermediate = round_up(draw_extent(state, 448), 32);
    shape.experts = draw(state, 1, one_in(state, 4) ? 40 : 8);
    shape.top_k = draw(state, 1, one_in(state, 4) ? GEMMRT_MOE_MAX_TOP_K : 4);
    moe_spec spec = varied_moe(form, shape, (size_t)draw(state, 0, 3));
    spec.routing = (routing_kind)draw(state, ROUTE_UNIFORM, ROUTE_WILD);
    spec.mapped_experts = one_in(state, 4) ? draw(state, 1, 4 * shape.experts) : 0;
    spec.ids = one_in(state, 2) ? GEMMRT_I64 : GEMMRT_I32;
    spec.topk_weights = draw_output(state);
    spec.w13_bias = one_in(state, 3) ? draw_output(state) : GEMMRT_DTYPE_NONE;
    spec.w2_bias = one_in(state, 3) ? draw_output(state) : GEMMRT_DTYPE_NONE;
    spec.interleaved = one_in(state, 3);
    spec.activation = activation_forms[draw(state, 0, ACTIVATION_FORMS - 1)];
    spec.controls = draw_controls(state, form);
    spec.padding = one_in(state, 4) ? PAD_ALIGNED : PAD_NONE;
    spec.loose = one_in(state, 4) ? LOOSE_VECTORS : LOOSE_NOTHING;
    spec.compute_units = one_in(state, 6) ? (int32_t)draw(state, 1, 9) : 0;
    spec.plan_flags = draw_plan_flags(state);
    return spec;
}

void add_moe_random_cases(void)
{
    for (unsigned index = 0; index < RANDOM_LAYERS; index++) {
        uint64_t state = random_at(~options.seed, RANDOM_LAYERS + index);
        moe_spec spec = draw_moe(&state);
        add_moe_at("", &spec, check_result, SIZE_QUICK);
    }
}
