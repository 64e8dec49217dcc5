/* The mock's memory, streams, graphs and events. Work is done at once, so a graph replays none. */
#include <stdlib.h>
#include <string.h>

#include "mock_internal.h"

struct CUstream_st {
    bool capturing;
    CUgraphNode last_node; /* a number, never followed */
};

static _Thread_local int strict_captures;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool mock_is_capturing(CUstream stream)
{
    return stream != NULL && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
           stream->capturing;
}

bool mock_capture_forbids_calls(void)
{
    return strict_captures > 0 && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult mock_MemAlloc(CUdeviceptr *address, size_t bytes)
{
    BEGIN_CALL(NEEDS_NO_CAPTURE);
    REQUIRE(bytes > 0);
    void *memory = NULL;
    if (bytes > (size_t)80 << 30 || posix_memalign(&memory, 256, bytes) != 0) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    mock_count_objects(1);
    *address = (CUdeviceptr)memory;
    return CUDA_SUCCESS;
}

CUresult mock_MemFree(CUdeviceptr address)
{
    return mock_destroy_object((void *)address);
}

CUresult mock_MemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)stream;
    memcpy((void *)to, from, bytes);
    return CUDA_SUCCESS;
}

CUresult mock_MemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)stream;
    memcpy(to, (const void *)from, bytes);
    return CUDA_SUCCESS;
}

CUresult mock_MemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)stream;
    memcpy((void *)to, (const void *)from, bytes);
    return CUDA_SUCCESS;
}

CUresult mock_MemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    mock_capture_node(stream);
    memset((void *)to, value, bytes);
    return CUDA_SUCCESS;
}

CUresult mock_StreamCreate(CUstream *stream, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)flags;
    *stream = mock_create_object(sizeof **stream);
    return CUDA_SUCCESS;
}

CUresult mock_StreamDestroy(CUstream stream)
{
    return mock_destroy_object(stream);
}

CUresult mock_StreamSynchronize(CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return mock_is_capturing(stream) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult mock_StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE(stream != NULL && !stream->capturing && mode != CU_STREAM_CAPTURE_MODE_RELAXED);
    stream->capturing = true;
    stream->last_node = NULL;
    strict_captures++;
    return CUDA_SUCCESS;
}

void mock_capture_node(CUstream stream)
{
    static _Thread_local uintptr_t nodes;
    if (mock_is_capturing(stream)) {
        stream->last_node = (CUgraphNode)++nodes;
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature */
CUresult mock_StreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *count)
{
    REQUIRE(id == NULL && graph == NULL);
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (mock_is_capturing(stream)) {
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
        *nodes = &stream->last_node;
        *count = stream->last_node != NULL;
    }
    return CUDA_SUCCESS;
}

CUresult mock_StreamEndCapture(CUstream stream, CUgraph *graph)
{
    REQUIRE(mock_is_capturing(stream));
    stream->capturing = false;
    strict_captures--;
    *graph = NULL;
    BEGIN_CALL(NEEDS_CONTEXT);
    *graph = mock_create_object(1);
    return CUDA_SUCCESS;
}

CUresult mock_ThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult mock_GraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                        unsigned long long flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE(graph != NULL && flags == 0);
    *executable = mock_create_object(1);
    return CUDA_SUCCESS;
}

CUresult mock_GraphLaunch(CUgraphExec executable, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE(executable != NULL && !mock_is_capturing(stream));
    return CUDA_SUCCESS;
}

CUresult mock_GraphDestroy(CUgraph graph)
{
    return mock_destroy_object(graph);
}

CUresult mock_GraphExecDestroy(CUgraphExec executable)
{
    return mock_destroy_object(executable);
}

CUresult mock_EventCreate(CUevent *event, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)flags;
    *event = mock_create_object(1);
    return CUDA_SUCCESS;
}

CUresult mock_EventDestroy(CUevent event)
{
    return mock_destroy_object(event);
}

CUresult mock_EventRecord(CUevent event, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)stream;
    REQUIRE(event != NULL);
    return CUDA_SUCCESS;
}

CUresult mock_EventElapsedTime(float *milliseconds, CUevent start, CUevent stop)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    REQUIRE(start != NULL && stop != NULL);
    *milliseconds = 1.0F;
    return CUDA_SUCCESS;
}
