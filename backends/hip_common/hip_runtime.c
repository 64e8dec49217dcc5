#include "hip_common/hip_runtime.h"

#include "common/integer_math.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

hip_api hip;
kit_driver hip_kit_driver;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char load_failure[512];

enum { PATH_BYTES = 4096 };

static int note_hip_library(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    const char *file = slash != NULL ? slash + 1 : object->dlpi_name;
    if (strncmp(file, "libamdhip64", strlen("libamdhip64")) != 0) {
        return 0;
    }
    (void)snprintf(path, PATH_BYTES, "%s", object->dlpi_name);
    return 1;
}

/* Two runtimes do not share streams, so one that the process has already loaded comes first, under
 * whatever name PyTorch ships it. */
static void *open_library(void)
{
    char loaded[PATH_BYTES];
    if (dl_iterate_phdr(note_hip_library, loaded) != 0) {
        return dlopen(loaded, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    }
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so",
                                        "/opt/rocm/lib/libamdhip64.so"};
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && library == NULL; i++) {
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        if (library == NULL) {
            kit_host->log("HIP: %s", dlerror());
        }
    }
    return library;
}

/* A context is a device's ordinal. */
static int open_context(int32_t ordinal, int *handle, void **context)
{
    *handle = ordinal;
    *context = (void *)(intptr_t)ordinal;
    return HIP_SUCCESS;
}

static int get_context(void **context)
{
    int ordinal = 0;
    hip_error error = hip.hipGetDevice(&ordinal);
    *context = (void *)(intptr_t)ordinal;
    return error;
}

static int set_context(void *context)
{
    return hip.hipSetDevice((int)(intptr_t)context);
}

static kit_driver make_kit_driver(void)
{
    return (kit_driver){
        .check = hip_check,
        .open_context = open_context,
        .get_context = get_context,
        .set_context = set_context,
        .load = hip.hipModuleLoadData,
        .unload = hip.hipModuleUnload,
        .get_function = hip.hipModuleGetFunction,
        .alloc = hip.hipMalloc,
        .free = hip.hipFree,
        .copy = hip.hipMemcpyAsync, /* its kinds have the values of gemmrt_copy_kind */
        .fill = hip.hipMemsetAsync,
        .create_stream = hip.hipStreamCreateWithFlags,
        .destroy_stream = hip.hipStreamDestroy,
        .wait = hip.hipStreamSynchronize,
        .begin_capture = hip.hipStreamBeginCapture,
        .end_capture = hip.hipStreamEndCapture,
        .destroy_graph = hip.hipGraphDestroy,
        .instantiate = hip.hipGraphInstantiateWithFlags,
        .replay = hip.hipGraphLaunch,
        .destroy_executable = hip.hipGraphExecDestroy,
        .create_event = hip.hipEventCreate,
        .destroy_event = hip.hipEventDestroy,
        .record = hip.hipEventRecord,
        .elapsed = hip.hipEventElapsedTime,
    };
}

static void load(void)
{
    static const struct {
        const char *name;
        size_t offset;
    } calls[] = {
#define CALL_ENTRY(name, parameters) {#name, offsetof(hip_api, name)},
        HIP_API_CALLS(CALL_ENTRY) CALL_ENTRY(hipGetErrorString, ())
#undef CALL_ENTRY
    };

    /* Never closed: a started runtime has threads of its own. */
    void *library = open_library();
    if (library == NULL) {
        (void)snprintf(load_failure, sizeof load_failure,
                       "no HIP runtime: libamdhip64.so of ROCm 6 or 7 cannot be loaded from the "
                       "library path or /opt/rocm/lib");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        void *address = dlsym(library, calls[i].name);
        if (address == NULL) {
            (void)snprintf(load_failure, sizeof load_failure,
                           "the HIP runtime lacks %s; ROCm 6 or later is needed", calls[i].name);
            return;
        }
        memcpy((char *)&hip + calls[i].offset, (const void *)&address, sizeof address);
    }
    hip_kit_driver = make_kit_driver();
}

gemmrt_status hip_runtime_load(void)
{
    pthread_once(&load_once, load);
    if (load_failure[0] != '\0') {
        return kit_host->fail(GEMMRT_UNAVAILABLE, "%s", load_failure);
    }
    return GEMMRT_OK;
}

static gemmrt_status status_of(hip_error error)
{
    switch (error) {
    case HIP_ERROR_OUT_OF_MEMORY:
        return GEMMRT_OUT_OF_MEMORY;
    case HIP_ERROR_INVALID_VALUE:
    case HIP_ERROR_INVALID_HANDLE:
        return GEMMRT_INVALID;
    case HIP_ERROR_INSUFFICIENT_DRIVER:
    case HIP_ERROR_NO_DEVICE:
    case HIP_ERROR_INVALID_DEVICE:
    case HIP_ERROR_INVALID_IMAGE:
    case HIP_ERROR_NO_BINARY_FOR_GPU:
        return GEMMRT_UNAVAILABLE;
    default:
        return GEMMRT_DEVICE_FAULT;
    }
}

gemmrt_status hip_check(hip_error error, const char *doing)
{
    if (error == HIP_SUCCESS) {
        return GEMMRT_OK;
    }
    /* The thread's last error is cleared, or the caller's framework would take it for its own. */
    (void)hip.hipGetLastError();
    return doing == NULL ? status_of(error)
                         : kit_host->fail(status_of(error), "%s: %s (HIP error %d)", doing,
                                          hip.hipGetErrorString(error), error);
}
