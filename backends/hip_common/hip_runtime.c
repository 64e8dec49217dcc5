#include "hip_common/hip_runtime.h"

#include "common/integer_math.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hip_api hip;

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

static void *try_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        kit_host->log("HIP: %s", dlerror());
    }
    return library;
}

/* Newer releases of ROCm install to core-X.Y in its folder; the highest version comes first. */
static void *open_in_rocm(const char *root)
{
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof path, "%s/lib/libamdhip64.so", root);
    void *library = try_library(path);
    struct dirent **entries = NULL;
    int count = library == NULL ? scandir(root, &entries, NULL, versionsort) : 0;
    while (count-- > 0) {
        if (library == NULL && strncmp(entries[count]->d_name, "core", strlen("core")) == 0) {
            (void)snprintf(path, sizeof path, "%s/%s/lib/libamdhip64.so", root,
                           entries[count]->d_name);
            library = try_library(path);
        }
        free(entries[count]);
    }
    free((void *)entries);
    return library;
}

/* Two runtimes do not share streams, so one that the process has already loaded comes first, under
 * whatever name PyTorch ships it. */
static void *open_library(void)
{
    char loaded[PATH_BYTES];
    if (dl_iterate_phdr(note_hip_library, loaded) != 0) {
        return dlopen(loaded, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    }
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && library == NULL; i++) {
        library = try_library(names[i]);
    }
    const char *root = secure_getenv("ROCM_PATH");
    if (library == NULL && root != NULL && root[0] == '/') {
        library = open_in_rocm(root);
    }
    return library != NULL ? library : open_in_rocm("/opt/rocm");
}

static gemmrt_status load(void)
{
    static const struct {
        const char *name;
        size_t offset;
    } calls[] = {
#define CALL_ENTRY(name, parameters) {#name, offsetof(hip_api, name)},
        HIP_API_CALLS(CALL_ENTRY) CALL_ENTRY(hipGetErrorString, ())
#undef CALL_ENTRY
    };

    /* Once started it is never closed: a runtime has threads of its own. */
    void *library = open_library();
    if (library == NULL) {
        return kit_host->fail(
            GEMMRT_UNAVAILABLE,
            "no HIP runtime: libamdhip64.so of ROCm 6 or 7 cannot be loaded from the "
            "library path, ROCM_PATH or /opt/rocm");
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        void *address = dlsym(library, calls[i].name);
        if (address == NULL) {
            dlclose(library);
            return kit_host->fail(GEMMRT_UNAVAILABLE,
                                  "the HIP runtime lacks %s; ROCm 6 or later is needed",
                                  calls[i].name);
        }
        memcpy((char *)&hip + calls[i].offset, (const void *)&address, sizeof address);
    }
    hip_fill_kit_driver();
    return GEMMRT_OK;
}

gemmrt_status hip_runtime_load(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    gemmrt_status status = hip_kit_driver.check != NULL ? GEMMRT_OK : load();
    pthread_mutex_unlock(&mutex);
    return status;
}

static gemmrt_status status_of(hip_error error)
{
    switch (error) {
    case HIP_ERROR_OUT_OF_MEMORY:
        return GEMMRT_OUT_OF_MEMORY;
    case HIP_ERROR_INVALID_VALUE:
    case HIP_ERROR_INVALID_HANDLE:
    case HIP_ERROR_CAPTURE_UNSUPPORTED:
    case HIP_ERROR_CAPTURE_INVALIDATED:
    case HIP_ERROR_CAPTURE_IMPLICIT:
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
