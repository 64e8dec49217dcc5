/* What the host tells a GEMM kernel. The host lays out shared memory; the kernel gets offsets. */
#ifndef GEMMRT_HOPPER_GEMM_PARAMS_H
#define GEMMRT_HOPPER_GEMM_PARAMS_H

#include <cuda.h>
#include <gemmrt/gemmrt.h>

enum {
    HOPPER_BLOCK_BYTES = 128, /* of K in each row of a block: one swizzle span */
    HOPPER_MMA_ROWS = 64,
    HOPPER_MAX_CLUSTER = 8,
    HOPPER_PATCH = 16, /* the epilogue moves 16x16 patches: 8 values in each lane of a warp */
    HOPPER_PATCH_BYTES = HOPPER_PATCH * HOPPER_PATCH * 4,
    HOPPER_STAGED_PATCHES = 2, /* a warp's staging holds at least these */
    HOPPER_BARRIER_BYTES = 8,
    HOPPER_TILE_RECORD_BYTES = 16,
};

/* What PTX's createpolicy gives for a whole access. */
#define HOPPER_EVICT_NORMAL UINT64_C(0x1000000000000000)
#define HOPPER_EVICT_FIRST UINT64_C(0x12F0000000000000)
#define HOPPER_EVICT_LAST UINT64_C(0x14F0000000000000)

/* n / d is (n * multiplier) >> shift for every n below 2^31. */
typedef struct hopper_divisor {
    uint32_t multiplier;
    uint32_t shift;
} hopper_divisor;

/* Slots at the start of shared memory, with a "full" and then an "empty" barrier for each. */
typedef struct hopper_ring {
    uint32_t slots;
    uint32_t slot_bytes;
    uint32_t barrier_offset;
    hopper_divisor by_slots;
} hopper_ring;

/* Tiles are dealt in cluster-sized spans, in bands that snake along the other axis. */
typedef struct hopper_schedule {
    const int32_t *group_rows; /* NULL unless grouped */
    uint32_t spans;            /* unless grouped */
    uint32_t clusters;
    uint32_t span_m;
    uint32_t span_n;
    uint32_t band_along_m;
    uint32_t first_band_spans; /* 0 if grouped */
    uint32_t first_band_width;
    hopper_divisor by_band_width;
    uint32_t band_width;
    uint32_t batch;
    uint32_t spans_m;
    uint32_t spans_n;
    hopper_divisor by_span_m;
    hopper_divisor by_product_spans;
    hopper_divisor by_band_spans;
    hopper_divisor by_last_band_width;
    const int32_t *group_starts;
} hopper_schedule;

typedef struct hopper_tma_operand {
    uint64_t cache_policy;
    uint32_t block_offset; /* within a K block of a stage */
    uint32_t mn_major;
    uint32_t boxes;     /* an MN-major tile comes in boxes of 64 rows */
    uint32_t multicast; /* each CTA of the pair loads half, for both */
    uint32_t batched;
    uint32_t tile_rows;
} hopper_tma_operand;

/* TMA fills rows beyond a matrix more slowly than it loads real ones, so the tiles at the ragged
 * end of M load a shorter box of A. The stage's other rows feed only sums that are never stored. */
typedef struct hopper_short_tile {
    uint32_t first_row; /* UINT32_MAX if there is none */
    uint32_t rows;
    uint32_t stage_bytes;
} hopper_short_tile;

typedef struct hopper_strided {
    const void *data;
    int64_t stride_row;
    int64_t stride_col;
    int64_t stride_batch;
    gemmrt_dtype dtype;
    uint16_t vectorised; /* rows are contiguous and aligned for the reader's widest access */
    uint16_t shuffled;
} hopper_strided;

typedef struct hopper_scale {
    hopper_strided values; /* data is NULL for a scale of 1 */
    hopper_divisor block_mn;
    hopper_divisor block_k;
} hopper_scale;

typedef enum hopper_scale_path {
    HOPPER_SCALES_ADJACENT, /* spaced, and A's are contiguous and aligned for 16-byte copies */
    HOPPER_SCALES_SPACED,   /* f32, and evenly spaced along a tile's entries and along K */
    HOPPER_SCALES_ANY,
} hopper_scale_path;

typedef struct hopper_epilogue {
    hopper_strided d;
    uint64_t cache_policy;
    float alpha;
    float beta;
    uint32_t has_terms;   /* D is not just the sums */
    uint32_t plain;       /* no terms, and rows of 16-bit values that take 8-byte stores */
    uint32_t tma_columns; /* of one TMA store; 0 if D cannot take them */
    uint32_t tma_buffers;
    uint32_t staging_offset; /* also where a K split's partial sums arrive */
    uint32_t staging_bytes;  /* of each consumer */
    uint32_t sum_barrier_offset;
    hopper_strided c;
    hopper_strided bias;
    hopper_scale column_scale; /* B's scale, when it does not vary along K */
} hopper_epilogue;

typedef struct hopper_gemm_params {
    uint32_t m;
    uint32_t n;
    uint32_t k;
    uint32_t k_step; /* elements in one stage */
    uint32_t k_steps;
    uint32_t k_splits;
    hopper_divisor by_k_splits;
    uint32_t blocks_per_stage;
    uint32_t block_bytes;
    uint32_t pair;       /* CTAs that share an operand: 1 or 2 */
    uint32_t consumer_m; /* from one consumer's part of the tile to the next */
    uint32_t consumer_n;
    uint32_t alternate; /* the consumers take whole tiles in turn */
    uint32_t bf16;
    hopper_ring stages;
    uint32_t scales_offset;
    uint32_t stage_scale_bytes;
    hopper_scale_path scale_path;
    uint32_t tile_records_offset;
    uint32_t tile_records_mask;
    uint32_t early_weight_steps; /* of B, loaded before the previous kernel has ended */
    uint32_t handover_step;      /* with those, the step whose loads let the next launch start */
    hopper_schedule schedule;
    hopper_short_tile short_tile;
    hopper_tma_operand a;
    hopper_tma_operand b;
    hopper_epilogue epilogue;
    hopper_scale a_scale;
    hopper_scale b_scale;
    hopper_strided gathered_a;
    hopper_strided gathered_b;
} hopper_gemm_params;

typedef struct hopper_gemm_maps {
    CUtensorMap a;
    CUtensorMap a_short;
    CUtensorMap b;
    CUtensorMap d;
    CUtensorMap d_rest; /* the columns of a consumer's tile that whole stores leave over */
} hopper_gemm_maps;

#endif
