/* The vector form's demands and tiles. */
#ifndef GEMMRT_HOPPER_LINEAR_VECTOR_H
#define GEMMRT_HOPPER_LINEAR_VECTOR_H

#include "cuda_hopper/kernels/linear/vector_params.h"
#include "cuda_hopper/linear/config.h"

/* Of a CTA. They share K, and count as the configuration's turns. */
int vector_warps(const linear_problem *problem, const linear_kernel *kernel);

/* Beyond the formats. */
bool vector_suits(const linear_problem *problem, const linear_kernel *kernel);

/* As linear_tile. */
const char *vector_tile(const linear_problem *problem, const linear_config *config,
                        linear_tiling *tiling);

/* From those of a call. */
vector_params vector_make_params(const linear_params *params);

#endif
