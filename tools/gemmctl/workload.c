#include "workload.h"

#include "stopwatch.h"

#include <math.h>
#include <stdlib.h>

#define GIB (1024.0 * 1024 * 1024)

/* False if the problem is too large to address. */
static bool carve(const workload *work, const shape *problem, carving *carved)
{
    *carved = (carving){.shape = *problem,
                        .desc = describe_problem(problem, &work->layouts, work->device.facts)};
    const gemmrt_gemm_desc *desc = &carved->desc;
    const int64_t bytes[OPERANDS + 1] = {
        gemmrt_matrix_bytes(&desc->a, desc->m, desc->k, problem->groups),
        gemmrt_matrix_bytes(&desc->b, desc->n, desc->k, problem->groups),
        gemmrt_scale_bytes(&desc->a_scale, desc->m, desc->k, problem->groups),
        gemmrt_scale_bytes(&desc->b_scale, desc->n, desc->k, problem->groups),
        gemmrt_matrix_bytes(&desc->d, desc->m, desc->n, problem->groups),
    };
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        if (bytes[i] < 0 || bytes[i] > INT64_C(1) << 48) {
            return false;
        }
    }
    for (size_t i = 0; i < OPERANDS; i++) {
        carved->set_bytes[i] = (size_t)round_up(bytes[i], SET_ALIGNMENT);
    }
    carved->output_bytes = (size_t)bytes[OPERANDS];
    carved->sets = input_set_count(problem_input_bytes(problem, desc));
    return true;
}

typedef struct needs {
    size_t inputs[OPERANDS];
    size_t output;
    size_t groups;
} needs;

static void raise_to(size_t *need, size_t bytes)
{
    *need = bytes > *need ? bytes : *need;
}

static outcome add_needs(workload *work, const shape *problem, needs *need)
{
    const gemmrt_device_info *facts = work->device.facts;
    carving *carved = &work->current;
    if (!carve(work, problem, carved)) {
        return REFUSE("%s is too large for any device's memory", name_of_shape(problem).text);
    }
    raise_to(&need->output, carved->output_bytes);
    raise_to(&need->groups, 2 * sizeof(int32_t) * (size_t)problem->groups);
    size_t total = need->output + need->groups;
    for (size_t i = 0; i < OPERANDS; i++) {
        raise_to(&need->inputs[i], carved->set_bytes[i] * (size_t)carved->sets);
        total += need->inputs[i];
    }
    if (facts->memory_bytes > 0 && total > facts->memory_bytes) {
        return REFUSE("timing %s takes %.1f GiB, and %s has %.1f GiB", name_of_shape(problem).text,
                      (double)total / GIB, facts->id, (double)facts->memory_bytes / GIB);
    }
    return DONE;
}

outcome workload_allocate(workload *work, const shape_list *shapes)
{
    needs need = {.output = 0};
    for (size_t i = 0; i < shapes->count; i++) {
        if (add_needs(work, &shapes->items[i], &need) != DONE) {
            return BAD_INPUT;
        }
    }
    gemmrt_status status = gemmrt_alloc(work->device.handle, need.output, &work->output);
    if (status == GEMMRT_OK) {
        status = gemmrt_alloc(work->device.handle, need.groups, &work->group_extents);
    }
    for (size_t i = 0; i < OPERANDS && status == GEMMRT_OK; i++) {
        bool scales = i >= OPERAND_A_SCALE;
        status =
            pool_create(&work->inputs[i], &work->device, scales ? POOL_FP8_SCALES : POOL_VALUES,
                        scales ? GEMMRT_F32 : work->current.desc.a.dtype, need.inputs[i], i);
    }
    return outcome_of(status, work->device.facts->id);
}

void workload_free(workload *work)
{
    if (work->device.handle == NULL) {
        return;
    }
    for (size_t i = 0; i < OPERANDS; i++) {
        pool_destroy(&work->inputs[i]);
    }
    gemmrt_free(work->device.handle, work->output);
    gemmrt_free(work->device.handle, work->group_extents);
}

gemmrt_status workload_select(workload *work, const shape *problem)
{
    carve(work, problem, &work->current);
    if (problem->grouping == UNGROUPED) {
        return GEMMRT_OK;
    }
    size_t groups = (size_t)problem->groups;
    int32_t *extents = allocate(2 * groups, sizeof *extents);
    for (size_t group = 0; group < groups; group++) {
        extents[group] = (int32_t)((int64_t)group * problem->m);
        extents[groups + group] = (int32_t)problem->m;
    }
    gemmrt_status status = gemmrt_copy(work->device.handle, work->group_extents, extents,
                                       2 * groups * sizeof *extents, GEMMRT_HOST_TO_DEVICE, NULL);
    free(extents);
    return status;
}

static const void *input_of(const workload *work, operand which, int set)
{
    const char *memory = work->inputs[which].memory;
    return memory == NULL ? NULL : memory + work->current.set_bytes[which] * (size_t)set;
}

gemmrt_gemm_args workload_args(const workload *work, int set)
{
    const shape *problem = &work->current.shape;
    const int32_t *extents = work->group_extents;
    gemmrt_gemm_args args = gemmrt_make_gemm_args(input_of(work, OPERAND_A, set),
                                                  input_of(work, OPERAND_B, set), work->output);
    args.a_scale = input_of(work, OPERAND_A_SCALE, set);
    args.b_scale = input_of(work, OPERAND_B_SCALE, set);
    args.group_starts = problem->grouping == CONTIGUOUS ? extents : NULL;
    args.group_rows = problem->grouping != UNGROUPED ? extents + problem->groups : NULL;
    return args;
}
