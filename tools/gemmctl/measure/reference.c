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

float quantize_block(const requantizer *to_fp8, double *values, int64_t count)
{
    const quantizer *controls = &to_fp8->controls;
    float most = controls->max != 0 ? controls->max : fp8_max(to_fp8->encoding);
    float largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmaxf(largest, fabsf((float)values[i]));
    }
    float scale = largest > 0 ? largest / most : 1.0F;
    if ((controls->flags & GEMMRT_QUANTIZE_POW2_SCALE) != 0) {
        scale = (float)exp2(ceil(log2((double)scale)));
    } else if ((controls->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) != 0) {
        scale = controls->given_scale;
    }
    for (int64_t i = 0; i < count; i++) {
        float stored = 0; /* room for any dtype */
        store_element(to_fp8->encoding, &stored, 0,
                      fmaxf(-most, fminf((float)values[i] * (1.0F / scale), most)));
        values[i] = load_element(to_fp8->encoding, &stored, 0);
    }
    return scale;
}

void requantize(const requantizer *to_fp8, double *values, int64_t count)
{
    int64_t block = to_fp8->block > 0 ? to_fp8->block : count;
    for (int64_t first = 0; first < count; first += block) {
        int64_t end = min(first + block, count);
        float scale = quantize_block(to_fp8, values + first, end - first);
        for (int64_t i = first; i < end; i++) {
            values[i] *= scale;
        }
    }
}

void read_factor_row(const factor *from, int64_t entry, int64_t row, int64_t cols, double *values)
{
    gemmrt_scale layout = from->scale != NULL ? *from->scale : (gemmrt_scale){0};
    layout.block_mn = layout.block_mn > 0 ? layout.block_mn : MAX_EXTENT;
    layout.block_k = layout.block_k > 0 ? layout.block_k : cols;
    for (int64_t first = 0; first < cols; first += layout.block_k) {
        double scale = layout.dtype != GEMMRT_DTYPE_NONE
                           ? pool_value(from->scales, scale_index(&layout, entry, row, first))
                           : 1;
        for (int64_t col = first; col < min(first + layout.block_k, cols); col++) {
            values[col] =
                scale * pool_value(from->values, matrix_index(from->matrix, entry, row, col));
        }
    }
    if (from->to_fp8 != NULL) {
        requantize(from->to_fp8, values, cols);
    }
}

static double unit_in_last_place(gemmrt_dtype dtype, double value)
{
    if (dtype == GEMMRT_F16) {
        return fmax(0x1p-10 * fabs(value), 0x1p-24);
    }
    return (dtype == GEMMRT_BF16 ? 0x1p-7 : 0x1p-23) * fabs(value);
}

void compute_reference(const workload *work, reference *sample)
{
    const shape *problem = &work->task.shape;
    memset(sample, 0, sizeof *sample);
    sample->row_count = sample_indices(problem->groups * problem->m, sample->rows, SAMPLE_ROWS);
    sample->col_count = sample_indices(problem->n, sample->cols, SAMPLE_COLS);
    if (work->task.operation->expect != NULL) {
        work->task.operation->expect(work, sample);
    }
}

void expect_product(const task *job, const factor *a, const factor *b, reference *sample)
{
    int64_t k = job->shape.k;
    double allowance = is_fp8(job->arithmetic) ? FP8_ACCUMULATION_ERROR : FP16_ACCUMULATION_ERROR;
    allowance *= fmin(1.0, sqrt(LONG_K / (double)k));
    double *row = allocate((size_t)k, sizeof *row);
    double *columns = allocate(sample->col_count * (size_t)k, sizeof *columns);
    int64_t loaded_group = -1;
    for (size_t i = 0; i < sample->row_count; i++) {
        position at = locate_row(&job->shape, sample->rows[i]);
        read_factor_row(a, at.group, at.row, k, row);
        for (size_t j = 0; j < sample->col_count; j++) {
            double *column = columns + j * (size_t)k;
            if (at.group != loaded_group) {
                read_factor_row(b, at.group, sample->cols[j], k, column);
            }
            double sum = 0, magnitudes = 0;
            for (int64_t col = 0; col < k; col++) {
                sum += row[col] * column[col];
                magnitudes += fabs(row[col] * column[col]);
            }
            sample->expected[i][j] = sum;
            sample->tolerance[i][j] = allowance * magnitudes;
        }
        loaded_group = at.group;
    }
    free(columns);
    free(row);
}

static void check_row(const reference *sample, size_t i, const task *job, const void *row,
                      verdict *found)
{
    for (int64_t col = 0; col < job->shape.n && found->fault[0] == '\0'; col++) {
        if (isnan(load_element(job->result.dtype, row, col))) {
            snprintf(found->fault, sizeof found->fault,
                     "D[%" PRId64 ",%" PRId64 "] is NaN or was never written", sample->rows[i],
                     col);
        }
    }
    for (size_t j = 0; j < sample->col_count; j++) {
        double value = load_element(job->result.dtype, row, sample->cols[j]);
        double error = fabs(value - sample->expected[i][j]);
        double tolerance =
            sample->tolerance[i][j] + unit_in_last_place(job->result.dtype, sample->expected[i][j]);
        found->error += error * error;
        if (error > tolerance && found->fault[0] == '\0') {
            snprintf(found->fault, sizeof found->fault,
                     "D[%" PRId64 ",%" PRId64 "] is %.6g, and should be %.6g within %.2g",
                     sample->rows[i], sample->cols[j], value, sample->expected[i][j], tolerance);
        }
    }
}

gemmrt_status check_sample(const workload *work, const reference *sample, verdict *found)
{
    const task *job = &work->task;
    int64_t element_bytes = dtype_bytes(job->result.dtype);
    void *row = allocate((size_t)job->shape.n, (size_t)element_bytes);
    double energy = 0;
    gemmrt_status status = GEMMRT_OK;
    found->error = 0;
    for (size_t i = 0; i < sample->row_count && status == GEMMRT_OK; i++) {
        position at = locate_row(&job->shape, sample->rows[i]);
        status = read_output(work, matrix_index(&job->result, at.group, at.row, 0) * element_bytes,
                             job->shape.n * element_bytes, row);
        check_row(sample, i, job, row, found);
        for (size_t j = 0; j < sample->col_count; j++) {
            energy += sample->expected[i][j] * sample->expected[i][j];
        }
    }
    found->error = sqrt(found->error / energy);
    free(row);
    return status;
}
