/* The vtable of the Hopper backend: each slot hands its operation to GEMM or quantisation. */
#include <stdlib.h>

#include "cuda_hopper/device.h"
#include "cuda_hopper/gemm/candidates.h"
#include "cuda_hopper/gemm/plan.h"

struct gemmrt_plugin_plan {
    const cuda_device *gpu;
    gemmrt_operation operation;
    union {
        gemm_plan gemm;
        quantize_plan quantize;
    };
};

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    (void)device;
    return operation == GEMMRT_OP_QUANTIZE ? quantize_features(dtype, supported, fast)
                                           : gemm_features(dtype, supported, fast);
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    if (request->operation == GEMMRT_OP_QUANTIZE) {
        return quantize_candidates(request, search, visit, context);
    }
    gemm_problem problem;
    const gemmrt_status status = gemm_read_problem(&device->facts, request, &problem);
    return status != GEMMRT_OK ? status : gemm_search(&problem, search, visit, context);
}

static gemmrt_status init_plan(const gemmrt_plugin_device *device, const gemmrt_request *request,
                               const char *kernel, gemmrt_candidate_fn visit, void *context,
                               gemmrt_plugin_plan *plan)
{
    plan->gpu = &device->gpu;
    plan->operation = request->operation;
    if (request->operation == GEMMRT_OP_QUANTIZE) {
        return quantize_plan_init(&device->quantize, request, kernel, visit, context,
                                  &plan->quantize);
    }
    gemm_problem problem;
    const gemmrt_status status = gemm_read_problem(&device->facts, request, &problem);
    return status != GEMMRT_OK ? status
                               : gemm_plan_init(&problem, device->gemm_functions, kernel, visit,
                                                context, &plan->gemm);
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    gemmrt_plugin_plan *created = malloc(sizeof *created);
    if (created == NULL) {
        return cuda_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a plan");
    }
    const gemmrt_status status = init_plan(device, request, kernel, visit, context, created);
    if (status != GEMMRT_OK) {
        free(created);
        return status;
    }
    *plan = created;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    CUcontext previous = NULL;
    gemmrt_status status = cuda_enter(plan->gpu, &previous);
    if (status == GEMMRT_OK) {
        status = plan->operation == GEMMRT_OP_QUANTIZE ? quantize_launch(&plan->quantize, args)
                                                       : gemm_launch(&plan->gemm, args);
        cuda_leave(plan->gpu, previous);
    }
    return status;
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .name = "cuda_hopper",
        .priority = GEMMRT_PRIORITY_NATIVE,
        .count_devices = hopper_count_devices,
        .describe_device = hopper_describe_device,
        .open_device = hopper_open_device,
        .close_device = hopper_close_device,
        .device_features = device_features,
        .candidates = candidates,
        .create_plan = create_plan,
        .destroy_plan = destroy_plan,
        .execute = execute,
        CUDA_SHARED_SLOTS,
    };
    cuda_host = host;
    return &plugin;
}
