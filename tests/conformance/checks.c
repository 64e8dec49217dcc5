#include "checks.h"

#include "verify.h"

#include <inttypes.h>
#include <string.h>

void try_each_kernel(const problem *self, run_output *out, void (*try_kernel)(const kernel_trial *),
                     void *context)
{
    for (size_t index = 0; index < self->kernels.count; index++) {
        kernel_trial trial = {self, out, &self->kernels.kernels[index], NULL, context};
        trial.plan = plan_kernel(&self->request, trial.kernel);
        if (trial.plan != NULL) {
            try_kernel(&trial);
        }
    }
    check_inputs_unchanged(self);
}

static bool run_trial(const kernel_trial *trial, int64_t first_row)
{
    call site = prepare_call(trial->problem, trial->out, trial->kernel, NULL);
    site.first_row = first_row;
    if (!succeeded(execute_call(trial->problem, trial->plan, site), "executing")) {
        return false;
    }
    collect(trial->out, NULL);
    return true;
}

static row_range all_rows(const problem *self)
{
    return (row_range){0, self->result.shape.rows};
}

static void try_once(const kernel_trial *trial)
{
    if (run_trial(trial, 0)) {
        verify(trial->problem, trial->out);
    }
}

void check_result(const problem *self)
{
    run_output out = output_create(self);
    try_each_kernel(self, &out, try_once, NULL);
}

static void try_repeatedly(const kernel_trial *trial)
{
    const problem *self = trial->problem;
    bool right = run_trial(trial, 0) && verify(self, trial->out);
    for (unsigned repeat = 0; right && repeat < options.repeats; repeat++) {
        right = run_trial(trial, 0) &&
                verify_same_bits(self, trial->out, all_rows(self), "its first run");
    }
}

void check_repeatable(const problem *self)
{
    run_output out = output_create(self);
    try_each_kernel(self, &out, try_repeatedly, NULL);
}

void try_for_same_bits(const kernel_trial *trial)
{
    if (!trial->out->verified) {
        try_once(trial);
    } else if (run_trial(trial, 0)) {
        verify_same_bits(trial->problem, trial->out, all_rows(trial->problem), trial->context);
    }
}

/* Runs some rows as a problem of their own, and compares them with the whole problem's. */
static void try_rows_alone(const problem *self, const run_output *whole, row_range rows)
{
    any_desc desc = self->desc;
    desc.head.rows = rows.end - rows.begin;
    problem_request request = self->request;
    request.desc = &desc;
    kernel_list kernels = list_kernels(&request);
    run_output out = {.result = whole->result,
                      .workspace = workspace_create(largest_workspace(&kernels))};
    char other[NAME_BYTES] = "";
    append(other, sizeof other, "their bits among %" PRId64 " rows, when %" PRId64 " run alone",
           self->desc.head.rows, desc.head.rows);
    for (size_t index = 0; index < kernels.count; index++) {
        kernel_trial trial = {self, &out, &kernels.kernels[index], NULL, NULL};
        trial.plan = plan_kernel(&request, trial.kernel);
        if (trial.plan != NULL && run_trial(&trial, rows.begin)) {
            verify_same_bits(self, &out, rows, other);
        }
    }
}

void check_batch_invariant(const problem *self)
{
    run_output out = output_create(self);
    try_each_kernel(self, &out, try_for_same_bits, "the first kernel's, under batch invariance");
    int64_t m = self->result.shape.rows;
    const row_range parts[] = {{m - 1, m}, {3, 20}, {m / 3, m - 5}};
    for (size_t index = 0; out.verified && index < COUNT_OF(parts); index++) {
        try_rows_alone(self, &out, parts[index]);
    }
}

void check_one_call(const problem *self)
{
    const operation_calls *calls = calls_of(self->request.operation);
    run_output out = output_create(self);
    const listed_kernel offers[] = {{.workspace_bytes = 0},
                                    {.workspace_bytes = largest_workspace(&self->kernels)}};
    any_args args = {0};
    for (size_t index = 0; index < COUNT_OF(offers); index++) {
        args = self->kind->bind(self, prepare_call(self, &out, &offers[index], NULL));
        gemmrt_status status = calls->in_one_call(&self->desc, &self->request.options, &args);
        /* Only GEMM must be able to do without a workspace. */
        if (index == 0 && status == GEMMRT_UNSUPPORTED &&
            self->request.operation != GEMMRT_OP_GEMM) {
            continue;
        }
        require(status, "the one-call form");
        collect(&out, NULL);
        verify(self, &out);
    }
    any_desc empty = self->desc;
    empty.head.rows = 0;
    memset((char *)&args + sizeof args.size, 0, sizeof args - sizeof args.size);
    require(calls->in_one_call(&empty, &self->request.options, &args), "no rows and no pointers");
    require(gemmrt_stream_wait(test_device(), NULL), "waiting");
}
