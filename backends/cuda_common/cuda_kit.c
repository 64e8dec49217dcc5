/* The driver's calls, in the types of a kit_driver. */
#include "cuda_common/cuda_device.h"

_Static_assert(CU_STREAM_NON_BLOCKING - KIT_STREAM_NON_BLOCKING == 0 &&
                   CU_STREAM_CAPTURE_MODE_THREAD_LOCAL - KIT_CAPTURE_THREAD_LOCAL == 0,
               "the kit passes these flags");

static int open_context(int32_t ordinal, int *handle, void **context)
{
    CUresult result = cuda.DeviceGet(handle, ordinal);
    return (int)(result ? result : cuda.DevicePrimaryCtxRetain((CUcontext *)context, *handle));
}

static int copy(void *to, const void *from, size_t bytes, unsigned kind, void *stream)
{
    if (kind == GEMMRT_DEVICE_TO_DEVICE) {
        return cuda.MemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    }
    return (int)(kind == GEMMRT_HOST_TO_DEVICE
                     ? cuda.MemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream)
                     : cuda.MemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream));
}

/* X(slot, its parameters, the driver's call) */
#define FORWARDED(X)                                                                               \
    X(close_context, (int handle), DevicePrimaryCtxRelease(handle))                                \
    X(get_context, (void **context), CtxGetCurrent((CUcontext *)context))                          \
    X(set_context, (void *context), CtxSetCurrent(context))                                        \
    X(load, (void **module, const void *image), ModuleLoadData((CUmodule *)module, image))         \
    X(unload, (void *module), ModuleUnload(module))                                                \
    X(get_function, (void **function, void *module, const char *name),                             \
      ModuleGetFunction((CUfunction *)function, module, name))                                     \
    X(alloc, (void **memory, size_t bytes), MemAlloc((CUdeviceptr *)memory, bytes))                \
    X(free, (void *memory), MemFree((CUdeviceptr)memory))                                          \
    X(fill, (void *memory, int value, size_t bytes, void *stream),                                 \
      MemsetD8Async((CUdeviceptr)memory, (uint8_t)value, bytes, stream))                           \
    X(create_stream, (void **stream, unsigned flags), StreamCreate((CUstream *)stream, flags))     \
    X(destroy_stream, (void *stream), StreamDestroy(stream))                                       \
    X(wait, (void *stream), StreamSynchronize(stream))                                             \
    X(begin_capture, (void *stream, unsigned mode), StreamBeginCapture(stream, mode))              \
    X(end_capture, (void *stream, void **graph), StreamEndCapture(stream, (CUgraph *)graph))       \
    X(destroy_graph, (void *graph), GraphDestroy(graph))                                           \
    X(instantiate, (void **executable, void *graph, unsigned long long flags),                     \
      GraphInstantiateWithFlags((CUgraphExec *)executable, graph, flags))                          \
    X(replay, (void *executable, void *stream), GraphLaunch(executable, stream))                   \
    X(destroy_executable, (void *executable), GraphExecDestroy(executable))                        \
    X(create_event, (void **event), EventCreate((CUevent *)event, CU_EVENT_DEFAULT))               \
    X(destroy_event, (void *event), EventDestroy(event))                                           \
    X(record, (void *event, void *stream), EventRecord(event, stream))                             \
    X(elapsed, (float *time, void *start, void *stop), EventElapsedTime(time, start, stop))

#define DEFINE_SLOT(slot, parameters, call)                                                        \
    static int forward_##slot parameters                                                           \
    {                                                                                              \
        return cuda.call;                                                                          \
    }
FORWARDED(DEFINE_SLOT)

#define FILL_SLOT(slot, parameters, call) .slot = forward_##slot,
const kit_driver cuda_kit_driver = {
    .check = cuda_check, .open_context = open_context, .copy = copy, FORWARDED(FILL_SLOT)};
