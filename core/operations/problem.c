#include "problem.h"

#include "core/error.h"
#include "problem_features.h"

#include <inttypes.h>
#include <string.h>

#define WORKSPACE_ALIGNMENT 16

const struct sized_type options_type = SIZED_TYPE(gemmrt_plan_options, kernel);
const struct flag plan_flags[] = {FLAG(GEMMRT_PLAN_BATCH_INVARIANT, 0),
                                  FLAG(GEMMRT_PLAN_CONSTANT_WEIGHTS, 0),
                                  FLAG(GEMMRT_PLAN_NO_WORKSPACE, 0),
                                  FLAG(GEMMRT_PLAN_IGNORE_TUNING, 0),
                                  {0}};

bool is_kernel_name(const char *text)
{
    size_t length = 0;
    while (length < KERNEL_NAME_BYTES && text[length] > ' ' && text[length] <= '~') {
        length++;
    }
    return length > 0 && length < KERNEL_NAME_BYTES && text[length] == '\0';
}

static gemmrt_status check_flags(const char *field, uint32_t bits, const struct flag *known)
{
    for (; bits != 0 && known->name; known++) {
        bits &= ~known->bit;
    }
    return check_bits(field, bits, 0);
}

static gemmrt_status check_options(const gemmrt_plan_options *options)
{
    TRY(check_flags("options.flags", options->flags, plan_flags));
    if (options->alignment & (options->alignment - 1)) {
        return FAIL(GEMMRT_INVALID, "options.alignment is %u; it must be a power of two, or 0",
                    options->alignment);
    }
    if (options->compute_units < 0) {
        return FAIL(GEMMRT_INVALID,
                    "options.compute_units is %d; it must be positive, or 0 for all",
                    options->compute_units);
    }
    if (options->kernel && strnlen(options->kernel, KERNEL_NAME_BYTES) == KERNEL_NAME_BYTES) {
        return FAIL(GEMMRT_INVALID,
                    "options.kernel is longer than any kernel's name: %d characters",
                    KERNEL_NAME_BYTES - 1);
    }
    return GEMMRT_OK;
}

gemmrt_status read_options(const gemmrt_plan_options *theirs, gemmrt_plan_options *ours)
{
    *ours = (gemmrt_plan_options){.size = sizeof *ours};
    if (theirs) {
        TRY(read_sized(&options_type, theirs, ours));
        TRY(check_options(ours));
    }
    if (ours->alignment == 0) {
        ours->alignment = PLAIN_ALIGNMENT;
    }
    if (ours->flags & GEMMRT_PLAN_NO_WORKSPACE) {
        ours->workspace_limit = 0;
    } else if (ours->workspace_limit == 0) {
        ours->workspace_limit = UINT64_MAX;
    }
    return GEMMRT_OK;
}

gemmrt_status read_problem(const struct operation *operation, const void *desc,
                           const gemmrt_plan_options *options, struct problem *problem)
{
    problem->operation = operation;
    problem->options = *options;
    TRY(read_sized(&operation->desc_type, desc, &problem->desc));
    TRY(check_flags("desc.flags", second_field(&problem->desc), operation->flags));
    memcpy(problem->operands, operation->operands,
           operation->operand_count * sizeof(struct operand));
    memset(problem->terms, 0, sizeof problem->terms);
    problem->terms[ONE] = 1;
    TRY(operation->describe(problem));
    problem->features |= features_of_options(options);
    return GEMMRT_OK;
}

gemmrt_status canonicalize_problem(struct problem *problem)
{
    return canonicalize_operands(problem->operands, problem->operation->operand_count,
                                 problem->terms, &problem->desc);
}

static uintptr_t address_of(const struct operand *operand, const void *args)
{
    uintptr_t address;
    memcpy(&address, (const char *)args + operand->pointer_offset, sizeof address);
    return address;
}

gemmrt_status read_call(const struct operation *operation, const void *args, struct call *call)
{
    TRY(read_sized(&operation->args_type, args, &call->args));
    if (operation->clear_unused) {
        operation->clear_unused(&call->args);
    }
    memcpy(&call->workspace, (const char *)&call->args + operation->workspace_offset,
           sizeof call->workspace);
    call->workspace.bytes = call->workspace.address ? call->workspace.bytes : 0;
    return check_bits("args.reserved", second_field(&call->args), 0);
}

uintptr_t join_aligned_addresses(const struct operation *operation, const struct call *call)
{
    uintptr_t joined = 0;
    for (size_t i = 0; i < operation->operand_count; i++) {
        const struct operand *operand = &operation->operands[i];
        joined |= operand->traits & IS_ALIGNED ? address_of(operand, &call->args) : 0;
    }
    return joined;
}

static gemmrt_status check_pointer(const struct operand *operand, uint32_t promised, void *args)
{
    uintptr_t address = address_of(operand, args);
    uintptr_t element_bytes = (uintptr_t)operand->footprint.element_bytes;
    if (address == 0) {
        if (operand->footprint.bytes == 0 || (operand->traits & MAY_BE_NULL)) {
            return GEMMRT_OK;
        }
        return FAIL(GEMMRT_INVALID,
                    "%s is missing: the descriptor needs it, but the pointer %s is NULL",
                    operand->name, operand->field);
    }
    if (element_bytes == 0) {
        return FAIL(GEMMRT_INVALID,
                    "the pointer %s is set, but the descriptor has no %s; describe it or pass NULL",
                    operand->field, operand->name);
    }
    if (operand->footprint.bytes == 0) {
        memset((char *)args + operand->pointer_offset, 0, sizeof address);
        return GEMMRT_OK;
    }
    if (address & (element_bytes - 1)) {
        return FAIL(GEMMRT_INVALID,
                    "%s at 0x%" PRIxPTR " is misaligned; its elements need a multiple of %" PRIuPTR
                    " bytes",
                    operand->name, address, element_bytes);
    }
    if ((operand->traits & IS_ALIGNED) && (address & (promised - 1))) {
        return FAIL(GEMMRT_INVALID,
                    "%s at 0x%" PRIxPTR " is misaligned: the plan was promised %u bytes; align it, "
                    "or plan with options.alignment = %" PRIuPTR,
                    operand->name, address, promised, address & -address);
    }
    return GEMMRT_OK;
}

/* Checks an output against all the operands but itself. */
static gemmrt_status check_apart(const struct operand *output, uintptr_t output_address,
                                 const struct operand *operands, size_t count, const void *args)
{
    for (size_t i = 0; i < count; i++) {
        const struct operand *other = &operands[i];
        uintptr_t address = address_of(other, args);
        if (other == output || address == 0) {
            continue;
        }
        bool may_be_same = other->traits & output->traits & MAY_BE_OUTPUT;
        if (may_be_same && address == output_address &&
            memcmp(&other->footprint, &output->footprint, sizeof other->footprint) == 0) {
            continue;
        }
        if (footprints_overlap(&output->footprint, output_address, &other->footprint, address)) {
            return FAIL(GEMMRT_INVALID, "%s overlaps %s; give it memory of its own%s", output->name,
                        other->name, may_be_same ? ", or give both one pointer and layout" : "");
        }
    }
    return GEMMRT_OK;
}

gemmrt_status check_pointers(const struct operand *operands, size_t count, uint32_t alignment,
                             void *args)
{
    for (size_t i = 0; i < count; i++) {
        TRY(check_pointer(&operands[i], alignment, args));
    }
    for (size_t i = 0; i < count; i++) {
        if (operands[i].traits & IS_OUTPUT) {
            TRY(check_apart(&operands[i], address_of(&operands[i], args), operands, count, args));
        }
    }
    return GEMMRT_OK;
}

static gemmrt_status check_workspace(const struct problem *problem, uint64_t needed,
                                     const struct call *call)
{
    uintptr_t address = call->workspace.address;
    if (call->workspace.bytes < needed) {
        return FAIL(GEMMRT_INVALID,
                    "the workspace has %" PRIu64 " bytes and the plan needs %" PRIu64
                    "; pass that many, or plan with GEMMRT_PLAN_NO_WORKSPACE",
                    call->workspace.bytes, needed);
    }
    if (address % WORKSPACE_ALIGNMENT != 0) {
        return FAIL(GEMMRT_INVALID,
                    "the workspace at 0x%" PRIxPTR
                    " is misaligned; it needs a multiple of %d bytes",
                    address, WORKSPACE_ALIGNMENT);
    }
    struct operand workspace = {.name = "the workspace",
                                .footprint = array_footprint((int64_t)needed, 1)};
    return check_apart(&workspace, address, problem->operands, problem->operation->operand_count,
                       &call->args);
}

gemmrt_status check_call(const struct problem *problem, uint64_t workspace_bytes, struct call *call)
{
    if (problem->operation->check_call) {
        TRY(problem->operation->check_call(problem, call));
    }
    TRY(check_pointers(problem->operands, problem->operation->operand_count,
                       problem->options.alignment, &call->args));
    return workspace_bytes ? check_workspace(problem, workspace_bytes, call) : GEMMRT_OK;
}
