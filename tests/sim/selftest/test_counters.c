/* Counters, chosen workgroups and the order of workgroups. */
#include "harness.h"

#include <sys/resource.h>

enum { LANES = 64, ROW_BYTES = 4 * LANES, ROW_SHIFT = 6 };

/* Lane l reads chunk l / 16 of row l % 16, as an MFMA's operand is read. */
static const sim_counts *read_operand(uint32_t pitch, uint32_t swizzle)
{
    uint32_t addresses[LANES];
    for (uint32_t l = 0; l < LANES; l++) {
        addresses[l] = pitch * (l % 16) + 16 * ((l / 16) ^ (l & swizzle));
    }
    test_launch what = {"wide_lds_read", 1, .threads = LANES};
    return &run_kernel(what, addresses, sizeof addresses, NULL, 0)->total;
}

static void wide_reads_conflict_by_lane_group(void **state)
{
    (void)state;
    assert_int_equal(read_operand(128, 0)->lds_cycles, 4 * 8);
    assert_int_equal(read_operand(128, 0)->lds_conflict_cycles, 3 * 8);
    assert_int_equal(read_operand(144, 0)->lds_cycles, 2 * 8);
    assert_int_equal(read_operand(160, 0)->lds_conflict_cycles, 0);
    assert_int_equal(read_operand(128, 7)->lds_conflict_cycles, 0);
    assert_int_equal(read_operand(128, 7)->lds_cycles, 8);
    assert_int_equal(read_operand(128, 7)->lds_bytes, 16 * LANES);
}

static void narrow_reads_conflict_by_stride(void **state)
{
    (void)state;
    static const int cycles_by_stride[][2] = {{0, 2}, {1, 2}, {2, 4}, {3, 2}, {8, 16}, {32, 64}};
    for (size_t i = 0; i < COUNT_OF(cycles_by_stride); i++) {
        test_launch what = {"narrow_lds_read", 1, LANES, .choice = cycles_by_stride[i][0]};
        assert_int_equal(run_kernel(what, NULL, 0, NULL, 0)->total.lds_cycles,
                         cycles_by_stride[i][1]);
    }
}

static void the_hot_loop_is_the_inner_one(void **state)
{
    (void)state;
    static const uint8_t in[2 * 16 * LANES];
    const uint64_t waves = 4;
    const uint64_t steps = waves * 3 * 10;
    const sim_report *report = run_kernel((test_launch){"nested_loops", 2, 2 * LANES, .choice = 10},
                                          in, sizeof in, NULL, 0);
    const sim_counts *loop = &report->hot_loop;
    assert_string_equal(report->launch.kernel, "nested_loops");
    assert_int_equal(report->waves_run, waves);
    assert_int_equal(report->hot_loop_iterations, steps);
    assert_int_equal(report->total.instructions[SIM_CLASS_MFMA], 3 * steps + 3 * waves);
    assert_int_equal(loop->instructions[SIM_CLASS_MFMA], 3 * steps);
    assert_int_equal(loop->instructions[SIM_CLASS_VALU], 2 * steps);
    assert_int_equal(loop->instructions[SIM_CLASS_SALU], 2 * steps);
    assert_int_equal(loop->instructions[SIM_CLASS_CONTROL], 3 * steps);
    assert_int_equal(loop->instructions[SIM_CLASS_VMEM], steps);
    assert_int_equal(loop->packed_f32_instructions, steps);
    assert_int_equal(loop->barriers, steps);
    assert_int_equal(loop->mfma_cycles, steps * 3 * 16);
    assert_int_equal(loop->bytes_loaded, steps * 16 * LANES);
    assert_int_equal(loop->wide_loads.loads, steps);
    assert_int_equal(loop->wide_loads.min_mfmas, 3);
    assert_int_equal(loop->wide_loads.total_mfmas, 3 * steps);
    assert_int_equal(loop->narrow_loads.loads, 0);
}

TEST(both_ends_of_a_wave_are_counted)
{
    static const uint32_t in[LANES];
    const sim_report *report =
        run_kernel((test_launch){"both_ends", 1, .threads = LANES}, in, sizeof in, NULL, 0);
    assert_int_equal(report->scalar_waits_before_vector_load, 3);
    assert_int_equal(report->epilogue_instructions, 6);
    assert_int_equal(report->epilogue_scalar_loads, 1);
    assert_int_equal(report->total.narrow_stores, 1);
}

static void every_width_moves_its_bytes(void **state)
{
    (void)state;
    uint8_t in[31 * LANES];
    uint8_t out[sizeof in];
    for (size_t i = 0; i < sizeof in; i++) {
        in[i] = (uint8_t)next_random();
    }
    test_launch what = {"copy_every_width", 1, .threads = LANES};
    const sim_counts *total = &run_kernel(what, in, sizeof in, out, sizeof out)->total;
    assert_memory_equal(out, in, sizeof in);
    assert_int_equal(total->bytes_stored, sizeof in);
    assert_int_equal(total->lds_bytes, 2 * sizeof in);
    assert_int_equal(total->wide_loads.loads, 1);
    assert_int_equal(total->narrow_loads.loads, 4);
}

static bool only_this_one(const sim_launch *what, uint64_t workgroup, void *user)
{
    (void)what;
    return workgroup == *(const uint64_t *)user;
}

static void choose_workgroup(uint64_t *chosen)
{
    sim_settings settings = sim_get_settings();
    settings.filter = only_this_one;
    settings.filter_user = chosen;
    sim_set_settings(&settings);
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void one_workgroup_of_a_huge_grid_costs_little(void **state)
{
    (void)state;
    const size_t size = 6ULL << 30;
    static uint64_t chosen = 5000;
    const size_t offset = chosen << 20;
    long before = peak_kibibytes();
    uint8_t *in = upload(NULL, size);
    uint8_t *out = upload(NULL, size);
    assert_int_equal(hipMemsetAsync(in, 0x5A, size, NULL), hipSuccess);
    assert_int_equal(hipMemsetAsync(in + offset + 1, 7, 1, NULL), hipSuccess);
    choose_workgroup(&chosen);
    assert_int_equal(launch((test_launch){"copy_rows", 6144, LANES, .choice = 18}, in, out), 0);

    uint32_t row[LANES];
    uint8_t written[2];
    download(row, out + offset, sizeof row);
    assert_int_equal(row[0], 0x5A5A075A);
    assert_int_equal(row[LANES - 1], 0x5A5A5A5A);
    assert_int_equal(sim_get_report(0)->workgroups_run, 1);
    assert_int_equal(sim_written_bytes(out + offset - 4096, 8192, NULL), ROW_BYTES);
    assert_int_equal(sim_written_bytes(out + offset - 1, 2, written), 1);
    assert_true(!written[0] && written[1]);
    assert_int_equal(sim_get_traffic(in).bytes_loaded, ROW_BYTES);
    assert_int_equal(sim_get_traffic(in).bytes_stored, 0);
    assert_int_equal(sim_get_traffic(out + size - 1).bytes_stored, ROW_BYTES);
    assert_true(peak_kibibytes() - before < 200 << 10);
    hipFree(in);
    hipFree(out);
}

static void undefined_results_can_be_dropped(void **state)
{
    (void)state;
    const size_t size = (size_t)4 * ROW_BYTES;
    uint8_t *partial = upload(NULL, size);
    uint8_t *copied = upload(NULL, size);
    uint8_t *out = upload(NULL, size);
    hipMemsetAsync(partial + ROW_BYTES, 1, ROW_BYTES, NULL);
    hipMemsetAsync(copied, 2, size, NULL);
    hipMemcpy(copied, partial, size, hipMemcpyDeviceToDevice);
    sim_settings settings = sim_get_settings();
    settings.drop_undefined_stores = true;
    sim_set_settings(&settings);
    launch((test_launch){"copy_rows", 4, LANES, .choice = ROW_SHIFT}, copied, out);
    assert_int_equal(hipDeviceSynchronize(), hipSuccess);
    assert_int_equal(sim_written_bytes(out, size, NULL), ROW_BYTES);
    assert_int_equal(sim_written_bytes(out + ROW_BYTES, ROW_BYTES, NULL), ROW_BYTES);
    hipFree(partial);
    hipFree(copied);
    hipFree(out);
}

static void the_seed_shuffles_workgroups(void **state)
{
    (void)state;
    enum { GROUPS = 100 };
    static const uint64_t seeds[] = {1, 1, 2};
    uint32_t orders[COUNT_OF(seeds)][GROUPS];
    for (size_t run = 0; run < COUNT_OF(seeds); run++) {
        sim_settings settings = sim_get_settings();
        settings.seed = seeds[run];
        sim_set_settings(&settings);
        uint32_t zero = 0;
        run_kernel((test_launch){"list_order", GROUPS, .threads = 1}, &zero, sizeof zero,
                   orders[run], sizeof orders[run]);
        int runs[GROUPS] = {0};
        int ascents = 0;
        for (int i = 0; i < GROUPS; i++) {
            assert_in_range(orders[run][i], 0, GROUPS - 1);
            assert_int_equal(runs[orders[run][i]]++, 0);
            ascents += i > 0 && orders[run][i] > orders[run][i - 1];
        }
        assert_in_range(ascents, GROUPS / 4, 3 * GROUPS / 4);
    }
    assert_memory_equal(orders[0], orders[1], sizeof *orders);
    assert_memory_not_equal(orders[0], orders[2], sizeof *orders);
}

static void only_recent_reports_are_kept(void **state)
{
    (void)state;
    for (unsigned groups = 1; groups <= SIM_REPORTS_KEPT + 1; groups++) {
        launch((test_launch){"narrow_lds_read", groups, .threads = LANES}, NULL, NULL);
    }
    assert_null(sim_get_report(0));
    assert_int_equal(sim_get_report(1)->launch.grid[0], 2);
    assert_null(sim_get_report(sim_launch_count()));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(wide_reads_conflict_by_lane_group),
        SIM_TEST(narrow_reads_conflict_by_stride),
        SIM_TEST(the_hot_loop_is_the_inner_one),
        SIM_TEST(both_ends_of_a_wave_are_counted),
        SIM_TEST(every_width_moves_its_bytes),
        SIM_TEST(one_workgroup_of_a_huge_grid_costs_little),
        SIM_TEST(undefined_results_can_be_dropped),
        SIM_TEST(the_seed_shuffles_workgroups),
        SIM_TEST(only_recent_reports_are_kept),
    };
    return RUN_SIM_TESTS(tests);
}
