/* The arguments of the kernels around an MoE layer's projections. Compiled as C and as HIP.
 *
 * A slot is one of a token's top_k choices. Routing sorts the slots by expert, and a slot's place
 * in that order is its row in everything that the projections write. */
#ifndef GEMMRT_HIP_CDNA3_MOE_PARAMS_H
#define GEMMRT_HIP_CDNA3_MOE_PARAMS_H

#include "../linear/params.h"

enum {
    CDNA3_ROUTE_WAVES = 16, /* a thread for each expert */
    CDNA3_ROUTE_THREADS = CDNA3_ROUTE_WAVES * CDNA3_WAVE,
    CDNA3_ROW_QUANTIZE_WAVES = 4,
    CDNA3_COMBINE_COLS = CDNA3_WAVE * CDNA3_RUN, /* of one token, for each wave */
};

/* Rows are cut into spans of whole blocks, and a wave takes a span. */
typedef struct cdna3_row_quantize_params {
    cdna3_matrix in;
    cdna3_matrix out; /* rows are padded to whole runs */
    cdna3_matrix scale;
    cdna3_quantizer quantizer;
    uint64_t row_count; /* one u32 that is at most `rows`; 0 for all */
    uint32_t rows;
    uint32_t cols;
    uint32_t lanes_log2; /* how many lanes share a block */
    uint32_t workgroups;
    cdna3_divisor spans; /* of a row */
    uint32_t reserved;
} cdna3_row_quantize_params;

typedef struct cdna3_route_params {
    cdna3_row_quantize_params x; /* no rows, unless x is quantised in this launch */
    cdna3_matrix ids;
    uint64_t expert_map; /* 0 for none */
    uint64_t row_count;  /* u32: the slots that have an expert here */
    uint64_t slot_rows;  /* i32 [slots]; negative for a slot with no expert here */
    uint64_t row_tokens; /* u32 [slots] */
    uint64_t tile_list;  /* cdna3_tile_rows [tiles] */
    uint32_t slots;
    uint32_t experts;
    uint32_t id_limit; /* the length of the map, or the count of experts */
    uint32_t tiles;
    uint32_t tile_rows_log2;
    cdna3_divisor top_k;
} cdna3_route_params;

typedef struct cdna3_combine_params {
    cdna3_matrix results; /* of y's dtype; rows are padded to whole runs */
    cdna3_matrix weights;
    cdna3_matrix y;
    uint64_t slot_rows;
    uint32_t top_k;
    uint32_t cols;
    uint32_t items;
    uint32_t workgroups;
    cdna3_divisor spans; /* of a row */
    uint32_t reserved;
} cdna3_combine_params;

#endif
