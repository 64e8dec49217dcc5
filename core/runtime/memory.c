/* Memory and streams: the plugin's, or the C library's for a host plugin that has none. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#define MEMORY_ALIGNMENT 256

gemmrt_status gemmrt_alloc(gemmrt_device *device, size_t bytes, void **memory)
{
    TRY(require(memory, "memory"));
    *memory = NULL;
    TRY(require(device, "device"));
    if (bytes == 0) {
        return GEMMRT_OK;
    }
    if (device->table->alloc) {
        return CALL_PLUGIN(device->table, alloc, device->handle, bytes, memory);
    }
    /* An overcommitting system would grant more than it has, and kill the process later. */
    uint64_t capacity = device->info.memory_bytes;
    if ((capacity != 0 && bytes > capacity) ||
        posix_memalign(memory, MEMORY_ALIGNMENT, bytes) != 0) {
        return FAIL(GEMMRT_OUT_OF_MEMORY, "cannot allocate %zu bytes on %s", bytes,
                    device->info.id);
    }
    return GEMMRT_OK;
}

void gemmrt_free(gemmrt_device *device, void *memory)
{
    if (!device || !memory) {
        return;
    }
    if (device->table->free) {
        device->table->free(device->handle, memory);
    } else {
        free(memory);
    }
}

gemmrt_status gemmrt_copy(gemmrt_device *device, void *to, const void *from, size_t bytes,
                          gemmrt_copy_kind kind, gemmrt_stream stream)
{
    TRY(require(device, "device"));
    if (kind < GEMMRT_HOST_TO_DEVICE || kind > GEMMRT_DEVICE_TO_DEVICE) {
        return FAIL(GEMMRT_INVALID, "%d is not a gemmrt_copy_kind", (int)kind);
    }
    if (bytes == 0) {
        return GEMMRT_OK;
    }
    TRY(require(to, "the destination"));
    TRY(require(from, "the source"));
    if (device->table->copy) {
        return CALL_PLUGIN(device->table, copy, device->handle, to, from, bytes, kind, stream);
    }
    memmove(to, from, bytes);
    return GEMMRT_OK;
}

gemmrt_status gemmrt_fill(gemmrt_device *device, void *memory, uint8_t value, size_t bytes,
                          gemmrt_stream stream)
{
    TRY(require(device, "device"));
    if (bytes == 0) {
        return GEMMRT_OK;
    }
    TRY(require(memory, "memory"));
    if (device->table->fill) {
        return CALL_PLUGIN(device->table, fill, device->handle, memory, value, bytes, stream);
    }
    memset(memory, value, bytes);
    return GEMMRT_OK;
}

gemmrt_status gemmrt_stream_create(gemmrt_device *device, gemmrt_stream *stream)
{
    TRY(require((const void *)stream, "stream"));
    *stream = NULL;
    TRY(require(device, "device"));
    if (device->table->stream_create) {
        return CALL_PLUGIN(device->table, stream_create, device->handle, stream);
    }
    /* Work is done when its call returns, so any token but the default stream's will serve. */
    *stream = device;
    return GEMMRT_OK;
}

void gemmrt_stream_destroy(gemmrt_device *device, gemmrt_stream stream)
{
    if (device && stream && device->table->stream_destroy) {
        device->table->stream_destroy(device->handle, stream);
    }
}

gemmrt_status gemmrt_stream_wait(gemmrt_device *device, gemmrt_stream stream)
{
    TRY(require(device, "device"));
    if (device->table->stream_wait) {
        return CALL_PLUGIN(device->table, stream_wait, device->handle, stream);
    }
    return GEMMRT_OK;
}
