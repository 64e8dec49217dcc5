#include "sums.h"

#include "formats.h"
#include "support/random.h"

#define TERM_ERROR 0x1p-21

/* A product of two scales may be subnormal, and two fp8 values then multiply its rounding error. */
#define UNDERFLOW_OF_A_PRODUCT 0x1p-131

sum_error sum_error_for(data_kind data, bool in_fp8, int64_t depth)
{
    if (is_exact(data)) {
        return (sum_error){0};
    }
    /* With one non-zero product in a sum, a narrow accumulator has nothing to lose. */
    bool dense = data == DATA_NORMAL || data == DATA_RANGES;
    int64_t products = dense ? depth : 1;
    return (sum_error){product_error(dense && in_fp8 ? SUMS_NARROW : SUMS_TRUNCATED, products),
                       TERM_ERROR, UNDERFLOW_OF_A_PRODUCT * (double)products};
}

/* A broadcast element is written again for each entry, and the last stays. */
void fill_addend(const buffer *memory, const gemmrt_matrix *layout, extents shape, bool exact,
                 int exponent)
{
    uint64_t state = random_at(case_seed(), hash_text(memory->name));
    for (int64_t entry = 0; entry < at_least_one(shape.batch); entry++) {
        for (int64_t row = 0; row < shape.rows; row++) {
            for (int64_t col = 0; col < shape.cols; col++) {
                double integer = (double)draw(&state, -100, 100);
                store_element(layout->dtype, memory->expected,
                              matrix_index(layout, entry, row, col),
                              ldexp(exact ? integer : 4.0 * random_normal(state), exponent));
            }
        }
    }
}

buffer bias_create(const char *name, const gemmrt_matrix *layout, extents shape, looseness loose,
                   bool exact, int exponent)
{
    buffer bias = buffer_create(name, gemmrt_matrix_bytes(layout, 1, shape.cols, shape.batch),
                                vector_misalignment(loose, layout->dtype), nan_byte(layout->dtype),
                                (buffer_windows){0});
    if (bias.bytes > 0) {
        fill_addend(&bias, layout, shape, exact, exponent);
        buffer_upload(&bias, NULL);
    }
    return bias;
}

double addend_at(const buffer *memory, const gemmrt_matrix *layout, element_place place)
{
    if (layout->dtype == GEMMRT_DTYPE_NONE) {
        return 0.0;
    }
    return load_element(layout->dtype, memory->expected,
                        matrix_index(layout, place.entry, place.row, place.col));
}
