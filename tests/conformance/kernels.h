/* The candidate kernels of a problem, and the rule that a claim is a promise. */
#ifndef CONFORMANCE_KERNELS_H
#define CONFORMANCE_KERNELS_H

#include <gemmrt/gemmrt.h>

enum { KERNEL_NAME_BYTES = 128 };

typedef struct problem_request {
    gemmrt_operation operation;
    gemmrt_dtype dtype; /* the one under which the device makes its claims */
    const void *desc;
    gemmrt_plan_options options;
} problem_request;

typedef struct listed_kernel {
    char name[KERNEL_NAME_BYTES];
    uint64_t workspace_bytes;
} listed_kernel;

typedef struct kernel_list {
    listed_kernel *kernels;
    size_t count;
} kernel_list;

void skip_unless_claimed(const problem_request *request);

/* The planner's choice, for the rest of the case. If the device refuses, the case fails where it
 * claims the problem, and is skipped elsewhere. */
const gemmrt_plan *plan_default(const problem_request *request);

/* That choice, then the other candidates. */
kernel_list list_kernels(const problem_request *request);

/* Puts the kernel under test and plans it, for the rest of the case. NULL after a failure. */
const gemmrt_plan *plan_kernel(const problem_request *request, const listed_kernel *kernel);

uint64_t largest_workspace(const kernel_list *list);

/* Adds to a case's name whatever is not the default. */
void name_plan_options(char *name, uint32_t flags, int32_t compute_units);

#endif
