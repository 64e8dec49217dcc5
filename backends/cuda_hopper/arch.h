/* What planning needs to know of Hopper. */
#ifndef GEMMRT_HOPPER_ARCH_H
#define GEMMRT_HOPPER_ARCH_H

#include "cuda_hopper/kernels/params.h"

/* All that choosing a kernel knows of a device. */
typedef struct hopper_facts {
    int units;
    int shared_bytes; /* the most that one CTA may have */
    /* How many clusters of each size run at once with one CTA on an SM. SMs come in groups that a
     * cluster cannot straddle, so this is less than units / size. */
    int resident_clusters[HOPPER_MAX_CLUSTER + 1];
} hopper_facts;

/* The shared memory that each of so many CTAs on an SM may have. */
static inline int hopper_shared_room(const hopper_facts *facts, int ctas)
{
    enum { DRIVER_BYTES = 1024 }; /* reserved beside each CTA's own */
    return (facts->shared_bytes + DRIVER_BYTES) / ctas - DRIVER_BYTES;
}

#endif
