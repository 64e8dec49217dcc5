/* The cuBLASLt plugin: the baseline in benchmarks, and the fallback on other NVIDIA GPUs. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/float_formats.h"
#include "cublaslt/lt_matmul.h"

#define KERNEL_NAME "heuristic"

struct gemmrt_plugin_device {
    cuda_device base;
    cublasLtHandle_t handle;
    int capability;
    gemmrt_device_info info;
    char note[64];
};

struct gemmrt_plugin_plan {
    const gemmrt_plugin_device *device;
    lt_matmul matmul;
};

/* What a call into cuBLASLt changes on the calling thread. */
typedef struct thread_state {
    CUcontext context;
    CUstreamCaptureMode capture_mode;
} thread_state;

/* cuBLASLt loads each kernel on first use, which a graph capture must not take for a fault. */
static gemmrt_status enter(const gemmrt_plugin_device *device, thread_state *saved)
{
    gemmrt_status status = cuda_enter(&device->base, &saved->context);
    if (status == GEMMRT_OK) {
        saved->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        cuda.ThreadExchangeStreamCaptureMode(&saved->capture_mode);
    }
    return status;
}

static void leave(const gemmrt_plugin_device *device, thread_state saved)
{
    cuda.ThreadExchangeStreamCaptureMode(&saved.capture_mode);
    cuda_leave(&device->base, saved.context);
}

static gemmrt_status count_devices(int32_t *count)
{
    gemmrt_status status = cuda_count_devices(count);
    return status == GEMMRT_OK ? lt_library_find() : status;
}

static void close_device(gemmrt_plugin_device *device)
{
    thread_state saved;
    if (device->handle != NULL && enter(device, &saved) == GEMMRT_OK) {
        lt.Destroy(device->handle);
        leave(device, saved);
    }
    cuda_device_close(&device->base);
    free(device);
}

static gemmrt_status create_handle(gemmrt_plugin_device *device)
{
    thread_state saved;
    gemmrt_status status = enter(device, &saved);
    if (status == GEMMRT_OK) {
        cublasLtHandle_t handle = NULL;
        status = lt_check(lt.Create(&handle), "starting cuBLASLt");
        device->handle = status == GEMMRT_OK ? handle : NULL;
        leave(device, saved);
    }
    size_t version = lt.GetVersion();
    (void)snprintf(device->note, sizeof device->note, "the first choice of cuBLASLt %zu.%zu.%zu",
                   version / 10000, version / 100 % 100, version % 100);
    return status;
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **opened)
{
    gemmrt_plugin_device *device = calloc(1, sizeof *device);
    if (device == NULL) {
        return cuda_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a device");
    }
    gemmrt_status status = cuda_describe_device(index, &device->info);
    if (status == GEMMRT_OK) {
        status = cuda_compute_capability(index, &device->capability);
    }
    if (status == GEMMRT_OK) {
        status = lt_library_load();
    }
    if (status == GEMMRT_OK) {
        status = cuda_device_open(index, &device->base);
    }
    if (status == GEMMRT_OK) {
        status = create_handle(device);
    }
    if (status != GEMMRT_OK) {
        close_device(device);
        return status;
    }
    *opened = device;
    return GEMMRT_OK;
}

/* It takes more than it claims: any positive K, a bias without C, and per-row and block scales in
 * cuBLASLt's own layouts. A claim would cover K = 0, every output dtype and every scale stride. */
static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    if (operation != GEMMRT_OP_GEMM) {
        return cuda_host->fail(GEMMRT_UNSUPPORTED, "cuBLASLt only multiplies matrices");
    }
    if (dtype == GEMMRT_F16 || (dtype == GEMMRT_BF16 && device->capability >= 80)) {
        *supported = GEMMRT_FEATURE_COL_MAJOR | GEMMRT_FEATURE_BATCH | GEMMRT_FEATURE_ADD_C;
    } else if (dtype == GEMMRT_F8_E4M3FN && device->capability >= 89) {
        *supported = GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_ADD_C;
    } else {
        return cuda_host->fail(GEMMRT_UNSUPPORTED,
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

/* On success the caller releases `matmul`. */
static gemmrt_status plan_matmul(const gemmrt_plugin_device *device, const gemmrt_request *request,
                                 gemmrt_candidate_fn visit, void *context, lt_matmul *matmul)
{
    const gemmrt_gemm_desc *desc = request->desc;
    gemmrt_dtype dtype = request->operation == GEMMRT_OP_GEMM ? desc->a.dtype : GEMMRT_DTYPE_NONE;
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    thread_state saved;
    gemmrt_status status = device_features(device, request->operation, dtype, &supported, &fast);
    if (status == GEMMRT_OK) {
        status = enter(device, &saved);
    }
    if (status != GEMMRT_OK) {
        return status;
    }
    status = lt_matmul_init(device->handle, request, matmul);
    leave(device, saved);
    if (status != GEMMRT_OK) {
        lt_matmul_release(matmul);
        return status;
    }
    const gemmrt_candidate candidate = {
        .size = sizeof candidate,
        .kernel = KERNEL_NAME,
        .note = device->note,
        .workspace_bytes = matmul->workspace_bytes,
        .estimated_microseconds = estimate_microseconds(&device->info, desc),
    };
    visit(context, &candidate);
    return GEMMRT_OK;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    (void)search;
    lt_matmul matmul;
    gemmrt_status status = plan_matmul(device, request, visit, context, &matmul);
    if (status == GEMMRT_OK) {
        lt_matmul_release(&matmul);
    }
    return status;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **created)
{
    if (strcmp(kernel, KERNEL_NAME) != 0) {
        return cuda_host->fail(GEMMRT_UNSUPPORTED,
                               "cublaslt has no kernel %s; its only one is " KERNEL_NAME, kernel);
    }
    gemmrt_plugin_plan *plan = malloc(sizeof *plan);
    if (plan == NULL) {
        return cuda_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a plan");
    }
    plan->device = device;
    gemmrt_status status = plan_matmul(device, request, visit, context, &plan->matmul);
    if (status != GEMMRT_OK) {
        free(plan);
        return status;
    }
    *created = plan;
    return GEMMRT_OK;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    lt_matmul_release(&plan->matmul);
    free(plan);
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    thread_state saved;
    gemmrt_status status = enter(plan->device, &saved);
    if (status == GEMMRT_OK) {
        status = lt_matmul_run(&plan->matmul, args);
        leave(plan->device, saved);
    }
    return status;
}

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .name = "cublaslt",
        .priority = GEMMRT_PRIORITY_VENDOR_LIBRARY,
        .count_devices = count_devices,
        .describe_device = cuda_describe_device,
        .open_device = open_device,
        .close_device = close_device,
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
