#include "pool.h"

#include "common/float_formats.h"

#include <math.h>
#include <stdlib.h>

/* The largest of a block's values is about four deviations, and quantising maps it to the top. */
#define DEVIATIONS_IN_FP8_RANGE 4.0F
#define TYPICAL_FP8_SCALE 0.01F

/* SplitMix64. */
uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* In (0, 1]. */
static float next_uniform(uint64_t *state)
{
    return (float)((next_random(state) >> 40) + 1) * 0x1p-24F;
}

static float next_value(uint64_t *state, gemmrt_dtype dtype)
{
    float radius = sqrtf(-2.0F * logf(next_uniform(state)));
    float normal = radius * cosf(2.0F * (float)M_PI * next_uniform(state));
    if (!is_fp8(dtype)) {
        return normal;
    }
    return normal / DEVIATIONS_IN_FP8_RANGE * fp8_max(dtype);
}

gemmrt_status pool_create(pool *created, const device *owner, pool_contents contents,
                          gemmrt_dtype dtype, size_t bytes, uint64_t seed)
{
    *created = (pool){.owner = owner};
    void *memory = NULL;
    gemmrt_status status = gemmrt_alloc(owner->handle, bytes, &memory);
    created->memory = memory;
    if (status != GEMMRT_OK || bytes == 0) {
        return status;
    }
    size_t period_bytes = POOL_PERIOD * gemmrt_dtype_size(dtype);
    size_t filled = bytes < period_bytes ? bytes : period_bytes;
    void *encoded = allocate(period_bytes, 1);
    created->period = allocate(POOL_PERIOD, sizeof(float));
    for (int64_t i = 0; i < (int64_t)(filled / gemmrt_dtype_size(dtype)); i++) {
        float value = contents == POOL_VALUES ? next_value(&seed, dtype)
                                              : (0.5F + next_uniform(&seed)) * TYPICAL_FP8_SCALE;
        store_element(dtype, encoded, i, value);
        created->period[i] = load_element(dtype, encoded, i);
    }
    status = gemmrt_copy(owner->handle, memory, encoded, filled, GEMMRT_HOST_TO_DEVICE, NULL);
    free(encoded);
    for (; status == GEMMRT_OK && filled < bytes; filled *= 2) {
        size_t more = bytes - filled < filled ? bytes - filled : filled;
        status = gemmrt_copy(owner->handle, created->memory + filled, memory, more,
                             GEMMRT_DEVICE_TO_DEVICE, NULL);
    }
    return status == GEMMRT_OK ? gemmrt_stream_wait(owner->handle, NULL) : status;
}

void pool_destroy(pool *used)
{
    if (used->owner != NULL) {
        gemmrt_free(used->owner->handle, used->memory);
    }
    free(used->period);
}
