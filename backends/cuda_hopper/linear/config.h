/* A way to run a linear layer, and the grid and shared memory that follow from it. */
#ifndef GEMMRT_HOPPER_LINEAR_CONFIG_H
#define GEMMRT_HOPPER_LINEAR_CONFIG_H

#include "cuda_hopper/linear/problem.h"

typedef struct linear_kernel {
    const char *symbol;
    linear_form form;
    gemmrt_dtype weights;
    gemmrt_dtype x;
    int run;
    int tokens;
    int rows;   /* 0 for any */
    int pieces; /* of K, that a warp of the vector form takes */
} linear_kernel;

#define LINEAR_COUNT_ONE(...) +1 /* NOLINT(bugprone-macro-parentheses) */
enum {
    LINEAR_UPRIGHT_COUNT = 0 LINEAR_UPRIGHT_WIDTHS(LINEAR_COUNT_ONE),
    LINEAR_KERNEL_COUNT = 2 * LINEAR_UPRIGHT_COUNT LINEAR_KERNELS(LINEAR_COUNT_ONE)
                                  LINEAR_VECTOR_KERNELS(LINEAR_COUNT_ONE),
    LINEAR_QUANTIZER_COUNT = 0 LINEAR_QUANTIZERS(LINEAR_COUNT_ONE),
    LINEAR_NAME_BYTES = 64,
};

extern const linear_kernel linear_kernels[LINEAR_KERNEL_COUNT];

typedef struct linear_config {
    const linear_kernel *kernel;
    int tile_rows;
    int turns;
    int splits;
} linear_config;

/* How the quantiser's CTAs share x. The fused form has only `token_bits`. */
typedef struct linear_quantizing {
    int token_bits;
    int64_t cta_blocks;
    int64_t rounds; /* pairs of blocks that a team takes */
    int64_t ctas_m;
    int64_t ctas_k;
} linear_quantizing;

typedef struct linear_tiling {
    int row_groups; /* as in linear_params */
    int64_t token_tiles;
    int64_t row_tiles;
    int64_t ctas_m;
    int64_t ctas_n;
    int64_t waves;        /* the most tiles that a CTA takes */
    int64_t blocks;       /* or in the narrow form pairs of them, as a stage holds */
    int64_t split_blocks; /* the most of those that a CTA takes of a tile */
    linear_quantizing quantizing;
    linear_store store;
    int stages;
    int stage_bytes;
    int token_bytes;
    int tokens_offset;
    int token_scales_offset;
    int token_scales_pitch;
    int sums_offset;
    int inbox_offset;
    int table_rows; /* of scales, where a loader brings them */
    int table_entries;
    int tables_offset;
    int shared_bytes;
    uint64_t workspace_bytes;
} linear_tiling;

/* The wide form's K splits follow one another. */
static inline bool linear_shares_tiles(const linear_config *config)
{
    return config->kernel->form == LINEAR_wide && config->splits > 1;
}

static inline int linear_cluster_size(const linear_config *config)
{
    return linear_shares_tiles(config) ? 1 : config->splits;
}

bool linear_kernel_suits(const linear_problem *problem, const linear_kernel *kernel);

/* How many tiles can be at work at once. */
int64_t linear_places(const linear_problem *problem, int splits);

/* Sets the tiling's row groups, tiles, CTAs and waves. False if the tiles cannot all be placed. */
bool linear_deal_tiles(const linear_problem *problem, const linear_config *config,
                       linear_tiling *tiling);

/* NULL, or why the configuration cannot run the problem. */
const char *linear_tile(const linear_problem *problem, const linear_config *config,
                        linear_tiling *tiling);

void linear_format_name(const linear_config *config, char name[LINEAR_NAME_BYTES]);
const char *linear_parse_name(const linear_problem *problem, const char *name,
                              linear_config *config);

#endif
