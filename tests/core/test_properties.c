/* Seeded random descriptors, judged by counting bytes and by the promises of plugin.h. */
#include "common/integer_math.h"
#include "fixture.h"

#include <string.h>

#define ARENA_BYTES 4096
#define PICK(choices) ((choices)[random_below(COUNT_OF(choices))])

static gemmrt_matrix small_matrix(gemmrt_dtype dtype)
{
    return (gemmrt_matrix){dtype, GEMMRT_STRIDED, random_below(30), random_below(7),
                           random_below(60)};
}

/* Marks the matrix's bytes, and says whether any was marked before. */
static bool mark(uint8_t *arena, const gemmrt_matrix *matrix, int64_t rows, int64_t cols,
                 int64_t batch)
{
    bool was_marked = false;
    int64_t width = (int64_t)gemmrt_dtype_size(matrix->dtype);
    for (int64_t i = 0; i < batch * rows * cols; i++) {
        int64_t index = i / (rows * cols) * matrix->stride_batch +
                        i / cols % rows * matrix->stride_row + i % cols * matrix->stride_col;
        was_marked |= memchr(arena + index * width, 1, (size_t)width) != NULL;
        memset(arena + index * width, 1, (size_t)width);
    }
    return was_marked;
}

TEST(overlap_is_refused_exactly_when_bytes_are_shared)
{
    int tangled = 0;
    int shared = 0;
    int apart = 0;
    for (int trial = 0; trial < 30000; trial++) {
        gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(1 + random_below(4), 1 + random_below(4),
                                                      1 + random_below(4), GEMMRT_F16, GEMMRT_F16);
        desc.batch = 1 + random_below(3);
        desc.a = small_matrix(random_below(2) ? GEMMRT_F16 : GEMMRT_F8_E4M3FN);
        desc.b.dtype = desc.a.dtype;
        desc.d = small_matrix(random_below(2) ? GEMMRT_F16 : GEMMRT_F32);
        int64_t a_offset = random_below(64) * (int64_t)gemmrt_dtype_size(desc.a.dtype);
        int64_t d_offset = random_below(32) * (int64_t)gemmrt_dtype_size(desc.d.dtype);
        gemmrt_gemm_args args = fake_args();
        args.a = fake_buffer(0, a_offset);
        args.d = fake_buffer(0, d_offset);
        gemmrt_status status = gemmrt_gemm(device, &desc, NULL, &args);

        uint8_t alone[ARENA_BYTES] = {0};
        uint8_t with_a[ARENA_BYTES] = {0};
        mark(with_a + a_offset, &desc.a, desc.m, desc.k, desc.batch);
        if (mark(alone, &desc.d, desc.m, desc.n, desc.batch)) {
            assert_invalid(status, "D overlaps itself");
            tangled++;
        } else if (mark(with_a + d_offset, &desc.d, desc.m, desc.n, desc.batch)) {
            assert_invalid(status, "D overlaps A");
            shared++;
        } else {
            assert_ok(status);
            apart++;
        }
    }
    assert_true(tangled > 1000 && shared > 1000 && apart > 1000);
}

static int64_t extreme_number(void)
{
    static const int64_t edges[] = {0,
                                    1,
                                    2,
                                    15,
                                    16,
                                    127,
                                    128,
                                    129,
                                    -1,
                                    INT32_MAX,
                                    INT64_C(1) << 31,
                                    INT64_C(1) << 32,
                                    INT64_C(1) << 58,
                                    INT64_C(1) << 62,
                                    INT64_MAX,
                                    INT64_MIN};
    return PICK(edges);
}

/* A valid descriptor, with a few of its numbers then made extreme. */
static gemmrt_gemm_desc mutated_desc(void)
{
    static const int64_t extents[] = {1, 1, 7, 128, 576};
    gemmrt_gemm_desc desc = fp8_desc(PICK(extents), PICK(extents), PICK(extents));
    desc.flags = random_below(4) ? 0 : GEMMRT_GROUPED;
    desc.batch = random_below(3);
    desc.d.stride_batch = desc.m * desc.n;
    desc.b = random_below(4) ? desc.b : gemmrt_shuffled(desc.b.dtype, desc.k);
    desc.c = gemmrt_row_major((gemmrt_dtype)random_below(4), desc.n);
    desc.bias = gemmrt_row_major((gemmrt_dtype)random_below(4), 0);
    gemmrt_matrix *matrices[] = {&desc.a, &desc.b, &desc.c, &desc.d, &desc.bias};
    gemmrt_scale *scales[] = {&desc.a_scale, &desc.b_scale};
    for (int64_t left = random_below(5); left > 0; left--) {
        gemmrt_matrix *matrix = PICK(matrices);
        gemmrt_scale *scale = PICK(scales);
        int64_t *numbers[] = {&desc.m,
                              &desc.n,
                              &desc.k,
                              &desc.batch,
                              &desc.expected_group_rows,
                              &matrix->stride_row,
                              &matrix->stride_col,
                              &matrix->stride_batch,
                              &scale->block_mn,
                              &scale->block_k,
                              &scale->stride_mn,
                              &scale->stride_k,
                              &scale->stride_batch};
        *PICK(numbers) = extreme_number();
    }
    return desc;
}

static void assert_canonical_matrix(const gemmrt_matrix *given, const gemmrt_matrix *seen,
                                    int64_t rows, int64_t cols, int64_t batch)
{
    static const gemmrt_matrix absent;
    if (given->dtype == GEMMRT_DTYPE_NONE) {
        assert_memory_equal(seen, &absent, sizeof absent);
        return;
    }
    assert_true(seen->stride_row >= 0 && seen->stride_col >= 0 && seen->stride_batch >= 0);
    if (cols == 0) {
        return;
    }
    assert_int_equal(seen->stride_batch, batch == 1 ? 0 : given->stride_batch);
    assert_int_equal(seen->stride_col, cols == 1 ? 1 : given->stride_col);
    if (rows == 1 && given->packing == GEMMRT_STRIDED) {
        assert_int_equal(seen->stride_row % 16, 0);
        assert_true(seen->stride_row > (cols - 1) * seen->stride_col);
    } else {
        assert_int_equal(seen->stride_row, given->stride_row);
    }
    long double reach = (long double)(rows - 1) * (long double)seen->stride_row +
                        (long double)(cols - 1) * (long double)seen->stride_col +
                        (long double)(batch - 1) * (long double)seen->stride_batch;
    assert_true(reach < 0x1p62L);
}

static void assert_canonical_scale(const gemmrt_scale *given, const gemmrt_scale *seen,
                                   int64_t rows, int64_t cols, int64_t batch)
{
    assert_int_equal(seen->block_mn,
                     given->block_mn ? min(given->block_mn, GEMMRT_WHOLE_AXIS) : GEMMRT_WHOLE_AXIS);
    assert_in_range(seen->block_k, 1, GEMMRT_WHOLE_AXIS);
    assert_int_equal(seen->stride_mn, rows > seen->block_mn ? given->stride_mn : 0);
    assert_int_equal(seen->stride_k, cols > seen->block_k ? given->stride_k : 0);
    assert_int_equal(seen->stride_batch, batch > 1 ? given->stride_batch : 0);
}

static void assert_canonical(const gemmrt_gemm_desc *given, const gemmrt_gemm_desc *seen)
{
    assert_in_range(seen->m, 1, INT32_MAX);
    assert_in_range(seen->n, 1, INT32_MAX);
    assert_in_range(seen->k, 0, INT32_MAX);
    assert_in_range(seen->batch, 1, INT32_MAX);
    if (seen->flags & GEMMRT_GROUPED) {
        assert_in_range(seen->expected_group_rows, 1, seen->m);
    }
    assert_canonical_matrix(&given->a, &seen->a, seen->m, seen->k, seen->batch);
    assert_canonical_matrix(&given->b, &seen->b, seen->n, seen->k, seen->batch);
    assert_canonical_matrix(&given->c, &seen->c, seen->m, seen->n, seen->batch);
    assert_canonical_matrix(&given->d, &seen->d, seen->m, seen->n, seen->batch);
    assert_canonical_matrix(&given->bias, &seen->bias, 1, seen->n, seen->batch);
    if (seen->k > 0) {
        assert_canonical_scale(&given->a_scale, &seen->a_scale, seen->m, seen->k, seen->batch);
        assert_canonical_scale(&given->b_scale, &seen->b_scale, seen->n, seen->k, seen->batch);
    }
}

static gemmrt_status plan_and_drop(const gemmrt_gemm_desc *desc)
{
    gemmrt_plan *plan = NULL;
    gemmrt_status status = gemmrt_plan_gemm(device, desc, NULL, &plan);
    gemmrt_plan_destroy(plan);
    return status;
}

TEST(any_descriptor_is_refused_or_made_canonical)
{
    int refused = 0;
    int accepted = 0;
    for (int trial = 0; trial < 100000; trial++) {
        gemmrt_gemm_desc desc = mutated_desc();
        gemmrt_status status = plan_and_drop(&desc);
        if (status != GEMMRT_OK) {
            assert_invalid(status, "; "); /* the cause, then the mend */
            refused++;
        } else if (desc.m > 0 && desc.n > 0) {
            gemmrt_gemm_desc seen = probe->last_gemm;
            assert_canonical(&desc, &seen);
            assert_ok(plan_and_drop(&seen));
            assert_memory_equal(&probe->last_gemm, &seen, sizeof seen);
            accepted++;
        }
    }
    assert_true(refused > 10000 && accepted > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(overlap_is_refused_exactly_when_bytes_are_shared),
        ON_PROBE(any_descriptor_is_refused_or_made_canonical),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
