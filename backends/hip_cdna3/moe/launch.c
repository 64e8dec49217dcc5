/* Loads and launches the kernels of an MoE layer. */
#include "hip_cdna3/moe/candidates.h"
#include "hip_cdna3/moe/plan.h"

extern const unsigned char moe_code[];

static const cdna3_kernel moe_kernels[MOE_KERNEL_COUNT] = {
    [MOE_ROUTE] = {.name = "moe_route", .waves = CDNA3_ROUTE_WAVES},
    [MOE_QUANTIZE] = {.name = "moe_quantize", .waves = CDNA3_ROW_QUANTIZE_WAVES},
    [MOE_COMBINE] = {.name = "moe_combine", .waves = 1},
};

/* Each launch reads what an earlier one wrote. */
static void bind(moe_plan *plan, const gemmrt_moe_args *args)
{
    const moe_workspace *parts = &plan->workspace;
    uint64_t base = device_address(args->workspace);
    cdna3_route_params *route = &plan->route;
    cdna3_projection_params *up = &plan->up.params;
    cdna3_projection_params *down = &plan->down.params;

    route->ids.address = device_address(args->topk_ids);
    route->expert_map = device_address(args->expert_map);
    route->row_count = plan->quantize.row_count = base + parts->row_count;
    route->tile_list = up->order.list = down->order.list = base + parts->tile_list;
    route->slot_rows = plan->combine.slot_rows = base + parts->slot_rows;
    route->row_tokens = up->x_rows = base + parts->row_tokens;

    route->x.in.address = up->x.address = device_address(args->x);
    up->x_scale.values.address = device_address(args->x_scale);
    if (route->x.rows > 0) {
        route->x.out.address = up->x.address = base + parts->x;
        route->x.scale.address = up->x_scale.values.address = base + parts->x_scale;
    }

    up->output.values.address = plan->quantize.out.address = down->x.address =
        base + parts->activated;
    if (is_fp8(down->x.dtype)) {
        up->output.scales.address = plan->quantize.scale.address = down->x_scale.values.address =
            base + parts->activated_scale;
    }
    if (plan->quantize.rows > 0) {
        up->output.values.address = plan->quantize.in.address = base + parts->unquantized;
    }

    down->output.values.address = plan->combine.results.address = base + parts->results;
    plan->combine.weights.address = device_address(args->topk_weights);
    plan->combine.y.address = device_address(args->y);
}

static gemmrt_status launch_own(const moe_plan *plan, int kernel, uint32_t workgroups, void *params,
                                gemmrt_stream stream)
{
    return cdna3_launch(&moe_kernels[kernel], plan->functions->own[kernel], workgroups, params,
                        stream);
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const gemmrt_moe_args *args = call;
    gemmrt_stream stream = args->stream;
    moe_plan plan = *(const moe_plan *)memory;
    bind(&plan, args);
    KIT_TRY(launch_own(&plan, MOE_ROUTE, plan.route.x.workgroups, &plan.route, stream));
    KIT_TRY(launch_projection(&plan.up, args->w13, args->w13_scale, args->w13_bias, stream));
    if (plan.quantize.rows > 0) {
        KIT_TRY(launch_own(&plan, MOE_QUANTIZE, plan.quantize.workgroups, &plan.quantize, stream));
    }
    KIT_TRY(launch_projection(&plan.down, args->w2, args->w2_scale, args->w2_bias, stream));
    return launch_own(&plan, MOE_COMBINE, plan.combine.workgroups, &plan.combine, stream);
}

static gemmrt_status load(gemmrt_plugin_device *device, void *memory)
{
    moe_functions *functions = memory;
    for (int i = 0; i < MOE_KERNEL_COUNT; i++) {
        KIT_TRY(kit_load_kernel(device, moe_code, moe_kernels[i].name, &functions->own[i]));
    }
    return load_projections(device, functions->projections);
}

static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    return projection_features(device, GEMMRT_OP_MOE, dtype, supported, fast);
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    moe_config kernels;
    KIT_TRY(moe_choose(query, name, &kernels));
    *(moe_plan *)memory = plan_layer(query, kernels);
    return GEMMRT_OK;
}

const kit_operation moe_operation = {
    .kind = GEMMRT_OP_MOE,
    .kernels_bytes = sizeof(moe_functions),
    .plan_bytes = sizeof(moe_plan),
    .load = load,
    .features = features,
    .candidates = moe_candidates,
    .plan = make_plan,
    .launch = launch,
};
