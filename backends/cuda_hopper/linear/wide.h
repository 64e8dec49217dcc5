/* The wide form's demands, tiles and workspace. */
#ifndef GEMMRT_HOPPER_LINEAR_WIDE_H
#define GEMMRT_HOPPER_LINEAR_WIDE_H

#include "cuda_hopper/kernels/linear/wide_params.h"
#include "cuda_hopper/linear/config.h"

bool wide_suits(const linear_problem *problem);

/* As linear_tile. The CTAs all count as `ctas_n`, and take the tiles in turn. */
const char *wide_tile(const linear_problem *problem, const linear_config *config,
                      linear_tiling *tiling);

wide_params wide_make_params(const linear_problem *problem, const linear_config *config,
                             const linear_tiling *tiling);

#endif
