/* What can be shown of the kernels' speed without the hardware. It prints the counts that
 * docs/cdna3.md gives. */
#include "product.h"

/* One workgroup of a kernel, on a full tile. */
static sim_report run_one_tile(const cdna3_kernel *kernel, convention weights, int64_t steps,
                               gemmrt_dtype output)
{
    int64_t k = steps * CDNA3_STEP_BYTES / (is_fp8(kernel->input) ? 1 : 2);
    gemmrt_gemm_desc desc =
        is_fp8(kernel->input)
            ? block_scaled_desc(kernel->tile_m, kernel->tile_n, k, weights)
            : gemmrt_make_gemm_desc(kernel->tile_m, kernel->tile_n, k, kernel->input, output);
    desc.d.dtype = output;
    if (kernel->family == FAMILY_tiled_kn) {
        desc.b = gemmrt_col_major(kernel->input, desc.n);
    }
    if (kernel->fine_scales) {
        desc.a_scale = desc.b_scale = gemmrt_scale_blocks(1, CDNA3_FINE_K, k);
    }
    product self = product_create(&desc);
    sim_reset();
    product_run(&self, kernel->name);
    sim_report report = *sim_get_report(0);
    product_destroy(&self);
    return report;
}

static void check_main_loop(const cdna3_kernel *kernel, convention weights)
{
    bool streams = kernel->family == FAMILY_stream;
    int steps = streams ? 96 : 36; /* twice a multiple of every depth */
    sim_report report = run_one_tile(kernel, weights, steps, GEMMRT_BF16);
    const sim_counts *loop = &report.hot_loop;
    double mfmas = (double)loop->instructions[SIM_CLASS_MFMA];
    double valu_per_mfma = (double)loop->instructions[SIM_CLASS_VALU] / mfmas;
    double lds_busy = 4.0 * (double)loop->lds_cycles / (double)loop->mfma_cycles;
    double mfmas_per_step =
        (double)report.total.instructions[SIM_CLASS_MFMA] / steps / (streams ? 1 : kernel->waves);
    double barriers = (double)loop->barriers / mfmas * mfmas_per_step;

    /* The last steps issue empty loads, which the epilogue drains. A shorter run has them too. */
    sim_load_lead ends = run_one_tile(kernel, weights, steps / 2, GEMMRT_BF16).hot_loop.wide_loads;
    double mfmas_ahead = (double)(loop->wide_loads.total_mfmas - ends.total_mfmas) /
                         (double)(loop->wide_loads.loads - ends.loads);
    print_message("%-22s %-8s %3u registers, %2u KiB LDS, %.2f VALU/MFMA, LDS busy %3.0f%%, "
                  "%.0f barriers, loads %.2f steps (%.0f MFMAs) ahead\n",
                  kernel->name, weights == SHUFFLED_WEIGHTS ? "shuffled" : "plain",
                  report.launch.vector_registers, report.launch.lds_bytes / 1024, valu_per_mfma,
                  100.0 * lds_busy, barriers, mfmas_ahead / mfmas_per_step, mfmas_ahead);

    assert_true(mfmas > 0.0);
    assert_int_equal(loop->lds_conflict_cycles, 0);
    assert_int_equal(loop->packed_f32_instructions, 0);
    /* The tall direct kernel's step is twice as long as any other's, and it has no registers for a
     * whole one. */
    assert_true(mfmas_ahead >= (mfmas_per_step == 128 ? 56 : mfmas_per_step));
    assert_true(streams || valu_per_mfma <= (kernel->fine_scales ? 8.0 : 2.0));
    if (kernel->family == FAMILY_direct) {
        assert_true(barriers == 1.0);
    }
    if (kernel->tile_n == 256) {
        assert_true(lds_busy <= (kernel->family == FAMILY_direct ? 0.40 : 0.70));
    }
}

static void test_main_loops(void **state)
{
    (void)state;
    for (const cdna3_kernel *kernel = gemm_kernels; kernel->family != FAMILY_general; kernel++) {
        check_main_loop(kernel, PLAIN_WEIGHTS);
        if (is_fp8(kernel->input)) {
            check_main_loop(kernel, SHUFFLED_WEIGHTS);
        }
    }
}

/* The LDS reads and additions with which a streaming kernel's thread ends its share of K. */
static int sum_over_waves(const cdna3_kernel *kernel)
{
    int share = kernel->tile_m * kernel->tile_n / (kernel->waves * CDNA3_WAVE);
    share = share < 2 ? 2 : share;
    return kernel->waves * share * (int)sizeof(float) / CDNA3_CHUNK_BYTES +
           (kernel->waves - 1) * share;
}

/* The count that it returns takes in the sum over waves, and the one that it limits does not. */
static double check_ends(const cdna3_kernel *kernel, gemmrt_dtype output, double most_per_value)
{
    sim_report report = run_one_tile(kernel, PLAIN_WEIGHTS, 12, output);
    bool streams = kernel->family == FAMILY_stream;
    int values = streams ? CDNA3_RUN : kernel->tile_m * kernel->tile_n / kernel->waves / CDNA3_WAVE;
    double instructions = (double)report.epilogue_instructions;
    assert_in_range(report.scalar_waits_before_vector_load, 1, 2);
    assert_int_equal(report.total.narrow_stores, 0);
    assert_int_equal(report.epilogue_scalar_loads, 0);
    assert_true(instructions - (streams ? sum_over_waves(kernel) : 0) <= most_per_value * values);
    return instructions / values;
}

static void test_prologues_and_epilogues(void **state)
{
    (void)state;
    for (const cdna3_kernel *kernel = gemm_kernels; kernel->family != FAMILY_reduce; kernel++) {
        print_message("%-22s epilogue instructions for each value: f16 %.2f, bf16 %.2f, f32 %.2f\n",
                      kernel->name, check_ends(kernel, GEMMRT_F16, 4.0),
                      check_ends(kernel, GEMMRT_BF16, 7.0), check_ends(kernel, GEMMRT_F32, 4.0));
    }
}

static void test_small_m_loads_each_weight_byte_once(void **state)
{
    (void)state;
    const int64_t rows[] = {1, 16, 17, 32};
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        gemmrt_gemm_desc desc =
            block_scaled_desc(rows[i / 2], 80, 1168, i % 2 ? SHUFFLED_WEIGHTS : PLAIN_WEIGHTS);
        product self = product_create(&desc);
        kernel_names list = product_candidates(&self, GEMMRT_SEARCH_BEST);
        for (int j = 0; j < list.count; j++) {
            sim_reset();
            product_run(&self, list.names[j]);
            assert_int_equal(sim_get_traffic(self.b.memory).bytes_loaded, desc.n * desc.k);
        }
        product_destroy(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_main_loops),
        cmocka_unit_test(test_prologues_and_epilogues),
        cmocka_unit_test(test_small_m_loads_each_weight_byte_once),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
