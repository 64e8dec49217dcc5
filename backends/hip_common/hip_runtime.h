/* The HIP runtime and its devices. Nothing here is particular to one architecture. */
#ifndef GEMMRT_HIP_COMMON_HIP_RUNTIME_H
#define GEMMRT_HIP_COMMON_HIP_RUNTIME_H

#include "hip_common/hip_api.h"
#include "kit/backend.h"

/* Both are valid once hip_runtime_load has succeeded. */
extern hip_api hip;
extern kit_driver hip_kit_driver;

/* A failure is not remembered: the process may yet load a runtime of its own. */
gemmrt_status hip_runtime_load(void);
void hip_fill_kit_driver(void);

/* As the `check` of a kit_driver. */
gemmrt_status hip_check(hip_error error, const char *doing);

/* A plugin's devices are those of its architecture, such as "gfx942", among HIP's. */
gemmrt_status hip_count_devices(const char *architecture, int32_t *count);

/* Fills in what HIP reports; the rates follow from `properties` and the architecture. */
gemmrt_status hip_describe_device(const char *architecture, int32_t index, gemmrt_device_info *info,
                                  hip_device_properties *properties);

#endif
