#include "moe_problem.h"

#include "support/random.h"

#include <inttypes.h>
#include <math.h>

/* The reference's work grows with these counts, times that of the experts. */
enum { TOKEN_KINDS = 37, PROBE_KINDS = 61 };

/* How the device quantises the inputs of weights with these scales and `depth` columns. */
static quantizer rule_before(const moe_spec *spec, int64_t depth)
{
    if (!quantizes_inputs(spec->weights)) {
        return (quantizer){0};
    }
    int64_t block = spec->weights.scales.block_k;
    return (quantizer){.dtype = spec->weights.dtype,
                       .controls = spec->controls,
                       .block = block < depth && block % 128 != 0 ? block : 128};
}

static int probe_exponent(const moe_spec *spec)
{
    return is_fp8(spec->weights.dtype) ? -7 : -1;
}

/* It keeps gate and up near 1, where the activations bend. */
static int x_exponent(const moe_spec *spec)
{
    if (spec->data > DATA_NORMAL) {
        return probe_exponent(spec) - 1;
    }
    return -((ilogb((double)spec->shape.hidden) + 1) / 2) - (is_exact(spec->data) ? 3 : 0);
}

static factor create_x(const gemmrt_moe_desc *desc, const moe_spec *spec)
{
    factor_recipe recipe = {
        .name = "x",
        .layout = desc->x,
        .scale = desc->x_scale,
        .style = token_style(spec),
        .shape = {desc->tokens, desc->hidden, 0},
        .source = patterns_for(spec->data, FACTOR_A, random_at(case_seed(), 0)),
        .value_kinds = TOKEN_KINDS,
        .loose = spec->loose,
    };
    recipe.source.exponent = x_exponent(spec);
    if (!is_fp8(spec->input)) {
        recipe.source.quantizer = rule_before(spec, desc->hidden);
    }
    return factor_create(recipe);
}

static data_kind w2_data(const moe_spec *spec)
{
    return spec->data > DATA_NORMAL ? spec->data : DATA_NORMAL;
}

static factor create_weights(const gemmrt_moe_desc *desc, const moe_spec *spec, moe_weight which)
{
    bool is_w13 = which == MOE_W13;
    /* A special value in the weights would reach every token of its expert. */
    data_kind w13_data = spec->data == DATA_SPECIAL ? DATA_INTEGERS : spec->data;
    factor_recipe recipe = {
        .name = is_w13 ? "w13" : "w2",
        .layout = is_w13 ? desc->w13 : desc->w2,
        .scale = is_w13 ? desc->w13_scale : desc->w2_scale,
        .style = weight_style(spec),
        .shape = weight_extents(spec->shape, which),
        .source = patterns_for(is_w13 ? w13_data : w2_data(spec), FACTOR_B,
                               random_at(case_seed(), 1 + which)),
        .loose = spec->loose,
    };
    if (recipe.source.fill == FILL_PROBE) {
        recipe.value_kinds = PROBE_KINDS;
        recipe.source.exponent = is_w13 ? 0 : probe_exponent(spec);
    }
    recipe.source.exponent += is_w13 ? 0 : spec->w2_exponent;
    gemmrt_convert_desc conversion;
    if (spec->prepared) {
        conversion = describe_moe_checkpoint(spec, which);
        recipe.conversion = &conversion;
    }
    return factor_create(recipe);
}

static problem *create(const void *context)
{
    const moe_spec *spec = context;
    moe_problem *self = case_alloc(1, sizeof *self);
    problem *base = &self->base;
    const gemmrt_moe_desc *desc = &base->desc.moe;
    describe_moe(spec, &base->desc.moe, &base->request);
    base->kernels = list_kernels(&base->request);
    base->result = (result_matrix){.name = "y",
                                   .layout = desc->y,
                                   .style = token_style(spec),
                                   .shape = {desc->tokens, desc->hidden, 0},
                                   .loose = spec->loose};
    self->routes = routing_create(desc, spec->routing, spec->loose);
    self->x = create_x(desc, spec);
    self->w13 = create_weights(desc, spec, MOE_W13);
    self->w2 = create_weights(desc, spec, MOE_W2);
    self->w13_bias =
        bias_create("w13_bias", &desc->w13_bias,
                    (extents){1, 2 * desc->intermediate, desc->experts}, spec->loose, true, -5);
    self->w2_bias = bias_create("w2_bias", &desc->w2_bias,
                                (extents){1, desc->hidden, desc->experts}, spec->loose, false, 2);
    self->activated_rule = rule_before(spec, desc->intermediate);
    bool in_fp8 = self->activated_rule.dtype != GEMMRT_DTYPE_NONE;
    self->w13_error = sum_error_for(spec->data, in_fp8, desc->hidden);
    self->w2_error = sum_error_for(w2_data(spec), in_fp8, desc->intermediate);
    self->y = moe_reference(self);

    const buffer *inputs[] = {&self->w13.values,     &self->w13.scales, &self->w2.values,
                              &self->w2.scales,      &self->x.values,   &self->x.scales,
                              &self->w13_bias,       &self->w2_bias,    &self->routes.ids,
                              &self->routes.weights, &self->routes.map};
    for (size_t index = 0; index < COUNT_OF(inputs); index++) {
        add_input(base, inputs[index], index < 4);
    }
    return base;
}

static any_args bind(const problem *base, call site)
{
    const moe_problem *self = (const moe_problem *)base;
    const gemmrt_moe_desc *desc = &base->desc.moe;
    int64_t row = site.first_row;
    gemmrt_moe_args args = {
        .size = sizeof args,
        .x = row_address(self->x.values.device, &desc->x, row),
        .w13 = self->w13.values.device,
        .w2 = self->w2.values.device,
        .w13_bias = self->w13_bias.device,
        .w2_bias = self->w2_bias.device,
        .topk_ids = row_address(self->routes.ids.device, &desc->topk_ids, row),
        .topk_weights = row_address(self->routes.weights.device, &desc->topk_weights, row),
        .y = row_address(site.result, &desc->y, row),
        .x_scale = row_scales_address(self->x.scales.device, &desc->x_scale, row),
        .w13_scale = self->w13.scales.device,
        .w2_scale = self->w2.scales.device,
        .expert_map = (const int32_t *)self->routes.map.device,
        .workspace = site.workspace,
        .workspace_bytes = site.workspace_bytes,
        .stream = site.stream,
    };
    return (any_args){.moe = args};
}

static estimate reference_at(const problem *base, element_place place)
{
    return ((const moe_problem *)base)->y[(place.row * base->desc.moe.hidden) + place.col];
}

/* The first wrong token's experts, each with how many of its tokens are wrong. */
static void explain(const problem *base, const bool *wrong_rows, char *text, size_t capacity)
{
    const gemmrt_moe_desc *desc = &base->desc.moe;
    const int32_t *experts = ((const moe_problem *)base)->routes.experts;
    int64_t token = 0;
    while (!wrong_rows[token]) {
        token++;
    }
    append(text, capacity, "; token %" PRId64 " has experts (their wrong rows/rows)", token);
    for (int64_t slot = 0; slot < desc->top_k; slot++) {
        int32_t expert = experts[(token * desc->top_k) + slot];
        int rows = 0;
        int wrong = 0;
        for (int64_t pair = 0; pair < desc->tokens * desc->top_k; pair++) {
            rows += experts[pair] == expert;
            wrong += experts[pair] == expert && wrong_rows[pair / desc->top_k];
        }
        append(text, capacity, " %d (%d/%d)", expert, wrong, rows);
    }
}

const problem_kind moe_kind = {create, bind, reference_at, explain};
