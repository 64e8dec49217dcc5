/* Judges a downloaded result. Both functions fail the case, and give false, if it is wrong. */
#ifndef CONFORMANCE_VERIFY_H
#define CONFORMANCE_VERIFY_H

#include "problem.h"

/* Every element against the reference, and every other byte against what it held before. */
bool verify(const problem *self, run_output *out);

/* Some rows against the bits of the result that last passed, which `other` describes. All NaNs
 * count as the same. If the rows are all of them, it looks for stray writes too. */
bool verify_same_bits(const problem *self, const run_output *out, row_range rows,
                      const char *other);

#endif
