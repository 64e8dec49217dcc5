/* How each operand's scales lie in a slot of the ring of scales, and how they get there. */
#ifndef GEMMRT_HOPPER_GEMM_SCALES_H
#define GEMMRT_HOPPER_GEMM_SCALES_H

#include "cuda_hopper/gemm/config.h"
#include "cuda_hopper/tensor_map.h"

/* The bytes of a slot. */
int gemm_scale_slot_bytes(const gemm_problem *problem, const gemm_config *config,
                          const gemm_tiling *tiling);

/* Fills in the two tables of `params`, and the map of A's scales if TMA loads them. */
void gemm_plan_scales(const gemm_problem *problem, const gemm_config *config,
                      const gemm_tiling *tiling, hopper_gemm_params *params,
                      hopper_map_recipe *map);

/* Gives the table its address, and a slower path if that is not aligned for the planned one. */
void gemm_bind_scales(hopper_scale_table *table, const void *address);

#endif
