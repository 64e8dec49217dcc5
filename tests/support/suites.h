/* The shape suites of tools/suites. */
#ifndef GEMMRT_TESTS_SUPPORT_SUITES_H
#define GEMMRT_TESTS_SUPPORT_SUITES_H

#include <stdint.h>

typedef struct suite_shape {
    int64_t m;
    int64_t n;
    int64_t k;
} suite_shape;

/* The shape at `index` of a suite whose columns begin with m, n and k. */
suite_shape suite_shape_at(const char *suite, int index);

#endif
