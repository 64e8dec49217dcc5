/* A GEMM request, read in this backend's terms. */
#ifndef GEMMRT_HOPPER_GEMM_PROBLEM_H
#define GEMMRT_HOPPER_GEMM_PROBLEM_H

#include <stdbool.h>

#include <gemmrt/plugin.h>

#include "cuda_hopper/arch.h"
#include "cuda_hopper/kernels/catalog.h"

enum { HOPPER_REASON_BYTES = 192 };

typedef struct gemm_problem {
    const hopper_facts *facts;
    const gemmrt_gemm_desc *desc;
    const gemmrt_plan_options *options;
    hopper_input input;
    int element_bytes;
    int block_k; /* elements of K that share scales and fit one block of shared memory */
    bool grouped;
    int64_t expected_rows; /* of each product in the batch */
    bool a_mn_major;
    bool b_mn_major;
    bool scales_columns; /* B's scale is the same along K, so the epilogue applies it */
    bool tma_stores;
    char general_reason[HOPPER_REASON_BYTES]; /* empty if TMA can load the operands */
} gemm_problem;

/* The problem borrows from `facts` and `request`. */
void gemm_read_problem(const hopper_facts *facts, const gemmrt_request *request,
                       gemm_problem *problem);

gemmrt_status gemm_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                            gemmrt_features *supported, gemmrt_features *fast);

/* Whether the rows are contiguous and each starts on a multiple of `bytes`. */
bool gemm_rows_aligned(const gemm_problem *problem, const gemmrt_matrix *matrix, int bytes);

#endif
