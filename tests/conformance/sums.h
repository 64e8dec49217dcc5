/* What is added to a product, and how far the sum may be from the reference. docs/conformance.md
 * explains the bounds. */
#ifndef CONFORMANCE_SUMS_H
#define CONFORMANCE_SUMS_H

#include "patterns.h"
#include "problem.h"
#include "support/reference.h"

/* All zero for data whose sums are exact. */
typedef struct sum_error {
    double of_products; /* for each unit of the sum of |a * b| */
    double of_terms;    /* for each unit of what is added afterwards */
    double underflow;   /* absolute */
} sum_error;

sum_error sum_error_for(data_kind data, bool in_fp8, int64_t depth);

static inline estimate estimate_sum(sum_error error, expectation product)
{
    double bound = (error.of_products * product.magnitude) + error.underflow;
    return (estimate){product.value, isfinite(product.value) ? bound : 0.0};
}

static inline estimate add_term(sum_error error, estimate sum, double term)
{
    return (estimate){sum.value + term, sum.bound + (error.of_terms * fabs(term))};
}

/* Integers up to 100 if `exact`, and otherwise normal values; either times 2^exponent. */
void fill_addend(const buffer *memory, const gemmrt_matrix *layout, extents shape, bool exact,
                 int exponent);

/* Fills it likewise, and uploads it. An absent bias has no bytes. */
buffer bias_create(const char *name, const gemmrt_matrix *layout, extents shape, looseness loose,
                   bool exact, int exponent);

/* 0 for an absent operand. */
double addend_at(const buffer *memory, const gemmrt_matrix *layout, element_place place);

#endif
