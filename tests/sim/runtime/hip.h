/* The HIP calls that the stand-in exports. The numbers and layouts
 * are stated here apart from the plugin's, so that a mistake on either side shows. */
#ifndef SIM_RUNTIME_HIP_H
#define SIM_RUNTIME_HIP_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorInvalidConfiguration = 9,
    hipErrorInsufficientDriver = 35,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
    hipErrorInvalidImage = 200,
    hipErrorNoBinaryForGpu = 209,
    hipErrorInvalidHandle = 400,
    hipErrorIllegalState = 401,
    hipErrorNotFound = 500,
    hipErrorLaunchFailure = 719,
    hipErrorStreamCaptureUnsupported = 900,
    hipErrorStreamCaptureInvalidated = 901,
} hipError_t;

typedef enum {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
} hipMemcpyKind;

enum { hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed };

#pragma GCC visibility push(default)

hipError_t hipInit(unsigned flags);
hipError_t hipGetLastError(void);
const char *hipGetErrorString(hipError_t error);
hipError_t hipRuntimeGetVersion(int *version);
hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDevice(int *ordinal);
hipError_t hipSetDevice(int ordinal);
hipError_t hipGetDevicePropertiesR0600(void *properties, int ordinal);
hipError_t hipDeviceGetAttribute(int *value, unsigned attribute, int ordinal);
hipError_t hipDeviceSynchronize(void);

hipError_t hipMalloc(void **memory, size_t size);
hipError_t hipFree(void *memory);
hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          void *stream);
hipError_t hipMemsetAsync(void *memory, int value, size_t size, void *stream);

hipError_t hipModuleLoadData(void **module, const void *image);
hipError_t hipModuleUnload(void *module);
hipError_t hipModuleGetFunction(void **function, void *module, const char *name);
hipError_t hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned dynamic_lds_bytes, void *stream, void **params,
                                 void **extra);

hipError_t hipStreamCreateWithFlags(void **stream, unsigned flags);
hipError_t hipStreamDestroy(void *stream);
hipError_t hipStreamSynchronize(void *stream);
hipError_t hipStreamBeginCapture(void *stream, int mode);
hipError_t hipStreamEndCapture(void *stream, void **graph);
hipError_t hipGraphInstantiateWithFlags(void **executable, void *graph, unsigned long long flags);
hipError_t hipGraphLaunch(void *executable, void *stream);
hipError_t hipGraphDestroy(void *graph);
hipError_t hipGraphExecDestroy(void *executable);

hipError_t hipEventCreate(void **event);
hipError_t hipEventDestroy(void *event);
hipError_t hipEventRecord(void *event, void *stream);
hipError_t hipEventSynchronize(void *event);
hipError_t hipEventElapsedTime(float *milliseconds, void *start, void *stop);

#pragma GCC visibility pop

#endif
