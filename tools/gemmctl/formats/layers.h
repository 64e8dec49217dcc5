/* Which of a checkpoint's tensors are the weights of linear layers, and how engines divide them. */
#ifndef GEMMCTL_LAYERS_H
#define GEMMCTL_LAYERS_H

#include "catalogue.h"

/* How tensor parallelism divides a layer's [N, K] weight. */
typedef enum split {
    SPLIT_N,
    SPLIT_HEAD, /* the output head: N, rounding up */
    SPLIT_KV,   /* N, but never below one attention head */
    SPLIT_QKV,
    SPLIT_K,
    REPLICATED,
    TOKEN_EMBEDDING, /* the output head, where the two are tied */
    NOT_A_GEMM,
} split;

typedef struct layer {
    const char *name; /* the catalogue's */
    split how;
    gemmrt_dtype dtype;
    gemmrt_scale scale;
    int64_t n;
    int64_t k;
    int64_t experts; /* for a routed expert's weight, how many there are at least; else 0 */
} layer;

/* Notes what it turns and what it leaves out. The caller frees the array. */
layer *find_layers(const catalogue *all, const json_t *config, size_t *count);

#endif
