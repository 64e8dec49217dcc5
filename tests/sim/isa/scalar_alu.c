/* Scalar arithmetic. Sources a and b and the result d are held in 64 bits; 32-bit ones have a zero
 * top half. */
#include "isa/bit_math.h"

#define BOTH_SCC (READS_SCC | WRITES_SCC)
#define SAVES_EXEC (WRITES_SCC | WRITES_EXEC)

/* SOPK's 16-bit constant. */
#define K ((int16_t)in->word)

#define LOGIC(X, name, expression)                                                                 \
    X(s_##name##_b32, "i:ii", WRITES_SCC, (uint32_t)(expression), d != 0)                          \
    X(s_##name##_b64, "q:qq", WRITES_SCC, expression, d != 0)

#define COMPARISON(X, name, relation)                                                              \
    X(s_cmp_##name##_i32, ":ii", WRITES_SCC, 0, (int32_t)a relation(int32_t) b)                    \
    X(s_cmp_##name##_u32, ":ii", WRITES_SCC, 0, a relation b)                                      \
    X(s_cmpk_##name##_i32, ":ii", WRITES_SCC, 0, (int32_t)a relation K)                            \
    X(s_cmpk_##name##_u32, ":ii", WRITES_SCC, 0, a relation(uint16_t) K)

/* name, signature, flags, result, SCC */
#define SCALAR_OPERATIONS(X)                                                                       \
    X(s_mov_b32, "i:i", 0, a, 0)                                                                   \
    X(s_mov_b64, "q:q", 0, a, 0)                                                                   \
    X(s_movk_i32, "i:i", 0, K, 0)                                                                  \
    X(s_cmov_b32, "i:i", READS_SCC | ACCUMULATES, scc ? a : b, 0)                                  \
    X(s_cmov_b64, "q:q", READS_SCC | ACCUMULATES, scc ? a : b, 0)                                  \
    X(s_cmovk_i32, "i:i", READS_SCC | ACCUMULATES, scc ? (uint32_t)K : b, 0)                       \
    X(s_cselect_b32, "i:ii", READS_SCC, scc ? a : b, 0)                                            \
    X(s_cselect_b64, "q:qq", READS_SCC, scc ? a : b, 0)                                            \
    X(s_getpc_b64, "q:", 0, in->next_address, 0)                                                   \
    X(s_add_u32, "i:ii", WRITES_SCC, a + b, d >> 32)                                               \
    X(s_addc_u32, "i:ii", BOTH_SCC, a + b + scc, d >> 32)                                          \
    X(s_sub_u32, "i:ii", WRITES_SCC, a - b, d >> 32)                                               \
    X(s_subb_u32, "i:ii", BOTH_SCC, a - b - scc, d >> 32)                                          \
    X(s_add_i32, "i:ii", WRITES_SCC, signed32(a) + signed32(b), signed32(d) != (int64_t)d)         \
    X(s_sub_i32, "i:ii", WRITES_SCC, signed32(a) - signed32(b), signed32(d) != (int64_t)d)         \
    X(s_addk_i32, "i:i", WRITES_SCC | ACCUMULATES, signed32(b) + K, signed32(d) != (int64_t)d)     \
    X(s_lshl1_add_u32, "i:ii", WRITES_SCC, (a << 1) + b, d >> 32)                                  \
    X(s_lshl2_add_u32, "i:ii", WRITES_SCC, (a << 2) + b, d >> 32)                                  \
    X(s_lshl3_add_u32, "i:ii", WRITES_SCC, (a << 3) + b, d >> 32)                                  \
    X(s_lshl4_add_u32, "i:ii", WRITES_SCC, (a << 4) + b, d >> 32)                                  \
    X(s_mul_i32, "i:ii", 0, (a * b), 0)                                                            \
    X(s_mulk_i32, "i:i", ACCUMULATES, signed32(b) * K, 0)                                          \
    X(s_mul_hi_u32, "i:ii", 0, (a * b) >> 32, 0)                                                   \
    X(s_mul_hi_i32, "i:ii", 0, (signed32(a) * signed32(b)) >> 32, 0)                               \
    X(s_min_i32, "i:ii", WRITES_SCC, LESSER(signed32(a), signed32(b)), signed32(a) < signed32(b))  \
    X(s_max_i32, "i:ii", WRITES_SCC, GREATER(signed32(a), signed32(b)), signed32(a) > signed32(b)) \
    X(s_min_u32, "i:ii", WRITES_SCC, LESSER(a, b), a < b)                                          \
    X(s_max_u32, "i:ii", WRITES_SCC, GREATER(a, b), a > b)                                         \
    X(s_abs_i32, "i:i", WRITES_SCC, llabs(signed32(a)), d != 0)                                    \
    X(s_absdiff_i32, "i:ii", WRITES_SCC, llabs(signed32(a - b)), d != 0)                           \
    X(s_not_b32, "i:i", WRITES_SCC, (uint32_t)~a, d != 0)                                          \
    X(s_not_b64, "q:q", WRITES_SCC, ~a, d != 0)                                                    \
    LOGIC(X, and, (a & b))                                                                         \
    LOGIC(X, or, a | b)                                                                            \
    LOGIC(X, xor, a ^ b)                                                                           \
    LOGIC(X, andn2, (a & ~b))                                                                      \
    LOGIC(X, orn2, a | ~b)                                                                         \
    LOGIC(X, nand, ~(a & b))                                                                       \
    LOGIC(X, nor, ~(a | b))                                                                        \
    LOGIC(X, xnor, ~(a ^ b))                                                                       \
    X(s_lshl_b32, "i:ii", WRITES_SCC, (uint32_t)(a << (b & 31)), d != 0)                           \
    X(s_lshl_b64, "q:qi", WRITES_SCC, a << (b & 63), d != 0)                                       \
    X(s_lshr_b32, "i:ii", WRITES_SCC, a >> (b & 31), d != 0)                                       \
    X(s_lshr_b64, "q:qi", WRITES_SCC, a >> (b & 63), d != 0)                                       \
    X(s_ashr_i32, "i:ii", WRITES_SCC, signed32(a) >> (b & 31), d != 0)                             \
    X(s_ashr_i64, "q:qi", WRITES_SCC, (int64_t)a >> (b & 63), d != 0)                              \
    X(s_bfm_b32, "i:ii", 0, low_bits(a & 31) << (b & 31), 0)                                       \
    X(s_bfm_b64, "q:ii", 0, low_bits(a & 63) << (b & 63), 0)                                       \
    X(s_bfe_u32, "i:ii", WRITES_SCC, a >> (b & 31) & low_bits(b >> 16 & 127), d != 0)              \
    X(s_bfe_u64, "q:qi", WRITES_SCC, a >> (b & 63) & low_bits(b >> 16 & 127), d != 0)              \
    X(s_bfe_i32, "i:ii", WRITES_SCC, sign_extend(signed32(a) >> (b & 31), b >> 16 & 127), d != 0)  \
    X(s_bfe_i64, "q:qi", WRITES_SCC, sign_extend((int64_t)a >> (b & 63), b >> 16 & 127), d != 0)   \
    X(s_sext_i32_i8, "i:i", 0, sign_extend(a, 8), 0)                                               \
    X(s_sext_i32_i16, "i:i", 0, sign_extend(a, 16), 0)                                             \
    X(s_pack_ll_b32_b16, "i:ii", 0, (a & 0xFFFF) | b << 16, 0)                                     \
    X(s_pack_lh_b32_b16, "i:ii", 0, (a & 0xFFFF) | (b & 0xFFFF0000), 0)                            \
    X(s_pack_hh_b32_b16, "i:ii", 0, a >> 16 | (b & 0xFFFF0000), 0)                                 \
    X(s_brev_b32, "i:i", 0, reverse_bits(a) >> 32, 0)                                              \
    X(s_brev_b64, "q:q", 0, reverse_bits(a), 0)                                                    \
    X(s_bcnt1_i32_b32, "i:i", WRITES_SCC, __builtin_popcountll(a), d != 0)                         \
    X(s_bcnt1_i32_b64, "i:q", WRITES_SCC, __builtin_popcountll(a), d != 0)                         \
    X(s_ff1_i32_b32, "i:i", 0, trailing_zeros(a), 0)                                               \
    X(s_ff1_i32_b64, "i:q", 0, trailing_zeros(a), 0)                                               \
    X(s_flbit_i32_b32, "i:i", 0, leading_zeros(a << 32), 0)                                        \
    X(s_flbit_i32_b64, "i:q", 0, leading_zeros(a), 0)                                              \
    X(s_flbit_i32, "i:i", 0, leading_sign_bits((uint32_t)a), 0)                                    \
    X(s_bitset0_b32, "i:i", ACCUMULATES, b & ~(1ULL << (a & 31)), 0)                               \
    X(s_bitset1_b32, "i:i", ACCUMULATES, b | 1ULL << (a & 31), 0)                                  \
    X(s_bitset0_b64, "q:i", ACCUMULATES, b & ~(1ULL << (a & 63)), 0)                               \
    X(s_bitset1_b64, "q:i", ACCUMULATES, b | 1ULL << (a & 63), 0)                                  \
    X(s_bitcmp0_b32, ":ii", WRITES_SCC, 0, !(a >> (b & 31) & 1))                                   \
    X(s_bitcmp1_b32, ":ii", WRITES_SCC, 0, a >> (b & 31) & 1)                                      \
    X(s_bitcmp0_b64, ":qi", WRITES_SCC, 0, !(a >> (b & 63) & 1))                                   \
    X(s_bitcmp1_b64, ":qi", WRITES_SCC, 0, a >> (b & 63) & 1)                                      \
    COMPARISON(X, eq, ==)                                                                          \
    COMPARISON(X, lg, !=)                                                                          \
    COMPARISON(X, gt, >)                                                                           \
    COMPARISON(X, ge, >=)                                                                          \
    COMPARISON(X, lt, <)                                                                           \
    COMPARISON(X, le, <=)                                                                          \
    X(s_cmp_eq_u64, ":qq", WRITES_SCC, 0, a == b)                                                  \
    X(s_cmp_lg_u64, ":qq", WRITES_SCC, 0, a != b)                                                  \
    X(s_and_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, (a & exec)))                        \
    X(s_or_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, a | exec))                           \
    X(s_xor_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, a ^ exec))                          \
    X(s_andn2_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, (a & ~exec)))                     \
    X(s_orn2_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, a | ~exec))                        \
    X(s_andn1_saveexec_b64, "q:q", SAVES_EXEC, exec, set_exec(r, (~a & exec)))

static uint64_t set_exec(register_file *r, uint64_t mask)
{
    set_scalar_pair(r, REG_EXEC, mask);
    return mask;
}

static void write_result(const instruction *in, register_file *r, uint64_t value)
{
    if (in->result[0].count == 2) {
        set_scalar_pair(r, in->result[0].reg, value);
    } else if (in->result[0].count == 1) {
        r->s[in->result[0].reg] = (uint32_t)value;
    }
}

#define DEFINE(name, signature, flags, result, condition)                                          \
    static void name(const instruction *in, register_file *r)                                      \
    {                                                                                              \
        MAYBE_UNUSED uint64_t a = scalar_value(r, &in->source[0]);                                 \
        MAYBE_UNUSED uint64_t b = scalar_value(r, &in->source[1]);                                 \
        MAYBE_UNUSED uint64_t scc = r->s[REG_SCC];                                                 \
        MAYBE_UNUSED uint64_t exec = exec_mask(r);                                                 \
        uint64_t d = (uint64_t)(result);                                                           \
        write_result(in, r, d);                                                                    \
        if ((flags) & WRITES_SCC) {                                                                \
            r->s[REG_SCC] = (condition) != 0;                                                      \
        }                                                                                          \
    }
SCALAR_OPERATIONS(DEFINE)

#define ENTRY(name, signature, flags, result, condition)                                           \
    {#name, signature, flags, .compute = (name)},
static const opcode opcodes[] = {SCALAR_OPERATIONS(ENTRY)};
DEFINE_OPCODE_TABLE(scalar_alu_table, SIM_CLASS_SALU, opcodes);
