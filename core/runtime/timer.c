/* Timers: the plugin's, or the host's clock around a stream. */
#include "runtime.h"

#include <stdlib.h>
#include <time.h>

struct gemmrt_timer {
    gemmrt_device *device;
    gemmrt_plugin_timer *handle;
    gemmrt_enqueue_fn enqueue;
    void *context;
    gemmrt_stream stream;
};

gemmrt_status gemmrt_timer_create(gemmrt_device *device, gemmrt_enqueue_fn enqueue, void *context,
                                  gemmrt_timer **timer)
{
    TRY(require(timer, "timer"));
    *timer = NULL;
    TRY(require(device, "device"));
    if (!enqueue) {
        return FAIL(GEMMRT_INVALID, "enqueue is NULL");
    }
    gemmrt_timer *created = malloc(sizeof *created);
    if (!created) {
        return FAIL_NO_MEMORY();
    }
    *created = (gemmrt_timer){.device = device, .enqueue = enqueue, .context = context};
    gemmrt_status status = device->table->timer_create
                               ? CALL_PLUGIN(device->table, timer_create, device->handle, enqueue,
                                             context, &created->handle)
                               : gemmrt_stream_create(device, &created->stream);
    if (status != GEMMRT_OK) {
        free(created);
        return status;
    }
    *timer = created;
    return GEMMRT_OK;
}

static int64_t now_in_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

gemmrt_status gemmrt_timer_run(gemmrt_timer *timer, double *microseconds)
{
    TRY(require(timer, "timer"));
    TRY(require(microseconds, "microseconds"));
    if (timer->device->table->timer_run) {
        return CALL_PLUGIN(timer->device->table, timer_run, timer->handle, microseconds);
    }
    int64_t start = now_in_nanoseconds();
    TRY(timer->enqueue(timer->context, timer->stream));
    TRY(gemmrt_stream_wait(timer->device, timer->stream));
    *microseconds = (double)(now_in_nanoseconds() - start) / 1e3;
    return GEMMRT_OK;
}

void gemmrt_timer_destroy(gemmrt_timer *timer)
{
    if (!timer) {
        return;
    }
    if (timer->device->table->timer_destroy) {
        timer->device->table->timer_destroy(timer->handle);
    }
    gemmrt_stream_destroy(timer->device, timer->stream);
    free(timer);
}
