/* One factor of a product, with its scales: A or B, activations or weights.
 *
 * Every row is one of a few hundred patterns, dealt out at random. The reference multiplies only
 * the patterns, so it can give every element of a product of any size. */
#ifndef CONFORMANCE_FACTOR_H
#define CONFORMANCE_FACTOR_H

#include "layout.h"
#include "patterns.h"
#include "support/reference.h"

typedef struct factor_recipe {
    const char *name;
    gemmrt_matrix layout;
    gemmrt_scale scale;
    matrix_style style;
    extents shape;
    pattern_source source; /* its extent and dtypes follow from the fields above */
    int64_t value_kinds;   /* 0 for the source's own count */
    looseness loose;
    const row_range *active; /* if set, other rows and their own scales hold NaN */
    /* If set, the operand is made as a checkpoint holds it, and converted. */
    const gemmrt_convert_desc *conversion;
} factor_recipe;

typedef struct factor {
    buffer values;
    buffer scales;
    int64_t cols;
    int64_t pattern_count;
    double *patterns;    /* [pattern_count][cols], scaled, and quantised if the source says so */
    int32_t *pattern_of; /* [batch][rows] */
} factor;

/* Fills and uploads the operand. */
factor factor_create(factor_recipe recipe);

/* The product of each pair of patterns, as [a's][b's]. */
const expectation *multiply_patterns(const factor *a, const factor *b);

/* The step from a checkpoint's dense weights, whose fp8 is e4m3fn, to what the device runs best. */
gemmrt_convert_desc describe_preparation(gemmrt_dtype dtype, scale_style scales, extents shape);

#endif
