/* Runs groups, each in a process of its own, so that a crash or a hang is a reported failure. */
#ifndef CONFORMANCE_RUNNER_H
#define CONFORMANCE_RUNNER_H

#include "harness.h"

/* Runs the groups that --group admits, and gives the program's exit status. */
int run_groups(const case_group *groups, size_t count);

#endif
