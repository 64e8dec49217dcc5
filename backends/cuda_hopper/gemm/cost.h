/* The cost model: how long a tiling should take, from the problem and the device's facts alone. */
#ifndef GEMMRT_HOPPER_GEMM_COST_H
#define GEMMRT_HOPPER_GEMM_COST_H

#include "cuda_hopper/gemm/config.h"

/* Stages, stores and band are taken to be well chosen, and are not read. */
double gemm_estimate_microseconds(const gemm_problem *problem, const gemm_config *config,
                                  const gemm_tiling *tiling);

#endif
