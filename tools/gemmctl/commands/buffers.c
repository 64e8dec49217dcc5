#include "buffers.h"

void *add_buffer(buffers *held, const void *host, int64_t bytes)
{
    void **memory = &held->memory[held->count++];
    if (held->status == GEMMRT_OK) {
        held->status = gemmrt_alloc(held->owner->handle, (size_t)bytes, memory);
    }
    if (held->status == GEMMRT_OK && host != NULL && bytes > 0) {
        held->status = gemmrt_copy(held->owner->handle, *memory, host, (size_t)bytes,
                                   GEMMRT_HOST_TO_DEVICE, NULL);
    }
    return *memory;
}

void *download(buffers *held, const void *memory, int64_t bytes)
{
    void *host = allocate(held->status == GEMMRT_OK ? (size_t)bytes : 0, 1);
    if (held->status == GEMMRT_OK && bytes > 0) {
        held->status = gemmrt_copy(held->owner->handle, host, memory, (size_t)bytes,
                                   GEMMRT_DEVICE_TO_HOST, NULL);
    }
    return host;
}

outcome release_buffers(buffers *held)
{
    outcome result = outcome_of(held->status, held->owner->facts->id);
    for (size_t i = 0; i < held->count; i++) {
        gemmrt_free(held->owner->handle, held->memory[i]);
    }
    return result;
}
