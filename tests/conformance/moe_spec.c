#include "moe_spec.h"

#include "moe_problem.h"

#include <inttypes.h>

const activation_form activation_forms[ACTIVATION_FORMS] = {
    {GEMMRT_SILU, 1.702F, 1.0F, 7.0F}, {GEMMRT_SILU, 0.0F, 0.0F, 1.5F},
    {GEMMRT_SITU, 4.0F, 25.0F, 0.0F},  {GEMMRT_SILU_THEN_LIMIT, 0.0F, 0.0F, 1.5F},
    {GEMMRT_GELU, 0.0F, 0.0F, 0.0F},   {GEMMRT_GELU_TANH, 0.0F, 0.0F, 0.0F},
    {GEMMRT_SILU, 0.0F, 0.0F, 0.0F},
};

moe_spec varied_moe(weight_form form, moe_shape shape, size_t turn)
{
    gemmrt_dtype input = activation_dtype(form, turn / 2);
    return (moe_spec){.shape = shape,
                      .input = input,
                      .output = input,
                      .ids = GEMMRT_I32,
                      .topk_weights = GEMMRT_F32,
                      .weights = form,
                      .padding = PAD_NONE,
                      .data = turn % 2 == 0 ? DATA_INTEGERS : DATA_PROBED};
}

extents weight_extents(moe_shape shape, moe_weight which)
{
    return which == MOE_W13 ? (extents){2 * shape.intermediate, shape.hidden, shape.experts}
                            : (extents){shape.hidden, shape.intermediate, shape.experts};
}

static scale_style weight_scales(const moe_spec *spec, moe_weight which)
{
    scale_style style = spec->weights.scales;
    if (spec->split_scales && which == MOE_W13) {
        style.block_mn = spec->shape.intermediate;
    }
    return style;
}

gemmrt_convert_desc describe_moe_checkpoint(const moe_spec *spec, moe_weight which)
{
    return describe_preparation(spec->weights.dtype, weight_scales(spec, which),
                                weight_extents(spec->shape, which));
}

static void describe_weights(const moe_spec *spec, moe_weight which, gemmrt_matrix *values,
                             gemmrt_scale *scales)
{
    if (spec->prepared) {
        gemmrt_convert_desc conversion = describe_moe_checkpoint(spec, which);
        *values = conversion.out;
        *scales = conversion.out_scale;
        return;
    }
    extents shape = weight_extents(spec->shape, which);
    *values = lay_out_matrix(spec->weights.dtype, weight_style(spec), shape);
    *scales = lay_out_scale(weight_scales(spec, which), shape, false);
}

void describe_moe(const moe_spec *spec, gemmrt_moe_desc *desc, problem_request *request)
{
    moe_shape shape = spec->shape;
    matrix_style near = {.padding = spec->padding >= PAD_FAR_LINES ? PAD_NONE : spec->padding};
    extents tokens = {shape.tokens, shape.hidden, 0};
    extents choices = {shape.tokens, shape.top_k, 0};
    *desc = (gemmrt_moe_desc){
        .size = sizeof *desc,
        .flags = control_flags(spec->controls) | (spec->interleaved ? GEMMRT_MOE_INTERLEAVED : 0) |
                 (spec->weights.widen ? GEMMRT_WIDEN_WEIGHTS : 0),
        .tokens = shape.tokens,
        .hidden = shape.hidden,
        .intermediate = shape.intermediate,
        .experts = shape.experts,
        .top_k = shape.top_k,
        .mapped_experts = spec->mapped_experts,
        .x = lay_out_matrix(spec->input, token_style(spec), tokens),
        .w13_bias = lay_out_matrix(spec->w13_bias, near,
                                   (extents){1, 2 * shape.intermediate, shape.experts}),
        .w2_bias = lay_out_matrix(spec->w2_bias, near, (extents){1, shape.hidden, shape.experts}),
        .topk_ids = lay_out_matrix(spec->ids, near, choices),
        .topk_weights = lay_out_matrix(spec->topk_weights, near, choices),
        .y = lay_out_matrix(spec->output, token_style(spec), tokens),
        .x_scale = lay_out_scale(spec->x_scale, tokens, false),
        .activation = spec->activation.kind,
        .alpha = spec->activation.alpha,
        .beta = spec->activation.beta,
        .limit = spec->activation.limit,
        .max = spec->controls.max,
    };
    describe_weights(spec, MOE_W13, &desc->w13, &desc->w13_scale);
    describe_weights(spec, MOE_W2, &desc->w2, &desc->w2_scale);
    *request = (problem_request){
        .operation = GEMMRT_OP_MOE,
        .dtype = spec->weights.dtype,
        .desc = desc,
        .options = {.size = sizeof request->options,
                    .flags = spec->plan_flags,
                    .alignment = least_alignment(spec->loose, spec->weights.dtype),
                    .compute_units = spec->compute_units},
    };
}

static void name_dtype(char *name, const char *operand, gemmrt_dtype dtype, gemmrt_dtype usual)
{
    if (dtype != usual) {
        append(name, NAME_BYTES, "/%s.%s", operand, gemmrt_dtype_name(dtype));
    }
}

static void name_activation(char *name, activation_form form)
{
    static const char *const kinds[] = {"silu", "siluthenlimit", "gelu", "gelutanh", "situ"};
    const float parameters[] = {form.alpha, form.beta, form.limit};
    append(name, NAME_BYTES, "/%s", kinds[form.kind]);
    for (size_t index = 0; index < COUNT_OF(parameters); index++) {
        if (parameters[index] != 0.0F) {
            append(name, NAME_BYTES, ".%c%g", "abl"[index], parameters[index]);
        }
    }
}

void add_moe_at(const char *prefix, const moe_spec *spec, check_fn check, size_level lowest)
{
    static const char *const paddings[] = {"/padded", "", "/odd", "/wide", "/far", "/farbatch"};
    moe_shape shape = spec->shape;
    char name[NAME_BYTES] = "";
    append(name, sizeof name,
           "%s%s-%s-%s/t%" PRId64 "h%" PRId64 "i%" PRId64 "e%" PRId64 "k%" PRId64 "/%s", prefix,
           gemmrt_dtype_name(spec->input), gemmrt_dtype_name(spec->weights.dtype),
           gemmrt_dtype_name(spec->output), shape.tokens, shape.hidden, shape.intermediate,
           shape.experts, shape.top_k, routing_name(spec->routing));
    if (spec->mapped_experts != 0) {
        append(name, sizeof name, "/map.%" PRId64, spec->mapped_experts);
    }
    name_dtype(name, "ids", spec->ids, GEMMRT_I32);
    name_dtype(name, "weights", spec->topk_weights, GEMMRT_F32);
    name_dtype(name, "b13", spec->w13_bias, GEMMRT_DTYPE_NONE);
    name_dtype(name, "b2", spec->w2_bias, GEMMRT_DTYPE_NONE);
    name_scale_style(name, "sx", spec->x_scale);
    name_scale_style(name, "sw", spec->weights.scales);
    append(name, sizeof name, "%s%s%s%s%s%s%s", spec->split_scales ? ".split" : "",
           spec->w2_exponent != 0 ? ".tiny" : "", spec->weights.widen ? "/widen" : "",
           spec->shuffled ? "/shuffled" : "", spec->prepared ? "/prepared" : "",
           paddings[spec->padding], spec->interleaved ? "/interleaved" : "");
    name_activation(name, spec->activation);
    name_controls(name, spec->controls);
    name_looseness(name, spec->loose);
    name_plan_options(name, spec->plan_flags, spec->compute_units);
    append(name, sizeof name, "/%s", data_name(spec->data));

    /* A kernel spends about as much on an expert's few tokens as on one tile of them. */
    int64_t pairs = shape.tokens * shape.top_k;
    double rows = (double)(pairs + (8 * min(pairs, shape.experts)));
    size_level size = size_for_work(name, rows * 3.0 * (double)(shape.hidden * shape.intermediate));
    add_problem_case(name, size > lowest ? size : lowest, &moe_kind, check, spec, sizeof *spec);
}
