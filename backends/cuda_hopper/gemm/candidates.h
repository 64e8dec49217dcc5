/* Lists the configurations that can run a problem, with their estimated times. */
#ifndef GEMMRT_HOPPER_GEMM_CANDIDATES_H
#define GEMMRT_HOPPER_GEMM_CANDIDATES_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/gemm/config.h"

gemmrt_status gemm_candidates(const kit_query *query, gemmrt_search search);

/* Visits one configuration as a candidate. */
void gemm_offer(const gemm_problem *problem, const gemm_config *config, const gemm_tiling *tiling,
                const kit_query *query);

#endif
