/* Judges a downloaded D. Both functions fail the case, and give false, if it is wrong. */
#ifndef CONFORMANCE_GEMM_VERIFY_H
#define CONFORMANCE_GEMM_VERIFY_H

#include "gemm_problem.h"

/* Every element against the reference, and every other byte against what it held before. */
bool gemm_verify(const gemm_problem *problem, gemm_output *output);

/* Against the bits of the result that last passed, which `other` describes. */
bool gemm_verify_same_bits(const gemm_output *output, const char *other);

#endif
