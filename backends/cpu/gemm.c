/* A task is one tile of D. For each step of K it widens its parts of A and B to scaled fp32, and
 * multiplies them in patches that fit the registers.
 *
 * An element of D is summed in order of k within a step, then in order of steps, whatever the tile
 * and the thread. So its bits do not depend on M, or on where its row stands. */
#include "kernels.h"
#include "lines.h"
#include "threads.h"

#include <math.h>
#include <stdlib.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES INT64_C(16)
#define MULTIPLY_ADD(a, b, sum) _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum)
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
#define LANES INT64_C(8)
#define MULTIPLY_ADD(a, b, sum) _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum)
#else
#define LANES INT64_C(4)
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), may_alias));

#define QUAD INT64_C(4)
typedef float quad __attribute__((vector_size(QUAD * sizeof(float)), aligned(4), may_alias));

#define PATCH_ROWS INT64_C(6)
#define PATCH_COLS (2 * LANES)
#define STEP_K INT64_C(256)
#define LARGEST_TILE INT64_C(384)
#define SMALLEST_TILE INT64_C(96)
#define STRIP_COLS INT64_C(96) /* of B, widened at a time */
#define CACHE_LINE_FLOATS INT64_C(16)
/* An odd count of cache lines spreads rows over all the sets of a cache. */
#define A_PITCH (STEP_K + CACHE_LINE_FLOATS)
#define B_PITCH (STRIP_COLS + CACHE_LINE_FLOATS)

struct job {
    const gemmrt_gemm_desc *desc;
    const gemmrt_gemm_args *args;
    int64_t tile_rows;
    int64_t tile_cols;
    int64_t floats_per_thread;
    float *scratch;
};

/* Writes four lines as four neighbouring columns of `out`. */
static void store_columns(float lines[QUAD][LARGEST_TILE], int64_t length, float *out,
                          int64_t pitch)
{
    int64_t i = 0;
    for (; i + QUAD <= length; i += QUAD, out += QUAD * pitch) {
        quad a = *(quad *)&lines[0][i];
        quad b = *(quad *)&lines[1][i];
        quad c = *(quad *)&lines[2][i];
        quad d = *(quad *)&lines[3][i];
        quad ab_low = {a[0], b[0], a[1], b[1]};
        quad cd_low = {c[0], d[0], c[1], d[1]};
        quad ab_high = {a[2], b[2], a[3], b[3]};
        quad cd_high = {c[2], d[2], c[3], d[3]};
        *(quad *)out = (quad){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
        *(quad *)(out + pitch) = (quad){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
        *(quad *)(out + 2 * pitch) = (quad){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
        *(quad *)(out + 3 * pitch) = (quad){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
    }
    for (; i < length; i++, out += pitch) {
        *(quad *)out = (quad){lines[0][i], lines[1][i], lines[2][i], lines[3][i]};
    }
}

/* Copies a block to out[row * row_pitch + k * k_pitch], reading it in the order of memory. One of
 * the pitches is 1, and the other leaves room for that axis rounded up to QUAD. */
static inline void pack(const struct input *input, int64_t entry, struct range rows,
                        struct range step, float *out, int64_t row_pitch, int64_t k_pitch)
{
    bool along_k = input->layout->stride_col <= input->layout->stride_row;
    int64_t count = along_k ? rows.count : step.count;
    int64_t length = along_k ? step.count : rows.count;
    int64_t pitch = along_k ? k_pitch : row_pitch;
    float lines[QUAD][LARGEST_TILE];
    _Static_assert(STEP_K <= LARGEST_TILE, "a line holds a step");
    for (int64_t i = 0; i < (pitch == 1 ? count : round_up(count, QUAD)); i++) {
        float *line = pitch == 1 ? out + i * (along_k ? row_pitch : k_pitch) : lines[i % QUAD];
        if (i < count) {
            load_scaled(input, entry, rows.first + (along_k ? i : 0),
                        step.first + (along_k ? 0 : i), along_k, length, line);
        } else {
            memset(line, 0, length * sizeof *line);
        }
        if (pitch != 1 && i % QUAD == QUAD - 1) {
            store_columns(lines, length, out + i + 1 - QUAD, pitch);
        }
    }
}

static void multiply_patch(const float *a, const vector *b, int64_t depth, float *sums,
                           int64_t sums_pitch)
{
    vector patch[PATCH_ROWS][2] = {0};
    for (int64_t k = 0; k < depth; k++, b += B_PITCH / LANES) {
#pragma GCC unroll 6
        for (int64_t row = 0; row < PATCH_ROWS; row++) {
            patch[row][0] = MULTIPLY_ADD(a[row * A_PITCH + k], b[0], patch[row][0]);
            patch[row][1] = MULTIPLY_ADD(a[row * A_PITCH + k], b[1], patch[row][1]);
        }
    }
#pragma GCC unroll 6
    for (int64_t row = 0; row < PATCH_ROWS; row++) {
        vector *to = (vector *)(sums + row * sums_pitch);
        to[0] += patch[row][0];
        to[1] += patch[row][1];
    }
}

/* Adds factor * matrix[row, cols] to a row of sums. */
static void add_row(const gemmrt_matrix *layout, const void *values, int64_t entry, int64_t row,
                    struct range cols, float factor, float *sums)
{
    float line[LARGEST_TILE];
    load_line(layout->dtype, values, matrix_index(layout, entry, row, cols.first),
              layout->stride_col, cols.count, line);
    for (int64_t i = 0; i < cols.count; i++) {
        sums[i] += factor * line[i];
    }
}

static void finish_row(const struct job *job, int64_t entry, int64_t row, struct range cols,
                       float *sums)
{
    const gemmrt_gemm_desc *desc = job->desc;
    const gemmrt_gemm_args *args = job->args;
    for (int64_t i = 0; i < cols.count; i++) {
        sums[i] *= args->alpha;
    }
    if (args->c) {
        add_row(&desc->c, args->c, entry, row, cols, args->beta, sums);
    }
    if (args->bias) {
        add_row(&desc->bias, args->bias, entry, 0, cols, 1.0F, sums);
    }
    store_line(desc->d.dtype, args->d, matrix_index(&desc->d, entry, row, cols.first),
               desc->d.stride_col, cols.count, sums);
}

/* Whether a finite scale could take an fp8 value of this row past fp32. */
static bool may_overflow(const struct input *input, int64_t entry, int64_t row, int64_t depth)
{
    const gemmrt_scale *layout = input->scale_layout;
    if (!input->scales || !is_fp8(input->layout->dtype)) {
        return false;
    }
    for (int64_t k = 0; k < depth; k += layout->block_k) {
        float scale = load_scale(input, entry, row, k);
        if (isfinite(scale) && isinf(scale * fp8_max(input->layout->dtype))) {
            return true;
        }
    }
    return false;
}

static double exact_value(const struct input *input, int64_t entry, int64_t row, int64_t k)
{
    const gemmrt_matrix *layout = input->layout;
    double value = load_element(layout->dtype, input->values, matrix_index(layout, entry, row, k));
    return input->scales ? value * load_scale(input, entry, row, k) : value;
}

/* A value times its scale can pass fp32 though no term of the sum does: under a power of two, the
 * largest bf16 quantises to 2^128. Such sums are taken again in fp64. */
static void redo_overflowed_sums(const struct input *a, const struct input *b, int64_t entry,
                                 int64_t row, struct range cols, int64_t depth, float *sums)
{
    for (int64_t i = 0; i < cols.count; i++) {
        int64_t col = cols.first + i;
        if (!isfinite(sums[i]) &&
            (may_overflow(a, entry, row, depth) || may_overflow(b, entry, col, depth))) {
            double sum = 0.0;
            for (int64_t k = 0; k < depth; k++) {
                sum += exact_value(a, entry, row, k) * exact_value(b, entry, col, k);
            }
            sums[i] = (float)sum;
        }
    }
}

/* Adds a_block * b_strip, over `depth`, to `rows` x `cols` sums. */
static void multiply_strip(const float *a_block, float *b_strip, int64_t rows, int64_t cols,
                           int64_t depth, float *sums, int64_t sums_pitch)
{
    int64_t padding = round_up(cols, PATCH_COLS) - cols;
    for (int64_t k = 0; padding > 0 && k < depth; k++) {
        memset(b_strip + k * B_PITCH + cols, 0, padding * sizeof(float));
    }
    for (int64_t col = 0; col < cols; col += PATCH_COLS) {
        for (int64_t row = 0; row < rows; row += PATCH_ROWS) {
            multiply_patch(a_block + row * A_PITCH, (const vector *)(b_strip + col), depth,
                           sums + row * sums_pitch + col, sums_pitch);
        }
    }
}

static void multiply_tile(const struct job *job, int64_t entry, struct range rows,
                          struct range cols, float *scratch)
{
    const gemmrt_gemm_desc *desc = job->desc;
    struct input a = {&desc->a, job->args->a, &desc->a_scale, job->args->a_scale};
    struct input b = {&desc->b, job->args->b, &desc->b_scale, job->args->b_scale};
    int64_t padded_rows = round_up(rows.count, PATCH_ROWS);
    float *b_strip = scratch;
    float *sums = b_strip + STEP_K * B_PITCH;
    float *a_block = sums + job->tile_rows * job->tile_cols;
    memset(sums, 0, padded_rows * job->tile_cols * sizeof(float));
    /* The padding's sums are never stored, but stray subnormals in it would be slow. */
    memset(a_block + rows.count * A_PITCH, 0, (padded_rows - rows.count) * A_PITCH * sizeof(float));

    for (int64_t k = 0; k < desc->k; k += STEP_K) {
        struct range step = {k, min(STEP_K, desc->k - k)};
        pack(&a, entry, rows, step, a_block, A_PITCH, 1);
        for (int64_t col = 0; col < cols.count; col += STRIP_COLS) {
            struct range strip = piece_of(cols, col / STRIP_COLS, STRIP_COLS);
            pack(&b, entry, strip, step, b_strip, 1, B_PITCH);
            multiply_strip(a_block, b_strip, rows.count, strip.count, step.count, sums + col,
                           job->tile_cols);
        }
    }
    for (int64_t row = 0; row < rows.count; row++) {
        float *row_sums = sums + row * job->tile_cols;
        redo_overflowed_sums(&a, &b, entry, rows.first + row, cols, desc->k, row_sums);
        finish_row(job, entry, rows.first + row, cols, row_sums);
    }
}

static int64_t tiles_per_entry(const struct job *job)
{
    return ceil_div(job->desc->m, job->tile_rows) * ceil_div(job->desc->n, job->tile_cols);
}

static int64_t end_of_run(const int32_t *groups, int64_t first, int64_t end)
{
    int64_t row = first + 1;
    while (row < end && groups[row] == groups[first]) {
        row++;
    }
    return row;
}

static void run_tile(const void *context, int64_t task, int thread)
{
    const struct job *job = context;
    int64_t entry = task / tiles_per_entry(job);
    int64_t tile = task % tiles_per_entry(job);
    int64_t across = ceil_div(job->desc->n, job->tile_cols);
    bool is_by_row = job->desc->flags & GEMMRT_GROUP_OF_ROW;
    const int32_t *groups = job->args->group_rows;
    struct range entry_rows =
        rows_of_entry(job->args->group_starts, is_by_row ? NULL : groups, entry, job->desc->m);
    struct range rows = piece_of(entry_rows, tile / across, job->tile_rows);
    struct range cols = piece_of((struct range){0, job->desc->n}, tile % across, job->tile_cols);
    for (int64_t first = rows.first, end = first + rows.count; first < end;) {
        int64_t past = is_by_row ? end_of_run(groups, first, end) : end;
        if (!is_by_row || groups[first] == entry) {
            multiply_tile(job, entry, (struct range){first, past - first}, cols,
                          job->scratch + thread * job->floats_per_thread);
        }
        first = past;
    }
}

/* Large tiles widen each element fewer times, but every thread needs some. */
static void choose_tile(struct job *job, int threads)
{
    int64_t tile = LARGEST_TILE;
    do {
        job->tile_rows = min(tile, round_up(job->desc->m, PATCH_ROWS));
        job->tile_cols = min(tile, round_up(job->desc->n, max(PATCH_COLS, CACHE_LINE_FLOATS)));
        tile /= 2;
    } while (tile >= SMALLEST_TILE &&
             job->desc->batch * tiles_per_entry(job) < INT64_C(4) * (threads - 1));
}

bool KERNEL(gemm)(const void *desc, const void *args, int threads)
{
    struct job job = {.desc = desc, .args = args};
    choose_tile(&job, threads);
    int64_t tiles = job.desc->batch * tiles_per_entry(&job);
    threads = (int)min(threads, tiles);
    job.floats_per_thread = STEP_K * B_PITCH + job.tile_rows * (job.tile_cols + A_PITCH);
    job.scratch = aligned_alloc(CACHE_LINE_FLOATS * sizeof(float),
                                threads * job.floats_per_thread * sizeof(float));
    if (!job.scratch) {
        return false;
    }
    run_tasks(run_tile, &job, tiles, threads);
    free(job.scratch);
    return true;
}
