/* A GEMM as a problem. A linear layer shares all of it but the call. */
#ifndef CONFORMANCE_GEMM_PROBLEM_H
#define CONFORMANCE_GEMM_PROBLEM_H

#include "factor.h"
#include "gemm_spec.h"
#include "sums.h"

typedef struct gemm_problem {
    problem base;
    gemmrt_gemm_desc desc; /* of the product that the reference computes */
    row_groups groups;
    factor a;
    factor b;
    buffer c;
    buffer bias;
    float alpha;
    float beta;
    const expectation *products; /* of each pair of patterns */
    sum_error error;
} gemm_problem;

extern const problem_kind gemm_kind;

/* Once `desc` and the base's request are set: lists the kernels, and makes the inputs and the
 * reference. `a_rule` says how the device quantises A. */
void gemm_problem_fill(gemm_problem *self, const gemm_spec *spec, quantizer a_rule);

any_args gemm_bind(const problem *base, call site);
estimate gemm_reference_at(const problem *base, element_place place);

#endif
