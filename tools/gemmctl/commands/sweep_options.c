/* From the options that were given to a sweep's shapes and layouts. */
#include "formats/weights.h"
#include "option_table.h"

static outcome add_source(options *parsed, shape_source source)
{
    gemmrt_operation id = parsed->layouts.operation;
    shape_list *list = &parsed->shapes;
    size_t known = list->count;
    shape problem;
    int64_t extents[2];
    outcome result = DONE;
    if (source.id == OPT_SHAPE) {
        result = parse_shape(source.value, &problem) == DONE ? add_shape(list, problem) : BAD_INPUT;
    } else if (source.id == OPT_SHAPES) {
        result = add_csv_file(list, source.value, id == GEMMRT_OP_MOE);
    } else if (source.id == OPT_SUITE) {
        result = add_suite(list, source.value);
    } else if (parse_numbers(source.value, "xX", 1, extents, 2) == 2) {
        result = add_shape(list, dense_shape(extents[0], 0, extents[1]));
    } else {
        result = REFUSE("--quantize takes ROWSxCOLS, such as 16384x7168, not '%s'", source.value);
    }
    if (result != DONE || list->count == known) {
        return result;
    }
    const shape *added = &list->items[known];
    if (id == GEMMRT_OP_MOE && added->top_k == 0) {
        return REFUSE("--op moe takes --shape " MOE_SPELLING " or --suite moe-layer, not %s %s",
                      specs[source.id].name, source.value);
    }
    if ((id != GEMMRT_OP_MOE && added->top_k > 0) ||
        (id != GEMMRT_OP_GEMM && added->grouping != UNGROUPED)) {
        return REFUSE("%s %s needs --op %s", specs[source.id].name, source.value,
                      added->top_k > 0 ? "moe" : "gemm");
    }
    return DONE;
}

/* What the command line leaves open follows the checkpoint, so that tuning matches its calls. */
static outcome add_model(parser *state)
{
    layouts *chosen = &state->parsed->layouts;
    model_format found;
    state->model.moe_layers = chosen->operation == GEMMRT_OP_MOE;
    state->model.format = chosen->weights;
    if (add_model_shapes(&state->parsed->shapes, &state->model, &found) != DONE) {
        return BAD_INPUT;
    }
    if (chosen->weights == GEMMRT_DTYPE_NONE) {
        chosen->weights = found.dtype == GEMMRT_F32 ? GEMMRT_BF16 : found.dtype;
    }
    if (state->model.moe_layers) {
        chosen->activation = state->given[OPT_ACTIVATION] ? chosen->activation : found.activation;
        chosen->bias = chosen->bias || found.is_gpt_oss;
        chosen->interleaved = chosen->interleaved || found.is_gpt_oss;
    }
    /* A GEMM keeps its usual scales, unless the checkpoint's need other kernels. */
    bool follows = chosen->operation != GEMMRT_OP_GEMM || found.scale.dtype == GEMMRT_E8M0 ||
                   found.scale.block_k == 32;
    if (follows && found.scale.dtype != GEMMRT_DTYPE_NONE && dtype_bits(found.dtype) <= 8) {
        chosen->scales = state->given[OPT_SCALE_DTYPE] ? chosen->scales : found.scale.dtype;
        if (!chosen->block.stated) {
            chosen->block = (scale_block){true, found.scale.block_mn, found.scale.block_k};
        }
    }
    return DONE;
}

static outcome read_shapes(parser *state)
{
    options *parsed = state->parsed;
    const bool *given = state->given;
    for (size_t i = 0; i < state->source_count; i++) {
        if (add_source(parsed, state->sources[i]) != DONE) {
            return BAD_INPUT;
        }
    }
    if (given[OPT_MODEL]) {
        return add_model(state);
    }
    if (given[OPT_TP] || given[OPT_M] || given[OPT_TOP_K]) {
        return REFUSE("--top-k, --tp and --m need --model");
    }
    return parsed->shapes.count > 0 ? DONE
                                    : REFUSE("%s needs --shape, --shapes, --suite or --model",
                                             command_name(parsed->command));
}

static outcome check_formats(const layouts *chosen, const bool *given)
{
    bool is_wide = has_role(chosen->weights, ROLE_ACTIVATION);
    if (!is_fp8(chosen->weights) && (given[OPT_A_SCALES] || given[OPT_B_PACKING])) {
        return REFUSE("--a-scales and --b-packing need --dtype fp8");
    }
    if (is_wide && (given[OPT_B_BLOCK] || given[OPT_SCALE_DTYPE])) {
        return REFUSE("--b-block and --scale-dtype need --dtype fp8, mxfp4 or int4");
    }
    if (is_wide && given[OPT_X_DTYPE] && chosen->activations != chosen->weights) {
        return REFUSE("16-bit weights have the dtype of x, so leave out --x-dtype");
    }
    if (!quantizes_activations(chosen) &&
        (given[OPT_MAX] || given[OPT_POW2_SCALES] || given[OPT_X_SCALE])) {
        return REFUSE("--max, --pow2-scales and --x-scale need --dtype fp8, without --widen");
    }
    if (given[OPT_POW2_SCALES] && given[OPT_X_SCALE]) {
        return REFUSE("--x-scale does not go with --pow2-scales");
    }
    if (chosen->b_is_kn && (chosen->packing == PACK_SHUFFLED || is_4bit(chosen->weights))) {
        return REFUSE("%s does not go with --b-layout kn",
                      is_4bit(chosen->weights) ? "a 4-bit --dtype" : "--b-packing shuffled");
    }
    return DONE;
}

static outcome check_4bit_shapes(const shape_list *list)
{
    for (const shape *problem = list->items; problem < list->items + list->count; problem++) {
        if (problem->k % GROUP_OF_4BIT != 0 ||
            (problem->top_k > 0 && problem->n % GROUP_OF_4BIT != 0)) {
            return REFUSE("%s: 4-bit weights need rows of a multiple of %d",
                          name_of_shape(problem).text, GROUP_OF_4BIT);
        }
    }
    return DONE;
}

static void fill_in_defaults(layouts *chosen)
{
    bool is_wide = has_role(chosen->weights, ROLE_ACTIVATION);
    if (chosen->activations == GEMMRT_DTYPE_NONE) {
        chosen->activations = is_wide ? chosen->weights : GEMMRT_BF16;
    }
    if (chosen->output == GEMMRT_DTYPE_NONE) {
        chosen->output = chosen->activations;
    }
    if (chosen->scales == GEMMRT_DTYPE_NONE && !is_wide) {
        gemmrt_dtype of_4bit = chosen->weights == GEMMRT_INT4 ? GEMMRT_BF16 : GEMMRT_E8M0;
        chosen->scales = is_4bit(chosen->weights) ? of_4bit : GEMMRT_F32;
    }
    if (!chosen->block.stated) {
        chosen->block = is_4bit(chosen->weights) ? (scale_block){false, 1, GROUP_OF_4BIT}
                                                 : (scale_block){false, USUAL_BLOCK, USUAL_BLOCK};
    }
}

outcome finish_sweep_options(parser *state)
{
    layouts *chosen = &state->parsed->layouts;
    const bool *given = state->given;
    chosen->operation = given[OPT_QUANTIZE] ? GEMMRT_OP_QUANTIZE : chosen->operation;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (given[id] && (specs[id].operations & IN(chosen->operation)) == 0) {
            return given[OPT_QUANTIZE]
                       ? REFUSE("--quantize does not go with %s", specs[id].name)
                       : REFUSE("--op %s does not go with %s",
                                operation_of(chosen->operation)->name, specs[id].name);
        }
    }
    if (chosen->operation == GEMMRT_OP_GEMM && !has_role(chosen->weights, ROLE_FACTOR)) {
        return given[OPT_DTYPE] ? REFUSE("--dtype %s needs --op linear or --op moe",
                                         format_name(chosen->weights))
                                : REFUSE("%s needs --dtype f16, bf16 or fp8",
                                         command_name(state->parsed->command));
    }
    if (!given[OPT_DTYPE] && !given[OPT_MODEL]) {
        chosen->weights = GEMMRT_F8_E4M3FN;
    }
    if (read_shapes(state) != DONE || check_formats(chosen, given) != DONE) {
        return BAD_INPUT;
    }
    fill_in_defaults(chosen);
    return is_4bit(chosen->weights) ? check_4bit_shapes(&state->parsed->shapes) : DONE;
}
