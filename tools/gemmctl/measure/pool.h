/* Device memory full of random data whose every element the host knows. One period is made on the
 * host and repeated by the device, so that gigabytes cost milliseconds. */
#ifndef GEMMCTL_POOL_H
#define GEMMCTL_POOL_H

#include "device.h"

/* A prime number of 256-element pieces: copies stay aligned, and nearby rows never coincide. */
enum { POOL_PERIOD = 256 * 1021 };

typedef struct pool_request {
    gemmrt_dtype dtype;
    bool positive; /* within a half of `magnitude`; else normal, with that deviation */
    float magnitude;
    int64_t bytes; /* -1 for more than can be addressed */
    int64_t step;  /* bytes from one set to the next, if sets overlap; else 0 */
} pool_request;

/* Quantised values spread over their range, and their scales bring them back to about 1. */
pool_request request_values(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, int64_t batch);
pool_request request_scales(const gemmrt_scale *scale, gemmrt_dtype of_values, int64_t rows,
                            int64_t cols, int64_t batch);
pool_request request_bias(const gemmrt_matrix *bias, int64_t cols, int64_t batch);

typedef struct pool {
    void *memory;
    float *period; /* element i of `memory` has the value period[i % POOL_PERIOD] */
} pool;

/* Free both members whatever the status. */
gemmrt_status pool_create(pool *created, const device *owner, const pool_request *request,
                          uint64_t seed);

static inline float pool_value(const pool *source, int64_t element)
{
    return source->period[element % POOL_PERIOD];
}

uint64_t next_random(uint64_t *state);

#endif
