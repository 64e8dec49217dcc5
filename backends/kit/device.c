/* A device's context, kernels, memory and streams. */
#include "kit/device.h"

#include <stdio.h>

const gemmrt_host *_Atomic kit_host;

gemmrt_status kit_no_memory(void)
{
    (void)kit_host->fail(GEMMRT_OUT_OF_MEMORY, "out of host memory");
    return GEMMRT_OUT_OF_MEMORY;
}

gemmrt_status kit_enter(const gemmrt_plugin_device *device, void **previous)
{
    const kit_device *base = (const kit_device *)device;
    if (base->driver == NULL) {
        return GEMMRT_OK;
    }
    int code = base->driver->get_context(previous);
    if (code == 0 && *previous != base->context) {
        code = base->driver->set_context(base->context);
    }
    return base->driver->check(code, "making the GPU current");
}

void kit_leave(const gemmrt_plugin_device *device, void *previous)
{
    const kit_device *base = (const kit_device *)device;
    if (base->driver != NULL && previous != base->context) {
        (void)base->driver->check(base->driver->set_context(previous), NULL);
    }
}

gemmrt_status kit_load_kernel(gemmrt_plugin_device *device, const void *image, const char *symbol,
                              void **function)
{
    kit_device *base = (kit_device *)device;
    const kit_driver *driver = base->driver;
    int i = 0;
    while (i < base->module_count && base->modules[i].image != image) {
        i++;
    }
    if (i == KIT_MAX_MODULES) {
        return kit_host->fail(GEMMRT_UNAVAILABLE, "the plugin has more than %d modules", i);
    }
    if (i == base->module_count) {
        KIT_TRY(driver->check(driver->load(&base->modules[i].handle, image), "loading kernels"));
        base->modules[base->module_count++].image = image;
    }
    return driver->check(driver->get_function(function, base->modules[i].handle, symbol), symbol);
}

#define RETURN_DRIVER_CALL(device, call, doing)                                                    \
    const kit_driver *driver = ((const kit_device *)(device))->driver;                             \
    KIT_RETURN_ON_DEVICE(device, driver->check(driver->call, doing))

static gemmrt_status alloc(gemmrt_plugin_device *device, size_t bytes, void **memory)
{
    char doing[64];
    (void)snprintf(doing, sizeof doing, "allocating %zu bytes of GPU memory", bytes);
    RETURN_DRIVER_CALL(device, alloc(memory, bytes), doing);
}

static gemmrt_status release(gemmrt_plugin_device *device, void *object, bool is_stream)
{
    const kit_driver *driver = ((const kit_device *)device)->driver;
    int (*destroy)(void *) = is_stream ? driver->destroy_stream : driver->free;
    KIT_RETURN_ON_DEVICE(device, driver->check(destroy(object), NULL));
}

static void free_memory(gemmrt_plugin_device *device, void *memory)
{
    (void)release(device, memory, false);
}

static gemmrt_status fill(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                          gemmrt_stream stream)
{
    RETURN_DRIVER_CALL(device, fill(memory, value, bytes, stream), "filling GPU memory");
}

static gemmrt_status stream_create(gemmrt_plugin_device *device, gemmrt_stream *stream)
{
    RETURN_DRIVER_CALL(device, create_stream(stream, KIT_STREAM_NON_BLOCKING), "creating a stream");
}

static void stream_destroy(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    (void)release(device, stream, true);
}

static gemmrt_status stream_wait(gemmrt_plugin_device *device, gemmrt_stream stream)
{
    RETURN_DRIVER_CALL(device, wait(stream), "waiting for the stream");
}

static gemmrt_status enqueue_copy(gemmrt_plugin_device *device, void *to, const void *from,
                                  size_t bytes, gemmrt_copy_kind kind, gemmrt_stream stream)
{
    RETURN_DRIVER_CALL(device, copy(to, from, bytes, kind, stream), "copying memory");
}

static gemmrt_status copy(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                          gemmrt_copy_kind kind, gemmrt_stream stream)
{
    KIT_TRY(enqueue_copy(device, to, from, bytes, kind, stream));
    return kind == GEMMRT_DEVICE_TO_DEVICE ? GEMMRT_OK : stream_wait(device, stream);
}

void kit_add_memory_slots(gemmrt_plugin *plugin)
{
    plugin->alloc = alloc;
    plugin->free = free_memory;
    plugin->copy = copy;
    plugin->fill = fill;
    plugin->stream_create = stream_create;
    plugin->stream_destroy = stream_destroy;
    plugin->stream_wait = stream_wait;
}
