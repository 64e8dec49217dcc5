/* Runs a kernel over a grid. One launch runs at a time. */
#ifndef SIM_MACHINE_DISPATCH_H
#define SIM_MACHINE_DISPATCH_H

#include "machine/code_object.h"

typedef struct {
    kernel *kernel;
    uint32_t grid[3], block[3];
    uint32_t dynamic_lds_bytes;
    uint8_t arguments[MAX_ARGUMENT_BYTES]; /* the explicit ones, at their offsets */
} dispatch;

/* Leaves `fault` alone unless there is one. */
void run_dispatch(const dispatch *launch, const sim_settings *settings, sim_report *report,
                  sim_fault *fault);

/* Sums the instructions' tallies into the report. */
void summarize_tallies(const program *code, sim_report *report);

#endif
