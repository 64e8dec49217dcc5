/* Moves lines of elements between any dtype and fp32. The kernels work on fp32 alone. */
#ifndef GEMMRT_CPU_LINES_H
#define GEMMRT_CPU_LINES_H

#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"

/* Of the lines that kernels keep on the stack. */
#define LINE_LENGTH INT64_C(256)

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

static inline void load_pairs(float (*decode)(uint8_t), const uint8_t *bytes, int64_t count,
                              float *restrict line)
{
    for (int64_t i = 0; i < count; i++) {
        line[2 * i] = decode(bytes[i] & 0xFU);
        line[2 * i + 1] = decode(bytes[i] >> 4U);
    }
}

static inline void load_line(gemmrt_dtype dtype, const void *array, int64_t first, int64_t stride,
                             int64_t count, float *restrict line)
{
    if (is_4bit(dtype) && stride == 1 && (first | count) % 2 == 0) {
        const uint8_t *bytes = (const uint8_t *)array + first / 2;
        if (dtype == GEMMRT_INT4) {
            load_pairs(int4_to_float, bytes, count / 2, line);
        } else {
            load_pairs(e2m1_to_float, bytes, count / 2, line);
        }
        return;
    }
    FOR_ELEMENTS(dtype, stride, count, line[i] = load_element(type, array, first + i * step))
}

static inline void store_line(gemmrt_dtype dtype, void *array, int64_t first, int64_t stride,
                              int64_t count, const float *restrict line)
{
    FOR_ELEMENTS(dtype, stride, count, store_element(type, array, first + i * step, line[i]))
}

struct input {
    const gemmrt_matrix *layout;
    const void *values;
    const gemmrt_scale *scale_layout;
    const void *scales;
};

static inline float load_scale(const struct input *input, int64_t entry, int64_t row, int64_t k)
{
    const gemmrt_scale *layout = input->scale_layout;
    return load_element(layout->dtype, input->scales, scale_index(layout, entry, row, k));
}

/* Reads `count` scaled elements from (row, k) on, along K or down the rows. */
static inline void load_scaled(const struct input *input, int64_t entry, int64_t row, int64_t k,
                               bool along_k, int64_t count, float *line)
{
    const gemmrt_matrix *layout = input->layout;
    int64_t run = layout->packing == GEMMRT_SHUFFLED ? SHUFFLE_TILE : count;
    for (int64_t done = 0; done < count; done += run) {
        load_line(layout->dtype, input->values, matrix_index(layout, entry, row, k + done),
                  along_k ? layout->stride_col : layout->stride_row, min(run, count - done),
                  line + done);
    }
    if (!input->scales) {
        return;
    }
    const gemmrt_scale *scale = input->scale_layout;
    int64_t block = along_k ? scale->block_k : scale->block_mn;
    int64_t index = scale_index(scale, entry, row, k);
    int64_t block_end = block - (along_k ? k : row) % block;
    for (int64_t i = 0; i < count; block_end += block) {
        float factor = load_element(scale->dtype, input->scales, index);
        for (int64_t end = min(block_end, count); i < end; i++) {
            line[i] *= factor;
        }
        index += along_k ? scale->stride_k : scale->stride_mn;
    }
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
