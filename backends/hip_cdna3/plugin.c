/* hip_cdna3: GEMM and quantisation on gfx942, through the HIP module API. */
#include "gemm.h"

#include <stdlib.h>

#define BLOCK_SCALES                                                                               \
    (GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_SCALE_ROW | GEMMRT_FEATURE_SCALE_1X128 |         \
     GEMMRT_FEATURE_SCALE_128X128)
#define ALWAYS_FAST                                                                                \
    (GEMMRT_FEATURE_BATCH | GEMMRT_FEATURE_GROUPED | GEMMRT_FEATURE_MIXED_DTYPES |                 \
     GEMMRT_FEATURE_BATCH_INVARIANT | GEMMRT_FEATURE_UNIT_BUDGET)
#define ANY_LAYOUT                                                                                 \
    (BLOCK_SCALES | GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_COL_MAJOR |                    \
     GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE)

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation kind,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    (void)device;
    if (kind == GEMMRT_OP_GEMM) {
        *fast = ALWAYS_FAST | GEMMRT_FEATURE_ADD_C | GEMMRT_FEATURE_BIAS |
                (is_fp8(dtype) ? BLOCK_SCALES | GEMMRT_FEATURE_SHUFFLED : 0);
        *supported = *fast | ANY_LAYOUT | GEMMRT_FEATURE_SCALE_B_1X128 | GEMMRT_FEATURE_SCALE_16BIT;
        return check_gemm_dtype(dtype);
    }
    if (kind != GEMMRT_OP_QUANTIZE || !is_fp8(dtype)) {
        return cdna3_host->fail(GEMMRT_UNSUPPORTED, "hip_cdna3 quantises only to fp8");
    }
    *fast = ALWAYS_FAST | BLOCK_SCALES | GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_SILU_MUL;
    *supported = *fast | ANY_LAYOUT;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    return plan->operation->execute(plan, args);
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .name = "hip_cdna3",
        .priority = GEMMRT_PRIORITY_NATIVE,
        .count_devices = cdna3_count_devices,
        .describe_device = cdna3_describe_device,
        .open_device = cdna3_open_device,
        .close_device = cdna3_close_device,
        .device_features = device_features,
        .candidates = cdna3_candidates,
        .create_plan = cdna3_create_plan,
        .destroy_plan = destroy_plan,
        .execute = execute,
        .alloc = cdna3_alloc,
        .free = cdna3_free,
        .copy = cdna3_copy,
        .fill = cdna3_fill,
        .stream_create = cdna3_stream_create,
        .stream_destroy = cdna3_stream_destroy,
        .stream_wait = cdna3_stream_wait,
        .timer_create = cdna3_timer_create,
        .timer_run = cdna3_timer_run,
        .timer_destroy = cdna3_timer_destroy,
    };
    cdna3_host = host;
    return &plugin;
}
