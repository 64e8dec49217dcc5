/* A candidate is a pair of projection kernels, named "UP+DOWN". */
#ifndef GEMMRT_HIP_CDNA3_MOE_CANDIDATES_H
#define GEMMRT_HIP_CDNA3_MOE_CANDIDATES_H

#include "hip_cdna3/moe/problem.h"

gemmrt_status moe_candidates(const kit_query *query, gemmrt_search search);

/* Finds and offers the pair of this name, if it can run the request. */
gemmrt_status moe_choose(const kit_query *query, const char *name, moe_config *chosen);

#endif
