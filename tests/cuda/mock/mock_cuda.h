/* Controls for the mock libcuda.so.1, which poses as an H100 with 132 multiprocessors. Its device
 * memory is host memory. It checks launches against the cubin and records them, but runs no kernel.
 * A test links it, so that the plugins' dlopen finds it; other programs use LD_LIBRARY_PATH. */
#ifndef GEMMRT_TESTS_CUDA_MOCK_CUDA_H
#define GEMMRT_TESTS_CUDA_MOCK_CUDA_H

#include <cuda.h>
#include <stdbool.h>

#define MOCK_API __attribute__((visibility("default")))

/* Loads as a module that has every function, each with few registers and no limit on threads. */
#define MOCK_STUB_IMAGE "a stub for a cubin"

/* The plugins read these once, when they start the driver. */
typedef struct mock_cuda_system {
    int driver_version;
    int device_count;
    int compute_capability;
    const char *missing_function; /* such as "cuLaunchKernelEx", or NULL */
} mock_cuda_system;

extern MOCK_API mock_cuda_system mock_cuda;

/* After `successes` more calls, the next call of `function` fails with `error`, once. NULL stands
 * for every function but those that release something. CUDA_SUCCESS cancels. */
MOCK_API void mock_cuda_fail(const char *function, int successes, CUresult error);
MOCK_API bool mock_cuda_failure_is_pending(void);

/* Contexts retained, allocations, streams, events, graphs and modules not yet released. */
MOCK_API int mock_cuda_live_objects(void);

MOCK_API CUcontext mock_cuda_current_context(void);

/* The rule that this thread's latest refused call broke, or "". */
MOCK_API const char *mock_cuda_broken_rule(void);

typedef struct mock_cuda_launch {
    const char *kernel; /* valid while its module is loaded */
    unsigned long ctas;
    unsigned threads;
    unsigned cluster_ctas;
    unsigned dynamic_shared_bytes;
    bool dependent; /* programmatic dependent launch */
    bool captured;
    CUstream stream;
    CUcontext context;
} mock_cuda_launch;

MOCK_API long mock_cuda_launch_count(void);

/* This thread's latest. */
MOCK_API mock_cuda_launch mock_cuda_last_launch(void);

/* Called for each launch, with the kernel's arguments; NULL for none. */
typedef void (*mock_cuda_observer)(const mock_cuda_launch *launch, void **arguments);
MOCK_API void mock_cuda_observe(mock_cuda_observer observer);

#endif
