/* A quantisation case, and its check: every kernel must give the reference's bits. */
#ifndef CONFORMANCE_QUANTIZE_CHECK_H
#define CONFORMANCE_QUANTIZE_CHECK_H

#include "patterns.h"
#include "row_groups.h"

typedef struct quantize_spec {
    extents shape;
    gemmrt_dtype input;
    gemmrt_dtype output;
    matrix_style in;
    matrix_style out;
    scale_style scale;
    grouping grouping;
    data_kind data; /* DATA_PROBED, DATA_EXTREME or DATA_TIES, of which it takes A */
    quantize_controls controls;
    int32_t compute_units;
    bool silu_mul;
    looseness loose;
} quantize_spec;

void add_quantize(const quantize_spec *spec);

#endif
