/* What the host tells a GEMM kernel. The host lays out shared memory; the kernel gets offsets. */
#ifndef GEMMRT_HOPPER_GEMM_PARAMS_H
#define GEMMRT_HOPPER_GEMM_PARAMS_H

#include <cuda.h>
#include <gemmrt/gemmrt.h>

#include "catalog.h"
#include "kit/divisor.h"
#include "kit/row_runs.h"

enum {
    HOPPER_BLOCK_BYTES = 128, /* of K in each row of a block: one swizzle span */
    HOPPER_CHUNK_BYTES = 16,  /* what the swizzle moves, and a thread copies at a time */
    HOPPER_MMA_ROWS = 64,
    HOPPER_MAX_CLUSTER = 8,
    HOPPER_PATCH = 16, /* the epilogue moves 16x16 patches: 8 values in each lane of a warp */
    HOPPER_PATCH_BYTES = HOPPER_PATCH * HOPPER_PATCH * 4,
    HOPPER_STAGED_PATCHES = 2, /* a warp's staging holds at least these */
    HOPPER_PIECE_COLUMNS = 64, /* one TMA store takes a warp's 16 rows of these */
    HOPPER_PIECE_BYTES = HOPPER_PATCH * HOPPER_PIECE_COLUMNS * 2,
    HOPPER_SCALE_STEPS = 4, /* K steps whose scales travel together */
    HOPPER_TERM_BYTES = 8,  /* a column's factor and bias */
    HOPPER_BARRIER_BYTES = 8,
    HOPPER_SLOTS_SET_UP = 4, /* at once, so a ring has barriers for a multiple of these */
    HOPPER_TILE_RECORD_BYTES = 16,
    HOPPER_LISTING_THREADS = 1024, /* of the CTA that lists runs of rows */
};

/* What PTX's createpolicy gives for a whole access. */
#define HOPPER_EVICT_NORMAL UINT64_C(0x1000000000000000)
#define HOPPER_EVICT_FIRST UINT64_C(0x12F0000000000000)

/* Slots in shared memory, with a "full" and then an "empty" barrier for each. */
typedef struct hopper_ring {
    uint32_t slots;
    uint32_t slot_bytes;
    uint32_t offset;
    uint32_t barrier_offset;
    kit_divisor by_slots;
} hopper_ring;

/* A tile's first row or column, as a sum of products that wraps around. */
typedef struct hopper_tile_terms {
    uint32_t per_span;
    uint32_t per_line; /* of spans across the band */
    uint32_t per_rank; /* in a pair */
} hopper_tile_terms;

typedef struct hopper_first_band {
    uint32_t spans; /* 0 if grouped */
    kit_divisor by_width;
    hopper_tile_terms m;
    hopper_tile_terms n;
} hopper_first_band;

/* Tiles are dealt in cluster-sized spans, in bands that snake along the other axis. */
typedef struct hopper_schedule {
    uint32_t clusters;
    uint32_t spans; /* unless grouped */
    uint32_t band_along_m;
    uint32_t band_width;
    uint32_t span_m;
    uint32_t span_n;
    uint32_t batch;
    uint32_t spans_m;
    uint32_t spans_n;
    kit_divisor by_span_m;
    kit_divisor by_product_spans;
    kit_divisor by_band_spans;
    kit_divisor by_last_band_width;
    const int32_t *group_rows; /* NULL unless grouped */
    const int32_t *group_starts;
    const kit_row_run *runs; /* if not NULL, these stand in for the groups */
} hopper_schedule;

/* TMA fills rows beyond a matrix more slowly than it loads real ones, so the tiles at the ragged
 * end of M load a shorter box of A. The stage's other rows feed only sums that are never stored. */
enum { HOPPER_B, HOPPER_A, HOPPER_SHORT_A, HOPPER_OPERANDS };

typedef struct hopper_tma_operand {
    uint64_t cache_policy;
    uint32_t half_lines; /* with multicast each CTA of the pair loads these, for both; else 0 */
    uint32_t stage_bytes;
    uint32_t block_offset; /* within a K block of a stage */
    uint32_t mn_major;     /* the tile then comes in boxes of 64 rows */
    uint32_t batched;
    uint32_t tile_rows;
    uint16_t waits;         /* for the previous kernel */
    uint16_t prefetches;    /* the ring's first lap into L2, before that */
    uint32_t handover_step; /* the one whose loads let the next launch start, or UINT32_MAX */
} hopper_tma_operand;

typedef struct hopper_strided {
    const void *data;
    int64_t stride_row;
    int64_t stride_col;
    int64_t stride_batch;
    gemmrt_dtype dtype;
    uint16_t vectorised; /* rows are contiguous and aligned for the reader's widest access */
    uint16_t shuffled;
} hopper_strided;

typedef struct hopper_gathered {
    hopper_strided matrix;
    int64_t bytes;   /* from its first to its last */
    uint32_t copied; /* in chunks; else it is loaded element by element */
    uint32_t skewed; /* its lines need not start on a chunk */
} hopper_gathered;

typedef struct hopper_scale {
    hopper_strided values; /* data is NULL for a scale of 1 */
    kit_divisor block_mn;
    kit_divisor block_k;
} hopper_scale;

/* How an operand's scales reach shared memory. All but the last need scales that are evenly
 * spaced along a tile's entries and along K, and f32 unless they say otherwise. */
typedef enum hopper_scale_path {
    HOPPER_SCALES_TMA_COLUMNS, /* a step's entries are adjacent, and aligned to 16 bytes */
    HOPPER_SCALES_TMA_ROWS,    /* an entry's steps are */
    HOPPER_SCALES_PAIRS,       /* an entry's steps are adjacent, and aligned to 8 bytes */
    HOPPER_SCALES_SINGLES,
    HOPPER_SCALES_CODES,     /* e8m0, with an entry's steps in an aligned word */
    HOPPER_SCALES_CONVERTED, /* anything, through registers; absent ones as 1 */
} hopper_scale_path;

HOPPER_CONSTEXPR int hopper_scales_by_tma(hopper_scale_path path)
{
    return path == HOPPER_SCALES_TMA_COLUMNS || path == HOPPER_SCALES_TMA_ROWS;
}

/* An operand's part of a slot of scales. It has an entry for each row of A's tile, or for each
 * group of rows of B's. A stride is 0 along an axis on which the scale does not change. */
typedef struct hopper_scale_table {
    hopper_scale_path path;
    uint32_t offset;
    uint32_t entry_bytes;
    uint32_t eight_entry_bytes;
    uint32_t step_bytes;
    uint32_t rows; /* of the tile, that have entries */
    uint32_t bytes;
    hopper_scale source;
} hopper_scale_table;

typedef struct hopper_epilogue {
    hopper_strided d;
    uint64_t cache_policy;
    uint32_t batched; /* 1 if the map of D has an axis for the batch, else 0 */
    float alpha;
    float beta;
    uint32_t has_column_terms; /* alpha, a bias or a column scale */
    uint32_t plain;            /* no C, and rows of 16-bit values that take 8-byte stores */
    uint32_t prepared;         /* and no terms, and each CTA's only tile is in the first band */
    uint32_t hands_over;       /* lets the next launch start, if the loaders have not */
    uint32_t tma_buffers;      /* of each warp; 0 if D cannot take TMA stores */
    uint32_t tma_always;       /* no tile has C, or an edge that TMA would cross */
    uint32_t pace;             /* steps from one burst of stores to the next; 0 stores at once */
    uint32_t burst;            /* pieces */
    uint32_t staging_offset;   /* also where a K split's partial sums arrive */
    uint32_t staging_bytes;    /* of each warp */
    uint32_t sum_barrier_offset;
    hopper_strided c;
    hopper_strided bias;
    hopper_scale column_scale; /* B's scale, when it does not vary along K */
} hopper_epilogue;

/* In the order in which a kernel needs them: each further 64 bytes are another cache miss. */
typedef struct hopper_gemm_params {
    uint32_t clustered;
    uint32_t paired; /* 1 if two CTAs share an operand, else 0 */
    kit_divisor by_cluster_size;
    uint32_t least_steps;   /* of a K split */
    uint32_t longer_splits; /* the first splits, which have one more */
    uint32_t all_slots;     /* with barriers, which follow one another: stages, scales, terms */
    uint32_t reading_warps;
    uint32_t stage_readers; /* with a partner's */
    uint32_t m;
    hopper_first_band first_band;
    hopper_ring stages;
    uint32_t k_step;          /* elements in one stage */
    uint32_t first_short_row; /* UINT32_MAX if there is none */
    hopper_tma_operand operands[HOPPER_OPERANDS];
    uint32_t tile_records_offset;
    uint32_t tile_records_mask;
    uint32_t blocks_per_stage;
    uint32_t block_bytes;
    uint32_t n;
    hopper_ring scales;
    uint32_t zero; /* which the compiler cannot know */
    hopper_scale_table b_scale;
    hopper_scale_table a_scale;
    uint32_t consumer_m; /* from one consumer's part of the tile to the next */
    uint32_t consumer_n;
    uint32_t alternate; /* the consumers take whole tiles in turn */
    uint32_t bf16;
    uint32_t k_splits;
    kit_divisor by_k_splits;
    uint32_t grouped;
    hopper_schedule schedule;
    hopper_ring terms;
    hopper_epilogue epilogue;
    uint32_t k;
    uint32_t whole_steps;  /* the first ones, whose chunks all end within K */
    hopper_ring line_ends; /* a slot for each stage, which is full once its copies have landed */
    uint32_t scale_k;      /* elements from one step of the scales to the next */
    hopper_gathered gathered_a;
    hopper_gathered gathered_b;
} hopper_gemm_params;

/* The operands' maps, and then that of A's scales: one for each producer warp to fetch. */
enum { HOPPER_A_SCALE = HOPPER_OPERANDS, HOPPER_EARLY_MAPS };

typedef struct hopper_gemm_maps {
    CUtensorMap early[HOPPER_EARLY_MAPS];
    CUtensorMap d;
    CUtensorMap d_rest; /* the columns of a consumer's tile that whole pieces leave over */
} hopper_gemm_maps;

#endif
