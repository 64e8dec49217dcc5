#include "candidates.h"
#include "commands.h"
#include "measure/contender.h"
#include "sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { BRIEF_TABLE_ROWS = 8 };

typedef struct explanation {
    const shape *problem;
    candidate_list candidates;
    size_t chosen;
    char *reason;
    double plan_microseconds;
} explanation;

static char *give_reason(const gemmrt_candidate *choice, const candidate_list *list, size_t chosen)
{
    size_t usable = 0;
    while (usable < list->count && !is_refused(list->items[usable])) {
        usable++;
    }
    const char *cause =
        usable > 1 ? "it has the lowest estimated time" : "the search found no other";
    if ((choice->flags & GEMMRT_CANDIDATE_FORCED) != 0) {
        cause = "--kernel forces it";
    } else if ((choice->flags & GEMMRT_CANDIDATE_TUNED) != 0) {
        cause = "the tuning file names it";
    } else if (list->items[chosen]->estimated_microseconds >
               list->items[0]->estimated_microseconds) {
        cause = "it has the lowest estimated time of those that planning compares";
    }
    bool general = (choice->flags & GEMMRT_CANDIDATE_GENERAL) != 0;
    return format_text("%s%s%s%s", cause, general ? "; it is a general kernel" : "",
                       choice->note[0] == '\0' ? "" : "; ", choice->note);
}

static void print_explanation(const explanation *found, bool brief)
{
    const candidate_list *list = &found->candidates;
    int width = widest_kernel_name(list);
    print_line("%s", "");
    print_line("%s: %s", name_of_shape(found->problem).text, list->items[found->chosen]->kernel);
    print_line("  reason: %s", found->reason);
    print_line("  planned in %.1f us on the host", found->plan_microseconds);
    print_line("    %-*s %12s %12s  %s", width, "kernel", "estimated us", "workspace", "note");
    size_t left_out = 0;
    for (size_t i = 0; i < list->count; i++) {
        const gemmrt_candidate *candidate = list->items[i];
        if (brief && i >= BRIEF_TABLE_ROWS && i != found->chosen) {
            left_out++;
        } else if (is_refused(candidate)) {
            print_line("    %-*s %12s %12s  %s", width, candidate->kernel, "refused", "",
                       candidate->note);
        } else {
            print_line("  %c %-*s %12.2f %12" PRIu64 "  %s", i == found->chosen ? '*' : ' ', width,
                       candidate->kernel, candidate->estimated_microseconds,
                       candidate->workspace_bytes, candidate->note);
        }
    }
    if (left_out > 0) {
        print_line("    and %zu more, which --search kernels lists", left_out);
    }
}

static json_t *explanation_to_json(const explanation *found)
{
    const candidate_list *list = &found->candidates;
    json_t *result = shape_to_json(found->problem);
    json_t *candidates = json_array();
    for (size_t i = 0; i < list->count; i++) {
        json_t *candidate = candidate_to_json(list->items[i]);
        put_text(candidate, "status", is_refused(list->items[i]) ? "refused" : "ok");
        json_array_append_new(candidates, candidate);
    }
    put_text(result, "status", "ok");
    put_text(result, "kernel", list->items[found->chosen]->kernel);
    put_text(result, "reason", found->reason);
    put_figure(result, "host_plan_microseconds", found->plan_microseconds);
    json_object_set_new(result, "candidates", candidates);
    return result;
}

static outcome explain_shape(const device *target, const options *given, const shape *problem)
{
    task job = describe_task(problem, &given->layouts, target->facts);
    explanation found = {.problem = problem};
    gemmrt_plan *plan = NULL;
    gemmrt_status status = job.operation->plan(target->handle, &job, &given->plan, &plan);
    if (status == GEMMRT_OK) {
        status = list_candidates(&found.candidates, target, &job, &given->plan, given->search);
    }
    outcome result = DONE;
    if (status == GEMMRT_OK) {
        const gemmrt_candidate *choice = gemmrt_plan_choice(plan);
        found.chosen = include_candidate(&found.candidates, choice);
        found.reason = give_reason(choice, &found.candidates, found.chosen);
        found.plan_microseconds = time_planning(target, &job, &given->plan);
        if (given->json) {
            print_result(explanation_to_json(&found));
        } else {
            print_explanation(&found, !given->search_given);
        }
    } else {
        result = report_refusal(status, problem, given->json);
    }
    free(found.reason);
    free_candidates(&found.candidates);
    gemmrt_plan_destroy(plan);
    return result;
}

outcome command_explain(gemmrt_runtime *runtime, const options *given)
{
    device target;
    outcome result = open_device(runtime, given->device, &target);
    if (result != DONE) {
        return result;
    }
    begin_sweep(given, &target, NULL);
    for (size_t i = 0; i < given->shapes.count; i++) {
        result = worse(result, explain_shape(&target, given, &given->shapes.items[i]));
    }
    if (given->json) {
        end_results(json_object());
    }
    return result;
}
