#include "sweep.h"

#include <math.h>
#include <stdlib.h>

void begin_sweep(const options *given, const device *target, const device *peer)
{
    task job = describe_task(&given->shapes.items[0], &given->layouts, target->facts);
    json_t *settings = json_object();
    put_text(settings, "op", operation_of(given->layouts.operation)->name);
    char *words = job.operation->settings(&job, &given->layouts, settings);
    put_flag(settings, "batch_invariant", (given->plan.flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0);
    put_flag(settings, "constant_weights", (given->plan.flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0);
    if (given->plan.compute_units > 0) {
        put_integer(settings, "compute_units", given->plan.compute_units);
    }
    if (given->json) {
        begin_results(json_pack("{s:o, s:o*, s:O}", "device", device_to_json(target), "peer",
                                peer != NULL ? device_to_json(peer) : NULL, "settings", settings));
    } else {
        print_line("%s (%s): %s", target->facts->id, target->facts->name, words);
    }
    if (!given->json && peer != NULL) {
        print_line("peer: %s (%s)", peer->facts->id, peer->facts->name);
    }
    json_decref(settings);
    free(words);
}

json_t *shape_to_json(const shape *problem)
{
    json_t *object = json_object();
    put_text(object, "shape", name_of_shape(problem).text);
    put_integer(object, problem->top_k > 0 ? "tokens" : "m", problem->m);
    put_integer(object, problem->top_k > 0 ? "hidden" : "n", problem->n);
    put_integer(object, problem->top_k > 0 ? "intermediate" : "k", problem->k);
    if (problem->top_k > 0) {
        put_integer(object, "experts", problem->experts);
        put_integer(object, "top_k", problem->top_k);
    }
    if (problem->grouping != UNGROUPED) {
        put_text(object, "grouping", grouping_name(problem->grouping));
        put_integer(object, "groups", problem->groups);
    }
    return object;
}

json_t *candidate_to_json(const gemmrt_candidate *candidate)
{
    bool refused = (candidate->flags & GEMMRT_CANDIDATE_REFUSED) != 0;
    json_t *object = json_object();
    put_text(object, "kernel", candidate->kernel);
    put_figure(object, "estimated_microseconds", refused ? NAN : candidate->estimated_microseconds);
    put_integer(object, "workspace_bytes", (int64_t)candidate->workspace_bytes);
    put_flag(object, "general", (candidate->flags & GEMMRT_CANDIDATE_GENERAL) != 0);
    put_text(object, "note", candidate->note);
    return object;
}

outcome report_refusal(gemmrt_status status, const shape *problem, bool json)
{
    if (json) {
        json_t *result = shape_to_json(problem);
        put_text(result, "status", "refused");
        put_text(result, "reason", gemmrt_last_error());
        print_result(result);
    }
    return outcome_of(status, name_of_shape(problem).text);
}

void add_speedup(speedups *all, double speedup)
{
    if (isfinite(speedup)) {
        all->least = all->count == 0 ? speedup : fmin(all->least, speedup);
        all->greatest = fmax(all->greatest, speedup);
        all->log_sum += log(speedup);
        all->count++;
    }
}

void end_sweep(const speedups *all, bool json, const char *baseline)
{
    double mean = all->count > 0 ? exp(all->log_sum / (double)all->count) : NAN;
    if (json) {
        json_t *tail = json_object();
        put_figure(tail, "geomean_speedup", mean);
        end_results(tail);
    } else if (all->count > 0) {
        print_line("speed-up over %s: geometric mean %.3fx (%zu %s, from %.3fx to %.3fx)", baseline,
                   mean, all->count, all->count == 1 ? "shape" : "shapes", all->least,
                   all->greatest);
    }
}
