/* Estimates of a layer's time. The routing is on the device, so they take it to be uniform. */
#ifndef GEMMRT_HOPPER_MOE_COST_H
#define GEMMRT_HOPPER_MOE_COST_H

#include "cuda_hopper/moe/config.h"

double moe_microseconds(const moe_problem *problem, const moe_config *config);

#endif
