#include "buffer.h"

#include "harness.h"

#include <inttypes.h>
#include <string.h>

enum { GUARD_BYTES = 4096, WORKSPACE_ALIGNMENT = 16 };

/* A larger buffer may not fit the device, and is not read back if it is an input. */
#define LARGE_BYTES (INT64_C(64) << 20)

typedef struct span {
    int64_t begin;
    int64_t end;
} span;

static int64_t span_count(const buffer *memory)
{
    if (memory->bytes == 0) {
        return 0;
    }
    int64_t period = memory->windows.period;
    return period == 0 ? 1 : (memory->bytes + period - 1) / period;
}

/* The first and the last window take in the guard bands. */
static span span_at(const buffer *memory, int64_t index)
{
    int64_t start = index * memory->windows.period;
    return (span){index == 0 ? memory->begin : start,
                  index == span_count(memory) - 1 ? memory->end : start + memory->windows.width};
}

static size_t span_bytes(span part)
{
    return (size_t)(part.end - part.begin);
}

static void free_on_device(void *memory)
{
    gemmrt_free(test_device(), memory);
}

static uint8_t *allocate_on_device(int64_t bytes)
{
    void *allocation = NULL;
    gemmrt_status status = gemmrt_alloc(test_device(), (size_t)bytes, &allocation);
    if (status == GEMMRT_OUT_OF_MEMORY && bytes > LARGE_BYTES) {
        case_skip("the device has too little free memory");
    }
    require(status, "allocating");
    case_defer(free_on_device, allocation);
    return allocation;
}

/* A buffer without images. */
static buffer create_on_device(const char *name, int64_t bytes, int64_t misalignment,
                               uint8_t poison)
{
    buffer memory = {.name = name, .bytes = bytes, .poison = poison};
    if (bytes < 0) {
        case_abort("the layout of %s is invalid", name);
    }
    if (bytes > 0) {
        int64_t guard = options.memcheck ? 0 : GUARD_BYTES;
        memory.begin = -(guard + misalignment);
        memory.end = bytes + guard;
        memory.device = allocate_on_device(memory.end - memory.begin) - memory.begin;
    }
    return memory;
}

buffer buffer_create(const char *name, int64_t bytes, int64_t misalignment, uint8_t poison,
                     buffer_windows windows)
{
    buffer memory = create_on_device(name, bytes, misalignment, poison);
    memory.windows = windows;
    size_t total = (size_t)(memory.end - memory.begin);
    memory.expected = (uint8_t *)case_alloc(total, 1) - memory.begin;
    memory.actual = (uint8_t *)case_alloc(total, 1) - memory.begin;
    for (int64_t index = 0; index < span_count(&memory); index++) {
        span part = span_at(&memory, index);
        memset(memory.expected + part.begin, poison, span_bytes(part));
    }
    return memory;
}

void buffer_copy_expected(const buffer *to, const buffer *from)
{
    for (int64_t index = 0; index < span_count(to); index++) {
        span part = span_at(to, index);
        memcpy(to->expected + part.begin, from->expected + part.begin, span_bytes(part));
    }
}

void buffer_upload(const buffer *memory, gemmrt_stream stream)
{
    for (int64_t index = 0; index < span_count(memory); index++) {
        span part = span_at(memory, index);
        require(gemmrt_copy(test_device(), memory->device + part.begin,
                            memory->expected + part.begin, span_bytes(part), GEMMRT_HOST_TO_DEVICE,
                            stream),
                "copying to the device");
    }
}

void buffer_upload_to(const buffer *to, const buffer *from, gemmrt_stream stream)
{
    buffer source = *from;
    source.device = to->device;
    buffer_upload(&source, stream);
}

void buffer_poison(const buffer *memory, gemmrt_stream stream)
{
    for (int64_t index = 0; index < span_count(memory); index++) {
        span part = span_at(memory, index);
        require(gemmrt_fill(test_device(), memory->device + part.begin, memory->poison,
                            span_bytes(part), stream),
                "filling");
    }
}

void buffer_download(const buffer *memory, gemmrt_stream stream)
{
    for (int64_t index = 0; index < span_count(memory); index++) {
        span part = span_at(memory, index);
        require(gemmrt_copy(test_device(), memory->actual + part.begin, memory->device + part.begin,
                            span_bytes(part), GEMMRT_DEVICE_TO_HOST, stream),
                "copying from the device");
    }
}

bool buffer_matches(const buffer *memory)
{
    for (int64_t index = 0; index < span_count(memory); index++) {
        span part = span_at(memory, index);
        size_t bytes = span_bytes(part);
        if (memcmp(memory->actual + part.begin, memory->expected + part.begin, bytes) != 0) {
            return false;
        }
    }
    return true;
}

int64_t buffer_differences(const buffer *memory, int64_t *first)
{
    if (buffer_matches(memory)) {
        return 0;
    }
    int64_t count = 0;
    for (int64_t index = 0; index < span_count(memory); index++) {
        span part = span_at(memory, index);
        for (int64_t offset = part.begin; offset < part.end; offset++) {
            if (memory->actual[offset] != memory->expected[offset] && count++ == 0) {
                *first = offset;
            }
        }
    }
    return count;
}

bool buffer_check_no_stray_write(const buffer *memory)
{
    int64_t first = 0;
    int64_t count = buffer_differences(memory, &first);
    if (count > 0) {
        case_fail("wrote %" PRId64 " bytes that are not its to write, first at byte %" PRId64
                  " of %s, which has %" PRId64,
                  count, first, memory->name, memory->bytes);
    }
    return count == 0;
}

void buffer_check_unchanged(const buffer *memory)
{
    if (memory->bytes <= LARGE_BYTES) {
        buffer_download(memory, NULL);
        buffer_check_no_stray_write(memory);
    }
}

buffer workspace_create(uint64_t bytes)
{
    return create_on_device("the workspace", (int64_t)bytes, WORKSPACE_ALIGNMENT, 0xFF);
}

void workspace_prepare(buffer *workspace, uint64_t bytes, gemmrt_stream stream)
{
    if (options.memcheck && (int64_t)bytes != workspace->bytes) {
        *workspace = workspace_create(bytes);
    }
    workspace->end += (int64_t)bytes - workspace->bytes;
    workspace->bytes = (int64_t)bytes;
    /* NaN to a sum and -1 to a counter, or else a huge value to both. */
    workspace->poison = workspace->poison == 0xFF ? 0x7E : 0xFF;
    buffer_poison(workspace, stream);
}

void workspace_check_guards(const buffer *workspace, gemmrt_stream stream)
{
    if (workspace->bytes == 0 || options.memcheck) {
        return;
    }
    const span guards[] = {{workspace->begin, 0}, {workspace->bytes, workspace->end}};
    for (size_t side = 0; side < COUNT_OF(guards); side++) {
        uint8_t band[GUARD_BYTES + WORKSPACE_ALIGNMENT];
        size_t bytes = span_bytes(guards[side]);
        require(gemmrt_copy(test_device(), band, workspace->device + guards[side].begin, bytes,
                            GEMMRT_DEVICE_TO_HOST, stream),
                "copying from the device");
        for (size_t index = 0; index < bytes; index++) {
            if (band[index] != workspace->poison) {
                case_fail("wrote at byte %" PRId64 " of a workspace of %" PRId64,
                          guards[side].begin + (int64_t)index, workspace->bytes);
                break;
            }
        }
    }
}

static void destroy_stream(void *stream)
{
    gemmrt_stream_destroy(test_device(), stream);
}

gemmrt_stream case_stream(void)
{
    gemmrt_stream stream = NULL;
    require(gemmrt_stream_create(test_device(), &stream), "creating a stream");
    case_defer(destroy_stream, stream);
    return stream;
}
