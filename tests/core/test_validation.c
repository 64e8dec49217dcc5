/* Bad descriptors and arguments are refused before any launch, with a message that names them. */
#include "fixture.h"

#include <math.h>

/* Each starts from the test's `good` descriptor or arguments, and changes one thing. */
#define REFUSES_DESC(change, text)                                                                 \
    do {                                                                                           \
        __typeof__(good) desc = good;                                                              \
        change;                                                                                    \
        assert_invalid(_Generic(desc,                                                              \
                           gemmrt_gemm_desc: gemmrt_gemm_features,                                 \
                           default: gemmrt_quantize_features)(&desc, NULL, &(gemmrt_features){0}), \
                       text);                                                                      \
    } while (0)

#define REFUSES_ARGS(change, text)                                                                 \
    do {                                                                                           \
        gemmrt_gemm_args args = good;                                                              \
        change;                                                                                    \
        assert_invalid(gemmrt_execute_gemm(plan, &args), text);                                    \
    } while (0)

TEST(bad_extents_and_strides_are_named)
{
    gemmrt_gemm_desc good = fp8_desc(32, 64, 256);
    REFUSES_DESC(desc.m = -1, "M is -1");
    REFUSES_DESC(desc.n = INT64_C(1) << 31, "N is 2147483648");
    REFUSES_DESC(desc.k = INT64_MIN, "K is -9");
    REFUSES_DESC(desc.batch = -2, "batch is -2");
    REFUSES_DESC(desc.expected_group_rows = -1, "expected_group_rows");
    REFUSES_DESC(desc.a.stride_row = -256, "stride_row of A is -256");
    REFUSES_DESC(desc.b.stride_col = INT64_MAX, "size of B overflows");
    REFUSES_DESC(desc.d.stride_row = 63, "D overlaps itself");
    REFUSES_DESC(desc.batch = 2, "D overlaps itself");
    REFUSES_DESC(desc.a_scale.stride_k = -1, "stride_k of scale of A");
    REFUSES_DESC(desc.a_scale.stride_mn = INT64_MAX / 2, "scale of A overflows");
    REFUSES_DESC(desc.b_scale.block_k = -128, "scale of B has blocks of 128x-128");
}

TEST(bad_dtypes_and_packings_are_named)
{
    gemmrt_gemm_desc good = fp8_desc(32, 64, 256);
    REFUSES_DESC(desc.a.dtype = GEMMRT_F32, "dtype of A is f32");
    REFUSES_DESC(desc.b.dtype = GEMMRT_F8_E4M3FNUZ, "A is e4m3fn and B is e4m3fnuz");
    REFUSES_DESC(desc.d.dtype = GEMMRT_DTYPE_NONE, "set d.dtype to one of: bf16, f16, f32");
    REFUSES_DESC(desc.c.dtype = (gemmrt_dtype)99, "dtype of C is unknown");
    REFUSES_DESC(desc.bias.dtype = GEMMRT_F8_E4M3FN, "dtype of bias");
    REFUSES_DESC(desc.b_scale.dtype = GEMMRT_F8_E4M3FN, "b_scale.dtype");
    REFUSES_DESC(desc.a.packing = GEMMRT_SHUFFLED, "A is shuffled");
    REFUSES_DESC(desc.b.packing = (gemmrt_packing)2, "packing of B is 2");
    REFUSES_DESC(desc.b = gemmrt_shuffled(GEMMRT_F8_E4M3FN, 240), "covers its 256 columns");
    REFUSES_DESC((desc.b.packing = GEMMRT_SHUFFLED, desc.b.stride_row = 264), "multiple of 16");
}

TEST(bad_quantisations_are_named)
{
    gemmrt_quantize_desc good = gemmrt_make_quantize_desc(4, 256, GEMMRT_BF16, GEMMRT_F8_E4M3FNUZ);
    REFUSES_DESC(desc.max = 448.0F, "from 1 to 240");
    REFUSES_DESC(desc.max = 0.5F, "max is 0.5");
    REFUSES_DESC(desc.max = NAN, "max is");
    REFUSES_DESC(desc.out.dtype = GEMMRT_F16, "dtype of output");
    REFUSES_DESC(desc.scale.dtype = GEMMRT_BF16, "dtype of scale");
    REFUSES_DESC(desc.scale.stride_mn = 1, "scale overlaps itself");
    REFUSES_DESC((desc.flags = GEMMRT_GROUPED, desc.scale.block_mn = 128), "block_mn to 1");
    REFUSES_DESC((desc.flags = GEMMRT_QUANTIZE_SILU_MUL, desc.cols = 1 << 30), "2 * cols");

    gemmrt_quantize_desc gated = gemmrt_make_quantize_desc(1, 256, GEMMRT_BF16, GEMMRT_F8_E4M3FN);
    gemmrt_quantize_args args =
        gemmrt_make_quantize_args(fake_buffer(0, 0), fake_buffer(0, 512), fake_buffer(1, 0));
    assert_ok(gemmrt_quantize(device, &gated, NULL, &args));
    gated.flags = GEMMRT_QUANTIZE_SILU_MUL;
    assert_invalid(gemmrt_quantize(device, &gated, NULL, &args), "output overlaps input");
}

TEST(bad_options_are_named)
{
    gemmrt_gemm_desc desc = f16_desc(16, 16, 16);
    gemmrt_plan *plan = NULL;
    gemmrt_plan_options options = {.size = sizeof options, .alignment = 24};
    assert_invalid(gemmrt_plan_gemm(device, &desc, &options, &plan), "power of two");
    options = (gemmrt_plan_options){.size = sizeof options, .compute_units = -1};
    assert_invalid(gemmrt_plan_gemm(device, &desc, &options, &plan), "compute_units");
    assert_invalid(gemmrt_plan_gemm(NULL, &desc, NULL, &plan), "device is NULL");
    assert_invalid(gemmrt_plan_gemm(device, NULL, NULL, &plan), "gemmrt_gemm_desc is NULL");
    assert_invalid(gemmrt_execute_gemm(NULL, NULL), "plan is NULL");
    assert_null(plan);
}

TEST(bad_arguments_launch_nothing)
{
    gemmrt_gemm_desc desc = fp8_desc(32, 64, 256);
    desc.c = desc.d;
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_gemm(device, &desc, NULL, &plan));
    gemmrt_gemm_args good = fake_args();
    good.a_scale = fake_buffer(3, 4);
    good.b_scale = fake_buffer(4, 4);
    good.workspace = fake_buffer(5, 0);
    good.workspace_bytes = PROBE_WORKSPACE;

    REFUSES_ARGS(args.a = NULL, "A is missing");
    REFUSES_ARGS(args.b_scale = NULL, "scale of B is missing");
    REFUSES_ARGS(args.beta = 1.0F, "C is missing");
    REFUSES_ARGS(args.bias = fake_buffer(6, 0), "descriptor has no bias");
    REFUSES_ARGS(args.group_rows = fake_buffer(6, 0), "descriptor has no group_rows");
    REFUSES_ARGS(args.b = fake_buffer(1, 4), "options.alignment = 4");
    REFUSES_ARGS(args.a_scale = fake_buffer(3, 2), "scale of A at");
    REFUSES_ARGS(args.d = fake_buffer(0, 32 * 256 - 16), "D overlaps A");
    REFUSES_ARGS(args.b_scale = fake_buffer(2, 4), "D overlaps scale of B");
    REFUSES_ARGS((args.beta = 1.0F, args.c = fake_buffer(2, 16)), "D overlaps C");
    REFUSES_ARGS(args.workspace_bytes--, "has 4095 bytes and the plan needs 4096");
    REFUSES_ARGS(args.workspace = NULL, "workspace has 0 bytes");
    REFUSES_ARGS(args.workspace = fake_buffer(5, 8), "misaligned");
    REFUSES_ARGS(args.workspace = fake_buffer(1, -16), "workspace overlaps B");
    gemmrt_quantize_args other = gemmrt_make_quantize_args(NULL, NULL, NULL);
    assert_invalid(gemmrt_execute_quantize(plan, &other), "made from a gemmrt_gemm_desc");
    assert_int_equal(probe->executions, 0);

    good.c = good.d;
    good.beta = 1.0F;
    assert_ok(gemmrt_execute_gemm(plan, &good));
    good.c = fake_buffer(2, 1);
    good.beta = 0.0F;
    assert_ok(gemmrt_execute_gemm(plan, &good));
    assert_null(probe->last_args.c);
    gemmrt_plan_destroy(plan);
}

TEST(column_slices_of_one_buffer_are_apart)
{
    gemmrt_gemm_desc desc = f16_desc(100000, 64, 128);
    desc.a.stride_row = 256;
    desc.d.stride_row = 256;
    desc.c = desc.d;
    gemmrt_gemm_args args = fake_args();
    args.beta = 1.0F;
    args.d = fake_buffer(0, 256);
    args.c = fake_buffer(0, 384);
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    args.d = fake_buffer(0, 254);
    assert_invalid(gemmrt_gemm(device, &desc, NULL, &args), "D overlaps A");
}

TEST(permuted_batches_are_apart)
{
    /* [heads, M, 128] and [heads, M, 512], both views of one [M, heads, 640] array. */
    gemmrt_gemm_desc desc = f16_desc(5000, 512, 128);
    desc.batch = 16;
    desc.a = (gemmrt_matrix){GEMMRT_F16, GEMMRT_STRIDED, 16 * 640, 1, 640};
    desc.d = desc.a;
    gemmrt_gemm_args args = fake_args();
    args.d = fake_buffer(0, 256);
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    desc.batch = 17;
    assert_invalid(gemmrt_gemm(device, &desc, NULL, &args), "D overlaps itself");
}

TEST(groups_may_share_an_output_but_need_their_counts)
{
    gemmrt_gemm_desc desc = f16_desc(100, 64, 64);
    desc.flags = GEMMRT_GROUPED;
    desc.batch = 8;
    gemmrt_gemm_args args = fake_args();
    assert_invalid(gemmrt_gemm(device, &desc, NULL, &args), "group_rows is missing");
    args.group_rows = fake_buffer(3, 4);
    assert_ok(gemmrt_gemm(device, &desc, NULL, &args));
    assert_int_equal(probe->last_gemm.expected_group_rows, 13);
}

TEST(empty_problems_need_no_pointers)
{
    gemmrt_gemm_args args = gemmrt_make_gemm_args(NULL, NULL, NULL);
    gemmrt_gemm_desc no_rows = fp8_desc(0, 64, 128);
    gemmrt_gemm_desc no_cols = fp8_desc(64, 0, 128);
    assert_ok(gemmrt_gemm(device, &no_rows, NULL, &args));
    assert_ok(gemmrt_gemm(device, &no_cols, NULL, &args));
    assert_int_equal(probe->plans_made + probe->executions, 0);

    gemmrt_gemm_desc no_depth = fp8_desc(64, 64, 0);
    args.d = fake_buffer(2, 0);
    args.a_scale = args.d;
    assert_ok(gemmrt_gemm(device, &no_depth, NULL, &args));
    assert_int_equal(probe->executions, 1);
    assert_int_equal(probe->last_gemm.a_scale.dtype, GEMMRT_DTYPE_NONE);
    assert_null(probe->last_args.a_scale);
}

TEST(sizes_end_at_the_last_element)
{
    gemmrt_matrix padded = gemmrt_row_major(GEMMRT_BF16, 12544);
    gemmrt_matrix shuffled = gemmrt_shuffled(GEMMRT_F8_E4M3FNUZ, 33);
    gemmrt_matrix absent = {.dtype = GEMMRT_DTYPE_NONE};
    gemmrt_scale blocks = gemmrt_scale_blocks(128, 128, 7168);
    gemmrt_scale whole = gemmrt_scale_per_tensor();
    assert_int_equal(gemmrt_matrix_bytes(&padded, 175000, 12288, 0),
                     (INT64_C(174999) * 12544 + 12288) * 2);
    assert_int_equal(gemmrt_matrix_bytes(&shuffled, 17, 33, 0), 2 * 3 * 256);
    assert_int_equal(gemmrt_matrix_bytes(&absent, 4, 4, 0), 0);
    assert_int_equal(gemmrt_matrix_bytes(&padded, 0, 4, 0), 0);
    assert_int_equal(gemmrt_matrix_bytes(&padded, -1, 4, 0), -1);
    assert_int_equal(gemmrt_scale_bytes(&blocks, 576, 7168, 0), 5 * 56 * 4);
    assert_int_equal(gemmrt_scale_bytes(&whole, 576, 7168, 3), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(bad_extents_and_strides_are_named),
        ON_PROBE(bad_dtypes_and_packings_are_named),
        ON_PROBE(bad_quantisations_are_named),
        ON_PROBE(bad_options_are_named),
        ON_PROBE(bad_arguments_launch_nothing),
        ON_PROBE(column_slices_of_one_buffer_are_apart),
        ON_PROBE(permuted_batches_are_apart),
        ON_PROBE(groups_may_share_an_output_but_need_their_counts),
        ON_PROBE(empty_problems_need_no_pointers),
        ON_PROBE(sizes_end_at_the_last_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
