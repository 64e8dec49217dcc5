/* Device memory full of random data whose every element the host knows. One period is made on the
 * host and repeated by the device, so that gigabytes cost milliseconds. */
#ifndef GEMMCTL_POOL_H
#define GEMMCTL_POOL_H

#include "device.h"

/* A prime number of 256-element pieces: copies stay aligned, and nearby rows never coincide. */
enum { POOL_PERIOD = 256 * 1021 };

typedef enum pool_contents {
    POOL_VALUES,     /* normally distributed; in fp8, spread over the range as quantising does */
    POOL_FP8_SCALES, /* positive, and such that scaled fp8 values are about 1 */
} pool_contents;

typedef struct pool {
    const device *owner;
    char *memory;
    float *period; /* element i of `memory` has the value period[i % POOL_PERIOD] */
} pool;

/* Call pool_destroy whatever the status. */
gemmrt_status pool_create(pool *created, const device *owner, pool_contents contents,
                          gemmrt_dtype dtype, size_t bytes, uint64_t seed);
void pool_destroy(pool *used);

static inline float pool_value(const pool *source, int64_t element)
{
    return source->period[element % POOL_PERIOD];
}

uint64_t next_random(uint64_t *state);

#endif
