/* Every GEMM kernel on the simulator, at the edges that follow from how the kernels are built. */
#include "sampling.h"

#include <math.h>
#include <stdlib.h>

static const gemmrt_dtype input_dtypes[] = {FP8, GEMMRT_F16, GEMMRT_BF16};

static gemmrt_gemm_desc desc_for(gemmrt_dtype input, int64_t m, int64_t n, int64_t k)
{
    return is_fp8(input) ? block_scaled_desc(m, n, k, PLAIN_WEIGHTS)
                         : gemmrt_make_gemm_desc(m, n, k, input, input);
}

static int64_t step_of(gemmrt_dtype input)
{
    return CDNA3_STEP_BYTES / dtype_bytes(input);
}

/* Returns how many of them were fast. */
static int check_candidates(const gemmrt_gemm_desc *desc, gemmrt_search search)
{
    product self = product_create(desc);
    kernel_names list = product_candidates(&self, search);
    int fast = 0;
    for (int i = 0; i < list.count; i++) {
        product_run(&self, list.names[i]);
        product_check(&self);
        fast += kernel_named(list.names[i])->family != FAMILY_general;
    }
    product_destroy(&self);
    return fast;
}

static void assert_fast(const gemmrt_gemm_desc *desc)
{
    assert_true(check_candidates(desc, GEMMRT_SEARCH_KERNELS) > 0);
}

static void assert_general(const gemmrt_gemm_desc *desc, const char *reason)
{
    assert_int_equal(check_candidates(desc, GEMMRT_SEARCH_KERNELS), 0);
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, desc, NULL, &plan));
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    assert_true(choice->flags & GEMMRT_CANDIDATE_GENERAL);
    if (strstr(choice->note, reason) == NULL) {
        fail_msg("the note is '%s', not '%s'", choice->note, reason);
    }
    gemmrt_plan_destroy(plan);
}

static void test_ragged_tiles(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(input_dtypes); i++) {
        gemmrt_gemm_desc desc = desc_for(input_dtypes[i], 133, 267, step_of(input_dtypes[i]) + 16);
        assert_fast(&desc);
        desc = desc_for(input_dtypes[i], 1, 1, 16);
        assert_fast(&desc);
    }
    gemmrt_gemm_desc shuffled = block_scaled_desc(133, 267, 144, SHUFFLED_WEIGHTS);
    assert_fast(&shuffled);
}

static void test_weights_stored_as_kn(void **state)
{
    (void)state;
    for (gemmrt_dtype input = GEMMRT_F16; input <= GEMMRT_BF16; input++) {
        gemmrt_gemm_desc desc = desc_for(input, 133, 264, 200);
        desc.b = gemmrt_col_major(input, 272);
        assert_fast(&desc);
    }
}

static void test_every_count_of_steps_and_splits(void **state)
{
    (void)state;
    for (int64_t steps = 1; steps <= 5; steps++) {
        gemmrt_gemm_desc desc = desc_for(FP8, 3, 20, 128 * steps);
        assert_true(check_candidates(&desc, GEMMRT_SEARCH_ALL) > 0);
    }
    /* Enough for each wave of a streaming kernel to go round its loop. */
    for (int64_t steps = 9; steps <= 41; steps += 8) {
        gemmrt_dtype input = steps == 33 ? GEMMRT_BF16 : FP8;
        gemmrt_gemm_desc desc = desc_for(input, 3, 20, step_of(input) * steps - 16);
        assert_fast(&desc);
    }
}

static void test_epilogue_batches_and_padding(void **state)
{
    (void)state;
    for (gemmrt_dtype output = GEMMRT_F32; output <= GEMMRT_BF16; output++) {
        gemmrt_gemm_desc desc = desc_for(FP8, 18, 43, 256);
        desc.batch = 2;
        desc.a = (gemmrt_matrix){FP8, GEMMRT_STRIDED, 272, 1, 5008};
        desc.b = (gemmrt_matrix){FP8, GEMMRT_STRIDED, 512, 1, output == GEMMRT_F16 ? 0 : 256};
        desc.a_scale.stride_batch = 37;
        desc.b_scale.stride_batch = 3;
        desc.d = (gemmrt_matrix){output, GEMMRT_STRIDED, 47, 1, 1001};
        desc.c = (gemmrt_matrix){output % 3 + 1, GEMMRT_STRIDED, 45, 1, 900};
        desc.bias = (gemmrt_matrix){(output + 1) % 3 + 1, GEMMRT_STRIDED, 0, 1, 43};
        if (output == GEMMRT_F32) {
            desc.d = (gemmrt_matrix){output, GEMMRT_STRIDED, 1, 19, 1001};
            desc.c.stride_row = 0;
            desc.c.stride_col = 3;
        }
        assert_fast(&desc);
    }
}

static void test_scales_of_fast_kernels(void **state)
{
    (void)state;
    const gemmrt_scale none = {0};
    const gemmrt_scale pairs[][2] = {
        {gemmrt_scale_per_tensor(), gemmrt_scale_per_tensor()},
        {gemmrt_scale_per_row(), gemmrt_scale_per_row()},
        {none, gemmrt_scale_blocks(64, 128, 384)},
        {gemmrt_scale_blocks(3, 256, 384), none},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        gemmrt_gemm_desc desc = desc_for(FP8, 19, 70, 384);
        desc.a_scale = pairs[i][0];
        desc.b_scale = pairs[i][1];
        assert_fast(&desc);
    }
}

static gemmrt_scale scale_of(gemmrt_dtype dtype, int64_t rows, int64_t cols, int64_t k)
{
    gemmrt_scale scale = gemmrt_scale_blocks(rows, cols, k);
    scale.dtype = dtype;
    return scale;
}

static void test_narrow_scales_and_fine_blocks(void **state)
{
    (void)state;
    enum { K = 304 };
    const gemmrt_scale pairs[][2] = {
        {scale_of(GEMMRT_F32, 1, 128, K), scale_of(GEMMRT_E8M0, 128, 128, K)},
        {scale_of(GEMMRT_F32, 1, 128, K), scale_of(GEMMRT_BF16, 64, 128, K)},
        {scale_of(GEMMRT_F32, 1, 128, K), scale_of(GEMMRT_F16, 128, 256, K)},
        {scale_of(GEMMRT_E8M0, 1, 128, K), scale_of(GEMMRT_E8M0, 128, 128, K)},
        {scale_of(GEMMRT_E8M0, 1, 32, K), scale_of(GEMMRT_E8M0, 32, 32, K)},
        {scale_of(GEMMRT_F32, 1, 32, K), scale_of(GEMMRT_E8M0, 1, 32, K)},
        {scale_of(GEMMRT_F16, 3, 64, K), scale_of(GEMMRT_BF16, 7, 96, K)},
        {{0}, scale_of(GEMMRT_F32, 1, 128, K)},
        {scale_of(GEMMRT_BF16, 1, 32, K), gemmrt_scale_per_row()},
        {gemmrt_scale_per_row(), scale_of(GEMMRT_E8M0, 1, K, K)},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        gemmrt_gemm_desc desc =
            block_scaled_desc(35, 136, K, i % 2 ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        desc.a_scale = pairs[i][0];
        desc.b_scale = pairs[i][1];
        assert_fast(&desc);
    }
}

/* A lane holds B's scale for one of 60 steps at a time. */
static void test_more_steps_than_lanes(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = desc_for(FP8, 1, 8, INT64_C(128) * 131);
    const char *const kernels[] = {"tiled_fp8_64x64", "direct_fp8_32x128", "direct_fp8_128x256"};
    for (size_t i = 0; i <= COUNT_OF(kernels); i++) {
        desc = i < COUNT_OF(kernels) ? desc : desc_for(FP8, 1, 8, INT64_C(128) * (8 * 65 + 3));
        product self = product_create(&desc);
        product_run(&self, i < COUNT_OF(kernels) ? kernels[i] : "stream_fp8_16x16");
        product_check(&self);
        product_destroy(&self);
    }
}

static void test_plain_output(void **state)
{
    (void)state;
    for (gemmrt_dtype output = GEMMRT_F32; output <= GEMMRT_BF16; output++) {
        gemmrt_gemm_desc desc = block_scaled_desc(
            133, 264, 16, output == GEMMRT_F16 ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        desc.batch = 2;
        desc.a.stride_batch = desc.m * desc.k;
        desc.d = (gemmrt_matrix){output, GEMMRT_STRIDED, 280, 1, 40000};
        assert_fast(&desc);
    }
}

/* A NaN with a full payload must not carry into the sign as it is rounded. */
static void test_rounding_to_bf16(void **state)
{
    (void)state;
    const uint32_t sums[CDNA3_RUN] = {0x7FFFFFFF, 0xFFFFFFFF, 0x3F808000, 0x3F818000,
                                      0xBF808001, 0x7F7FFFFF, 0xFF800000, 0x00018000};
    uint8_t ones[CDNA3_RUN][16] = {0};
    for (int i = 0; i < CDNA3_RUN; i++) {
        ones[i][0] = float_to_e4m3fnuz(1.0F);
    }
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(CDNA3_RUN, CDNA3_RUN, 16, FP8, GEMMRT_BF16);
    desc.a_scale = gemmrt_scale_per_row();
    enum { D_BYTES = CDNA3_RUN * CDNA3_RUN * 2 };
    void *memory[] = {device_copy_of(ones, sizeof ones), device_copy_of(sums, sizeof sums),
                      device_alloc(D_BYTES)};
    gemmrt_gemm_args args = gemmrt_make_gemm_args(memory[0], memory[0], memory[2]);
    args.a_scale = memory[1];
    gemmrt_plan_options options = {.size = sizeof options, .kernel = "tiled_fp8_64x64"};
    assert_ok(gemmrt_gemm(device, &desc, &options, &args));
    uint16_t(*d)[CDNA3_RUN] = host_copy_of(memory[2], D_BYTES);
    for (int i = 0; i < CDNA3_RUN; i++) {
        float sum = bits_to_float(sums[i]);
        assert_true(isnan(sum) ? isnan(bf16_to_float(d[i][i])) : d[i][i] == float_to_bf16(sum));
    }
    free(d);
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        gemmrt_free(device, memory[i]);
    }
}

static void test_general_kernel(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = desc_for(FP8, 37, 70, 131);
    assert_general(&desc, "K is not a multiple of 16 bytes");
    desc = block_scaled_desc(37, 70, 131, SHUFFLED_WEIGHTS);
    desc.a_scale = gemmrt_scale_blocks(2, 24, 131);
    desc.b_scale = gemmrt_scale_blocks(7, 64, 131);
    assert_general(&desc, "K is not a multiple of 16 bytes");
    desc = desc_for(FP8, 37, 70, 144);
    desc.b_scale = gemmrt_scale_blocks(128, 48, 144);
    assert_general(&desc, "not a multiple of 32");
    desc = desc_for(GEMMRT_F16, 37, 70, 80);
    desc.a_scale = gemmrt_scale_blocks(1, 32, 80);
    assert_general(&desc, "16-bit inputs are scaled");
    desc = desc_for(GEMMRT_BF16, 37, 70, 80);
    desc.a = gemmrt_col_major(GEMMRT_BF16, 39);
    assert_general(&desc, "A is not row-major");
    desc = desc_for(FP8, 37, 70, 0);
    desc.c = desc.d;
    desc.bias = gemmrt_row_major(GEMMRT_F32, 70);
    assert_general(&desc, "K is 0");
}

enum { GROUPS = 70, GROUP_CAPACITY = 150 };

static void check_groups(gemmrt_dtype input, bool packed, const int32_t starts[GROUPS],
                         const int32_t counts[GROUPS])
{
    enum { N = 24, K = 144 };
    gemmrt_gemm_desc desc = desc_for(input, GROUP_CAPACITY, N, K);
    desc.flags = GEMMRT_GROUPED;
    desc.batch = GROUPS;
    desc.b.stride_batch = (int64_t)N * K;
    desc.b_scale.stride_batch = is_fp8(input) ? 2 : 0;
    if (!packed) {
        desc.a.stride_batch = desc.m * K;
        desc.a_scale.stride_batch = desc.m * desc.b_scale.stride_batch;
        desc.d.stride_batch = desc.m * N;
    }
    product self = product_create(&desc);
    void *starts_there = packed ? device_copy_of(starts, GROUPS * sizeof *starts) : NULL;
    void *counts_there = device_copy_of(counts, GROUPS * sizeof *counts);
    self.args.group_starts = starts_there;
    self.args.group_rows = counts_there;

    kernel_names list = product_candidates(&self, GEMMRT_SEARCH_KERNELS);
    for (int i = 0; i < list.count; i++) {
        self.options.compute_units = 2 + i % 2; /* so that workgroups take several tiles */
        sim_reset();
        product_run(&self, list.names[i]);
        int64_t rows_written = 0;
        int64_t weight_passes = 0;
        for (int group = 0; group < GROUPS; group++) {
            int64_t start = packed ? starts[group] : 0;
            span rows = {max(start, 0), min(start + counts[group], desc.m)};
            if (rows.begin < rows.end) {
                product_check_tile(&self, group, rows, (span){0, N});
                rows_written += rows.end - rows.begin;
                weight_passes += ceil_div(rows.end - rows.begin, kernel_named(self.kernel)->tile_m);
            }
        }
        assert_int_equal(sim_launch_count(), 1);
        assert_int_equal(product_bytes_written(&self), rows_written * N * 2);
        if (kernel_named(self.kernel)->family != FAMILY_general) {
            assert_int_equal(sim_get_traffic(self.b.memory).bytes_loaded,
                             weight_passes * N * K * dtype_bytes(input));
        }
    }
    gemmrt_free(device, starts_there);
    gemmrt_free(device, counts_there);
    product_destroy(&self);
}

static void test_groups(void **state)
{
    (void)state;
    const int32_t starts[GROUPS] = {
        [0] = -2, [5] = 3, [9] = 40, [64] = 137, [66] = INT32_MAX, [69] = 141};
    const int32_t counts[GROUPS] = {
        [0] = 3, [5] = 131, [9] = INT32_MIN, [64] = 1, [66] = 5, [69] = INT32_MAX};
    check_groups(FP8, true, starts, counts);
    check_groups(FP8, false, starts, counts);
    check_groups(GEMMRT_BF16, true, starts, counts);
}

static void test_unit_budget(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = desc_for(FP8, 130, 260, 256);
    product self = product_create(&desc);
    self.options.compute_units = 3;
    kernel_names list = product_candidates(&self, GEMMRT_SEARCH_KERNELS);
    for (int i = 0; i < list.count; i++) {
        sim_reset();
        product_run(&self, list.names[i]);
        product_check(&self);
        for (uint64_t launch = 0; launch < sim_launch_count(); launch++) {
            assert_in_range(sim_get_report(launch)->launch.grid[0], 1, 3);
        }
    }
    product_destroy(&self);
}

/* The last row of a product, from every kernel, against the same row computed alone. */
static void test_batch_invariance(void **state)
{
    (void)state;
    enum { M = 70, N = 40, K = 1168, ROW_BYTES = N * sizeof(float) };
    for (size_t i = 0; i <= COUNT_OF(input_dtypes); i++) {
        gemmrt_gemm_desc desc = desc_for(input_dtypes[i % COUNT_OF(input_dtypes)], M, N, K);
        if (i == COUNT_OF(input_dtypes)) {
            desc.b_scale = scale_of(GEMMRT_BF16, 1, 64, K);
        }
        desc.d.dtype = GEMMRT_F32;
        product self = product_create(&desc);
        self.options.flags = GEMMRT_PLAN_BATCH_INVARIANT;

        product alone = self;
        alone.desc.m = alone.d.rows = 1;
        alone.d.memory = NULL;
        alone.args.a = self.a.memory + (int64_t)(M - 1) * K * dtype_bytes(desc.a.dtype);
        if (is_fp8(desc.a.dtype)) {
            alone.args.a_scale =
                (const float *)self.args.a_scale + (M - 1) * desc.a_scale.stride_mn;
        }
        product_run(&alone, NULL);
        void *expected = host_copy_of(alone.d.memory, ROW_BYTES);
        gemmrt_free(device, alone.d.memory);

        kernel_names list = product_candidates(&self, GEMMRT_SEARCH_ALL);
        assert_true(list.count >= 3);
        for (int j = 0; j < list.count; j++) {
            product_run(&self, list.names[j]);
            void *row = host_copy_of(self.d.memory + (ptrdiff_t)(M - 1) * ROW_BYTES, ROW_BYTES);
            assert_memory_equal(row, expected, ROW_BYTES);
            free(row);
        }
        free(expected);
        product_destroy(&self);
    }
}

static void check_sampled(gemmrt_gemm_desc desc, const char *kernel)
{
    product self = product_alloc(&desc, SIGNED_DATA);
    check_sampled_tiles(&self, kernel);
    product_destroy(&self);
}

static void test_operands_above_4_gib(void **state)
{
    (void)state;
    check_sampled(desc_for(GEMMRT_BF16, 175000, 16, 12288), NULL);
    check_sampled(block_scaled_desc(600001, 16, 7168, PLAIN_WEIGHTS), NULL);
    check_sampled(block_scaled_desc(3, 600001, 7168, SHUFFLED_WEIGHTS), NULL);
    check_sampled(block_scaled_desc(3, 600001, 7168, PLAIN_WEIGHTS), "general_fp8_64x64");
    check_sampled(block_scaled_desc(46349, 46349, 128, PLAIN_WEIGHTS), NULL);
}

static void test_rows_too_far_apart_for_32_bit_offsets(void **state)
{
    (void)state;
    gemmrt_gemm_desc desc = desc_for(GEMMRT_BF16, 3, 16, 64);
    desc.a.stride_row = INT64_C(1) << 31;
    product self = product_alloc(&desc, SIGNED_DATA);
    for (int64_t row = 0; row < desc.m; row++) {
        operand_upload(&self.a, (span){row, row + 1});
    }
    operand_upload(&self.b, (span){0, desc.n});
    product_run(&self, NULL);
    product_check(&self);
    product_destroy(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ragged_tiles),
        cmocka_unit_test(test_weights_stored_as_kn),
        cmocka_unit_test(test_every_count_of_steps_and_splits),
        cmocka_unit_test(test_epilogue_batches_and_padding),
        cmocka_unit_test(test_scales_of_fast_kernels),
        cmocka_unit_test(test_narrow_scales_and_fine_blocks),
        cmocka_unit_test(test_more_steps_than_lanes),
        cmocka_unit_test(test_plain_output),
        cmocka_unit_test(test_rounding_to_bf16),
        cmocka_unit_test(test_general_kernel),
        cmocka_unit_test(test_groups),
        cmocka_unit_test(test_unit_budget),
        cmocka_unit_test(test_batch_invariance),
        cmocka_unit_test(test_operands_above_4_gib),
        cmocka_unit_test(test_rows_too_far_apart_for_32_bit_offsets),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
