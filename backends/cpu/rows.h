/* Moves part of a row between any layout and an array of floats. */
#ifndef GEMMRT_CPU_ROWS_H
#define GEMMRT_CPU_ROWS_H

#include <gemmrt/gemmrt.h>

struct row_part {
    int64_t entry;
    int64_t row;
    int64_t col;
    int64_t count;
};

struct range {
    int64_t first;
    int64_t end;
};

void load_row(const gemmrt_matrix *matrix, const void *data, struct row_part part, float *values);

/* The matrix is strided. */
void store_row(const gemmrt_matrix *matrix, void *data, struct row_part part, const float *values);

/* The rows that a batch entry covers: all of them, unless the call has groups. */
struct range active_rows(const int32_t *group_starts, const int32_t *group_rows, int64_t entry,
                         int64_t rows);

#endif
