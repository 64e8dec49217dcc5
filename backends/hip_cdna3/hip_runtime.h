/* Finding the HIP runtime, and turning its errors into gemmrt's. */
#ifndef GEMMRT_HIP_CDNA3_HIP_RUNTIME_H
#define GEMMRT_HIP_CDNA3_HIP_RUNTIME_H

#include "hip_api.h"

#include <gemmrt/plugin.h>

/* Atomic, since each new runtime sets it again. */
extern const gemmrt_host *_Atomic cdna3_host;

/* Valid once hip_runtime_load has succeeded. */
extern hip_api hip;

gemmrt_status hip_runtime_load(void);

/* On failure the message reads "<doing>: <HIP's words>". */
gemmrt_status hip_check(hip_error error, const char *doing);

/* For a failure that nobody can act on. */
void hip_ignore(hip_error error);

/* Makes a device the thread's current one, until hip_leave. */
typedef struct hip_scope {
    int entered;
    int previous;
} hip_scope;

gemmrt_status hip_enter(int ordinal, hip_scope *scope);
void hip_leave(hip_scope scope);

#endif
