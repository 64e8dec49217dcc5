/* Times quantisation beside a copy of its input. */
#include "commands.h"
#include "measure/contender.h"
#include "sweep.h"

static gemmrt_status launch_copy(void *context, int set, gemmrt_stream stream)
{
    const workload *work = context;
    return gemmrt_copy(work->device.handle, work->output, input_of(work, 0, set),
                       (size_t)work->task.inputs[0].bytes, GEMMRT_DEVICE_TO_DEVICE, stream);
}

static void report(const contender *entry, const char *name, double copy_time, bool json)
{
    const task *job = &entry->work->task;
    double time = entry->watch.microseconds;
    double rate = rates_of(job, entry->work->device.facts, time).gb_per_second;
    double copy_rate = 2 * job->bytes_read / copy_time * 1e-3;
    const char *kernel = gemmrt_plan_choice(entry->plan)->kernel;
    if (!json) {
        print_line("%-13s %10.2f %8.1f %10.2f %9.1f %8s  %s", name, time, rate, copy_time,
                   copy_rate, percent_cell(rate / copy_rate).text, kernel);
        return;
    }
    json_t *result = json_pack("{s:s, s:I, s:I}", "shape", name, "rows", (json_int_t)job->shape.m,
                               "cols", (json_int_t)job->shape.k);
    put_text(result, "kernel", kernel);
    put_figure(result, "microseconds", time);
    put_figure(result, "gb_per_second", rate);
    put_figure(result, "copy_microseconds", copy_time);
    put_figure(result, "copy_gb_per_second", copy_rate);
    put_figure(result, "copy_share", rate / copy_rate);
    print_result(result);
}

static outcome bench_shape(workload *work, const options *given, const shape *problem)
{
    shape_name name = name_of_shape(problem);
    contender entry = {.work = NULL};
    stopwatch copying = {.timer = NULL};
    reference sample;
    show_progress("%s", name.text);
    gemmrt_status status = workload_select(work, problem);
    compute_reference(work, &sample);
    status = status ? status : contender_enter(&entry, work, &sample, &given->plan);
    outcome result = outcome_of(status, name.text);
    if (result == DONE && !contender_is_right(&entry)) {
        result = FAIL("%s: wrong result from %s %s", name.text,
                      gemmrt_plan_choice(entry.plan)->kernel, entry.verdict.fault);
    }
    if (result == DONE) {
        status = contender_start(&entry, entry.schedule);
        status = status
                     ? status
                     : stopwatch_start(&copying, &work->device, launch_copy, work, entry.schedule);
        status = status ? status : stopwatch_race((stopwatch *[]){&entry.watch, &copying}, 2);
        result = outcome_of(status, name.text);
    }
    if (result == DONE) {
        report(&entry, name.text, copying.microseconds, given->json);
    }
    stopwatch_stop(&copying);
    contender_free(&entry);
    return result;
}

outcome command_bench_quantize(gemmrt_runtime *runtime, const options *given)
{
    workload work;
    outcome result = workload_open(&work, runtime, given->device, &given->layouts, &given->shapes);
    if (result == DONE) {
        begin_sweep(given, &work.device, NULL);
        if (!given->json) {
            print_line("%-13s %10s %8s %10s %9s %8s  %s", "shape", "us", "GB/s", "copy us",
                       "copy GB/s", "of copy", "kernel");
        }
        for (size_t i = 0; i < given->shapes.count && result == DONE; i++) {
            result = bench_shape(&work, given, &given->shapes.items[i]);
        }
        if (given->json) {
            end_results(json_object());
        }
    }
    workload_free(&work);
    return result;
}
