/* What the CUDA plugins share: the node's GPUs, and the driver as the kit uses it. */
#ifndef GEMMRT_CUDA_COMMON_CUDA_DEVICE_H
#define GEMMRT_CUDA_COMMON_CUDA_DEVICE_H

#include "cuda_common/cuda_driver.h"
#include "kit/backend.h"

/* It works in each GPU's primary context. */
extern const kit_driver cuda_kit_driver;

/* Loads and starts the driver, once. Fails with the reason if there is no GPU. */
gemmrt_status cuda_count_devices(int32_t *count);

/* As major * 10 + minor: 90 for Hopper. */
gemmrt_status cuda_compute_capability(int32_t ordinal, int *capability);

gemmrt_status cuda_describe_device(int32_t ordinal, gemmrt_device_info *info);

#endif
