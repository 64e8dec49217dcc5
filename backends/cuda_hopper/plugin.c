/* cuda_hopper: the table of operations. Each stands at the end of a file in its folder. */
#include "cuda_hopper/device.h"

extern const kit_operation gemm_operation, quantize_operation, linear_operation,
    parted_linear_operation, moe_operation;

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const kit_backend backend = {
        .name = "cuda_hopper",
        .priority = GEMMRT_PRIORITY_NATIVE,
        .driver = &cuda_kit_driver,
        .operations = {&gemm_operation, &quantize_operation, &kit_composed_linear,
                       &parted_linear_operation, &linear_operation, &moe_operation},
        .device_bytes = sizeof(gemmrt_plugin_device),
        .x_scale_row_multiple = 4,          /* the GEMM copies them 16 bytes at a time */
        .composed_start_microseconds = 0.6, /* beyond what the estimate of the GEMM has */
        .count_devices = hopper_count_devices,
        .describe_device = hopper_describe_device,
        .open = hopper_open_device,
    };
    return kit_start(host, &backend);
}
