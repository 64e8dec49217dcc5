/* An operand of `gemmctl run` on the host: a mapped matrix and its scales, in the API's terms. */
#ifndef GEMMCTL_RUN_OPERAND_H
#define GEMMCTL_RUN_OPERAND_H

#include "formats/safetensors.h"

typedef struct stored_tensor {
    safetensors file;
    const tensor *entry; /* NULL if absent */
} stored_tensor;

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
    float *scales;      /* widened, and laid out as every device likes them */
} run_operand;

/* `source` and `scale_source` are FILE:TENSOR. Without the latter, an fp8 matrix gets the scales
 * that a checkpoint keeps beside it. Call operand_close whatever the outcome. */
outcome operand_open(run_operand *operand, const char *role, const char *source,
                     const char *scale_source, bool transposed);
void operand_close(run_operand *operand);

int64_t operand_value_bytes(const run_operand *operand);
int64_t operand_scale_bytes(const run_operand *operand);

/* Gives an unscaled operand one scale of 1. */
void operand_require_scale(run_operand *operand);

/* Converts fp8 values, and says so. */
outcome operand_convert(run_operand *operand, gemmrt_dtype encoding);

#endif
