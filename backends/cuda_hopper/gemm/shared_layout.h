/* Where a configuration's rings, staging and barriers lie in shared memory. */
#ifndef GEMMRT_HOPPER_GEMM_SHARED_LAYOUT_H
#define GEMMRT_HOPPER_GEMM_SHARED_LAYOUT_H

#include "cuda_hopper/gemm/config.h"

typedef struct gemm_shared_layout {
    hopper_ring stages;
    hopper_ring scales;
    hopper_ring terms;
    hopper_ring line_ends;
    uint32_t staging_offset;
    uint32_t staging_bytes; /* of each warp */
    uint32_t sum_barrier_offset;
    uint32_t tile_records_offset;
    uint32_t tile_records;
    int named_bytes; /* of the stages and the staging, which are what a name asks for */
    int bytes;
} gemm_shared_layout;

/* The result may exceed the device's shared memory; the caller checks `bytes`. */
gemm_shared_layout gemm_lay_out_shared(const gemm_problem *problem, const gemm_config *config,
                                       const gemm_tiling *tiling);

/* The tables' size is no part of a name, so a name whose own parts fit makes room for them: it
 * gives up stages, then K splits, then epilogue buffers. The caller checks `bytes` here too. */
gemm_shared_layout gemm_fit_shared(const gemm_problem *problem, gemm_config *config,
                                   gemm_tiling *tiling);

/* The shared memory that a compact CTA may have, or any other. */
int gemm_shared_budget(const hopper_facts *facts, const gemm_config *config);

bool gemm_is_compact(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling);

#endif
