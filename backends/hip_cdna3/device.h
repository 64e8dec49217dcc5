/* Devices, with the vtable slots that need no plan. */
#ifndef GEMMRT_HIP_CDNA3_DEVICE_H
#define GEMMRT_HIP_CDNA3_DEVICE_H

#include "hip_runtime.h"
#include "kernel_table.h"

struct gemmrt_plugin_device {
    int ordinal;
    int compute_units;
    int xcds; /* dies, each with its own L2 cache */
    hip_module module;
    hip_function functions[KERNEL_COUNT];
};

gemmrt_status cdna3_count_devices(int32_t *count);
gemmrt_status cdna3_describe_device(int32_t index, gemmrt_device_info *info);
gemmrt_status cdna3_open_device(int32_t index, gemmrt_plugin_device **device);
void cdna3_close_device(gemmrt_plugin_device *device);

/* `params` is the kernel's argument, which begins with its schedule. */
gemmrt_status cdna3_launch(const gemmrt_plugin_device *device, const cdna3_kernel *kernel,
                           void *params, gemmrt_stream stream);

gemmrt_status cdna3_alloc(gemmrt_plugin_device *device, size_t bytes, void **memory);
void cdna3_free(gemmrt_plugin_device *device, void *memory);
gemmrt_status cdna3_copy(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                         gemmrt_copy_kind kind, gemmrt_stream stream);
gemmrt_status cdna3_fill(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                         gemmrt_stream stream);
gemmrt_status cdna3_stream_create(gemmrt_plugin_device *device, gemmrt_stream *stream);
void cdna3_stream_destroy(gemmrt_plugin_device *device, gemmrt_stream stream);
gemmrt_status cdna3_stream_wait(gemmrt_plugin_device *device, gemmrt_stream stream);

gemmrt_status cdna3_timer_create(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                 void *context, gemmrt_plugin_timer **timer);
gemmrt_status cdna3_timer_run(gemmrt_plugin_timer *timer, double *microseconds);
void cdna3_timer_destroy(gemmrt_plugin_timer *timer);

#endif
