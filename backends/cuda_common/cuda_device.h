/* What the CUDA plugins share: the driver, a device's primary context, and the vtable slots for
 * memory, streams and timing. */
#ifndef GEMMRT_CUDA_COMMON_CUDA_DEVICE_H
#define GEMMRT_CUDA_COMMON_CUDA_DEVICE_H

#include <gemmrt/plugin.h>

#include "cuda_common/cuda_driver.h"

/* The first member of each CUDA plugin's gemmrt_plugin_device. */
typedef struct cuda_device {
    CUdevice handle;
    CUcontext context;
} cuda_device;

/* Set by the plugin's entry point, before anything else here is used. */
extern const gemmrt_host *cuda_host;

/* Loads and starts the driver, once. Fails with the reason if there is no GPU. */
gemmrt_status cuda_count_devices(int32_t *count);

/* As major * 10 + minor: 90 for Hopper. */
gemmrt_status cuda_compute_capability(int32_t ordinal, int *capability);

gemmrt_status cuda_describe_device(int32_t ordinal, gemmrt_device_info *info);
gemmrt_status cuda_device_open(int32_t ordinal, cuda_device *device);
void cuda_device_close(cuda_device *device);

/* Makes the device's context current. `previous` is for cuda_leave, which restores the caller's. */
gemmrt_status cuda_enter(const cuda_device *device, CUcontext *previous);
void cuda_leave(const cuda_device *device, CUcontext previous);

/* GEMMRT_OK for CUDA_SUCCESS; else fails with the matching status and "<doing>: <driver's words>".
 */
gemmrt_status cuda_check(CUresult result, const char *doing);

gemmrt_status cuda_alloc(gemmrt_plugin_device *device, size_t bytes, void **memory);
void cuda_free(gemmrt_plugin_device *device, void *memory);
gemmrt_status cuda_copy(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                        gemmrt_copy_kind kind, gemmrt_stream stream);
gemmrt_status cuda_fill(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                        gemmrt_stream stream);
gemmrt_status cuda_stream_create(gemmrt_plugin_device *device, gemmrt_stream *stream);
void cuda_stream_destroy(gemmrt_plugin_device *device, gemmrt_stream stream);
gemmrt_status cuda_stream_wait(gemmrt_plugin_device *device, gemmrt_stream stream);
gemmrt_status cuda_timer_create(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                void *context, gemmrt_plugin_timer **timer);
gemmrt_status cuda_timer_run(gemmrt_plugin_timer *timer, double *microseconds);
void cuda_timer_destroy(gemmrt_plugin_timer *timer);

/* For a gemmrt_plugin's initialiser. */
#define CUDA_SHARED_SLOTS                                                                          \
    .alloc = cuda_alloc, .free = cuda_free, .copy = cuda_copy, .fill = cuda_fill,                  \
    .stream_create = cuda_stream_create, .stream_destroy = cuda_stream_destroy,                    \
    .stream_wait = cuda_stream_wait, .timer_create = cuda_timer_create,                            \
    .timer_run = cuda_timer_run, .timer_destroy = cuda_timer_destroy

#endif
