/* A GEMM case: everything that decides its problem and its data. Zero is the plain choice. */
#ifndef CONFORMANCE_GEMM_SPEC_H
#define CONFORMANCE_GEMM_SPEC_H

#include "harness.h"
#include "kernels.h"
#include "row_groups.h"

typedef enum data_kind {
    /* With these three no sum is ever rounded, so D must be exact. */
    DATA_INTEGERS,
    DATA_POSITIVE, /* integers whose sum outgrows a narrow accumulator */
    DATA_SPECIAL,  /* integers, with NaN and infinities in a few rows */

    DATA_NORMAL,
    DATA_CODES_A, /* a row of A has one non-zero element; together they have every fp8 code */
    DATA_CODES_B,
} data_kind;

typedef enum c_use {
    C_SEPARATE,
    C_IS_D,
    C_UNREAD, /* beta is 0, and C holds NaN */
} c_use;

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
    /* If set, B is converted from a checkpoint's weights whose scales have this dtype. */
    gemmrt_dtype checkpoint_scales;
    c_use c_use;
    grouping grouping;
    data_kind data;
    uint32_t plan_flags;
    int32_t compute_units;
    bool with_alpha;
    bool loose_vectors;  /* scales and bias have only their element's alignment */
    bool loose_matrices; /* and so have the matrices */
    bool stray_strides;  /* an axis of extent 1 has an arbitrary stride */
    int64_t expected_group_rows;
    int64_t row_step; /* if not 0, only D's rows at its multiples are checked, the last included */
} gemm_spec;

static inline bool is_exact(data_kind data)
{
    return data < DATA_NORMAL;
}

gemmrt_convert_desc describe_checkpoint(const gemm_spec *spec);

/* `request` points to `desc`. */
void describe_gemm(const gemm_spec *spec, gemmrt_gemm_desc *desc, problem_request *request);

/* Adds a case that is named after its spec and sized by its work; `check` gets the spec. */
void add_gemm_check(const char *prefix, const gemm_spec *spec, case_fn check);

/* The same, for a case that only levels from `lowest` up should run. */
void add_gemm_at(const char *prefix, const gemm_spec *spec, case_fn check, size_level lowest);

#endif
