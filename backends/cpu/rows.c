#include "rows.h"

#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"

/* Passes the dtype as a constant, so that each copy of the loop is vectorised for its own. */
#define WITH_CONSTANT_DTYPE(function, dtype, ...)                                                  \
    switch (dtype) {                                                                               \
    case GEMMRT_F16:                                                                               \
        function(GEMMRT_F16, __VA_ARGS__);                                                         \
        break;                                                                                     \
    case GEMMRT_BF16:                                                                              \
        function(GEMMRT_BF16, __VA_ARGS__);                                                        \
        break;                                                                                     \
    case GEMMRT_F8_E4M3FN:                                                                         \
        function(GEMMRT_F8_E4M3FN, __VA_ARGS__);                                                   \
        break;                                                                                     \
    case GEMMRT_F8_E4M3FNUZ:                                                                       \
        function(GEMMRT_F8_E4M3FNUZ, __VA_ARGS__);                                                 \
        break;                                                                                     \
    default:                                                                                       \
        function(GEMMRT_F32, __VA_ARGS__);                                                         \
    }

__attribute__((always_inline)) static inline void load_run(gemmrt_dtype dtype, const void *data,
                                                           int64_t first, int64_t stride,
                                                           int64_t count, float *restrict values)
{
    for (int64_t i = 0; i < count; i++) {
        values[i] = load_element(dtype, data, first + i * stride);
    }
}

__attribute__((always_inline)) static inline void store_run(gemmrt_dtype dtype, void *data,
                                                            int64_t first, int64_t stride,
                                                            int64_t count,
                                                            const float *restrict values)
{
    for (int64_t i = 0; i < count; i++) {
        store_element(dtype, data, first + i * stride, values[i]);
    }
}

void load_row(const gemmrt_matrix *matrix, const void *data, struct row_part part, float *values)
{
    for (int64_t done = 0; done < part.count;) {
        int64_t col = part.col + done;
        int64_t count = part.count - done;
        if (matrix->packing == GEMMRT_SHUFFLED) {
            count = min(count, SHUFFLE_TILE - col % SHUFFLE_TILE);
        }
        int64_t first = matrix_index(matrix, part.entry, part.row, col);
        WITH_CONSTANT_DTYPE(load_run, matrix->dtype, data, first, matrix->stride_col, count,
                            values + done)
        done += count;
    }
}

void store_row(const gemmrt_matrix *matrix, void *data, struct row_part part, const float *values)
{
    int64_t first = matrix_index(matrix, part.entry, part.row, part.col);
    WITH_CONSTANT_DTYPE(store_run, matrix->dtype, data, first, matrix->stride_col, part.count,
                        values)
}

struct range active_rows(const int32_t *group_starts, const int32_t *group_rows, int64_t entry,
                         int64_t rows)
{
    if (!group_rows) {
        return (struct range){0, rows};
    }
    int64_t first = group_starts ? group_starts[entry] : 0;
    return (struct range){clamp(first, 0, rows), clamp(first + group_rows[entry], 0, rows)};
}
