/* Vector moves, integer arithmetic and bit operations. */
#include "isa/lanewise.h"

ALWAYS_INLINE uint32_t u24(uint32_t value)
{
    return value & 0xFFFFFF;
}

ALWAYS_INLINE int64_t i24(uint32_t value)
{
    return sign_extend(value, 24);
}

ALWAYS_INLINE uint64_t product32(uint64_t a, uint64_t b)
{
    return (a & UINT32_MAX) * (b & UINT32_MAX);
}

ALWAYS_INLINE int64_t limit_i32(int64_t value, bool clamp)
{
    return clamp ? LESSER(GREATER(value, INT32_MIN), INT32_MAX) : value;
}

ALWAYS_INLINE int64_t median(int64_t a, int64_t b, int64_t c)
{
    int64_t low = LESSER(a, b);
    int64_t high = GREATER(a, b);
    return c < low ? low : LESSER(c, high);
}

ALWAYS_INLINE uint32_t funnel(uint32_t high, uint32_t low, uint32_t shift)
{
    return (uint32_t)(((uint64_t)high << 32 | low) >> shift);
}

/* Selectors 0-7 take a byte, 8-11 spread the sign of an odd byte, 12 is 0x00 and the rest 0xFF. */
ALWAYS_INLINE uint32_t permuted_byte(uint32_t high, uint32_t low, uint32_t selector)
{
    uint32_t index = selector < 8 ? selector : 2 * selector + 1;
    uint32_t byte = (index & 4 ? high : low) >> (8 * (index & 3)) & 0xFF;
    uint32_t fill = selector < 12 ? byte >> 7 : selector > 12;
    return selector < 8 ? byte : fill * 0xFF;
}

ALWAYS_INLINE uint32_t permute_bytes(uint32_t high, uint32_t low, uint32_t selectors)
{
    return permuted_byte(high, low, selectors & 0xFF) |
           permuted_byte(high, low, selectors >> 8 & 0xFF) << 8 |
           permuted_byte(high, low, selectors >> 16 & 0xFF) << 16 |
           permuted_byte(high, low, selectors >> 24) << 24;
}

ALWAYS_INLINE uint32_t dot_bytes(uint32_t a, uint32_t b)
{
    return (a & 0xFF) * (b & 0xFF) + (a >> 8 & 0xFF) * (b >> 8 & 0xFF) +
           (a >> 16 & 0xFF) * (b >> 16 & 0xFF) + (a >> 24) * (b >> 24);
}

#define EXTREMES(X, ALIAS, letter, type, plain, three)                                             \
    X(v_min_##letter##32, "i:ii", 0, type, u32, LESSER(a, b))                                      \
    X(v_max_##letter##32, "i:ii", 0, type, u32, GREATER(a, b))                                     \
    X(v_min3_##letter##32, "i:iii", 0, type, u32, LESSER(LESSER(a, b), c))                         \
    X(v_max3_##letter##32, "i:iii", 0, type, u32, GREATER(GREATER(a, b), c))                       \
    X(v_med3_##letter##32, "i:iii", 0, type, u32, median(a, b, c))                                 \
    ALIAS(v_min_##letter##16, plain, 0, v_min_##letter##32)                                        \
    ALIAS(v_max_##letter##16, plain, 0, v_max_##letter##32)                                        \
    ALIAS(v_pk_min_##letter##16, plain, PACKED, v_min_##letter##32)                                \
    ALIAS(v_pk_max_##letter##16, plain, PACKED, v_max_##letter##32)                                \
    ALIAS(v_min3_##letter##16, three, KEEPS_OTHER_HALF, v_min3_##letter##32)                       \
    ALIAS(v_max3_##letter##16, three, KEEPS_OTHER_HALF, v_max3_##letter##32)                       \
    ALIAS(v_med3_##letter##16, three, KEEPS_OTHER_HALF, v_med3_##letter##32)

/* name, signature, flags, source type, result type, result[, carry] */
#define INTEGER_OPERATIONS(X, CARRY, ALIAS)                                                        \
    X(v_mov_b32, "i:i", 0, u32, u32, a)                                                            \
    X(v_mov_b64, "q:q", 0, u64, u64, a)                                                            \
    ALIAS(v_accvgpr_read_b32, "i:i", 0, v_mov_b32)                                                 \
    ALIAS(v_accvgpr_write_b32, "i:i", 0, v_mov_b32)                                                \
    ALIAS(v_accvgpr_mov_b32, "i:i", 0, v_mov_b32)                                                  \
    X(v_cndmask_b32, "i:iim", 0, u32, u32, bit ? b : a)                                            \
    X(v_add_u32, "i:ii", SATURATES, u32, u32, (a + b) | -(uint32_t)(clamp & (a + b < a)))          \
    X(v_sub_u32, "i:ii", SATURATES, u32, u32, (a - b) & ~-(uint32_t)(clamp & (a < b)))             \
    X(v_subrev_u32, "i:ii", SATURATES, u32, u32, (b - a) & ~-(uint32_t)(clamp & (b < a)))          \
    X(v_add_i32, "i:ii", SATURATES, i32, u32, limit_i32((int64_t)a + b, clamp))                    \
    X(v_sub_i32, "i:ii", SATURATES, i32, u32, limit_i32((int64_t)a - b, clamp))                    \
    CARRY(v_add_co_u32, "im:ii", 0, u32, u32, a + b, a + b < a)                                    \
    CARRY(v_sub_co_u32, "im:ii", 0, u32, u32, a - b, a < b)                                        \
    CARRY(v_subrev_co_u32, "im:ii", 0, u32, u32, b - a, b < a)                                     \
    CARRY(v_addc_co_u32, "im:iim", 0, u32, u32, a + b + bit, ((uint64_t)a + b + bit) >> 32)        \
    CARRY(v_subb_co_u32, "im:iim", 0, u32, u32, a - b - bit, a < (uint64_t)b + bit)                \
    CARRY(v_subbrev_co_u32, "im:iim", 0, u32, u32, b - a - bit, b < (uint64_t)a + bit)             \
    X(v_add3_u32, "i:iii", 0, u32, u32, a + b + c)                                                 \
    X(v_xad_u32, "i:iii", 0, u32, u32, (a ^ b) + c)                                                \
    X(v_sad_u32, "i:iii", 0, u32, u32, GREATER(a, b) - LESSER(a, b) + c)                           \
    X(v_lshl_add_u32, "i:iii", 0, u32, u32, (a << (b & 31)) + c)                                   \
    X(v_add_lshl_u32, "i:iii", 0, u32, u32, (a + b) << (c & 31))                                   \
    X(v_lshl_add_u64, "q:qiq", 0, u64, u64, (a << (b & 7)) + c)                                    \
    X(v_mul_lo_u32, "i:ii", 0, u32, u32, (a * b))                                                  \
    X(v_mul_hi_u32, "i:ii", 0, u32, u32, product32(a, b) >> 32)                                    \
    X(v_mul_hi_i32, "i:ii", 0, i32, u32, ((int64_t)a * b) >> 32)                                   \
    X(v_mad_u32_u24, "i:iii", 0, u32, u32, u24(a) * u24(b) + c)                                    \
    X(v_mad_i32_i24, "i:iii", 0, u32, u32, i24(a) * i24(b) + c)                                    \
    ALIAS(v_mul_u32_u24, "i:ii", 0, v_mad_u32_u24)                                                 \
    ALIAS(v_mul_i32_i24, "i:ii", 0, v_mad_i32_i24)                                                 \
    X(v_mul_hi_u32_u24, "i:ii", 0, u32, u32, product32(u24(a), u24(b)) >> 32)                      \
    X(v_mul_hi_i32_i24, "i:ii", 0, u32, u32, (i24(a) * i24(b)) >> 32)                              \
    CARRY(v_mad_u64_u32, "qm:iiq", 0, u64, u64, product32(a, b) + c, product32(a, b) + c < c)      \
    CARRY(v_mad_i64_i32, "qm:iiq", 0, u64, u64, (uint64_t)(signed32(a) * signed32(b)) + c,         \
          (__int128)signed32(a) * signed32(b) + (int64_t)c < 0)                                    \
    X(v_dot4_u32_u8, "i:iii", 0, u32, u32, dot_bytes(a, b) + c)                                    \
    EXTREMES(X, ALIAS, u, u32, "w:ww", "w:www")                                                    \
    EXTREMES(X, ALIAS, i, i32, "s:ss", "s:sss")                                                    \
    X(v_not_b32, "i:i", 0, u32, u32, ~a)                                                           \
    X(v_and_b32, "i:ii", 0, u32, u32, (a & b))                                                     \
    X(v_or_b32, "i:ii", 0, u32, u32, a | b)                                                        \
    X(v_xor_b32, "i:ii", 0, u32, u32, a ^ b)                                                       \
    X(v_xnor_b32, "i:ii", 0, u32, u32, ~(a ^ b))                                                   \
    X(v_or3_b32, "i:iii", 0, u32, u32, a | b | c)                                                  \
    X(v_and_or_b32, "i:iii", 0, u32, u32, (a & b) | c)                                             \
    X(v_lshl_or_b32, "i:iii", 0, u32, u32, a << (b & 31) | c)                                      \
    X(v_lshlrev_b32, "i:ii", 0, u32, u32, b << (a & 31))                                           \
    X(v_lshrrev_b32, "i:ii", 0, u32, u32, b >> (a & 31))                                           \
    X(v_ashrrev_i32, "i:ii", 0, i32, u32, b >> (a & 31))                                           \
    X(v_lshlrev_b64, "q:iq", 0, u64, u64, b << (a & 63))                                           \
    X(v_lshrrev_b64, "q:iq", 0, u64, u64, b >> (a & 63))                                           \
    X(v_ashrrev_i64, "q:iq", 0, i64, u64, b >> (a & 63))                                           \
    X(v_bfe_u32, "i:iii", 0, u32, u32, a >> (b & 31) & ~(UINT32_MAX << (c & 31)))                  \
    X(v_bfe_i32, "i:iii", 0, i32, u32, sign_extend(a >> (b & 31), c & 31))                         \
    X(v_bfi_b32, "i:iii", 0, u32, u32, (a & b) | (~a & c))                                         \
    X(v_bfm_b32, "i:ii", 0, u32, u32, low_bits(a & 31) << (b & 31))                                \
    X(v_alignbit_b32, "i:iii", 0, u32, u32, funnel(a, b, c & 31))                                  \
    X(v_alignbyte_b32, "i:iii", 0, u32, u32, funnel(a, b, 8 * (c & 3)))                            \
    X(v_perm_b32, "i:iii", 0, u32, u32, permute_bytes(a, b, c))                                    \
    X(v_bfrev_b32, "i:i", 0, u32, u32, reverse_bits(a) >> 32)                                      \
    X(v_ffbh_u32, "i:i", 0, u32, u32, leading_zeros((uint64_t)a << 32))                            \
    X(v_ffbh_i32, "i:i", 0, u32, u32, leading_sign_bits(a))                                        \
    X(v_ffbl_b32, "i:i", 0, u32, u32, trailing_zeros(a))                                           \
    X(v_bcnt_u32_b32, "i:ii", 0, u32, u32, __builtin_popcount(a) + b)                              \
    X(v_mbcnt_lo_u32_b32, "i:ii", 0, u32, u32, __builtin_popcountll(a &low_bits(lane)) + b)        \
    X(v_mbcnt_hi_u32_b32, "i:ii", 0, u32, u32, __builtin_popcountll(a &low_bits(lane) >> 32) + b)  \
    X(v_add_u16, "w:ww", SATURATES, u32, u32, a + b)                                               \
    X(v_sub_u16, "w:ww", SATURATES, u32, u32, a - b)                                               \
    X(v_subrev_u16, "w:ww", SATURATES, u32, u32, b - a)                                            \
    X(v_lshlrev_b16, "w:ww", 0, u32, u32, b << (a & 15))                                           \
    X(v_lshrrev_b16, "w:ww", 0, u32, u32, b >> (a & 15))                                           \
    X(v_ashrrev_i16, "s:ss", 0, i32, u32, b >> (a & 15))                                           \
    ALIAS(v_add_i16, "s:ss", SATURATES | KEEPS_OTHER_HALF, v_add_u16)                              \
    ALIAS(v_sub_i16, "s:ss", SATURATES | KEEPS_OTHER_HALF, v_sub_u16)                              \
    ALIAS(v_mul_lo_u16, "w:ww", 0, v_mul_lo_u32)                                                   \
    ALIAS(v_mad_legacy_u16, "w:www", 0, v_mad_u32_u24)                                             \
    ALIAS(v_mad_legacy_i16, "s:sss", 0, v_mad_i32_i24)                                             \
    ALIAS(v_mad_u16, "w:www", KEEPS_OTHER_HALF, v_mad_u32_u24)                                     \
    ALIAS(v_mad_i16, "s:sss", KEEPS_OTHER_HALF, v_mad_i32_i24)                                     \
    ALIAS(v_mad_u32_u16, "i:wwi", 0, v_mad_u32_u24)                                                \
    ALIAS(v_mad_i32_i16, "i:ssi", 0, v_mad_i32_i24)                                                \
    ALIAS(v_pk_add_u16, "w:ww", PACKED | SATURATES, v_add_u16)                                     \
    ALIAS(v_pk_sub_u16, "w:ww", PACKED | SATURATES, v_sub_u16)                                     \
    ALIAS(v_pk_add_i16, "s:ss", PACKED | SATURATES, v_add_u16)                                     \
    ALIAS(v_pk_sub_i16, "s:ss", PACKED | SATURATES, v_sub_u16)                                     \
    ALIAS(v_pk_mul_lo_u16, "w:ww", PACKED, v_mul_lo_u32)                                           \
    ALIAS(v_pk_mad_u16, "w:www", PACKED, v_mad_u32_u24)                                            \
    ALIAS(v_pk_lshlrev_b16, "w:ww", PACKED, v_lshlrev_b16)                                         \
    ALIAS(v_pk_lshrrev_b16, "w:ww", PACKED, v_lshrrev_b16)                                         \
    ALIAS(v_pk_ashrrev_i16, "s:ss", PACKED, v_ashrrev_i16)                                         \
    X(v_pk_mov_b32, "q:qq", 0, u64, u64,                                                           \
      (call->in->op_sel & 1 ? a >> 32 : a & UINT32_MAX) | (call->in->op_sel & 2 ? b >> 32 : b)     \
                                                              << 32)

INTEGER_OPERATIONS(DEFINE_VALUE, DEFINE_FLAGGED, DEFINE_ALIAS)

static const opcode opcodes[] = {INTEGER_OPERATIONS(LANEWISE_ENTRY, LANEWISE_ENTRY, ALIAS_ENTRY)};
DEFINE_OPCODE_TABLE(vector_integer_table, SIM_CLASS_VALU, opcodes);
