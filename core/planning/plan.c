#include "plan.h"

#include "core/operations/gate.h"
#include "core/runtime/runtime.h"
#include "core/tuning/tuning.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const gemmrt_candidate no_kernel = {
    .size = sizeof no_kernel, .kernel = "none", .note = "the output is empty"};

static void copy_text(char *to, size_t capacity, const char *from)
{
    *(char *)mempcpy(to, from, strnlen(from, capacity - 1)) = '\0';
}

static gemmrt_status check_device_takes(const gemmrt_device *device, const struct problem *problem)
{
    gemmrt_dtype native = device->info.native_fp8;
    gemmrt_operation kind = problem->operation->kind;
    gemmrt_features supported = 0;
    gemmrt_status status = gemmrt_device_features(device, kind, problem->dtype, &supported, NULL);
    if (status == GEMMRT_UNSUPPORTED && kind != GEMMRT_OP_QUANTIZE && is_fp8(problem->dtype) &&
        is_fp8(native) && problem->dtype != native &&
        gemmrt_device_features(device, kind, native, NULL, NULL) == GEMMRT_OK) {
        return FAIL(GEMMRT_UNSUPPORTED,
                    "%s are %s, but the fp8 encoding of %s is %s; convert them with "
                    "gemmrt_convert",
                    kind == GEMMRT_OP_GEMM ? "A and B" : "the weights",
                    gemmrt_dtype_name(problem->dtype), device->info.id, gemmrt_dtype_name(native));
    }
    return status == GEMMRT_OK ? gate_claims(device->info.id, supported, problem->features)
                               : status;
}

static gemmrt_status read_problem_for(const struct operation *operation,
                                      const gemmrt_device *device, const void *desc,
                                      const gemmrt_plan_options *options, struct problem *problem)
{
    TRY(require(device, "device"));
    TRY(read_problem(operation, desc, options, problem));
    if (options->compute_units == 0 || options->compute_units >= device->info.compute_units) {
        problem->options.compute_units = device->info.compute_units;
        problem->features &= ~(gemmrt_features)GEMMRT_FEATURE_UNIT_BUDGET;
    }
    TRY(gate_problem(device->table, problem));
    return check_device_takes(device, problem);
}

static gemmrt_request make_request(const struct problem *problem)
{
    return (gemmrt_request){sizeof(gemmrt_request), problem->operation->kind, &problem->desc,
                            &problem->options, problem->features};
}

/* Stands between a plugin and a visitor, which then sees only well-formed candidates, and sees
 * those that break the workspace limit as refused. */
struct filter {
    uint64_t workspace_limit;
    bool shows_refused;
    gemmrt_candidate_fn visit;
    void *context;
};

static void filter_candidate(void *context, const gemmrt_candidate *theirs)
{
    const struct filter *filter = context;
    if (!theirs || theirs->size < SIZE_THROUGH(gemmrt_candidate, estimated_microseconds) ||
        !theirs->kernel || !is_kernel_name(theirs->kernel)) {
        log_line("ignored a candidate with a wrong size or a malformed name");
        return;
    }
    gemmrt_candidate ours = {0};
    memcpy(&ours, theirs, (size_t)min(theirs->size, sizeof ours));
    ours.size = sizeof ours;
    ours.flags &= GEMMRT_CANDIDATE_GENERAL | GEMMRT_CANDIDATE_REFUSED;
    ours.note = ours.note ? ours.note : "";
    if (!(ours.flags & GEMMRT_CANDIDATE_REFUSED) &&
        ours.workspace_bytes > filter->workspace_limit) {
        ours.flags |= GEMMRT_CANDIDATE_REFUSED;
        ours.note = "it needs more workspace than the limit allows";
    }
    if (filter->shows_refused || !(ours.flags & GEMMRT_CANDIDATE_REFUSED)) {
        filter->visit(filter->context, &ours);
    }
}

static gemmrt_status visit_candidates(gemmrt_device *device, const struct problem *problem,
                                      gemmrt_search search, gemmrt_candidate_fn visit,
                                      void *context)
{
    gemmrt_request request = make_request(problem);
    struct filter filter = {problem->options.workspace_limit, search != GEMMRT_SEARCH_BEST, visit,
                            context};
    return CALL_PLUGIN(device->table, candidates, device->handle, &request, search,
                       filter_candidate, &filter);
}

static void keep_choice(void *context, const gemmrt_candidate *candidate)
{
    gemmrt_plan *plan = context;
    copy_text(plan->kernel, sizeof plan->kernel, candidate->kernel);
    copy_text(plan->note, sizeof plan->note, candidate->note);
    plan->choice = *candidate;
    plan->choice.kernel = plan->kernel;
    plan->choice.note = plan->note;
}

static gemmrt_status check_choice(const gemmrt_plan *plan, const char *kernel)
{
    if (!plan->choice.kernel) {
        return FAIL(GEMMRT_DEVICE_FAULT, "plugin %s planned %s without describing it",
                    plan->device->table->name, kernel);
    }
    if (plan->choice.flags & GEMMRT_CANDIDATE_REFUSED) {
        return FAIL(GEMMRT_UNSUPPORTED,
                    "kernel %s, with %" PRIu64 " bytes of workspace, is refused: %s", kernel,
                    plan->choice.workspace_bytes, plan->note);
    }
    return GEMMRT_OK;
}

/* `origin` is the flag that says who chose the kernel; 0 for the cost model. */
static gemmrt_status plan_kernel(gemmrt_plan *plan, const char *kernel, uint32_t origin)
{
    const gemmrt_device *device = plan->device;
    gemmrt_request request = make_request(&plan->problem);
    struct filter filter = {plan->problem.options.workspace_limit, true, keep_choice, plan};
    plan->choice.kernel = NULL;
    TRY(CALL_PLUGIN(device->table, create_plan, device->handle, &request, kernel, filter_candidate,
                    &filter, &plan->handle));
    gemmrt_status status = check_choice(plan, kernel);
    if (status != GEMMRT_OK) {
        release_plan(plan);
        return status;
    }
    plan->choice.flags |= origin;
    return GEMMRT_OK;
}

struct cheapest {
    char kernel[KERNEL_NAME_BYTES];
    double microseconds;
};

static void keep_cheapest(void *context, const gemmrt_candidate *candidate)
{
    struct cheapest *cheapest = context;
    if (cheapest->kernel[0] == '\0' || isnan(cheapest->microseconds) ||
        candidate->estimated_microseconds < cheapest->microseconds) {
        copy_text(cheapest->kernel, sizeof cheapest->kernel, candidate->kernel);
        cheapest->microseconds = candidate->estimated_microseconds;
    }
}

static gemmrt_status plan_cheapest(gemmrt_plan *plan)
{
    struct cheapest cheapest = {"", 0.0};
    TRY(visit_candidates(plan->device, &plan->problem, GEMMRT_SEARCH_BEST, keep_cheapest,
                         &cheapest));
    if (cheapest.kernel[0] == '\0') {
        return FAIL(GEMMRT_UNSUPPORTED, "%s has no kernel for this problem%s",
                    plan->device->info.id,
                    plan->problem.options.workspace_limit == UINT64_MAX
                        ? ""
                        : " within the workspace limit; allow more workspace");
    }
    return plan_kernel(plan, cheapest.kernel, 0);
}

/* A tuning file may be older than the plugin, so its kernel may be gone or unfit. */
static gemmrt_status plan_tuned_or_cheapest(gemmrt_plan *plan)
{
    const struct tuning_entry *tuned = find_tuning(plan->device, &plan->problem);
    if (tuned) {
        gemmrt_status status = plan_kernel(plan, tuned->kernel, GEMMRT_CANDIDATE_TUNED);
        if (status == GEMMRT_OK || status == GEMMRT_OUT_OF_MEMORY) {
            return status;
        }
        log_line("using the cost model, not %s as tuned for m=%" PRId64 ": %s", tuned->kernel,
                 tuned->rows, gemmrt_last_error());
    }
    return plan_cheapest(plan);
}

gemmrt_status build_plan(const struct operation *operation, gemmrt_device *device, const void *desc,
                         const gemmrt_plan_options *options, gemmrt_plan *plan)
{
    plan->device = device;
    TRY(read_problem_for(operation, device, desc, options, &plan->problem));
    if (plan->problem.is_empty) {
        plan->choice = no_kernel;
        return GEMMRT_OK;
    }
    if (options->kernel) {
        gemmrt_status status = plan_kernel(plan, options->kernel, GEMMRT_CANDIDATE_FORCED);
        plan->problem.options.kernel = NULL; /* the caller's text was only borrowed */
        return status;
    }
    return plan_tuned_or_cheapest(plan);
}

void release_plan(gemmrt_plan *plan)
{
    if (!plan->problem.is_empty) {
        plan->device->table->destroy_plan(plan->handle);
    }
}

gemmrt_status list_candidates(const struct operation *operation, gemmrt_device *device,
                              const void *desc, const gemmrt_plan_options *options,
                              gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    gemmrt_plan_options resolved;
    struct problem problem;
    if (!visit) {
        return FAIL(GEMMRT_INVALID, "visit is NULL");
    }
    if ((unsigned)search > GEMMRT_SEARCH_ALL) {
        return FAIL(GEMMRT_INVALID, "%d is not a gemmrt_search", (int)search);
    }
    TRY(read_options(options, &resolved));
    TRY(read_problem_for(operation, device, desc, &resolved, &problem));
    if (problem.is_empty) {
        visit(context, &no_kernel);
        return GEMMRT_OK;
    }
    return visit_candidates(device, &problem, search, visit, context);
}

gemmrt_status execute_call(const gemmrt_plan *plan, struct call *call)
{
    if (plan->problem.is_empty) {
        return GEMMRT_OK;
    }
    TRY(gate_fields(plan->device->table, &plan->problem.operation->args_type, &call->args));
    TRY(check_call(&plan->problem, plan->choice.workspace_bytes, call));
    return CALL_PLUGIN(plan->device->table, execute, plan->handle, &call->args);
}
