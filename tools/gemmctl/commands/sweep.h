/* What the reports of explain, bench and tune have in common. */
#ifndef GEMMCTL_SWEEP_H
#define GEMMCTL_SWEEP_H

#include "options.h"

/* Starts the report: the head of its JSON, or a line that names the device and the types. */
void begin_sweep(const options *given, const device *target, const device *peer);

/* New objects, to which the caller adds its own members. */
json_t *shape_to_json(const shape *problem);
json_t *candidate_to_json(const gemmrt_candidate *candidate);

/* Reports a shape that could not be planned, with the library's message. */
outcome report_refusal(gemmrt_status status, const shape *problem, bool json);

typedef struct speedups {
    size_t count;
    double log_sum;
    double least;
    double greatest;
} speedups;

/* NaN is left out. */
void add_speedup(speedups *all, double speedup);

/* Ends the sweep's JSON, or prints a closing line. */
void end_sweep(const speedups *all, bool json, const char *baseline);

#endif
