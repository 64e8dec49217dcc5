#include "contender.h"

#include <math.h>

enum { HOST_CALLS = 9 };

static gemmrt_status launch(void *context, int set, gemmrt_stream stream)
{
    const contender *entry = context;
    return entry->work->task.operation->execute(entry->work, set, entry->plan, entry->workspace,
                                                stream);
}

gemmrt_status contender_enter(contender *entry, const workload *work, const reference *sample,
                              const gemmrt_plan_options *plan_options)
{
    gemmrt_device *handle = work->device.handle;
    const task *job = &work->task;
    *entry = (contender){.work = work, .verdict.error = NAN, .watch.microseconds = NAN};
    gemmrt_status status = job->operation->plan(handle, job, plan_options, &entry->plan);
    if (status == GEMMRT_OK) {
        status = gemmrt_alloc(handle, gemmrt_plan_choice(entry->plan)->workspace_bytes,
                              &entry->workspace);
    }
    if (status == GEMMRT_OK) {
        status = gemmrt_fill(handle, work->output, POISON_BYTE, (size_t)job->output_bytes, NULL);
    }
    double start = clock_microseconds();
    if (status == GEMMRT_OK) {
        status = launch(entry, 0, NULL);
    }
    if (status == GEMMRT_OK) {
        status = gemmrt_stream_wait(handle, NULL);
    }
    entry->schedule = full_schedule(&work->device, work->sets, clock_microseconds() - start);
    entry->schedule.separated =
        job->operation->is_layer && work->device.facts->platform != GEMMRT_PLATFORM_HOST;
    return status == GEMMRT_OK ? job->operation->check(work, sample, &entry->verdict) : status;
}

void contender_free(contender *entry)
{
    if (entry->work != NULL) {
        stopwatch_stop(&entry->watch);
        gemmrt_free(entry->work->device.handle, entry->workspace);
        gemmrt_plan_destroy(entry->plan);
    }
    entry->work = NULL;
}

bool contender_is_right(const contender *entry)
{
    return entry->plan != NULL && entry->verdict.fault[0] == '\0';
}

gemmrt_status contender_start(contender *entry, schedule plan)
{
    return stopwatch_start(&entry->watch, &entry->work->device, launch, entry, plan);
}

gemmrt_status time_execute_call(contender *entry, double *microseconds)
{
    const workload *work = entry->work;
    *microseconds = NAN;
    if (work->device.facts->platform == GEMMRT_PLATFORM_HOST) {
        return GEMMRT_OK;
    }
    double calls[HOST_CALLS];
    for (int i = 0; i < HOST_CALLS; i++) {
        double start = clock_microseconds();
        gemmrt_status status = launch(entry, i % work->sets, NULL);
        calls[i] = clock_microseconds() - start;
        if (status != GEMMRT_OK) {
            return status;
        }
    }
    *microseconds = median(calls, HOST_CALLS);
    return gemmrt_stream_wait(work->device.handle, NULL);
}

double time_planning(const device *target, const task *job, const gemmrt_plan_options *plan_options)
{
    double calls[HOST_CALLS];
    for (int i = 0; i < HOST_CALLS; i++) {
        gemmrt_plan *plan = NULL;
        double start = clock_microseconds();
        gemmrt_status status = job->operation->plan(target->handle, job, plan_options, &plan);
        calls[i] = status == GEMMRT_OK ? clock_microseconds() - start : NAN;
        gemmrt_plan_destroy(plan);
    }
    return median(calls, HOST_CALLS);
}
