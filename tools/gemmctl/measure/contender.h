/* One planned kernel on a workload's current shape. */
#ifndef GEMMCTL_CONTENDER_H
#define GEMMCTL_CONTENDER_H

#include "reference.h"

typedef struct contender {
    const workload *work;
    gemmrt_plan *plan;
    void *workspace;
    verdict verdict;
    schedule schedule; /* the full one */
    stopwatch watch;
} contender;

/* Plans, runs once on a poisoned output and checks the result. A wrong result is no failure here:
 * see contender_is_right. Call contender_free whatever the status. */
gemmrt_status contender_enter(contender *entry, const workload *work, const reference *sample,
                              const gemmrt_plan_options *plan_options);
void contender_free(contender *entry);

bool contender_is_right(const contender *entry);

/* Starts `entry->watch`, after which `entry` must not move. */
gemmrt_status contender_start(contender *entry, schedule plan);

/* The host's time in one execute call, without the wait for the device. NaN on a CPU. */
gemmrt_status time_execute_call(contender *entry, double *microseconds);

/* The host's time to plan a problem that can be planned. */
double time_planning(const device *target, const task *job,
                     const gemmrt_plan_options *plan_options);

#endif
