#include "stopwatch.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_SETS = 2, USUAL_SETS = 512, MAX_SETS = 4096, TIMES_THE_CACHE = 3 };
enum { MIN_LAUNCHES = 8, WARMUPS = 2, SLOW_HOST_REPLAYS = 3, FILLED_BYTES = 256 };
#define ROTATION_BYTES 0x1p30
/* Each input has a pool of its own, and so may a peer. */
#define MOST_OF_MEMORY 0.125
#define HOST_REPLAY_MICROSECONDS 1e4
#define SLOW_HOST_LAUNCH_MICROSECONDS 2e5

int cold_set_count(const gemmrt_device_info *facts, double set_bytes)
{
    double sets = ceil(TIMES_THE_CACHE * (double)facts->last_cache_bytes / set_bytes);
    return (int)fmin(fmax(sets, MIN_SETS), MAX_SETS);
}

int input_set_count(const gemmrt_device_info *facts, double set_bytes)
{
    double room = facts->memory_bytes > 0 ? MOST_OF_MEMORY * (double)facts->memory_bytes : INFINITY;
    double sets = fmin(ceil(fmin(ROTATION_BYTES, room) / set_bytes), USUAL_SETS);
    return (int)fmax(sets, cold_set_count(facts, set_bytes));
}

schedule full_schedule(const device *target, int sets, double host_microseconds)
{
    schedule plan = {sets, sets > MIN_LAUNCHES ? sets : MIN_LAUNCHES, WARMUPS, MAX_REPLAYS, false};
    if (target->facts->platform == GEMMRT_PLATFORM_HOST) {
        plan.launches =
            (int)fmin(ceil(HOST_REPLAY_MICROSECONDS / host_microseconds), plan.launches);
        if (host_microseconds > SLOW_HOST_LAUNCH_MICROSECONDS) {
            plan.warmups = 0;
            plan.replays = SLOW_HOST_REPLAYS;
        }
    }
    return plan;
}

static gemmrt_status separate(const stopwatch *watch, gemmrt_stream stream)
{
    return watch->plan.separated
               ? gemmrt_fill(watch->handle, watch->filled, 0, FILLED_BYTES, stream)
               : GEMMRT_OK;
}

static gemmrt_status enqueue_fills(void *context, gemmrt_stream stream)
{
    const stopwatch *watch = context;
    gemmrt_status status = GEMMRT_OK;
    for (int i = 0; i < watch->plan.launches && status == GEMMRT_OK; i++) {
        status = separate(watch, stream);
    }
    return status;
}

/* A device without graphs calls this for each replay, and the rotation carries on. */
static gemmrt_status enqueue_launches(void *context, gemmrt_stream stream)
{
    stopwatch *watch = context;
    gemmrt_status status = GEMMRT_OK;
    for (int i = 0; i < watch->plan.launches && status == GEMMRT_OK; i++) {
        status = separate(watch, stream);
        status = status ? status : watch->launch(watch->context, watch->next_set, stream);
        watch->next_set = (watch->next_set + 1) % watch->plan.sets;
    }
    return status;
}

gemmrt_status stopwatch_start(stopwatch *watch, const device *target, launch_fn launch,
                              void *context, schedule plan)
{
    gemmrt_device *handle = target->handle;
    *watch = (stopwatch){
        .launch = launch, .context = context, .plan = plan, .handle = handle, .microseconds = NAN};
    gemmrt_status status = GEMMRT_OK;
    if (plan.separated) {
        status = gemmrt_alloc(handle, FILLED_BYTES, &watch->filled);
        status = status ? status
                        : gemmrt_timer_create(handle, enqueue_fills, watch, &watch->fills_alone);
    }
    return status ? status : gemmrt_timer_create(handle, enqueue_launches, watch, &watch->timer);
}

void stopwatch_stop(stopwatch *watch)
{
    gemmrt_timer_destroy(watch->timer);
    gemmrt_timer_destroy(watch->fills_alone);
    gemmrt_free(watch->handle, watch->filled);
    watch->timer = watch->fills_alone = NULL;
    watch->filled = NULL;
}

gemmrt_status stopwatch_lap(stopwatch *watch, double *microseconds)
{
    double replay = NAN;
    double fills = 0;
    gemmrt_status status = gemmrt_timer_run(watch->timer, &replay);
    if (status == GEMMRT_OK && watch->plan.separated) {
        status = gemmrt_timer_run(watch->fills_alone, &fills);
    }
    *microseconds = (replay - fills) / watch->plan.launches;
    return status;
}

gemmrt_status stopwatch_race(stopwatch *const *watches, size_t count)
{
    for (int round = 0; round < WARMUPS + MAX_REPLAYS; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            stopwatch *watch = watches[((size_t)round + turn) % count];
            int lap = round - watch->plan.warmups;
            gemmrt_status status = lap < watch->plan.replays
                                       ? stopwatch_lap(watch, &watch->laps[lap > 0 ? lap : 0])
                                       : GEMMRT_OK;
            if (status != GEMMRT_OK) {
                return status;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        watches[i]->microseconds = median(watches[i]->laps, (size_t)watches[i]->plan.replays);
    }
    return GEMMRT_OK;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
