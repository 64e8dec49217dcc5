#include "problem.h"

#include "formats.h"

#include <stdlib.h>
#include <string.h>

typedef struct problem_case {
    const problem_kind *kind;
    check_fn check;
    max_align_t spec[];
} problem_case;

static const problem *create_problem(const problem_kind *kind, const void *spec)
{
    problem *created = kind->create(spec);
    created->kind = kind;
    created->spec = spec;
    return created;
}

static void run_problem_case(const void *context)
{
    const problem_case *added = context;
    added->check(create_problem(added->kind, added->spec));
}

void add_problem_case(const char *name, size_level size, const problem_kind *kind, check_fn check,
                      const void *spec, size_t spec_bytes)
{
    problem_case *added = allocated(malloc(sizeof *added + spec_bytes));
    *added = (problem_case){kind, check};
    memcpy(added->spec, spec, spec_bytes);
    add_case(name, size, run_problem_case, added, sizeof *added + spec_bytes);
    free(added);
}

const problem *problem_twin(const problem *self)
{
    change_case_seed();
    return create_problem(self->kind, self->spec);
}

void add_input(problem *self, const buffer *memory, bool is_weights)
{
    if (memory->bytes > 0) {
        self->inputs[self->input_count++] = (problem_input){memory, is_weights};
    }
}

buffer result_buffer(const result_matrix *result)
{
    /* NaN shows a result that is read. The other shows a NaN written where nothing should be. */
    uint8_t poison = case_seed() % 2 == 0 ? 0xFF : 0xFB;
    poison = result->initial != NULL ? result->initial->poison : poison;
    const gemmrt_matrix *layout = &result->layout;
    extents shape = result->shape;
    if (result->row_step == 0) {
        return matrix_buffer(result->name, layout, result->style, shape, result->loose, poison);
    }
    int64_t row_bytes = bytes_of(layout->dtype, layout->stride_row);
    return buffer_create(result->name,
                         gemmrt_matrix_bytes(layout, shape.rows, shape.cols, shape.batch),
                         least_alignment(result->loose, layout->dtype), poison,
                         (buffer_windows){result->row_step * row_bytes, row_bytes});
}

run_output output_create(const problem *self)
{
    run_output out = {.result = result_buffer(&self->result),
                      .workspace = workspace_create(largest_workspace(&self->kernels))};
    if (self->result.initial != NULL) {
        buffer_copy_expected(&out.result, self->result.initial);
    }
    return out;
}

void reset_result(const problem *self, const run_output *out, gemmrt_stream stream)
{
    if (self->result.initial != NULL) {
        buffer_upload_to(&out->result, self->result.initial, stream);
    } else {
        buffer_poison(&out->result, stream);
    }
}

call prepare_call(const problem *self, run_output *out, const listed_kernel *kernel,
                  gemmrt_stream stream)
{
    reset_result(self, out, stream);
    workspace_prepare(&out->workspace, kernel->workspace_bytes, stream);
    return (call){out->result.device, out->workspace.device, kernel->workspace_bytes, stream, 0};
}

gemmrt_status execute_call(const problem *self, const gemmrt_plan *plan, call site)
{
    any_args args = self->kind->bind(self, site);
    return calls_of(self->request.operation)->execute(plan, &args);
}

void collect(const run_output *out, gemmrt_stream stream)
{
    require(gemmrt_stream_wait(test_device(), stream), "waiting for the kernel");
    buffer_download(&out->result, stream);
    workspace_check_guards(&out->workspace, stream);
}

void check_inputs_unchanged(const problem *self)
{
    blame_kernel("");
    for (size_t index = 0; index < self->input_count; index++) {
        buffer_check_unchanged(self->inputs[index].memory);
    }
}
