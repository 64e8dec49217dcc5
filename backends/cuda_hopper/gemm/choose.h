/* Walks the tilings of a problem, and finds the one that the cost model likes best. */
#ifndef GEMMRT_HOPPER_GEMM_CHOOSE_H
#define GEMMRT_HOPPER_GEMM_CHOOSE_H

#include "cuda_hopper/gemm/config.h"

typedef struct gemm_choice {
    gemm_config config; /* without stages, stores and band until it is completed */
    gemm_tiling tiling;
    double microseconds;
} gemm_choice;

typedef void (*gemm_choice_fn)(const gemm_problem *problem, gemm_choice *choice, void *context);

/* Visits each share, pair, K split and footprint with which the kernel can run the problem. */
void gemm_for_each_tiling(const gemm_problem *problem, const gemm_kernel *kernel,
                          gemm_choice_fn visit, void *context);

/* False if the choice does not fit shared memory as its footprint says. */
bool gemm_complete_choice(const gemm_problem *problem, gemm_choice *choice);

/* A visitor that keeps the cheapest choice that can be completed in the gemm_choice `context`. */
void gemm_keep_cheapest(const gemm_problem *problem, gemm_choice *choice, void *context);

/* A completed choice; its kernel is NULL if there is none. */
gemm_choice gemm_choose(const gemm_problem *problem);

#endif
