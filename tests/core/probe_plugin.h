/* A host plugin that computes nothing. Tests steer it, and see what the core gave it, through the
 * `probe` that it exports. It never follows a pointer, so operands may have any address. */
#ifndef GEMMRT_TESTS_PROBE_PLUGIN_H
#define GEMMRT_TESTS_PROBE_PLUGIN_H

#include <gemmrt/plugin.h>

#include <stdatomic.h>
#include <stdbool.h>

/* Its kernels, from the cheapest: "split" needs this workspace, then "tiled", then "general". */
#define PROBE_WORKSPACE 4096
#define PROBE_COMPUTE_UNITS 8

struct probe {
    void (*reset)(void);

    gemmrt_plugin table;
    int32_t device_count;
    uint32_t device_flags;
    gemmrt_platform platform;
    gemmrt_dtype native_fp8;
    gemmrt_packing preferred_packing;
    gemmrt_features supported, fast;
    gemmrt_status open_status;    /* returned without a reason */
    gemmrt_status execute_status; /* likewise */
    bool records;                 /* sets the `last` fields; for one thread only */
    /* Calls whose alpha is not the M of their plan count as mixed up. */
    bool expects_m_in_alpha;

    atomic_int driver_starts, open_devices, plans_made, live_plans, executions, mixed_up;
    atomic_int questions; /* calls that name an operation */
    /* The arrays give the same layout on any release's headers. */
    union {
        gemmrt_gemm_desc last_gemm;
        gemmrt_quantize_desc last_quantize;
        uint64_t last_desc[128];
    };
    gemmrt_plan_options last_options;
    gemmrt_features last_features;
    union {
        gemmrt_gemm_args last_args;
        uint64_t last_any_args[32];
    };
    const char *last_kernel; /* executed */
};

#endif
