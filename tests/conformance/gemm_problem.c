#include "gemm_problem.h"

#include "formats.h"
#include "support/random.h"

/* NaN shows a D that is read. The other shows a NaN that is written where nothing should be. */
static uint8_t output_poison(void)
{
    return case_seed() % 2 == 0 ? 0xFF : 0xFB;
}

static void multiply_patterns(gemm_problem *problem)
{
    int64_t depth = problem->spec->k;
    int64_t rows = problem->a.pattern_count;
    int64_t cols = problem->b.pattern_count;
    problem->products = case_alloc((size_t)(rows * cols), sizeof(expectation));
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            problem->products[(row * cols) + col] = dot_product(
                problem->a.patterns + (row * depth), problem->b.patterns + (col * depth), depth);
        }
    }
}

/* Fills C or the bias. A broadcast element is written again for each entry, and the last stays. */
static void fill_addend(const gemm_spec *spec, const gemmrt_matrix *layout, int64_t rows,
                        const buffer *memory)
{
    uint64_t state = random_at(case_seed(), hash_text(memory->name));
    for (int64_t entry = 0; entry < at_least_one(spec->batch); entry++) {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t col = 0; col < spec->n; col++) {
                double value = (double)draw(&state, -100, 100);
                store_element(layout->dtype, memory->expected,
                              matrix_index(layout, entry, row, col),
                              is_exact(spec->data) ? value : 4.0 * random_normal(state));
            }
        }
    }
}

static buffer create_like_d(const gemm_spec *spec, const char *name, const gemmrt_matrix *layout,
                            matrix_style style, uint8_t poison)
{
    buffer_windows windows =
        matrix_windows(layout, style, (extents){spec->m, spec->n, spec->batch});
    if (spec->row_step != 0) {
        int64_t row_bytes = layout->stride_row * (int64_t)gemmrt_dtype_size(layout->dtype);
        windows = (buffer_windows){spec->row_step * row_bytes, row_bytes};
    }
    return buffer_create(name, gemmrt_matrix_bytes(layout, spec->m, spec->n, spec->batch),
                         matrix_misalignment(spec, layout->dtype), poison, windows);
}

static void create_addends(gemm_problem *problem)
{
    const gemm_spec *spec = problem->spec;
    const gemmrt_gemm_desc *desc = &problem->desc;
    bool in_place = spec->c_use == C_IS_D;
    if (desc->c.dtype != GEMMRT_DTYPE_NONE) {
        problem->c = create_like_d(spec, "C", &desc->c, in_place ? spec->d : spec->c,
                                   in_place ? output_poison() : nan_byte(desc->c.dtype));
        if (spec->c_use != C_UNREAD) {
            fill_addend(spec, &desc->c, spec->m, &problem->c);
            problem->beta = is_exact(spec->data) ? -2.0F : 0.7F;
        }
        buffer_upload(&problem->c, NULL);
    }
    if (desc->bias.dtype != GEMMRT_DTYPE_NONE) {
        problem->bias =
            buffer_create("the bias", gemmrt_matrix_bytes(&desc->bias, 1, spec->n, spec->batch),
                          vector_misalignment(spec, desc->bias.dtype), nan_byte(desc->bias.dtype),
                          (buffer_windows){0});
        fill_addend(spec, &desc->bias, 1, &problem->bias);
        buffer_upload(&problem->bias, NULL);
    }
}

gemm_problem *gemm_problem_create(const gemm_spec *spec)
{
    gemm_problem *problem = case_alloc(1, sizeof *problem);
    problem->spec = spec;
    describe_gemm(spec, &problem->desc, &problem->request);
    problem->kernels = list_kernels(&problem->request);
    problem->groups = row_groups_create(spec->grouping, (extents){spec->m, spec->k, spec->batch});
    problem->a = factor_create(spec, &problem->desc, FACTOR_A, problem->groups.active);
    problem->b = factor_create(spec, &problem->desc, FACTOR_B, problem->groups.active);
    problem->alpha = 1.0F;
    if (spec->with_alpha) {
        problem->alpha = is_exact(spec->data) ? -0.5F : -1.3F;
    }
    create_addends(problem);
    multiply_patterns(problem);
    return problem;
}

gemm_output gemm_output_create(const gemm_problem *problem)
{
    const gemm_spec *spec = problem->spec;
    gemm_output output = {
        .d = create_like_d(spec, "D", &problem->desc.d, spec->d, output_poison()),
        .workspace = workspace_create(largest_workspace(&problem->kernels)),
    };
    if (spec->c_use == C_IS_D) {
        buffer_copy_expected(&output.d, &problem->c);
    }
    return output;
}

gemmrt_gemm_args gemm_prepare_run(const gemm_problem *problem, gemm_output *output,
                                  const listed_kernel *kernel, gemmrt_stream stream)
{
    bool in_place = problem->spec->c_use == C_IS_D;
    if (in_place) {
        buffer initial = problem->c;
        initial.device = output->d.device;
        buffer_upload(&initial, stream);
    } else {
        buffer_poison(&output->d, stream);
    }
    workspace_prepare(&output->workspace, kernel->workspace_bytes, stream);
    return (gemmrt_gemm_args){
        .size = sizeof(gemmrt_gemm_args),
        .alpha = problem->alpha,
        .beta = problem->beta,
        .a = problem->a.values.device,
        .b = problem->b.values.device,
        .c = in_place ? output->d.device : problem->c.device,
        .d = output->d.device,
        .bias = problem->bias.device,
        .a_scale = problem->a.scales.device,
        .b_scale = problem->b.scales.device,
        .group_starts = (const int32_t *)problem->groups.starts.device,
        .group_rows = (const int32_t *)problem->groups.counts.device,
        .workspace = output->workspace.device,
        .workspace_bytes = kernel->workspace_bytes,
        .stream = stream,
    };
}

void gemm_collect(const gemm_output *output, gemmrt_stream stream)
{
    require(gemmrt_stream_wait(test_device(), stream), "waiting for the kernel");
    buffer_download(&output->d, stream);
    workspace_check_guards(&output->workspace, stream);
}

bool gemm_run(const gemm_problem *problem, gemm_output *output, const listed_kernel *kernel,
              const gemmrt_plan *plan)
{
    gemmrt_gemm_args args = gemm_prepare_run(problem, output, kernel, NULL);
    if (!succeeded(gemmrt_execute_gemm(plan, &args), "executing")) {
        return false;
    }
    gemm_collect(output, NULL);
    return true;
}

void gemm_check_inputs_unchanged(const gemm_problem *problem)
{
    blame_kernel("");
    const buffer *inputs[] = {
        &problem->a.values, &problem->a.scales, &problem->b.values,      &problem->b.scales,
        &problem->c,        &problem->bias,     &problem->groups.starts, &problem->groups.counts};
    for (size_t index = 0; index < COUNT_OF(inputs); index++) {
        buffer_check_unchanged(inputs[index]);
    }
}
