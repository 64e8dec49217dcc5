/* The vtable slots for timing: a captured graph, replayed between two events. */
#include "cuda_common/cuda_device.h"

#include <stdlib.h>

struct gemmrt_plugin_timer {
    const cuda_device *device;
    CUstream stream;
    CUevent start;
    CUevent stop;
    CUgraphExec graph;
};

static CUresult create_stream_and_events(gemmrt_plugin_timer *timer)
{
    CUresult result = cuda.StreamCreate(&timer->stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS) {
        result = cuda.EventCreate(&timer->start, CU_EVENT_DEFAULT);
    }
    if (result == CUDA_SUCCESS) {
        result = cuda.EventCreate(&timer->stop, CU_EVENT_DEFAULT);
    }
    return result;
}

static gemmrt_status capture(gemmrt_plugin_timer *timer, gemmrt_enqueue_fn enqueue, void *context)
{
    gemmrt_status status =
        cuda_check(cuda.StreamBeginCapture(timer->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                   "starting a graph capture");
    if (status != GEMMRT_OK) {
        return status;
    }
    status = enqueue(context, timer->stream);

    /* The capture ends even after a failure, whose message is the one to keep. */
    CUgraph graph = NULL;
    CUresult result = cuda.StreamEndCapture(timer->stream, &graph);
    if (status == GEMMRT_OK) {
        status = cuda_check(result, "capturing a graph");
    }
    if (status == GEMMRT_OK) {
        status = cuda_check(cuda.GraphInstantiateWithFlags(&timer->graph, graph, 0),
                            "instantiating a graph");
    }
    if (graph != NULL) {
        cuda.GraphDestroy(graph);
    }
    return status;
}

gemmrt_status cuda_timer_create(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                void *context, gemmrt_plugin_timer **timer)
{
    gemmrt_plugin_timer *created = calloc(1, sizeof *created);
    if (created == NULL) {
        return cuda_host->fail(GEMMRT_OUT_OF_MEMORY, "no host memory for a timer");
    }
    created->device = (const cuda_device *)device;
    CUcontext previous = NULL;
    gemmrt_status status = cuda_enter(created->device, &previous);
    if (status == GEMMRT_OK) {
        status = cuda_check(create_stream_and_events(created), "creating a timer");
        if (status == GEMMRT_OK) {
            status = capture(created, enqueue, context);
        }
        cuda_leave(created->device, previous);
    }
    if (status != GEMMRT_OK) {
        cuda_timer_destroy(created);
        return status;
    }
    *timer = created;
    return GEMMRT_OK;
}

static CUresult replay(const gemmrt_plugin_timer *timer, float *milliseconds)
{
    CUresult result = cuda.EventRecord(timer->start, timer->stream);
    if (result == CUDA_SUCCESS) {
        result = cuda.GraphLaunch(timer->graph, timer->stream);
    }
    if (result == CUDA_SUCCESS) {
        result = cuda.EventRecord(timer->stop, timer->stream);
    }
    if (result == CUDA_SUCCESS) {
        result = cuda.StreamSynchronize(timer->stream);
    }
    if (result == CUDA_SUCCESS) {
        result = cuda.EventElapsedTime(milliseconds, timer->start, timer->stop);
    }
    return result;
}

gemmrt_status cuda_timer_run(gemmrt_plugin_timer *timer, double *microseconds)
{
    CUcontext previous = NULL;
    gemmrt_status status = cuda_enter(timer->device, &previous);
    if (status == GEMMRT_OK) {
        float milliseconds = 0.0F;
        status = cuda_check(replay(timer, &milliseconds), "replaying a graph");
        *microseconds = 1000.0 * milliseconds;
        cuda_leave(timer->device, previous);
    }
    return status;
}

void cuda_timer_destroy(gemmrt_plugin_timer *timer)
{
    CUcontext previous = NULL;
    if (cuda_enter(timer->device, &previous) == GEMMRT_OK) {
        if (timer->graph != NULL) {
            cuda.GraphExecDestroy(timer->graph);
        }
        if (timer->stop != NULL) {
            cuda.EventDestroy(timer->stop);
        }
        if (timer->start != NULL) {
            cuda.EventDestroy(timer->start);
        }
        if (timer->stream != NULL) {
            cuda.StreamDestroy(timer->stream);
        }
        cuda_leave(timer->device, previous);
    }
    free(timer);
}
