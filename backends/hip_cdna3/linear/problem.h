/* A projection, as linear and moe pose it, and which kernels can run it. */
#ifndef GEMMRT_HIP_CDNA3_LINEAR_PROBLEM_H
#define GEMMRT_HIP_CDNA3_LINEAR_PROBLEM_H

#include "hip_cdna3/linear/config.h"
#include "kit/problems.h"

typedef struct projection {
    int64_t m; /* rows of x */
    int64_t n;
    int64_t k;
    gemmrt_matrix x;
    gemmrt_matrix weight;
    gemmrt_matrix bias;
    gemmrt_matrix out;
    gemmrt_scale x_scale; /* only its block, if the kernel quantises x */
    gemmrt_scale weight_scale;
    bool quantizes;
    bool gathers;
    uint32_t gate_order;
    cdna3_activation activation;
} projection;

/* How the output's rows are cut into tiles. With routing, only `most` is certain. */
typedef struct row_tiles {
    int64_t most;
    double count;
    double rows;    /* in a tile, on average */
    double experts; /* that have any */
} row_tiles;

/* The features of an operation that is made of projections. */
gemmrt_status projection_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                  gemmrt_dtype weight, gemmrt_features *supported,
                                  gemmrt_features *fast);

/* Whether the kernel is of the problem's format. */
bool projection_uses(const projection *problem, const cdna3_kernel *kernel);

/* Why a kernel that the problem uses cannot run it, or NULL. */
const char *projection_obstacle(const projection *problem, const gemmrt_plan_options *options,
                                const cdna3_kernel *kernel, int64_t tiles_down);

/* Why the problem needs the general kernel, or NULL. */
const char *projection_needs_general(const projection *problem);

/* Whether each of the weights' scales covers a whole row, so that the epilogue can apply it. */
static inline bool scales_whole_rows(const projection *problem)
{
    return problem->weight_scale.block_k >= problem->k;
}

/* Whether the fast kernels quantise in blocks of this width. */
static inline bool is_fast_block(int64_t block_k)
{
    return block_k >= CDNA3_FINE_K && CDNA3_STEP_K % block_k == 0;
}

/* Up to 32 rows, the time is that of reading the weights, and no default plan reads them twice. */
static inline bool cuts_few_rows(int64_t rows, int tile_rows)
{
    return rows <= 32 && rows > tile_rows;
}

static inline int64_t tiles_across(const projection *problem, const cdna3_kernel *kernel)
{
    return ceil_div(problem->n, kernel->tile_n);
}

/* What the kernels' `*_scale_bytes` are: the extent of one batch entry's scales. */
int64_t scale_extent(const gemmrt_scale *scale, int64_t rows, int64_t k);

#endif
