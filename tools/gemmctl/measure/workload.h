/* A device's operands for a whole sweep: allocated and filled once, then carved into the input
 * sets of one shape after another. */
#ifndef GEMMCTL_WORKLOAD_H
#define GEMMCTL_WORKLOAD_H

#include "operation.h"
#include "stopwatch.h"

struct workload {
    device device;
    layouts layouts;
    pool pools[MAX_INPUTS];
    void *output;
    /* Of the current shape. */
    task task;
    int sets;
    void *table;
};

/* Refuses a simulated device. `work` must not move afterwards; free it whatever the outcome. */
outcome workload_open(workload *work, gemmrt_runtime *runtime, const char *device_id,
                      const layouts *chosen, const shape_list *shapes);
void workload_free(workload *work);

/* Makes one of those shapes the current one. */
gemmrt_status workload_select(workload *work, const shape *problem);

const void *input_of(const workload *work, size_t input, int set);
gemmrt_status read_output(const workload *work, int64_t offset, int64_t bytes, void *host);

#endif
