/* The shapes of a checkpoint's linear or MoE layers, from its headers and its config.json. */
#ifndef GEMMCTL_MODEL_H
#define GEMMCTL_MODEL_H

#include "shapes.h"

enum { MAX_M_VALUES = 64 };

typedef struct model_request {
    const char *path;
    int64_t tensor_parallel;
    int64_t m_values[MAX_M_VALUES];
    size_t m_count;
    bool moe_layers;
    int64_t top_k; /* 0 for the config's */
    /* If it is quantised and some weights have it, only those count. None for the format that most
     * of the weights have. */
    gemmrt_dtype format;
} model_request;

/* What the weights that counted are stored as, and how an MoE layer uses them. */
typedef struct model_format {
    gemmrt_dtype dtype;
    gemmrt_scale scale; /* of no dtype if they have none */
    gemmrt_activation activation;
    bool is_gpt_oss; /* with biases, and gate and up rows that alternate */
} model_format;

outcome add_model_shapes(shape_list *list, const model_request *request, model_format *found);

#endif
