/* A linear layer as a problem. Its spec is a gemm_spec. */
#ifndef CONFORMANCE_LINEAR_PROBLEM_H
#define CONFORMANCE_LINEAR_PROBLEM_H

#include "problem.h"

extern const problem_kind linear_kind;

/* Under batch invariance, every kernel gives the bits of gemmrt_quantize and then gemmrt_gemm. */
void check_as_two_calls(const problem *base);

#endif
