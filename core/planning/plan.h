/* The planner: chooses a kernel for a problem of any operation, and runs it. */
#ifndef GEMMRT_CORE_PLAN_H
#define GEMMRT_CORE_PLAN_H

#include "core/operations/problem.h"

#define NOTE_BYTES 512

struct gemmrt_plan {
    gemmrt_device *device;
    gemmrt_plugin_plan *handle; /* unset for an empty problem */
    struct problem problem;
    gemmrt_candidate choice;
    char kernel[KERNEL_NAME_BYTES];
    char note[NOTE_BYTES];
};

/* These two make and unmake a plan in the caller's memory. `options` come from read_options. */
gemmrt_status build_plan(const struct operation *operation, gemmrt_device *device, const void *desc,
                         const gemmrt_plan_options *options, gemmrt_plan *plan);
void release_plan(gemmrt_plan *plan);

gemmrt_status execute_call(const gemmrt_plan *plan, struct call *call);
gemmrt_status list_candidates(const struct operation *operation, gemmrt_device *device,
                              const void *desc, const gemmrt_plan_options *options,
                              gemmrt_search search, gemmrt_candidate_fn visit, void *context);

#endif
