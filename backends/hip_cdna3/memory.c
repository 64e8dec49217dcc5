/* The vtable slots for memory and streams. */
#include "device.h"

gemmrt_status cdna3_alloc(gemmrt_plugin_device *device, size_t bytes, void **memory)
{
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(hip.hipMalloc(memory, bytes), "allocating device memory");
        hip_leave(scope);
    }
    return status;
}

void cdna3_free(gemmrt_plugin_device *device, void *memory)
{
    (void)device;
    hip_ignore(hip.hipFree(memory));
}

static const unsigned hip_copy_kinds[] = {
    [GEMMRT_HOST_TO_DEVICE] = HIP_MEMCPY_HOST_TO_DEVICE,
    [GEMMRT_DEVICE_TO_HOST] = HIP_MEMCPY_DEVICE_TO_HOST,
    [GEMMRT_DEVICE_TO_DEVICE] = HIP_MEMCPY_DEVICE_TO_DEVICE,
};

gemmrt_status cdna3_copy(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                         gemmrt_copy_kind kind, gemmrt_stream stream)
{
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        hip_error error = hip.hipMemcpyAsync(to, from, bytes, hip_copy_kinds[kind], stream);
        if (error == HIP_SUCCESS && kind != GEMMRT_DEVICE_TO_DEVICE) {
            error = hip.hipStreamSynchronize(stream);
        }
        status = hip_check(error, "copying");
        hip_leave(scope);
    }
    return status;
}

gemmrt_status cdna3_fill(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                         gemmrt_stream stream)
{
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(hip.hipMemsetAsync(memory, value, bytes, stream), "filling memory");
        hip_leave(scope);
    }
    return status;
}

gemmrt_status cdna3_stream_create(gemmrt_plugin_device *device, gemmrt_stream *stream)
{
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(hip.hipStreamCreateWithFlags(stream, HIP_STREAM_NON_BLOCKING),
                           "creating a stream");
        hip_leave(scope);
    }
    return status;
}

void cdna3_stream_destroy(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    (void)device;
    hip_ignore(hip.hipStreamDestroy(stream));
}

gemmrt_status cdna3_stream_wait(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(hip.hipStreamSynchronize(stream), "waiting for the stream");
        hip_leave(scope);
    }
    return status;
}
