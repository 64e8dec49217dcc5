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
    uint32_t input_alignment;
    hopper_input input;
    int element_bytes;
    int block_k; /* elements of K that share scales and fit one block of shared memory */
    bool fine;   /* fp8 whose scales change within a block of shared memory, every 32 at most */
    bool grouped;
    int64_t expected_rows; /* of each product in the batch */
    bool a_mn_major;
    bool b_mn_major;
    bool scales_columns; /* B's scale is the same along K, so the epilogue applies it */
    bool tma_stores;
    bool plain_stores;    /* every call can store straight from registers */
    int64_t copied_bytes; /* of operands that are realigned first */
    uint64_t workspace_bytes;
    char general_reason[HOPPER_REASON_BYTES]; /* empty if TMA can load the operands */
} gemm_problem;

/* The problem borrows from its arguments. `input_alignment` stands for the options' with A and B.
 */
void gemm_read_problem(const hopper_facts *facts, const gemmrt_gemm_desc *desc,
                       const gemmrt_plan_options *options, uint32_t input_alignment,
                       gemm_problem *problem);

/* Whether the operand's pointer and strides are aligned as TMA needs them. */
bool gemm_tma_addresses(const gemm_problem *problem, const gemmrt_matrix *matrix);

gemmrt_status gemm_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                            gemmrt_features *supported, gemmrt_features *fast);

/* Whether the rows are contiguous and each starts on a multiple of `bytes`. */
bool gemm_rows_aligned(const gemm_problem *problem, const gemmrt_matrix *matrix, int bytes);

/* How the general kernel loads an operand: by copies of 16 bytes, by such copies and a shift, or
 * element by element. */
typedef enum gemm_gathering { GATHER_ALIGNED, GATHER_SKEWED, GATHER_ELEMENTS } gemm_gathering;

gemm_gathering gemm_gathering_of(const gemm_problem *problem, const gemmrt_matrix *matrix);

/* Whether the operand's lines in shared memory run along M or N, as they do in the matrix. */
bool gemm_stages_mn_major(const gemm_problem *problem, const gemmrt_matrix *matrix);

/* Refuses a problem whose every kernel needs more workspace than is allowed. */
gemmrt_status gemm_check_workspace(const gemm_problem *problem);

#endif
