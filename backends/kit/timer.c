/* The vtable slots for timing: a captured graph, replayed between two events. */
#include "kit/device.h"

#include <stdlib.h>

struct gemmrt_plugin_timer {
    const gemmrt_plugin_device *device;
    const kit_driver *driver;
    void *stream;
    void *start;
    void *stop;
    void *graph;
    void *executable;
};

static gemmrt_status capture(gemmrt_plugin_timer *timer, gemmrt_enqueue_fn enqueue, void *context)
{
    const kit_driver *driver = timer->driver;
    int code = driver->create_stream(&timer->stream, KIT_STREAM_NON_BLOCKING);
    code = code != 0 ? code : driver->create_event(&timer->start);
    code = code != 0 ? code : driver->create_event(&timer->stop);
    code = code != 0 ? code : driver->begin_capture(timer->stream, KIT_CAPTURE_THREAD_LOCAL);
    KIT_TRY(driver->check(code, "creating a timer"));

    /* The capture ends even after a failure, whose message is the one to keep. */
    const gemmrt_status enqueued = enqueue(context, timer->stream);
    code = driver->end_capture(timer->stream, &timer->graph);
    if (enqueued != GEMMRT_OK) {
        (void)driver->check(code, NULL);
        return enqueued;
    }
    code = code != 0 ? code : driver->instantiate(&timer->executable, timer->graph, 0);
    return driver->check(code, "capturing a graph");
}

static void release(const kit_driver *driver, int (*destroy)(void *), void *object)
{
    (void)driver->check(object != NULL ? destroy(object) : 0, NULL);
}

static void timer_destroy(gemmrt_plugin_timer *timer)
{
    const kit_driver *driver = timer->driver;
    void *previous = NULL;
    if (kit_enter(timer->device, &previous) == GEMMRT_OK) {
        release(driver, driver->destroy_executable, timer->executable);
        release(driver, driver->destroy_graph, timer->graph);
        release(driver, driver->destroy_event, timer->stop);
        release(driver, driver->destroy_event, timer->start);
        release(driver, driver->destroy_stream, timer->stream);
        kit_leave(timer->device, previous);
    }
    free(timer);
}

static gemmrt_status timer_create(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                  void *context, gemmrt_plugin_timer **timer)
{
    gemmrt_plugin_timer *created = malloc(sizeof *created);
    if (created == NULL) {
        return kit_no_memory();
    }
    *created = (gemmrt_plugin_timer){.device = device, .driver = ((kit_device *)device)->driver};
    void *previous = NULL;
    gemmrt_status status = kit_enter(device, &previous);
    if (status == GEMMRT_OK) {
        status = capture(created, enqueue, context);
        kit_leave(device, previous);
    }
    if (status != GEMMRT_OK) {
        timer_destroy(created);
        return status;
    }
    *timer = created;
    return GEMMRT_OK;
}

static gemmrt_status replay(const gemmrt_plugin_timer *timer, double *microseconds)
{
    const kit_driver *driver = timer->driver;
    float milliseconds = 0.0F;
    int code = driver->record(timer->start, timer->stream);
    code = code != 0 ? code : driver->replay(timer->executable, timer->stream);
    code = code != 0 ? code : driver->record(timer->stop, timer->stream);
    code = code != 0 ? code : driver->wait(timer->stream);
    code = code != 0 ? code : driver->elapsed(&milliseconds, timer->start, timer->stop);
    *microseconds = 1000.0 * milliseconds;
    return driver->check(code, "replaying a graph");
}

static gemmrt_status timer_run(gemmrt_plugin_timer *timer, double *microseconds)
{
    KIT_RETURN_ON_DEVICE(timer->device, replay(timer, microseconds));
}

void kit_add_timer_slots(gemmrt_plugin *plugin)
{
    plugin->timer_create = timer_create;
    plugin->timer_run = timer_run;
    plugin->timer_destroy = timer_destroy;
}
