#include "commands.h"
#include "interrupt.h"
#include "measure/contender.h"
#include "sweep.h"

#include <math.h>
#include <stdlib.h>

/* A device under test: ours, or the peer. */
typedef struct side {
    workload work;
    const gemmrt_plan_options *plan_options;
    contender entry;
    char *refusal; /* of the current shape */
    double plan_microseconds;
    double execute_microseconds;
} side;

typedef struct benchmark {
    const options *given;
    side sides[2];
    size_t side_count;
    int name_width;
    speedups speedups;
    outcome result; /* of the shapes that did not stop the run */
} benchmark;

static rates side_rates(const side *tested)
{
    return rates_of(&tested->work.task, tested->work.device.facts,
                    tested->entry.watch.microseconds);
}

static void put_side(json_t *object, const side *tested)
{
    const contender *entry = &tested->entry;
    if (tested->refusal != NULL) {
        put_text(object, "status", "refused");
        put_text(object, "reason", tested->refusal);
    } else {
        const gemmrt_candidate *choice = gemmrt_plan_choice(entry->plan);
        put_text(object, "status", contender_is_right(entry) ? "ok" : "wrong");
        if (!contender_is_right(entry)) {
            put_text(object, "reason", entry->verdict.fault);
        }
        json_object_update_new(object, candidate_to_json(choice));
        put_flag(object, "tuned", (choice->flags & GEMMRT_CANDIDATE_TUNED) != 0);
    }
    rates speed = side_rates(tested);
    put_figure(object, "microseconds", entry->watch.microseconds);
    put_figure(object, "tflops", speed.tflops);
    put_figure(object, "gb_per_second", speed.gb_per_second);
    put_figure(object, "compute_share", speed.compute_share);
    put_figure(object, "bandwidth_share", speed.bandwidth_share);
    put_figure(object, "error", entry->verdict.error);
    put_figure(object, "host_plan_microseconds", tested->plan_microseconds);
    put_figure(object, "host_execute_microseconds", tested->execute_microseconds);
    put_integer(object, "input_sets", entry->watch.plan.sets);
    put_integer(object, "launches", entry->watch.plan.launches);
    put_integer(object, "replays", entry->watch.plan.replays);
}

static void print_columns(const benchmark *run, const char *const cells[9], const char *mark)
{
    char *comparison =
        run->side_count > 1 ? format_text(" %10s %8s", cells[6], cells[7]) : format_text("%s", "");
    print_line("%-*s %10s %8s %8s %6s %8s%s  %s%s", run->name_width, cells[0], cells[1], cells[2],
               cells[3], cells[4], cells[5], comparison, cells[8], mark);
    free(comparison);
}

static void print_row(const benchmark *run, const shape *problem, double speedup)
{
    const side *ours = &run->sides[0];
    rates speed = side_rates(ours);
    cell error = {""};
    if (isfinite(ours->entry.verdict.error)) {
        snprintf(error.text, sizeof error.text, "%.1e", ours->entry.verdict.error);
    }
    const char *kernel = "refused";
    const char *mark = "";
    if (ours->refusal == NULL) {
        const gemmrt_candidate *choice = gemmrt_plan_choice(ours->entry.plan);
        kernel = choice->kernel;
        mark = (choice->flags & GEMMRT_CANDIDATE_TUNED) != 0 ? " (tuned)" : mark;
        mark = contender_is_right(&ours->entry) ? mark : " (WRONG)";
    }
    shape_name name = name_of_shape(problem);
    const cell figures[] = {figure_cell(ours->entry.watch.microseconds, 2),
                            figure_cell(speed.tflops, speed.tflops < 10 ? 3 : 1),
                            figure_cell(speed.gb_per_second, 1),
                            percent_cell(fmax(speed.compute_share, speed.bandwidth_share)),
                            figure_cell(run->sides[1].entry.watch.microseconds, 2),
                            figure_cell(speedup, 3)};
    const char *const cells[] = {name.text,       figures[0].text, figures[1].text,
                                 figures[2].text, figures[3].text, error.text,
                                 figures[4].text, figures[5].text, kernel};
    print_columns(run, cells, mark);
}

static void report_shape(benchmark *run, const shape *problem)
{
    double speedup = run->side_count > 1 ? run->sides[1].entry.watch.microseconds /
                                               run->sides[0].entry.watch.microseconds
                                         : NAN;
    add_speedup(&run->speedups, speedup);
    if (!run->given->json) {
        print_row(run, problem, speedup);
        return;
    }
    json_t *result = shape_to_json(problem);
    put_side(result, &run->sides[0]);
    if (run->side_count > 1) {
        json_t *peer = json_object();
        put_side(peer, &run->sides[1]);
        json_object_set_new(result, "peer", peer);
        put_figure(result, "speedup", speedup);
    }
    print_result(result);
}

/* A refusal or a wrong result leaves the side untimed, and the run goes on. */
static gemmrt_status enter_side(benchmark *run, side *tested, const shape *problem)
{
    workload *work = &tested->work;
    tested->plan_microseconds = tested->execute_microseconds = NAN;
    gemmrt_status status = workload_select(work, problem);
    if (status != GEMMRT_OK) {
        return status;
    }
    reference sample;
    compute_reference(work, &sample);
    status = contender_enter(&tested->entry, work, &sample, tested->plan_options);
    if (status == GEMMRT_UNSUPPORTED) {
        tested->refusal = format_text("%s", gemmrt_last_error());
        if (tested == &run->sides[0]) {
            note("%s: %s", name_of_shape(problem).text, tested->refusal);
            run->result = worse(run->result, BAD_INPUT);
        }
        return GEMMRT_OK;
    }
    if (status != GEMMRT_OK) {
        return status;
    }
    if (!contender_is_right(&tested->entry)) {
        run->result = FAIL("%s: wrong result from %s on %s: %s", name_of_shape(problem).text,
                           gemmrt_plan_choice(tested->entry.plan)->kernel, work->device.facts->id,
                           tested->entry.verdict.fault);
        return GEMMRT_OK;
    }
    if (run->given->json) {
        tested->plan_microseconds = time_planning(&work->device, &work->task, tested->plan_options);
        status = time_execute_call(&tested->entry, &tested->execute_microseconds);
    }
    return status == GEMMRT_OK ? contender_start(&tested->entry, tested->entry.schedule) : status;
}

static outcome bench_shape(benchmark *run, const shape *problem)
{
    stopwatch *watches[COUNT_OF(run->sides)];
    size_t watch_count = 0;
    gemmrt_status status = GEMMRT_OK;
    for (size_t i = 0; i < run->side_count && status == GEMMRT_OK; i++) {
        status = enter_side(run, &run->sides[i], problem);
        if (run->sides[i].entry.watch.timer != NULL) {
            watches[watch_count++] = &run->sides[i].entry.watch;
        }
    }
    if (status == GEMMRT_OK) {
        status = stopwatch_race(watches, watch_count);
    }
    outcome result = outcome_of(status, name_of_shape(problem).text);
    if (result == DONE) {
        report_shape(run, problem);
    }
    for (size_t i = 0; i < run->side_count; i++) {
        contender_free(&run->sides[i].entry);
        free(run->sides[i].refusal);
        run->sides[i].refusal = NULL;
    }
    return result;
}

static outcome bench_shapes(benchmark *run)
{
    static const char *const titles[] = {"shape", "us",      "TFLOPS",   "GB/s",  "peak",
                                         "error", "peer us", "speed-up", "kernel"};
    const options *given = run->given;
    begin_sweep(given, &run->sides[0].work.device,
                run->side_count > 1 ? &run->sides[1].work.device : NULL);
    if (!given->json) {
        print_columns(run, titles, "");
    }
    /* A table has nothing to finish, so an interrupt may end it at once. */
    if (given->json) {
        defer_interrupts();
    }
    outcome result = DONE;
    for (size_t i = 0; i < given->shapes.count && result == DONE && !interrupted(); i++) {
        const shape *problem = &given->shapes.items[i];
        show_progress("[%zu/%zu] %s", i + 1, given->shapes.count, name_of_shape(problem).text);
        result = bench_shape(run, problem);
    }
    end_sweep(&run->speedups, given->json, given->peer);
    if (given->peer != NULL && run->speedups.count == 0 && result == DONE && run->result == DONE) {
        note("%s ran none of these shapes; 'gemmctl explain --device %s' says why", given->peer,
             given->peer);
    }
    return result != DONE ? result : run->result;
}

outcome command_bench(gemmrt_runtime *runtime, const options *given)
{
    benchmark run = {.given = given,
                     .side_count = given->peer != NULL ? 2 : 1,
                     .name_width = widest_shape_name(&given->shapes)};
    run.sides[0].plan_options = &given->plan;
    /* The peer gets its best layouts and its default plan. */
    layouts best = given->layouts;
    best.packing = PACK_PREFERRED;
    best.a_scales_row_major = false;
    outcome result =
        workload_open(&run.sides[0].work, runtime, given->device, &given->layouts, &given->shapes);
    if (result == DONE && given->peer != NULL) {
        result = workload_open(&run.sides[1].work, runtime, given->peer, &best, &given->shapes);
    }
    if (result == DONE) {
        result = bench_shapes(&run);
    }
    for (size_t i = 0; i < run.side_count; i++) {
        workload_free(&run.sides[i].work);
    }
    return result;
}
