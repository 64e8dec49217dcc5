/* A device's facts. */
#include "cuda_common/cuda_device.h"

#include <stdio.h>
#include <string.h>

#include "common/integer_math.h"

typedef struct device_attributes {
    int major;
    int minor;
    int multiprocessors;
    int shared_memory_bytes;
    int clock_khz;
    int memory_clock_khz;
    int memory_bus_bits;
    int l2_bytes;
} device_attributes;

gemmrt_status cuda_count_devices(int32_t *count)
{
    int found = 0;
    gemmrt_status status = cuda_driver_start();
    if (status == GEMMRT_OK) {
        status = cuda_check(cuda.DeviceGetCount(&found), "counting NVIDIA GPUs");
    }
    if (status == GEMMRT_OK && found == 0) {
        status = kit_host->fail(GEMMRT_UNAVAILABLE, "the NVIDIA driver reports no GPU");
    }
    *count = found;
    return status;
}

static gemmrt_status find_device(int32_t ordinal, CUdevice *handle)
{
    gemmrt_status status = cuda_driver_start();
    if (status != GEMMRT_OK) {
        return status;
    }
    return cuda_check(cuda.DeviceGet(handle, ordinal), "finding the GPU");
}

static gemmrt_status read_attributes(int32_t ordinal, CUdevice *handle, device_attributes *values)
{
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &values->major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &values->minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &values->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &values->shared_memory_bytes},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &values->clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &values->memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &values->memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &values->l2_bytes},
    };
    gemmrt_status status = find_device(ordinal, handle);
    for (size_t i = 0; status == GEMMRT_OK && i < COUNT_OF(wanted); i++) {
        status = cuda_check(cuda.DeviceGetAttribute(wanted[i].value, wanted[i].attribute, *handle),
                            "reading the GPU's attributes");
    }
    return status;
}

gemmrt_status cuda_compute_capability(int32_t ordinal, int *capability)
{
    CUdevice handle = 0;
    device_attributes attributes = {0};
    gemmrt_status status = read_attributes(ordinal, &handle, &attributes);
    *capability = (attributes.major * 10) + attributes.minor;
    return status;
}

/* The driver does not report tensor-core rates. They are known here for A100 and Hopper. */
static void set_peak_rates(const device_attributes *attributes, gemmrt_device_info *info)
{
    const double hopper_tensor_ghz = 1.83; /* its rated peak is below the fastest clock */
    double ghz = attributes->clock_khz * 1e-6;
    if (attributes->major == 8 && attributes->minor == 0) {
        info->peak_f16_tflops = 2.048 * attributes->multiprocessors * ghz;
    } else if (attributes->major == 9) {
        /* The H20 has a quarter of the tensor throughput in each multiprocessor. */
        int quartered = strstr(info->name, " H20") != NULL && strstr(info->name, " H200") == NULL;
        info->peak_f16_tflops = (quartered ? 1.024 : 4.096) * attributes->multiprocessors *
                                (ghz < hopper_tensor_ghz ? ghz : hopper_tensor_ghz);
        info->peak_fp8_tflops = 2.0 * info->peak_f16_tflops;
    }
    info->peak_gb_per_second =
        2.0 * attributes->memory_clock_khz * 1e-6 * attributes->memory_bus_bits / 8.0;
}

gemmrt_status cuda_describe_device(int32_t ordinal, gemmrt_device_info *info)
{
    CUdevice handle = 0;
    device_attributes attributes = {0};
    size_t memory_bytes = 0;
    gemmrt_status status = read_attributes(ordinal, &handle, &attributes);
    if (status == GEMMRT_OK) {
        status = cuda_check(cuda.DeviceGetName(info->name, sizeof info->name - 1, handle),
                            "reading the GPU's name");
    }
    if (status == GEMMRT_OK) {
        status = cuda_check(cuda.DeviceTotalMem(&memory_bytes, handle), "reading the memory size");
    }
    if (status != GEMMRT_OK) {
        return status;
    }
    int capability = (attributes.major * 10) + attributes.minor;
    (void)snprintf(info->architecture, sizeof info->architecture, "sm_%d", capability);
    info->platform = GEMMRT_PLATFORM_CUDA;
    info->ordinal = ordinal;
    info->compute_units = attributes.multiprocessors;
    info->native_fp8 = capability >= 89 ? GEMMRT_F8_E4M3FN : GEMMRT_DTYPE_NONE;
    info->preferred_packing = GEMMRT_STRIDED;
    info->shared_memory_bytes = (uint32_t)attributes.shared_memory_bytes;
    info->memory_bytes = memory_bytes;
    kit_set_last_cache(info, (uint64_t)attributes.l2_bytes);
    set_peak_rates(&attributes, info);
    return GEMMRT_OK;
}
