#include "parallel.h"

#include "common/integer_math.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#define MICROSECONDS_TO_START 50.0

struct queue {
    task_fn run;
    const void *context;
    int64_t count;
    _Atomic int64_t next_task;
    atomic_int next_thread;
};

/* Threads start one after another, so t of them take t * start + work / t. */
int threads_worth_starting(double microseconds, int budget)
{
    double best = fmin(sqrt(microseconds / MICROSECONDS_TO_START), MOST_THREADS);
    return (int)clamp((int64_t)best, 1, budget);
}

static void drain(struct queue *queue, int thread)
{
    for (int64_t task = queue->next_task++; task < queue->count; task = queue->next_task++) {
        queue->run(queue->context, task, thread);
    }
}

static void *help(void *context)
{
    struct queue *queue = context;
    drain(queue, queue->next_thread++);
    return NULL;
}

void run_tasks(task_fn run, const void *context, int64_t count, int threads)
{
    struct queue queue = {run, context, count, 0, 1};
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    /* If one cannot start, the others do its share. */
    while (started < min(threads, count) - 1 &&
           pthread_create(&helpers[started], NULL, help, &queue) == 0) {
        started++;
    }
    drain(&queue, 0);
    for (int i = 0; i < started; i++) {
        pthread_join(helpers[i], NULL);
    }
}
