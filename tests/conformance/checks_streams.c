#include "checks.h"

#include "formats.h"
#include "verify.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { LAUNCHES_PER_STREAM = 3 };

typedef struct launch {
    const problem *problem;
    const gemmrt_plan *plan;
    call site;
    gemmrt_status status;
    char error[NAME_BYTES];
} launch;

/* The problem of a trial again, with other data and an output of its own. */
typedef struct second_problem {
    const problem *problem;
    run_output out;
    gemmrt_stream streams[2];
} second_problem;

static void try_with_twin(const problem *self, void (*try_kernel)(const kernel_trial *))
{
    run_output out = output_create(self);
    second_problem twin = {.problem = problem_twin(self),
                           .streams = {case_stream(), case_stream()}};
    twin.out = output_create(twin.problem);
    try_each_kernel(self, &out, try_kernel, &twin);
}

static void *launch_repeatedly(void *context)
{
    launch *work = context;
    for (int count = 0; count < LAUNCHES_PER_STREAM && work->status == GEMMRT_OK; count++) {
        work->status = execute_call(work->problem, work->plan, work->site);
    }
    if (work->status != GEMMRT_OK) {
        append(work->error, sizeof work->error, "%s", gemmrt_last_error());
    }
    return NULL;
}

static void try_on_two_streams(const kernel_trial *trial)
{
    second_problem *twin = trial->context;
    run_output *outputs[] = {trial->out, &twin->out};
    launch launches[] = {{.problem = trial->problem}, {.problem = twin->problem}};
    for (size_t side = 0; side < 2; side++) {
        launches[side].plan = trial->plan;
        launches[side].site =
            prepare_call(launches[side].problem, outputs[side], trial->kernel, twin->streams[side]);
    }
    pthread_t thread = 0;
    if (pthread_create(&thread, NULL, launch_repeatedly, &launches[1]) != 0) {
        case_abort("cannot start a thread");
    }
    launch_repeatedly(&launches[0]);
    pthread_join(thread, NULL);
    for (size_t side = 0; side < 2; side++) {
        collect(outputs[side], twin->streams[side]);
        if (launches[side].status != GEMMRT_OK) {
            case_fail("executing on thread %zu failed: %s", side, launches[side].error);
        } else {
            verify(launches[side].problem, outputs[side]);
        }
    }
}

void check_two_streams(const problem *self)
{
    try_with_twin(self, try_on_two_streams);
}

/* ---- Graphs ---- */

static gemmrt_status enqueue_launches(void *context, gemmrt_stream stream)
{
    gemmrt_status status = GEMMRT_OK;
    for (launch *work = context; work->plan != NULL && status == GEMMRT_OK; work++) {
        work->site.stream = stream;
        status = execute_call(work->problem, work->plan, work->site);
    }
    return status;
}

static void destroy_timer(void *timer)
{
    gemmrt_timer_destroy(timer);
}

/* The launches last as long as the case, and end with one that has no plan. */
static gemmrt_timer *capture(launch *launches)
{
    gemmrt_timer *timer = NULL;
    require(gemmrt_timer_create(test_device(), enqueue_launches, launches, &timer), "capturing");
    case_defer(destroy_timer, timer);
    return timer;
}

static void replay(gemmrt_timer *timer)
{
    require(gemmrt_stream_wait(test_device(), NULL), "waiting for a fill");
    double microseconds = -1.0;
    require(gemmrt_timer_run(timer, &microseconds), "replaying");
    EXPECT(isfinite(microseconds) && microseconds >= 0.0);
}

static void upload_inputs(const problem *to, const problem *from)
{
    for (size_t index = 0; index < to->input_count; index++) {
        buffer_upload_to(to->inputs[index].memory, from->inputs[index].memory, NULL);
    }
}

static void try_replay(const kernel_trial *trial)
{
    const problem *self = trial->problem;
    second_problem *twin = trial->context;
    launch *work = case_alloc(2, sizeof *work);
    *work = (launch){.problem = self,
                     .plan = trial->plan,
                     .site = prepare_call(self, trial->out, trial->kernel, NULL)};
    gemmrt_timer *timer = capture(work);
    replay(timer);
    collect(trial->out, NULL);
    if (!verify(self, trial->out)) {
        return;
    }
    /* The twin's data in this problem's memory, and the workspace as the first replay left it. */
    upload_inputs(self, twin->problem);
    twin->out.result.device = trial->out->result.device;
    twin->out.workspace = trial->out->workspace;
    reset_result(twin->problem, &twin->out, NULL);
    replay(timer);
    collect(&twin->out, NULL);
    if (!verify(twin->problem, &twin->out)) {
        case_fail("that was a replay after the inputs had changed");
    }
    upload_inputs(self, self);
}

void check_replay(const problem *self)
{
    try_with_twin(self, try_replay);
}

/* In a graph, where no time of the host's lies between two launches. */
static void try_back_to_back(const kernel_trial *trial)
{
    second_problem *twin = trial->context;
    launch *work = case_alloc(3, sizeof *work);
    work[0] = (launch){.problem = trial->problem,
                       .plan = trial->plan,
                       .site = prepare_call(trial->problem, trial->out, trial->kernel, NULL)};
    work[1] = work[0];
    work[1].problem = twin->problem;
    work[1].site.result = twin->out.result.device;
    twin->out.workspace = trial->out->workspace;
    reset_result(twin->problem, &twin->out, NULL);
    replay(capture(work));
    collect(trial->out, NULL);
    collect(&twin->out, NULL);
    if (!verify(trial->problem, trial->out)) {
        case_fail("that was just before another call with the same workspace");
    } else if (!verify(twin->problem, &twin->out)) {
        case_fail("that was just after another call with the same workspace");
    }
}

void check_back_to_back(const problem *self)
{
    try_with_twin(self, try_back_to_back);
}

/* ---- Chains ---- */

/* A slow GEMM of zeros that copies an input into place as its f32 C. */
typedef struct slow_copy {
    const buffer *target;
    gemmrt_gemm_desc desc;
    gemmrt_gemm_args args;
} slow_copy;

typedef struct copy_chain {
    gemmrt_stream stream;
    gemmrt_plan_options options;
    slow_copy copies[MOST_INPUTS];
    size_t count;
} copy_chain;

/* Adding to zero changes no f32 but NaN and -0. */
static bool survives_copy(const buffer *memory)
{
    for (int64_t index = 0; index < memory->bytes / 4; index++) {
        double value = load_element(GEMMRT_F32, memory->expected, index);
        if (isnan(value) || (value == 0.0 && signbit(value))) {
            return false;
        }
    }
    return memory->bytes % 4 == 0;
}

static void add_slow_copy(copy_chain *chain, const buffer *target)
{
    enum { MOST_COLS = 256, DEPTH = 4096 };
    int64_t elements = target->bytes / 4;
    int64_t cols = min(elements & -elements, MOST_COLS);
    slow_copy *copy = &chain->copies[chain->count++];
    copy->target = target;
    copy->desc = gemmrt_make_gemm_desc(elements / cols, cols, DEPTH, GEMMRT_F16, GEMMRT_F32);
    copy->desc.c = copy->desc.d;
    skip_unless_claimed(
        &(problem_request){GEMMRT_OP_GEMM, GEMMRT_F16, &copy->desc, chain->options});

    buffer zeros =
        buffer_create("zeros", max(copy->desc.m, cols) * DEPTH * 2, 0, 0, (buffer_windows){0});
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
        call site = prepare_call(trial->problem, trial->out, trial->kernel, chain->stream);
        buffer_poison(copy->target, chain->stream);
        require(gemmrt_gemm(test_device(), &copy->desc, &chain->options, &copy->args), "copying");
        require(execute_call(trial->problem, trial->plan, site), "executing");
        collect(trial->out, chain->stream);
        if (!verify(trial->problem, trial->out)) {
            case_fail("that was just after a launch that wrote %s", copy->target->name);
            return;
        }
    }
}

void check_chain(const problem *self)
{
    run_output out = output_create(self);
    /* The copy leaves most compute units free for a kernel that would start too early. */
    copy_chain chain = {.stream = case_stream(),
                        .options = {.size = sizeof chain.options, .compute_units = 2}};
    bool constant = (self->request.options.flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0;
    for (const problem_input *input = self->inputs; input < self->inputs + self->input_count;
         input++) {
        if (!(constant && input->is_weights) && survives_copy(input->memory)) {
            add_slow_copy(&chain, input->memory);
        }
    }
    EXPECT(chain.count > 0);
    try_each_kernel(self, &out, try_after_copies, &chain);
}
