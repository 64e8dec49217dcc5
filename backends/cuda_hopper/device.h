/* An open Hopper GPU, and how operations load and launch their kernels on it. */
#ifndef GEMMRT_HOPPER_DEVICE_H
#define GEMMRT_HOPPER_DEVICE_H

#include "cuda_common/cuda_device.h"
#include "cuda_hopper/arch.h"

struct gemmrt_plugin_device {
    kit_device base;
    hopper_facts facts;
};

/* The plugin's devices are the node's Hopper GPUs, in the driver's order. */
gemmrt_status hopper_count_devices(int32_t *count);
gemmrt_status hopper_describe_device(int32_t index, gemmrt_device_info *info);
gemmrt_status hopper_open_device(gemmrt_plugin_device *device);

/* The build embeds kernels/OPERATION/NAME.cu as the array NAME_cubin. */
gemmrt_status hopper_load_kernel(gemmrt_plugin_device *device, const void *cubin,
                                 const char *symbol, int dynamic_shared_bytes,
                                 CUfunction *function);

/* Completes the device's facts, from a kernel that may take all of an SM's shared memory. */
gemmrt_status hopper_count_resident_clusters(gemmrt_plugin_device *device, CUfunction function,
                                             unsigned threads);

typedef struct hopper_grid {
    CUfunction function;
    unsigned ctas;
    unsigned threads;
    unsigned cluster_size; /* 0 or 1 for none */
    unsigned shared_bytes;
    bool always_overlaps;
    bool never_overlaps; /* for a kernel that does not wait */
    unsigned ctas_y;     /* 0 or 1 for a grid of one axis */
    unsigned ctas_z;
} hopper_grid;

/* How a launch follows the one before it. */
typedef struct hopper_order {
    bool overlaps; /* as a dependent launch, whose kernel must wait for that one by itself */
    bool captured;
} hopper_order;

/* A dependent launch only costs time behind a kernel that does not let it start early, so unless
 * `always_overlaps` is set, a launch that is captured behind someone else's is a plain one. */
hopper_order hopper_find_order(const hopper_grid *grid, gemmrt_stream stream);

gemmrt_status hopper_launch_as(const hopper_grid *grid, hopper_order order, gemmrt_stream stream,
                               void **parameters);

static inline gemmrt_status hopper_launch(const hopper_grid *grid, gemmrt_stream stream,
                                          void **parameters)
{
    return hopper_launch_as(grid, hopper_find_order(grid, stream), stream, parameters);
}

#endif
