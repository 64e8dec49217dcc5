/* Vector comparisons. Each has a v_cmpx form, which also writes EXEC. */
#include "isa/lanewise.h"

#include <float.h>
#include <math.h>

/* The bit of v_cmp_class: two for NaN, then -infinity up to +infinity. */
static uint32_t class_bit(float value, float least_normal)
{
    if (isnan(value)) {
        return bits_of(value) & 0x400000 ? 2 : 1;
    }
    float magnitude = fabsf(value);
    int rank = (magnitude > 0.0F) + (magnitude >= least_normal) + (magnitude > FLT_MAX);
    return 1U << (signbit(value) ? 5 - rank : 6 + rank);
}

#define INTEGER_RELATION(X, ALIAS, name, holds)                                                    \
    X(name##_u32, "m:ii", u32, holds)                                                              \
    X(name##_i32, "m:ii", i32, holds)                                                              \
    X(name##_u64, "m:qq", u64, holds)                                                              \
    X(name##_i64, "m:qq", i64, holds)                                                              \
    ALIAS(name##_u16, "m:ww", name##_u32)                                                          \
    ALIAS(name##_i16, "m:ss", name##_i32)

#define FLOAT_TEST(X, ALIAS, name, holds)                                                          \
    X(name##_f32, "m:ff", f32, holds)                                                              \
    X(name##_f64, "m:dd", f64, holds)                                                              \
    ALIAS(name##_f16, "m:hh", name##_f32)

#define FLOAT_RELATION(X, ALIAS, name, opposite, holds)                                            \
    FLOAT_TEST(X, ALIAS, name, holds)                                                              \
    FLOAT_TEST(X, ALIAS, opposite, !(holds))

#define COMPARISONS(X, ALIAS)                                                                      \
    INTEGER_RELATION(X, ALIAS, lt, a < b)                                                          \
    INTEGER_RELATION(X, ALIAS, le, a <= b)                                                         \
    INTEGER_RELATION(X, ALIAS, eq, a == b)                                                         \
    INTEGER_RELATION(X, ALIAS, ne, a != b)                                                         \
    INTEGER_RELATION(X, ALIAS, ge, a >= b)                                                         \
    INTEGER_RELATION(X, ALIAS, gt, a > b)                                                          \
    FLOAT_RELATION(X, ALIAS, lt, nlt, a < b)                                                       \
    FLOAT_RELATION(X, ALIAS, le, nle, a <= b)                                                      \
    FLOAT_RELATION(X, ALIAS, eq, neq, a == b)                                                      \
    FLOAT_RELATION(X, ALIAS, lg, nlg, islessgreater(a, b))                                         \
    FLOAT_RELATION(X, ALIAS, ge, nge, a >= b)                                                      \
    FLOAT_RELATION(X, ALIAS, gt, ngt, a > b)                                                       \
    FLOAT_RELATION(X, ALIAS, u, o, isunordered(a, b))                                              \
    X(class_f32, "m:fi", f32, class_bit(a, FLT_MIN) & bits_of(b))                                  \
    X(class_f16, "m:hi", f32, class_bit(a, 0x1p-14F) & bits_of(b))

#define DEFINE(name, signature, type, holds)                                                       \
    static void name(lanewise_call *call)                                                          \
    {                                                                                              \
        uint8_t flags[LANES];                                                                      \
        FOR_LANES_OF(call, type, flags[lane] = (holds) != 0)                                       \
        call->mask_out = gather_flags(flags);                                                      \
    }
#define NO_DEFINITION(name, signature, function)
COMPARISONS(DEFINE, NO_DEFINITION)

#define BOTH_FORMS(name, signature, function)                                                      \
    ALIAS_ENTRY(v_cmp_##name, signature, 0, function)                                              \
    ALIAS_ENTRY(v_cmpx_##name, signature, WRITES_EXEC, function)
#define ENTRY(name, signature, type, holds) BOTH_FORMS(name, signature, name)
static const opcode opcodes[] = {COMPARISONS(ENTRY, BOTH_FORMS)};
DEFINE_OPCODE_TABLE(vector_compare_table, SIM_CLASS_VALU, opcodes);
