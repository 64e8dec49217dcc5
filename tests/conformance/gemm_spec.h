/* A GEMM or linear case: everything that decides its problem and its data. Zero is the plain
 * choice. */
#ifndef CONFORMANCE_GEMM_SPEC_H
#define CONFORMANCE_GEMM_SPEC_H

#include "patterns.h"
#include "problem.h"
#include "row_groups.h"

typedef enum c_use {
    C_SEPARATE,
    C_IS_D,
    C_UNREAD, /* beta is 0, and C holds NaN */
} c_use;

/* A linear layer is a GEMM whose A is x, whose B is the weights, and whose D is y. */
typedef struct linear_spec {
    gemmrt_dtype weights; /* none for a plain GEMM */
    bool widen;
    quantize_controls controls;
    int64_t x_block_k;
    int64_t next_weight_bytes;
} linear_spec;

typedef struct gemm_spec {
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batch;
    gemmrt_dtype input;
    gemmrt_dtype output;
    gemmrt_dtype c_dtype;
    gemmrt_dtype bias_dtype;
    matrix_style a;
    matrix_style b;
    matrix_style c;
    matrix_style d;
    matrix_style bias;
    scale_style a_scale;
    scale_style b_scale;
    bool prepared; /* B is converted from a checkpoint's form */
    linear_spec linear;
    c_use c_use;
    grouping grouping;
    data_kind data;
    uint32_t plan_flags;
    int32_t compute_units;
    bool with_alpha;
    looseness loose;
    bool stray_strides; /* an axis of extent 1 has an arbitrary stride */
    int64_t expected_group_rows;
    int64_t row_step; /* if not 0, only D's rows at its multiples are checked, the last included */
} gemm_spec;

static inline bool is_linear(const gemm_spec *spec)
{
    return spec->linear.weights != GEMMRT_DTYPE_NONE;
}

static inline gemmrt_dtype b_dtype(const gemm_spec *spec)
{
    return is_linear(spec) ? spec->linear.weights : spec->input;
}

gemmrt_convert_desc describe_checkpoint(const gemm_spec *spec);

/* `request` points to `desc`. */
void describe_gemm(const gemm_spec *spec, gemmrt_gemm_desc *desc, problem_request *request);

/* Adds a case that is named after its spec and sized by its work. */
void add_gemm_check(const char *prefix, const gemm_spec *spec, check_fn check);

/* The same, for a case that only levels from `lowest` up should run. */
void add_gemm_at(const char *prefix, const gemm_spec *spec, check_fn check, size_level lowest);

#endif
