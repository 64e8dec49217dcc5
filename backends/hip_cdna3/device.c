#include "hip_cdna3/device.h"

#include "common/integer_math.h"
#include "hip_cdna3/kernels/params.h"

static const char architecture[] = "gfx942";

gemmrt_status cdna3_count_devices(int32_t *count)
{
    return hip_count_devices(architecture, count);
}

gemmrt_status cdna3_describe_device(int32_t index, gemmrt_device_info *info)
{
    enum { F16_FLOPS_PER_CYCLE = 2048, HBM3_TRANSFERS_PER_CYCLE = 4 };
    hip_device_properties properties = {0};
    KIT_TRY(hip_describe_device(architecture, index, info, &properties));
    info->native_fp8 = GEMMRT_F8_E4M3FNUZ;
    info->preferred_packing = GEMMRT_SHUFFLED;
    kit_set_last_cache(info, 256 << 20); /* the Infinity Cache, which HIP does not report */
    info->peak_f16_tflops =
        1e-9 * properties.clock_khz * properties.compute_units * F16_FLOPS_PER_CYCLE;
    info->peak_fp8_tflops = 2.0 * info->peak_f16_tflops;
    info->peak_gb_per_second = 1e-6 * properties.memory_clock_khz * HBM3_TRANSFERS_PER_CYCLE *
                               properties.memory_bus_bits / 8;
    return GEMMRT_OK;
}

gemmrt_status cdna3_open_device(gemmrt_plugin_device *device)
{
    const gemmrt_device_info *info = &device->base.info;
    hip_error error = hip.hipDeviceGetAttribute(&device->xcds, HIP_ATTRIBUTE_XCDS, info->ordinal);
    KIT_TRY(error == HIP_ERROR_INVALID_VALUE ? GEMMRT_OK : hip_check(error, "counting the dies"));
    if (hip_check(error, NULL) != GEMMRT_OK || device->xcds < 1) {
        /* HIP 6 does not say. A die has 38 compute units, or 20 in the MI308X; a wrong answer costs
         * only cache locality. */
        int units = info->compute_units;
        device->xcds = (int)max(units / (units % 38 == 0 ? 38 : 20), 1);
    }
    kit_host->log("hip_cdna3: HIP device %d has %d dies", info->ordinal, device->xcds);
    return GEMMRT_OK;
}

gemmrt_status cdna3_launch(const cdna3_kernel *kernel, hip_function function, uint32_t workgroups,
                           void *params, gemmrt_stream stream)
{
    unsigned threads = (unsigned)kernel->waves * CDNA3_WAVE;
    return hip_check(hip.hipModuleLaunchKernel(function, workgroups, 1, 1, threads, 1, 1, 0, stream,
                                               &params, NULL),
                     kernel->name);
}
