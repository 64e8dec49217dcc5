#include "quantize_check.h"

#include "common/quantize_math.h"
#include "formats.h"
#include "harness.h"
#include "kernels.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

typedef struct quantize_problem {
    const quantize_spec *spec;
    gemmrt_quantize_desc desc;
    row_groups groups;
    buffer in;
    buffer out;
    buffer scales;
} quantize_problem;

static extents input_shape(const quantize_spec *spec)
{
    extents shape = spec->shape;
    shape.cols *= spec->silu_mul ? 2 : 1;
    return shape;
}

static gemmrt_quantize_desc describe(const quantize_spec *spec)
{
    matrix_style in = spec->in;
    matrix_style out = spec->out;
    out.broadcast = is_packed(spec->grouping);
    in.broadcast |= out.broadcast;
    return (gemmrt_quantize_desc){
        .size = sizeof(gemmrt_quantize_desc),
        .flags = (spec->grouping != UNGROUPED ? GEMMRT_GROUPED : 0) |
                 (spec->silu_mul ? GEMMRT_QUANTIZE_SILU_MUL : 0) | control_flags(spec->controls),
        .rows = spec->shape.rows,
        .cols = spec->shape.cols,
        .batch = spec->shape.batch,
        .in = lay_out_matrix(spec->input, in, input_shape(spec)),
        .out = lay_out_matrix(spec->output, out, spec->shape),
        .scale = lay_out_scale(spec->scale, spec->shape, out.broadcast),
        .max = spec->controls.max,
    };
}

static void fill_input(const quantize_problem *problem)
{
    const quantize_spec *spec = problem->spec;
    extents shape = input_shape(spec);
    pattern_source source = patterns_for(spec->data, FACTOR_A, case_seed());
    source.dtype = spec->input;
    source.quantizer.dtype = spec->output;
    for (int64_t entry = 0; entry < at_least_one(shape.batch); entry++) {
        row_range rows = problem->groups.active[entry];
        for (int64_t row = rows.begin; row < rows.end; row++) {
            for (int64_t col = 0; col < shape.cols; col++) {
                store_element(spec->input, problem->in.expected,
                              matrix_index(&problem->desc.in, entry, row, col),
                              pattern_value(&source, (entry * shape.rows) + row, col));
            }
        }
    }
}

/* ---- The reference ---- */

/* The SiLU form's bits are defined by quantize_math.h, so that is itself checked against fp64. */
static double silu_mul(double gate, double up)
{
    double value = quantize_silu_mul((float)gate, (float)up);
    double exact = gate / (1.0 + exp(-gate)) * up;
    double allowed = (0x1p-21 * fabs(exact)) + (0x1p-118 * (fabs(up) + 1.0));
    if (fabs(exact) < FLT_MAX / 2 && !(fabs(value - exact) <= allowed)) {
        case_abort("silu(%.9g) * %.9g is defined as %.9g, but is %.9g", gate, up, value, exact);
    }
    return value;
}

static double source_value(const quantize_problem *problem, int64_t entry, int64_t row, int64_t col)
{
    const gemmrt_matrix *in = &problem->desc.in;
    double value = load_element(in->dtype, problem->in.expected, matrix_index(in, entry, row, col));
    if (!problem->spec->silu_mul) {
        return value;
    }
    int64_t up = matrix_index(in, entry, row, problem->desc.cols + col);
    return silu_mul(value, load_element(in->dtype, problem->in.expected, up));
}

static void quantize_block(const quantize_problem *problem, int64_t entry, row_range rows,
                           row_range cols)
{
    const gemmrt_quantize_desc *desc = &problem->desc;
    double largest = 0.0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t col = cols.begin; col < cols.end; col++) {
            double magnitude = fabs(source_value(problem, entry, row, col));
            largest = isfinite(magnitude) && magnitude > largest ? magnitude : largest;
        }
    }
    int64_t index = scale_index(&desc->scale, entry, rows.begin, cols.begin);
    quantizer rule = {.dtype = desc->out.dtype, .controls = problem->spec->controls};
    if (rule.controls.given) {
        /* Small enough that some values are limited. */
        pattern_source given = {
            .seed = case_seed(), .scale_dtype = desc->scale.dtype, .exponent = -6};
        rule.given_scale = pattern_scale(&given, index, 1);
    }
    double scale = block_scale(&rule, largest);
    store_element(desc->scale.dtype, problem->scales.expected, index, scale);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t col = cols.begin; col < cols.end; col++) {
            store_element(desc->out.dtype, problem->out.expected,
                          matrix_index(&desc->out, entry, row, col),
                          quantized(&rule, source_value(problem, entry, row, col), scale));
        }
    }
}

static void compute_reference(const quantize_problem *problem)
{
    const gemmrt_quantize_desc *desc = &problem->desc;
    for (int64_t entry = 0; entry < at_least_one(desc->batch); entry++) {
        row_range active = problem->groups.active[entry];
        for (int64_t row = active.begin; row < active.end;) {
            row_range rows = block_from(row, desc->scale.block_mn, active.end);
            for (int64_t col = 0; col < desc->cols;) {
                row_range cols = block_from(col, desc->scale.block_k, desc->cols);
                quantize_block(problem, entry, rows, cols);
                col = cols.end;
            }
            row = rows.end;
        }
    }
}

/* ---- Running ---- */

static void compare_bits(const buffer *memory, gemmrt_dtype dtype, int64_t stride)
{
    buffer_download(memory, NULL);
    int64_t first = 0;
    int64_t count = buffer_differences(memory, &first);
    if (count == 0 || options.launch_only) {
        return;
    }
    if (first < 0 || first >= memory->bytes) {
        buffer_check_no_stray_write(memory);
        return;
    }
    int64_t index = first / (int64_t)gemmrt_dtype_size(dtype);
    case_fail("%" PRId64 " bytes of %s are wrong: element %" PRId64 " (row stride %" PRId64
              ") is %.9g, not %.9g; its first wrong byte is 0x%02X, not 0x%02X",
              count, memory->name, index, stride, load_element(dtype, memory->actual, index),
              load_element(dtype, memory->expected, index), memory->actual[first],
              memory->expected[first]);
}

static void try_kernel(const quantize_problem *problem, const gemmrt_plan *plan,
                       const buffer *workspace)
{
    buffer_poison(&problem->out, NULL);
    if (problem->spec->controls.given) {
        buffer_upload(&problem->scales, NULL);
    } else {
        buffer_poison(&problem->scales, NULL);
    }
    gemmrt_quantize_args args =
        gemmrt_make_quantize_args(problem->in.device, problem->out.device, problem->scales.device);
    args.group_starts = (const int32_t *)problem->groups.starts.device;
    args.group_rows = (const int32_t *)problem->groups.counts.device;
    args.workspace = workspace->device;
    args.workspace_bytes = (uint64_t)workspace->bytes;
    if (succeeded(gemmrt_execute_quantize(plan, &args), "executing")) {
        require(gemmrt_stream_wait(test_device(), NULL), "waiting for the kernel");
        compare_bits(&problem->scales, problem->desc.scale.dtype, problem->desc.scale.stride_mn);
        compare_bits(&problem->out, problem->desc.out.dtype, problem->desc.out.stride_row);
        workspace_check_guards(workspace, NULL);
    }
}

static void check_quantize(const void *context)
{
    /* Quantisation passes over NaN, so the input's padding is a huge number instead. */
    enum { HUGE_BYTE = 0x7B, OUTPUT_POISON = 0xA5 };
    const quantize_spec *spec = context;
    extents shape = spec->shape;
    quantize_problem problem = {.spec = spec, .desc = describe(spec)};
    problem_request request = {.operation = GEMMRT_OP_QUANTIZE,
                               .dtype = spec->output,
                               .desc = &problem.desc,
                               .options = {.size = sizeof request.options,
                                           .alignment = least_alignment(spec->loose, spec->output),
                                           .compute_units = spec->compute_units}};
    kernel_list kernels = list_kernels(&request);
    problem.groups = row_groups_create(spec->grouping, shape);
    problem.in = matrix_buffer("the input", &problem.desc.in, spec->in, input_shape(spec),
                               spec->loose, HUGE_BYTE);
    problem.out = matrix_buffer("the output", &problem.desc.out, spec->out, shape, spec->loose,
                                OUTPUT_POISON);
    problem.scales = buffer_create(
        "the scales", gemmrt_scale_bytes(&problem.desc.scale, shape.rows, shape.cols, shape.batch),
        bytes_of(spec->scale.dtype, 1), OUTPUT_POISON, (buffer_windows){0});
    fill_input(&problem);
    buffer_upload(&problem.in, NULL);
    compute_reference(&problem);

    buffer workspace = workspace_create(largest_workspace(&kernels));
    for (size_t index = 0; index < kernels.count; index++) {
        const gemmrt_plan *plan = plan_kernel(&request, &kernels.kernels[index]);
        if (plan != NULL) {
            workspace_prepare(&workspace, kernels.kernels[index].workspace_bytes, NULL);
            try_kernel(&problem, plan, &workspace);
        }
    }
    blame_kernel("");
    buffer_check_unchanged(&problem.in);
}

void add_quantize(const quantize_spec *spec)
{
    extents shape = spec->shape;
    char name[NAME_BYTES] = "";
    append(name, sizeof name, "%s-%s/%" PRId64 "x%" PRId64, gemmrt_dtype_name(spec->input),
           gemmrt_dtype_name(spec->output), shape.rows, shape.cols);
    name_batch(name, shape.batch, spec->grouping);
    name_matrix_style(name, "in", spec->in);
    name_matrix_style(name, "out", spec->out);
    name_scale_style(name, "s", spec->scale);
    name_controls(name, spec->controls);
    name_plan_options(name, 0, spec->compute_units);
    name_looseness(name, spec->loose);
    append(name, sizeof name, "%s/%s", spec->silu_mul ? "/silu" : "", data_name(spec->data));
    /* An element and a scale block cost about as much as this many multiply-adds of a GEMM. */
    const double element_work = 256.0;
    const double block_work = 4096.0;
    int64_t blocks = block_count(shape.rows, spec->scale.block_mn) *
                     block_count(shape.cols, spec->scale.block_k);
    double work =
        (double)at_least_one(shape.batch) *
        ((element_work * (double)(shape.rows * shape.cols)) + (block_work * (double)blocks));
    add_case(name, size_for_work(name, work), check_quantize, spec, sizeof *spec);
}
