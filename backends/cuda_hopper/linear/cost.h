/* How long a linear layer takes behind someone else's kernel, with its weights in memory. */
#ifndef GEMMRT_HOPPER_LINEAR_COST_H
#define GEMMRT_HOPPER_LINEAR_COST_H

#include "cuda_hopper/linear/config.h"

double linear_estimate_microseconds(const linear_problem *problem, const linear_config *config,
                                    const linear_tiling *tiling);
double linear_general_microseconds(const linear_problem *problem);

#endif
