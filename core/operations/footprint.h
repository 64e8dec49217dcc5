/* The bytes that an operand occupies, and whether two operands share any. */
#ifndef GEMMRT_CORE_FOOTPRINT_H
#define GEMMRT_CORE_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>

enum { AXIS_ROW, AXIS_COL, AXIS_BATCH, AXIS_COUNT };

struct axis {
    int64_t extent;
    int64_t stride; /* in elements */
};

struct footprint {
    int64_t element_bytes;
    struct axis axes[AXIS_COUNT];
    int64_t bytes; /* from the first element to the end of the last; 0 if there is none */
};

/* Sets `bytes`. False if that would pass 2^60, below which sums of offsets cannot overflow. */
bool measure_footprint(struct footprint *footprint);

/* A one-dimensional array. */
struct footprint array_footprint(int64_t count, int64_t element_bytes);

/* The next two are exact for slices, steps and permutations of an array. They never report an
 * overlap that is not there, and give up on strides so tangled that the search would be slow. */

bool overlaps_itself(const struct footprint *footprint);
bool footprints_overlap(const struct footprint *a, uintptr_t a_address, const struct footprint *b,
                        uintptr_t b_address);

#endif
