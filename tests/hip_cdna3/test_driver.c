/* The plugin's use of the HIP runtime: devices, contexts, capture, threads and errors. */
#include "product.h"

#include "hip_common/hip_api.h"

#include <pthread.h>
#include <stdio.h>

hip_error hipGetDevice(int *ordinal);
hip_error hipGetLastError(void);

static const char split_kernel[] = "stream_fp8_16x16_split2";

static int reset(void **state)
{
    (void)state;
    sim_reset();
    return 0;
}

static void assert_no_device(const char *reason)
{
    gemmrt_device_info info = {.size = sizeof info};
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    assert_int_equal(gemmrt_describe_device(runtime, "hip_cdna3:0", &info), GEMMRT_UNAVAILABLE);
    if (strstr(gemmrt_last_error(), reason) == NULL) {
        fail_msg("the error is '%s', not '%s'", gemmrt_last_error(), reason);
    }
    gemmrt_runtime_destroy(runtime);
    sim_reset();
}

static void test_reasons_for_having_no_device(void **state)
{
    (void)state;
    sim_settings settings = sim_get_settings();
    (void)snprintf(settings.architecture, sizeof settings.architecture, "gfx90a:sramecc+:xnack-");
    sim_set_settings(&settings);
    assert_no_device("is gfx90a;");
    settings.device_count = 0;
    sim_set_settings(&settings);
    assert_no_device("finds no AMD GPU");
    sim_inject_error("hipInit", 0, HIP_ERROR_INSUFFICIENT_DRIVER);
    assert_no_device("starting the HIP runtime");
}

static void test_every_part(void **state)
{
    const int compute_units[] = {304, 228, 80, 38};
    for (size_t i = 0; i < COUNT_OF(compute_units); i++) {
        sim_settings settings = sim_get_settings();
        settings.compute_units = compute_units[i];
        sim_set_settings(&settings);
        open_device(state);
        const gemmrt_device_info *facts = gemmrt_device_facts(device);
        assert_int_equal(facts->compute_units, compute_units[i]);
        assert_int_equal(facts->flags, GEMMRT_DEVICE_SIMULATED);
        assert_int_equal(facts->native_fp8, FP8);
        assert_int_equal(facts->last_cache_bytes, 256 << 20);
        assert_string_equal(facts->architecture, "gfx942");

        /* Two bands, and a count of tiles that no count of XCDs divides. */
        gemmrt_gemm_desc desc = block_scaled_desc(1030, 130, 16, PLAIN_WEIGHTS);
        product self = product_create(&desc);
        product_run(&self, "tiled_fp8_64x64");
        product_check(&self);
        product_destroy(&self);
        close_device(state);
    }
}

static void test_kernels_load_on_hip_6_2(void **state)
{
    sim_settings settings = sim_get_settings();
    settings.runtime_version = 60241134;
    sim_set_settings(&settings);
    open_device(state);
    close_device(state);
}

static bool is_second_workgroup(const sim_launch *launch, uint64_t workgroup, void *user)
{
    (void)launch;
    (void)user;
    return workgroup == 1;
}

/* The second workgroup runs on the second die, and so takes the first tile of the second range. */
static void test_hip_7_is_asked_for_the_dies(void **state)
{
    enum { TILES = 8, TILE = 64 };
    for (int major = 6; major <= 7; major++) {
        sim_settings settings = sim_get_settings();
        settings.runtime_version = major * 10000000 + 300000;
        settings.xcds = 2;
        settings.filter = is_second_workgroup;
        sim_set_settings(&settings);
        open_device(state);
        gemmrt_gemm_desc desc = block_scaled_desc(1, (int64_t)TILES * TILE, 16, PLAIN_WEIGHTS);
        product self = product_create(&desc);
        product_run(&self, "tiled_fp8_64x64");
        int64_t first = (int64_t)TILES / (major == 7 ? settings.xcds : 8) * TILE;
        product_check_tile(&self, 0, (span){0, 1}, (span){first, first + TILE});
        product_destroy(&self);
        close_device(state);
    }
}

static void test_second_gpu_leaves_the_current_one(void **state)
{
    sim_settings settings = sim_get_settings();
    settings.device_count = 2;
    sim_set_settings(&settings);
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    assert_ok(gemmrt_get_device(runtime, "hip_cdna3:1", &device));
    assert_int_equal(gemmrt_device_facts(device)->ordinal, 1);
    gemmrt_gemm_desc desc = block_scaled_desc(3, 16, 256, PLAIN_WEIGHTS);
    product self = product_create(&desc);
    product_run(&self, split_kernel);
    product_check(&self);
    product_destroy(&self);
    close_device(state);
    int current = -1;
    assert_int_equal(hipGetDevice(&current), HIP_SUCCESS);
    assert_int_equal(current, 0);
}

static gemmrt_status enqueue_product(void *context, gemmrt_stream stream)
{
    const product *self = context;
    gemmrt_plan_options options = {.size = sizeof options, .kernel = split_kernel};
    gemmrt_gemm_args args = self->args;
    args.stream = stream;
    return gemmrt_gemm(device, &self->desc, &options, &args);
}

static void test_first_use_under_capture(void **state)
{
    open_device(state);
    gemmrt_gemm_desc desc = block_scaled_desc(3, 16, 256, PLAIN_WEIGHTS);
    product self = product_create(&desc);
    gemmrt_plan_destroy(product_plan(&self, split_kernel));
    gemmrt_timer *timer = NULL;
    assert_ok(gemmrt_timer_create(device, enqueue_product, &self, &timer));
    assert_int_equal(product_bytes_written(&self), 0);
    for (int replay = 0; replay < 2; replay++) {
        double microseconds = 0.0;
        assert_ok(gemmrt_timer_run(timer, &microseconds));
        product_check(&self);
    }
    assert_int_equal(sim_launch_count(), 4);
    gemmrt_timer_destroy(timer);
    product_destroy(&self);
    close_device(state);
}

typedef struct job {
    product product;
    const gemmrt_plan *plan;
    gemmrt_status status;
} job;

static void *run_job(void *context)
{
    job *self = context;
    gemmrt_gemm_args args = self->product.args;
    self->status = gemmrt_stream_create(device, &args.stream);
    if (self->status == GEMMRT_OK) {
        self->status = gemmrt_execute_gemm(self->plan, &args);
        self->status =
            self->status != GEMMRT_OK ? self->status : gemmrt_stream_wait(device, args.stream);
        gemmrt_stream_destroy(device, args.stream);
    }
    return NULL;
}

static void test_one_plan_on_eight_threads(void **state)
{
    enum { THREADS = 8 };
    open_device(state);
    gemmrt_gemm_desc desc = block_scaled_desc(3, 16, 256, PLAIN_WEIGHTS);
    static job jobs[THREADS];
    pthread_t threads[THREADS];
    gemmrt_plan *plan = NULL;
    for (int i = 0; i < THREADS; i++) {
        jobs[i].product = product_create(&desc);
        gemmrt_plan_destroy(plan);
        plan = product_plan(&jobs[i].product, split_kernel);
    }
    for (int i = 0; i < THREADS; i++) {
        jobs[i].plan = plan;
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_ok(jobs[i].status);
        product_check(&jobs[i].product);
        product_destroy(&jobs[i].product);
    }
    gemmrt_plan_destroy(plan);
    close_device(state);
}

/* Uses every slot of the plugin, and stops at the first failure. The injected error is taken back
 * before anything is released, since releasing has no way to fail. */
static gemmrt_status use_everything(bool *error_was_reached)
{
    enum { PART = 4096, BYTES = 4 * PART };
    char host[16];
    char *memory = NULL;
    gemmrt_stream stream = NULL;
    gemmrt_timer *timer = NULL;
    double microseconds = 0.0;
    product self = {.desc = gemmrt_make_gemm_desc(1, 16, 256, FP8, GEMMRT_F32)};

    gemmrt_status status = gemmrt_get_device(runtime, "hip_cdna3:0", &device);
    status = status ? status : gemmrt_alloc(device, BYTES, (void **)&memory);
    status = status ? status : gemmrt_stream_create(device, &stream);
    status = status ? status : gemmrt_fill(device, memory, 0, BYTES, stream);
    if (status == GEMMRT_OK) {
        self.args = gemmrt_make_gemm_args(memory, memory + PART, memory + (ptrdiff_t)2 * PART);
        self.args.workspace = memory + (ptrdiff_t)3 * PART;
        self.args.workspace_bytes = PART;
        status = enqueue_product(&self, stream);
    }
    status = status ? status : gemmrt_stream_wait(device, stream);
    status = status ? status : gemmrt_timer_create(device, enqueue_product, &self, &timer);
    status = status ? status : gemmrt_timer_run(timer, &microseconds);
    status = status ? status
                    : gemmrt_copy(device, host, memory, sizeof host, GEMMRT_DEVICE_TO_HOST, stream);
    if (status != GEMMRT_OK) {
        assert_non_null(strstr(gemmrt_last_error(), "HIP error"));
    }

    *error_was_reached = !sim_error_pending();
    sim_reset();
    gemmrt_timer_destroy(timer);
    if (memory != NULL) {
        gemmrt_stream_destroy(device, stream);
        gemmrt_free(device, memory);
    }
    return status;
}

static gemmrt_status status_after(const char *function, int successes, int error, bool *reached)
{
    assert_ok(gemmrt_runtime_create(NULL, &runtime));
    sim_inject_error(function, successes, error);
    gemmrt_status status = use_everything(reached);
    gemmrt_runtime_destroy(runtime);
    assert_int_equal(hipGetLastError(), HIP_SUCCESS);
    assert_int_equal(sim_live_objects(), 0);
    return status;
}

static void test_errors_get_their_codes(void **state)
{
    (void)state;
    const struct {
        const char *function;
        int error;
        gemmrt_status status;
    } cases[] = {
        {"hipMalloc", HIP_ERROR_OUT_OF_MEMORY, GEMMRT_OUT_OF_MEMORY},
        {"hipModuleLoadData", HIP_ERROR_OUT_OF_MEMORY, GEMMRT_OUT_OF_MEMORY},
        {"hipModuleLoadData", HIP_ERROR_NO_BINARY_FOR_GPU, GEMMRT_UNAVAILABLE},
        {"hipModuleLaunchKernel", HIP_ERROR_LAUNCH_FAILURE, GEMMRT_DEVICE_FAULT},
        {"hipModuleLaunchKernel", HIP_ERROR_INVALID_HANDLE, GEMMRT_INVALID},
        {"hipMalloc", HIP_ERROR_CAPTURE_UNSUPPORTED, GEMMRT_INVALID},
        {"hipStreamEndCapture", HIP_ERROR_CAPTURE_INVALIDATED, GEMMRT_INVALID},
        {"hipModuleLaunchKernel", HIP_ERROR_CAPTURE_IMPLICIT, GEMMRT_INVALID},
        {"hipStreamSynchronize", HIP_ERROR_LAUNCH_FAILURE, GEMMRT_DEVICE_FAULT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool reached = false;
        assert_int_equal(status_after(cases[i].function, 0, cases[i].error, &reached),
                         cases[i].status);
    }
}

static void test_each_call_failing_in_turn(void **state)
{
    (void)state;
    int failures = 0;
    bool reached = true;
    for (int successes = 0; reached; successes++) {
        gemmrt_status status = status_after(NULL, successes, HIP_ERROR_OUT_OF_MEMORY, &reached);
        assert_int_equal(status != GEMMRT_OK, reached);
        failures += reached;
    }
    assert_true(failures > GEMM_KERNEL_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_reasons_for_having_no_device, reset),
        cmocka_unit_test_setup(test_every_part, reset),
        cmocka_unit_test_setup(test_kernels_load_on_hip_6_2, reset),
        cmocka_unit_test_setup(test_hip_7_is_asked_for_the_dies, reset),
        cmocka_unit_test_setup(test_second_gpu_leaves_the_current_one, reset),
        cmocka_unit_test_setup(test_first_use_under_capture, reset),
        cmocka_unit_test_setup(test_one_plan_on_eight_threads, reset),
        cmocka_unit_test_setup(test_errors_get_their_codes, reset),
        cmocka_unit_test_setup(test_each_call_failing_in_turn, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
