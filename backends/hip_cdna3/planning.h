/* What planning has in common for both operations. A configuration is a kernel and a count of
 * splits, named "KERNEL" or "KERNEL_splitCOUNT". */
#ifndef GEMMRT_HIP_CDNA3_PLANNING_H
#define GEMMRT_HIP_CDNA3_PLANNING_H

#include "launch_params.h"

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

typedef struct operation operation;

struct gemmrt_plugin_plan {
    const gemmrt_plugin_device *device;
    const operation *operation;
    config config;
    union {
        struct {
            cdna3_gemm_params gemm;
            cdna3_reduce_params reduce; /* if K is split */
        };
        cdna3_quantize_params quantize;
    };
};

struct operation {
    /* Fails unless the device takes the request's dtype. */
    gemmrt_status (*check_dtype)(const gemmrt_request *request);
    bool (*uses)(const gemmrt_request *request, const cdna3_kernel *kernel);
    /* The next count of splits that is worth a look, or 0. */
    int64_t (*next_splits)(const gemmrt_request *request, config after);
    assessment (*assess)(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice);
    /* Fills in the launch arguments that do not depend on the call. */
    void (*prepare)(gemmrt_plugin_plan *plan, const gemmrt_request *request);
    gemmrt_status (*execute)(const gemmrt_plugin_plan *plan, const void *args);
};

extern const operation gemm_operation;
extern const operation quantize_operation;

gemmrt_status cdna3_candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                               gemmrt_search search, gemmrt_candidate_fn visit, void *context);
gemmrt_status cdna3_create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                const char *name, gemmrt_candidate_fn visit, void *context,
                                gemmrt_plugin_plan **plan);

#endif
