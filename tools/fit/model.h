/* What fit.py needs of a cost model. Each has a file here that defines `read_timing`. */
#ifndef GEMMRT_FIT_MODEL_H
#define GEMMRT_FIT_MODEL_H

#include <gemmrt/gemmrt.h>
#include <stdbool.h>

#include "cuda_hopper/arch.h"

/* The card that the timings are from, and the options of their plans. */
extern const hopper_facts timed_card;
extern const gemmrt_plan_options timed_options;

/* The first member of what a model keeps of a timing. */
typedef struct timing {
    double (*estimate)(const struct timing *self);
    bool unplanned; /* it has a setting that the planner makes by rule, and makes otherwise */
} timing;

/* `problem` is a row's fields before the kernel's name, with spaces between them. NULL if the row
 * makes no sense. The result is never freed. */
timing *read_timing(const char *problem, const char *kernel);

bool is_unplanned(const timing *self);

void estimate_timings(const timing *const *timings, int count, double *microseconds);

#endif
