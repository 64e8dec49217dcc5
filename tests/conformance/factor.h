/* A or B of a GEMM, with its scales.
 *
 * Every row is one of a few hundred patterns, dealt out at random. The reference multiplies only
 * the patterns, so it can give every element of a product of any size. */
#ifndef CONFORMANCE_FACTOR_H
#define CONFORMANCE_FACTOR_H

#include "gemm_spec.h"

typedef struct factor {
    buffer values;
    buffer scales;
    int64_t pattern_count;
    double *patterns;    /* [pattern_count][K], with the scales applied */
    int32_t *pattern_of; /* [batch][rows] */
} factor;

typedef enum factor_side { FACTOR_A, FACTOR_B } factor_side;

/* Fills and uploads the operand. A's rows outside `active` and their own scales hold NaN. */
factor factor_create(const gemm_spec *spec, const gemmrt_gemm_desc *desc, factor_side side,
                     const row_range *active);

/* How far past a 256-byte boundary an operand starts: as little aligned as the spec allows. */
int64_t matrix_misalignment(const gemm_spec *spec, gemmrt_dtype dtype);
int64_t vector_misalignment(const gemm_spec *spec, gemmrt_dtype dtype);

#endif
