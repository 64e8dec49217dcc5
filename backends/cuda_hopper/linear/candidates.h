/* Searches the ways to run a linear layer. */
#ifndef GEMMRT_HOPPER_LINEAR_CANDIDATES_H
#define GEMMRT_HOPPER_LINEAR_CANDIDATES_H

#include "cuda_hopper/linear/config.h"

#define LINEAR_GENERAL_NAME "widened-general"

gemmrt_status linear_candidates(const kit_query *query, gemmrt_search search);

void linear_offer(const kit_query *query, const linear_problem *problem,
                  const linear_config *config, const linear_tiling *tiling);

/* The general kernel adds in another order, so under batch invariance it never stands beside the
 * others. */
bool linear_general_suits(const linear_problem *problem);
void linear_offer_general(const kit_query *query, const linear_problem *problem);

#endif
