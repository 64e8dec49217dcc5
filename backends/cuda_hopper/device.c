#include "cuda_hopper/device.h"

#include <stdlib.h>

enum { HOPPER_CAPABILITY = 90 };

/* The build embeds the cubins under these names. */
extern const unsigned char gemm_half_cubin[];
extern const unsigned char gemm_fp8_cubin[];
extern const unsigned char gemm_general_cubin[];
extern const unsigned char quantize_cubin[];

/* Counts the Hopper GPUs, and finds the driver's ordinal of the one at `index`. */
static gemmrt_status scan_devices(int32_t index, int32_t *count, int32_t *ordinal)
{
    int32_t gpus = 0;
    int capability = 0;
    gemmrt_status status = cuda_count_devices(&gpus);
    *count = 0;
    for (int32_t gpu = 0; status == GEMMRT_OK && gpu < gpus; gpu++) {
        status = cuda_compute_capability(gpu, &capability);
        if (status == GEMMRT_OK && capability == HOPPER_CAPABILITY && (*count)++ == index) {
            *ordinal = gpu;
        }
    }
    if (status == GEMMRT_OK && *count == 0) {
        return cuda_host->fail(GEMMRT_UNAVAILABLE, "no GPU is Hopper (sm_90); found sm_%d",
                               capability);
    }
    return status;
}

gemmrt_status hopper_count_devices(int32_t *count)
{
    int32_t ordinal = 0;
    return scan_devices(0, count, &ordinal);
}

gemmrt_status hopper_describe_device(int32_t index, gemmrt_device_info *info)
{
    int32_t count = 0;
    int32_t ordinal = 0;
    const gemmrt_status status = scan_devices(index, &count, &ordinal);
    return status != GEMMRT_OK ? status : cuda_describe_device(ordinal, info);
}

static CUmodule module_of(const gemmrt_plugin_device *device, const gemm_kernel *kernel)
{
    if (kernel->form == HOPPER_FORM_general) {
        return device->modules[MODULE_GENERAL];
    }
    return device->modules[kernel->input == HOPPER_INPUT_fp8 ? MODULE_FP8 : MODULE_HALF];
}

/* Setting an attribute also loads a lazily loaded function, which must not wait for a launch. */
static CUresult load_gemm_kernels(gemmrt_plugin_device *device)
{
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; result == CUDA_SUCCESS && i < GEMM_KERNEL_COUNT; i++) {
        CUfunction *function = &device->gemm_functions[i];
        result = cuda.ModuleGetFunction(function, module_of(device, &gemm_kernels[i]),
                                        gemm_kernels[i].symbol);
        if (result == CUDA_SUCCESS) {
            result =
                cuda.FuncSetAttribute(*function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      device->facts.shared_bytes);
        }
    }
    return result;
}

static CUresult count_resident_clusters(gemmrt_plugin_device *device)
{
    hopper_facts *facts = &device->facts;
    CUresult result = CUDA_SUCCESS;
    facts->resident_clusters[1] = facts->units;
    for (unsigned size = 2; result == CUDA_SUCCESS && size <= HOPPER_MAX_CLUSTER; size++) {
        CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                     .value.clusterDim = {size, 1, 1}};
        const CUlaunchConfig launch = {
            .gridDimX = size,
            .gridDimY = 1,
            .gridDimZ = 1,
            .blockDimX = hopper_threads(gemm_kernels[0].form, gemm_kernels[0].consumers),
            .blockDimY = 1,
            .blockDimZ = 1,
            .sharedMemBytes = facts->shared_bytes,
            .attrs = &cluster,
            .numAttrs = 1,
        };
        result = cuda.OccupancyMaxActiveClusters(&facts->resident_clusters[size],
                                                 device->gemm_functions[0], &launch);
    }
    return result;
}

static gemmrt_status load_kernels(gemmrt_plugin_device *device)
{
    const unsigned char *const images[MODULE_COUNT] = {
        [MODULE_HALF] = gemm_half_cubin,
        [MODULE_FP8] = gemm_fp8_cubin,
        [MODULE_GENERAL] = gemm_general_cubin,
        [MODULE_QUANTIZE] = quantize_cubin,
    };
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; result == CUDA_SUCCESS && i < MODULE_COUNT; i++) {
        result = cuda.ModuleLoadData(&device->modules[i], images[i]);
    }
    result = result != CUDA_SUCCESS ? result : load_gemm_kernels(device);
    result = result != CUDA_SUCCESS ? result : count_resident_clusters(device);
    const gemmrt_status status = cuda_check(result, "loading the Hopper kernels");
    return status != GEMMRT_OK ? status
                               : quantize_load(device->modules[MODULE_QUANTIZE], &device->quantize);
}

gemmrt_status hopper_open_device(int32_t index, gemmrt_plugin_device **device)
{
    gemmrt_device_info info = {.size = sizeof info};
    gemmrt_status status = hopper_describe_device(index, &info);
    if (status != GEMMRT_OK) {
        return status;
    }
    gemmrt_plugin_device *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return cuda_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a device");
    }
    opened->facts.units = info.compute_units;
    opened->facts.shared_bytes = (int)info.shared_memory_bytes;
    status = cuda_device_open(info.ordinal, &opened->gpu);
    if (status != GEMMRT_OK) {
        free(opened);
        return status;
    }
    CUcontext previous = NULL;
    status = cuda_enter(&opened->gpu, &previous);
    if (status == GEMMRT_OK) {
        status = load_kernels(opened);
        cuda_leave(&opened->gpu, previous);
    }
    if (status != GEMMRT_OK) {
        hopper_close_device(opened);
        return status;
    }
    *device = opened;
    return GEMMRT_OK;
}

void hopper_close_device(gemmrt_plugin_device *device)
{
    CUcontext previous = NULL;
    if (cuda_enter(&device->gpu, &previous) == GEMMRT_OK) {
        for (int i = 0; i < MODULE_COUNT; i++) {
            if (device->modules[i] != NULL) {
                cuda.ModuleUnload(device->modules[i]);
            }
        }
        cuda_leave(&device->gpu, previous);
    }
    cuda_device_close(&device->gpu);
    free(device);
}
