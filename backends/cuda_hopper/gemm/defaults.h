/* The parts of a configuration that follow from its tiling by rule: stages, stores and band. */
#ifndef GEMMRT_HOPPER_GEMM_DEFAULTS_H
#define GEMMRT_HOPPER_GEMM_DEFAULTS_H

#include "cuda_hopper/gemm/config.h"

/* False if no pipeline fits shared memory. */
bool gemm_complete_config(const gemm_problem *problem, const gemm_tiling *tiling,
                          gemm_config *config);

/* The most stages, up to those that the launch can use, that fit; 0 if two do not. */
int gemm_most_stages(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling);

/* Stores straight from registers end a CTA's only tile soonest, unless it is large. */
bool gemm_stores_directly(const gemm_tiling *tiling);

#endif
