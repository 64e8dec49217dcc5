/* A mixture-of-experts layer as a problem. Its spec is a moe_spec. */
#ifndef CONFORMANCE_MOE_PROBLEM_H
#define CONFORMANCE_MOE_PROBLEM_H

#include "factor.h"
#include "moe_spec.h"
#include "sums.h"

typedef struct moe_problem {
    problem base;
    routing routes;
    factor x;
    factor w13;
    factor w2;
    buffer w13_bias;
    buffer w2_bias;
    sum_error w13_error;
    sum_error w2_error;
    quantizer activated_rule; /* with no dtype, the activated values are rounded to x's */
    const estimate *y;        /* [tokens][hidden] */
} moe_problem;

extern const problem_kind moe_kind;

/* In moe_reference.c. It needs all the other fields. */
const estimate *moe_reference(const moe_problem *self);

#endif
