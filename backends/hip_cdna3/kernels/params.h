/* What the host passes to the kernels; compiled as C and as HIP. Strides here count bytes. */
#ifndef GEMMRT_HIP_CDNA3_PARAMS_H
#define GEMMRT_HIP_CDNA3_PARAMS_H

#include <stdint.h>

enum {
    CDNA3_WAVE = 64,
    CDNA3_FRAGMENT = 16,    /* rows and columns of one MFMA */
    CDNA3_CHUNK_BYTES = 16, /* what a lane loads at once */
    CDNA3_STEP_BYTES = 128, /* how much of each row a K step takes */
    CDNA3_FINE_K = 32,      /* the shortest scale block of a fast kernel */
    CDNA3_RUN = 8,          /* adjacent outputs that a lane finishes together */
    /* Fast kernels reach a tile's operands by 32-bit offsets below this. */
    CDNA3_OFFSET_LIMIT = 1 << 30,
};

/* n / value is (high half of n * multiplier + n) >> shift, for n below 2^31. */
typedef struct cdna3_divisor {
    uint32_t value;
    uint32_t multiplier;
    uint32_t shift;
} cdna3_divisor;

/* A launch is a list of work items, one for each tile and split, which its workgroups take in turn.
 * Items are numbered by batch entry, split, band of tile rows, tile column and row in the band. */
typedef struct cdna3_schedule {
    uint64_t group_starts;
    uint64_t group_rows; /* 0 unless grouped */
    uint32_t items;      /* if grouped, an upper bound */
    uint32_t workgroups;
    uint32_t rows;
    uint32_t batch; /* 0 if group_rows is a list of kit_row_run */
    cdna3_divisor tile_rows;
    cdna3_divisor tiles_across;
    cdna3_divisor tiles; /* of one batch entry */
    cdna3_divisor splits;
    cdna3_divisor band_tiles;
    cdna3_divisor band_height;
    cdna3_divisor last_band_height;
    cdna3_divisor xcds;
} cdna3_schedule;

typedef struct cdna3_matrix {
    uint64_t address; /* 0 if absent */
    int64_t stride_row;
    int64_t stride_col;
    int64_t stride_batch;
    uint32_t dtype;
    uint32_t shuffled;
} cdna3_matrix;

typedef struct cdna3_scale {
    cdna3_matrix values; /* [row blocks, K blocks] */
    cdna3_divisor block_rows;
    cdna3_divisor block_k;
} cdna3_scale;

typedef struct cdna3_epilogue {
    cdna3_matrix column_scale; /* B's scales, where each covers one whole row of B */
    cdna3_matrix c;
    cdna3_matrix bias;
    cdna3_matrix d;
    int64_t stride_split; /* of D, while it is the partial sums of a split K */
    float alpha;
    float beta;
    uint32_t cols;
    uint32_t reserved;
} cdna3_epilogue;

/* A D that is just the sums, in aligned rows of whole runs. */
typedef struct cdna3_plain_output {
    uint64_t address;
    int64_t stride_batch;
    int64_t stride_split;
    uint32_t stride_row;
    uint32_t dtype; /* none if the epilogue is needed */
} cdna3_plain_output;

/* What a kernel reads, all at once, before its first load. */
typedef struct cdna3_operands {
    cdna3_matrix a;
    cdna3_matrix b;
    uint32_t n;
    uint32_t k;
    uint32_t split_bytes; /* of a row of A, in each split: whole K steps */
    uint32_t scaled_k;    /* the most elements that the general kernel sums before it scales them */
} cdna3_operands;

/* What it reads next, while that load is on its way. */
typedef struct cdna3_scales {
    cdna3_scale a;
    cdna3_scale b;
} cdna3_scales;

typedef struct cdna3_inputs {
    cdna3_operands operands;
    cdna3_scales scales;
} cdna3_inputs;

typedef struct cdna3_gemm_params {
    cdna3_schedule schedule;
    cdna3_inputs inputs;
    cdna3_plain_output plain;
    cdna3_epilogue epilogue;
} cdna3_gemm_params;

typedef struct cdna3_partials {
    cdna3_matrix sums; /* f32, with rows padded to whole runs */
    int64_t stride_split;
    uint32_t splits;
    uint32_t cols;
} cdna3_partials;

typedef struct cdna3_reduce_params {
    cdna3_schedule schedule;
    cdna3_partials partials;
    cdna3_epilogue epilogue;
} cdna3_reduce_params;

#endif
