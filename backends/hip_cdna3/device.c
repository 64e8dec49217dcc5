#include "device.h"

#include "common/integer_math.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char cdna3_code_object[];

static const char architecture[] = "gfx942";

static gemmrt_status count_hip_devices(int *count)
{
    gemmrt_status status = hip_runtime_load();
    if (status != GEMMRT_OK) {
        return status;
    }
    /* Without a GPU, hipInit's code depends on the release. */
    hip_error error = hip.hipInit(0);
    if (error == HIP_SUCCESS) {
        error = hip.hipGetDeviceCount(count);
    }
    if (error == HIP_ERROR_NO_DEVICE || error == HIP_ERROR_INVALID_DEVICE ||
        (error == HIP_SUCCESS && *count == 0)) {
        hip_ignore(error);
        return cdna3_host->fail(GEMMRT_UNAVAILABLE, "the HIP runtime finds no AMD GPU");
    }
    return hip_check(error, "starting the HIP runtime");
}

/* The architecture comes back without its feature flags. */
static gemmrt_status read_properties(int ordinal, hip_device_properties *properties)
{
    memset(properties, 0, sizeof *properties);
    hip_error error = hip.hipGetDevicePropertiesR0600(properties, ordinal);
    properties->architecture[strcspn(properties->architecture, ":")] = '\0';
    return hip_check(error, "reading a device's properties");
}

/* Our devices are the gfx942 ones among HIP's. */
static gemmrt_status find_device(int32_t index, int *ordinal, hip_device_properties *properties)
{
    int count = 0;
    gemmrt_status status = count_hip_devices(&count);
    int32_t seen = 0;
    for (*ordinal = 0; status == GEMMRT_OK; ++*ordinal) {
        if (*ordinal >= count) {
            (void)cdna3_host->fail(GEMMRT_UNAVAILABLE, "there is no %s device %d", architecture,
                                   index);
            return GEMMRT_UNAVAILABLE;
        }
        status = read_properties(*ordinal, properties);
        if (status == GEMMRT_OK && strcmp(properties->architecture, architecture) == 0 &&
            seen++ == index) {
            break;
        }
    }
    return status;
}

gemmrt_status cdna3_count_devices(int32_t *count)
{
    int hip_count = 0;
    gemmrt_status status = count_hip_devices(&hip_count);
    char declined[320] = "";
    *count = 0;
    for (int ordinal = 0; status == GEMMRT_OK && ordinal < hip_count; ordinal++) {
        hip_device_properties properties;
        status = read_properties(ordinal, &properties);
        if (strcmp(properties.architecture, architecture) == 0) {
            ++*count;
        } else if (status == GEMMRT_OK) {
            (void)snprintf(declined, sizeof declined, "HIP device %d (%.127s) is %.31s", ordinal,
                           properties.name, properties.architecture);
            cdna3_host->log("hip_cdna3: %s, not %s", declined, architecture);
        }
    }
    if (status == GEMMRT_OK && *count == 0) {
        return cdna3_host->fail(GEMMRT_UNAVAILABLE, "%s; this plugin needs %s (MI300 series)",
                                declined, architecture);
    }
    return status;
}

gemmrt_status cdna3_describe_device(int32_t index, gemmrt_device_info *info)
{
    enum { F16_FLOPS_PER_CYCLE = 2048, HBM3_TRANSFERS_PER_CYCLE = 4 };
    hip_device_properties properties;
    int ordinal = 0;
    gemmrt_status status = find_device(index, &ordinal, &properties);
    if (status != GEMMRT_OK) {
        return status;
    }
    info->flags = strstr(properties.name, "simulated") != NULL ? GEMMRT_DEVICE_SIMULATED : 0;
    (void)snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    (void)snprintf(info->architecture, sizeof info->architecture, "%s", architecture);
    info->platform = GEMMRT_PLATFORM_ROCM;
    info->ordinal = ordinal;
    info->compute_units = properties.compute_units;
    info->native_fp8 = GEMMRT_F8_E4M3FNUZ;
    info->preferred_packing = GEMMRT_SHUFFLED;
    info->shared_memory_bytes = (uint32_t)properties.lds_bytes;
    info->memory_bytes = properties.memory_bytes;
    info->peak_f16_tflops =
        1e-9 * properties.clock_khz * properties.compute_units * F16_FLOPS_PER_CYCLE;
    info->peak_fp8_tflops = 2.0 * info->peak_f16_tflops;
    info->peak_gb_per_second = 1e-6 * properties.memory_clock_khz * HBM3_TRANSFERS_PER_CYCLE *
                               properties.memory_bus_bits / 8;
    return GEMMRT_OK;
}

/* HIP does not report it. A die has 38 compute units, or 20 in the MI308X; a wrong answer costs
 * only cache locality. */
static int count_xcds(int compute_units)
{
    return (int)max(compute_units / (compute_units % 38 == 0 ? 38 : 20), 1);
}

static hip_error load_kernels(gemmrt_plugin_device *device)
{
    hip_module module = NULL;
    hip_error error = hip.hipModuleLoadData(&module, cdna3_code_object);
    device->module = error == HIP_SUCCESS ? module : NULL;
    for (int i = 0; i < KERNEL_COUNT && error == HIP_SUCCESS; i++) {
        error = hip.hipModuleGetFunction(&device->functions[i], module, cdna3_kernels[i].name);
    }
    return error;
}

gemmrt_status cdna3_open_device(int32_t index, gemmrt_plugin_device **device)
{
    hip_device_properties properties;
    int ordinal = 0;
    gemmrt_status status = find_device(index, &ordinal, &properties);
    if (status != GEMMRT_OK) {
        return status;
    }
    gemmrt_plugin_device *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return cdna3_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a device");
    }
    opened->ordinal = ordinal;
    opened->compute_units = properties.compute_units;
    opened->xcds = count_xcds(properties.compute_units);

    hip_scope scope;
    status = hip_enter(ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(load_kernels(opened), "loading the gfx942 kernels");
        hip_leave(scope);
    }
    if (status != GEMMRT_OK) {
        cdna3_close_device(opened);
        return status;
    }
    *device = opened;
    return GEMMRT_OK;
}

/* HIP's objects know their device, so releasing one needs no hip_enter. */
void cdna3_close_device(gemmrt_plugin_device *device)
{
    if (device->module != NULL) {
        hip_ignore(hip.hipModuleUnload(device->module));
    }
    free(device);
}

gemmrt_status cdna3_launch(const gemmrt_plugin_device *device, const cdna3_kernel *kernel,
                           void *params, gemmrt_stream stream)
{
    const cdna3_schedule *schedule = params;
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        hip_error error = hip.hipModuleLaunchKernel(
            device->functions[kernel - cdna3_kernels], schedule->workgroups, 1, 1,
            (unsigned)kernel->waves * CDNA3_WAVE, 1, 1, 0, stream, &params, NULL);
        status = hip_check(error, kernel->name);
        hip_leave(scope);
    }
    return status;
}
