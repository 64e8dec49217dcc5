/* Where a linear kernel keeps what in shared memory. */
#ifndef GEMMRT_HOPPER_LINEAR_SHARED_LAYOUT_H
#define GEMMRT_HOPPER_LINEAR_SHARED_LAYOUT_H

#include "cuda_hopper/linear/config.h"

/* Sets the tiling's stages, offsets and shared bytes. False if they do not fit. */
bool linear_lay_out_shared(const linear_problem *problem, const linear_config *config,
                           linear_tiling *tiling);

#endif
