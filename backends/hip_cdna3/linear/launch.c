/* Linear as one projection: fp8 weights under an x that the kernel quantises, and widened weights.
 * The kit's composed form is the other choice for the former, and takes 16-bit weights. */
#include "hip_cdna3/linear/cost.h"
#include "hip_cdna3/linear/plan.h"

static projection projection_of(const gemmrt_linear_desc *desc)
{
    bool quantizes = (desc->flags & GEMMRT_WIDEN_WEIGHTS) == 0;
    return (projection){
        .m = desc->m,
        .n = desc->n,
        .k = desc->k,
        .x = desc->x,
        .weight = desc->weight,
        .bias = desc->bias,
        .out = desc->y,
        .x_scale.block_k = desc->x_block_k < desc->k ? desc->x_block_k : GEMMRT_WHOLE_AXIS,
        .weight_scale = desc->weight_scale,
        .quantizes = quantizes,
    };
}

static row_tiles tiles_of(const projection *problem, const cdna3_kernel *kernel)
{
    int64_t count = ceil_div(problem->m, kernel->tile_m);
    return (row_tiles){count, (double)count, (double)problem->m / (double)count, 1.0};
}

static bool uses(const gemmrt_request *request, const cdna3_kernel *kernel)
{
    projection problem = projection_of(request->desc);
    return problem.weight.dtype != problem.x.dtype && projection_uses(&problem, kernel);
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    static const char *const notes[] = {
        [PROJECTION_fused] = "one launch, which quantises x itself",
        [PROJECTION_narrow] = "weights are widened in registers; the waves divide K",
        [PROJECTION_wide] = "weights are widened in registers; the waves divide N",
        [PROJECTION_general] = "takes any layout",
    };
    const cdna3_kernel *kernel = choice.kernel;
    projection problem = projection_of(request->desc);
    row_tiles tiles = tiles_of(&problem, kernel);
    const char *refusal = projection_obstacle(&problem, request->options, kernel, tiles.most);
    if (refusal != NULL) {
        return (assessment){.refusal = refusal};
    }
    const char *layout = projection_needs_general(&problem);
    bool general = kernel->family == PROJECTION_general;
    return (assessment){
        .note = layout != NULL ? layout : notes[kernel->family],
        .general = general,
        .discouraged = general ? layout == NULL : cuts_few_rows(problem.m, kernel->tile_m),
        .microseconds = projection_microseconds(device, request->options, &problem, kernel, &tiles),
    };
}

static const cdna3_planner planner = {
    .kernels = projection_kernels,
    .kernel_count = PROJECTION_KERNEL_COUNT,
    .uses = uses,
    .assess = assess,
};

bool linear_wants_one_launch(const kit_query *query)
{
    const gemmrt_linear_desc *desc = query->request->desc;
    for (int i = 0; i < PROJECTION_KERNEL_COUNT; i++) {
        config choice = {&projection_kernels[i], 1};
        if (uses(query->request, choice.kernel) && desc->m <= choice.kernel->tile_m &&
            assess(query->device, query->request, choice).refusal == NULL) {
            return true;
        }
    }
    return false;
}

static gemmrt_status load(gemmrt_plugin_device *device, void *functions)
{
    return load_projections(device, functions);
}

static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    return projection_features(device, GEMMRT_OP_LINEAR, dtype, supported, fast);
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    return cdna3_search(&planner, query, search);
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    const gemmrt_linear_desc *desc = query->request->desc;
    projection_plan *plan = memory;
    config chosen;
    KIT_TRY(cdna3_choose(&planner, query, name, &chosen));
    projection problem = projection_of(desc);
    row_tiles tiles = tiles_of(&problem, chosen.kernel);
    *plan = plan_projection(query, query->kernels, &problem, chosen.kernel, &tiles);
    plan->params.quantizer = make_quantizer(desc->flags, desc->max, problem.x_scale.block_k);
    return GEMMRT_OK;
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const gemmrt_linear_args *args = call;
    projection_plan plan = *(const projection_plan *)memory;
    plan.params.x.address = device_address(args->x);
    plan.params.output.values.address = device_address(args->y);
    plan.params.quantizer.given_scale = device_address(args->x_scale);
    return launch_projection(&plan, args->weight, args->weight_scale, args->bias, args->stream);
}

const kit_operation linear_operation = {
    .kind = GEMMRT_OP_LINEAR,
    .kernels_bytes = PROJECTION_KERNEL_COUNT * sizeof(hip_function),
    .plan_bytes = sizeof(projection_plan),
    .load = load,
    .features = features,
    .candidates = candidates,
    .plan = make_plan,
    .launch = launch,
};
