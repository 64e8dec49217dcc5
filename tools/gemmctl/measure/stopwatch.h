/* The timing method: launches captured in one graph, rotating over input sets that do not fit in
 * the cache together; graphs replayed in turn; the median replay, per launch. */
#ifndef GEMMCTL_STOPWATCH_H
#define GEMMCTL_STOPWATCH_H

#include "device.h"

enum { MAX_REPLAYS = 11, SET_ALIGNMENT = 256 };

typedef struct schedule {
    int sets;
    int launches; /* in one replay */
    int warmups;
    int replays;
    bool separated; /* a small fill comes before each launch, and its time is taken off */
} schedule;

typedef gemmrt_status (*launch_fn)(void *context, int set, gemmrt_stream stream);

/* It must not move once started. */
typedef struct stopwatch {
    launch_fn launch;
    void *context;
    schedule plan;
    int next_set;
    gemmrt_timer *timer;
    gemmrt_device *handle;
    void *filled;
    gemmrt_timer *fills_alone;
    double laps[MAX_REPLAYS];
    double microseconds; /* the median, after a race */
} stopwatch;

int input_set_count(const gemmrt_device_info *facts, double set_bytes);

/* The fewest sets that overflow the device's last cache several times. */
int cold_set_count(const gemmrt_device_info *facts, double set_bytes);

/* `host_microseconds` is what one launch took by the host's clock. It shortens the schedule on a
 * CPU, where the whole one could take minutes. */
schedule full_schedule(const device *target, int sets, double host_microseconds);

gemmrt_status stopwatch_start(stopwatch *watch, const device *target, launch_fn launch,
                              void *context, schedule plan);
void stopwatch_stop(stopwatch *watch);

/* One replay, per launch. */
gemmrt_status stopwatch_lap(stopwatch *watch, double *microseconds);

/* Replays in rotating order, so that a drifting clock favours nobody. */
gemmrt_status stopwatch_race(stopwatch *const *watches, size_t count);

/* Sorts `values`. */
double median(double *values, size_t count);

#endif
