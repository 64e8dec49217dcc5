/* Shares tasks among threads that live for one call, so that a fork between calls is safe. */
#ifndef GEMMRT_CPU_PARALLEL_H
#define GEMMRT_CPU_PARALLEL_H

#include <stdint.h>

#define MOST_THREADS 256

typedef void (*task_fn)(const void *context, int64_t task, int thread);

/* How many threads, from 1 to `budget`, are worth starting for work of this length on one. */
int threads_worth_starting(double microseconds, int budget);

/* Runs tasks 0 to count - 1, and waits. The caller is thread 0. */
void run_tasks(task_fn run, const void *context, int64_t count, int threads);

#endif
