/* hip_cdna3: the table of operations. Each stands at the end of its folder's launch.c. */
#include "hip_cdna3/linear/plan.h"

extern const kit_operation gemm_operation, quantize_operation, linear_operation, moe_operation;

const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host)
{
    static const kit_backend backend = {
        .name = "hip_cdna3",
        .priority = GEMMRT_PRIORITY_NATIVE,
        .driver = &hip_kit_driver,
        .operations = {&gemm_operation, &quantize_operation, &kit_composed_linear,
                       &linear_operation, &moe_operation},
        .device_bytes = sizeof(gemmrt_plugin_device),
        .x_scale_row_multiple = 1, /* adjacent lanes load those of adjacent rows */
        .wants_one_launch = linear_wants_one_launch,
        .count_devices = cdna3_count_devices,
        .describe_device = cdna3_describe_device,
        .open = cdna3_open_device,
    };
    return kit_start(host, &backend);
}
