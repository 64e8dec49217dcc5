#ifndef GEMMCTL_BUFFERS_H
#define GEMMCTL_BUFFERS_H

#include "device.h"

/* Device memory for one operation, freed together. The first failure sticks. */
typedef struct buffers {
    const device *owner;
    void *memory[6];
    size_t count;
    gemmrt_status status;
} buffers;

/* Holds a copy of `host`, unless that is NULL. */
void *add_buffer(buffers *held, const void *host, int64_t bytes);

/* Returns host memory for the caller to free. */
void *download(buffers *held, const void *memory, int64_t bytes);

/* Reports the failure, if there was one. */
outcome release_buffers(buffers *held);

#endif
