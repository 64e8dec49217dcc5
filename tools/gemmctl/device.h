/* An open device, with what opening it cost. */
#ifndef GEMMCTL_DEVICE_H
#define GEMMCTL_DEVICE_H

#include "output.h"

typedef struct device {
    gemmrt_device *handle;
    const gemmrt_device_info *facts;
    double driver_start_seconds;
    double open_seconds;
} device;

double clock_microseconds(void);

outcome open_device(gemmrt_runtime *runtime, const char *id, device *opened);
json_t *device_to_json(const device *opened);

#endif
