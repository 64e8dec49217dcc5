#include "device.h"

#include <time.h>

double clock_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

outcome open_device(gemmrt_runtime *runtime, const char *id, device *opened)
{
    gemmrt_device_info info = {.size = sizeof info};
    double start = clock_microseconds();
    gemmrt_status status = gemmrt_describe_device(runtime, id, &info);
    double described = clock_microseconds();
    if (status == GEMMRT_OK) {
        status = gemmrt_get_device(runtime, info.id, &opened->handle);
    }
    if (status != GEMMRT_OK) {
        return outcome_of(status, NULL);
    }
    opened->facts = gemmrt_device_facts(opened->handle);
    opened->driver_start_seconds = (described - start) * 1e-6;
    opened->open_seconds = (clock_microseconds() - described) * 1e-6;
    return DONE;
}

json_t *device_to_json(const device *opened)
{
    json_t *object = json_object();
    put_text(object, "id", opened->facts->id);
    put_text(object, "name", opened->facts->name);
    put_text(object, "architecture", opened->facts->architecture);
    put_integer(object, "compute_units", opened->facts->compute_units);
    put_figure(object, "driver_start_seconds", opened->driver_start_seconds);
    put_figure(object, "open_seconds", opened->open_seconds);
    return object;
}
