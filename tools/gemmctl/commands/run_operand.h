/* An operand of `gemmctl run` on the host: a mapped matrix and its scales, in the API's terms. */
#ifndef GEMMCTL_RUN_OPERAND_H
#define GEMMCTL_RUN_OPERAND_H

#include "formats/source.h"
#include "formats/weights.h"

/* What the command line says of an operand. */
typedef struct operand_request {
    const char *source;       /* FILE:TENSOR */
    const char *scale_source; /* NULL for those that a checkpoint keeps beside it */
    scale_block block;
    bool transposed;
    int64_t expert; /* -1 if none is named */
} operand_request;

typedef struct run_operand {
    const char *role; /* "A" or "B" */
    stored_tensor stored;
    stored_tensor stored_scale;
    int64_t rows; /* M or N */
    int64_t cols; /* K */
    gemmrt_matrix matrix;
    gemmrt_scale scale;
    mapping mapped;
    void *converted;    /* the values in another encoding */
    const void *values; /* mapped or converted */
    void *scales;       /* laid out as every device likes them; f32, but for 4-bit values */
} run_operand;

/* Call operand_close whatever the outcome. */
outcome operand_open(run_operand *operand, const char *role, const operand_request *request);
void operand_close(run_operand *operand);

int64_t operand_value_bytes(const run_operand *operand);
int64_t operand_scale_bytes(const run_operand *operand);

/* Gives an unscaled operand one scale of 1. */
void operand_require_scale(run_operand *operand);

/* Converts fp8 values, and says so. */
outcome operand_convert(run_operand *operand, gemmrt_dtype encoding);

#endif
