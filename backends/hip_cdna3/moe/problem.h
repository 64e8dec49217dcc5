/* An MoE layer as two projections, and the workspace that its launches pass their results in. */
#ifndef GEMMRT_HIP_CDNA3_MOE_PROBLEM_H
#define GEMMRT_HIP_CDNA3_MOE_PROBLEM_H

#include "hip_cdna3/kernels/moe/params.h"
#include "hip_cdna3/linear/problem.h"

/* The kernels of the projection through w13, and of that through w2. */
typedef struct moe_config {
    const cdna3_kernel *up;
    const cdna3_kernel *down;
} moe_config;

/* Offsets of the parts. Those that a layer does not need are empty. */
typedef struct moe_workspace {
    uint64_t row_count;
    uint64_t tile_list;
    uint64_t slot_rows;
    uint64_t row_tokens;
    uint64_t x; /* quantised */
    uint64_t x_scale;
    uint64_t unquantized; /* the activated values in f32, if a launch of its own quantises them */
    uint64_t activated;
    uint64_t activated_scale;
    uint64_t results;
    uint64_t bytes;
} moe_workspace;

typedef struct moe_layer {
    projection up;
    projection down;
    int64_t slots;
    bool quantizes_x;
    /* These depend on the kernels. */
    bool quantizes_apart; /* the first kernel's tile holds no whole block of activated values */
    int tile_rows;
    row_tiles tiles;
    moe_workspace workspace;
} moe_layer;

/* All that does not depend on the kernels. */
moe_layer pose_layer(const gemmrt_moe_desc *desc);

moe_layer arrange_layer(const gemmrt_moe_desc *desc, moe_config kernels);

#endif
