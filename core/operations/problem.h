/* A validated problem of any operation, and the checks on a call's arguments. */
#ifndef GEMMRT_CORE_PROBLEM_H
#define GEMMRT_CORE_PROBLEM_H

#include "common/integer_math.h"
#include "core/sized.h"
#include "layout.h"

#define MOST_OPERANDS 12
#define MOST_TERMS 11
#define KERNEL_NAME_BYTES 128

union any_desc {
    gemmrt_gemm_desc gemm;
    gemmrt_quantize_desc quantize;
    gemmrt_linear_desc linear;
    gemmrt_moe_desc moe;
};

union any_args {
    gemmrt_gemm_args gemm;
    gemmrt_quantize_args quantize;
    gemmrt_linear_args linear;
    gemmrt_moe_args moe;
};

/* A problem's terms are the numbers that give its operands' extents and its tuning key. Every
 * operation's begin with these two. The second is the M by which it is tuned. */
enum { ONE, TUNED_ROWS, FIRST_OWN_TERM };

struct problem {
    const struct operation *operation;
    union any_desc desc;
    gemmrt_plan_options options;
    gemmrt_features features;
    gemmrt_dtype dtype; /* the one by which devices state their features */
    bool is_empty;      /* there is nothing to write, so no plugin sees it */
    struct operand operands[MOST_OPERANDS];
    int64_t terms[MOST_TERMS];
};

/* A call's arguments, with the parts that every operation has. */
struct call {
    union any_args args;
    struct {
        uintptr_t address;
        uint64_t bytes;
    } workspace;
};

/* A list of flags ends with a row of zeros. */
struct flag {
    const char *name;
    uint32_t bit;
    uint32_t abi_minor; /* the first that has it */
};

#define FLAG(bit, abi_minor) {#bit, bit, abi_minor}

/* How a term stands in a tuning key. One without a name is left out. */
struct term_key {
    const char *name;
    bool is_optional;         /* left out when it is 1 or less, or has no word */
    const char *const *words; /* by value; NULL for a number */
};

/* What differs between operations. Each descriptor's second field is its flags, and that of the
 * arguments is reserved. */
struct operation {
    gemmrt_operation kind;
    struct sized_type desc_type;
    struct sized_type args_type;
    size_t workspace_offset; /* in the arguments; its size follows it */
    const struct flag *flags;
    const struct operand *operands;
    size_t operand_count;
    bool is_tuned;
    struct term_key terms[MOST_TERMS];
    /* Checks problem->desc, sets the terms, calls canonicalize_problem, and fills in the rest. */
    gemmrt_status (*describe)(struct problem *problem);
    /* Optional: clears arguments that go unused, and makes checks beyond those of the pointers. */
    void (*clear_unused)(union any_args *args);
    gemmrt_status (*check_call)(const struct problem *problem, const struct call *call);
};

/* The part of a struct operation that follows from its name, its file's types and its tables. */
#define OPERATION(name, last_of_desc)                                                              \
    .desc_type = SIZED_TYPE(gemmrt_##name##_desc, last_of_desc),                                   \
    .args_type = SIZED_TYPE(gemmrt_##name##_args, stream),                                         \
    .workspace_offset = offsetof(args_type, workspace), .flags = flags, .operands = operands,      \
    .operand_count = COUNT_OF(operands), .describe = describe

extern const struct operation gemm_operation, quantize_operation, linear_operation, moe_operation;
extern const struct sized_type options_type;
extern const struct flag plan_flags[];

static inline uint32_t second_field(const void *sized)
{
    return ((const uint32_t *)sized)[1];
}

/* Whether the text is 1 to 127 printable characters without a space. */
bool is_kernel_name(const char *text);

/* Checks the options, and resolves their defaults but that of compute_units. */
gemmrt_status read_options(const gemmrt_plan_options *theirs, gemmrt_plan_options *ours);

/* `options` come from read_options. */
gemmrt_status read_problem(const struct operation *operation, const void *desc,
                           const gemmrt_plan_options *options, struct problem *problem);

gemmrt_status canonicalize_problem(struct problem *problem);

gemmrt_status read_call(const struct operation *operation, const void *args, struct call *call);

/* The bitwise OR of the addresses that options.alignment covers. */
uintptr_t join_aligned_addresses(const struct operation *operation, const struct call *call);

/* Checks that each pointer is present and aligned, and that no output overlaps another operand.
 * Pointers of empty operands become NULL. */
gemmrt_status check_pointers(const struct operand *operands, size_t count, uint32_t alignment,
                             void *args);

/* All the checks on a call, for a plan that needs `workspace_bytes`. */
gemmrt_status check_call(const struct problem *problem, uint64_t workspace_bytes,
                         struct call *call);

#endif
