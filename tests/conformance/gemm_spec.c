#include "gemm_spec.h"

#include "formats.h"
#include "gemm_problem.h"
#include "linear_problem.h"

#include <inttypes.h>

enum { STRAY_STRIDE = 12345 };

static void set_stray_strides(gemmrt_matrix *matrix, gemmrt_scale *scale, extents shape)
{
    if (matrix->packing == GEMMRT_STRIDED) {
        matrix->stride_row = shape.rows == 1 ? STRAY_STRIDE : matrix->stride_row;
        matrix->stride_col = shape.cols == 1 ? STRAY_STRIDE : matrix->stride_col;
    }
    if (scale != NULL && scale->dtype != GEMMRT_DTYPE_NONE) {
        if (block_count(shape.rows, scale->block_mn) == 1) {
            scale->stride_mn = STRAY_STRIDE;
        }
        if (block_count(shape.cols, scale->block_k) == 1) {
            scale->stride_k = STRAY_STRIDE;
        }
    }
}

/* Packed groups share one A, C and D. */
static matrix_style by_rows(const gemm_spec *spec, matrix_style style)
{
    style.broadcast |= is_packed(spec->grouping);
    return style;
}

gemmrt_convert_desc describe_checkpoint(const gemm_spec *spec)
{
    return describe_preparation(b_dtype(spec), spec->b_scale,
                                (extents){spec->n, spec->k, spec->batch});
}

void describe_gemm(const gemm_spec *spec, gemmrt_gemm_desc *desc, problem_request *request)
{
    extents a = {spec->m, spec->k, spec->batch};
    extents b = {spec->n, spec->k, spec->batch};
    extents d = {spec->m, spec->n, spec->batch};
    *desc = (gemmrt_gemm_desc){
        .size = sizeof *desc,
        .flags = (spec->grouping != UNGROUPED ? GEMMRT_GROUPED : 0) |
                 (spec->grouping == GROUPS_BY_ROW ? GEMMRT_GROUP_OF_ROW : 0),
        .m = spec->m,
        .n = spec->n,
        .k = spec->k,
        .batch = spec->batch,
        .a = lay_out_matrix(spec->input, by_rows(spec, spec->a), a),
        .b = lay_out_matrix(b_dtype(spec), spec->b, b),
        .c = lay_out_matrix(spec->c_dtype, by_rows(spec, spec->c), d),
        .d = lay_out_matrix(spec->output, by_rows(spec, spec->d), d),
        .bias = lay_out_matrix(spec->bias_dtype, spec->bias, (extents){1, spec->n, spec->batch}),
        .a_scale = lay_out_scale(spec->a_scale, a, by_rows(spec, spec->a).broadcast),
        .b_scale = lay_out_scale(spec->b_scale, b, spec->b.broadcast),
        .expected_group_rows = spec->expected_group_rows,
    };
    if (spec->stray_strides) {
        set_stray_strides(&desc->a, &desc->a_scale, a);
        set_stray_strides(&desc->b, &desc->b_scale, b);
        set_stray_strides(&desc->d, NULL, d);
    }
    if (spec->prepared) {
        gemmrt_convert_desc weights = describe_checkpoint(spec);
        desc->b = weights.out;
        desc->b_scale = weights.out_scale;
    }
    if (spec->c_use == C_IS_D) {
        desc->c = desc->d;
    }
    *request = (problem_request){
        .operation = GEMMRT_OP_GEMM,
        .dtype = b_dtype(spec),
        .desc = desc,
        .options = {.size = sizeof request->options,
                    .flags = spec->plan_flags,
                    .alignment = least_alignment(spec->loose, b_dtype(spec)),
                    .compute_units = spec->compute_units},
    };
}

static void name_epilogue(char *name, const gemm_spec *spec)
{
    if (spec->c_use == C_IS_D) {
        append(name, NAME_BYTES, "/c.is.d");
    } else if (spec->c_dtype != GEMMRT_DTYPE_NONE) {
        append(name, NAME_BYTES, "/c.%s%s", gemmrt_dtype_name(spec->c_dtype),
               spec->c_use == C_UNREAD ? ".beta0" : "");
        name_matrix_style(name, "c", spec->c);
    }
    if (spec->bias_dtype != GEMMRT_DTYPE_NONE) {
        append(name, NAME_BYTES, "/bias.%s", gemmrt_dtype_name(spec->bias_dtype));
        name_matrix_style(name, "bias", spec->bias);
    }
}

static void name_options(char *name, const gemm_spec *spec)
{
    append(name, NAME_BYTES, "%s%s%s", spec->with_alpha ? "/alpha" : "",
           spec->stray_strides ? "/straystrides" : "", spec->linear.widen ? "/widen" : "");
    name_controls(name, spec->linear.controls);
    if (spec->linear.x_block_k != 0) {
        append(name, NAME_BYTES, "/xblock.%" PRId64, spec->linear.x_block_k);
    }
    if (spec->linear.next_weight_bytes != 0) {
        append(name, NAME_BYTES, "/next.%" PRId64, spec->linear.next_weight_bytes);
    }
    name_looseness(name, spec->loose);
    name_plan_options(name, spec->plan_flags, spec->compute_units);
    if (spec->expected_group_rows != 0) {
        append(name, NAME_BYTES, "/expect.%" PRId64, spec->expected_group_rows);
    }
}

void add_gemm_at(const char *prefix, const gemm_spec *spec, check_fn check, size_level lowest)
{
    char name[NAME_BYTES] = "";
    append(name, sizeof name, "%s%s-", prefix, gemmrt_dtype_name(spec->input));
    if (is_linear(spec)) {
        append(name, sizeof name, "%s-", gemmrt_dtype_name(spec->linear.weights));
    }
    append(name, sizeof name, "%s/%" PRId64 "x%" PRId64 "x%" PRId64,
           gemmrt_dtype_name(spec->output), spec->m, spec->n, spec->k);
    name_batch(name, spec->batch, spec->grouping);
    name_matrix_style(name, "a", spec->a);
    name_matrix_style(name, "b", spec->b);
    name_matrix_style(name, "d", spec->d);
    name_scale_style(name, "sa", spec->a_scale);
    name_scale_style(name, "sb", spec->b_scale);
    append(name, sizeof name, "%s", spec->prepared ? "/prepared" : "");
    name_epilogue(name, spec);
    name_options(name, spec);
    append(name, sizeof name, "/%s", data_name(spec->data));

    /* A kernel spends about as much on a small extent as on one tile of it. */
    int64_t products = is_packed(spec->grouping) ? 1 : at_least_one(spec->batch);
    double work =
        (double)products * (double)(spec->m + 32) * (double)(spec->n + 32) * (double)(spec->k + 64);
    size_level size = size_for_work(name, work);
    add_problem_case(name, size > lowest ? size : lowest,
                     is_linear(spec) ? &linear_kind : &gemm_kind, check, spec, sizeof *spec);
}

void add_gemm_check(const char *prefix, const gemm_spec *spec, check_fn check)
{
    add_gemm_at(prefix, spec, check, SIZE_QUICK);
}
