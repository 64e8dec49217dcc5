/* A way to run a layer, and the shared memory and workspace that follow from it. */
#ifndef GEMMRT_HOPPER_MOE_CONFIG_H
#define GEMMRT_HOPPER_MOE_CONFIG_H

#include "cuda_hopper/moe/problem.h"

typedef enum moe_method { MOE_TILES, MOE_STRIPS, MOE_VECTORS, MOE_GENERAL } moe_method;

typedef struct moe_config {
    const char *name;
    moe_method method;
    int width;     /* the most pairs in a tile */
    int splits;    /* of the gated product's K */
    int unit_ctas; /* on each SM */
} moe_config;

/* The last has no name. */
extern const moe_config moe_configs[];

/* NULL if none has that name. */
const moe_config *moe_find_config(const char *name);

typedef struct moe_kernel {
    const char *symbol;
    moe_family family;
    int width;
} moe_kernel;

#define MOE_COUNT_KERNEL(family, width) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { MOE_KERNEL_COUNT = 0 MOE_GEMM_KERNELS(MOE_COUNT_KERNEL) };
extern const moe_kernel moe_kernels[MOE_KERNEL_COUNT];

/* The narrowest that holds tiles of `width`, or NULL. */
const moe_kernel *moe_find_kernel(const moe_side *side, int width);

/* Whether the product's full tiles can take the upright form. */
bool moe_stands_upright(const moe_problem *problem, const moe_side *side, const moe_config *config);

/* However the tokens are routed. */
int64_t moe_most_tiles(const moe_problem *problem, const moe_config *config);

/* Fills the layout with as many stages as fit, and returns its bytes. */
int moe_lay_out_shared(const moe_problem *problem, const moe_side *side, const moe_config *config,
                       moe_shared_layout *layout);

/* Of the smallest CTA that holds all of K, and of which a whole number fill an SM. */
int moe_strip_warps(const moe_side *side);

typedef enum moe_buffer {
    MOE_COUNTERS, /* each product's claims (of strips: for each tile), then split tiles' arrivals */
    MOE_SORTED_PAIRS,
    MOE_BANDS,
    MOE_TILE_COUNT,
    MOE_PARTIAL_SUMS,
    MOE_X,
    MOE_X_SCALES,
    MOE_ACTIVATED,
    MOE_ACTIVATED_SCALES,
    MOE_UNQUANTIZED, /* the activated values in fp32, if the gated product does not quantise them */
    MOE_RESULTS,
    MOE_BUFFERS,
} moe_buffer;

enum { MOE_BUFFER_ALIGNMENT = 256 };

typedef struct moe_workspace {
    uint64_t offsets[MOE_BUFFERS]; /* from the workspace's first aligned byte */
    uint64_t bytes;
    uint32_t counters;
    bool copies_x; /* else the gated product reads the caller's */
    bool leaves_unquantized;
    moe_rows x;
    moe_rows activated;
    moe_rows unquantized;
    moe_rows results;
} moe_workspace;

moe_workspace moe_lay_out_workspace(const moe_problem *problem, const moe_config *config);

/* Why the configuration cannot run the problem, or NULL. */
const char *moe_objection(const moe_problem *problem, const moe_config *config);

#endif
