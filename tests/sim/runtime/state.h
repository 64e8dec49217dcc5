/* What the stand-in's calls share. One lock covers all of it, and the machine too. */
#ifndef SIM_RUNTIME_STATE_H
#define SIM_RUNTIME_STATE_H

#include "machine/dispatch.h"
#include "runtime/hip.h"

#define DEVICE_MEMORY_BYTES (192ULL << 30)

typedef struct {
    sim_settings settings;
    sim_fault fault;
    sim_report reports[SIM_REPORTS_KEPT];
    uint64_t launch_count;
    size_t allocation_count, allocated_bytes;
} runtime_state;

extern runtime_state runtime;
extern _Thread_local int current_device;

void lock_runtime(void);
void unlock_runtime(void);

/* Takes the lock, and returns the error that was injected for this call, if any. */
hipError_t begin_call(const char *name);

/* Releases the lock, and keeps an error for hipGetLastError. */
hipError_t end_call(hipError_t error);

/* The body of an exported call. */
#define HIP_CALL(result)                                                                           \
    hipError_t injected = begin_call(__func__);                                                    \
    return end_call(injected ? injected : (result))

static inline hipError_t fault_status(void)
{
    return runtime.fault.kind == SIM_FAULT_NONE ? hipSuccess : hipErrorLaunchFailure;
}

/* ---- Handles: each is checked before it is used. ---- */

typedef enum { MODULE, STREAM, EVENT, GRAPH, GRAPH_EXECUTABLE } object_kind;

/* The first member of each. */
typedef struct object {
    object_kind kind;
    int device;
    struct object *next;
} object;

extern object *live_objects;

/* Zeroed, on the current device; NULL without memory. */
void *create_object(object_kind kind, size_t size);

/* NULL unless the handle is live and of that kind. */
void *find_object(const void *handle, object_kind kind);
void destroy_object(void *handle);

/* ---- Work, which a stream either runs or captures. ---- */

typedef struct command {
    hipError_t (*run)(const struct command *self);
    void *to; /* or the event */
    const void *from;
    size_t size;
    int value;
    dispatch *launch; /* a captured command owns a copy */
} command;

hipError_t enqueue(void *stream, const command *work);

/* The device of a stream, or -1 for a bad handle. */
int stream_device(const void *stream);

/* For a call that is illegal during a capture: it spoils any that forbids it. */
hipError_t forbid_capture(void);

#endif
