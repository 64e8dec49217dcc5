/* The reference for quantisation: gemmrt.h's formula, with each fp32 step rounded from fp64. */
#ifndef CONFORMANCE_QUANTIZER_H
#define CONFORMANCE_QUANTIZER_H

#include <gemmrt/gemmrt.h>
#include <stdbool.h>

/* What a case asks of quantisation. Zero is the default. */
typedef struct quantize_controls {
    float max;
    bool pow2;
    bool given;
} quantize_controls;

typedef struct quantizer {
    gemmrt_dtype dtype; /* none for values that are not quantised */
    quantize_controls controls;
    int64_t block; /* of a row; 0 is all of it */
    double given_scale;
} quantizer;

uint32_t control_flags(quantize_controls controls);

/* Adds to a case's name whatever is not the default. */
void name_controls(char *name, quantize_controls controls);

double quantizer_max(const quantizer *rule);

/* Of a block whose largest finite magnitude is `largest`. */
double block_scale(const quantizer *rule, double largest);

/* The fp8 value, without its scale. */
double quantized(const quantizer *rule, double value, double scale);

/* Replaces each value with what its fp8 form and its scale stand for. */
void quantize_row(const quantizer *rule, double *values, int64_t count);

#endif
