/* The search over an operation's kernels. A configuration is a kernel and a count of
 * splits, named "KERNEL" or "KERNEL_splitCOUNT". */
#ifndef GEMMRT_HIP_CDNA3_SEARCH_H
#define GEMMRT_HIP_CDNA3_SEARCH_H

#include "hip_cdna3/launch_params.h"

typedef struct config {
    const cdna3_kernel *kernel;
    int64_t splits;
} config;

typedef struct assessment {
    const char *refusal; /* NULL if the configuration can run the request */
    const char *note;
    bool general;
    bool discouraged; /* runs only if asked for by name */
    uint64_t workspace_bytes;
    double microseconds;
} assessment;

typedef struct cdna3_planner {
    const cdna3_kernel *kernels;
    int kernel_count;
    /* NULL uses them all. */
    bool (*uses)(const gemmrt_request *request, const cdna3_kernel *kernel);
    /* The next count of splits that is worth a look, or 0. NULL if no kernel splits. */
    int64_t (*next_splits)(const gemmrt_request *request, config after);
    assessment (*assess)(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice);
} cdna3_planner;

gemmrt_status cdna3_search(const cdna3_planner *planner, const kit_query *query,
                           gemmrt_search search);

/* Finds and offers the configuration of this name, if it can run the request. */
gemmrt_status cdna3_choose(const cdna3_planner *planner, const kit_query *query, const char *name,
                           config *chosen);

#endif
