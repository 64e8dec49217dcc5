/* A task computes one block of D. For each slice of K it packs its parts of A and B as scaled
 * floats, in the order that the kernel reads, so one kernel serves every dtype and layout. */
#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "operations.h"
#include "parallel.h"
#include "rows.h"

#include <stdlib.h>

/* Large blocks spread the cost of packing; a slice of A's block still fits the L2 cache. */
#define BLOCK_ROWS (64 * TILE_ROWS)
#define BLOCK_COLS (8 * WIDEST_TILE)
#define SLICE_DEPTH INT64_C(192)
#define LONGEST_LINE BLOCK_COLS
#define CACHE_LINE_FLOATS 16
#define TASKS_PER_THREAD 3
#define CONVERSIONS_PER_MICROSECOND 1e3

struct input {
    gemmrt_matrix matrix;
    gemmrt_scale scale;
    const void *data;
    const void *scales;
};

struct product {
    const gemmrt_gemm_desc *desc;
    const gemmrt_gemm_args *args;
    const struct kernel *kernel;
    struct input a, b;
    int64_t block_rows, block_cols;
    int64_t row_blocks, col_blocks;
    float *scratch;
    int64_t scratch_per_thread;
};

static void load_scaled_row(const struct input *input, struct row_part part, float *values)
{
    const gemmrt_scale *scale = &input->scale;
    load_row(&input->matrix, input->data, part, values);
    for (int64_t i = 0; input->scales && i < part.count;) {
        int64_t col = part.col + i;
        int64_t end = min(part.count, i + scale->block_k - col % scale->block_k);
        float factor = load_element(scale->dtype, input->scales,
                                    scale_index(scale, part.entry, part.row, col));
        for (; i < end; i++) {
            values[i] *= factor;
        }
    }
}

static struct input transposed(struct input input)
{
    struct input result = input;
    result.matrix.stride_row = input.matrix.stride_col;
    result.matrix.stride_col = input.matrix.stride_row;
    result.scale.block_mn = input.scale.block_k;
    result.scale.block_k = input.scale.block_mn;
    result.scale.stride_mn = input.scale.stride_k;
    result.scale.stride_k = input.scale.stride_mn;
    return result;
}

/* Packs panels of `width` rows, each as [depth, width], reading along the smaller stride. */
static void pack(const struct input *input, int64_t entry, struct range rows, struct range slice,
                 int64_t width, float *packed)
{
    int64_t count = rows.end - rows.first;
    int64_t depth = slice.end - slice.first;
    float line[LONGEST_LINE];
    if (count % width != 0) {
        memset(packed + count / width * width * depth, 0, (size_t)(width * depth) * sizeof *packed);
    }
    if (input->matrix.stride_col <= max(input->matrix.stride_row, 1)) {
        for (int64_t i = 0; i < count; i++) {
            load_scaled_row(input, (struct row_part){entry, rows.first + i, slice.first, depth},
                            line);
            float *column = packed + i / width * width * depth + i % width;
            for (int64_t k = 0; k < depth; k++) {
                column[k * width] = line[k];
            }
        }
        return;
    }
    struct input by_column = transposed(*input);
    for (int64_t k = 0; k < depth; k++) {
        load_scaled_row(&by_column, (struct row_part){entry, slice.first + k, rows.first, count},
                        line);
        for (int64_t i = 0; i < count; i += width) {
            memcpy(packed + i * depth + k * width, line + i,
                   (size_t)min(width, count - i) * sizeof *line);
        }
    }
}

static void add_row(const gemmrt_matrix *matrix, const void *data, struct row_part part,
                    float factor, float *sums)
{
    float line[LONGEST_LINE];
    load_row(matrix, data, part, line);
    for (int64_t i = 0; i < part.count; i++) {
        sums[i] += factor * line[i];
    }
}

static void finish_row(const struct product *product, struct row_part part, float *sums)
{
    const gemmrt_gemm_args *args = product->args;
    for (int64_t i = 0; i < part.count; i++) {
        sums[i] *= args->alpha;
    }
    if (args->c) {
        add_row(&product->desc->c, args->c, part, args->beta, sums);
    }
    if (args->bias) {
        struct row_part only_row = {part.entry, 0, part.col, part.count};
        add_row(&product->desc->bias, args->bias, only_row, 1.0F, sums);
    }
    store_row(&product->desc->d, args->d, part, sums);
}

static void multiply_block(const struct product *product, int64_t entry, struct range rows,
                           struct range cols, float *scratch)
{
    const struct kernel *kernel = product->kernel;
    int64_t height = round_up(rows.end - rows.first, TILE_ROWS);
    int64_t width = round_up(cols.end - cols.first, kernel->tile_cols);
    float *packed_b = scratch;
    float *sums = packed_b + width * SLICE_DEPTH;
    float *packed_a = sums + height * width;
    memset(sums, 0, (size_t)(height * width) * sizeof *sums);

    for (int64_t k = 0; k < product->desc->k; k += SLICE_DEPTH) {
        int64_t depth = min(SLICE_DEPTH, product->desc->k - k);
        pack(&product->a, entry, rows, (struct range){k, k + depth}, TILE_ROWS, packed_a);
        pack(&product->b, entry, cols, (struct range){k, k + depth}, kernel->tile_cols, packed_b);
        for (int64_t col = 0; col < width; col += kernel->tile_cols) {
            for (int64_t row = 0; row < height; row += TILE_ROWS) {
                kernel->multiply(depth, packed_a + row * depth, packed_b + col * depth,
                                 sums + row * width + col, width);
            }
        }
    }
    for (int64_t row = rows.first; row < rows.end; row++, sums += width) {
        finish_row(product, (struct row_part){entry, row, cols.first, cols.end - cols.first}, sums);
    }
}

static void run_task(const void *context, int64_t task, int thread)
{
    const struct product *product = context;
    const gemmrt_gemm_args *args = product->args;
    int64_t entry = task / product->col_blocks / product->row_blocks;
    struct range active =
        active_rows(args->group_starts, args->group_rows, entry, product->desc->m);
    int64_t row =
        active.first + task / product->col_blocks % product->row_blocks * product->block_rows;
    int64_t col = task % product->col_blocks * product->block_cols;
    if (row < active.end) {
        multiply_block(product, entry,
                       (struct range){row, min(row + product->block_rows, active.end)},
                       (struct range){col, min(col + product->block_cols, product->desc->n)},
                       product->scratch + thread * product->scratch_per_thread);
    }
}

/* Equal blocks, as large as leaves each thread a few. */
static void choose_blocks(struct product *product, int threads)
{
    const gemmrt_gemm_desc *desc = product->desc;
    int64_t wanted = threads == 1 ? 1 : ceil_div((int64_t)TASKS_PER_THREAD * threads, desc->batch);
    int64_t rows = min(desc->m, BLOCK_ROWS);
    int64_t cols = min(desc->n, BLOCK_COLS);
    while (ceil_div(desc->m, rows) * ceil_div(desc->n, cols) < wanted &&
           max(rows, cols) > WIDEST_TILE) {
        *(rows > cols ? &rows : &cols) = ceil_div(max(rows, cols), 2);
    }
    product->block_rows = round_up(ceil_div(desc->m, ceil_div(desc->m, rows)), TILE_ROWS);
    product->block_cols = round_up(ceil_div(desc->n, ceil_div(desc->n, cols)), WIDEST_TILE);
    product->row_blocks = ceil_div(desc->m, product->block_rows);
    product->col_blocks = ceil_div(desc->n, product->block_cols);
}

double gemm_microseconds(const gemmrt_gemm_desc *desc, const struct kernel *kernel)
{
    int64_t m = desc->flags & GEMMRT_GROUPED ? desc->expected_group_rows : desc->m;
    double multiplies = (double)(round_up(m, TILE_ROWS) * round_up(desc->n, kernel->tile_cols));
    double packed = (double)(m * ceil_div(desc->n, BLOCK_COLS) + desc->n * ceil_div(m, BLOCK_ROWS));
    double conversions = packed * (double)desc->k + (double)(m * desc->n);
    return (double)desc->batch *
           (multiplies * (double)desc->k / kernel->multiplies_per_microsecond +
            conversions / CONVERSIONS_PER_MICROSECOND);
}

bool run_gemm(const gemmrt_gemm_desc *desc, const gemmrt_gemm_args *args,
              const struct kernel *kernel, int threads)
{
    struct product product = {
        .desc = desc,
        .args = args,
        .kernel = kernel,
        .a = {desc->a, desc->a_scale, args->a, args->a_scale},
        .b = {desc->b, desc->b_scale, args->b, args->b_scale},
    };
    choose_blocks(&product, threads);
    int64_t rows = product.block_rows;
    int64_t cols = product.block_cols;
    product.scratch_per_thread =
        round_up(rows * cols + (rows + cols) * SLICE_DEPTH, CACHE_LINE_FLOATS);
    product.scratch = aligned_alloc(CACHE_LINE_FLOATS * sizeof(float),
                                    (size_t)(threads * product.scratch_per_thread) * sizeof(float));
    if (!product.scratch) {
        return false;
    }
    run_tasks(run_task, &product, desc->batch * product.row_blocks * product.col_blocks, threads);
    free(product.scratch);
    return true;
}
