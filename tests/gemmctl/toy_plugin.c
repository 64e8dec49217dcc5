/* A host plugin whose kernels are right, slow, wrong and refused on purpose.
 * toy:0 takes every dtype. toy:1 is simulated. toy:2 takes only e4m3fnuz, and likes it shuffled. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"

#include <gemmrt/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIMULATED_DEVICE = 1, FNUZ_DEVICE = 2, DEVICES = 3 };
enum { SLEEPY, PLAIN, DROPS_K_BLOCK, SKIPS_COLUMN, TOO_BIG, KERNELS };

/* The sleepy kernel looks cheapest, so that tuning has something to find. */
static const gemmrt_candidate kernels[KERNELS] = {
    {sizeof(gemmrt_candidate), 0, "sleepy", "", 0, 1},
    {sizeof(gemmrt_candidate), 0, "plain", "", 64, 2},
    {sizeof(gemmrt_candidate), 0, "drops_k_block", "", 0, 3},
    {sizeof(gemmrt_candidate), 0, "skips_column", "", 0, 4},
    {sizeof(gemmrt_candidate), GEMMRT_CANDIDATE_REFUSED, "too_big", "needs 1 TB", 0, 0},
};

struct gemmrt_plugin_device {
    int32_t index;
};

struct gemmrt_plugin_plan {
    gemmrt_gemm_desc desc;
    int kernel;
};

static const gemmrt_host *host;

static gemmrt_status count_devices(int32_t *count)
{
    *count = DEVICES;
    return GEMMRT_OK;
}

static gemmrt_status describe_device(int32_t index, gemmrt_device_info *info)
{
    snprintf(info->name, sizeof info->name, "Toy \"\033[31m\xff");
    snprintf(info->architecture, sizeof info->architecture, "toy%d", index);
    info->flags = index == SIMULATED_DEVICE ? GEMMRT_DEVICE_SIMULATED : 0;
    info->platform = GEMMRT_PLATFORM_HOST;
    info->compute_units = 4;
    info->native_fp8 = index == FNUZ_DEVICE ? GEMMRT_F8_E4M3FNUZ : GEMMRT_F8_E4M3FN;
    info->preferred_packing = index == FNUZ_DEVICE ? GEMMRT_SHUFFLED : GEMMRT_STRIDED;
    info->memory_bytes = UINT64_C(1) << 30;
    info->peak_f16_tflops = 1;
    return GEMMRT_OK;
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    static gemmrt_plugin_device devices[DEVICES] = {{0}, {1}, {2}};
    *device = &devices[index];
    return GEMMRT_OK;
}

static void close_device(gemmrt_plugin_device *device)
{
    (void)device;
}

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    if (operation != GEMMRT_OP_GEMM ||
        (device->index == FNUZ_DEVICE && dtype != GEMMRT_F8_E4M3FNUZ)) {
        return host->fail(GEMMRT_UNSUPPORTED, "the toy does not take that");
    }
    *fast = GEMMRT_FEATURE_SCALE_1X128;
    *supported = *fast | GEMMRT_FEATURE_RAGGED;
    return GEMMRT_OK;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    const gemmrt_gemm_desc *desc = request->desc;
    gemmrt_features unused = 0;
    if (device_features(device, request->operation, desc->a.dtype, &unused, &unused) != GEMMRT_OK) {
        return GEMMRT_UNSUPPORTED;
    }
    int count = search == GEMMRT_SEARCH_ALL ? KERNELS : PLAIN + 1;
    for (int i = 0; i < count; i++) {
        visit(context, &kernels[i]);
    }
    return GEMMRT_OK;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    (void)device;
    for (int i = 0; i < TOO_BIG; i++) {
        if (strcmp(kernels[i].kernel, kernel) == 0) {
            *plan = malloc(sizeof **plan);
            if (*plan == NULL) {
                return host->fail(GEMMRT_OUT_OF_MEMORY, "no memory for a plan");
            }
            **plan = (gemmrt_plugin_plan){*(const gemmrt_gemm_desc *)request->desc, i};
            visit(context, &kernels[i]);
            return GEMMRT_OK;
        }
    }
    return host->fail(GEMMRT_UNSUPPORTED, "the toy has no kernel %s", kernel);
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static double scaled(const gemmrt_matrix *matrix, const void *values, const gemmrt_scale *scale,
                     const void *scales, int64_t entry, int64_t row, int64_t col)
{
    double value = load_element(matrix->dtype, values, matrix_index(matrix, entry, row, col));
    return scales == NULL
               ? value
               : value * load_element(scale->dtype, scales, scale_index(scale, entry, row, col));
}

static void multiply_row(const gemmrt_plugin_plan *plan, const gemmrt_gemm_args *args,
                         int64_t entry, int64_t row)
{
    const gemmrt_gemm_desc *desc = &plan->desc;
    int64_t k_block = is_fp8(desc->a.dtype) ? 128 : 64;
    int64_t first_k = plan->kernel == DROPS_K_BLOCK ? k_block : 0;
    for (int64_t col = 0; col < desc->n; col++) {
        double sum = 0;
        for (int64_t k = first_k; k < desc->k; k++) {
            sum += scaled(&desc->a, args->a, &desc->a_scale, args->a_scale, entry, row, k) *
                   scaled(&desc->b, args->b, &desc->b_scale, args->b_scale, entry, col, k);
        }
        if (plan->kernel != SKIPS_COLUMN || col != desc->n / 3) {
            store_element(desc->d.dtype, args->d, matrix_index(&desc->d, entry, row, col),
                          (float)sum);
        }
    }
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *arguments)
{
    const gemmrt_gemm_args *args = arguments;
    for (int64_t entry = 0; entry < plan->desc.batch; entry++) {
        int64_t first = args->group_starts != NULL ? args->group_starts[entry] : 0;
        int64_t rows = args->group_rows != NULL ? args->group_rows[entry] : plan->desc.m;
        for (int64_t row = first; row < first + rows; row++) {
            multiply_row(plan, args, entry, row);
        }
    }
    if (plan->kernel == SLEEPY) {
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return GEMMRT_OK;
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *given)
{
    static const gemmrt_plugin plugin = {.size = sizeof plugin,
                                         .name = "toy",
                                         .priority = 1,
                                         .count_devices = count_devices,
                                         .describe_device = describe_device,
                                         .open_device = open_device,
                                         .close_device = close_device,
                                         .device_features = device_features,
                                         .candidates = candidates,
                                         .create_plan = create_plan,
                                         .destroy_plan = destroy_plan,
                                         .execute = execute};
    host = given;
    return &plugin;
}
