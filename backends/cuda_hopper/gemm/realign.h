/* Operands that TMA could load but for their alignment are first copied into the workspace. */
#ifndef GEMMRT_HOPPER_GEMM_REALIGN_H
#define GEMMRT_HOPPER_GEMM_REALIGN_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/gemm/problem.h"
#include "cuda_hopper/kernels/gemm/realign_params.h"

#define GEMM_REALIGNED_PREFIX "realigned-"

typedef struct gemm_realign_plan {
    hopper_grid grid; /* without CTAs if nothing is copied */
    hopper_realign_params params;
    uint64_t offsets[2]; /* of the copies of A and B, in the workspace */
} gemm_realign_plan;

/* `problem` borrows from the other members, so this must stay where it is. */
typedef struct gemm_realignment {
    gemm_problem problem;
    gemmrt_gemm_desc desc;
    gemmrt_plan_options options;
    gemm_realign_plan plan; /* but for its function */
} gemm_realignment;

/* Gives the problem of multiplying the copies and returns NULL, or says why there is none. */
const char *gemm_realign(const gemm_problem *original, gemm_realignment *realignment);

/* Launches the copy, and points `args` at its results. */
gemmrt_status gemm_launch_realign(const gemm_realign_plan *plan, gemmrt_gemm_args *args);

#endif
