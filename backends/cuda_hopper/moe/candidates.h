/* The configurations of a layer, their names, and offering them to the core. */
#ifndef GEMMRT_HOPPER_MOE_CANDIDATES_H
#define GEMMRT_HOPPER_MOE_CANDIDATES_H

#include "cuda_hopper/moe/config.h"
#include "kit/backend.h"

gemmrt_status moe_candidates(const kit_query *query, gemmrt_search search);

/* Finds the configuration of that name and offers it, or fails with the reason why it is unfit. */
gemmrt_status moe_take_candidate(const kit_query *query, const moe_problem *problem,
                                 const char *name, moe_config *taken);

#endif
