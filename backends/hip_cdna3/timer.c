/* The vtable slots for timing: a captured graph, replayed between two events. */
#include "device.h"

#include <stdlib.h>

struct gemmrt_plugin_timer {
    int ordinal;
    hip_stream stream;
    hip_event start;
    hip_event stop;
    hip_graph captured;
    hip_graph_exec graph;
};

static hip_error begin_capture(gemmrt_plugin_timer *timer)
{
    hip_error error = hip.hipEventCreate(&timer->start);
    if (error == HIP_SUCCESS) {
        error = hip.hipEventCreate(&timer->stop);
    }
    if (error == HIP_SUCCESS) {
        error = hip.hipStreamCreateWithFlags(&timer->stream, HIP_STREAM_NON_BLOCKING);
    }
    if (error == HIP_SUCCESS) {
        error = hip.hipStreamBeginCapture(timer->stream, HIP_CAPTURE_THREAD_LOCAL);
    }
    return error;
}

/* The capture ends even if enqueueing failed, and that failure is the one to report. */
static gemmrt_status end_capture(gemmrt_plugin_timer *timer, gemmrt_status enqueued)
{
    hip_error error = hip.hipStreamEndCapture(timer->stream, &timer->captured);
    if (error == HIP_SUCCESS && enqueued == GEMMRT_OK) {
        error = hip.hipGraphInstantiateWithFlags(&timer->graph, timer->captured, 0);
    }
    hip_ignore(error);
    return enqueued != GEMMRT_OK ? enqueued : hip_check(error, "capturing a graph");
}

gemmrt_status cdna3_timer_create(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                 void *context, gemmrt_plugin_timer **timer)
{
    *timer = calloc(1, sizeof **timer);
    if (*timer == NULL) {
        return cdna3_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a timer");
    }
    (*timer)->ordinal = device->ordinal;
    hip_scope scope;
    gemmrt_status status = hip_enter(device->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(begin_capture(*timer), "creating a timer");
        if (status == GEMMRT_OK) {
            status = end_capture(*timer, enqueue(context, (*timer)->stream));
        }
        hip_leave(scope);
    }
    if (status != GEMMRT_OK) {
        cdna3_timer_destroy(*timer);
        *timer = NULL;
    }
    return status;
}

static hip_error replay(const gemmrt_plugin_timer *timer, float *milliseconds)
{
    hip_error error = hip.hipEventRecord(timer->start, timer->stream);
    if (error == HIP_SUCCESS) {
        error = hip.hipGraphLaunch(timer->graph, timer->stream);
    }
    if (error == HIP_SUCCESS) {
        error = hip.hipEventRecord(timer->stop, timer->stream);
    }
    if (error == HIP_SUCCESS) {
        error = hip.hipEventSynchronize(timer->stop);
    }
    if (error == HIP_SUCCESS) {
        error = hip.hipEventElapsedTime(milliseconds, timer->start, timer->stop);
    }
    return error;
}

gemmrt_status cdna3_timer_run(gemmrt_plugin_timer *timer, double *microseconds)
{
    float milliseconds = 0.0F;
    hip_scope scope;
    gemmrt_status status = hip_enter(timer->ordinal, &scope);
    if (status == GEMMRT_OK) {
        status = hip_check(replay(timer, &milliseconds), "replaying a graph");
        hip_leave(scope);
    }
    *microseconds = 1000.0 * milliseconds;
    return status;
}

void cdna3_timer_destroy(gemmrt_plugin_timer *timer)
{
    hip_ignore(timer->graph != NULL ? hip.hipGraphExecDestroy(timer->graph) : HIP_SUCCESS);
    hip_ignore(timer->captured != NULL ? hip.hipGraphDestroy(timer->captured) : HIP_SUCCESS);
    hip_ignore(timer->stream != NULL ? hip.hipStreamDestroy(timer->stream) : HIP_SUCCESS);
    hip_ignore(timer->stop != NULL ? hip.hipEventDestroy(timer->stop) : HIP_SUCCESS);
    hip_ignore(timer->start != NULL ? hip.hipEventDestroy(timer->start) : HIP_SUCCESS);
    free(timer);
}
