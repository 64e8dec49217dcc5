/* Opening devices, and the core's own memory, streams and timers for a host plugin. */
#include "fixture.h"

#include <string.h>
#include <unistd.h>

TEST(a_device_is_opened_once)
{
    gemmrt_device *again = NULL;
    assert_ok(gemmrt_get_device(runtime, "probe:0", &again));
    assert_ptr_equal(again, device);
    assert_int_equal(probe->open_devices, 1);
    /* The probe leaves its name without an end. */
    assert_int_equal(strlen(gemmrt_device_facts(device)->name), 127);
}

TEST(bad_ids_are_told_from_absent_devices)
{
    const char *malformed[] = {"", ":0", "probe:", "probe:-1", "probe:0x", "probe:99999999999"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        assert_invalid(gemmrt_get_device(runtime, malformed[i], &device), "PLUGIN:INDEX");
    }
    assert_fails(gemmrt_get_device(runtime, "probe:1", &device), GEMMRT_UNAVAILABLE, "probe:0");
    assert_fails(gemmrt_get_device(runtime, "probes", &device), GEMMRT_UNAVAILABLE,
                 "probe is loaded");
    assert_null(device);
    gemmrt_plugin_info info = {.size = sizeof info};
    assert_invalid(gemmrt_describe_plugin(runtime, -1, &info), "no plugin -1");
    assert_invalid(gemmrt_describe_plugin(runtime, 1, &info), "no plugin 1");
}

TEST(a_failed_opening_may_be_tried_again)
{
    assert_ok(create_runtime(PROBE_FILE));
    probe->open_status = GEMMRT_OUT_OF_MEMORY;
    assert_fails(gemmrt_get_device(runtime, NULL, &device), GEMMRT_OUT_OF_MEMORY, "open_device");
    probe->open_status = GEMMRT_OK;
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
}

TEST(only_a_host_device_may_borrow_the_cores_memory)
{
    probe->platform = GEMMRT_PLATFORM_CUDA;
    assert_ok(create_runtime(PROBE_FILE));
    assert_fails(gemmrt_get_device(runtime, "probe", &device), GEMMRT_UNAVAILABLE, "memory");
}

TEST(features_come_from_the_plugin)
{
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    assert_ok(gemmrt_device_features(device, GEMMRT_OP_GEMM, GEMMRT_F16, &supported, &fast));
    assert_int_equal(supported, GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_BATCH);
    assert_int_equal(fast, GEMMRT_FEATURE_BIAS);
    assert_fails(gemmrt_device_features(device, GEMMRT_OP_QUANTIZE, GEMMRT_F16, &supported, &fast),
                 GEMMRT_UNSUPPORTED, "has quantize for f16");
}

TEST(host_memory_is_aligned_filled_and_copied)
{
    void *memory = &memory;
    char text[] = "abcd";
    assert_ok(gemmrt_alloc(device, 0, &memory));
    assert_null(memory);
    assert_fails(gemmrt_alloc(device, SIZE_MAX / 2, &memory), GEMMRT_OUT_OF_MEMORY, "probe:0");
    assert_ok(gemmrt_alloc(device, 4, &memory));
    assert_int_equal((uintptr_t)memory % 256, 0);
    assert_ok(gemmrt_fill(device, memory, '-', 4, NULL));
    assert_ok(gemmrt_copy(device, memory, "xy", 2, GEMMRT_HOST_TO_DEVICE, NULL));
    assert_ok(gemmrt_copy(device, text, memory, 3, GEMMRT_DEVICE_TO_HOST, NULL));
    assert_string_equal(text, "xy-d");
    assert_invalid(gemmrt_copy(device, text, NULL, 1, GEMMRT_DEVICE_TO_HOST, NULL), "source");
    assert_invalid(gemmrt_copy(device, text, memory, 1, (gemmrt_copy_kind)0, NULL), "copy_kind");
    gemmrt_free(device, memory);
}

static gemmrt_status sleep_twice_then_fail(void *runs, gemmrt_stream stream)
{
    assert_non_null(stream);
    usleep(2000);
    return ++*(int *)runs <= 2 ? GEMMRT_OK : GEMMRT_DEVICE_FAULT;
}

TEST(the_host_timer_runs_the_work_each_time)
{
    int runs = 0;
    gemmrt_timer *timer = NULL;
    assert_ok(gemmrt_timer_create(device, sleep_twice_then_fail, &runs, &timer));
    double microseconds = 0.0;
    for (int i = 1; i <= 2; i++) {
        assert_ok(gemmrt_timer_run(timer, &microseconds));
        assert_int_equal(runs, i);
        assert_true(microseconds >= 2000.0 && microseconds < 60e6);
    }
    assert_int_equal(gemmrt_timer_run(timer, &microseconds), GEMMRT_DEVICE_FAULT);
    gemmrt_timer_destroy(timer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_PROBE(a_device_is_opened_once),
        ON_PROBE(bad_ids_are_told_from_absent_devices),
        ON_PROBE(a_failed_opening_may_be_tried_again),
        ON_PROBE(only_a_host_device_may_borrow_the_cores_memory),
        ON_PROBE(features_come_from_the_plugin),
        ON_PROBE(host_memory_is_aligned_filled_and_copied),
        ON_PROBE(the_host_timer_runs_the_work_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
