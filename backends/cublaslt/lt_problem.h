/* A GEMM in cuBLASLt's terms. That library is column-major, so it computes the transpose of D: its
 * first operand is B, and its second is A. */
#ifndef GEMMRT_CUBLASLT_LT_PROBLEM_H
#define GEMMRT_CUBLASLT_LT_PROBLEM_H

#include <stdbool.h>

#include "cublaslt/lt_library.h"

/* cublasLtMatmulMatrixScale_t, which headers before CUDA 12.9 lack. */
typedef enum lt_scale_mode {
    LT_SCALE_TENSOR = 0,
    LT_SCALE_ROW = 3,
    LT_SCALE_1X128 = 4,
    LT_SCALE_128X128 = 5,
} lt_scale_mode;

typedef struct lt_matrix {
    cudaDataType type;
    int64_t rows;
    int64_t cols;
    int64_t leading_dimension;
    int64_t stride_batch;
} lt_matrix;

/* The small operands, which need less alignment in gemmrt than in cuBLASLt. */
enum { LT_A_SCALE, LT_B_SCALE, LT_BIAS, LT_VECTOR_COUNT };

typedef struct lt_problem {
    lt_matrix a;
    lt_matrix b;
    lt_matrix c; /* D's layout, if there is no C */
    lt_matrix d;
    int32_t batch;
    cublasOperation_t a_operation;
    cublasOperation_t b_operation;
    lt_scale_mode a_scale_mode;
    lt_scale_mode b_scale_mode;
    size_t vector_bytes[LT_VECTOR_COUNT]; /* 0 for an absent one */
} lt_problem;

/* Fails with GEMMRT_UNSUPPORTED and the mend, for what cuBLASLt has no way to say. */
gemmrt_status lt_problem_init(const gemmrt_request *request, lt_problem *problem);

#endif
