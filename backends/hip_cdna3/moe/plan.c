#include "hip_cdna3/moe/plan.h"

/* Enough waves on each compute unit to keep memory busy; each takes several spans after that. */
enum { QUANTIZING_WAVES_PER_UNIT = 32 };

/* Makes the x of `problem` from `in`, on workgroups of `waves`, with `others` more in the launch.
 */
static cdna3_row_quantize_params plan_quantize(const kit_query *query, const gemmrt_matrix *in,
                                               const projection *problem, int waves, int others)
{
    const gemmrt_moe_desc *desc = query->request->desc;
    int64_t block = problem->x_scale.block_k;
    uint32_t lanes_log2 = (uint32_t)ceil_log2(ceil_div(min(block, CDNA3_STEP_K), CDNA3_RUN));
    int64_t spans = ceil_div(ceil_div(problem->k, block), CDNA3_WAVE >> lanes_log2);
    int64_t most = (int64_t)query->device->base.info.compute_units * QUANTIZING_WAVES_PER_UNIT;
    int64_t workgroups = others + ceil_div(min(problem->m * spans, most), waves);
    return (cdna3_row_quantize_params){
        .in = make_matrix(in),
        .out = make_matrix(&problem->x),
        .scale = make_scale(&problem->x_scale).values,
        .quantizer = make_quantizer(desc->flags, desc->max, block),
        .rows = (uint32_t)problem->m,
        .cols = (uint32_t)problem->k,
        .lanes_log2 = lanes_log2,
        .workgroups = count_workgroups(query->device, query->request->options, workgroups),
        .spans = make_divisor(spans),
    };
}

static cdna3_route_params plan_route(const kit_query *query, const moe_layer *layer)
{
    const gemmrt_moe_desc *desc = query->request->desc;
    return (cdna3_route_params){
        .x = layer->quantizes_x ? plan_quantize(query, &desc->x, &layer->up, CDNA3_ROUTE_WAVES, 1)
                                : (cdna3_row_quantize_params){.workgroups = 1},
        .ids = make_matrix(&desc->topk_ids),
        .slots = (uint32_t)layer->slots,
        .experts = (uint32_t)desc->experts,
        .id_limit = (uint32_t)(desc->mapped_experts > 0 ? desc->mapped_experts : desc->experts),
        .tiles = (uint32_t)layer->tiles.most,
        .tile_rows_log2 = (uint32_t)__builtin_ctz((unsigned)layer->tile_rows),
        .top_k = make_divisor(desc->top_k),
    };
}

static cdna3_combine_params plan_combine(const kit_query *query, const moe_layer *layer)
{
    const gemmrt_moe_desc *desc = query->request->desc;
    int64_t spans = ceil_div(desc->hidden, CDNA3_COMBINE_COLS);
    return (cdna3_combine_params){
        .results = make_matrix(&layer->down.out),
        .weights = make_matrix(&desc->topk_weights),
        .y = make_matrix(&desc->y),
        .top_k = (uint32_t)desc->top_k,
        .cols = (uint32_t)desc->hidden,
        .items = (uint32_t)(desc->tokens * spans),
        .workgroups =
            count_workgroups(query->device, query->request->options, desc->tokens * spans),
        .spans = make_divisor(spans),
    };
}

moe_plan plan_layer(const kit_query *query, moe_config kernels)
{
    const gemmrt_moe_desc *desc = query->request->desc;
    const moe_functions *functions = query->kernels;
    moe_layer layer = arrange_layer(desc, kernels);
    moe_plan plan = {
        .functions = functions,
        .workspace = layer.workspace,
        .route = plan_route(query, &layer),
        .up = plan_projection(query, functions->projections, &layer.up, kernels.up, &layer.tiles),
        .down =
            plan_projection(query, functions->projections, &layer.down, kernels.down, &layer.tiles),
        .combine = plan_combine(query, &layer),
    };
    if (layer.quantizes_apart) {
        plan.quantize =
            plan_quantize(query, &layer.up.out, &layer.down, CDNA3_ROW_QUANTIZE_WAVES, 0);
    }
    plan.up.params.quantizer = make_quantizer(desc->flags, desc->max, layer.down.x_scale.block_k);
    plan.up.params.output.scales = plan.down.params.x_scale.values;
    return plan;
}
