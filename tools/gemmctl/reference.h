/* The fp64 result at a sample of a workload's first input set: corners, tile edges and random
 * places. It is computed once for a shape, and checks any number of kernels. */
#ifndef GEMMCTL_REFERENCE_H
#define GEMMCTL_REFERENCE_H

#include "workload.h"

enum { SAMPLE_ROWS = 16, SAMPLE_COLS = 32 };

/* In every byte of an output, it is NaN. */
enum { POISON_BYTE = 0xFF };

typedef struct reference {
    size_t row_count;
    size_t col_count;
    int64_t rows[SAMPLE_ROWS]; /* counted through the active rows of all groups */
    int64_t cols[SAMPLE_COLS];
    double expected[SAMPLE_ROWS][SAMPLE_COLS];
    double tolerance[SAMPLE_ROWS][SAMPLE_COLS];
} reference;

typedef struct verdict {
    double error;    /* the sample's root-mean-square error, relative to its values */
    char fault[160]; /* empty if the result is right */
} verdict;

/* Up to `capacity` distinct indices below `extent`, in rising order. Returns how many. */
size_t sample_indices(int64_t extent, int64_t *indices, size_t capacity);

void compute_reference(reference *sample, const workload *work);

/* Downloads the sampled rows. Every element of them must have been written. */
gemmrt_status check_output(const reference *sample, const workload *work, verdict *found);

#endif
