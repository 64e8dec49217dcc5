/* Events read the host's clock: they time the simulator, and say nothing about a GPU. */
#include "runtime/state.h"

#include <time.h>

typedef struct {
    object header;
    bool recorded;
    struct timespec time;
} timed_event;

static hipError_t create_event(void **handle)
{
    if (!handle) {
        return hipErrorInvalidValue;
    }
    *handle = create_object(EVENT, sizeof(timed_event));
    return *handle ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t destroy_event(timed_event *event)
{
    if (!event) {
        return hipErrorInvalidHandle;
    }
    destroy_object(event);
    return hipSuccess;
}

static hipError_t run_record(const command *record)
{
    timed_event *event = find_object(record->to, EVENT);
    if (!event) {
        return hipErrorInvalidHandle;
    }
    event->recorded = true;
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    return hipSuccess;
}

static hipError_t measure(float *milliseconds, const timed_event *start, const timed_event *stop)
{
    if (!milliseconds || !start || !stop || !start->recorded || !stop->recorded) {
        return milliseconds ? hipErrorInvalidHandle : hipErrorInvalidValue;
    }
    *milliseconds = (float)(1e3 * (double)(stop->time.tv_sec - start->time.tv_sec) +
                            1e-6 * (double)(stop->time.tv_nsec - start->time.tv_nsec));
    return hipSuccess;
}

hipError_t hipEventCreate(void **event)
{
    HIP_CALL(create_event(event));
}

hipError_t hipEventDestroy(void *event)
{
    HIP_CALL(destroy_event(find_object(event, EVENT)));
}

hipError_t hipEventRecord(void *event, void *stream)
{
    command record = {run_record, .to = event};
    HIP_CALL(enqueue(stream, &record));
}

hipError_t hipEventSynchronize(void *event)
{
    HIP_CALL(find_object(event, EVENT) ? fault_status() : hipErrorInvalidHandle);
}

hipError_t hipEventElapsedTime(float *milliseconds, void *start, void *stop)
{
    HIP_CALL(measure(milliseconds, find_object(start, EVENT), find_object(stop, EVENT)));
}
