/* A GEMM plan: its kernels' arguments, complete but for what a call supplies. */
#ifndef GEMMRT_HIP_CDNA3_GEMM_PLAN_H
#define GEMMRT_HIP_CDNA3_GEMM_PLAN_H

#include "hip_cdna3/gemm/problem.h"

typedef struct gemm_plan {
    config config;
    const hip_function *functions; /* of gemm_kernels */
    cdna3_gemm_params gemm;
    cdna3_reduce_params reduce;   /* if K is split */
    kit_row_runs_params row_runs; /* if each row has a group */
} gemm_plan;

extern const cdna3_planner gemm_planner;

tiling gemm_tiling(const gemmrt_gemm_desc *desc, config choice);

/* Dense f32 [splits, batch, M, N], with rows of whole runs. */
cdna3_matrix gemm_partials(const gemmrt_gemm_desc *desc);

/* Fills in the arguments for the plan's configuration. */
void gemm_prepare(gemm_plan *plan, const kit_query *query);

#endif
