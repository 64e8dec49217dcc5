/* The smallest useful plugin: one host device with one kernel, for bf16 GEMM at any strides.
 *
 *   cc -shared -fPIC $(pkg-config --cflags gemmrt) minimal.c -o minimal.so
 *   gemmrt-conformance --plugin minimal.so
 */
#include <gemmrt/plugin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The promise: every bf16 GEMM that asks for no more than this will run. */
#define SUPPORTED                                                                                  \
    (GEMMRT_FEATURE_COL_MAJOR | GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE |                \
     GEMMRT_FEATURE_BATCH_INVARIANT | GEMMRT_FEATURE_UNIT_BUDGET)

struct gemmrt_plugin_device {
    int32_t index;
};

struct gemmrt_plugin_plan {
    gemmrt_gemm_desc desc;
};

static const gemmrt_host *host;

static const gemmrt_candidate only_kernel = {
    .size = sizeof only_kernel,
    .flags = GEMMRT_CANDIDATE_GENERAL,
    .kernel = "loops",
    .note = "three nested loops",
};

static gemmrt_status count_devices(int32_t *count)
{
    *count = 1;
    return GEMMRT_OK;
}

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    strcpy(info->name, "Minimal example");
    strcpy(info->architecture, "any");
    info->platform = GEMMRT_PLATFORM_HOST;
    info->ordinal = index;
    info->compute_units = 1;
    return GEMMRT_OK;
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    *device = malloc(sizeof **device);
    if (*device == NULL) {
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a device");
    }
    (*device)->index = index;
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
    if (operation != GEMMRT_OP_GEMM || dtype != GEMMRT_BF16) {
        return host->fail(GEMMRT_UNSUPPORTED, "this device runs only bf16 GEMM");
    }
    *supported = SUPPORTED;
    *fast = 0;
    return GEMMRT_OK;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    (void)device;
    (void)search;
    const gemmrt_gemm_desc *desc = request->desc;
    if (request->operation != GEMMRT_OP_GEMM || desc->a.dtype != GEMMRT_BF16 ||
        (request->features & ~(gemmrt_features)SUPPORTED) != 0) {
        return host->fail(GEMMRT_UNSUPPORTED, "this device runs only plain, unbatched bf16 GEMM");
    }
    visit(context, &only_kernel);
    return GEMMRT_OK;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    if (strcmp(kernel, only_kernel.kernel) != 0) {
        return host->fail(GEMMRT_UNSUPPORTED, "no kernel is named '%s'", kernel);
    }
    gemmrt_status status = candidates(device, request, GEMMRT_SEARCH_BEST, visit, context);
    if (status != GEMMRT_OK) {
        return status;
    }
    *plan = malloc(sizeof **plan);
    if (*plan == NULL) {
        return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a plan");
    }
    (*plan)->desc = *(const gemmrt_gemm_desc *)request->desc;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static float load(const void *data, const gemmrt_matrix *layout, int64_t row, int64_t col)
{
    const uint16_t *elements = data;
    uint32_t bits = (uint32_t)elements[(row * layout->stride_row) + (col * layout->stride_col)]
                    << 16U;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void store(void *data, const gemmrt_matrix *layout, int64_t row, int64_t col, float value)
{
    int64_t index = (row * layout->stride_row) + (col * layout->stride_col);
    if (layout->dtype == GEMMRT_F32) {
        ((float *)data)[index] = value;
        return;
    }
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t nearest_even = bits + 0x7FFFU + ((bits >> 16U) & 1U);
    ((uint16_t *)data)[index] = isnan(value) ? 0x7FC0U : (uint16_t)(nearest_even >> 16U);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *arguments)
{
    const gemmrt_gemm_desc *desc = &plan->desc;
    const gemmrt_gemm_args *args = arguments;
    for (int64_t m = 0; m < desc->m; m++) {
        for (int64_t n = 0; n < desc->n; n++) {
            float sum = 0.0F;
            for (int64_t k = 0; k < desc->k; k++) {
                sum += load(args->a, &desc->a, m, k) * load(args->b, &desc->b, n, k);
            }
            store(args->d, &desc->d, m, n, args->alpha * sum);
        }
    }
    return GEMMRT_OK;
}

/* The memory, stream and timer slots stay NULL, so the core uses the C library's. */
const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *core)
{
    static const gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .name = "minimal",
        .priority = GEMMRT_PRIORITY_CPU - 1,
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
    return &plugin;
}
