#include "product.h"

#include "support/reference.h"
#include "support/suites.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

gemmrt_gemm_desc block_scaled_desc(int64_t m, int64_t n, int64_t k, convention weights)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(m, n, k, FP8, GEMMRT_BF16);
    desc.a_scale = gemmrt_scale_blocks(1, 128, k);
    desc.b_scale = gemmrt_scale_blocks(128, 128, k);
    if (weights == SHUFFLED_WEIGHTS) {
        desc.b = gemmrt_shuffled(FP8, k);
        desc.a_scale = gemmrt_scale_blocks_transposed(1, 128, m);
        desc.b_scale = gemmrt_scale_blocks_transposed(128, 128, ceil_div(n, 128));
    }
    return desc;
}

gemmrt_gemm_desc deepseek_desc(int shape, convention weights)
{
    suite_shape size = suite_shape_at("deepseek", shape);
    return block_scaled_desc(size.m, size.n, size.k, weights);
}

static int64_t block_of(int64_t index, int64_t block)
{
    return block > 0 ? index / block : 0;
}

static operand new_operand(const product *self, gemmrt_matrix layout, int64_t rows, int64_t cols,
                           float low, float high)
{
    static uint64_t seed;
    operand made = {layout, max(self->desc.batch, 1), rows, cols, ++seed, low, high, NULL};
    operand_alloc(&made);
    return made;
}

static operand new_scale(const product *self, const gemmrt_scale *scale, int64_t rows)
{
    gemmrt_matrix layout = {scale->dtype, GEMMRT_STRIDED, scale->stride_mn, scale->stride_k,
                            scale->stride_batch};
    int64_t k = self->desc.k;
    return new_operand(self, layout, block_of(rows - 1, scale->block_mn) + 1,
                       k > 0 ? block_of(k - 1, scale->block_k) + 1 : 0,
                       self->data == AITER_DATA ? 0.0F : 0.125F, 1.0F);
}

product product_alloc(const gemmrt_gemm_desc *desc, data_kind data)
{
    product self = {.desc = *desc, .options = {.size = sizeof self.options}, .data = data};
    float low = data == AITER_DATA ? 0.0F : -2.0F;
    float high = data == AITER_DATA ? 0.1F : 2.0F;
    self.a = new_operand(&self, desc->a, desc->m, desc->k, low, high);
    self.b = new_operand(&self, desc->b, desc->n, desc->k, low, high);
    self.c = new_operand(&self, desc->c, desc->m, desc->n, -8.0F, 8.0F);
    self.d = new_operand(&self, desc->d, desc->m, desc->n, 0.0F, 0.0F);
    self.bias = new_operand(&self, desc->bias, 1, desc->n, -8.0F, 8.0F);
    self.a_scale = new_scale(&self, &desc->a_scale, desc->m);
    self.b_scale = new_scale(&self, &desc->b_scale, desc->n);
    const operand *small[] = {&self.c, &self.bias, &self.a_scale, &self.b_scale};
    for (size_t i = 0; i < COUNT_OF(small); i++) {
        operand_upload(small[i], (span){0, small[i]->rows});
    }
    self.args = gemmrt_make_gemm_args(self.a.memory, self.b.memory, self.d.memory);
    self.args.c = self.c.memory;
    self.args.bias = self.bias.memory;
    self.args.a_scale = self.a_scale.memory;
    self.args.b_scale = self.b_scale.memory;
    if (self.c.memory != NULL) {
        self.args.alpha = 0.75F;
        self.args.beta = -1.5F;
    }
    return self;
}

product product_create(const gemmrt_gemm_desc *desc)
{
    product self = product_alloc(desc, SIGNED_DATA);
    operand_upload(&self.a, (span){0, desc->m});
    operand_upload(&self.b, (span){0, desc->n});
    return self;
}

void product_destroy(product *self)
{
    void *all[] = {self->a.memory,       self->b.memory,      self->c.memory,
                   self->d.memory,       self->bias.memory,   self->a_scale.memory,
                   self->b_scale.memory, self->args.workspace};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        gemmrt_free(device, all[i]);
    }
}

gemmrt_plan *product_plan(product *self, const char *kernel)
{
    gemmrt_plan_options options = self->options;
    options.kernel = kernel;
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, &self->desc, &options, &plan));
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    (void)snprintf(self->kernel, sizeof self->kernel, "%s", choice->kernel);
    gemmrt_free(device, self->args.workspace);
    self->args.workspace = device_alloc((int64_t)choice->workspace_bytes);
    self->args.workspace_bytes = choice->workspace_bytes;
    return plan;
}

void product_run(product *self, const char *kernel)
{
    gemmrt_plan *plan = product_plan(self, kernel);
    gemmrt_free(device, self->d.memory);
    operand_alloc(&self->d);
    self->args.d = self->d.memory;
    assert_ok(gemmrt_execute_gemm(plan, &self->args));
    assert_ok(gemmrt_stream_wait(device, NULL));
    gemmrt_plan_destroy(plan);
}

int64_t product_bytes_written(const product *self)
{
    const operand *d = &self->d;
    int64_t bytes = gemmrt_matrix_bytes(&d->layout, d->rows, d->cols, d->batch);
    return (int64_t)sim_written_bytes(d->memory, (size_t)bytes, NULL);
}

static double *scaled_rows(const operand *values, const operand *scales, const gemmrt_scale *blocks,
                           int64_t entry, span rows)
{
    int64_t pitch = values->cols;
    double *out = allocate((rows.end - rows.begin) * pitch, sizeof *out);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        double scale = 1.0;
        for (int64_t k = 0, next_block = 0; k < values->cols; k++) {
            if (k == next_block && scales->memory != NULL) {
                scale = operand_value(scales, entry, block_of(row, blocks->block_mn),
                                      block_of(k, blocks->block_k));
                next_block += blocks->block_k;
            }
            out[(row - rows.begin) * pitch + k] = scale * operand_value(values, entry, row, k);
        }
    }
    return out;
}

static void add_term(expectation *sum, double factor, const operand *term, int64_t entry,
                     int64_t row, int64_t col)
{
    if (term->memory != NULL) {
        double value = factor * operand_value(term, entry, row, col);
        sum->value += value;
        sum->magnitude += fabs(value);
    }
}

/* That of the sum, and of its rounding to D. */
static double error_bound(const gemmrt_gemm_desc *desc, expectation expected)
{
    double summing = product_error(SUMS_ROUNDED, desc->k) * expected.magnitude;
    double unit = desc->d.dtype == GEMMRT_BF16 ? 0x1p-8 : 0x1p-11;
    return desc->d.dtype == GEMMRT_F32
               ? summing
               : summing + unit * (fabs(expected.value) + summing) + 0x1p-25;
}

static void check_row(const product *self, int64_t entry, int64_t row, span cols, const double *a,
                      const double *b)
{
    const gemmrt_matrix *layout = &self->d.layout;
    int64_t size = dtype_bytes(layout->dtype);
    int64_t pitch = self->desc.k;
    void *results =
        host_copy_of(self->d.memory + matrix_index(layout, entry, row, cols.begin) * size,
                     ((cols.end - cols.begin - 1) * layout->stride_col + 1) * size);
    for (int64_t i = 0; i < cols.end - cols.begin; i++) {
        expectation expected = dot_product(a, b + i * pitch, pitch);
        expected.value *= self->args.alpha;
        add_term(&expected, self->args.beta, &self->c, entry, row, cols.begin + i);
        add_term(&expected, 1.0, &self->bias, entry, 0, cols.begin + i);
        double bound = error_bound(&self->desc, expected);
        if (self->data == AITER_DATA) {
            bound = fmin(bound, 0.01 + 1e-2 * fabs(expected.value));
        }
        double result = load_element(layout->dtype, results, i * layout->stride_col);
        if (isnan(result) || fabs(result - expected.value) > bound) {
            fail_msg("%s, %" PRId64 "x%" PRId64 "x%" PRId64 ": D[%" PRId64 "][%" PRId64 "][%" PRId64
                     "] is %g, not %g +- %g",
                     self->kernel, self->desc.m, self->desc.n, self->desc.k, entry, row,
                     cols.begin + i, result, expected.value, bound);
        }
    }
    free(results);
}

void product_check_tile(const product *self, int64_t entry, span rows, span cols)
{
    enum { COLS_IN_CACHE = 16 };
    int64_t pitch = self->desc.k;
    double *a = scaled_rows(&self->a, &self->a_scale, &self->desc.a_scale, entry, rows);
    for (int64_t col = cols.begin; col < cols.end; col += COLS_IN_CACHE) {
        span some = {col, min(col + COLS_IN_CACHE, cols.end)};
        double *b = scaled_rows(&self->b, &self->b_scale, &self->desc.b_scale, entry, some);
        for (int64_t row = rows.begin; row < rows.end; row++) {
            check_row(self, entry, row, some, a + (row - rows.begin) * pitch, b);
        }
        free(b);
    }
    free(a);
}

void product_check(const product *self)
{
    const operand *d = &self->d;
    for (int64_t entry = 0; entry < d->batch; entry++) {
        product_check_tile(self, entry, (span){0, d->rows}, (span){0, d->cols});
    }
    assert_int_equal(product_bytes_written(self),
                     d->batch * d->rows * d->cols * dtype_bytes(d->layout.dtype));
}

kernel_names product_candidates(const product *self, gemmrt_search search)
{
    kernel_names list = {0};
    assert_ok(
        gemmrt_gemm_candidates(device, &self->desc, &self->options, search, collect_names, &list));
    assert_true(list.count > 0);
    return list;
}
