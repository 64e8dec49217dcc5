/* The vtable slots for memory and streams. */
#include "cuda_common/cuda_device.h"

#include <stdio.h>

/* Evaluates a driver call in the device's context, and sets `status` from it. */
#define CALL_IN_CONTEXT(status, device, call, doing)                                               \
    do {                                                                                           \
        const cuda_device *base = (const cuda_device *)(device);                                   \
        CUcontext previous = NULL;                                                                 \
        (status) = cuda_enter(base, &previous);                                                    \
        if ((status) == GEMMRT_OK) {                                                               \
            (status) = cuda_check(call, doing);                                                    \
            cuda_leave(base, previous);                                                            \
        }                                                                                          \
    } while (0)

gemmrt_status cuda_alloc(gemmrt_plugin_device *device, size_t bytes, void **memory)
{
    char doing[64];
    (void)snprintf(doing, sizeof doing, "allocating %zu bytes of GPU memory", bytes);
    CUdeviceptr address = 0;
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.MemAlloc(&address, bytes), doing);
    *memory = (void *)address;
    return status;
}

void cuda_free(gemmrt_plugin_device *device, void *memory)
{
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.MemFree((CUdeviceptr)memory), "freeing GPU memory");
    (void)status;
}

static CUresult copy(void *to, const void *from, size_t bytes, gemmrt_copy_kind kind,
                     CUstream stream)
{
    if (kind == GEMMRT_DEVICE_TO_DEVICE) {
        return cuda.MemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    }
    CUresult result = kind == GEMMRT_HOST_TO_DEVICE
                          ? cuda.MemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream)
                          : cuda.MemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream);
    return result == CUDA_SUCCESS ? cuda.StreamSynchronize(stream) : result;
}

gemmrt_status cuda_copy(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                        gemmrt_copy_kind kind, gemmrt_stream stream)
{
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, copy(to, from, bytes, kind, stream), "copying memory");
    return status;
}

gemmrt_status cuda_fill(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                        gemmrt_stream stream)
{
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.MemsetD8Async((CUdeviceptr)memory, value, bytes, stream),
                    "filling GPU memory");
    return status;
}

gemmrt_status cuda_stream_create(gemmrt_plugin_device *device, gemmrt_stream *stream)
{
    CUstream created = NULL;
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.StreamCreate(&created, CU_STREAM_NON_BLOCKING),
                    "creating a stream");
    *stream = created;
    return status;
}

void cuda_stream_destroy(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.StreamDestroy(stream), "destroying a stream");
    (void)status;
}

gemmrt_status cuda_stream_wait(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    gemmrt_status status = GEMMRT_OK;
    CALL_IN_CONTEXT(status, device, cuda.StreamSynchronize(stream), "waiting for the stream");
    return status;
}
