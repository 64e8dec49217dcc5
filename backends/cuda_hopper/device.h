/* An open Hopper GPU: its context, its loaded kernels and the facts that planning needs. */
#ifndef GEMMRT_HOPPER_DEVICE_H
#define GEMMRT_HOPPER_DEVICE_H

#include "cuda_common/cuda_device.h"
#include "cuda_hopper/gemm/config.h"
#include "cuda_hopper/quantize/plan.h"

enum { MODULE_HALF, MODULE_FP8, MODULE_GENERAL, MODULE_QUANTIZE, MODULE_COUNT };

struct gemmrt_plugin_device {
    cuda_device gpu;
    hopper_facts facts;
    CUmodule modules[MODULE_COUNT];
    CUfunction gemm_functions[GEMM_KERNEL_COUNT];
    quantize_kernels quantize;
};

/* The plugin's devices are the node's Hopper GPUs, in the driver's order. */
gemmrt_status hopper_count_devices(int32_t *count);
gemmrt_status hopper_describe_device(int32_t index, gemmrt_device_info *info);
gemmrt_status hopper_open_device(int32_t index, gemmrt_plugin_device **device);
void hopper_close_device(gemmrt_plugin_device *device);

#endif
