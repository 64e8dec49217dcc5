/* Allocation, copies and memset. */
#include "runtime/state.h"

static allocation *user_block(const void *pointer, size_t size)
{
    allocation *block = memory_find((uintptr_t)pointer, size);
    return block && !block->internal ? block : NULL;
}

static size_t offset_in(const allocation *block, const void *pointer)
{
    return (uintptr_t)pointer - block->address;
}

static hipError_t allocate(void **memory, size_t size)
{
    hipError_t error = memory ? forbid_capture() : hipErrorInvalidValue;
    if (error) {
        return error;
    }
    *memory = NULL;
    if (size == 0) {
        return hipSuccess;
    }
    bool fits = size <= DEVICE_MEMORY_BYTES - runtime.allocated_bytes;
    const allocation *block = fits ? memory_allocate(size) : NULL;
    if (!block) {
        return hipErrorOutOfMemory;
    }
    runtime.allocation_count++;
    runtime.allocated_bytes += size;
    *memory = (void *)(uintptr_t)block->address;
    return hipSuccess;
}

static hipError_t release(void *memory)
{
    hipError_t error = forbid_capture();
    if (error || !memory) {
        return error;
    }
    allocation *block = user_block(memory, 1);
    if (!block || offset_in(block, memory) != 0) {
        return hipErrorInvalidValue;
    }
    runtime.allocation_count--;
    runtime.allocated_bytes -= block->size;
    memory_free(block);
    return hipSuccess;
}

static bool is_valid_side(const void *pointer, size_t size, bool on_device, hipMemcpyKind kind)
{
    bool is_device = is_device_address((uintptr_t)pointer);
    return pointer && (kind == hipMemcpyDefault || is_device == on_device) &&
           (!is_device || user_block(pointer, size));
}

static hipError_t run_copy(const command *copy)
{
    hipMemcpyKind kind = (hipMemcpyKind)copy->value;
    bool device_to_device = kind == hipMemcpyDeviceToDevice;
    if (copy->size == 0) {
        return hipSuccess;
    }
    if (!is_valid_side(copy->to, copy->size, device_to_device || kind == hipMemcpyHostToDevice,
                       kind) ||
        !is_valid_side(copy->from, copy->size, device_to_device || kind == hipMemcpyDeviceToHost,
                       kind)) {
        return hipErrorInvalidValue;
    }
    allocation *to = user_block(copy->to, copy->size);
    allocation *from = user_block(copy->from, copy->size);
    if (to && from) {
        memory_copy(to, offset_in(to, copy->to), from, offset_in(from, copy->from), copy->size);
    } else if (to) {
        memory_write(to, offset_in(to, copy->to), copy->size, copy->from);
    } else if (from) {
        memory_read(from, offset_in(from, copy->from), copy->size, copy->to, NULL);
    } else {
        memmove(copy->to, copy->from, copy->size);
    }
    return hipSuccess;
}

static hipError_t run_fill(const command *fill)
{
    allocation *block = user_block(fill->to, fill->size);
    if (block) {
        memory_fill(block, offset_in(block, fill->to), fill->size, (uint8_t)fill->value);
    }
    return block || fill->size == 0 ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipMalloc(void **memory, size_t size)
{
    HIP_CALL(allocate(memory, size));
}

hipError_t hipFree(void *memory)
{
    HIP_CALL(release(memory));
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind)
{
    command copy = {run_copy, to, from, size, (int)kind, NULL};
    HIP_CALL(forbid_capture() ? hipErrorStreamCaptureUnsupported : enqueue(NULL, &copy));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, void *stream)
{
    command copy = {run_copy, to, from, size, (int)kind, NULL};
    HIP_CALL(enqueue(stream, &copy));
}

hipError_t hipMemsetAsync(void *memory, int value, size_t size, void *stream)
{
    command fill = {run_fill, .to = memory, .size = size, .value = value};
    HIP_CALL(enqueue(stream, &fill));
}
