#include "workload.h"

#include <stdlib.h>

#define GIB (1024.0 * 1024 * 1024)
#define MAX_BYTES (INT64_C(1) << 48)

static void carve(workload *work, const shape *problem)
{
    work->task = describe_task(problem, &work->layouts, work->device.facts);
    work->sets = input_set_count(work->device.facts, work->task.bytes_read);
}

static int64_t step_of(const pool_request *input)
{
    return round_up(clamp(input->step > 0 ? input->step : input->bytes, 0, MAX_BYTES),
                    SET_ALIGNMENT);
}

/* Raises `inputs` and `output_bytes` to what the current shape needs. */
static outcome add_needs(const workload *work, pool_request *inputs, int64_t *output_bytes)
{
    const gemmrt_device_info *facts = work->device.facts;
    const task *job = &work->task;
    bool addressable = job->output_bytes >= 0 && job->output_bytes <= MAX_BYTES;
    int64_t total = *output_bytes = max(*output_bytes, job->output_bytes);
    for (size_t i = 0; i < MAX_INPUTS && addressable; i++) {
        int64_t bytes = clamp(job->inputs[i].bytes, 0, MAX_BYTES);
        addressable = bytes == job->inputs[i].bytes;
        bytes = max(inputs[i].bytes,
                    round_up(bytes, SET_ALIGNMENT) + step_of(&job->inputs[i]) * (work->sets - 1));
        inputs[i] = job->inputs[i];
        total += inputs[i].bytes = bytes;
    }
    if (!addressable) {
        return REFUSE("%s is too large for any device's memory", name_of_shape(&job->shape).text);
    }
    if (facts->memory_bytes > 0 && (uint64_t)total > facts->memory_bytes) {
        return REFUSE("timing %s takes %.1f GiB, and %s has %.1f GiB",
                      name_of_shape(&job->shape).text, (double)total / GIB, facts->id,
                      (double)facts->memory_bytes / GIB);
    }
    return DONE;
}

outcome workload_open(workload *work, gemmrt_runtime *runtime, const char *device_id,
                      const layouts *chosen, const shape_list *shapes)
{
    *work = (workload){.layouts = *chosen};
    pool_request inputs[MAX_INPUTS] = {{0}};
    int64_t output_bytes = 0;
    outcome result = open_device(runtime, device_id, &work->device);
    if (result == DONE && (work->device.facts->flags & GEMMRT_DEVICE_SIMULATED) != 0) {
        return REFUSE("%s is simulated, so its times say nothing about hardware; explain and run "
                      "work on it",
                      work->device.facts->id);
    }
    for (size_t i = 0; i < shapes->count && result == DONE; i++) {
        carve(work, &shapes->items[i]);
        result = add_needs(work, inputs, &output_bytes);
    }
    if (result != DONE) {
        return result;
    }
    gemmrt_status status = gemmrt_alloc(work->device.handle, (size_t)output_bytes, &work->output);
    for (size_t i = 0; i < MAX_INPUTS && status == GEMMRT_OK; i++) {
        status = pool_create(&work->pools[i], &work->device, &inputs[i], i);
    }
    return outcome_of(status, work->device.facts->id);
}

void workload_free(workload *work)
{
    if (work->device.handle == NULL) {
        return;
    }
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        gemmrt_free(work->device.handle, work->pools[i].memory);
        free(work->pools[i].period);
    }
    gemmrt_free(work->device.handle, work->output);
    gemmrt_free(work->device.handle, work->table);
}

gemmrt_status workload_select(workload *work, const shape *problem)
{
    carve(work, problem);
    if (work->task.operation->make_table == NULL) {
        return GEMMRT_OK;
    }
    size_t bytes = 0;
    void *table = work->task.operation->make_table(problem, &work->layouts, &bytes);
    gemmrt_free(work->device.handle, work->table);
    work->table = NULL;
    gemmrt_status status = gemmrt_alloc(work->device.handle, bytes, &work->table);
    if (status == GEMMRT_OK) {
        status = gemmrt_copy(work->device.handle, work->table, table, bytes, GEMMRT_HOST_TO_DEVICE,
                             NULL);
    }
    free(table);
    return status;
}

const void *input_of(const workload *work, size_t input, int set)
{
    int64_t step = step_of(&work->task.inputs[input]);
    return step == 0 ? NULL : (const char *)work->pools[input].memory + step * set;
}

gemmrt_status read_output(const workload *work, int64_t offset, int64_t bytes, void *host)
{
    return gemmrt_copy(work->device.handle, host, (const char *)work->output + offset,
                       (size_t)bytes, GEMMRT_DEVICE_TO_HOST, NULL);
}
