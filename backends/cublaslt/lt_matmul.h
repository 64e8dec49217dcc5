/* One product with the algorithm that cuBLASLt's heuristic chooses for it. */
#ifndef GEMMRT_CUBLASLT_LT_MATMUL_H
#define GEMMRT_CUBLASLT_LT_MATMUL_H

#include "cublaslt/lt_problem.h"

typedef struct lt_matmul {
    cublasLtHandle_t handle;
    lt_problem problem;
    cublasLtMatrixLayout_t a;
    cublasLtMatrixLayout_t b;
    cublasLtMatrixLayout_t c;
    cublasLtMatrixLayout_t d;
    cublasLtMatmulHeuristicResult_t choice;
    bool can_realign; /* the workspace has room for copies of misaligned scales and bias */
    uint64_t workspace_bytes;
} lt_matmul;

/* The device's context must be current for the first two. After any outcome of lt_matmul_init,
 * call lt_matmul_release. */
gemmrt_status lt_matmul_init(cublasLtHandle_t handle, const gemmrt_request *request,
                             lt_matmul *matmul);
gemmrt_status lt_matmul_run(const lt_matmul *matmul, const gemmrt_gemm_args *args);
void lt_matmul_release(lt_matmul *matmul);

#endif
