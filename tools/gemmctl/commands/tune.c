/* Every candidate is checked and timed briefly; the fastest few and the default then race by the
 * full method. */
#include "candidates.h"
#include "commands.h"
#include "formats/safetensors.h"
#include "interrupt.h"
#include "measure/contender.h"
#include "sweep.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { FINALISTS = 6, BRIEF_LAPS = 3 };
/* Long enough to hide the cost of starting a graph. */
#define BRIEF_REPLAY_MICROSECONDS 1000.0
/* A candidate this many times slower than the best so far gets no more laps. */
#define HOPELESS_RATIO 1.5

typedef enum trial_status { TRIAL_OK, TRIAL_WRONG, TRIAL_REFUSED } trial_status;

typedef struct trial {
    const gemmrt_candidate *candidate;
    trial_status status;
    char *reason;
    double error;
    double brief_microseconds;
    double full_microseconds; /* of a finalist */
} trial;

typedef struct tuner {
    const options *given;
    workload work;
    speedups speedups;
    outcome result; /* of the shapes that did not stop the run */
} tuner;

typedef struct sweep {
    tuner *run;
    shape_name name;
    reference sample;
    candidate_list candidates;
    trial *trials;
    const gemmrt_candidate *standard; /* the default plan's choice */
    int brief_launches;
    double fastest;
} sweep;

static gemmrt_plan_options options_for(const sweep *state, const char *kernel)
{
    gemmrt_plan_options plan_options = state->run->given->plan;
    plan_options.flags |= GEMMRT_PLAN_IGNORE_TUNING;
    plan_options.kernel = kernel;
    return plan_options;
}

static gemmrt_status enter(const sweep *state, const trial *tried, contender *entry)
{
    gemmrt_plan_options plan_options = options_for(state, tried->candidate->kernel);
    return contender_enter(entry, &state->run->work, &state->sample, &plan_options);
}

static void reject(sweep *state, trial *tried, const contender *entry)
{
    tried->status = TRIAL_WRONG;
    tried->reason = format_text("%s", entry->verdict.fault);
    tried->brief_microseconds = NAN;
    state->run->result = FAIL("%s: wrong result from %s: %s", state->name.text,
                              tried->candidate->kernel, tried->reason);
}

static gemmrt_status time_briefly(sweep *state, contender *entry, double *microseconds)
{
    schedule plan = entry->schedule;
    if (state->brief_launches > 0 && state->brief_launches < plan.launches) {
        plan.launches = state->brief_launches;
    }
    double laps[BRIEF_LAPS] = {NAN};
    size_t count = 0;
    gemmrt_status status = contender_start(entry, plan);
    if (status == GEMMRT_OK && plan.warmups > 0) {
        status = stopwatch_lap(&entry->watch, &laps[0]);
    }
    while (status == GEMMRT_OK && count < BRIEF_LAPS &&
           (count == 0 || laps[count - 1] < HOPELESS_RATIO * state->fastest)) {
        status = stopwatch_lap(&entry->watch, &laps[count++]);
    }
    if (status != GEMMRT_OK) {
        return status;
    }
    *microseconds = median(laps, count);
    state->fastest = fmin(state->fastest, *microseconds);
    /* The first time settles the length for the rest, which must not leave inputs in the cache. */
    if (state->brief_launches == 0) {
        const workload *work = entry->work;
        const gemmrt_device_info *facts = work->device.facts;
        double launches = ceil(BRIEF_REPLAY_MICROSECONDS / *microseconds);
        int cold =
            facts->last_cache_bytes > 0 ? cold_set_count(facts, work->task.bytes_read) : plan.sets;
        state->brief_launches = (int)fmax(fmin(launches, plan.launches), cold);
    }
    return GEMMRT_OK;
}

static outcome run_trial(sweep *state, trial *tried)
{
    if (is_refused(tried->candidate)) {
        tried->status = TRIAL_REFUSED;
        tried->reason = format_text("%s", tried->candidate->note);
        return DONE;
    }
    contender entry;
    gemmrt_status status = enter(state, tried, &entry);
    tried->error = entry.verdict.error;
    if (status == GEMMRT_UNSUPPORTED) {
        tried->status = TRIAL_REFUSED;
        tried->reason = format_text("%s", gemmrt_last_error());
        status = GEMMRT_OK;
    } else if (status == GEMMRT_OK && !contender_is_right(&entry)) {
        reject(state, tried, &entry);
    } else if (status == GEMMRT_OK) {
        status = time_briefly(state, &entry, &tried->brief_microseconds);
    }
    outcome result = status == GEMMRT_OK ? DONE
                                         : FAIL("%s: %s: %s", state->name.text,
                                                tried->candidate->kernel, gemmrt_last_error());
    contender_free(&entry);
    return result;
}

static double trial_microseconds(const trial *tried)
{
    return isnan(tried->full_microseconds) ? tried->brief_microseconds : tried->full_microseconds;
}

/* Finalists, then those timed briefly, then the wrong, then the refused. */
static int compare_trials(const void *left, const void *right)
{
    const trial *a = left;
    const trial *b = right;
    int a_class = 2 * (int)a->status + (isnan(a->full_microseconds) ? 1 : 0);
    int b_class = 2 * (int)b->status + (isnan(b->full_microseconds) ? 1 : 0);
    if (a_class != b_class) {
        return a_class - b_class;
    }
    return (trial_microseconds(a) > trial_microseconds(b)) -
           (trial_microseconds(a) < trial_microseconds(b));
}

static outcome run_final(sweep *state)
{
    contender entries[FINALISTS + 1];
    stopwatch *watches[FINALISTS + 1];
    trial *finalists[FINALISTS + 1];
    size_t count = 0;
    gemmrt_status status = GEMMRT_OK;
    qsort(state->trials, state->candidates.count, sizeof(trial), compare_trials);
    for (size_t i = 0; i < state->candidates.count && status == GEMMRT_OK; i++) {
        trial *tried = &state->trials[i];
        bool in_reach =
            i < FINALISTS && tried->brief_microseconds < HOPELESS_RATIO * state->fastest;
        if (tried->status != TRIAL_OK || !(in_reach || tried->candidate == state->standard)) {
            continue;
        }
        contender *entry = &entries[count];
        status = enter(state, tried, entry);
        if (status == GEMMRT_OK && !contender_is_right(entry)) {
            reject(state, tried, entry);
            contender_free(entry);
            continue;
        }
        if (status == GEMMRT_OK) {
            status = contender_start(entry, entry->schedule);
        }
        watches[count] = &entry->watch;
        finalists[count++] = tried;
    }
    if (status == GEMMRT_OK) {
        status = stopwatch_race(watches, count);
    }
    outcome result = outcome_of(status, state->name.text);
    for (size_t i = 0; i < count; i++) {
        finalists[i]->full_microseconds = watches[i]->microseconds;
        contender_free(&entries[i]);
    }
    qsort(state->trials, state->candidates.count, sizeof(trial), compare_trials);
    return result;
}

static rates trial_rates(const sweep *state, const trial *tried)
{
    const workload *work = &state->run->work;
    return rates_of(&work->task, work->device.facts, trial_microseconds(tried));
}

static const char *status_name(trial_status status)
{
    static const char *const names[] = {"ok", "wrong", "refused"};
    return names[status];
}

static json_t *trial_to_json(const sweep *state, const trial *tried)
{
    json_t *object = candidate_to_json(tried->candidate);
    put_text(object, "status", status_name(tried->status));
    if (tried->reason != NULL) {
        put_text(object, "reason", tried->reason);
    }
    put_figure(object, "microseconds", trial_microseconds(tried));
    put_figure(object, "brief_microseconds", tried->brief_microseconds);
    put_flag(object, "finalist", !isnan(tried->full_microseconds));
    put_figure(object, "compute_share", trial_rates(state, tried).compute_share);
    put_figure(object, "error", tried->error);
    return object;
}

static void print_trials(const sweep *state, const trial *best, const trial *standard)
{
    int width = widest_kernel_name(&state->candidates);
    print_line("%s", "");
    print_line("%s", state->name.text);
    print_line("  %-*s %11s %10s %8s %11s", width, "kernel", "us ", "estimated", "TFLOPS",
               "utilisation");
    for (size_t i = 0; i < state->candidates.count; i++) {
        const trial *tried = &state->trials[i];
        rates speed = trial_rates(state, tried);
        if (tried->status != TRIAL_OK) {
            print_line("  %-*s %10s   %s", width, tried->candidate->kernel,
                       status_name(tried->status), tried->reason);
            continue;
        }
        print_line("  %-*s %10.2f%c %10.2f %8.*f %11s  %s", width, tried->candidate->kernel,
                   trial_microseconds(tried), isnan(tried->full_microseconds) ? '~' : ' ',
                   tried->candidate->estimated_microseconds, speed.tflops < 10 ? 3 : 1,
                   speed.tflops, percent_cell(speed.compute_share).text,
                   tried == standard ? "default" : "");
    }
    if (best->status == TRIAL_OK && standard->status == TRIAL_OK) {
        print_line("  best: %s, %.2f us; default: %s, %.2f us (%.3fx)", best->candidate->kernel,
                   trial_microseconds(best), standard->candidate->kernel,
                   trial_microseconds(standard),
                   trial_microseconds(standard) / trial_microseconds(best));
    } else if (best->status == TRIAL_OK) {
        print_line("  best: %s, %.2f us; default: %s, %s", best->candidate->kernel,
                   trial_microseconds(best), standard->candidate->kernel,
                   status_name(standard->status));
    }
}

static void report_sweep(const sweep *state)
{
    const trial *best = &state->trials[0];
    const trial *standard = best;
    while (standard->candidate != state->standard) {
        standard++;
    }
    double speedup = trial_microseconds(standard) / trial_microseconds(best);
    add_speedup(&state->run->speedups, speedup);
    if (!state->run->given->json) {
        print_trials(state, best, standard);
        return;
    }
    json_t *result = shape_to_json(&state->run->work.task.shape);
    json_t *candidates = json_array();
    for (size_t i = 0; i < state->candidates.count; i++) {
        json_array_append_new(candidates, trial_to_json(state, &state->trials[i]));
    }
    put_text(result, "status", status_name(best->status));
    json_object_set_new(result, "best",
                        best->status == TRIAL_OK ? trial_to_json(state, best) : json_null());
    json_object_set_new(result, "default", trial_to_json(state, standard));
    put_figure(result, "speedup", speedup);
    json_object_set_new(result, "candidates", candidates);
    print_result(result);
}

static outcome save_best(const sweep *state)
{
    const trial *best = &state->trials[0];
    const workload *work = &state->run->work;
    const char *path = state->run->given->output_path;
    if (path == NULL || best->status != TRIAL_OK) {
        return DONE;
    }
    gemmrt_plan_options plan_options = options_for(state, best->candidate->kernel);
    gemmrt_plan *plan = NULL;
    gemmrt_status status =
        work->task.operation->plan(work->device.handle, &work->task, &plan_options, &plan);
    if (status == GEMMRT_OK) {
        status = gemmrt_tuning_save(plan, trial_microseconds(best), path);
    }
    outcome result = outcome_of(status, NULL) == DONE ? DONE : FAILED;
    gemmrt_plan_destroy(plan);
    return result;
}

static gemmrt_status find_candidates(sweep *state)
{
    const workload *work = &state->run->work;
    gemmrt_plan_options plan_options = options_for(state, NULL);
    gemmrt_plan *plan = NULL;
    gemmrt_status status =
        work->task.operation->plan(work->device.handle, &work->task, &plan_options, &plan);
    if (status == GEMMRT_OK) {
        status = list_candidates(&state->candidates, &work->device, &work->task, &plan_options,
                                 state->run->given->search);
    }
    if (status == GEMMRT_OK) {
        size_t position = include_candidate(&state->candidates, gemmrt_plan_choice(plan));
        state->standard = state->candidates.items[position];
    }
    gemmrt_plan_destroy(plan);
    return status;
}

/* An interrupted shape is dropped: its best so far may not be the best. */
static outcome run_sweep(sweep *state, size_t position)
{
    size_t count = state->candidates.count;
    state->trials = allocate(count, sizeof(trial));
    compute_reference(&state->run->work, &state->sample);
    outcome result = DONE;
    for (size_t i = 0; i < count && result == DONE && !interrupted(); i++) {
        state->trials[i] = (trial){state->candidates.items[i], TRIAL_OK, NULL, NAN, NAN, NAN};
        show_progress("[%zu/%zu] %s: %zu/%zu %s", position + 1, state->run->given->shapes.count,
                      state->name.text, i + 1, count, state->trials[i].candidate->kernel);
        result = run_trial(state, &state->trials[i]);
    }
    if (result == DONE && !interrupted()) {
        result = run_final(state);
        if (result == DONE) {
            result = save_best(state);
            report_sweep(state);
        }
    }
    for (size_t i = 0; i < count; i++) {
        free(state->trials[i].reason);
    }
    free(state->trials);
    return result;
}

static outcome tune_shape(tuner *run, size_t position)
{
    const shape *problem = &run->given->shapes.items[position];
    sweep state = {.run = run, .name = name_of_shape(problem), .fastest = INFINITY};
    gemmrt_status status = workload_select(&run->work, problem);
    if (status == GEMMRT_OK) {
        status = find_candidates(&state);
    }
    outcome result = DONE;
    if (status == GEMMRT_OK) {
        result = run_sweep(&state, position);
    } else if (status == GEMMRT_UNSUPPORTED) {
        run->result = worse(run->result, report_refusal(status, problem, run->given->json));
    } else {
        result = outcome_of(status, state.name.text);
    }
    free_candidates(&state.candidates);
    return result;
}

static outcome tune_shapes(tuner *run)
{
    const options *given = run->given;
    begin_sweep(given, &run->work.device, NULL);
    defer_interrupts();
    outcome result = DONE;
    for (size_t i = 0; i < given->shapes.count && result == DONE && !interrupted(); i++) {
        result = tune_shape(run, i);
    }
    if (!given->json) {
        print_line("%s", "");
    }
    end_sweep(&run->speedups, given->json, "the default plans");
    if (interrupted()) {
        note("interrupted; the shapes that were finished are kept");
    }
    if (given->output_path != NULL && result == DONE && run->speedups.count > 0) {
        note("saved in %s; set GEMMRT_TUNING to that file to use it", given->output_path);
    }
    return result != DONE ? result : run->result;
}

outcome command_tune(gemmrt_runtime *runtime, const options *given)
{
    tuner run = {.given = given};
    /* Find out now, not after the first sweep, that the file cannot be saved. */
    outcome result = given->output_path != NULL ? check_output_path(given->output_path) : DONE;
    if (result == DONE && given->output_path != NULL && access(given->output_path, F_OK) == 0) {
        result = outcome_of(gemmrt_tuning_load(runtime, given->output_path), NULL);
    }
    if (result == DONE) {
        result = workload_open(&run.work, runtime, given->device, &given->layouts, &given->shapes);
    }
    if (result == DONE) {
        result = tune_shapes(&run);
    }
    workload_free(&run.work);
    return result;
}
