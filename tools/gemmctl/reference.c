#include "reference.h"

#include "common/addressing.h"
#include "common/float_formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The error allowed for each unit of the sum of |a * b|. Hopper's tensor cores keep about 13 bits
 * while they add up 128 fp8 products. */
#define FP8_ACCUMULATION_ERROR 0x1p-10
#define FP16_ACCUMULATION_ERROR 0x1p-12
/* Past this K the allowance grows as the result does, with the square root. Otherwise it would
 * outgrow the contribution of a dropped K block. */
#define LONG_K 4096.0

static void insert_index(int64_t *indices, size_t *count, int64_t index)
{
    size_t place = 0;
    while (place < *count && indices[place] < index) {
        place++;
    }
    if (place == *count || indices[place] != index) {
        memmove(indices + place + 1, indices + place, (*count - place) * sizeof *indices);
        indices[place] = index;
        (*count)++;
    }
}

size_t sample_indices(int64_t extent, int64_t *indices, size_t capacity)
{
    int64_t last_tile = (extent - 1) / 64 * 64;
    const int64_t edges[] = {0, extent - 1, last_tile, last_tile - 1, 127, 128, 63, 64, 255, 256};
    size_t wanted = extent < (int64_t)capacity ? (size_t)extent : capacity;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(edges) && count < (wanted + 1) / 2; i++) {
        if (edges[i] >= 0 && edges[i] < extent) {
            insert_index(indices, &count, edges[i]);
        }
    }
    for (uint64_t state = (uint64_t)extent; count < wanted;) {
        insert_index(indices, &count, (int64_t)(next_random(&state) % (uint64_t)extent));
    }
    return count;
}

typedef struct position {
    int64_t group;
    int64_t row; /* of A and D */
} position;

static position locate_row(const shape *problem, int64_t active_row)
{
    return (position){active_row / problem->m,
                      problem->grouping == MASKED ? active_row % problem->m : active_row};
}

/* Reads `count` scaled values of a row of A or B, from the start of the scale block at `first`. */
static void read_block(const workload *work, operand which, position at, int64_t first,
                       int64_t count, double *values)
{
    const gemmrt_gemm_desc *desc = &work->current.desc;
    const gemmrt_matrix *matrix = which == OPERAND_A ? &desc->a : &desc->b;
    const gemmrt_scale *scale = which == OPERAND_A ? &desc->a_scale : &desc->b_scale;
    double factor = 1;
    if (scale->dtype != GEMMRT_DTYPE_NONE) {
        factor = pool_value(&work->inputs[which == OPERAND_A ? OPERAND_A_SCALE : OPERAND_B_SCALE],
                            scale_index(scale, at.group, at.row, first));
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = matrix_index(matrix, at.group, at.row, first + i);
        values[i] = factor * pool_value(&work->inputs[which], offset);
    }
}

/* Adds one K block to every sum, and its sum of |a * b| to every tolerance. */
static void accumulate_block(reference *sample, const workload *work, int64_t first, int64_t count)
{
    double a[SCALE_BLOCK];
    double column[SCALE_BLOCK];
    double b[SCALE_BLOCK][SAMPLE_COLS] = {{0}};
    int64_t loaded_group = -1;
    for (size_t i = 0; i < sample->row_count; i++) {
        position at = locate_row(&work->current.shape, sample->rows[i]);
        for (size_t j = 0; j < sample->col_count && at.group != loaded_group; j++) {
            read_block(work, OPERAND_B, (position){at.group, sample->cols[j]}, first, count,
                       column);
            for (int64_t k = 0; k < count; k++) {
                b[k][j] = column[k];
            }
        }
        loaded_group = at.group;
        read_block(work, OPERAND_A, at, first, count, a);
        for (int64_t k = 0; k < count; k++) {
            for (size_t j = 0; j < SAMPLE_COLS; j++) {
                sample->expected[i][j] += a[k] * b[k][j];
                sample->tolerance[i][j] += fabs(a[k] * b[k][j]);
            }
        }
    }
}

static double unit_in_last_place(gemmrt_dtype dtype, double value)
{
    if (dtype == GEMMRT_F16) {
        return fmax(0x1p-10 * fabs(value), 0x1p-24);
    }
    return (dtype == GEMMRT_BF16 ? 0x1p-7 : 0x1p-23) * fabs(value);
}

void compute_reference(reference *sample, const workload *work)
{
    const shape *problem = &work->current.shape;
    const gemmrt_gemm_desc *desc = &work->current.desc;
    memset(sample, 0, sizeof *sample);
    sample->row_count = sample_indices(problem->groups * problem->m, sample->rows, SAMPLE_ROWS);
    sample->col_count = sample_indices(problem->n, sample->cols, SAMPLE_COLS);
    for (int64_t first = 0; first < problem->k; first += SCALE_BLOCK) {
        accumulate_block(sample, work, first, min(problem->k - first, SCALE_BLOCK));
    }
    double allowance = is_fp8(desc->a.dtype) ? FP8_ACCUMULATION_ERROR : FP16_ACCUMULATION_ERROR;
    allowance *= fmin(1.0, sqrt(LONG_K / (double)problem->k));
    for (size_t i = 0; i < sample->row_count; i++) {
        for (size_t j = 0; j < sample->col_count; j++) {
            sample->tolerance[i][j] = allowance * sample->tolerance[i][j] +
                                      unit_in_last_place(desc->d.dtype, sample->expected[i][j]);
        }
    }
}

static void check_row(const reference *sample, size_t i, const gemmrt_gemm_desc *desc,
                      const void *row, verdict *found)
{
    for (int64_t col = 0; col < desc->n && found->fault[0] == '\0'; col++) {
        if (isnan(load_element(desc->d.dtype, row, col))) {
            snprintf(found->fault, sizeof found->fault,
                     "D[%" PRId64 ",%" PRId64 "] is NaN or was never written", sample->rows[i],
                     col);
        }
    }
    for (size_t j = 0; j < sample->col_count; j++) {
        double value = load_element(desc->d.dtype, row, sample->cols[j]);
        double error = fabs(value - sample->expected[i][j]);
        found->error += error * error;
        if (error > sample->tolerance[i][j] && found->fault[0] == '\0') {
            snprintf(found->fault, sizeof found->fault,
                     "D[%" PRId64 ",%" PRId64 "] is %.6g, and should be %.6g within %.2g",
                     sample->rows[i], sample->cols[j], value, sample->expected[i][j],
                     sample->tolerance[i][j]);
        }
    }
}

gemmrt_status check_output(const reference *sample, const workload *work, verdict *found)
{
    const gemmrt_gemm_desc *desc = &work->current.desc;
    size_t element_bytes = gemmrt_dtype_size(desc->d.dtype);
    void *row = allocate((size_t)desc->n, element_bytes);
    double energy = 0;
    gemmrt_status status = GEMMRT_OK;
    *found = (verdict){.error = 0};
    for (size_t i = 0; i < sample->row_count && status == GEMMRT_OK; i++) {
        position at = locate_row(&work->current.shape, sample->rows[i]);
        size_t offset = (size_t)matrix_index(&desc->d, at.group, at.row, 0);
        status =
            gemmrt_copy(work->device.handle, row, (char *)work->output + offset * element_bytes,
                        (size_t)desc->n * element_bytes, GEMMRT_DEVICE_TO_HOST, NULL);
        check_row(sample, i, desc, row, found);
        for (size_t j = 0; j < sample->col_count; j++) {
            energy += sample->expected[i][j] * sample->expected[i][j];
        }
    }
    found->error = sqrt(found->error / energy);
    free(row);
    return status;
}
