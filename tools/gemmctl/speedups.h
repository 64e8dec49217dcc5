/* The summary of a sweep's speed-ups. */
#ifndef GEMMCTL_SPEEDUPS_H
#define GEMMCTL_SPEEDUPS_H

#include "output.h"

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
