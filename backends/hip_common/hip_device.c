#include "hip_common/hip_runtime.h"

#include <stdio.h>
#include <string.h>

static gemmrt_status count_all_devices(int *count)
{
    KIT_TRY(hip_runtime_load());
    /* Without a GPU, hipInit's code depends on the release. */
    hip_error error = hip.hipInit(0);
    error = error != HIP_SUCCESS ? error : hip.hipGetDeviceCount(count);
    if (error == HIP_ERROR_NO_DEVICE || error == HIP_ERROR_INVALID_DEVICE ||
        (error == HIP_SUCCESS && *count == 0)) {
        (void)hip_check(error, NULL);
        return kit_host->fail(GEMMRT_UNAVAILABLE, "the HIP runtime finds no AMD GPU");
    }
    return hip_check(error, "starting the HIP runtime");
}

/* Counts the architecture's devices, and stops at the one of `index`. */
static gemmrt_status scan_devices(const char *architecture, int32_t index, int32_t *count,
                                  int *ordinal, hip_device_properties *properties)
{
    int all = 0;
    *count = 0;
    KIT_TRY(count_all_devices(&all));
    for (*ordinal = 0; *ordinal < all; ++*ordinal) {
        KIT_TRY(hip_check(hip.hipGetDevicePropertiesR0600(properties, *ordinal),
                          "reading a device's properties"));
        properties->architecture[strcspn(properties->architecture, ":")] = '\0';
        if (strcmp(properties->architecture, architecture) != 0) {
            kit_host->log("HIP device %d (%.127s) is %.31s, not %s", *ordinal, properties->name,
                          properties->architecture, architecture);
        } else if ((*count)++ == index) {
            return GEMMRT_OK;
        }
    }
    if (*count == 0) {
        return kit_host->fail(GEMMRT_UNAVAILABLE,
                              "HIP device %d (%.127s) is %.31s; this plugin needs %s", all - 1,
                              properties->name, properties->architecture, architecture);
    }
    return index < 0 ? GEMMRT_OK
                     : kit_host->fail(GEMMRT_UNAVAILABLE, "there is no %s device %d", architecture,
                                      index);
}

gemmrt_status hip_count_devices(const char *architecture, int32_t *count)
{
    return scan_devices(architecture, -1, count, &(int){0}, &(hip_device_properties){0});
}

gemmrt_status hip_describe_device(const char *architecture, int32_t index, gemmrt_device_info *info,
                                  hip_device_properties *properties)
{
    KIT_TRY(scan_devices(architecture, index, &(int32_t){0}, &info->ordinal, properties));
    info->flags = strstr(properties->name, "simulated") != NULL ? GEMMRT_DEVICE_SIMULATED : 0;
    (void)snprintf(info->name, sizeof info->name, "%.127s", properties->name);
    (void)snprintf(info->architecture, sizeof info->architecture, "%s", architecture);
    info->platform = GEMMRT_PLATFORM_ROCM;
    info->compute_units = properties->compute_units;
    info->shared_memory_bytes = (uint32_t)properties->lds_bytes;
    info->memory_bytes = properties->memory_bytes;
    return GEMMRT_OK;
}
