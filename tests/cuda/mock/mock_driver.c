/* The mock's entry points, injected errors, devices and contexts. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock_internal.h"

enum { MAX_DEVICES = 8 };

mock_cuda_system mock_cuda = {.driver_version = 13000, .device_count = 1, .compute_capability = 90};

static atomic_int live_objects;
static char primary_contexts[MAX_DEVICES];
static _Thread_local CUcontext current_context;
static _Thread_local const char *broken_rule = "";

static struct {
    pthread_mutex_t lock;
    const char *function;
    int successes;
    CUresult error;
} injected = {.lock = PTHREAD_MUTEX_INITIALIZER};

void mock_cuda_fail(const char *function, int successes, CUresult error)
{
    pthread_mutex_lock(&injected.lock);
    injected.function = function;
    injected.successes = successes;
    injected.error = error;
    pthread_mutex_unlock(&injected.lock);
}

bool mock_cuda_failure_is_pending(void)
{
    pthread_mutex_lock(&injected.lock);
    bool pending = injected.error != CUDA_SUCCESS;
    pthread_mutex_unlock(&injected.lock);
    return pending;
}

CUresult mock_begin_call(const char *mock_function, mock_needs needs)
{
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&injected.lock);
    if (injected.error != CUDA_SUCCESS &&
        (injected.function == NULL ||
         strcmp(injected.function + strlen("cu"), mock_function + strlen("mock_")) == 0) &&
        injected.successes-- == 0) {
        result = injected.error;
        injected.error = CUDA_SUCCESS;
    }
    pthread_mutex_unlock(&injected.lock);
    if (needs != NEEDS_NOTHING && current_context == NULL) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (needs == NEEDS_NO_CAPTURE && mock_capture_forbids_calls()) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return result;
}

CUresult mock_refuse(const char *rule)
{
    broken_rule = rule;
    if (getenv("GEMMRT_LOG") != NULL) {
        (void)fprintf(stderr, "mock CUDA driver: a call broke the rule %s\n", rule);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

const char *mock_cuda_broken_rule(void)
{
    return broken_rule;
}

void mock_count_objects(int change)
{
    live_objects += change;
}

int mock_cuda_live_objects(void)
{
    return live_objects;
}

void *mock_create_object(size_t bytes)
{
    void *object = calloc(1, bytes);
    if (object == NULL) {
        abort();
    }
    live_objects++;
    return object;
}

CUresult mock_destroy_object(void *object)
{
    if (current_context == NULL) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    REQUIRE(object != NULL);
    free(object);
    live_objects--;
    return CUDA_SUCCESS;
}

MOCK_API CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = mock_cuda.driver_version;
    return CUDA_SUCCESS;
}

MOCK_API CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion,
                                   cuuint64_t flags, CUdriverProcAddressQueryResult *symbolStatus)
{
    static const struct {
        const char *name;
        int revision;
        void *address;
    } functions[] = {
#define FUNCTION_ENTRY(name, revision) {"cu" #name, revision, (void *)mock_##name},
        CUDA_DRIVER_FUNCTIONS(FUNCTION_ENTRY)
#undef FUNCTION_ENTRY
    };
    (void)flags;
    REQUIRE(cudaVersion <= mock_cuda.driver_version);
    const char *missing = mock_cuda.missing_function != NULL ? mock_cuda.missing_function : "";
    *pfn = NULL;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(symbol, functions[i].name) == 0 && functions[i].revision <= cudaVersion &&
            strcmp(symbol, missing) != 0) {
            *pfn = functions[i].address;
        }
    }
    if (symbolStatus != NULL) {
        *symbolStatus =
            *pfn != NULL ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    }
    return CUDA_SUCCESS;
}

CUresult mock_GetErrorName(CUresult error, const char **name)
{
#define NAME_CASE(code)                                                                            \
    case code:                                                                                     \
        *name = #code;                                                                             \
        return CUDA_SUCCESS
    switch (error) {
        NAME_CASE(CUDA_ERROR_INVALID_VALUE);
        NAME_CASE(CUDA_ERROR_OUT_OF_MEMORY);
        NAME_CASE(CUDA_ERROR_NO_DEVICE);
        NAME_CASE(CUDA_ERROR_INVALID_IMAGE);
        NAME_CASE(CUDA_ERROR_INVALID_CONTEXT);
        NAME_CASE(CUDA_ERROR_NOT_FOUND);
        NAME_CASE(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME_CASE(CUDA_ERROR_LAUNCH_FAILED);
        NAME_CASE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
#undef NAME_CASE
}

CUresult mock_GetErrorString(CUresult error, const char **words)
{
    bool refused = error == CUDA_ERROR_INVALID_VALUE && broken_rule[0] != '\0';
    *words = refused ? broken_rule : "an error from the mock driver";
    return CUDA_SUCCESS;
}

CUresult mock_Init(unsigned flags)
{
    BEGIN_CALL(NEEDS_NOTHING);
    REQUIRE(flags == 0);
    return mock_cuda.device_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult mock_DeviceGetCount(int *count)
{
    BEGIN_CALL(NEEDS_NOTHING);
    *count = mock_cuda.device_count;
    return CUDA_SUCCESS;
}

CUresult mock_DeviceGet(CUdevice *device, int ordinal)
{
    BEGIN_CALL(NEEDS_NOTHING);
    if (ordinal < 0 || ordinal >= mock_cuda.device_count || ordinal >= MAX_DEVICES) {
        return CUDA_ERROR_INVALID_DEVICE;
    }
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult mock_DeviceGetName(char *name, int size, CUdevice device)
{
    BEGIN_CALL(NEEDS_NOTHING);
    (void)snprintf(name, (size_t)size, "mock GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult mock_DeviceTotalMem(size_t *bytes, CUdevice device)
{
    BEGIN_CALL(NEEDS_NOTHING);
    (void)device;
    *bytes = (size_t)80 << 30;
    return CUDA_SUCCESS;
}

CUresult mock_DeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    BEGIN_CALL(NEEDS_NOTHING);
    (void)device;
    const struct {
        CUdevice_attribute attribute;
        int value;
    } known[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, mock_cuda.compute_capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, mock_cuda.compute_capability % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, MOCK_MULTIPROCESSORS},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, MOCK_SHARED_BYTES_PER_CTA},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
         MOCK_SHARED_BYTES_PER_MULTIPROCESSOR},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 1},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].attribute == attribute) {
            *value = known[i].value;
            return CUDA_SUCCESS;
        }
    }
    return mock_refuse("the mock knows the device attribute");
}

CUresult mock_DevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    BEGIN_CALL(NEEDS_NOTHING);
    *context = (CUcontext)&primary_contexts[device];
    live_objects++;
    return CUDA_SUCCESS;
}

CUresult mock_DevicePrimaryCtxRelease(CUdevice device)
{
    (void)device;
    live_objects--;
    return CUDA_SUCCESS;
}

CUcontext mock_cuda_current_context(void)
{
    return current_context;
}

CUresult mock_CtxGetCurrent(CUcontext *context)
{
    *context = current_context;
    return CUDA_SUCCESS;
}

CUresult mock_CtxSetCurrent(CUcontext context)
{
    current_context = context;
    return CUDA_SUCCESS;
}
