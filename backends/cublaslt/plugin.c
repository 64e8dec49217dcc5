/* The cuBLASLt plugin: the baseline in benchmarks, and the fallback on other NVIDIA GPUs. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/float_formats.h"
#include "cublaslt/lt_matmul.h"

#define KERNEL_NAME "heuristic"

struct gemmrt_plugin_device {
    kit_device base;
    cublasLtHandle_t handle;
    int capability;
    char note[64];
};

/* cuBLASLt loads each kernel on first use, which a graph capture must not take for a fault. */
static CUstreamCaptureMode relax_capture(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda.ThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static gemmrt_status restore_capture(CUstreamCaptureMode mode, gemmrt_status status)
{
    cuda.ThreadExchangeStreamCaptureMode(&mode);
    return status;
}

static gemmrt_status count_devices(int32_t *count)
{
    KIT_TRY(cuda_count_devices(count));
    return lt_library_find();
}

static gemmrt_status open_device(gemmrt_plugin_device *device)
{
    KIT_TRY(cuda_compute_capability(device->base.info.ordinal, &device->capability));
    KIT_TRY(lt_library_load());
    size_t version = lt.GetVersion();
    (void)snprintf(device->note, sizeof device->note, "the first choice of cuBLASLt %zu.%zu.%zu",
                   version / 10000, version / 100 % 100, version % 100);
    cublasLtHandle_t handle = NULL;
    const CUstreamCaptureMode mode = relax_capture();
    KIT_TRY(restore_capture(mode, lt_check(lt.Create(&handle), "starting cuBLASLt")));
    device->handle = handle;
    return GEMMRT_OK;
}

static void close_device(gemmrt_plugin_device *device)
{
    if (device->handle != NULL) {
        const CUstreamCaptureMode mode = relax_capture();
        lt.Destroy(device->handle);
        (void)restore_capture(mode, GEMMRT_OK);
    }
}

/* It takes more than it claims: any positive K, a bias without C, and per-row and block scales in
 * cuBLASLt's own layouts. A claim would cover K = 0, every output dtype and every scale stride. */
static gemmrt_status features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast)
{
    if (dtype == GEMMRT_F16 || (dtype == GEMMRT_BF16 && device->capability >= 80)) {
        *supported = GEMMRT_FEATURE_COL_MAJOR | GEMMRT_FEATURE_BATCH | GEMMRT_FEATURE_ADD_C;
    } else if (dtype == GEMMRT_F8_E4M3FN && device->capability >= 89) {
        *supported = GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_ADD_C;
    } else {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "cuBLASLt takes f16, bf16 from sm_80 and e4m3fn from sm_89; this "
                              "GPU is sm_%d",
                              device->capability);
    }
    *fast = *supported;
    return GEMMRT_OK;
}

/* The heuristic gives no time, and there is one candidate, so a roofline will do. */
static double estimate_microseconds(const gemmrt_device_info *info, const gemmrt_gemm_desc *desc)
{
    const double launch_microseconds = 3.0;
    const double share_of_peak = 0.75;
    double m = (double)desc->m;
    double n = (double)desc->n;
    double k = (double)desc->k;
    double bytes =
        ((m + n) * k * dtype_bytes(desc->a.dtype)) + (m * n * dtype_bytes(desc->d.dtype));
    double tflops = is_fp8(desc->a.dtype) ? info->peak_fp8_tflops : info->peak_f16_tflops;
    double compute = tflops > 0 ? 2e-6 * m * n * k / tflops : 0;
    double memory = info->peak_gb_per_second > 0 ? 1e-3 * bytes / info->peak_gb_per_second : 0;
    return launch_microseconds + ((double)desc->batch * fmax(compute, memory) / share_of_peak);
}

static gemmrt_status init_matmul(const kit_query *query, lt_matmul *matmul)
{
    const CUstreamCaptureMode mode = relax_capture();
    KIT_TRY(restore_capture(mode, lt_matmul_init(query->device->handle, query->request, matmul)));
    const double microseconds =
        estimate_microseconds(&query->device->base.info, query->request->desc);
    kit_offer(query, (gemmrt_candidate){.kernel = KERNEL_NAME,
                                        .note = query->device->note,
                                        .workspace_bytes = matmul->workspace_bytes,
                                        .estimated_microseconds = microseconds});
    return GEMMRT_OK;
}

static gemmrt_status plan(const kit_query *query, const char *kernel, void *matmul)
{
    if (strcmp(kernel, KERNEL_NAME) != 0) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "cublaslt has no kernel %s; its only one is " KERNEL_NAME, kernel);
    }
    KIT_RETURN_ON_DEVICE(query->device, init_matmul(query, matmul));
}

static void release(void *matmul)
{
    lt_matmul_release(matmul);
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    (void)search;
    lt_matmul matmul = {0};
    gemmrt_status status = plan(query, KERNEL_NAME, &matmul);
    release(&matmul);
    return status;
}

static gemmrt_status launch(const void *matmul, const void *args)
{
    const CUstreamCaptureMode mode = relax_capture();
    return restore_capture(mode, lt_matmul_run(matmul, args));
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const kit_operation gemm = {
        .kind = GEMMRT_OP_GEMM,
        .plan_bytes = sizeof(lt_matmul),
        .features = features,
        .candidates = candidates,
        .plan = plan,
        .release = release,
        .launch = launch,
    };
    static const kit_backend backend = {
        .name = "cublaslt",
        .priority = GEMMRT_PRIORITY_VENDOR_LIBRARY,
        .driver = &cuda_kit_driver,
        .operations = {&gemm},
        .device_bytes = sizeof(gemmrt_plugin_device),
        .count_devices = count_devices,
        .describe_device = cuda_describe_device,
        .open = open_device,
        .close = close_device,
    };
    return kit_start(host, &backend);
}
