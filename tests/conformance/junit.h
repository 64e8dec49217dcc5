/* JUnit XML. Every function does nothing unless a file was opened. */
#ifndef CONFORMANCE_JUNIT_H
#define CONFORMANCE_JUNIT_H

#include <stdbool.h>

typedef struct case_counts {
    long passed;
    long failed;
    long skipped;
} case_counts;

/* These two say why on stderr when they return false. */
bool junit_open(const char *path);
bool junit_close(const case_counts *counts, double seconds);

/* `outcome` is "failure", "skipped", or NULL for a pass. */
void junit_add_case(const char *group, const char *name, const char *outcome, const char *text);

#endif
