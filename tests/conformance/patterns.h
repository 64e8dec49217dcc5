/* The data of the cases: the values and scales of each kind of row. */
#ifndef CONFORMANCE_PATTERNS_H
#define CONFORMANCE_PATTERNS_H

#include "quantizer.h"

typedef enum value_fill {
    FILL_INTEGERS, /* if they are to be quantised, such that this changes none of them */
    FILL_POSITIVE, /* integers whose sum outgrows a narrow accumulator */
    FILL_SPECIAL,  /* integers, with NaN and infinities in a few rows */
    FILL_NORMAL,
    FILL_CODES,     /* one non-zero element in a row; together they have every fp8 code */
    FILL_PROBE,     /* one non-zero element in a row, which shows one of the other factor's */
    FILL_EXPONENTS, /* row r has the e8m0 scale r, and every code that is then finite in fp32 */
    FILL_VARIED,    /* normal, of a magnitude that changes from row to row and along a row */
    FILL_EXTREME,   /* by row: zeros, NaN, infinities, tiny negatives, subnormals, the largest */
    FILL_TIES,      /* every fp8 value, and every point halfway between two */
    FILL_RANGES,    /* normal, with rows of very different sizes and some blocks far below theirs */
} value_fill;

typedef enum data_kind {
    /* With these three no sum is ever rounded, so a product must be exact. */
    DATA_INTEGERS,
    DATA_POSITIVE,
    DATA_SPECIAL,

    DATA_NORMAL,
    DATA_RANGES,

    /* With the rest a sum has one non-zero product. */
    DATA_CODES_A,
    DATA_CODES_B,
    DATA_EXPONENTS,
    DATA_PROBED,
    DATA_RANGES_PROBED,
    DATA_EXTREME,
    DATA_TIES,
} data_kind;

typedef enum factor_side { FACTOR_A, FACTOR_B } factor_side;

static inline bool is_exact(data_kind data)
{
    return data < DATA_NORMAL;
}

const char *data_name(data_kind data);

typedef struct pattern_source {
    value_fill fill;
    factor_side side;
    uint64_t seed;
    int64_t cols;
    gemmrt_dtype dtype;
    gemmrt_dtype scale_dtype;
    int64_t largest_integer;
    bool power_scales;  /* scales are powers of two */
    bool ranged_scales; /* they vary as FILL_RANGES does, and may be negative or zero */
    int exponent; /* shifts the scales by this power of two, or the values if there are none */
    quantizer quantizer; /* what the device will do to the values */
} pattern_source;

/* The caller adds the extent, the dtypes and what else is not zero. */
pattern_source patterns_for(data_kind data, factor_side side, uint64_t seed);

/* How many kinds of values and of scales the rows should be dealt. */
int64_t value_kind_count(const pattern_source *source);
int64_t scale_kind_count(const pattern_source *source);

/* Not yet rounded to the dtype. */
double pattern_value(const pattern_source *source, int64_t kind, int64_t col);
double pattern_scale(const pattern_source *source, int64_t kind, int64_t k_block);

#endif
