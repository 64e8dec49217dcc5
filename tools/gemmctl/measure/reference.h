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

typedef struct requantizer {
    quantizer controls;
    gemmrt_dtype encoding;
    int64_t block; /* 0 for the whole row */
} requantizer;

/* Replaces the values with their fp8 values, by the header's definition, and returns the scale. */
float quantize_block(const requantizer *to_fp8, double *values, int64_t count);

/* Replaces a row with what its quantised form stands for. */
void requantize(const requantizer *to_fp8, double *values, int64_t count);

/* An operand's values. The last three may be NULL. */
typedef struct factor {
    const gemmrt_matrix *matrix;
    const pool *values;
    const gemmrt_scale *scale;
    const pool *scales;
    const requantizer *to_fp8;
} factor;

void read_factor_row(const factor *from, int64_t entry, int64_t row, int64_t cols, double *values);

/* Up to `capacity` distinct indices below `extent`, in rising order. Returns how many. */
size_t sample_indices(int64_t extent, int64_t *indices, size_t capacity);

void compute_reference(const workload *work, reference *sample);

/* Operations' `expect` and `check`. Every element of a sampled row must have been written. */
void expect_product(const task *job, const factor *a, const factor *b, reference *sample);
gemmrt_status check_sample(const workload *work, const reference *sample, verdict *found);

#endif
