/* Moves lines of elements between any dtype and fp32. The kernels work on fp32 alone. */
#ifndef GEMMRT_CPU_LINES_H
#define GEMMRT_CPU_LINES_H

#include "common/float_formats.h"
#include "common/integer_math.h"

/* Runs `statement` for i from 0 to count - 1, with `type` equal to `dtype` and `step` to `stride`.
 * Each case has constants for them, so the compiler can vectorise it. */
#define FOR_ELEMENTS(dtype, stride, count, statement)                                              \
    switch ((stride) == 1 ? (dtype) : GEMMRT_DTYPE_NONE) {                                         \
    case GEMMRT_F32:                                                                               \
        ELEMENT_LOOP(GEMMRT_F32, 1, count, statement) break;                                       \
    case GEMMRT_F16:                                                                               \
        ELEMENT_LOOP(GEMMRT_F16, 1, count, statement) break;                                       \
    case GEMMRT_BF16:                                                                              \
        ELEMENT_LOOP(GEMMRT_BF16, 1, count, statement) break;                                      \
    case GEMMRT_F8_E4M3FN:                                                                         \
        ELEMENT_LOOP(GEMMRT_F8_E4M3FN, 1, count, statement) break;                                 \
    case GEMMRT_F8_E4M3FNUZ:                                                                       \
        ELEMENT_LOOP(GEMMRT_F8_E4M3FNUZ, 1, count, statement) break;                               \
    default:                                                                                       \
        ELEMENT_LOOP(dtype, stride, count, statement)                                              \
    }

#define ELEMENT_LOOP(dtype, stride, count, statement)                                              \
    for (int64_t i = 0; i < (count); i++) {                                                        \
        const gemmrt_dtype type = (dtype);                                                         \
        const int64_t step = (stride);                                                             \
        statement;                                                                                 \
    }

static inline void load_line(gemmrt_dtype dtype, const void *array, int64_t first, int64_t stride,
                             int64_t count, float *restrict line)
{
    FOR_ELEMENTS(dtype, stride, count, line[i] = load_element(type, array, first + i * step))
}

static inline void store_line(gemmrt_dtype dtype, void *array, int64_t first, int64_t stride,
                              int64_t count, const float *restrict line)
{
    FOR_ELEMENTS(dtype, stride, count, store_element(type, array, first + i * step, line[i]))
}

struct range {
    int64_t first;
    int64_t count;
};

/* The index-th piece of a range that is cut every `size`. Past the end, its count is 0 or less. */
static inline struct range piece_of(struct range whole, int64_t index, int64_t size)
{
    return (struct range){whole.first + index * size, min(size, whole.count - index * size)};
}

/* The rows that an entry of a batch covers. The group arrays are NULL unless it is grouped. */
static inline struct range rows_of_entry(const int32_t *group_starts, const int32_t *group_rows,
                                         int64_t entry, int64_t rows)
{
    int64_t start = group_starts ? group_starts[entry] : 0;
    int64_t end = start + (group_rows ? group_rows[entry] : rows);
    int64_t first = clamp(start, 0, rows);
    return (struct range){first, clamp(end, first, rows) - first};
}

#endif
