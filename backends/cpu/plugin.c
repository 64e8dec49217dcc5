/* The cpu plugin: every operation, dtype and layout, on the host's cores. It finishes its work
 * inside `execute`, so it leaves memory, streams and timers to the core. */
#include "common/operations.h"
#include "host_facts.h"
#include "kernels.h"
#include "kit/backend.h"
#include "kit/problems.h"

#include <math.h>
#include <string.h>

/* The cost model, for one core and one lane of its vectors. */
#define MULTIPLY_ADDS_PER_MICROSECOND 4000.0
#define QUANTISED_PER_MICROSECOND 120.0
#define WIDENING_COST_IN_ROWS 20.0 /* widening B takes as long as multiplying it by these */
#define THREAD_START_MICROSECONDS 30.0

struct kernel_set {
    const char *name;
    int lanes;
    kernel_fn *kernels[LAST_OPERATION + 1];
};

#define KERNEL_SET(set, lanes)                                                                     \
    {                                                                                              \
        #set, lanes,                                                                               \
        {                                                                                          \
            [GEMMRT_OP_GEMM] = gemm_##set, [GEMMRT_OP_QUANTIZE] = quantize_##set,                  \
            [GEMMRT_OP_LINEAR] = linear_##set, [GEMMRT_OP_MOE] = moe_##set                         \
        }                                                                                          \
    }

/* A processor that runs one of these runs those before it. */
static const struct kernel_set kernel_sets[] = {
    KERNEL_SET(portable, 4),
#if defined(__x86_64__)
    KERNEL_SET(avx2, 8),
    KERNEL_SET(avx512, 16),
#endif
};

struct plan {
    kernel_fn *kernel;
    int threads;
    union {
        gemmrt_gemm_desc gemm;
        gemmrt_quantize_desc quantize;
        gemmrt_linear_desc linear;
        gemmrt_moe_desc moe;
    } desc;
};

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

static double product_microseconds(double rows, double products, int64_t n, int64_t k)
{
    return (rows + WIDENING_COST_IN_ROWS) * products * n * max(k, 1) /
           MULTIPLY_ADDS_PER_MICROSECOND;
}

static double microseconds_on_one_lane(const gemmrt_request *request)
{
    switch (request->operation) {
    case GEMMRT_OP_QUANTIZE: {
        const gemmrt_quantize_desc *desc = request->desc;
        int64_t matrices = desc->out.stride_batch ? desc->batch : 1;
        return (double)matrices * desc->rows * desc->cols / QUANTISED_PER_MICROSECOND;
    }
    case GEMMRT_OP_LINEAR: {
        const gemmrt_linear_desc *desc = request->desc;
        return product_microseconds(desc->m, 1, desc->n, desc->k);
    }
    case GEMMRT_OP_MOE: {
        const gemmrt_moe_desc *desc = request->desc;
        double rows = (double)desc->tokens * desc->top_k;
        double experts = fmin(rows, desc->experts);
        return product_microseconds(rows / experts, experts, 3 * desc->intermediate, desc->hidden);
    }
    default: {
        const gemmrt_gemm_desc *desc = request->desc;
        return product_microseconds(kit_expected_rows(desc), desc->batch, desc->n, desc->k);
    }
    }
}

/* Visits a kernel set's candidate, and gives the threads on which it should run. */
static int offer(const struct kernel_set *set, const kit_query *query)
{
    double work = microseconds_on_one_lane(query->request) / set->lanes;
    /* The count that makes work / threads + threads * start least. */
    double ideal = sqrt(work / THREAD_START_MICROSECONDS);
    int threads = (int)fmax(1.0, fmin(ideal, query->request->options->compute_units));
    double time = work / threads + (threads - 1) * THREAD_START_MICROSECONDS;
    kit_offer(query, (gemmrt_candidate){.kernel = set->name, .estimated_microseconds = time});
    return threads;
}

/* Sets may round differently, so batch invariance allows only one. */
static const struct kernel_set *narrowest_allowed(const gemmrt_request *request)
{
    return request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT ? widest_kernel_set()
                                                                 : kernel_sets;
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    const struct kernel_set *widest = widest_kernel_set();
    const struct kernel_set *set =
        search == GEMMRT_SEARCH_BEST ? widest : narrowest_allowed(query->request);
    for (; set <= widest; set++) {
        offer(set, query);
    }
    return GEMMRT_OK;
}

static gemmrt_status make_plan(const kit_query *query, const char *kernel, void *memory)
{
    const gemmrt_request *request = query->request;
    const struct kernel_set *widest = widest_kernel_set();
    const struct kernel_set *set = narrowest_allowed(request);
    while (set <= widest && strcmp(set->name, kernel) != 0) {
        set++;
    }
    if (set > widest) {
        return kit_host->fail(
            GEMMRT_UNSUPPORTED,
            "cpu has no kernel '%s' for this processor and these options; use '%s'", kernel,
            widest->name);
    }
    struct plan *plan = memory;
    plan->kernel = set->kernels[request->operation];
    memcpy(&plan->desc, request->desc, *(const uint32_t *)request->desc);
    plan->threads = offer(set, query);
    return GEMMRT_OK;
}

static gemmrt_status launch(const void *memory, const void *args)
{
    const struct plan *plan = memory;
    return plan->kernel(&plan->desc, args, plan->threads) ? GEMMRT_OK : kit_no_memory();
}

/* A row of the table that claims every feature of its operation, for every dtype. */
#define OPERATION(name, operation)                                                                 \
    static gemmrt_status name##_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,   \
                                         gemmrt_features *supported, gemmrt_features *fast)        \
    {                                                                                              \
        (void)device;                                                                              \
        (void)dtype;                                                                               \
        *supported = *fast = operation_of(operation)->features;                                    \
        return GEMMRT_OK;                                                                          \
    }                                                                                              \
    static const kit_operation name = {.kind = (operation),                                        \
                                       .plan_bytes = sizeof(struct plan),                          \
                                       .features = name##_features,                                \
                                       .candidates = candidates,                                   \
                                       .plan = make_plan,                                          \
                                       .launch = launch}

OPERATION(gemm, GEMMRT_OP_GEMM);
OPERATION(quantize, GEMMRT_OP_QUANTIZE);
OPERATION(linear, GEMMRT_OP_LINEAR);
OPERATION(moe, GEMMRT_OP_MOE);

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const kit_backend backend = {
        .name = "cpu",
        .priority = GEMMRT_PRIORITY_CPU,
        .operations = {&gemm, &quantize, &linear, &moe},
        .device_bytes = sizeof(kit_device),
        .count_devices = count_devices,
        .describe_device = describe_device,
    };
    return kit_start(host, &backend);
}
