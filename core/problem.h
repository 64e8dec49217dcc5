/* A validated problem of any operation, and the checks on a call's arguments. */
#ifndef GEMMRT_CORE_PROBLEM_H
#define GEMMRT_CORE_PROBLEM_H

#include "layout.h"
#include "sized.h"

#define MOST_OPERANDS 9
#define KERNEL_NAME_BYTES 128

union any_desc {
    gemmrt_gemm_desc gemm;
    gemmrt_quantize_desc quantize;
};

union any_args {
    gemmrt_gemm_args gemm;
    gemmrt_quantize_args quantize;
};

struct problem {
    const struct operation *operation;
    union any_desc desc;
    gemmrt_plan_options options;
    gemmrt_features features;
    gemmrt_dtype dtype; /* the one by which devices state their features */
    bool is_empty;      /* there is nothing to write, so no plugin sees it */
    struct operand operands[MOST_OPERANDS];
    size_t operand_count;
};

/* A call's arguments, with the parts that every operation has. */
struct call {
    union any_args args;
    uintptr_t matrix_addresses; /* the bitwise OR of those that `alignment` covers */
    const void *workspace;
    uint64_t workspace_bytes;
};

/* What differs between operations. */
struct operation {
    gemmrt_operation kind;
    struct sized_type desc_type;
    /* Checks problem->desc, makes it canonical, and fills in all the rest but the options. */
    gemmrt_status (*describe)(struct problem *problem);
    gemmrt_status (*read_call)(const void *args, struct call *call);
    /* Optional: checks of a call beyond those of its pointers. */
    gemmrt_status (*check_call)(const struct problem *problem, const struct call *call);
};

/* Checks the options, and resolves their defaults but that of compute_units. */
gemmrt_status read_options(const gemmrt_plan_options *theirs, gemmrt_plan_options *ours);

/* `options` come from read_options. */
gemmrt_status read_problem(const struct operation *operation, const void *desc,
                           const gemmrt_plan_options *options, struct problem *problem);

gemmrt_status find_features(const struct operation *operation, const void *desc,
                            const gemmrt_plan_options *options, gemmrt_features *features);

/* Gives the problem its operands. The last two are the groups' first rows and row counts. */
void set_operands(struct problem *problem, const struct operand *operands, size_t count,
                  uint32_t desc_flags, int64_t batch);

/* Checks that each pointer is present and aligned, and that no output overlaps another operand.
 * Pointers of empty operands become NULL. */
gemmrt_status check_pointers(const struct operand *operands, size_t count, uint32_t alignment,
                             void *args);

/* All the checks on a call, for a plan that needs `workspace_bytes`. */
gemmrt_status check_call(const struct problem *problem, uint64_t workspace_bytes,
                         struct call *call);

#endif
