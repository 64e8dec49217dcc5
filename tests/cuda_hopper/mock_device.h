/* cmocka's group fixtures for the mock driver's first device. Closing fails if anything leaked. */
#ifndef GEMMRT_TESTS_CUDA_HOPPER_MOCK_DEVICE_H
#define GEMMRT_TESTS_CUDA_HOPPER_MOCK_DEVICE_H

#include "mock_cuda.h"
#include "support/assertions.h"

static gemmrt_runtime *runtime;
static gemmrt_device *device;

static int open_device(void **state)
{
    (void)state;
    return gemmrt_runtime_create(NULL, &runtime) != GEMMRT_OK ||
           gemmrt_get_device(runtime, "cuda_hopper:0", &device) != GEMMRT_OK;
}

static int close_device(void **state)
{
    (void)state;
    gemmrt_runtime_destroy(runtime);
    return mock_cuda_live_objects();
}

#endif
