/* A CUDA plugin on the mock driver: what it reports when the driver is old or fails, and what it
 * launches. A plugin starts the driver once, so each test has a process of its own. */
#include "common/integer_math.h"
#include "mock_cuda.h"
#include "steps.h"

static const char *plugin_name;

static bool is_hopper(void)
{
    return strcmp(plugin_name, "cuda_hopper") == 0;
}

static void assert_no_device(const char *reason)
{
    gemmrt_runtime *runtime = create_runtime();
    gemmrt_device *device = NULL;
    assert_fails(gemmrt_get_device(runtime, plugin_name, &device), GEMMRT_UNAVAILABLE, reason);
    gemmrt_runtime_destroy(runtime);
    assert_int_equal(mock_cuda_live_objects(), 0);
}

static void an_old_driver_is_named(void)
{
    mock_cuda.driver_version = 11080;
    assert_no_device("CUDA 11.8");
}

static void a_missing_function_is_named(void)
{
    mock_cuda.missing_function = "cuTensorMapEncodeTiled";
    assert_no_device("cuTensorMapEncodeTiled");
}

static void a_driver_without_a_gpu_says_so(void)
{
    mock_cuda.device_count = 0;
    assert_no_device("CUDA_ERROR_NO_DEVICE");
}

static void creating_a_runtime_starts_no_driver(void)
{
    mock_cuda_fail("cuInit", 0, CUDA_ERROR_UNKNOWN);
    gemmrt_runtime_destroy(create_runtime());
    assert_true(mock_cuda_failure_is_pending());
    assert_no_device("did not start");
}

static void another_architecture_falls_to_cublaslt(void)
{
    mock_cuda.compute_capability = 80;
    if (is_hopper()) {
        assert_no_device("sm_80");
        return;
    }
    gemmrt_runtime *runtime = create_runtime();
    gemmrt_device *device = NULL;
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    assert_ok(gemmrt_get_device(runtime, NULL, &device));
    assert_string_equal(gemmrt_device_facts(device)->id, "cublaslt:0");
    assert_ok(gemmrt_device_features(device, GEMMRT_OP_GEMM, GEMMRT_BF16, &supported, &fast));
    assert_fails(
        gemmrt_device_features(device, GEMMRT_OP_GEMM, GEMMRT_F8_E4M3FN, &supported, &fast),
        GEMMRT_UNSUPPORTED, "");
    gemmrt_runtime_destroy(runtime);
}

static void describing_a_device_opens_nothing(void)
{
    gemmrt_runtime *runtime = create_runtime();
    gemmrt_device_info info = {.size = sizeof info};
    assert_ok(gemmrt_describe_device(runtime, plugin_name, &info));
    assert_int_equal(mock_cuda_live_objects(), 0);
    assert_string_equal(info.architecture, "sm_90");
    assert_int_equal(info.compute_units, 132);
    assert_int_equal(info.last_cache_bytes, 50 << 20);
    /* An H100's rated peaks. */
    assert_in_range(info.peak_f16_tflops, 985, 995);
    assert_in_range(info.peak_fp8_tflops, 1970, 1990);
    assert_in_range(info.peak_gb_per_second, 3340, 3360);
    gemmrt_runtime_destroy(runtime);
}

/* ---- A failure at each driver call ---------------------------------------------------------- */

enum { SIDE = 16, MATRIX_BYTES = SIDE * SIDE * 2 };

typedef struct session {
    gemmrt_device *device;
    gemmrt_stream stream;
    void *memory;
    gemmrt_plan *plan;
    gemmrt_timer *timer;
} session;

static gemmrt_status multiply(void *context, gemmrt_stream stream)
{
    const session *open = context;
    char *memory = open->memory;
    gemmrt_gemm_args args = gemmrt_make_gemm_args(memory, memory, memory + MATRIX_BYTES);
    args.stream = stream;
    return gemmrt_execute_gemm(open->plan, &args);
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        gemmrt_status tried = (call);                                                              \
        if (tried != GEMMRT_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static gemmrt_status use_every_slot(session *open)
{
    static char host[MATRIX_BYTES];
    const gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(SIDE, SIDE, SIDE, GEMMRT_F16, GEMMRT_F16);
    const gemmrt_plan_options options = {.size = sizeof options, .flags = GEMMRT_PLAN_NO_WORKSPACE};
    double microseconds = 0;
    TRY(gemmrt_stream_create(open->device, &open->stream));
    TRY(gemmrt_alloc(open->device, 2 * sizeof host, &open->memory));
    TRY(gemmrt_fill(open->device, open->memory, 0, 2 * sizeof host, open->stream));
    TRY(gemmrt_copy(open->device, open->memory, host, sizeof host, GEMMRT_HOST_TO_DEVICE,
                    open->stream));
    TRY(gemmrt_plan_gemm(open->device, &desc, &options, &open->plan));
    TRY(multiply(open, open->stream));
    TRY(gemmrt_stream_wait(open->device, open->stream));
    TRY(gemmrt_copy(open->device, host, open->memory, sizeof host, GEMMRT_DEVICE_TO_HOST,
                    open->stream));
    TRY(gemmrt_timer_create(open->device, multiply, open, &open->timer));
    return gemmrt_timer_run(open->timer, &microseconds);
}

static void sweep_failures_in_use(CUresult error, gemmrt_status expected, const char *name)
{
    gemmrt_runtime *runtime = create_runtime();
    gemmrt_device *device = NULL;
    assert_ok(gemmrt_get_device(runtime, plugin_name, &device));
    int objects = mock_cuda_live_objects();
    int successes = 0;
    for (bool injected = true; injected; successes++) {
        session open = {.device = device};
        mock_cuda_fail(NULL, successes, error);
        gemmrt_status status = use_every_slot(&open);
        injected = !mock_cuda_failure_is_pending();
        assert_fails(status, injected ? expected : GEMMRT_OK, "");
        if (injected) {
            assert_mentions(gemmrt_last_error(), name);
        }
        gemmrt_timer_destroy(open.timer);
        gemmrt_plan_destroy(open.plan);
        gemmrt_free(device, open.memory);
        gemmrt_stream_destroy(device, open.stream);
        assert_int_equal(mock_cuda_live_objects(), objects);
        assert_null(mock_cuda_current_context());
    }
    assert_true(successes > 15);
    gemmrt_runtime_destroy(runtime);
    assert_int_equal(mock_cuda_live_objects(), 0);
}

static void running_out_of_memory_leaks_nothing(void)
{
    sweep_failures_in_use(CUDA_ERROR_OUT_OF_MEMORY, GEMMRT_OUT_OF_MEMORY, "OUT_OF_MEMORY");
}

static void a_failed_launch_is_a_device_fault(void)
{
    sweep_failures_in_use(CUDA_ERROR_LAUNCH_FAILED, GEMMRT_DEVICE_FAULT, "LAUNCH_FAILED");
}

static void a_failed_opening_leaks_nothing_and_can_be_repeated(void)
{
    bool injected = true;
    /* Later calls repeat for each kernel, so they are sampled. */
    for (int successes = 0; injected; successes += 1 + (successes / 24)) {
        gemmrt_runtime *runtime = create_runtime();
        gemmrt_device_info info = {.size = sizeof info};
        gemmrt_device *device = NULL;
        assert_ok(gemmrt_describe_device(runtime, plugin_name, &info));
        mock_cuda_fail(NULL, successes, CUDA_ERROR_OUT_OF_MEMORY);
        gemmrt_status status = gemmrt_get_device(runtime, plugin_name, &device);
        injected = !mock_cuda_failure_is_pending();
        mock_cuda_fail(NULL, 0, CUDA_SUCCESS);
        assert_fails(status, injected ? GEMMRT_OUT_OF_MEMORY : GEMMRT_OK, "");
        assert_true(!injected || mock_cuda_live_objects() == 0);
        assert_ok(gemmrt_get_device(runtime, plugin_name, &device));
        gemmrt_runtime_destroy(runtime);
        assert_int_equal(mock_cuda_live_objects(), 0);
        assert_null(mock_cuda_current_context());
    }
}

/* ---- What cuda_hopper launches -------------------------------------------------------------- */

static unsigned long most_ctas;
static int launches;
static int dependent_launches;
static CUcontext launch_context;

static void observe(const mock_cuda_launch *launch, void **arguments)
{
    (void)arguments;
    assert_true(launch->captured);
    launches++;
    dependent_launches += launch->dependent;
    most_ctas = launch->ctas > most_ctas ? launch->ctas : most_ctas;
    launch_context = launch->context;
}

static gemmrt_status enqueue_step(void *context, gemmrt_stream stream)
{
    return step_enqueue(context, stream);
}

static void check_launches(step *planned)
{
    gemmrt_timer *graph = NULL;
    most_ctas = 0;
    launches = dependent_launches = 0;
    assert_ok(gemmrt_timer_create(planned->bench->device, enqueue_step, planned, &graph));
    gemmrt_timer_destroy(graph);
    int32_t budget = planned->options.compute_units;
    assert_in_range(most_ctas, 1, budget != 0 ? budget : INT32_MAX);
    assert_in_range(launches, 1, 5);
    /* A linear layer's first launch may be a plain one. */
    assert_in_range(launches - dependent_launches, 0, planned->operation == GEMMRT_OP_LINEAR);
}

static void launches_are_dependent_and_within_the_budget(void)
{
    const int32_t budgets[] = {0, 1, 2, 7, 64, 131};
    bench gpu;
    assert_true(bench_open(&gpu, create_runtime(), plugin_name));
    mock_cuda_observe(observe);
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        for_each_step(&gpu, budgets[i], check_launches);
    }
    bench_close(&gpu);
}

static void each_gpu_launches_in_its_own_context(void)
{
    const char *const ids[] = {"cuda_hopper:0", "cuda_hopper:1"};
    CUcontext contexts[2];
    mock_cuda.device_count = 2;
    mock_cuda_observe(observe);
    for (int i = 0; i < 2; i++) {
        bench gpu;
        assert_true(bench_open(&gpu, create_runtime(), ids[i]));
        for_each_step(&gpu, 0, check_launches);
        contexts[i] = launch_context;
        bench_close(&gpu);
    }
    assert_ptr_not_equal(contexts[0], contexts[1]);
    assert_null(mock_cuda_current_context());
}

static void in_child(void **state)
{
    assert_int_equal(run_in_child((void (*)(void))*state), 0);
}

#define CHILD_TEST(body) {.name = #body, .test_func = in_child, .initial_state = (void *)(body)}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CHILD_TEST(an_old_driver_is_named),
        CHILD_TEST(a_missing_function_is_named),
        CHILD_TEST(a_driver_without_a_gpu_says_so),
        CHILD_TEST(creating_a_runtime_starts_no_driver),
        CHILD_TEST(another_architecture_falls_to_cublaslt),
        CHILD_TEST(describing_a_device_opens_nothing),
        CHILD_TEST(running_out_of_memory_leaks_nothing),
        CHILD_TEST(a_failed_launch_is_a_device_fault),
        CHILD_TEST(a_failed_opening_leaks_nothing_and_can_be_repeated),
    };
    const struct CMUnitTest launch_tests[] = {
        CHILD_TEST(launches_are_dependent_and_within_the_budget),
        CHILD_TEST(each_gpu_launches_in_its_own_context),
    };
    plugin_name = argc > 1 ? argv[1] : "cuda_hopper";
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (is_hopper()) {
        failures += cmocka_run_group_tests(launch_tests, NULL, NULL);
    }
    return failures != 0;
}
