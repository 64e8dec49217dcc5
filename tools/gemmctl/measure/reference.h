/* The fp64 result at a sample of a workload's first input set: corners, tile edges and random
 * places. It is computed once for a shape, and checks any number of kernels. */
#ifndef GEMMCTL_REFERENCE_H
#define GEMMCTL_REFERENCE_H

#include "workload.h"

enum { SAMPLE_ROWS = 16, SAMPLE_COLS = 32 };

/* In every byte of an output, it is NaN. */
enum { POISON_BYTE = 0xFF };

struct reference {
    size_t row_count;
    size_t col_count;
    int64_t rows[SAMPLE_ROWS]; /* counted through the active rows of all groups */
    int64_t cols[SAMPLE_COLS];
    double expected[SAMPLE_ROWS][SAMPLE_COLS];
    double tolerance[SAMPLE_ROWS][SAMPLE_COLS];
};

struct verdict {
    double error;    /* the sample's root-mean-square error, relative to its values */
    char fault[160]; /* empty if the result is right */
};

/* An operand's values and their scales. */
typedef struct factor {
    const gemmrt_matrix *matrix;
    const pool *values;
    const gemmrt_scale *scale;
    const pool *scales;
} factor;

float round_to(gemmrt_dtype dtype, float value);
void compute_reference(const workload *work, reference *sample);

/* Operations' `expect` and `check`. Every element of a sampled row must have been written. */
void expect_product(const task *job, const factor *a, const factor *b, reference *sample);
gemmrt_status check_sample(const workload *work, const reference *sample, verdict *found);

#endif
