/* The cpu plugin: every operation, dtype and layout, on the host's cores. It finishes its work
 * inside `execute`, so it leaves memory, streams and timers to the core. */
#include "common/integer_math.h"
#include "host_facts.h"
#include "kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EVERY_FEATURE ((GEMMRT_FEATURE_SILU_MUL << 1U) - 1U)

/* The cost model, for one core and one lane of its vectors. */
#define MULTIPLY_ADDS_PER_MICROSECOND 4000.0
#define QUANTISED_PER_MICROSECOND 120.0
#define WIDENING_COST_IN_ROWS 20.0 /* widening B takes as long as multiplying it by these */
#define THREAD_START_MICROSECONDS 30.0

struct kernel_set {
    const char *name;
    int lanes;
    kernel_fn *gemm;
    kernel_fn *quantize;
};

/* A processor that runs one of these runs those before it. */
static const struct kernel_set kernel_sets[] = {
    {"portable", 4, gemm_portable, quantize_portable},
#if defined(__x86_64__)
    {"avx2", 8, gemm_avx2, quantize_avx2},
    {"avx512", 16, gemm_avx512, quantize_avx512},
#endif
};

struct gemmrt_plugin_device {
    const struct kernel_set *widest;
};

struct gemmrt_plugin_plan {
    kernel_fn *kernel;
    int threads;
    union {
        gemmrt_gemm_desc gemm;
        gemmrt_quantize_desc quantize;
    } desc;
};

/* Atomic, because two threads may create runtimes at once. */
static const gemmrt_host *_Atomic core;

static const struct kernel_set *widest_kernel_set(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return &kernel_sets[__builtin_cpu_supports("avx512bw") ? 2 : 1];
    }
#endif
    return &kernel_sets[0];
}

static gemmrt_status count_devices(int32_t *count)
{
    *count = 1;
    return GEMMRT_OK;
}

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    read_host_facts(info);
    info->platform = GEMMRT_PLATFORM_HOST;
    info->ordinal = index;
    info->native_fp8 = GEMMRT_F8_E4M3FN;
    info->preferred_packing = GEMMRT_STRIDED;
    return GEMMRT_OK;
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    (void)index;
    *device = malloc(sizeof **device);
    if (!*device) {
        return core->fail(GEMMRT_OUT_OF_MEMORY, "out of host memory");
    }
    (*device)->widest = widest_kernel_set();
    return GEMMRT_OK;
}

static void close_device(gemmrt_plugin_device *device)
{
    free(device);
}

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    (void)device;
    (void)dtype;
    gemmrt_features of_gemm_only = GEMMRT_FEATURE_SCALE_B_1X128 | GEMMRT_FEATURE_SCALE_16BIT |
                                   GEMMRT_FEATURE_SHUFFLED | GEMMRT_FEATURE_ADD_C |
                                   GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_MIXED_DTYPES;
    *supported =
        EVERY_FEATURE & ~(operation == GEMMRT_OP_GEMM ? GEMMRT_FEATURE_SILU_MUL : of_gemm_only);
    *fast = *supported;
    return GEMMRT_OK;
}

static double microseconds_on_one_lane(const gemmrt_request *request)
{
    if (request->operation == GEMMRT_OP_QUANTIZE) {
        const gemmrt_quantize_desc *desc = request->desc;
        int64_t matrices = desc->out.stride_batch ? desc->batch : 1;
        return (double)matrices * desc->rows * desc->cols / QUANTISED_PER_MICROSECOND;
    }
    const gemmrt_gemm_desc *desc = request->desc;
    int64_t rows = desc->flags & GEMMRT_GROUPED ? desc->expected_group_rows : desc->m;
    return (rows + WIDENING_COST_IN_ROWS) * desc->batch * desc->n * max(desc->k, 1) /
           MULTIPLY_ADDS_PER_MICROSECOND;
}

/* Visits a kernel set's candidate, and gives the threads on which it should run. */
static int offer(const struct kernel_set *set, const gemmrt_request *request,
                 gemmrt_candidate_fn visit, void *context)
{
    double work = microseconds_on_one_lane(request) / set->lanes;
    /* The count that makes work / threads + threads * start least. */
    double ideal = sqrt(work / THREAD_START_MICROSECONDS);
    int threads = (int)fmax(1.0, fmin(ideal, request->options->compute_units));
    gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .kernel = set->name,
        .note = "",
        .estimated_microseconds = work / threads + (threads - 1) * THREAD_START_MICROSECONDS,
    };
    visit(context, &candidate);
    return threads;
}

/* Sets may round differently, so batch invariance allows only one. */
static const struct kernel_set *narrowest_allowed(const gemmrt_plugin_device *device,
                                                  const gemmrt_request *request)
{
    return request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT ? device->widest : kernel_sets;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    const struct kernel_set *set =
        search == GEMMRT_SEARCH_BEST ? device->widest : narrowest_allowed(device, request);
    for (; set <= device->widest; set++) {
        offer(set, request, visit, context);
    }
    return GEMMRT_OK;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    const struct kernel_set *set = narrowest_allowed(device, request);
    while (set <= device->widest && strcmp(set->name, kernel) != 0) {
        set++;
    }
    if (set > device->widest) {
        return core->fail(GEMMRT_UNSUPPORTED,
                          "cpu has no kernel '%s' for this processor and these options; use '%s'",
                          kernel, device->widest->name);
    }
    gemmrt_plugin_plan *created = malloc(sizeof *created);
    if (!created) {
        return core->fail(GEMMRT_OUT_OF_MEMORY, "out of host memory");
    }
    if (request->operation == GEMMRT_OP_GEMM) {
        created->kernel = set->gemm;
        created->desc.gemm = *(const gemmrt_gemm_desc *)request->desc;
    } else {
        created->kernel = set->quantize;
        created->desc.quantize = *(const gemmrt_quantize_desc *)request->desc;
    }
    created->threads = offer(set, request, visit, context);
    *plan = created;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    return plan->kernel(&plan->desc, args, plan->threads)
               ? GEMMRT_OK
               : core->fail(GEMMRT_OUT_OF_MEMORY, "out of host memory for the kernel's tiles");
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .name = "cpu",
        .priority = GEMMRT_PRIORITY_CPU,
        .count_devices = count_devices,
        .describe_device = describe_device,
        .open_device = open_device,
        .close_device = close_device,
        .device_features = device_features,
        .candidates = candidates,
        .create_plan = create_plan,
        .destroy_plan = destroy_plan,
        .execute = execute,
    };
    core = host;
    return &plugin;
}
