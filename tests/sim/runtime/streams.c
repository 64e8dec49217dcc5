/* Streams, capture and graphs. A stream that is not capturing runs its work at once. */
#include "runtime/state.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    object header;
    command *commands;
    size_t count;
} command_graph;

typedef struct {
    object header;
    command_graph *capture;
    int mode;
    pthread_t thread;
    bool spoiled;
} work_stream;

static hipError_t append(command_graph *graph, const command *work)
{
    command *grown = realloc(graph->commands, (graph->count + 1) * sizeof *grown);
    if (!grown) {
        return hipErrorOutOfMemory;
    }
    graph->commands = grown;
    command copy = *work;
    if (work->launch) {
        copy.launch = malloc(sizeof *copy.launch);
        if (!copy.launch) {
            return hipErrorOutOfMemory;
        }
        *copy.launch = *work->launch;
    }
    graph->commands[graph->count++] = copy;
    return hipSuccess;
}

static hipError_t destroy_graph(void *handle, object_kind kind)
{
    command_graph *graph = find_object(handle, kind);
    if (!graph) {
        return hipErrorInvalidValue;
    }
    for (size_t i = 0; i < graph->count; i++) {
        free(graph->commands[i].launch);
    }
    free(graph->commands);
    destroy_object(graph);
    return hipSuccess;
}

int stream_device(const void *stream)
{
    const object *found = find_object(stream, STREAM);
    return found ? found->device : stream ? -1 : current_device;
}

hipError_t enqueue(void *stream, const command *work)
{
    work_stream *found = find_object(stream, STREAM);
    if (stream && !found) {
        return hipErrorInvalidHandle;
    }
    if (found && found->capture) {
        return found->spoiled ? hipErrorStreamCaptureInvalidated : append(found->capture, work);
    }
    return fault_status() ? fault_status() : work->run(work);
}

hipError_t forbid_capture(void)
{
    hipError_t error = hipSuccess;
    for (object *live = live_objects; live; live = live->next) {
        work_stream *stream = live->kind == STREAM ? (work_stream *)live : NULL;
        if (stream && stream->capture && stream->mode != hipStreamCaptureModeRelaxed &&
            (stream->mode == hipStreamCaptureModeGlobal ||
             pthread_equal(stream->thread, pthread_self()))) {
            stream->spoiled = true;
            error = hipErrorStreamCaptureUnsupported;
        }
    }
    return error;
}

static hipError_t create_stream(void **handle)
{
    if (!handle) {
        return hipErrorInvalidValue;
    }
    *handle = create_object(STREAM, sizeof(work_stream));
    return *handle ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t destroy_stream(work_stream *stream)
{
    if (!stream) {
        return hipErrorInvalidHandle;
    }
    destroy_graph(stream->capture, GRAPH);
    destroy_object(stream);
    return hipSuccess;
}

static hipError_t synchronize(void *handle)
{
    work_stream *stream = find_object(handle, STREAM);
    if (stream && stream->capture) {
        stream->spoiled = true;
        return hipErrorStreamCaptureUnsupported;
    }
    return handle && !stream ? hipErrorInvalidHandle : fault_status();
}

static hipError_t begin_capture(void *handle, int mode)
{
    work_stream *stream = find_object(handle, STREAM);
    if (!stream) {
        return handle ? hipErrorInvalidHandle : hipErrorStreamCaptureUnsupported;
    }
    if (stream->capture) {
        return hipErrorIllegalState;
    }
    stream->capture = create_object(GRAPH, sizeof *stream->capture);
    stream->mode = mode;
    stream->thread = pthread_self();
    stream->spoiled = false;
    return stream->capture ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t end_capture(work_stream *stream, void **graph)
{
    if (!stream || !stream->capture || !graph) {
        return graph ? hipErrorIllegalState : hipErrorInvalidValue;
    }
    *graph = stream->spoiled ? NULL : stream->capture;
    if (stream->spoiled) {
        destroy_graph(stream->capture, GRAPH);
    }
    stream->capture = NULL;
    return *graph ? hipSuccess : hipErrorStreamCaptureInvalidated;
}

static hipError_t instantiate(void **handle, const command_graph *graph)
{
    if (!handle || !graph) {
        return hipErrorInvalidValue;
    }
    command_graph *executable = create_object(GRAPH_EXECUTABLE, sizeof *executable);
    hipError_t error = executable ? hipSuccess : hipErrorOutOfMemory;
    for (size_t i = 0; !error && i < graph->count; i++) {
        error = append(executable, &graph->commands[i]);
    }
    if (error) {
        destroy_graph(executable, GRAPH_EXECUTABLE);
    } else {
        *handle = executable;
    }
    return error;
}

static hipError_t replay(const command_graph *executable, void *stream)
{
    hipError_t error = executable ? fault_status() : hipErrorInvalidValue;
    for (size_t i = 0; !error && !fault_status() && i < executable->count; i++) {
        error = enqueue(stream, &executable->commands[i]);
    }
    return error;
}

hipError_t hipDeviceSynchronize(void)
{
    HIP_CALL(forbid_capture() ? hipErrorStreamCaptureUnsupported : fault_status());
}

hipError_t hipStreamCreateWithFlags(void **stream, unsigned flags)
{
    HIP_CALL(flags > 1 ? hipErrorInvalidValue : create_stream(stream));
}

hipError_t hipStreamDestroy(void *stream)
{
    HIP_CALL(destroy_stream(find_object(stream, STREAM)));
}

hipError_t hipStreamSynchronize(void *stream)
{
    HIP_CALL(synchronize(stream));
}

hipError_t hipStreamBeginCapture(void *stream, int mode)
{
    HIP_CALL(begin_capture(stream, mode));
}

hipError_t hipStreamEndCapture(void *stream, void **graph)
{
    HIP_CALL(end_capture(find_object(stream, STREAM), graph));
}

hipError_t hipGraphInstantiateWithFlags(void **executable, void *graph, unsigned long long flags)
{
    HIP_CALL(flags ? hipErrorInvalidValue : instantiate(executable, find_object(graph, GRAPH)));
}

hipError_t hipGraphLaunch(void *executable, void *stream)
{
    HIP_CALL(replay(find_object(executable, GRAPH_EXECUTABLE), stream));
}

hipError_t hipGraphDestroy(void *graph)
{
    HIP_CALL(destroy_graph(graph, GRAPH));
}

hipError_t hipGraphExecDestroy(void *executable)
{
    HIP_CALL(destroy_graph(executable, GRAPH_EXECUTABLE));
}
