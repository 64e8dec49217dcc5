/* A quantisation case, and its check: every kernel must give the reference's bits. */
#ifndef CONFORMANCE_QUANTIZE_CHECK_H
#define CONFORMANCE_QUANTIZE_CHECK_H

#include "row_groups.h"

typedef enum quantize_data {
    VALUES_NORMAL,  /* of a magnitude that changes from row to row and along a row */
    VALUES_EXTREME, /* by row: zeros, NaN, infinities, tiny negatives, subnormals, the largest */
    VALUES_TIES,    /* every fp8 value, and every point halfway between two */
} quantize_data;

typedef struct quantize_spec {
    extents shape;
    gemmrt_dtype input;
    gemmrt_dtype output;
    matrix_style in;
    matrix_style out;
    scale_style scale;
    grouping grouping;
    quantize_data data;
    float max;
    int32_t compute_units;
    bool silu_mul;
    bool loose; /* pointers have only their element's alignment */
} quantize_spec;

void add_quantize(const quantize_spec *spec);

#endif
