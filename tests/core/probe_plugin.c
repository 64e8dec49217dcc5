#include "probe_plugin.h"

#include <stdlib.h>
#include <string.h>

struct gemmrt_plugin_plan {
    gemmrt_operation operation;
    const char *kernel;
    int64_t m;
};

static void reset(void);

struct probe probe = {.reset = reset};

static const gemmrt_host *_Atomic host;

static const gemmrt_candidate offers[] = {
    {sizeof *offers, GEMMRT_CANDIDATE_GENERAL, "general", "takes anything", 0, 30.0},
    {sizeof *offers, 0, "split", NULL, PROBE_WORKSPACE, 10.0},
    {sizeof *offers, GEMMRT_CANDIDATE_REFUSED, "huge", "does not fit", 0, 1.0},
    {sizeof *offers, 0, "tiled", "", 0, 20.0},
    {sizeof *offers, 0, "not a name", "", 0, 0.5},
};

#define OFFER_COUNT (sizeof offers / sizeof *offers)

static gemmrt_status count_devices(int32_t *count)
{
    probe.driver_starts++;
    *count = probe.device_count;
    return *count > 0 ? GEMMRT_OK : host->fail(GEMMRT_UNAVAILABLE, "no driver\033[2J here");
}

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    memset(info->name, 'x', sizeof info->name);
    memcpy(info->architecture, "probe", sizeof "probe");
    info->flags = probe.device_flags;
    info->platform = probe.platform;
    info->ordinal = index;
    info->compute_units = PROBE_COMPUTE_UNITS;
    info->native_fp8 = probe.native_fp8;
    info->preferred_packing = probe.preferred_packing;
    info->memory_bytes = UINT64_C(1) << 30U;
    return GEMMRT_OK;
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    (void)index;
    *device = NULL;
    probe.open_devices += probe.open_status == GEMMRT_OK;
    return probe.open_status;
}

static void close_device(gemmrt_plugin_device *device)
{
    (void)device;
    probe.open_devices--;
}

static void count_question(void)
{
    atomic_fetch_add_explicit(&probe.questions, 1, memory_order_relaxed);
}

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    (void)device;
    (void)operation;
    count_question();
    if ((dtype == GEMMRT_F8_E4M3FN || dtype == GEMMRT_F8_E4M3FNUZ) && dtype != probe.native_fp8) {
        return host->fail(GEMMRT_UNSUPPORTED, "not that dtype");
    }
    *supported = probe.supported;
    *fast = probe.fast;
    return GEMMRT_OK;
}

/* It pays no heed to the options, which leaves the filtering to the core. */
static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    (void)device;
    (void)request;
    (void)search;
    count_question();
    for (size_t i = 0; i < OFFER_COUNT; i++) {
        visit(context, &offers[i]);
    }
    return GEMMRT_OK;
}

static void record(const gemmrt_request *request)
{
    memcpy(probe.last_desc, request->desc, *(const uint32_t *)request->desc);
    probe.last_options = *request->options;
    probe.last_features = request->features;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    (void)device;
    count_question();
    size_t i = 0;
    while (i < OFFER_COUNT && strcmp(offers[i].kernel, kernel) != 0) {
        i++;
    }
    if (i == OFFER_COUNT) {
        return host->fail(GEMMRT_UNSUPPORTED, "no kernel '%s'", kernel);
    }
    *plan = malloc(sizeof **plan);
    if (!*plan) {
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a plan");
    }
    **plan = (gemmrt_plugin_plan){request->operation, offers[i].kernel, 0};
    if (request->operation == GEMMRT_OP_GEMM) {
        (*plan)->m = ((const gemmrt_gemm_desc *)request->desc)->m;
    }
    if (probe.records) {
        record(request);
    }
    probe.plans_made++;
    probe.live_plans++;
    visit(context, &offers[i]);
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    probe.live_plans--;
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    const gemmrt_gemm_args *gemm = args;
    /* Relaxed, so that the probe hides no race from ThreadSanitizer. */
    atomic_fetch_add_explicit(&probe.executions, 1, memory_order_relaxed);
    if (plan->operation == GEMMRT_OP_GEMM && probe.expects_m_in_alpha &&
        gemm->alpha != (float)plan->m) {
        probe.mixed_up++;
    }
    if (probe.records) {
        memcpy(probe.last_any_args, args, *(const uint32_t *)args);
        probe.last_kernel = plan->kernel;
    }
    return probe.execute_status;
}

static void reset(void)
{
    probe = (struct probe){
        .reset = reset,
        .table = {sizeof probe.table, GEMMRT_ABI_MINOR, "probe", GEMMRT_PRIORITY_CPU, 0,
                  count_devices, describe_device, open_device, close_device, device_features,
                  candidates, create_plan, destroy_plan, execute, .alloc = NULL},
        .device_count = 1,
        .platform = GEMMRT_PLATFORM_HOST,
        .native_fp8 = GEMMRT_F8_E4M3FN,
        .supported = GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_BATCH,
        .fast = GEMMRT_FEATURE_BIAS,
        .records = true,
    };
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *core)
{
    host = core;
    return &probe.table;
}
