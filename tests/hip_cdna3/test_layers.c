/* What can be shown of the speed of linear and moe without the hardware. It prints the counts that
 * docs/cdna3-layers.md gives. Their results are the conformance suite's to check. */
#include "harness.h"

#include "hip_cdna3/linear/config.h"

#include <stdio.h>
#include <stdlib.h>

static const projection_format formats[] = {
#define FORMAT_ROW(name, input, weight, group, decode)                                             \
    {GEMMRT_##input, GEMMRT_##weight, group, decode},
    CDNA3_PROJECTION_FORMATS(FORMAT_ROW)};

static void *buffers[16];
static size_t buffer_count;

/* This byte makes ordinary numbers in every dtype. */
static void *filled(int64_t bytes)
{
    void *memory = buffers[buffer_count++] = device_alloc(bytes);
    assert_ok(gemmrt_fill(device, memory, 0x38, (size_t)bytes, NULL));
    return memory;
}

static void free_buffers(void)
{
    while (buffer_count > 0) {
        gemmrt_free(device, buffers[--buffer_count]);
    }
}

static bool widens(const projection_format *format)
{
    return format->input != format->weight;
}

static gemmrt_dtype x_dtype(const projection_format *format)
{
    return is_fp8(format->input) ? GEMMRT_BF16 : format->input;
}

static uint32_t flags_of(const projection_format *format)
{
    return widens(format) ? GEMMRT_WIDEN_WEIGHTS : 0;
}

/* Lays out `experts` matrices as their checkpoints have them, or shuffled. */
static void describe(const projection_format *format, bool shuffled, int64_t n, int64_t k,
                     gemmrt_matrix *weight, gemmrt_scale *scale)
{
    *weight = shuffled ? gemmrt_shuffled(FP8, k) : gemmrt_row_major(format->weight, k);
    weight->stride_batch = round_up(n, SHUFFLE_TILE) * k;
    if (dtype_bits(format->weight) == 16) {
        return;
    }
    *scale = gemmrt_scale_blocks(is_fp8(format->weight) ? format->group : 1, format->group, k);
    scale->stride_batch = n * scale->stride_mn;
    if (format->group == CDNA3_FINE_K) {
        scale->dtype = format->weight == GEMMRT_INT4 ? GEMMRT_BF16 : GEMMRT_E8M0;
    }
}

static gemmrt_linear_desc linear_desc(const projection_format *format, bool shuffled, int64_t m,
                                      int64_t n, int64_t k)
{
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(m, n, k, x_dtype(format), format->weight);
    desc.flags = flags_of(format);
    describe(format, shuffled, n, k, &desc.weight, &desc.weight_scale);
    return desc;
}

static gemmrt_linear_args run_linear(const gemmrt_linear_desc *desc, const char *kernel)
{
    gemmrt_plan_options options = {sizeof options, GEMMRT_PLAN_NO_WORKSPACE, .kernel = kernel};
    const void *x = filled(gemmrt_matrix_bytes(&desc->x, desc->m, desc->k, 1));
    const void *weight = filled(gemmrt_matrix_bytes(&desc->weight, desc->n, desc->k, 1));
    void *y = buffers[buffer_count++] = device_alloc(2 * desc->m * desc->n);
    gemmrt_linear_args args = gemmrt_make_linear_args(x, weight, y);
    args.weight_scale = filled(gemmrt_scale_bytes(&desc->weight_scale, desc->n, desc->k, 1));
    sim_reset();
    assert_ok(gemmrt_linear(device, desc, &options, &args));
    assert_ok(gemmrt_stream_wait(device, NULL));
    return args;
}

static gemmrt_moe_desc moe_desc(const projection_format *format, bool shuffled, int64_t tokens,
                                int64_t hidden, int64_t intermediate, int64_t experts)
{
    gemmrt_moe_desc desc = gemmrt_make_moe_desc(tokens, hidden, intermediate, experts, 1,
                                                x_dtype(format), format->weight);
    desc.flags = flags_of(format);
    describe(format, shuffled, 2 * intermediate, hidden, &desc.w13, &desc.w13_scale);
    describe(format, shuffled, hidden, intermediate, &desc.w2, &desc.w2_scale);
    return desc;
}

static gemmrt_moe_args run_moe(const gemmrt_moe_desc *desc, const int32_t *ids, const char *kernels)
{
    int64_t hidden = desc->hidden;
    int64_t inner = desc->intermediate;
    int64_t experts = desc->experts;
    gemmrt_plan_options options = {.size = sizeof options, .kernel = kernels};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_moe(device, desc, &options, &plan));
    gemmrt_moe_args args = gemmrt_make_moe_args(NULL, NULL, NULL, NULL, NULL, NULL);
    args.x = filled(2 * desc->tokens * hidden);
    args.y = filled(2 * desc->tokens * hidden);
    args.w13 = filled(gemmrt_matrix_bytes(&desc->w13, 2 * inner, hidden, experts));
    args.w2 = filled(gemmrt_matrix_bytes(&desc->w2, hidden, inner, experts));
    args.w13_scale = filled(gemmrt_scale_bytes(&desc->w13_scale, 2 * inner, hidden, experts));
    args.w2_scale = filled(gemmrt_scale_bytes(&desc->w2_scale, hidden, inner, experts));
    args.topk_weights = filled(4 * desc->tokens);
    args.topk_ids = buffers[buffer_count++] = device_copy_of(ids, 4 * desc->tokens);
    args.workspace_bytes = gemmrt_plan_choice(plan)->workspace_bytes;
    args.workspace = filled((int64_t)args.workspace_bytes);
    sim_reset();
    assert_ok(gemmrt_execute_moe(plan, &args));
    assert_ok(gemmrt_stream_wait(device, NULL));
    gemmrt_plan_destroy(plan);
    return args;
}

static bool in_linear(const cdna3_kernel *kernel)
{
    return kernel->family == PROJECTION_fused || widens(format_of_kernel(kernel));
}

/* One full tile of a linear layer, or else the first projection of an MoE layer. */
static sim_report run_one_tile(const cdna3_kernel *kernel, bool shuffled)
{
    const int64_t steps = 4;
    static const int32_t first_expert[128];
    const projection_format *format = format_of_kernel(kernel);
    int64_t k = steps * CDNA3_STEP_K * (kernel->family == PROJECTION_wide ? 1 : kernel->waves);
    if (in_linear(kernel)) {
        gemmrt_linear_desc desc = linear_desc(format, shuffled, kernel->tile_m, kernel->tile_n, k);
        run_linear(&desc, kernel->name);
    } else {
        char pair[64];
        (void)snprintf(pair, sizeof pair, "%s+%s", kernel->name, kernel->name);
        gemmrt_moe_desc desc =
            moe_desc(format, shuffled, kernel->tile_m, k, max(kernel->tile_n / 2, 64), 1);
        run_moe(&desc, first_expert, pair);
    }
    free_buffers();
    return *sim_get_report(in_linear(kernel) ? 0 : 1);
}

/* The VALU instructions that a compute unit can issue while it gets its share of a KiB from memory:
 * 304 units at 2.1 GHz, and 4 TB/s. */
#define VALU_PER_KIB 163.0

static void check_main_loop(const cdna3_kernel *kernel, bool shuffled)
{
    const projection_format *format = format_of_kernel(kernel);
    sim_report report = run_one_tile(kernel, shuffled);
    const sim_counts *loop = &report.hot_loop;
    double mfmas = (double)loop->instructions[SIM_CLASS_MFMA];
    double valu = (double)loop->instructions[SIM_CLASS_VALU];
    double kib = mfmas * (double)dtype_bits(format->weight) /
                 (double)(kernel->tile_m * dtype_bytes(format->input));
    double lds_busy = 4.0 * (double)loop->lds_cycles / (double)loop->mfma_cycles;
    if (!shuffled) {
        print_message(
            "%-24s %3u registers, %2u KiB LDS, %2d waves, %5.2f VALU/MFMA, %3.0f VALU/KiB, "
            "LDS busy %3.0f%%\n",
            kernel->name, report.launch.vector_registers, report.launch.lds_bytes / 1024,
            kernel->waves * kernel->residents, valu / mfmas, valu / kib, 100.0 * lds_busy);
    }
    assert_string_equal(report.kernel, kernel->name);
    assert_true(mfmas > 0.0);
    /* One for each of the argument's first two parts, and one for a routed tile's entry. */
    assert_in_range(report.scalar_waits_before_vector_load, 1, in_linear(kernel) ? 2 : 3);
    assert_int_equal(loop->lds_conflict_cycles, 0);
    assert_int_equal(loop->packed_f32_instructions, 0);
    if (kernel->tile_m <= 32 && kernel->family != PROJECTION_fused) {
        assert_true(valu / kib <= VALU_PER_KIB);
    }
    if (kernel->tile_m == 128) {
        assert_true(valu / mfmas <= 2.0 && lds_busy <= 0.7);
    }
}

TEST(main_loops)
{
    for (const cdna3_kernel *kernel = projection_kernels; kernel->family != PROJECTION_general;
         kernel++) {
        check_main_loop(kernel, false);
        if (is_fp8(format_of_kernel(kernel)->weight)) {
            check_main_loop(kernel, true);
        }
    }
}

/* Calls check(format, shuffled) for each way in which weights can lie. */
static void for_each_layout(void (*check)(const projection_format *, bool))
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        check(&formats[i], false);
        if (is_fp8(formats[i].weight)) {
            check(&formats[i], true);
        }
    }
}

static void check_small_linear(const projection_format *format, bool shuffled)
{
    const int64_t rows[] = {1, 17, 32};
    for (size_t i = 0; i < COUNT_OF(rows) && dtype_bits(format->weight) < 16; i++) {
        gemmrt_linear_desc desc = linear_desc(format, shuffled, rows[i], 40, 288);
        kernel_names list = {0};
        assert_ok(gemmrt_linear_candidates(device, &desc, NULL, GEMMRT_SEARCH_BEST, collect_names,
                                           &list));
        assert_true(list.count > 0);
        for (int j = 0; j < list.count; j++) {
            gemmrt_linear_args args = run_linear(&desc, list.names[j]);
            assert_int_equal(sim_launch_count(), 1);
            assert_int_equal(sim_get_traffic(args.weight).bytes_loaded,
                             desc.n * desc.k * dtype_bits(format->weight) / 8);
            free_buffers();
        }
    }
}

TEST(small_m_is_one_launch_that_loads_each_weight_byte_once)
{
    for_each_layout(check_small_linear);
}

static void check_small_moe(const projection_format *format, bool shuffled)
{
    enum { EXPERTS = 6, CHOSEN = 2, HIDDEN = 160, INNER = 96 };
    const int32_t ids[] = {4, 1, 4, -1, EXPERTS, 4, 1};
    gemmrt_moe_desc desc = moe_desc(format, shuffled, COUNT_OF(ids), HIDDEN, INNER, EXPERTS);
    kernel_names list = {0};
    assert_ok(gemmrt_moe_candidates(device, &desc, NULL, GEMMRT_SEARCH_BEST, collect_names, &list));
    assert_true(list.count > 0);
    for (int i = 0; i < list.count; i++) {
        gemmrt_moe_args args = run_moe(&desc, ids, list.names[i]);
        bool quantizes_apart = is_fp8(format->input) && strncmp(list.names[i], "wide", 4) != 0;
        int64_t bytes = dtype_bits(format->weight) * CHOSEN * HIDDEN * INNER / 8;
        assert_int_equal(sim_launch_count(), quantizes_apart ? 5 : 4);
        assert_int_equal(sim_get_traffic(args.w13).bytes_loaded, 2 * bytes);
        assert_int_equal(sim_get_traffic(args.w2).bytes_loaded, bytes);
        free_buffers();
    }
}

TEST(moe_loads_the_chosen_experts_once_and_no_others)
{
    for_each_layout(check_small_moe);
}

TEST(moe_keeps_up_to_32_tokens_of_an_expert_in_one_tile)
{
    enum { TOKENS = 32, HIDDEN = 1024, INNER = 32 };
    static const int32_t ids[TOKENS];
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        gemmrt_moe_desc desc = moe_desc(&formats[i], false, TOKENS, HIDDEN, INNER, 8);
        gemmrt_moe_args args = run_moe(&desc, ids, NULL);
        assert_int_equal(sim_get_traffic(args.w13).bytes_loaded,
                         dtype_bits(formats[i].weight) * 2 * INNER * HIDDEN / 8);
        free_buffers();
    }
}

/* The general kernel would give other bits than fewer tokens get. */
TEST(batch_invariance_refuses_an_x_that_the_fast_kernels_cannot_reach)
{
    gemmrt_moe_desc desc = moe_desc(&formats[0], false, GEMMRT_MOE_MAX_TOKENS, 16384, 32, 2);
    gemmrt_plan_options options = {.size = sizeof options};
    gemmrt_plan *plan = NULL;
    assert_ok(gemmrt_plan_moe(device, &desc, &options, &plan));
    assert_true(gemmrt_plan_choice(plan)->flags & GEMMRT_CANDIDATE_GENERAL);
    gemmrt_plan_destroy(plan);
    options.flags = GEMMRT_PLAN_BATCH_INVARIANT;
    assert_fails(gemmrt_plan_moe(device, &desc, &options, &plan), GEMMRT_UNSUPPORTED, "2 GiB");
}

/* Enough tiles for the XCDs to take them in patches, which the conformance suite's sizes lack. */
TEST(every_tile_runs_once)
{
    const cdna3_kernel *kernel = &projection_kernels[PROJECTION_wide_int4_f16_32x128];
    gemmrt_linear_desc desc = linear_desc(format_of_kernel(kernel), false, 32 * 2049 + 5, 8, 32);
    gemmrt_linear_args args = run_linear(&desc, kernel->name);
    size_t bytes = (size_t)(2 * desc.m * desc.n);
    assert_int_equal(sim_written_bytes(args.y, bytes, NULL), bytes);
    assert_int_equal(sim_get_traffic(args.y).bytes_stored, bytes);
    free_buffers();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(main_loops),
        cmocka_unit_test(small_m_is_one_launch_that_loads_each_weight_byte_once),
        cmocka_unit_test(moe_loads_the_chosen_experts_once_and_no_others),
        cmocka_unit_test(moe_keeps_up_to_32_tokens_of_an_expert_in_one_tile),
        cmocka_unit_test(batch_invariance_refuses_an_x_that_the_fast_kernels_cannot_reach),
        cmocka_unit_test(every_tile_runs_once),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
