/* Loads and launches the quantisation kernels. */
#include "hip_cdna3/quantize/plan.h"

extern const unsigned char quantize_code[];

static gemmrt_status load(gemmrt_plugin_device *device, void *functions)
{
    for (int i = 0; i < quantize_planner.kernel_count; i++) {
        KIT_TRY(kit_load_kernel(device, quantize_code, quantize_planner.kernels[i].name,
                                (hip_function *)functions + i));
    }
    return GEMMRT_OK;
}

static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    (void)dtype;
    *fast = KIT_USUAL_SCALES | KIT_ANY_SCHEDULE | GEMMRT_FEATURE_POW2_SCALE |
            GEMMRT_FEATURE_GIVEN_SCALE | GEMMRT_FEATURE_SCALE_E8M0 | GEMMRT_FEATURE_SCALE_16BIT |
            GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_SILU_MUL;
    *supported = *fast | KIT_ANY_LAYOUT;
    return GEMMRT_OK;
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    return cdna3_search(&quantize_planner, query, search);
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    quantize_plan *plan = memory;
    KIT_TRY(cdna3_choose(&quantize_planner, query, name, &plan->config));
    plan->function = ((const hip_function *)query->kernels)[plan->config.kernel->family];
    plan->params = quantize_make_params(query, plan->config);
    return GEMMRT_OK;
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const quantize_plan *plan = memory;
    const gemmrt_quantize_args *args = call;
    cdna3_quantize_params params = plan->params;
    params.schedule.group_starts = device_address(args->group_starts);
    params.schedule.group_rows = device_address(args->group_rows);
    params.in.address = device_address(args->in);
    params.out.address = device_address(args->out);
    params.scale.values.address = device_address(args->scale);
    params.maxima = device_address(args->workspace);
    const cdna3_kernel *kernel = plan->config.kernel;
    uint32_t workgroups = params.schedule.workgroups;
    if (takes_two_launches(params.flags, plan->config)) {
        params.phase = CDNA3_QUANTIZE_MEASURE;
        KIT_TRY(cdna3_launch(kernel, plan->function, workgroups, &params, args->stream));
        params.phase = CDNA3_QUANTIZE_STORE;
    }
    return cdna3_launch(kernel, plan->function, workgroups, &params, args->stream);
}

const kit_operation quantize_operation = {
    .kind = GEMMRT_OP_QUANTIZE,
    .kernels_bytes = (QUANTIZE_BLOCKS + 1) * sizeof(hip_function),
    .plan_bytes = sizeof(quantize_plan),
    .load = load,
    .features = features,
    .candidates = candidates,
    .plan = make_plan,
    .launch = launch,
};
