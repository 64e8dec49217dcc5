/* AMD's own libraries, from ROCM_PATH or /opt/rocm. */
#ifndef GEMMRT_TESTS_HIP_CDNA3_ROCM_H
#define GEMMRT_TESTS_HIP_CDNA3_ROCM_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* NULL if it is not installed. */
static inline void *open_rocm_library(const char *file)
{
    const char *root = getenv("ROCM_PATH");
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/lib/%s", root != NULL ? root : "/opt/rocm", file);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

#endif
