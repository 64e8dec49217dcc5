/* The GEMM shapes of a checkpoint's linear layers, from its headers alone. */
#ifndef GEMMCTL_MODEL_H
#define GEMMCTL_MODEL_H

#include "shapes.h"

enum { MAX_M_VALUES = 64 };

typedef struct model_request {
    const char *path;
    int64_t tensor_parallel;
    int64_t m_values[MAX_M_VALUES];
    size_t m_count;
    bool fp8; /* take only the fp8 weights, if there are any */
} model_request;

outcome add_model_shapes(shape_list *list, const model_request *request);

#endif
