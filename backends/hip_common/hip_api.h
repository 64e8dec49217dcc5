/* The part of the HIP runtime's ABI that plugins use; the same in ROCm 6 and 7. It is declared
 * here so that building needs no ROCm. */
#ifndef GEMMRT_HIP_COMMON_HIP_API_H
#define GEMMRT_HIP_COMMON_HIP_API_H

#include <stddef.h>
#include <stdint.h>

typedef int hip_error;
typedef void *hip_module;
typedef void *hip_function;
typedef void *hip_stream;
typedef void *hip_event;
typedef void *hip_graph;
typedef void *hip_graph_exec;

enum {
    HIP_SUCCESS = 0,
    HIP_ERROR_INVALID_VALUE = 1,
    HIP_ERROR_OUT_OF_MEMORY = 2,
    HIP_ERROR_INSUFFICIENT_DRIVER = 35,
    HIP_ERROR_NO_DEVICE = 100,
    HIP_ERROR_INVALID_DEVICE = 101,
    HIP_ERROR_INVALID_IMAGE = 200,
    HIP_ERROR_NO_BINARY_FOR_GPU = 209,
    HIP_ERROR_INVALID_HANDLE = 400,
    HIP_ERROR_LAUNCH_FAILURE = 719,
    HIP_ERROR_CAPTURE_UNSUPPORTED = 900,
    HIP_ERROR_CAPTURE_INVALIDATED = 901,
    HIP_ERROR_CAPTURE_IMPLICIT = 906,
};

enum { HIP_ATTRIBUTE_XCDS = 10018 }; /* from HIP 7 on */

/* hipDeviceProp_tR0600, with only the fields that are read. */
typedef struct hip_device_properties {
    char name[256];
    char unused_256[32];
    size_t memory_bytes;
    size_t lds_bytes;
    char unused_304[44];
    int clock_khz;
    char unused_352[36];
    int compute_units;
    char unused_392[216];
    int memory_clock_khz;
    int memory_bus_bits;
    char unused_616[544];
    char architecture[256]; /* such as "gfx942:sramecc+:xnack-" */
    char unused_1416[56];
} hip_device_properties;

/* X(name, parameters) for every call that returns a hip_error. Each kernel takes one struct by
 * value, so a launch passes one pointer in `params` and no `extra`. */
#define HIP_API_CALLS(X)                                                                           \
    X(hipInit, (unsigned flags))                                                                   \
    X(hipGetLastError, (void))                                                                     \
    X(hipGetDeviceCount, (int *count))                                                             \
    X(hipGetDevice, (int *ordinal))                                                                \
    X(hipSetDevice, (int ordinal))                                                                 \
    X(hipGetDevicePropertiesR0600, (hip_device_properties * properties, int ordinal))              \
    X(hipDeviceGetAttribute, (int *value, unsigned attribute, int ordinal))                        \
    X(hipModuleLoadData, (hip_module * module, const void *image))                                 \
    X(hipModuleUnload, (hip_module module))                                                        \
    X(hipModuleGetFunction, (hip_function * function, hip_module module, const char *name))        \
    X(hipModuleLaunchKernel,                                                                       \
      (hip_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
       unsigned block_y, unsigned block_z, unsigned dynamic_lds_bytes, hip_stream stream,          \
       void **params, void **extra))                                                               \
    X(hipMalloc, (void **memory, size_t bytes))                                                    \
    X(hipFree, (void *memory))                                                                     \
    X(hipMemcpyAsync,                                                                              \
      (void *to, const void *from, size_t bytes, unsigned kind, hip_stream stream))                \
    X(hipMemsetAsync, (void *memory, int value, size_t bytes, hip_stream stream))                  \
    X(hipStreamCreateWithFlags, (hip_stream * stream, unsigned flags))                             \
    X(hipStreamDestroy, (hip_stream stream))                                                       \
    X(hipStreamSynchronize, (hip_stream stream))                                                   \
    X(hipStreamBeginCapture, (hip_stream stream, unsigned mode))                                   \
    X(hipStreamEndCapture, (hip_stream stream, hip_graph * graph))                                 \
    X(hipGraphInstantiateWithFlags,                                                                \
      (hip_graph_exec * executable, hip_graph graph, unsigned long long flags))                    \
    X(hipGraphLaunch, (hip_graph_exec executable, hip_stream stream))                              \
    X(hipGraphDestroy, (hip_graph graph))                                                          \
    X(hipGraphExecDestroy, (hip_graph_exec executable))                                            \
    X(hipEventCreate, (hip_event * event))                                                         \
    X(hipEventDestroy, (hip_event event))                                                          \
    X(hipEventRecord, (hip_event event, hip_stream stream))                                        \
    X(hipEventElapsedTime, (float *milliseconds, hip_event start, hip_event stop))

typedef struct hip_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define HIP_API_SLOT(name, parameters) hip_error(*name) parameters;
    HIP_API_CALLS(HIP_API_SLOT)
#undef HIP_API_SLOT
    const char *(*hipGetErrorString)(hip_error error);
} hip_api;

#endif
