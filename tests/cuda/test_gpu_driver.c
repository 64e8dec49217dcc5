/* On a GPU: how a plugin lives with the caller's processes, threads, contexts, graphs and streams.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/integer_math.h"
#include "cuda_common/cuda_device.h"
#include "steps.h"

#define ASSERT_CUDA(call) assert_int_equal(call, CUDA_SUCCESS)

static const char *device_id;
static bench gpu;
static CUdevice handle;
static void *primary;

/* A function that the plugins do not use, in the revision that `version` had. */
static void *driver_function(const char *name, int version)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    PFN_cuGetProcAddress_v12000 get_address =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    void *function = NULL;
    ASSERT_CUDA(get_address(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL));
    dlclose(library);
    assert_non_null(function);
    return function;
}

#define DRIVER(name, version) ((PFN_##name##_v##version)driver_function(#name, version))

static void assert_gives(const step *finished, uint64_t expected)
{
    if (step_digest(finished) != expected) {
        fail_with("%s gave other bits", gemmrt_plan_choice(finished->plan)->kernel);
    }
}

static uint64_t multiply_once(const bench *on)
{
    step product = step_create(on, STEP_F16, step_shapes[1]);
    assert_true(step_plan(&product));
    uint64_t digest = step_run_alone(&product);
    step_destroy(&product);
    return digest;
}

/* ---- First uses ----------------------------------------------------------------------------- */

static gemmrt_runtime *runtime_from_before_fork;
static uint64_t *digest_from_child; /* in shared memory */

static void use_gpu_in_child(void)
{
    if (!bench_open(&gpu, runtime_from_before_fork, device_id)) {
        exit(EXIT_SKIPPED);
    }
    *digest_from_child = multiply_once(&gpu);
    bench_close(&gpu);
}

static gemmrt_status plan_and_enqueue(void *context, gemmrt_stream stream)
{
    return step_plan(context) ? step_enqueue(context, stream) : GEMMRT_UNSUPPORTED;
}

static void a_first_use_can_be_captured(void **state)
{
    (void)state;
    for (int i = 0; i < STEP_KIND_COUNT * STEP_SHAPE_COUNT; i++) {
        step_kind kind = i / STEP_SHAPE_COUNT;
        step first = step_create(&gpu, kind, step_shapes[i % STEP_SHAPE_COUNT]);
        gemmrt_timer *graph = NULL;
        step_poison(&first);
        gemmrt_status status = gemmrt_timer_create(gpu.device, plan_and_enqueue, &first, &graph);
        if (first.plan != NULL) {
            double microseconds = 0;
            assert_ok(status);
            assert_gives(&first, 0); /* capturing runs nothing */
            assert_ok(gemmrt_timer_run(graph, &microseconds));
            uint64_t replayed = step_digest(&first);
            assert_int_equal(step_run_alone(&first), replayed);
            step_poison(&first);
            assert_ok(gemmrt_timer_run(graph, &microseconds));
            assert_gives(&first, replayed);
        } else {
            assert_fails(status, GEMMRT_UNSUPPORTED, "");
            print_message("not run: %s\n", step_kind_names[kind]);
        }
        gemmrt_timer_destroy(graph);
        step_destroy(&first);
    }
}

static void a_child_forked_before_first_use_has_the_gpu(void **state)
{
    (void)state;
    assert_int_equal(*digest_from_child, multiply_once(&gpu));
}

typedef struct thread_run {
    CUcontext context;
    CUcontext context_after;
    uint64_t digest;
} thread_run;

static void *use_gpu_in_thread(void *argument)
{
    thread_run *run = argument;
    bench own;
    ASSERT_CUDA(cuda.CtxSetCurrent(run->context));
    assert_true(bench_open(&own, create_runtime(), device_id));
    run->digest = multiply_once(&own);
    bench_close(&own);
    ASSERT_CUDA(cuda.CtxGetCurrent(&run->context_after));
    return NULL;
}

static void check_thread_with(CUcontext context)
{
    thread_run run = {.context = context};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, use_gpu_in_thread, &run), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_ptr_equal(run.context_after, context);
    assert_int_equal(run.digest, multiply_once(&gpu));
}

static void a_thread_without_a_context_is_left_without(void **state)
{
    (void)state;
    check_thread_with(NULL);
}

static void a_thread_keeps_a_context_of_its_own(void **state)
{
    (void)state;
    CUcontext own = NULL;
    ASSERT_CUDA(DRIVER(cuCtxCreate, 3020)(&own, 0, handle));
    check_thread_with(own);
    ASSERT_CUDA(DRIVER(cuCtxDestroy, 4000)(own));
    ASSERT_CUDA(cuda.CtxSetCurrent(primary));
}

/* ---- Streams -------------------------------------------------------------------------------- */

static void check_two_streams(step *planned)
{
    /* The twin shares the plan, and has other inputs, its own output and its own workspace. */
    step twin = *planned;
    assert_ok(gemmrt_alloc(gpu.device, twin.output_bytes, &twin.output));
    assert_ok(gemmrt_alloc(gpu.device, twin.options.workspace_limit, &twin.workspace));
    if (twin.operation == GEMMRT_OP_QUANTIZE) {
        gemmrt_quantize_args *args = &twin.quantize_args;
        args->scale = (char *)twin.output + ((char *)args->scale - (char *)args->out);
        args->in = (const char *)args->in + 256;
        args->out = twin.output;
        args->workspace = twin.workspace;
    } else {
        twin.gemm_args.a = (const char *)twin.gemm_args.a + 256;
        twin.gemm_args.d = twin.output;
        twin.gemm_args.workspace = twin.workspace;
    }
    uint64_t expected = step_run_alone(planned);
    uint64_t expected_of_twin = step_run_alone(&twin);
    assert_int_not_equal(expected, expected_of_twin);

    gemmrt_stream other = NULL;
    assert_ok(gemmrt_stream_create(gpu.device, &other));
    step_poison(planned);
    step_poison(&twin);
    for (int i = 0; i < 50; i++) {
        assert_ok(step_enqueue(planned, gpu.stream));
        assert_ok(step_enqueue(&twin, other));
    }
    assert_ok(gemmrt_stream_wait(gpu.device, other));
    assert_gives(planned, expected);
    assert_gives(&twin, expected_of_twin);
    gemmrt_stream_destroy(gpu.device, other);
    twin.plan = NULL;
    step_destroy(&twin);
}

static void one_plan_runs_on_two_streams(void **state)
{
    (void)state;
    for_each_step(&gpu, 0, check_two_streams);
}

/* Each CTA counts itself in, spins until it is released or three seconds have passed, and counts
 * itself out. */
static const char holder_ptx[] = ".version 7.0\n"
                                 ".target sm_75\n"
                                 ".address_size 64\n"
                                 ".visible .entry hold(.param .u64 flags_address) {\n"
                                 "    .reg .u64 flags, start, now;\n"
                                 "    .reg .u32 released;\n"
                                 "    .reg .pred waiting;\n"
                                 "    ld.param.u64 flags, [flags_address];\n"
                                 "    red.global.add.u32 [flags], 1;\n"
                                 "    mov.u64 start, %globaltimer;\n"
                                 "spin:\n"
                                 "    ld.volatile.global.u32 released, [flags + 8];\n"
                                 "    mov.u64 now, %globaltimer;\n"
                                 "    sub.u64 now, now, start;\n"
                                 "    setp.lt.u64 waiting, now, 3000000000;\n"
                                 "    setp.eq.and.u32 waiting, released, 0, waiting;\n"
                                 "    @waiting bra spin;\n"
                                 "    red.global.add.u32 [flags + 4], 1;\n"
                                 "    ret;\n"
                                 "}\n";

typedef struct holder_flags {
    uint32_t arrived;
    uint32_t left;
    uint32_t released;
} holder_flags;

static CUfunction holder;

static holder_flags read_flags(const void *flags)
{
    holder_flags copy;
    assert_ok(
        gemmrt_copy(gpu.device, &copy, flags, sizeof copy, GEMMRT_DEVICE_TO_HOST, gpu.stream));
    return copy;
}

static void check_beside_holder(step *planned)
{
    const gemmrt_device_info *facts = gemmrt_device_facts(gpu.device);
    uint64_t expected = step_run_alone(planned);
    void *flags = NULL;
    gemmrt_stream other = NULL;
    assert_ok(gemmrt_alloc(gpu.device, sizeof(holder_flags), &flags));
    assert_ok(gemmrt_stream_create(gpu.device, &other));
    assert_ok(gemmrt_fill(gpu.device, flags, 0, sizeof(holder_flags), gpu.stream));
    step_poison(planned);

    /* With all of its shared memory taken, a multiprocessor has room for no other CTA. */
    const CUlaunchConfig config = {
        .gridDimX = (unsigned)facts->compute_units / 8,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = 1,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = facts->shared_memory_bytes,
        .hStream = other,
    };
    void *arguments[] = {(void *)&flags};
    ASSERT_CUDA(cuda.LaunchKernelEx(&config, holder, arguments, NULL));
    while (read_flags(flags).arrived < config.gridDimX) {
        usleep(100);
    }
    assert_ok(step_enqueue(planned, gpu.stream));
    uint32_t left_before_the_end = read_flags(flags).left;
    const uint32_t released = 1;
    assert_ok(gemmrt_copy(gpu.device, (char *)flags + offsetof(holder_flags, released), &released,
                          sizeof released, GEMMRT_HOST_TO_DEVICE, gpu.stream));
    assert_ok(gemmrt_stream_wait(gpu.device, other));
    gemmrt_stream_destroy(gpu.device, other);
    gemmrt_free(gpu.device, flags);
    if (left_before_the_end != 0) {
        fail_with("%s waited for multiprocessors that another stream held",
                  gemmrt_plan_choice(planned->plan)->kernel);
    }
    assert_gives(planned, expected);
}

static CUmodule load_holder(void)
{
    CUmodule module = NULL;
    ASSERT_CUDA(cuda.ModuleLoadData(&module, holder_ptx));
    ASSERT_CUDA(cuda.ModuleGetFunction(&holder, module, "hold"));
    ASSERT_CUDA(cuda.FuncSetAttribute(holder, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      (int)gemmrt_device_facts(gpu.device)->shared_memory_bytes));
    return module;
}

static void work_finishes_while_another_stream_holds_multiprocessors(void **state)
{
    (void)state;
    CUmodule module = load_holder();
    for_each_step(&gpu, 0, check_beside_holder);
    ASSERT_CUDA(cuda.ModuleUnload(module));
}

/* It reads the pools as other dtypes. MXFP4's sums are then inexact, and int4 has no raw block. */
static step plan_4_bit_layer(gemmrt_dtype weights, const char *kernel)
{
    step layer = step_create(&gpu, STEP_LINEAR, (step_shape){300, 4096, 640});
    const bool int4 = weights == GEMMRT_INT4;
    layer.gemm.a.dtype = GEMMRT_BF16;
    layer.gemm.b.dtype = weights;
    layer.gemm.b_scale = gemmrt_scale_blocks(1, 32, layer.gemm.k);
    layer.gemm.b_scale.dtype = int4 ? GEMMRT_BF16 : GEMMRT_E8M0;
    layer.gemm_args.a = int4 ? gpu.halves : gpu.fp8_values;
    layer.gemm_args.b_scale = int4 ? gpu.halves : gpu.scales;
    layer.options.kernel = kernel;
    if (!step_plan(&layer)) {
        step_destroy(&layer);
        skip();
    }
    return layer;
}

/* A CTA that starts late misses the sums that were left for it. */
static void shared_tiles_have_the_bits_of_whole_ones_whenever_their_ctas_run(void **state)
{
    (void)state;
    const gemmrt_dtype formats[] = {GEMMRT_F4_E2M1, GEMMRT_INT4};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        step whole = plan_4_bit_layer(formats[i], "wide-96x64-t1-k1");
        step shared = plan_4_bit_layer(formats[i], "wide-96x64-t1-k2");
        assert_int_equal(step_run_alone(&shared), step_run_alone(&whole));
        CUmodule module = load_holder();
        check_beside_holder(&shared);
        ASSERT_CUDA(cuda.ModuleUnload(module));
        check_two_streams(&shared);
        step_destroy(&shared);
        step_destroy(&whole);
    }
}

/* ---- The compute-unit budget ---------------------------------------------------------------- */

static void check_grids(step *planned)
{
    CUgraph graph = NULL;
    ASSERT_CUDA(cuda.StreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    gemmrt_status status = step_enqueue(planned, gpu.stream);
    ASSERT_CUDA(cuda.StreamEndCapture(gpu.stream, &graph));
    assert_ok(status);
    CUgraphNode nodes[8];
    size_t count = COUNT_OF(nodes);
    ASSERT_CUDA(DRIVER(cuGraphGetNodes, 10000)(graph, nodes, &count));
    assert_in_range(count, 1, COUNT_OF(nodes) - 1);
    for (size_t i = 0; i < count; i++) {
        CUDA_KERNEL_NODE_PARAMS launch = {0};
        ASSERT_CUDA(DRIVER(cuGraphKernelNodeGetParams, 12000)(nodes[i], &launch));
        assert_in_range(launch.gridDimX * launch.gridDimY * launch.gridDimZ, 1,
                        planned->options.compute_units);
    }
    ASSERT_CUDA(cuda.GraphDestroy(graph));

    uint64_t budgeted = step_run_alone(planned);
    if (planned->operation == GEMMRT_OP_MOE) {
        return; /* another kernel may round its activated values otherwise */
    }
    gemmrt_plan_destroy(planned->plan);
    planned->options.compute_units = 0;
    assert_true(step_plan(planned));
    assert_int_equal(step_run_alone(planned), budgeted);
}

static void the_grid_stays_within_the_budget(void **state)
{
    (void)state;
    const int32_t budgets[] = {1, 7, 64};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        for_each_step(&gpu, budgets[i], check_grids);
    }
}

#if CUDA_VERSION >= 12050
static CUstream green_stream;

static void check_in_green_context(step *planned)
{
    uint64_t expected = step_run_alone(planned);
    step_poison(planned);
    assert_ok(step_enqueue(planned, green_stream));
    assert_ok(gemmrt_stream_wait(gpu.device, green_stream));
    assert_gives(planned, expected);
}

static void a_budget_fits_plans_to_a_green_context(void **state)
{
    (void)state;
    CUdevResource all;
    ASSERT_CUDA(DRIVER(cuDeviceGetDevResource, 12040)(handle, &all, CU_DEV_RESOURCE_TYPE_SM));
    for (unsigned units = 8; units <= 32; units *= 4) {
        CUdevResource part;
        CUdevResourceDesc description = NULL;
        CUgreenCtx green = NULL;
        unsigned parts = 1;
        ASSERT_CUDA(
            DRIVER(cuDevSmResourceSplitByCount, 12040)(&part, &parts, &all, NULL, 0, units));
        ASSERT_CUDA(DRIVER(cuDevResourceGenerateDesc, 12040)(&description, &part, 1));
        ASSERT_CUDA(DRIVER(cuGreenCtxCreate, 12040)(&green, description, handle,
                                                    CU_GREEN_CTX_DEFAULT_STREAM));
        ASSERT_CUDA(
            DRIVER(cuGreenCtxStreamCreate, 12050)(&green_stream, green, CU_STREAM_NON_BLOCKING, 0));
        for_each_step(&gpu, (int32_t)part.sm.smCount, check_in_green_context);
        gemmrt_stream_destroy(gpu.device, green_stream);
        ASSERT_CUDA(DRIVER(cuGreenCtxDestroy, 12040)(green));
    }
}
#else
static void a_budget_fits_plans_to_a_green_context(void **state)
{
    (void)state;
    skip();
}
#endif

static gemmrt_status print_failure(gemmrt_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    return status;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_use_can_be_captured), /* before any kernel has run */
        cmocka_unit_test(a_child_forked_before_first_use_has_the_gpu),
        cmocka_unit_test(a_thread_without_a_context_is_left_without),
        cmocka_unit_test(a_thread_keeps_a_context_of_its_own),
        cmocka_unit_test(one_plan_runs_on_two_streams),
        cmocka_unit_test(work_finishes_while_another_stream_holds_multiprocessors),
        cmocka_unit_test(shared_tiles_have_the_bits_of_whole_ones_whenever_their_ctas_run),
        cmocka_unit_test(the_grid_stays_within_the_budget),
        cmocka_unit_test(a_budget_fits_plans_to_a_green_context),
    };
    static const gemmrt_host host = {.size = sizeof host, .fail = print_failure};
    kit_host = &host;
    device_id = argc > 1 ? argv[1] : "cuda_hopper:0";

    /* The fork has to come before this process starts the driver. */
    runtime_from_before_fork = create_runtime();
    digest_from_child = mmap(NULL, sizeof *digest_from_child, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(digest_from_child, MAP_FAILED);
    (void)run_in_child(use_gpu_in_child);

    if (!bench_open(&gpu, runtime_from_before_fork, device_id)) {
        return EXIT_SKIPPED;
    }
    const int32_t ordinal = gemmrt_device_facts(gpu.device)->ordinal;
    assert_ok(cuda_driver_start());
    ASSERT_CUDA(cuda_kit_driver.open_context(ordinal, &handle, &primary));
    ASSERT_CUDA(cuda.CtxSetCurrent(primary));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bench_close(&gpu);
    cuda_kit_driver.close_context(handle);
    return failures != 0;
}
