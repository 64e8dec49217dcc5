/* Every quantisation kernel on the simulator, bit for bit against the shared arithmetic. */
#include "harness.h"

#include "common/quantize_math.h"

#include <math.h>
#include <stdlib.h>

enum { UNWRITTEN = 0x5A };

typedef struct buffers {
    void *in;
    uint8_t *out;
    void *scales;
} buffers;

typedef struct problem {
    gemmrt_quantize_desc desc;
    const int32_t *group_rows; /* on the host; NULL unless grouped */
    int64_t out_bytes;
    int64_t scale_bytes;
    buffers expected;
} problem;

static bool is_gated(const gemmrt_quantize_desc *desc)
{
    return (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) != 0;
}

static bool is_given(const gemmrt_quantize_desc *desc)
{
    return (desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) != 0;
}

/* Rows differ widely in size, the second is zero, and some values are special. */
static float input_value(int64_t index, int64_t row)
{
    static const float special[] = {INFINITY, -INFINITY, NAN, -0.0F, -1e-30F, 1e-40F};
    uint64_t bits = random_at(1, (uint64_t)index);
    if (row == 1) {
        return 0.0F;
    }
    if (bits % 61 == 0) {
        return special[(bits >> 8) % COUNT_OF(special)];
    }
    int exponent = row == 2 ? -135 : (int)(row % 5 * 3 - (int64_t)(bits >> 8 & 15));
    return ldexpf((float)(bits >> 40) * 0x1p-23F - 1.0F, exponent);
}

static float value_at(const problem *self, int64_t entry, int64_t row, int64_t col)
{
    const gemmrt_quantize_desc *desc = &self->desc;
    const void *in = self->expected.in;
    float value = load_element(desc->in.dtype, in, matrix_index(&desc->in, entry, row, col));
    if (!is_gated(desc)) {
        return value;
    }
    int64_t up = matrix_index(&desc->in, entry, row, desc->cols + col);
    return quantize_silu_mul(value, load_element(desc->in.dtype, in, up));
}

static void expect_block(problem *self, int64_t entry, span rows, span cols)
{
    const gemmrt_quantize_desc *desc = &self->desc;
    float limit = desc->max != 0.0F ? desc->max : fp8_max(desc->out.dtype);
    float largest = 0.0F;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t col = cols.begin; col < cols.end; col++) {
            largest = fmaxf(largest, quantize_magnitude(value_at(self, entry, row, col)));
        }
    }
    float scale = quantize_scale(largest, limit);
    if (desc->flags & GEMMRT_QUANTIZE_POW2_SCALE) {
        scale = quantize_pow2_scale(scale);
    } else if (is_given(desc)) {
        scale =
            quantize_pow2_scale(fmaxf(scale, 0x1p-8F) / 4); /* so that some values are limited */
    }
    store_element(desc->scale.dtype, self->expected.scales,
                  scale_index(&desc->scale, entry, rows.begin, cols.begin), scale);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t col = cols.begin; col < cols.end; col++) {
            store_element(desc->out.dtype, self->expected.out,
                          matrix_index(&desc->out, entry, row, col),
                          quantize_limit(value_at(self, entry, row, col), 1.0F / scale, limit));
        }
    }
}

static void expect_entry(problem *self, int64_t entry)
{
    const gemmrt_quantize_desc *desc = &self->desc;
    for (int64_t row = 0; row < desc->rows; row++) {
        for (int64_t col = 0; col < desc->cols * (is_gated(desc) ? 2 : 1); col++) {
            int64_t index = matrix_index(&desc->in, entry, row, col);
            store_element(desc->in.dtype, self->expected.in, index, input_value(index, row));
        }
    }
    int64_t rows = self->group_rows != NULL ? min(self->group_rows[entry], desc->rows) : desc->rows;
    for (int64_t row = 0; row < rows; row += desc->scale.block_mn) {
        for (int64_t col = 0; col < desc->cols; col += desc->scale.block_k) {
            expect_block(self, entry, (span){row, min(row + desc->scale.block_mn, rows)},
                         (span){col, min(col + desc->scale.block_k, desc->cols)});
        }
    }
}

static void assert_device_holds(const void *memory, const void *expected, int64_t bytes)
{
    void *host = host_copy_of(memory, bytes);
    assert_memory_equal(host, expected, bytes);
    free(host);
}

static void check_kernel(const problem *self, gemmrt_quantize_args args, const char *kernel,
                         int32_t units)
{
    gemmrt_plan_options options = {
        .size = sizeof options, .compute_units = units, .kernel = kernel};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_quantize(device, &self->desc, &options, &plan));
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = device_alloc((int64_t)args.workspace_bytes);
    assert_ok(gemmrt_fill(device, args.out, UNWRITTEN, (size_t)self->out_bytes, NULL));
    assert_ok(gemmrt_fill(device, args.scale, UNWRITTEN, (size_t)self->scale_bytes, NULL));
    if (is_given(&self->desc)) {
        assert_int_equal(args.workspace_bytes, 0);
        assert_ok(gemmrt_copy(device, args.scale, self->expected.scales, (size_t)self->scale_bytes,
                              GEMMRT_HOST_TO_DEVICE, NULL));
    }
    assert_ok(gemmrt_execute_quantize(plan, &args));
    assert_device_holds(args.scale, self->expected.scales, self->scale_bytes);
    assert_device_holds(args.out, self->expected.out, self->out_bytes);
    gemmrt_free(device, args.workspace);
    gemmrt_plan_destroy(plan);
}

static void check(const gemmrt_quantize_desc *desc, const int32_t *group_rows)
{
    int64_t batch = max(desc->batch, 1);
    int64_t in_bytes =
        gemmrt_matrix_bytes(&desc->in, desc->rows, desc->cols * (is_gated(desc) ? 2 : 1), batch);
    problem self = {
        .desc = *desc,
        .group_rows = group_rows,
        .out_bytes = gemmrt_matrix_bytes(&desc->out, desc->rows, desc->cols, batch),
        .scale_bytes = gemmrt_scale_bytes(&desc->scale, desc->rows, desc->cols, batch),
    };
    self.expected = (buffers){allocate(in_bytes, 1), allocate(self.out_bytes, 1),
                              allocate(self.scale_bytes, 1)};
    memset(self.expected.out, UNWRITTEN, (size_t)self.out_bytes);
    memset(self.expected.scales, UNWRITTEN, (size_t)self.scale_bytes);
    for (int64_t entry = 0; entry < batch; entry++) {
        expect_entry(&self, entry);
    }

    void *in = device_copy_of(self.expected.in, in_bytes);
    void *rows_there = group_rows != NULL ? device_copy_of(group_rows, 4 * batch) : NULL;
    gemmrt_quantize_args args =
        gemmrt_make_quantize_args(in, device_alloc(self.out_bytes), device_alloc(self.scale_bytes));
    args.group_rows = rows_there;
    kernel_names list = {0};
    assert_ok(
        gemmrt_quantize_candidates(device, desc, NULL, GEMMRT_SEARCH_ALL, collect_names, &list));
    assert_true(list.count > 0);
    for (int i = 0; i < min(list.count, 3); i++) {
        check_kernel(&self, args, list.names[i], i == 1 || group_rows != NULL ? 3 : 0);
    }
    check_kernel(&self, args, list.names[list.count - 1], 5);

    void *there[] = {in, rows_there, args.out, args.scale};
    for (size_t i = 0; i < COUNT_OF(there); i++) {
        gemmrt_free(device, there[i]);
    }
    free(self.expected.in);
    free(self.expected.out);
    free(self.expected.scales);
}

static void test_every_dtype_and_encoding(void **state)
{
    (void)state;
    for (gemmrt_dtype in = GEMMRT_F32; in <= GEMMRT_BF16; in++) {
        for (gemmrt_dtype out = GEMMRT_F8_E4M3FN; out <= GEMMRT_F8_E4M3FNUZ; out++) {
            gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(6, 651, in, out);
            check(&desc, NULL);
            desc.flags = GEMMRT_QUANTIZE_SILU_MUL;
            desc.in.stride_row = 2 * desc.cols;
            desc.max = 224.0F;
            check(&desc, NULL);
        }
    }
}

static void test_blocks(void **state)
{
    (void)state;
    const int64_t whole = INT32_MAX;
    const int64_t shapes[][4] = {
        {131, 135, 128, 128}, {5, 2100, 1, whole}, {19, 77, whole, whole}, {5, 100, 1, 20},
        {5, 70, 1, 1},        {7, 20, 3, 9},       {1, 300, 128, 128},     {3, 520, 1, 512},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const int64_t *shape = shapes[i];
        gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(shape[0], shape[1], GEMMRT_BF16, FP8);
        desc.scale = gemmrt_scale_blocks(shape[2], shape[3], desc.cols);
        check(&desc, NULL);
    }
}

static void test_power_of_two_and_given_scales(void **state)
{
    (void)state;
    const struct {
        uint32_t flag;
        gemmrt_dtype dtype;
    } controls[] = {
        {GEMMRT_QUANTIZE_POW2_SCALE, GEMMRT_F32},   {GEMMRT_QUANTIZE_POW2_SCALE, GEMMRT_E8M0},
        {GEMMRT_QUANTIZE_GIVEN_SCALE, GEMMRT_F32},  {GEMMRT_QUANTIZE_GIVEN_SCALE, GEMMRT_BF16},
        {GEMMRT_QUANTIZE_GIVEN_SCALE, GEMMRT_E8M0},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(controls); i++) {
        gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(7, 200, GEMMRT_BF16, FP8);
        desc.flags = controls[i / 2].flag;
        desc.scale = i % 2 ? gemmrt_scale_blocks(4, 128, 200) : gemmrt_scale_blocks(1, 32, 200);
        desc.scale.dtype = controls[i / 2].dtype;
        check(&desc, NULL);
    }
}

static void test_strides_and_batches(void **state)
{
    (void)state;
    for (int64_t block_rows = 1; block_rows <= 4; block_rows += 3) {
        gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(6, 140, GEMMRT_F16, FP8);
        desc.batch = 2;
        desc.in = (gemmrt_matrix){GEMMRT_F16, GEMMRT_STRIDED, 1, 7, 1000};
        desc.out = (gemmrt_matrix){FP8, GEMMRT_STRIDED, 283, 2, 1701};
        desc.scale = gemmrt_scale_blocks_transposed(block_rows, 128, 8);
        desc.scale.stride_batch = 17;
        check(&desc, NULL);
    }
}

static void test_groups(void **state)
{
    (void)state;
    const int32_t rows[] = {5, 0, -3, INT32_MAX, 1};
    gemmrt_quantize_desc desc = gemmrt_make_quantize_desc(9, 256, GEMMRT_BF16, FP8);
    desc.flags = GEMMRT_GROUPED | GEMMRT_QUANTIZE_SILU_MUL;
    desc.batch = COUNT_OF(rows);
    desc.in.stride_row = 2 * desc.cols;
    desc.in.stride_batch = desc.rows * desc.in.stride_row;
    desc.out.stride_batch = desc.rows * desc.cols;
    desc.scale.stride_batch = desc.rows * 2;
    check(&desc, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_dtype_and_encoding),
        cmocka_unit_test(test_blocks),
        cmocka_unit_test(test_power_of_two_and_given_scales),
        cmocka_unit_test(test_strides_and_batches),
        cmocka_unit_test(test_groups),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
