/* Linear as the kit composes it, against the two calls that it stands for. */
#include "harness.h"

#include <stdlib.h>

static operand uploaded(gemmrt_matrix layout, int64_t rows, int64_t cols, float low)
{
    operand made = {layout, 1, rows, cols, (uint64_t)(rows + cols), low, 2.0F, NULL};
    operand_alloc(&made);
    operand_upload(&made, (span){0, rows});
    return made;
}

/* `desc` states x_block_k. The GEMM runs on the kernel of this name. */
static void run_in_two_calls(const gemmrt_linear_desc *desc, const gemmrt_linear_args *args,
                             const char *kernel)
{
    enum { ROOM = 1 << 18 };
    gemmrt_gemm_desc gemm =
        gemmrt_make_gemm_desc(desc->m, desc->n, desc->k, desc->weight.dtype, desc->y.dtype);
    gemm.a = desc->x;
    gemm.b = desc->weight;
    gemm.b_scale = desc->weight_scale;
    gemm.bias = desc->bias;
    gemmrt_gemm_args call = gemmrt_make_gemm_args(args->x, args->weight, args->y);
    void *scratch[] = {device_alloc(ROOM), device_alloc(ROOM), device_alloc(ROOM)};
    call.b_scale = args->weight_scale;
    call.bias = args->bias;
    call.workspace = scratch[2];
    call.workspace_bytes = ROOM;
    if (is_fp8(desc->weight.dtype)) {
        gemmrt_quantize_desc quantize =
            gemmrt_make_quantize_desc(desc->m, desc->k, desc->x.dtype, FP8);
        void *scales = args->x_scale != NULL ? (void *)args->x_scale : scratch[1];
        quantize.flags = desc->flags;
        quantize.in = desc->x;
        quantize.max = desc->max;
        gemm.a = quantize.out = gemmrt_row_major(FP8, round_up(desc->k, 16));
        gemm.a_scale = quantize.scale = args->x_scale != NULL
                                            ? gemmrt_scale_per_tensor()
                                            : gemmrt_scale_blocks(1, desc->x_block_k, desc->k);
        gemmrt_quantize_args first = gemmrt_make_quantize_args(args->x, scratch[0], scales);
        assert_ok(gemmrt_quantize(device, &quantize, NULL, &first));
        call.a = scratch[0];
        call.a_scale = scales;
    }
    gemmrt_plan_options options = {.size = sizeof options, .kernel = kernel};
    assert_ok(gemmrt_gemm(device, &gemm, &options, &call));
    for (size_t i = 0; i < COUNT_OF(scratch); i++) {
        gemmrt_free(device, scratch[i]);
    }
}

static void check_candidate(const gemmrt_linear_desc *desc, gemmrt_linear_args args,
                            const char *name)
{
    int64_t y_bytes = gemmrt_matrix_bytes(&desc->y, desc->m, desc->n, 1);
    args.y = device_alloc(y_bytes);
    run_in_two_calls(desc, &args, name + strlen("composed-"));
    void *expected = host_copy_of(args.y, y_bytes);
    assert_ok(gemmrt_fill(device, args.y, 0xFF, (size_t)y_bytes, NULL));

    gemmrt_plan_options options = {.size = sizeof options, .kernel = name};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_linear(device, desc, &options, &plan));
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = device_alloc((int64_t)args.workspace_bytes);
    assert_ok(gemmrt_execute_linear(plan, &args));
    void *result = host_copy_of(args.y, y_bytes);
    assert_memory_equal(result, expected, y_bytes);
    gemmrt_plan_destroy(plan);
    gemmrt_free(device, args.workspace);
    gemmrt_free(device, args.y);
    free(result);
    free(expected);
}

static void check(const gemmrt_linear_desc *desc)
{
    int64_t scales = gemmrt_scale_bytes(&desc->weight_scale, desc->n, desc->k, 1) / 4;
    const operand inputs[] = {
        uploaded(desc->x, desc->m, desc->k, -2.0F),
        uploaded(desc->weight, desc->n, desc->k, -2.0F),
        uploaded(desc->bias, 1, desc->n, -2.0F),
        uploaded(gemmrt_row_major(GEMMRT_F32, scales), 1, scales, 0.5F),
        uploaded(gemmrt_row_major(GEMMRT_F32, 1), 1,
                 desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE ? 1 : 0, 0.5F),
    };
    gemmrt_linear_args args = gemmrt_make_linear_args(inputs[0].memory, inputs[1].memory, NULL);
    args.bias = inputs[2].memory;
    args.weight_scale = inputs[3].memory;
    args.x_scale = (const void *)inputs[4].memory;
    kernel_names list = {0};
    assert_ok(
        gemmrt_linear_candidates(device, desc, NULL, GEMMRT_SEARCH_KERNELS, collect_names, &list));
    int composed = 0;
    for (int i = 0; i < list.count; i++) {
        if (strncmp(list.names[i], "composed-", strlen("composed-")) == 0) {
            check_candidate(desc, args, list.names[i]);
            composed++;
        }
    }
    assert_true(composed > 0);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        gemmrt_free(device, inputs[i].memory);
    }
}

static gemmrt_linear_desc fp8_layer(int64_t m, int64_t k)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(m, 24, k, GEMMRT_BF16, FP8);
    desc.weight_scale = gemmrt_scale_blocks(128, 128, k);
    desc.x_block_k = 128;
    return desc;
}

TEST(it_has_the_bits_of_quantize_and_gemm)
{
    gemmrt_linear_desc desc = fp8_layer(19, 272);
    desc.bias = gemmrt_row_major(GEMMRT_F32, desc.n);
    check(&desc);
    desc = fp8_layer(1, 131);
    desc.flags = GEMMRT_QUANTIZE_POW2_SCALE;
    desc.max = 224.0F;
    check(&desc);
    desc = fp8_layer(5, 640);
    desc.weight_scale = gemmrt_scale_per_row();
    desc.x_block_k = desc.k;
    check(&desc);
    desc.flags = GEMMRT_QUANTIZE_GIVEN_SCALE;
    desc.x_block_k = 0;
    check(&desc);
    desc = gemmrt_make_linear_desc(5, 24, 192, GEMMRT_F16, GEMMRT_F16);
    check(&desc);
}

TEST(the_steps_share_the_workspace_limit)
{
    const gemmrt_linear_desc desc = fp8_layer(16, 7168);
    gemmrt_plan_options options = {.size = sizeof options,
                                   .kernel = "composed-stream_fp8_16x16_split2"};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_linear(device, &desc, &options, &plan));
    options.workspace_limit = gemmrt_plan_choice(plan)->workspace_bytes;
    gemmrt_plan_destroy(plan);
    assert_ok(gemmrt_plan_linear(device, &desc, &options, &plan));
    gemmrt_plan_destroy(plan);
    options.workspace_limit--;
    assert_fails(gemmrt_plan_linear(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED,
                 "workspace");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_the_bits_of_quantize_and_gemm),
        cmocka_unit_test(the_steps_share_the_workspace_limit),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
