#include "cuda_common/cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/integer_math.h"
#include "kit/device.h"

struct cuda_driver cuda;

static pthread_once_t start_once = PTHREAD_ONCE_INIT;
static char start_failure[256];

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define FUNCTION_ENTRY(name, revision) {"cu" #name, offsetof(struct cuda_driver, name)},
    CUDA_DRIVER_FUNCTIONS(FUNCTION_ENTRY)
#undef FUNCTION_ENTRY
};

static void describe_result(CUresult result, char *text, size_t size)
{
    const char *name = NULL;
    const char *words = NULL;
    if (cuda.GetErrorName(result, &name) == CUDA_SUCCESS &&
        cuda.GetErrorString(result, &words) == CUDA_SUCCESS) {
        (void)snprintf(text, size, "%s (%s)", words, name);
    } else {
        (void)snprintf(text, size, "CUDA error %d", (int)result);
    }
}

static bool lacks(const char *function)
{
    (void)snprintf(start_failure, sizeof start_failure, "the NVIDIA driver lacks %s; update it",
                   function);
    return false;
}

static bool check_version(void *library)
{
    PFN_cuDriverGetVersion_v2020 get_version =
        (PFN_cuDriverGetVersion_v2020)dlsym(library, "cuDriverGetVersion");
    if (get_version == NULL) {
        return lacks("cuDriverGetVersion");
    }
    if (get_version(&cuda.version) != CUDA_SUCCESS) {
        (void)snprintf(start_failure, sizeof start_failure,
                       "libcuda.so.1 does not answer; it may be the toolkit's stub");
        return false;
    }
    if (cuda.version < CUDA_DRIVER_API_VERSION) {
        (void)snprintf(start_failure, sizeof start_failure,
                       "the NVIDIA driver is too old: it runs CUDA %d.%d, and %d.0 is needed",
                       cuda.version / 1000, cuda.version % 1000 / 10,
                       CUDA_DRIVER_API_VERSION / 1000);
        return false;
    }
    return true;
}

static bool resolve_functions(void *library)
{
    PFN_cuGetProcAddress_v12000 get_address =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    if (get_address == NULL) {
        return lacks("cuGetProcAddress_v2");
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = NULL;
        CUdriverProcAddressQueryResult found = CU_GET_PROC_ADDRESS_SUCCESS;
        CUresult result = get_address(functions[i].name, &address, CUDA_DRIVER_API_VERSION,
                                      CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found);
        if (result != CUDA_SUCCESS || address == NULL) {
            return lacks(functions[i].name);
        }
        memcpy((char *)&cuda + functions[i].offset, (const void *)&address, sizeof address);
    }
    return true;
}

static void start(void)
{
    /* Never closed: a started driver has threads of its own. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        (void)snprintf(start_failure, sizeof start_failure, "no NVIDIA driver: %s", dlerror());
        return;
    }
    if (!check_version(library) || !resolve_functions(library)) {
        return;
    }
    CUresult result = cuda.Init(0);
    if (result != CUDA_SUCCESS) {
        char words[192];
        describe_result(result, words, sizeof words);
        (void)snprintf(start_failure, sizeof start_failure, "the NVIDIA driver did not start: %s",
                       words);
    }
}

gemmrt_status cuda_driver_start(void)
{
    pthread_once(&start_once, start);
    if (start_failure[0] != '\0') {
        return kit_host->fail(GEMMRT_UNAVAILABLE, "%s", start_failure);
    }
    return GEMMRT_OK;
}

static gemmrt_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_SUCCESS:
        return GEMMRT_OK;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return GEMMRT_OUT_OF_MEMORY;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return GEMMRT_INVALID;
    case CUDA_ERROR_NOT_SUPPORTED:
        return GEMMRT_UNSUPPORTED;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return GEMMRT_UNAVAILABLE;
    default:
        return GEMMRT_DEVICE_FAULT;
    }
}

gemmrt_status cuda_check(int code, const char *doing)
{
    const CUresult result = code;
    if (result == CUDA_SUCCESS || doing == NULL) {
        return status_of(result);
    }
    char words[192];
    describe_result(result, words, sizeof words);
    if (result == CUDA_ERROR_INVALID_IMAGE && cuda.version / 1000 < CUDA_VERSION / 1000) {
        return kit_host->fail(GEMMRT_UNAVAILABLE,
                              "%s: %s; the plugin was built with CUDA %d and the driver runs only "
                              "CUDA %d, so update the driver or rebuild",
                              doing, words, CUDA_VERSION / 1000, cuda.version / 1000);
    }
    return kit_host->fail(status_of(result), "%s: %s", doing, words);
}
