/* Vector ALU operations are tables of expressions in the sources a, b and c of one lane.
 * run_lanewise does the rest: constants, modifiers, SDWA, DPP, packed halves and EXEC. It widens
 * 16-bit sources and narrows 16-bit results, so one expression serves both widths. */
#ifndef SIM_ISA_LANEWISE_H
#define SIM_ISA_LANEWISE_H

#include "isa/bit_math.h"

void run_lanewise(const instruction *in, register_file *registers);

/* Permutes `source` and returns the lanes that the instruction may write. */
uint64_t apply_dpp(const dpp_control *dpp, uint64_t exec, const lanes *source, lanes *permuted);

typedef uint32_t lane_u32;
typedef int32_t lane_i32;
typedef uint64_t lane_u64;
typedef int64_t lane_i64;
typedef float lane_f32;
typedef double lane_f64;

ALWAYS_INLINE uint32_t get_u32(const lanes *rows, int lane)
{
    return rows->u[lane];
}

ALWAYS_INLINE int32_t get_i32(const lanes *rows, int lane)
{
    return (int32_t)rows->u[lane];
}

ALWAYS_INLINE float get_f32(const lanes *rows, int lane)
{
    return rows->f[lane];
}

/* A 32-bit source read this way has arbitrary high bits. */
ALWAYS_INLINE uint64_t get_u64(const lanes *rows, int lane)
{
    return rows[0].u[lane] | (uint64_t)rows[1].u[lane] << 32;
}

ALWAYS_INLINE int64_t get_i64(const lanes *rows, int lane)
{
    return (int64_t)get_u64(rows, lane);
}

ALWAYS_INLINE double get_f64(const lanes *rows, int lane)
{
    uint64_t bits = get_u64(rows, lane);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE void set_u32(lanes *rows, int lane, uint32_t value)
{
    rows->u[lane] = value;
}

ALWAYS_INLINE void set_f32(lanes *rows, int lane, float value)
{
    rows->f[lane] = value;
}

ALWAYS_INLINE void set_u64(lanes *rows, int lane, uint64_t value)
{
    rows[0].u[lane] = (uint32_t)value;
    rows[1].u[lane] = (uint32_t)(value >> 32);
}

ALWAYS_INLINE void set_f64(lanes *rows, int lane, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    set_u64(rows, lane, bits);
}

/* Each flag is 0 or 1. The product gathers eight of them into its top byte. */
static inline uint64_t gather_flags(const uint8_t flags[LANES])
{
    uint64_t mask = 0;
    for (int lane = 0; lane < LANES; lane += 8) {
        uint64_t eight;
        memcpy(&eight, flags + lane, sizeof eight);
        mask |= eight * 0x0102040810204080 >> 56 << lane;
    }
    return mask;
}

/* Runs `statement` for each lane, with a, b and c of the given type; `bit` is the lane's bit of a
 * mask source, and `clamp` the modifier. */
#define FOR_LANES_OF(call, type, statement)                                                        \
    const lanes *rows_a = (call)->source[0];                                                       \
    const lanes *rows_b = (call)->source[1];                                                       \
    const lanes *rows_c = (call)->source[2];                                                       \
    MAYBE_UNUSED lanes *result = (call)->result;                                                   \
    MAYBE_UNUSED bool clamp = (call)->in->clamp;                                                   \
    uint32_t mask_low = (uint32_t)(call)->mask_in;                                                 \
    uint32_t mask_high = (uint32_t)((call)->mask_in >> 32);                                        \
    FOR_LANES(lane)                                                                                \
    {                                                                                              \
        MAYBE_UNUSED lane_##type a = get_##type(rows_a, lane);                                     \
        MAYBE_UNUSED lane_##type b = get_##type(rows_b, lane);                                     \
        MAYBE_UNUSED lane_##type c = get_##type(rows_c, lane);                                     \
        MAYBE_UNUSED uint32_t bit = (lane < 32 ? mask_low : mask_high) >> (lane & 31) & 1;         \
        statement;                                                                                 \
    }

/* The three kinds of row in a table: a value; a value and a mask bit; another name for a row. */
#define DEFINE_VALUE(name, signature, flags, from, to, value)                                      \
    static void name(lanewise_call *call)                                                          \
    {                                                                                              \
        FOR_LANES_OF(call, from, set_##to(result, lane, (lane_##to)(value)))                       \
    }
#define DEFINE_FLAGGED(name, signature, flags, from, to, value, flag)                              \
    static void name(lanewise_call *call)                                                          \
    {                                                                                              \
        uint8_t lane_flags[LANES];                                                                 \
        FOR_LANES_OF(call, from, lane_flags[lane] = (flag);                                        \
                     set_##to(result, lane, (lane_##to)(value)))                                   \
        call->mask_out = gather_flags(lane_flags);                                                 \
    }
#define DEFINE_ALIAS(name, signature, flags, function)

#define ALIAS_ENTRY(name, signature, flags, function)                                              \
    {#name, signature, flags, .compute = run_lanewise, .lanewise = (function)},
#define LANEWISE_ENTRY(name, signature, flags, ...) ALIAS_ENTRY(name, signature, flags, name)

#endif
