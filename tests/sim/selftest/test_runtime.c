/* The stand-in behaves as a HIP runtime does, in failure too. */
#include "harness.h"
#include "mistakes.h"

#include <elf.h>

enum { LANES = 64, ROW_BYTES = 4 * LANES };

static void the_device_says_that_it_is_simulated(void **state)
{
    (void)state;
    setenv("GEMMRT_SIM_CUS", "80", 1);
    sim_reset();
    unsetenv("GEMMRT_SIM_CUS");
    char properties[1472];
    int compute_units;
    assert_int_equal(hipGetDevicePropertiesR0600(properties, 0), hipSuccess);
    memcpy(&compute_units, properties + 388, sizeof compute_units);
    assert_string_equal(properties, "simulated gfx942");
    assert_string_equal(properties + 1160, "gfx942:sramecc+:xnack-");
    assert_int_equal(compute_units, 80);
    assert_int_equal(hipGetDevicePropertiesR0600(properties, 1), hipErrorInvalidDevice);
}

static void set_device_count(int count)
{
    sim_settings settings = sim_get_settings();
    settings.device_count = count;
    sim_set_settings(&settings);
}

static void there_may_be_no_device(void **state)
{
    (void)state;
    int count = -1;
    set_device_count(0);
    assert_int_equal(hipInit(0), hipErrorNoDevice);
    assert_int_equal(hipGetDeviceCount(&count), hipErrorNoDevice);
    assert_int_equal(count, 0);
}

static void bad_launches_are_refused(void **state)
{
    (void)state;
    const char *name = "narrow_lds_read";
    int not_a_stream;
    assert_int_equal(launch((test_launch){name, 0, .threads = LANES}, NULL, NULL),
                     hipErrorInvalidConfiguration);
    assert_int_equal(launch((test_launch){name, 1, .threads = 257}, NULL, NULL),
                     hipErrorInvalidConfiguration);
    assert_int_equal(launch((test_launch){name, 1, LANES, .stream = &not_a_stream}, NULL, NULL),
                     hipErrorInvalidHandle);
    set_device_count(2);
    assert_int_equal(hipSetDevice(1), hipSuccess);
    hipError_t on_other_device = launch((test_launch){name, 1, .threads = LANES}, NULL, NULL);
    assert_int_equal(hipSetDevice(0), hipSuccess);
    assert_int_equal(on_other_device, hipErrorInvalidDevice);
    assert_int_equal(sim_launch_count(), 0);
}

static void foreign_code_is_refused(void **state)
{
    (void)state;
    void *module;
    Elf64_Ehdr header;
    memcpy(&header, kernel_image, sizeof header);
    header.e_flags = 0x3F; /* gfx90a */
    assert_int_equal(hipModuleLoadData(&module, &header), hipErrorNoBinaryForGpu);
    assert_int_equal(hipModuleLoadData(&module, "not an ELF file"), hipErrorInvalidImage);
}

static void arguments_may_come_in_one_buffer(void **state)
{
    (void)state;
    uint32_t ones[3 * LANES];
    for (size_t i = 0; i < COUNT_OF(ones); i++) {
        ones[i] = 1;
    }
    void *module;
    void *function;
    assert_int_equal(hipModuleLoadData(&module, kernel_image), hipSuccess);
    assert_int_equal(hipModuleGetFunction(&function, module, "sum"), hipErrorNotFound);
    assert_int_equal(hipModuleGetFunction(&function, module, "sum_and_width"), hipSuccess);
    uint32_t sums[5];
    void *arguments[3] = {upload(ones, sizeof ones), upload(NULL, sizeof sums)};
    size_t size = sizeof arguments;
    void *extra[] = {(void *)1, arguments, (void *)2, &size, (void *)3};
    assert_int_equal(hipModuleLaunchKernel(function, 5, 1, 1, 150, 1, 1, 0, NULL, NULL, extra), 0);
    download(sums, arguments[1], sizeof sums);
    assert_int_equal(sums[4], 150 + 5);
    size = 8;
    assert_int_equal(hipModuleLaunchKernel(function, 5, 1, 1, 150, 1, 1, 0, NULL, NULL, extra),
                     hipErrorInvalidValue);
    hipFree(arguments[0]);
    hipFree(arguments[1]);
    hipModuleUnload(module);
}

static void bad_copies_and_frees_are_refused(void **state)
{
    (void)state;
    uint8_t host[16] = {0};
    uint8_t *device = upload(NULL, 8);
    void *too_big;
    assert_int_equal(hipMemcpy(device, host, 9, hipMemcpyHostToDevice), hipErrorInvalidValue);
    assert_int_equal(hipMemcpy(device, host, 8, hipMemcpyDeviceToHost), hipErrorInvalidValue);
    assert_int_equal(hipMemsetAsync(device + 1, 0, 8, NULL), hipErrorInvalidValue);
    assert_int_equal(sim_written_bytes(device, 8, NULL), 0);
    assert_int_equal(hipMalloc(&too_big, SIZE_MAX), hipErrorOutOfMemory);
    assert_int_equal(hipFree(device + 1), hipErrorInvalidValue);
    assert_int_equal(hipFree(device), hipSuccess);
    assert_int_equal(hipFree(device), hipErrorInvalidValue);
}

static void a_fault_shows_at_the_next_wait_and_stays(void **state)
{
    (void)state;
    test_launch trap = {"never_ends", 1, LANES, .choice = TRAP};
    assert_int_equal(launch(trap, NULL, NULL), hipSuccess);
    assert_int_equal(hipStreamSynchronize(NULL), hipErrorLaunchFailure);
    assert_int_equal(launch(trap, NULL, NULL), hipErrorLaunchFailure);
    sim_reset();
    assert_int_equal(hipStreamSynchronize(NULL), hipSuccess);
}

static void a_graph_runs_only_when_launched(void **state)
{
    (void)state;
    size_t live = sim_live_objects();
    void *in = upload(NULL, ROW_BYTES);
    void *out = upload(NULL, ROW_BYTES);
    void *stream;
    void *graph;
    void *executable;
    assert_int_equal(hipStreamCreateWithFlags(&stream, 1), hipSuccess);
    assert_int_equal(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
    assert_int_equal(launch((test_launch){"copy_rows", 1, LANES, .stream = stream}, in, out), 0);
    assert_int_equal(hipStreamEndCapture(stream, &graph), hipSuccess);
    assert_int_equal(hipGraphInstantiateWithFlags(&executable, graph, 0), hipSuccess);
    assert_int_equal(hipGraphDestroy(graph), hipSuccess);
    assert_int_equal(sim_launch_count(), 0);
    for (int value = 1; value <= 2; value++) {
        uint8_t row[ROW_BYTES];
        hipMemsetAsync(in, value, ROW_BYTES, stream);
        assert_int_equal(hipGraphLaunch(executable, stream), hipSuccess);
        download(row, out, sizeof row);
        assert_int_equal(row[ROW_BYTES - 1], value);
    }
    assert_int_equal(sim_live_objects(), live + 4);
    hipGraphExecDestroy(executable);
    hipStreamDestroy(stream);
    hipFree(in);
    hipFree(out);
    assert_int_equal(sim_live_objects(), live);
}

static void allocating_loading_or_waiting_spoils_a_capture(void **state)
{
    (void)state;
    void *stream;
    void *unused;
    assert_int_equal(hipStreamCreateWithFlags(&stream, 0), hipSuccess);
    for (int call = 0; call < 3; call++) {
        assert_int_equal(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal), 0);
        assert_int_equal(call == 0   ? hipMalloc(&unused, 1)
                         : call == 1 ? hipModuleLoadData(&unused, kernel_image)
                                     : hipStreamSynchronize(stream),
                         hipErrorStreamCaptureUnsupported);
        assert_int_equal(hipStreamEndCapture(stream, &unused), hipErrorStreamCaptureInvalidated);
    }
    hipStreamDestroy(stream);
}

static void events_need_recording(void **state)
{
    (void)state;
    void *events[2];
    float milliseconds = -1;
    assert_int_equal(hipEventCreate(&events[0]) | hipEventCreate(&events[1]), hipSuccess);
    assert_int_equal(hipEventRecord(events[0], NULL), hipSuccess);
    assert_int_equal(hipEventElapsedTime(&milliseconds, events[0], events[1]),
                     hipErrorInvalidHandle);
    assert_int_equal(hipEventRecord(events[1], NULL), hipSuccess);
    assert_int_equal(hipEventElapsedTime(&milliseconds, events[0], events[1]), hipSuccess);
    assert_true(milliseconds >= 0);
    assert_int_equal(hipEventDestroy(events[0]) | hipEventDestroy(events[1]), hipSuccess);
}

static void an_injected_error_comes_once(void **state)
{
    (void)state;
    void *none;
    setenv("GEMMRT_SIM_FAIL", "hipMalloc:1:2", 1);
    sim_reset();
    unsetenv("GEMMRT_SIM_FAIL");
    assert_int_equal(hipInit(0), hipSuccess);
    assert_int_equal(hipMalloc(&none, 0), hipSuccess);
    assert_true(sim_error_pending());
    assert_int_equal(hipMalloc(&none, 0), hipErrorOutOfMemory);
    assert_false(sim_error_pending());
    assert_int_equal(hipMalloc(&none, 0), hipSuccess);
    assert_int_equal(hipGetLastError(), hipErrorOutOfMemory);
    assert_int_equal(hipGetLastError(), hipSuccess);

    sim_inject_error(NULL, 1, hipErrorInsufficientDriver);
    assert_int_equal(hipMalloc(&none, 0), hipSuccess);
    assert_int_equal(hipInit(0), hipErrorInsufficientDriver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(the_device_says_that_it_is_simulated),
        SIM_TEST(there_may_be_no_device),
        SIM_TEST(bad_launches_are_refused),
        SIM_TEST(foreign_code_is_refused),
        SIM_TEST(arguments_may_come_in_one_buffer),
        SIM_TEST(bad_copies_and_frees_are_refused),
        SIM_TEST(a_fault_shows_at_the_next_wait_and_stays),
        SIM_TEST(a_graph_runs_only_when_launched),
        SIM_TEST(allocating_loading_or_waiting_spoils_a_capture),
        SIM_TEST(events_need_recording),
        SIM_TEST(an_injected_error_comes_once),
    };
    return RUN_SIM_TESTS(tests);
}
