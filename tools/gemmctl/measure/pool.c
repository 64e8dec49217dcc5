#include "pool.h"

#include "common/float_formats.h"

#include <math.h>
#include <stdlib.h>

/* The largest of a block's values is about four deviations, and quantising maps it to the top. */
static float deviation_of(gemmrt_dtype dtype)
{
    return dtype_bits(dtype) <= 8 ? format_of(dtype)->largest / 4 : 1;
}

pool_request request_values(const gemmrt_matrix *matrix, int64_t rows, int64_t cols, int64_t batch)
{
    return (pool_request){matrix->dtype, false, deviation_of(matrix->dtype),
                          gemmrt_matrix_bytes(matrix, rows, cols, batch), 0};
}

pool_request request_scales(const gemmrt_scale *scale, gemmrt_dtype of_values, int64_t rows,
                            int64_t cols, int64_t batch)
{
    return (pool_request){scale->dtype, true, 1 / deviation_of(of_values),
                          gemmrt_scale_bytes(scale, rows, cols, batch), 0};
}

pool_request request_bias(const gemmrt_matrix *bias, int64_t cols, int64_t batch)
{
    return (pool_request){bias->dtype, false, 4, gemmrt_matrix_bytes(bias, 1, cols, batch), 0};
}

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

static float next_normal(uint64_t *state)
{
    float radius = sqrtf(-2.0F * logf(next_uniform(state)));
    return radius * cosf(2.0F * (float)M_PI * next_uniform(state));
}

/* Into bytes that start as zero. */
static void store_nibble(gemmrt_dtype dtype, uint8_t *array, int64_t index, float value)
{
    float (*decode)(uint8_t) = dtype == GEMMRT_INT4 ? int4_to_float : e2m1_to_float;
    uint8_t nearest = 0;
    for (uint8_t code = 1; code < 16; code++) {
        nearest = fabsf(decode(code) - value) < fabsf(decode(nearest) - value) ? code : nearest;
    }
    array[index / 2] |= (uint8_t)(nearest << (index % 2 * 4));
}

gemmrt_status pool_create(pool *created, const device *owner, const pool_request *request,
                          uint64_t seed)
{
    gemmrt_dtype dtype = request->dtype;
    size_t bytes = (size_t)request->bytes;
    gemmrt_status status = gemmrt_alloc(owner->handle, bytes, &created->memory);
    char *memory = created->memory;
    if (status != GEMMRT_OK || bytes == 0) {
        return status;
    }
    size_t period_bytes = POOL_PERIOD * gemmrt_dtype_bits(dtype) / 8;
    size_t filled = bytes < period_bytes ? bytes : period_bytes;
    void *encoded = allocate(period_bytes, 1);
    created->period = allocate(POOL_PERIOD, sizeof(float));
    for (int64_t i = 0; i < (int64_t)(filled * 8 / gemmrt_dtype_bits(dtype)); i++) {
        float value = request->positive ? 0.5F + next_uniform(&seed) : next_normal(&seed);
        if (is_4bit(dtype)) {
            store_nibble(dtype, encoded, i, value * request->magnitude);
        } else {
            store_element(dtype, encoded, i, value * request->magnitude);
        }
        created->period[i] = load_element(dtype, encoded, i);
    }
    status = gemmrt_copy(owner->handle, memory, encoded, filled, GEMMRT_HOST_TO_DEVICE, NULL);
    free(encoded);
    for (; status == GEMMRT_OK && filled < bytes; filled *= 2) {
        size_t more = bytes - filled < filled ? bytes - filled : filled;
        status = gemmrt_copy(owner->handle, memory + filled, memory, more, GEMMRT_DEVICE_TO_DEVICE,
                             NULL);
    }
    return status == GEMMRT_OK ? gemmrt_stream_wait(owner->handle, NULL) : status;
}
