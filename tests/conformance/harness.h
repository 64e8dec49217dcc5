/* What a case may use: the device, resources that end with the case, and verdicts. */
#ifndef CONFORMANCE_HARNESS_H
#define CONFORMANCE_HARNESS_H

#include "options.h"
#include "tally.h"

#include <stdio.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

typedef struct case_group {
    const char *name;
    const char *summary;
    void (*add_cases)(void);
} case_group;

/* Where a process takes up a group that an earlier one left by a crash, a hang or a fault. */
typedef struct group_progress {
    size_t next_case;
    tally lost_kernels;
} group_progress;

/* ---- For the runner. Events go to `events`, or straight to the report if that is NULL. ---- */

bool harness_open(FILE *events);
void harness_run_group(const case_group *group, const group_progress *progress);
void harness_close(void);

/* ---- For cases ---- */

gemmrt_runtime *test_runtime(void);
gemmrt_device *test_device(void);

typedef void (*case_fn)(const void *spec);

/* Copies the name and the spec. `size` is the lowest level that runs the case. */
void add_case(const char *name, size_level size, case_fn run, const void *spec, size_t spec_bytes);

/* The level of a case of this many multiply-adds. The lowest level takes a sample, which the
 * name decides. */
size_level size_for_work(const char *name, double work);

/* Follows from --seed and the case's name alone. */
uint64_t case_seed(void);

/* Gives the rest of the case another seed. */
void change_case_seed(void);

/* Zeroed host memory, freed when the case ends. */
void *case_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* Calls `release` when the case ends, in reverse order. */
void case_defer(void (*release)(void *), void *resource);

/* Records a failure, and the case goes on. */
PRINTF_LIKE(1) void case_fail(const char *format, ...);

/* These two end the case. */
PRINTF_LIKE(1) _Noreturn void case_abort(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void case_skip(const char *format, ...);

/* Records a failure unless the status is GEMMRT_OK. A device fault ends the process, since a
 * driver seldom recovers. */
bool succeeded(gemmrt_status status, const char *action);

/* The same, but a failure ends the case. */
void require(gemmrt_status status, const char *action);

#define EXPECT(condition) ((condition) ? (void)0 : case_fail("expected %s", #condition))

/* False for a kernel that --kernel leaves out, or that has already ended a process. */
bool kernel_is_wanted(const char *kernel);

/* Failures from now on name this kernel, or none if it is empty. It restarts the time limit. */
void blame_kernel(const char *kernel);

void note_error_share(const char *label, double share);

/* Appends to the string in a buffer of `capacity` bytes. */
PRINTF_LIKE(3) void append(char *text, size_t capacity, const char *format, ...);

#endif
