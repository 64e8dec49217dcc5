#include "gemm_problem.h"

#include "formats.h"
#include "support/random.h"

#include <math.h>

static factor create_factor(const gemm_problem *self, const gemm_spec *spec, factor_side side,
                            quantizer a_rule)
{
    static const char *const names[2][2] = {{"A", "B"}, {"x", "the weight"}};
    bool is_a = side == FACTOR_A;
    factor_recipe recipe = {
        .name = names[is_linear(spec)][side],
        .layout = is_a ? self->desc.a : self->desc.b,
        .scale = is_a ? self->desc.a_scale : self->desc.b_scale,
        .style = is_a ? spec->a : spec->b,
        .shape = {is_a ? spec->m : spec->n, spec->k, spec->batch},
        .source = patterns_for(spec->data, side, random_at(case_seed(), side)),
        .loose = spec->loose,
    };
    if (!is_fp8(b_dtype(spec)) && spec->a_scale.dtype == GEMMRT_DTYPE_NONE &&
        spec->b_scale.dtype == GEMMRT_DTYPE_NONE) {
        recipe.source.largest_integer = 15;
    }
    gemmrt_convert_desc conversion;
    if (is_a) {
        recipe.active = self->groups.active;
        recipe.source.quantizer = a_rule;
    } else if (spec->prepared) {
        conversion = describe_checkpoint(spec);
        recipe.conversion = &conversion;
    }
    return factor_create(recipe);
}

static void create_addends(gemm_problem *self, const gemm_spec *spec)
{
    const gemmrt_gemm_desc *desc = &self->desc;
    result_matrix *result = &self->base.result;
    if (spec->c_use == C_IS_D) {
        self->c = result_buffer(result);
        result->initial = &self->c;
    } else if (desc->c.dtype != GEMMRT_DTYPE_NONE) {
        self->c = matrix_buffer("C", &desc->c, spec->c, result->shape, spec->loose,
                                nan_byte(desc->c.dtype));
    }
    if (desc->c.dtype != GEMMRT_DTYPE_NONE && spec->c_use != C_UNREAD) {
        fill_addend(&self->c, &desc->c, result->shape, is_exact(spec->data), 0);
        self->beta = is_exact(spec->data) ? -2.0F : 0.7F;
    }
    buffer_upload(&self->c, NULL);
    self->bias = bias_create("the bias", &desc->bias, (extents){1, spec->n, spec->batch},
                             spec->loose, is_exact(spec->data), 0);
}

void gemm_problem_fill(gemm_problem *self, const gemm_spec *spec, quantizer a_rule)
{
    problem *base = &self->base;
    base->kernels = list_kernels(&base->request);
    self->groups = row_groups_create(spec->grouping, (extents){spec->m, spec->k, spec->batch});
    base->result = (result_matrix){.name = is_linear(spec) ? "y" : "D",
                                   .layout = self->desc.d,
                                   .style = spec->d,
                                   .shape = {spec->m, spec->n, spec->batch},
                                   .loose = spec->loose,
                                   .active = self->groups.active,
                                   .row_step = spec->row_step};
    self->a = create_factor(self, spec, FACTOR_A, a_rule);
    self->b = create_factor(self, spec, FACTOR_B, a_rule);
    self->alpha = 1.0F;
    if (spec->with_alpha) {
        self->alpha = is_exact(spec->data) ? -0.5F : -1.3F;
    }
    create_addends(self, spec);
    self->products = multiply_patterns(&self->a, &self->b);
    bool in_fp8 = is_fp8(spec->input) || a_rule.dtype != GEMMRT_DTYPE_NONE;
    self->error = sum_error_for(spec->data, in_fp8, spec->k);
    if (spec->data == DATA_NORMAL) {
        append(base->error_label, NAME_BYTES, "%s%s%s", is_linear(spec) ? "linear " : "",
               spec->linear.widen ? "widened " : "", gemmrt_dtype_name(b_dtype(spec)));
    }
    const buffer *inputs[] = {&self->a.values, &self->a.scales,      &self->c,
                              &self->bias,     &self->groups.starts, &self->groups.counts};
    for (size_t index = 0; index < COUNT_OF(inputs); index++) {
        add_input(base, inputs[index], false);
    }
    add_input(base, &self->b.values, true);
    add_input(base, &self->b.scales, true);
}

static problem *create(const void *spec)
{
    gemm_problem *self = case_alloc(1, sizeof *self);
    describe_gemm(spec, &self->desc, &self->base.request);
    self->base.desc.gemm = self->desc;
    gemm_problem_fill(self, spec, (quantizer){0});
    return &self->base;
}

any_args gemm_bind(const problem *base, call site)
{
    const gemm_problem *self = (const gemm_problem *)base;
    const gemmrt_gemm_desc *desc = &self->desc;
    int64_t row = site.first_row;
    uint8_t *d = row_address(site.result, &desc->d, row);
    gemmrt_gemm_args args = {
        .size = sizeof args,
        .alpha = self->alpha,
        .beta = self->beta,
        .a = row_address(self->a.values.device, &desc->a, row),
        .b = self->b.values.device,
        .c = base->result.initial != NULL ? d : self->c.device,
        .d = d,
        .bias = self->bias.device,
        .a_scale = row_scales_address(self->a.scales.device, &desc->a_scale, row),
        .b_scale = self->b.scales.device,
        .group_starts = (const int32_t *)self->groups.starts.device,
        .group_rows = (const int32_t *)self->groups.counts.device,
        .workspace = site.workspace,
        .workspace_bytes = site.workspace_bytes,
        .stream = site.stream,
    };
    return (any_args){.gemm = args};
}

estimate gemm_reference_at(const problem *base, element_place place)
{
    const gemm_problem *self = (const gemm_problem *)base;
    const gemmrt_gemm_desc *desc = &self->desc;
    expectation product = self->products[(self->a.pattern_of[(place.entry * desc->m) + place.row] *
                                          self->b.pattern_count) +
                                         self->b.pattern_of[(place.entry * desc->n) + place.col]];
    product.value *= self->alpha;
    product.magnitude *= fabs((double)self->alpha);
    estimate sum = estimate_sum(self->error, product);
    if (self->beta != 0.0F) {
        sum = add_term(self->error, sum, self->beta * addend_at(&self->c, &desc->c, place));
    }
    place.row = 0;
    return add_term(self->error, sum, addend_at(&self->bias, &desc->bias, place));
}

const problem_kind gemm_kind = {create, gemm_bind, gemm_reference_at, NULL};
