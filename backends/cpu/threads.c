#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue {
    task_fn *run;
    const void *job;
    int64_t count;
    atomic_int_fast64_t next_task;
    atomic_int next_thread;
};

static void *drain(void *argument)
{
    struct queue *queue = argument;
    int thread = atomic_fetch_add(&queue->next_thread, 1);
    for (int64_t task; (task = atomic_fetch_add(&queue->next_task, 1)) < queue->count;) {
        queue->run(queue->job, task, thread);
    }
    return NULL;
}

void run_tasks(task_fn *run, const void *job, int64_t count, int threads)
{
    struct queue queue = {.run = run, .job = job, .count = count};
    pthread_t others[MOST_THREADS];
    int started = 0;
    /* If the system refuses a thread, the rest take its share. */
    while (started + 1 < threads && started + 1 < count &&
           pthread_create(&others[started], NULL, drain, &queue) == 0) {
        started++;
    }
    drain(&queue);
    while (started > 0) {
        pthread_join(others[--started], NULL);
    }
}
