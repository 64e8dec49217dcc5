#include "model.h"

enum { UNITS = 132 };

const gemmrt_plan_options timed_options = {
    .compute_units = UNITS, .alignment = 16, .workspace_limit = UINT64_MAX};

const hopper_facts timed_card = {
    .units = UNITS,
    .shared_bytes = 232448,
    .resident_clusters = {0, UNITS, 66, 39, 30, 22, 17, 15, 15},
};

bool is_unplanned(const timing *self)
{
    return self->unplanned;
}

void estimate_timings(const timing *const *timings, int count, double *microseconds)
{
    for (int i = 0; i < count; i++) {
        microseconds[i] = timings[i]->estimate(timings[i]);
    }
}
