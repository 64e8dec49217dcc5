#include "gemm_checks.h"

#include "gemm_verify.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { REPEATS = 2, LAUNCHES_PER_STREAM = 3 };

typedef struct kernel_trial {
    const gemm_problem *problem;
    gemm_output *output;
    const listed_kernel *kernel;
    const gemmrt_plan *plan;
    void *context;
} kernel_trial;

static void try_each_kernel(const gemm_problem *problem, gemm_output *output,
                            void (*try_kernel)(const kernel_trial *), void *context)
{
    for (size_t index = 0; index < problem->kernels.count; index++) {
        kernel_trial trial = {problem, output, &problem->kernels.kernels[index], NULL, context};
        trial.plan = plan_kernel(&problem->request, trial.kernel);
        if (trial.plan != NULL) {
            try_kernel(&trial);
        }
    }
    gemm_check_inputs_unchanged(problem);
}

static void try_spec(const gemm_spec *spec, void (*try_kernel)(const kernel_trial *))
{
    const gemm_problem *problem = gemm_problem_create(spec);
    gemm_output output = gemm_output_create(problem);
    try_each_kernel(problem, &output, try_kernel, NULL);
}

static bool run_trial(const kernel_trial *trial)
{
    return gemm_run(trial->problem, trial->output, trial->kernel, trial->plan);
}

static void try_once(const kernel_trial *trial)
{
    if (run_trial(trial)) {
        gemm_verify(trial->problem, trial->output);
    }
}

void check_result(const void *spec)
{
    try_spec(spec, try_once);
}

static void try_repeatedly(const kernel_trial *trial)
{
    bool right = run_trial(trial) && gemm_verify(trial->problem, trial->output);
    for (int repeat = 0; right && repeat < REPEATS; repeat++) {
        right = run_trial(trial) && gemm_verify_same_bits(trial->output, "its first run");
    }
}

void check_repeatable(const void *spec)
{
    try_spec(spec, try_repeatedly);
}

/* ---- Batch invariance ---- */

static void try_against_first(const kernel_trial *trial)
{
    if (!trial->output->verified) {
        try_once(trial);
    } else if (run_trial(trial)) {
        gemm_verify_same_bits(trial->output, "the first kernel's, under batch invariance");
    }
}

static const void *advance(const void *pointer, gemmrt_dtype dtype, int64_t elements)
{
    if (pointer == NULL) {
        return NULL;
    }
    return (const uint8_t *)pointer + (elements * (int64_t)gemmrt_dtype_size(dtype));
}

/* Runs some rows as a problem of their own, and compares them with the whole problem's. */
static void try_rows_alone(const gemm_problem *problem, const gemm_output *whole, row_range rows)
{
    gemmrt_gemm_desc desc = problem->desc;
    desc.m = rows.end - rows.begin;
    problem_request request = problem->request;
    request.desc = &desc;
    kernel_list kernels = list_kernels(&request);
    gemm_output output = {.d = whole->d,
                          .workspace = workspace_create(largest_workspace(&kernels))};
    int64_t element_bytes = (int64_t)gemmrt_dtype_size(desc.d.dtype);
    for (const listed_kernel *kernel = kernels.kernels; kernel < kernels.kernels + kernels.count;
         kernel++) {
        const gemmrt_plan *plan = plan_kernel(&request, kernel);
        gemmrt_gemm_args args = gemm_prepare_run(problem, &output, kernel, NULL);
        args.a = advance(args.a, desc.a.dtype, rows.begin * desc.a.stride_row);
        args.a_scale =
            advance(args.a_scale, desc.a_scale.dtype, scale_index(&desc.a_scale, 0, rows.begin, 0));
        args.d = output.d.device + (rows.begin * desc.d.stride_row * element_bytes);
        if (plan == NULL || !succeeded(gemmrt_execute_gemm(plan, &args), "executing")) {
            continue;
        }
        gemm_collect(&output, NULL);
        for (int64_t row = rows.begin; row < rows.end; row++) {
            int64_t offset = row * desc.d.stride_row * element_bytes;
            if (memcmp(output.d.actual + offset, output.d.expected + offset,
                       (size_t)(desc.n * element_bytes)) != 0) {
                case_fail("row %" PRId64 " has other bits with M = %" PRId64
                          " than with M = %" PRId64,
                          row, desc.m, problem->desc.m);
                break;
            }
        }
    }
}

void check_batch_invariant(const void *spec)
{
    const gemm_problem *problem = gemm_problem_create(spec);
    gemm_output output = gemm_output_create(problem);
    try_each_kernel(problem, &output, try_against_first, NULL);
    int64_t m = problem->desc.m;
    const row_range parts[] = {{m - 1, m}, {3, 20}, {m / 3, m - 5}};
    for (size_t index = 0; output.verified && index < COUNT_OF(parts); index++) {
        try_rows_alone(problem, &output, parts[index]);
    }
}

/* ---- Streams, threads and replay ---- */

typedef struct launch {
    const gemmrt_plan *plan;
    gemmrt_gemm_args args;
    gemmrt_status status;
    char error[NAME_BYTES];
} launch;

typedef struct two_streams {
    gemmrt_stream streams[2];
    gemm_output second_output;
} two_streams;

static void *launch_repeatedly(void *context)
{
    launch *work = context;
    for (int count = 0; count < LAUNCHES_PER_STREAM && work->status == GEMMRT_OK; count++) {
        work->status = gemmrt_execute_gemm(work->plan, &work->args);
    }
    if (work->status != GEMMRT_OK) {
        append(work->error, sizeof work->error, "%s", gemmrt_last_error());
    }
    return NULL;
}

static void try_on_two_streams(const kernel_trial *trial)
{
    two_streams *pair = trial->context;
    gemm_output *outputs[] = {trial->output, &pair->second_output};
    launch launches[2];
    for (size_t side = 0; side < 2; side++) {
        launches[side] = (launch){.plan = trial->plan,
                                  .args = gemm_prepare_run(trial->problem, outputs[side],
                                                           trial->kernel, pair->streams[side])};
    }
    pthread_t thread = 0;
    if (pthread_create(&thread, NULL, launch_repeatedly, &launches[1]) != 0) {
        case_abort("cannot start a thread");
    }
    launch_repeatedly(&launches[0]);
    pthread_join(thread, NULL);
    for (size_t side = 0; side < 2; side++) {
        gemm_collect(outputs[side], pair->streams[side]);
        if (launches[side].status != GEMMRT_OK) {
            case_fail("executing on thread %zu failed: %s", side, launches[side].error);
        } else {
            gemm_verify(trial->problem, outputs[side]);
        }
    }
}

void check_two_streams(const void *spec)
{
    const gemm_problem *problem = gemm_problem_create(spec);
    gemm_output output = gemm_output_create(problem);
    two_streams pair = {{case_stream(), case_stream()}, gemm_output_create(problem)};
    try_each_kernel(problem, &output, try_on_two_streams, &pair);
}

/* A slow GEMM of zeros that copies an input into place as its C. Read as f16, the bytes of small
 * integers and of powers of two are finite, and so pass through unchanged. */
typedef struct slow_copy {
    const buffer *target;
    gemmrt_gemm_desc desc;
    gemmrt_gemm_args args;
} slow_copy;

typedef struct copy_chain {
    gemmrt_stream stream;
    gemmrt_plan_options options;
    slow_copy copies[4];
    size_t count;
} copy_chain;

static void add_slow_copy(copy_chain *chain, const buffer *target)
{
    enum { MOST_COLS = 256, DEPTH = 4096 };
    int64_t elements = target->bytes / 2;
    if (elements == 0) {
        return;
    }
    int64_t cols = elements < MOST_COLS ? elements : MOST_COLS;
    slow_copy *copy = &chain->copies[chain->count++];
    copy->target = target;
    copy->desc = gemmrt_make_gemm_desc(elements / cols, cols, DEPTH, GEMMRT_F16, GEMMRT_F16);
    copy->desc.c = copy->desc.d;
    skip_unless_claimed(
        &(problem_request){GEMMRT_OP_GEMM, GEMMRT_F16, &copy->desc, chain->options});

    buffer zeros =
        buffer_create("zeros", (copy->desc.m + cols) * DEPTH * 2, 0, 0, (buffer_windows){0});
    buffer source = buffer_create("a copy", target->bytes, 0, 0, (buffer_windows){0});
    memcpy(source.expected, target->expected, (size_t)target->bytes);
    buffer_upload(&zeros, NULL);
    buffer_upload(&source, NULL);
    copy->args = gemmrt_make_gemm_args(zeros.device, zeros.device, target->device);
    copy->args.c = source.device;
    copy->args.beta = 1.0F;
    copy->args.stream = chain->stream;
}

static void try_after_copies(const kernel_trial *trial)
{
    const copy_chain *chain = trial->context;
    for (const slow_copy *copy = chain->copies; copy < chain->copies + chain->count; copy++) {
        gemmrt_gemm_args args =
            gemm_prepare_run(trial->problem, trial->output, trial->kernel, chain->stream);
        buffer_poison(copy->target, chain->stream);
        require(gemmrt_gemm(test_device(), &copy->desc, &chain->options, &copy->args), "copying");
        require(gemmrt_execute_gemm(trial->plan, &args), "executing");
        gemm_collect(trial->output, chain->stream);
        if (!gemm_verify(trial->problem, trial->output)) {
            case_fail("that was just after a launch that wrote %s", copy->target->name);
            return;
        }
    }
}

void check_chain(const void *spec)
{
    const gemm_problem *problem = gemm_problem_create(spec);
    gemm_output output = gemm_output_create(problem);
    /* The copy leaves most compute units free for a kernel that would start too early. */
    copy_chain chain = {.stream = case_stream(),
                        .options = {.size = sizeof chain.options, .compute_units = 2}};
    add_slow_copy(&chain, &problem->a.values);
    add_slow_copy(&chain, &problem->a.scales);
    if ((problem->spec->plan_flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) == 0) {
        add_slow_copy(&chain, &problem->b.values);
        add_slow_copy(&chain, &problem->b.scales);
    }
    try_each_kernel(problem, &output, try_after_copies, &chain);
}

static gemmrt_status enqueue_launch(void *context, gemmrt_stream stream)
{
    launch *work = context;
    work->args.stream = stream;
    return gemmrt_execute_gemm(work->plan, &work->args);
}

static void destroy_timer(void *timer)
{
    gemmrt_timer_destroy(timer);
}

static void try_replay(const kernel_trial *trial)
{
    launch *work = case_alloc(1, sizeof *work);
    work->plan = trial->plan;
    work->args = gemm_prepare_run(trial->problem, trial->output, trial->kernel, NULL);
    gemmrt_timer *timer = NULL;
    if (!succeeded(gemmrt_timer_create(test_device(), enqueue_launch, work, &timer), "capturing")) {
        return;
    }
    case_defer(destroy_timer, timer);
    for (int replay = 0; replay < REPEATS; replay++) {
        gemm_prepare_run(trial->problem, trial->output, trial->kernel, NULL);
        require(gemmrt_stream_wait(test_device(), NULL), "waiting for a fill");
        double microseconds = -1.0;
        require(gemmrt_timer_run(timer, &microseconds), "replaying");
        EXPECT(isfinite(microseconds) && microseconds >= 0.0);
        gemm_collect(trial->output, NULL);
        if (!gemm_verify(trial->problem, trial->output)) {
            return;
        }
    }
}

void check_replay(const void *spec)
{
    try_spec(spec, try_replay);
}

void check_one_call(const void *spec)
{
    const gemm_problem *problem = gemm_problem_create(spec);
    gemm_output output = gemm_output_create(problem);
    const listed_kernel offers[] = {{.workspace_bytes = 0},
                                    {.workspace_bytes = largest_workspace(&problem->kernels)}};
    for (size_t index = 0; index < COUNT_OF(offers); index++) {
        gemmrt_gemm_args args = gemm_prepare_run(problem, &output, &offers[index], NULL);
        require(gemmrt_gemm(test_device(), &problem->desc, &problem->request.options, &args),
                "gemmrt_gemm");
        gemm_collect(&output, NULL);
        gemm_verify(problem, &output);
    }
}
