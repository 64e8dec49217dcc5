/* Spreads tasks over threads that last for one call. With no pool, there is nothing to lose in a
 * fork, and nothing for concurrent calls to share. */
#ifndef GEMMRT_CPU_THREADS_H
#define GEMMRT_CPU_THREADS_H

#include <stdint.h>

#define MOST_THREADS 256

/* `thread` is below the count given to run_tasks, and runs one task at a time. */
typedef void task_fn(const void *job, int64_t task, int thread);

/* Runs tasks 0 to count - 1 and waits. The caller's thread is one of `threads`. */
void run_tasks(task_fn *run, const void *job, int64_t count, int threads);

#endif
