/* A kernel with its launch parameters, its name, and what they imply for one problem. */
#ifndef GEMMRT_HOPPER_GEMM_CONFIG_H
#define GEMMRT_HOPPER_GEMM_CONFIG_H

#include "cuda_hopper/gemm/problem.h"

typedef struct gemm_kernel {
    const char *symbol;
    hopper_input input;
    hopper_form form;
    int rows;
    int width;
    int consumers;
} gemm_kernel;

#define HOPPER_GEMM_KERNELS(X)                                                                     \
    HOPPER_HALF_KERNELS(X) HOPPER_FP8_KERNELS(X) HOPPER_GENERAL_KERNELS(X)
#define HOPPER_KERNEL_INDEX(input, form, rows, width, consumers)                                   \
    KERNEL_##input##_##form##_##rows##x##width##x##consumers,
enum { HOPPER_GEMM_KERNELS(HOPPER_KERNEL_INDEX) GEMM_KERNEL_COUNT };
extern const gemm_kernel gemm_kernels[GEMM_KERNEL_COUNT];

/* How the consumer warpgroups share the work. */
typedef enum gemm_share {
    SHARE_SOLO,
    SHARE_SPLIT_M,
    SHARE_SPLIT_N,
    SHARE_ALTERNATE,
    SHARE_COUNT,
} gemm_share;

/* The axis along which two CTAs of a cluster lie. They share the other axis's operand. */
typedef enum gemm_pair { PAIR_NONE, PAIR_M, PAIR_N, PAIR_COUNT } gemm_pair;

/* A consumer's staging for TMA, as a name gives it: `buffers` tiles of 64 rows and `columns`. The
 * first stores straight from registers; each later one holds one more piece for each warp. */
typedef struct gemm_store {
    int columns;
    int buffers;
} gemm_store;

enum { STORE_DIRECT, GEMM_STORE_COUNT = 5 };
extern const gemm_store gemm_stores[GEMM_STORE_COUNT];

enum { GEMM_MAX_STAGES = 28, GEMM_NAME_BYTES = 96 };

typedef struct gemm_config {
    const gemm_kernel *kernel;
    gemm_share share;
    gemm_pair pair;
    int k_splits;
    bool compact; /* within half an SM, so that two CTAs fit; a name says so through its stages */
    int blocks_per_stage;
    int stages;
    const gemm_store *store;
    bool band_along_m; /* the snake's minor axis */
    int band_width;
} gemm_config;

/* How a configuration covers a problem. It does not depend on stages, stores or band. */
typedef struct gemm_tiling {
    int tile_m;
    int tile_n;
    int span_m; /* of a cluster */
    int span_n;
    int cluster_size;
    int a_bytes; /* of one K block */
    int b_bytes;
    int64_t k_steps;
    int64_t split_steps; /* of the longest split */
    int64_t spans_m;     /* for the expected rows */
    int64_t spans_n;
    int64_t expected_spans;
    int64_t most_spans; /* of the launch, whatever the groups turn out to hold */
    int64_t clusters;
    int64_t waves; /* of the expected spans, with one CTA on an SM */
} gemm_tiling;

/* NULL if the kernel can run the problem, else why not. */
const char *gemm_kernel_objection(const gemm_problem *problem, const gemm_kernel *kernel);

/* Fills `tiling` and returns NULL, or says why the configuration cannot run the problem. */
const char *gemm_tile(const gemm_problem *problem, const gemm_config *config, gemm_tiling *tiling);

/* Elements of K in a stage. */
int gemm_step_k(const gemm_problem *problem, const gemm_config *config);

/* Of one block of K, for these rows of an operand. */
int gemm_block_bytes(int rows, bool mn_major);

int gemm_most_blocks_per_stage(const gemm_kernel *kernel);

/* How many pieces each warp stages for TMA; 0 if it stores from registers. */
int gemm_tma_buffers(const gemm_problem *problem, const gemm_config *config);

bool gemm_kernel_shares(const gemm_kernel *kernel, gemm_share share);

void gemm_tile_extents(const gemm_config *config, int *tile_m, int *tile_n);

#endif
