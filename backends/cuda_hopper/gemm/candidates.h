/* Lists the configurations that can run a problem, with their estimated times. */
#ifndef GEMMRT_HOPPER_GEMM_CANDIDATES_H
#define GEMMRT_HOPPER_GEMM_CANDIDATES_H

#include "cuda_hopper/gemm/config.h"

gemmrt_status gemm_search(const gemm_problem *problem, gemmrt_search search,
                          gemmrt_candidate_fn visit, void *context);

/* Visits one configuration as a candidate. */
void gemm_offer(const gemm_problem *problem, const gemm_config *config, const gemm_tiling *tiling,
                gemmrt_candidate_fn visit, void *context);

#endif
