/* The CUDA driver, opened at run time so that a plugin loads on a node without one. */
#ifndef GEMMRT_CUDA_COMMON_CUDA_DRIVER_H
#define GEMMRT_CUDA_COMMON_CUDA_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include <gemmrt/gemmrt.h>

/* Functions are looked up as they were in this version, whatever toolkit and driver are at hand:
 * later versions give some of the same names another signature. */
#define CUDA_DRIVER_API_VERSION 12000

/* Each function without its "cu", and the revision of it that the pinned version has. */
#define CUDA_DRIVER_FUNCTIONS(X)                                                                   \
    X(GetErrorName, 6000)                                                                          \
    X(GetErrorString, 6000)                                                                        \
    X(Init, 2000)                                                                                  \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGetName, 2000)                                                                         \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DeviceTotalMem, 3020)                                                                        \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(DevicePrimaryCtxRelease, 11000)                                                              \
    X(CtxGetCurrent, 4000)                                                                         \
    X(CtxSetCurrent, 4000)                                                                         \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(MemcpyDtoDAsync, 3020)                                                                       \
    X(MemsetD8Async, 3020)                                                                         \
    X(StreamCreate, 2000)                                                                          \
    X(StreamDestroy, 4000)                                                                         \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamBeginCapture, 10010)                                                                   \
    X(StreamGetCaptureInfo, 11030)                                                                 \
    X(StreamEndCapture, 10000)                                                                     \
    X(ThreadExchangeStreamCaptureMode, 10010)                                                      \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphDestroy, 10000)                                                                         \
    X(GraphExecDestroy, 10000)                                                                     \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventRecord, 2000)                                                                           \
    X(EventElapsedTime, 2000)                                                                      \
    X(ModuleLoadData, 2000)                                                                        \
    X(ModuleUnload, 2000)                                                                          \
    X(ModuleGetFunction, 2000)                                                                     \
    X(FuncGetAttribute, 2020)                                                                      \
    X(FuncSetAttribute, 9000)                                                                      \
    X(LaunchKernelEx, 11060)                                                                       \
    X(OccupancyMaxActiveClusters, 11070)                                                           \
    X(TensorMapEncodeTiled, 12000)

struct cuda_driver {
#define CUDA_DRIVER_SLOT(name, revision) PFN_cu##name##_v##revision name;
    CUDA_DRIVER_FUNCTIONS(CUDA_DRIVER_SLOT)
#undef CUDA_DRIVER_SLOT
    int version; /* the newest CUDA that the driver runs, as 1000 * major + 10 * minor */
};

/* Complete once cuda_driver_start has succeeded. */
extern struct cuda_driver cuda;

/* Loads and initialises the driver on the first call; later calls repeat its outcome. */
gemmrt_status cuda_driver_start(void);

/* As the `check` of a kit_driver; the code is a CUresult. */
gemmrt_status cuda_check(int code, const char *doing);

#endif
