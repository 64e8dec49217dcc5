/* The cpu plugin, and the example for plugin authors. It finishes its work inside `execute`, so it
 * leaves memory, streams and timing to the core. */
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "operations.h"
#include "parallel.h"

#include <gemmrt/plugin.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define QUANTIZE_KERNEL "quantize"
#define EVERY_FEATURE ((GEMMRT_FEATURE_SILU_MUL << 1U) - 1)
#define GEMM_ONLY_FEATURES                                                                         \
    (GEMMRT_FEATURE_SCALE_B_1X128 | GEMMRT_FEATURE_SCALE_16BIT | GEMMRT_FEATURE_SHUFFLED |         \
     GEMMRT_FEATURE_ADD_C | GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_MIXED_DTYPES)

struct gemmrt_plugin_plan {
    union {
        gemmrt_gemm_desc gemm;
        gemmrt_quantize_desc quantize;
    } desc;
    const struct kernel *kernel; /* NULL for a quantisation */
    int threads;
};

/* Atomic, because several threads may each create a runtime. */
static const gemmrt_host *_Atomic host;

static gemmrt_status count_devices(int32_t *count)
{
    *count = 1;
    return GEMMRT_OK;
}

static void read_model_name(char name[128])
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    bool is_found = false;
    while (file && !is_found && fgets(line, sizeof line, file)) {
        is_found = sscanf(line, "model name : %127[^\n]", name) == 1;
    }
    if (file) {
        fclose(file);
    }
}

static int32_t count_processors(void)
{
    cpu_set_t allowed;
    int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    return (int32_t)clamp(count, 1, MOST_THREADS);
}

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    struct utsname system;
    snprintf(info->architecture, sizeof info->architecture, "%.31s",
             uname(&system) == 0 ? system.machine : "unknown");
    snprintf(info->name, sizeof info->name, "host processor");
    read_model_name(info->name);
    info->platform = GEMMRT_PLATFORM_HOST;
    info->ordinal = index;
    info->compute_units = count_processors();
    info->native_fp8 = GEMMRT_F8_E4M3FN;
    info->preferred_packing = GEMMRT_STRIDED;
    info->memory_bytes = (uint64_t)(max(sysconf(_SC_PHYS_PAGES), 0) * sysconf(_SC_PAGESIZE));
    return GEMMRT_OK;
}

/* The device has no state, so it needs no handle. */
static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    (void)index;
    *device = NULL;
    return GEMMRT_OK;
}

static void close_device(gemmrt_plugin_device *device)
{
    (void)device;
}

/* It takes every dtype that the core lets through. */
static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    (void)device;
    gemmrt_features meaningless = GEMM_ONLY_FEATURES;
    if (operation == GEMMRT_OP_GEMM) {
        meaningless = GEMMRT_FEATURE_SILU_MUL | (is_fp8(dtype) ? 0 : GEMMRT_FEATURE_SHUFFLED);
    }
    *supported = EVERY_FEATURE & ~meaningless;
    *fast = *supported;
    return GEMMRT_OK;
}

/* Describes the request on `kernel` to the visitor, and returns the threads that it would use. */
static int offer(const gemmrt_request *request, const struct kernel *kernel,
                 gemmrt_candidate_fn visit, void *context)
{
    double microseconds =
        kernel ? gemm_microseconds(request->desc, kernel) : quantize_microseconds(request->desc);
    int threads = threads_worth_starting(microseconds, request->options->compute_units);
    gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .kernel = kernel ? kernel->name : QUANTIZE_KERNEL,
        .note = threads == 1 ? "on the calling thread" : "on several threads",
        .estimated_microseconds = microseconds / threads,
    };
    visit(context, &candidate);
    return threads;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    (void)device;
    (void)search;
    if (request->operation == GEMMRT_OP_QUANTIZE) {
        offer(request, NULL, visit, context);
        return GEMMRT_OK;
    }
    for (size_t i = 0; i < kernel_count; i++) {
        if (kernels[i].is_available()) {
            offer(request, &kernels[i], visit, context);
        }
    }
    return GEMMRT_OK;
}

static const struct kernel *find_kernel(const char *name)
{
    for (size_t i = 0; i < kernel_count; i++) {
        if (strcmp(kernels[i].name, name) == 0 && kernels[i].is_available()) {
            return &kernels[i];
        }
    }
    return NULL;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *name, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    (void)device;
    bool is_gemm = request->operation == GEMMRT_OP_GEMM;
    const struct kernel *kernel = is_gemm ? find_kernel(name) : NULL;
    if (is_gemm ? !kernel : strcmp(name, QUANTIZE_KERNEL) != 0) {
        return host->fail(GEMMRT_UNSUPPORTED, "cpu has no %s kernel '%s' for this processor",
                          is_gemm ? "GEMM" : "quantisation", name);
    }
    gemmrt_plugin_plan *created = malloc(sizeof *created);
    if (!created) {
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a plan");
    }
    memcpy(&created->desc, request->desc,
           is_gemm ? sizeof created->desc.gemm : sizeof created->desc.quantize);
    created->kernel = kernel;
    created->threads = offer(request, kernel, visit, context);
    *plan = created;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    if (!plan->kernel) {
        run_quantize(&plan->desc.quantize, args, plan->threads);
    } else if (!run_gemm(&plan->desc.gemm, args, plan->kernel, plan->threads)) {
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for the blocks of %d threads",
                          plan->threads);
    }
    return GEMMRT_OK;
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *core)
{
    static const gemmrt_plugin table = {
        .size = sizeof table,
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
    host = core;
    return &table;
}
