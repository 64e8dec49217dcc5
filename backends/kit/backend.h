/* A plugin as a table of operations. The kit makes the vtable from it, and owns the devices and
 * plans. Each operation is a folder of the plugin, and one row of that table. */
#ifndef GEMMRT_KIT_BACKEND_H
#define GEMMRT_KIT_BACKEND_H

#include "kit/device.h"

/* A request, with where its candidates go. */
typedef struct kit_query {
    const gemmrt_plugin_device *device;
    const void *kernels; /* what the operation's `load` filled in */
    const gemmrt_request *request;
    gemmrt_candidate_fn visit;
    void *context;
} kit_query;

/* The functions keep the contracts of the vtable's slots. `kernels` and `plan` arrive zeroed, and
 * the device is current during `load` and `launch`. `load` and `release` may be NULL. */
typedef struct kit_operation {
    gemmrt_operation kind;
    /* Rows of one kind pool their features and candidates. A kernel's name belongs to the first
     * whose prefix begins it, or that has none. */
    const char *prefix;
    size_t kernels_bytes;
    size_t plan_bytes;
    gemmrt_status (*load)(gemmrt_plugin_device *device, void *kernels);
    gemmrt_status (*features)(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast);
    gemmrt_status (*candidates)(const kit_query *query, gemmrt_search search);
    gemmrt_status (*plan)(const kit_query *query, const char *kernel, void *plan);
    void (*release)(void *plan); /* also after `plan` has failed */
    gemmrt_status (*launch)(const void *plan, const void *args);
} kit_operation;

typedef struct kit_backend {
    const char *name;
    int32_t priority;
    const kit_driver *driver;                            /* NULL on the host */
    const kit_operation *operations[KIT_MAX_OPERATIONS]; /* loaded in this order */
    size_t device_bytes;
    /* Composed linear keeps x's scales as [K blocks, M rounded up to this]; 0 for [M, K blocks]. */
    int64_t x_scale_row_multiple;
    /* What it takes behind a foreign kernel, beyond its steps' estimates for back-to-back launches.
     */
    double composed_start_microseconds;
    /* Optional: where it holds, composed linear is left to tuning and to a choice by name. */
    bool (*wants_one_launch)(const kit_query *query);
    gemmrt_status (*count_devices)(int32_t *count);
    gemmrt_status (*describe_device)(int32_t index, gemmrt_device_info *info);
    /* Optional, for the members after the kit_device, which is current. `close` follows any
     * outcome of `open`. */
    gemmrt_status (*open)(gemmrt_plugin_device *device);
    void (*close)(gemmrt_plugin_device *device);
} kit_backend;

/* A row for any table with GEMM and quantisation: linear for fp8 weights that are not widened, and
 * for 16-bit ones. */
extern const kit_operation kit_composed_linear;

/* The plugin's own table and vtable, through which one operation plans and runs another. */
extern const kit_backend *kit_table;
extern gemmrt_plugin kit_plugin;

/* The body of gemmrt_plugin_v1. */
const gemmrt_plugin *kit_start(const gemmrt_host *host, const kit_backend *table);

static inline void kit_offer(const kit_query *query, gemmrt_candidate candidate)
{
    candidate.size = sizeof candidate;
    query->visit(query->context, &candidate);
}

#endif
