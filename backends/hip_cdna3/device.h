/* An open gfx942 device, and how operations load and launch their kernels on it. */
#ifndef GEMMRT_HIP_CDNA3_DEVICE_H
#define GEMMRT_HIP_CDNA3_DEVICE_H

#include "hip_common/hip_runtime.h"

struct gemmrt_plugin_device {
    kit_device base;
    int xcds; /* dies, each with its own L2 cache */
};

gemmrt_status cdna3_count_devices(int32_t *count);
gemmrt_status cdna3_describe_device(int32_t index, gemmrt_device_info *info);
gemmrt_status cdna3_open_device(gemmrt_plugin_device *device);

/* A row of an operation's table of kernels. */
typedef struct cdna3_kernel {
    const char *name; /* its symbol, and its name in plans */
    int waves;
    int residents; /* workgroups that fit on a compute unit */
    /* These mean what the operation says. */
    int family;
    gemmrt_dtype input;
    int tile_m;
    int tile_n;
    bool fine_scales;
} cdna3_kernel;

/* The build embeds kernels/OPERATION/NAME.hip as the array NAME_code, for kit_load_kernel. `params`
 * is the kernel's one argument. */
gemmrt_status cdna3_launch(const cdna3_kernel *kernel, hip_function function, uint32_t workgroups,
                           void *params, gemmrt_stream stream);

#endif
