/* What the wide form's kernels are told beyond linear_params. Compiled as C and as CUDA. */
#ifndef GEMMRT_HOPPER_KERNELS_LINEAR_WIDE_PARAMS_H
#define GEMMRT_HOPPER_KERNELS_LINEAR_WIDE_PARAMS_H

#include "cuda_hopper/kernels/linear/params.h"

enum {
    WIDE_MAX_STAGES = 8,
    WIDE_BAND = 4, /* tiles of tokens that take each tile of rows together */
    WIDE_MOST_SPLITS = 2,
    WIDE_BLOCK_GROUPS = 4,
    WIDE_STRIP_SCALE_BYTES = LINEAR_STRIP * WIDE_BLOCK_GROUPS * 2, /* of a block */
    WIDE_MOST_RECAST_THREADS = 1024,                               /* one for each group of K */
    WIDE_FLAG_BYTES = 128,                                         /* before a handover's sums */

    /* Shared memory starts with these. Four kinds of barriers for the ring come first. */
    WIDE_KIND_BYTES = WIDE_MAX_STAGES * 8,
    WIDE_TABLE_FULL = 4 * WIDE_KIND_BYTES,
    WIDE_TABLE_EMPTY = 5 * WIDE_KIND_BYTES,
    WIDE_GIVEN = 6 * WIDE_KIND_BYTES,
    WIDE_LOOKED = WIDE_GIVEN + 8,
    WIDE_FINDING = WIDE_LOOKED + 8,

    /* A tile's table has a factor for each token, one for each strip, and the raw blocks. */
    WIDE_TABLES = 2,
    WIDE_TABLE_STRIPS = 256 * 4,
    WIDE_TABLE_RAW = WIDE_TABLE_STRIPS + 15 * 4,
    WIDE_TABLE_BYTES = WIDE_TABLE_RAW + 4,
};

/* Of a token, or of the scales of a strip of rows. */
typedef struct __attribute__((aligned(8))) recast_line {
    float factor;        /* a power of two, which gives back the original values */
    uint32_t raw_blocks; /* bit i: f16 cannot hold some block whose index is i modulo 32 */
} recast_line;

/* Byte offsets in the workspace, which starts with x. Scales are laid out as
 * [block][strip][group][row % 8][row / 8 % 2]. */
typedef struct recast_layout {
    uint64_t scales;
    uint64_t raw_scales;
    uint64_t lines; /* the strips', and then the tokens' */
    uint32_t x_pitch;
    uint32_t strips; /* whole tiles of them */
} recast_layout;

/* Of the tiles that CTAs share. */
typedef struct wide_sharing {
    uint64_t offset; /* in the workspace, of a handover for each CTA */
    uint32_t pitch;
    uint32_t earlier_waves; /* of whole tiles */
    uint32_t blocks;        /* of a CTA's share */
    uint32_t longer_shares; /* the first so many have one more */
    kit_divisor by_tile_blocks;
} wide_sharing;

typedef struct wide_params {
    recast_layout recast;
    uint64_t y_policy;
    uint32_t backwards; /* the order in which the tokens are recast */
    uint32_t tiles;
    uint32_t token_tiles;
    uint32_t band_tiles;
    kit_divisor by_band_tiles;
    wide_sharing sharing;
} wide_params;

typedef struct wide_maps {
    CUtensorMap y;
    CUtensorMap recast_x;
} wide_maps;

#endif
