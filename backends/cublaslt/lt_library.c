#include "cublaslt/lt_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/integer_math.h"

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

struct lt_library lt;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char load_failure[512];

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define FUNCTION_ENTRY(name) {"cublasLt" #name, offsetof(struct lt_library, name)},
    LT_FUNCTIONS(FUNCTION_ENTRY)
#undef FUNCTION_ENTRY
};

/* A driver cannot run the libraries of a later major version. */
static int newest_usable_major(void)
{
    return (int)min(cuda.version / 1000, NEWEST_MAJOR);
}

static void *open_by_name(int flags)
{
    void *library = NULL;
    for (int major = newest_usable_major(); library == NULL && major >= OLDEST_MAJOR; major--) {
        char name[32];
        (void)snprintf(name, sizeof name, "libcublasLt.so.%d", major);
        library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags);
    }
    return library;
}

/* Toolkits are often left out of the dynamic linker's search path. */
static bool find_in_toolkit(char path[PATH_MAX])
{
    const char *home = secure_getenv("CUDA_HOME");
    const char *root = home != NULL && home[0] == '/' ? home : "/usr/local/cuda";
    const char *const folders[] = {"lib64", "lib"};
    for (int major = newest_usable_major(); major >= OLDEST_MAJOR; major--) {
        for (size_t i = 0; i < COUNT_OF(folders); i++) {
            (void)snprintf(path, PATH_MAX, "%s/%s/libcublasLt.so.%d", root, folders[i], major);
            if (access(path, R_OK) == 0) {
                return true;
            }
        }
    }
    return false;
}

static void load(void)
{
    /* A copy that the process has, such as PyTorch's, comes first. None is ever closed. */
    void *library = open_by_name(RTLD_NOLOAD);
    if (library == NULL) {
        library = open_by_name(0);
    }
    char path[PATH_MAX];
    if (library == NULL && find_in_toolkit(path)) {
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    if (library == NULL) {
        (void)snprintf(load_failure, sizeof load_failure,
                       "no cuBLASLt that this driver runs (%s); set CUDA_HOME or LD_LIBRARY_PATH",
                       dlerror());
        return;
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (address == NULL) {
            (void)snprintf(load_failure, sizeof load_failure, "cuBLASLt lacks %s",
                           functions[i].name);
            return;
        }
        memcpy((char *)&lt + functions[i].offset, (const void *)&address, sizeof address);
    }
}

gemmrt_status lt_library_load(void)
{
    pthread_once(&load_once, load);
    if (load_failure[0] != '\0') {
        return kit_host->fail(GEMMRT_UNAVAILABLE, "%s", load_failure);
    }
    return GEMMRT_OK;
}

gemmrt_status lt_library_find(void)
{
    char path[PATH_MAX];
    return find_in_toolkit(path) ? GEMMRT_OK : lt_library_load();
}

static gemmrt_status status_of(cublasStatus_t result)
{
    switch (result) {
    case CUBLAS_STATUS_ALLOC_FAILED:
        return GEMMRT_OUT_OF_MEMORY;
    case CUBLAS_STATUS_NOT_INITIALIZED:
        return GEMMRT_UNAVAILABLE;
    case CUBLAS_STATUS_INVALID_VALUE: /* the core has found the problem valid */
    case CUBLAS_STATUS_NOT_SUPPORTED:
    case CUBLAS_STATUS_ARCH_MISMATCH:
        return GEMMRT_UNSUPPORTED;
    default:
        return GEMMRT_DEVICE_FAULT;
    }
}

gemmrt_status lt_check(cublasStatus_t result, const char *doing)
{
    if (result == CUBLAS_STATUS_SUCCESS) {
        return GEMMRT_OK;
    }
    return kit_host->fail(status_of(result), "%s: %s", doing, lt.GetStatusName(result));
}
