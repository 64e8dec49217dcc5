#include "model.h"

const hopper_facts timed_card = {
    .units = 132,
    .shared_bytes = 232448,
    .resident_clusters = {0, 132, 66, 39, 30, 22, 17, 15, 15},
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
