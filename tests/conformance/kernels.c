#include "kernels.h"

#include "harness.h"
#include "layout.h"
#include "operations.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static gemmrt_status create_plan(const problem_request *request, const char *kernel,
                                 gemmrt_plan **plan)
{
    gemmrt_plan_options plan_options = request->options;
    plan_options.kernel = kernel;
    return calls_of(request->operation)->plan(request->desc, &plan_options, plan);
}

static void destroy_plan(void *plan)
{
    gemmrt_plan_destroy(plan);
}

void skip_unless_claimed(const problem_request *request)
{
    const char *operation = calls_of(request->operation)->name;
    gemmrt_features supported = 0;
    gemmrt_features fast = 0;
    if (gemmrt_device_features(test_device(), request->operation, request->dtype, &supported,
                               &fast) == GEMMRT_UNSUPPORTED) {
        case_skip("the device does not claim %s in %s", operation,
                  gemmrt_dtype_name(request->dtype));
    }
    gemmrt_features needed = 0;
    require(calls_of(request->operation)->features(request->desc, &request->options, &needed),
            "asking for the problem's features");
    gemmrt_features missing = needed & ~supported;
    if (missing != 0) {
        gemmrt_features lowest = missing & (~missing + 1);
        case_skip("the device does not claim %s for %s", gemmrt_feature_name(lowest), operation);
    }
}

static _Noreturn void judge_refusal(const problem_request *request)
{
    char reason[TEXT_BYTES];
    snprintf(reason, sizeof reason, "%s", gemmrt_last_error());
    skip_unless_claimed(request);
    case_abort("the device claims this problem, and refuses it: %s", reason);
}

static void add_kernel(void *context, const gemmrt_candidate *candidate)
{
    kernel_list *list = context;
    if ((candidate->flags & GEMMRT_CANDIDATE_REFUSED) != 0) {
        return;
    }
    size_t length = strlen(candidate->kernel);
    if (length == 0 || length >= KERNEL_NAME_BYTES || strchr(candidate->kernel, ' ') != NULL) {
        case_fail("'%s' is not a valid kernel name", candidate->kernel);
        return;
    }
    if (!isfinite(candidate->estimated_microseconds) || candidate->estimated_microseconds < 0.0) {
        case_fail("%s has an estimated time of %g", candidate->kernel,
                  candidate->estimated_microseconds);
    }
    for (size_t index = 0; index < list->count; index++) {
        if (strcmp(list->kernels[index].name, candidate->kernel) == 0) {
            return;
        }
    }
    if (kernel_is_wanted(candidate->kernel)) {
        listed_kernel kernel = {.workspace_bytes = candidate->workspace_bytes};
        memcpy(kernel.name, candidate->kernel, length + 1);
        list->kernels = allocated(reallocarray(list->kernels, list->count + 1, sizeof kernel));
        list->kernels[list->count++] = kernel;
    }
}

const gemmrt_plan *plan_default(const problem_request *request)
{
    gemmrt_plan *plan = NULL;
    gemmrt_status status = create_plan(request, NULL, &plan);
    if (status == GEMMRT_UNSUPPORTED) {
        judge_refusal(request);
    }
    require(status, "planning");
    case_defer(destroy_plan, plan);
    return plan;
}

kernel_list list_kernels(const problem_request *request)
{
    kernel_list list = {0};
    add_kernel(&list, gemmrt_plan_choice(plan_default(request)));
    gemmrt_status status = calls_of(request->operation)
                               ->candidates(request->desc, &request->options, add_kernel, &list);
    case_defer(free, list.kernels);
    require(status, "listing the candidates");
    if (list.count == 0) {
        case_skip("--kernel or an earlier crash leaves no kernel to run");
    }
    return list;
}

const gemmrt_plan *plan_kernel(const problem_request *request, const listed_kernel *kernel)
{
    blame_kernel(kernel->name);
    gemmrt_plan *plan = NULL;
    if (!succeeded(create_plan(request, kernel->name, &plan), "planning a listed candidate")) {
        return NULL;
    }
    case_defer(destroy_plan, plan);
    const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
    if (strcmp(choice->kernel, kernel->name) != 0 ||
        choice->workspace_bytes != kernel->workspace_bytes) {
        case_fail("listed with %" PRIu64 " bytes of workspace, but planned as %s with %" PRIu64,
                  kernel->workspace_bytes, choice->kernel, choice->workspace_bytes);
        return NULL;
    }
    if ((request->options.flags & GEMMRT_PLAN_NO_WORKSPACE) != 0 && kernel->workspace_bytes > 0) {
        case_fail("asks for a workspace where none is allowed");
    }
    return plan;
}

void name_plan_options(char *name, uint32_t flags, int32_t compute_units)
{
    append(name, NAME_BYTES, "%s%s%s",
           (flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0 ? "/invariant" : "",
           (flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0 ? "/constant" : "",
           (flags & GEMMRT_PLAN_NO_WORKSPACE) != 0 ? "/noworkspace" : "");
    if (compute_units != 0) {
        append(name, NAME_BYTES, "/units.%d", compute_units);
    }
}

uint64_t largest_workspace(const kernel_list *list)
{
    uint64_t largest = 0;
    for (size_t index = 0; index < list->count; index++) {
        uint64_t bytes = list->kernels[index].workspace_bytes;
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}
