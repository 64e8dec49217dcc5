#include "patterns.h"

#include "formats.h"
#include "layout.h"
#include "support/random.h"

#include <math.h>

enum {
    UNSCALED_VALUE_KINDS = 127,
    SCALED_VALUE_KINDS = 31,
    SCALE_KINDS = 5,
    CODE_KINDS = 256,
    SPECIAL_PERIOD = 8,
    PROBE_STEP = 17, /* 16 rows probe every column modulo 16, in blocks far apart */
};

static const double powers[SCALE_KINDS] = {0.5, 4.0, 0.25, 2.0, 1.0};

static const struct {
    const char *name;
    value_fill fills[2];
} data_kinds[] = {
    [DATA_INTEGERS] = {"integers", {FILL_INTEGERS, FILL_INTEGERS}},
    [DATA_POSITIVE] = {"positive", {FILL_POSITIVE, FILL_POSITIVE}},
    [DATA_SPECIAL] = {"special", {FILL_SPECIAL, FILL_SPECIAL}},
    [DATA_NORMAL] = {"normal", {FILL_NORMAL, FILL_NORMAL}},
    [DATA_RANGES] = {"ranges", {FILL_RANGES, FILL_NORMAL}},
    [DATA_CODES_A] = {"acodes", {FILL_CODES, FILL_INTEGERS}},
    [DATA_CODES_B] = {"bcodes", {FILL_INTEGERS, FILL_CODES}},
    [DATA_EXPONENTS] = {"exponents", {FILL_PROBE, FILL_EXPONENTS}},
    [DATA_PROBED] = {"probed", {FILL_VARIED, FILL_PROBE}},
    [DATA_RANGES_PROBED] = {"ranges-probed", {FILL_RANGES, FILL_PROBE}},
    [DATA_EXTREME] = {"extreme", {FILL_EXTREME, FILL_PROBE}},
    [DATA_TIES] = {"ties", {FILL_TIES, FILL_PROBE}},
};

const char *data_name(data_kind data)
{
    return data_kinds[data].name;
}

pattern_source patterns_for(data_kind data, factor_side side, uint64_t seed)
{
    /* In fp8, a sum of 128 products must stay below 2^11, where every matrix core is exact. */
    return (pattern_source){.fill = data_kinds[data].fills[side],
                            .side = side,
                            .seed = seed,
                            .largest_integer = 3,
                            .power_scales = is_exact(data),
                            .ranged_scales = data_kinds[data].fills[FACTOR_A] == FILL_RANGES};
}

int64_t value_kind_count(const pattern_source *source)
{
    if (source->fill == FILL_CODES || source->fill == FILL_EXPONENTS) {
        return CODE_KINDS;
    }
    bool few = source->scale_dtype != GEMMRT_DTYPE_NONE && source->fill != FILL_PROBE;
    return few ? SCALED_VALUE_KINDS : UNSCALED_VALUE_KINDS;
}

int64_t scale_kind_count(const pattern_source *source)
{
    if (source->scale_dtype == GEMMRT_DTYPE_NONE) {
        return 1;
    }
    return source->fill == FILL_EXPONENTS || source->ranged_scales ? CODE_KINDS : SCALE_KINDS;
}

static double code_value(gemmrt_dtype dtype, int64_t kind, uint64_t bits)
{
    if (is_fp8(dtype) || is_4_bit(dtype)) {
        return decode(dtype, (uint32_t)(is_fp8(dtype) ? kind : kind % 16));
    }
    if (dtype == GEMMRT_F16) {
        return decode(dtype, (uint32_t)(kind << 8U) | (uint32_t)(bits & 0xFFU));
    }
    return ldexp(random_normal(bits), (int)(kind / 2) - 64);
}

static double probe_value(const pattern_source *source, uint64_t bits)
{
    double sign = bits % 2 == 0 ? 1.0 : -1.0;
    if (source->side == FACTOR_A) {
        return sign;
    }
    /* Large in fp8, to lift what it probes clear of fp32's subnormals. */
    return sign * (double)random_between(bits / 2, 2, 4) * (is_fp8(source->dtype) ? 48.0 : 1.0);
}

static double extreme_value(const pattern_source *source, int64_t kind, int64_t col, uint64_t bits)
{
    static const double specials[] = {INFINITY, -INFINITY, -0.0, NAN};
    /* NaN hides the rest of its row in a product, so half of the rows have none. */
    double special = specials[bits / 16 % (kind / 8 % 2 == 0 ? 4 : 3)];
    double normal = random_normal(bits);
    switch (kind % 8) {
    case 0:
        return kind > 0 && col / 128 % 2 == 1 ? normal : 0.0;
    case 1:
        return bits % 4 == 0 ? special : normal;
    case 2:
        return special;
    case 3:
        return bits % 16 == 0 ? 1000.0 : -0x1p-14 * fabs(normal);
    case 4:
        return 100.0 * spacing_at(source->dtype, 0.0) * normal;
    case 5:
        /* Under a power of two, the largest bf16 would round up to a value beyond fp32. */
        return bits % 32 == 0
                   ? -largest_finite(source->dtype) / (source->quantizer.controls.pow2 ? 2 : 1)
                   : normal;
    case 6:
        return 0x1p-122 * normal;
    default:
        return 60.0 * normal;
    }
}

/* The first thirteen sizes lie within 2^±30, and the last three are extreme. */
static int size_exponent(int64_t size)
{
    static const int exponents[] = {0, -12, 9, 20, -30, 3, -5, 14, -20, 1, 30, -8, 6, 55, -60, 50};
    return exponents[size % COUNT_OF(exponents)];
}

/* Only in one block of 128 in seven, so that a kernel meets both kinds. */
static int drop_exponent(int64_t col, int64_t dropped_block, uint64_t bits)
{
    return col / 128 % 7 == dropped_block ? -(int)random_between(bits >> 8U, 0, 44) : 0;
}

static double ranged_value(int64_t kind, int64_t col, uint64_t bits)
{
    const int64_t size = kind < UNSCALED_VALUE_KINDS - 2 ? kind % 13 : kind; /* rarely extreme */
    return ldexp(random_normal(bits), size_exponent(size) + drop_exponent(col, 1, bits));
}

/* Sixteen adjacent rows are of one size, since kernels treat so many alike. */
static double ranged_scale(gemmrt_dtype dtype, int64_t kind, int64_t k_block, uint64_t bits)
{
    const double factor =
        bits % 16 == 0 ? 0.0 : copysign(1.0 + random_unit(bits), bits % 2 ? 1 : -1);
    const int exponent = size_exponent(kind / 16) + drop_exponent(32 * k_block, 3, bits);
    return dtype == GEMMRT_E8M0 ? ldexp(1.0, exponent) : round_to(dtype, ldexp(factor, exponent));
}

/* The first column of each 128 holds the maximum, which makes the scale 1. */
static double tie_value(gemmrt_dtype fp8, int64_t kind, int64_t col)
{
    if (col % 128 == 0) {
        return largest_finite(fp8);
    }
    double value = decode(fp8, (uint32_t)(col % 128) - 1);
    double halfway = value + (spacing_at(fp8, value) / 2.0);
    const double choices[] = {value, halfway, halfway * (1.0 + 0x1p-20), halfway * (1.0 - 0x1p-20)};
    return fmin(choices[kind / 2 % 4], largest_finite(fp8)) * (kind % 2 == 0 ? 1.0 : -1.0);
}

/* Each block has a magnitude of its own, or is zero. One element is the odd factor of the maximum,
 * which makes the scale a power of two; or else 5, for which only rounding up does. */
static double keep_exact(const quantizer *rule, uint64_t kind_seed, int64_t cols, int64_t col,
                         double integer)
{
    row_range block = block_from(block_of(col, rule->block) * rule->block, rule->block, cols);
    uint64_t bits = random_at(~kind_seed, (uint64_t)block.begin);
    if (bits % 16 == 0) {
        return isfinite(integer) ? 0.0 : integer;
    }
    if (col == random_between(bits >> 16U, block.begin, block.end - 1)) {
        int64_t max = (int64_t)quantizer_max(rule);
        int64_t peak = rule->controls.pow2 ? 5 : max / (max & -max);
        integer = (double)(integer < 0.0 ? -peak : peak);
    }
    return integer * powers[random_between(bits >> 8U, 0, SCALE_KINDS - 1)];
}

static double integer_value(const pattern_source *source, uint64_t kind_seed, int64_t kind,
                            int64_t col)
{
    static const double specials[] = {INFINITY, NAN, -INFINITY};
    double value = (double)random_between(random_at(kind_seed, (uint64_t)col),
                                          -source->largest_integer, source->largest_integer);
    if (source->fill == FILL_SPECIAL && kind % SPECIAL_PERIOD == 2 + source->side &&
        col == random_between(kind_seed, 0, source->cols - 1)) {
        value = specials[kind / SPECIAL_PERIOD % 3];
    }
    if (source->quantizer.dtype == GEMMRT_DTYPE_NONE) {
        return value;
    }
    return keep_exact(&source->quantizer, kind_seed, source->cols, col, value);
}

static double unshifted_value(const pattern_source *source, int64_t kind, int64_t col)
{
    uint64_t kind_seed = random_at(source->seed, (uint64_t)kind);
    uint64_t bits = random_at(kind_seed, (uint64_t)col);
    if (is_4_bit(source->dtype) && source->fill <= FILL_NORMAL) {
        return decode(source->dtype, bits % 16);
    }
    switch (source->fill) {
    case FILL_POSITIVE:
        return (double)random_between(bits, 1, 3);
    case FILL_NORMAL:
        return random_normal(bits);
    case FILL_CODES:
        return col == kind % source->cols ? code_value(source->dtype, kind, bits) : 0.0;
    case FILL_PROBE:
        return col == kind * PROBE_STEP % source->cols ? probe_value(source, bits) : 0.0;
    case FILL_EXPONENTS: {
        double value = code_value(source->dtype, (kind + col) % CODE_KINDS, bits);
        bool fits = fabs(value) * decode(GEMMRT_E8M0, (uint32_t)kind) <= largest_finite(GEMMRT_F32);
        return fits ? value : 0.0;
    }
    case FILL_VARIED:
        return ldexp(random_normal(bits), (int)((kind_seed + (uint64_t)(col / 50)) % 8) - 3);
    case FILL_EXTREME:
        return extreme_value(source, kind, col, bits);
    case FILL_RANGES:
        return ranged_value(kind, col, bits);
    case FILL_TIES:
        return tie_value(source->quantizer.dtype, kind, col);
    default:
        return integer_value(source, kind_seed, kind, col);
    }
}

double pattern_value(const pattern_source *source, int64_t kind, int64_t col)
{
    double value = unshifted_value(source, kind, col);
    return source->scale_dtype == GEMMRT_DTYPE_NONE ? ldexp(value, source->exponent) : value;
}

double pattern_scale(const pattern_source *source, int64_t kind, int64_t k_block)
{
    if (source->scale_dtype == GEMMRT_DTYPE_NONE) {
        return 1.0;
    }
    if (source->fill == FILL_EXPONENTS) {
        return decode(GEMMRT_E8M0, (uint32_t)kind);
    }
    uint64_t bits = random_at(random_at(~source->seed, (uint64_t)kind), (uint64_t)k_block);
    if (source->ranged_scales) {
        return ranged_scale(source->scale_dtype, kind, k_block, bits);
    }
    if (!source->power_scales && source->scale_dtype != GEMMRT_E8M0) {
        return round_to(source->scale_dtype, ldexp(0.25 + random_unit(bits), source->exponent));
    }
    int64_t power = k_block == 0 ? (kind + source->side) % SCALE_KINDS
                                 : random_between(bits, 0, SCALE_KINDS - 1);
    return ldexp(powers[power], source->exponent);
}
