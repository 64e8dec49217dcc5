/* The cublaslt plugin against the cpu plugin, on what it accepts beyond its claims, which the
 * conformance suite does not try. It runs on the real library or on the mock. */
#include "common/integer_math.h"
#include "steps.h"

static bench gpu;
static bench cpu;

typedef void (*adjustment)(step *product);

static void assert_matches_cpu(step_kind kind, step_shape shape, adjustment adjust)
{
    const bench *benches[] = {&gpu, &cpu};
    uint64_t digests[2];
    for (int i = 0; i < 2; i++) {
        step product = step_create(benches[i], kind, shape);
        adjust(&product);
        if (!step_plan(&product)) {
            fail_with("%dx%dx%d: %s", (int)shape.m, (int)shape.n, (int)shape.k,
                      gemmrt_last_error());
        }
        digests[i] = step_run_alone(&product);
        step_destroy(&product);
    }
    assert_int_equal(digests[0], digests[1]);
}

static void assert_refused(step_shape shape, adjustment adjust, const char *mend)
{
    step product = step_create(&gpu, STEP_FP8, shape);
    adjust(&product);
    assert_false(step_plan(&product));
    assert_mentions(gemmrt_last_error(), mend);
    step_destroy(&product);
}

static void need_hopper(void)
{
    if (strcmp(gemmrt_device_facts(gpu.device)->architecture, "sm_90") != 0) {
        skip();
    }
}

static void to_bf16(step *product)
{
    product->gemm.d.dtype = GEMMRT_BF16;
}

static void block_scales_work_with_ragged_and_padded_blocks(void **state)
{
    (void)state;
    need_hopper();
    const step_shape shapes[] = {{16, 576, 2304}, {16, 512, 256}, {132, 144, 1536}, {4, 128, 128}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_matches_cpu(STEP_FP8, shapes[i], to_bf16);
    }
}

static void scale_by_rows(step *product)
{
    to_bf16(product);
    product->gemm.a_scale = product->gemm.b_scale = gemmrt_scale_per_row();
}

static void scale_both_by_1x128(step *product)
{
    to_bf16(product);
    product->gemm.b_scale = gemmrt_scale_blocks_transposed(1, 128, product->gemm.n);
}

static void per_row_scales_and_1x128_weights_work(void **state)
{
    (void)state;
    need_hopper();
    assert_matches_cpu(STEP_FP8, (step_shape){48, 160, 384}, scale_by_rows);
    assert_matches_cpu(STEP_FP8, (step_shape){48, 160, 384}, scale_both_by_1x128);
}

static void misalign_scales(step *product)
{
    to_bf16(product);
    product->gemm_args.a_scale = (const float *)product->gemm_args.a_scale + 1;
    product->gemm_args.b_scale = (const float *)product->gemm_args.b_scale + 3;
}

static void add_misaligned_bias(step *product)
{
    product->gemm.bias = gemmrt_row_major(GEMMRT_F16, product->gemm.n);
    product->gemm_args.bias = (const uint16_t *)product->bench->halves + 1;
}

static void misaligned_scales_and_bias_are_copied(void **state)
{
    (void)state;
    assert_matches_cpu(STEP_F16, (step_shape){33, 80, 64}, add_misaligned_bias);
    need_hopper();
    assert_matches_cpu(STEP_FP8, (step_shape){16, 256, 768}, misalign_scales);
}

static void leave_plain(step *product)
{
    (void)product;
}

static void ragged_16_bit_products_work(void **state)
{
    (void)state;
    assert_matches_cpu(STEP_F16, (step_shape){1, 1, 1}, leave_plain);
    assert_matches_cpu(STEP_F16, (step_shape){37, 51, 129}, leave_plain);
}

static void use_row_major_scales(step *product)
{
    product->gemm.a_scale = gemmrt_scale_blocks(1, 128, product->gemm.k);
}

static void use_unpadded_weight_scales(step *product)
{
    product->gemm.b_scale = gemmrt_scale_blocks(128, 128, product->gemm.k);
}

static void other_scale_layouts_are_refused_with_the_mend(void **state)
{
    (void)state;
    need_hopper();
    assert_refused((step_shape){16, 256, 512}, use_row_major_scales, "transposed");
    assert_refused((step_shape){16, 256, 256}, use_unpadded_weight_scales, "padded");
    assert_refused((step_shape){7, 256, 512}, leave_plain, "multiples of 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(block_scales_work_with_ragged_and_padded_blocks),
        cmocka_unit_test(per_row_scales_and_1x128_weights_work),
        cmocka_unit_test(misaligned_scales_and_bias_are_copied),
        cmocka_unit_test(ragged_16_bit_products_work),
        cmocka_unit_test(other_scale_layouts_are_refused_with_the_mend),
    };
    if (!bench_open(&gpu, create_runtime(), "cublaslt:0")) {
        return EXIT_SKIPPED;
    }
    assert_true(bench_open(&cpu, create_runtime(), "cpu:0"));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bench_close(&gpu);
    bench_close(&cpu);
    return failures != 0;
}
