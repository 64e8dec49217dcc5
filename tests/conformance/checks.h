/* The things that a case can check of a problem. Each runs every candidate, unless it says not. */
#ifndef CONFORMANCE_CHECKS_H
#define CONFORMANCE_CHECKS_H

#include "problem.h"

/* ---- checks.c: results and their bits ---- */

void check_result(const problem *self);

/* And that further runs give the same bits. The result has no batch. */
void check_repeatable(const problem *self);

/* And that all kernels give a row the same bits, alone or among others. Rows are contiguous. */
void check_batch_invariant(const problem *self);

/* In one call, with no workspace and with one, and with no rows. It runs the planner's choice. */
void check_one_call(const problem *self);

/* ---- checks_streams.c: order ---- */

/* One plan on two streams at once, the second launched from a new thread. */
void check_two_streams(const problem *self);

/* Calls with different inputs follow each other at once, and share one workspace. */
void check_back_to_back(const problem *self);

/* Each input in turn is written by the launch just before. The inputs have no padding. */
void check_chain(const problem *self);

/* Captured by a timer, which on a GPU is a graph, and replayed before and after the inputs change.
 */
void check_replay(const problem *self);

/* ---- For writing checks ---- */

typedef struct kernel_trial {
    const problem *problem;
    run_output *out;
    const listed_kernel *kernel;
    const gemmrt_plan *plan;
    void *context;
} kernel_trial;

void try_each_kernel(const problem *self, run_output *out, void (*try_kernel)(const kernel_trial *),
                     void *context);

/* Holds a kernel to the bits of the result that has passed, which the context's text describes.
 * Until one has, it holds it to the reference. */
void try_for_same_bits(const kernel_trial *trial);

#endif
