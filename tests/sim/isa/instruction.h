/* A decoded gfx942 instruction, the registers it works on, and the tables that give it meaning. */
#ifndef SIM_ISA_INSTRUCTION_H
#define SIM_ISA_INSTRUCTION_H

#include "sim_control.h"

#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define ALL_LANES UINT64_MAX
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name to declare. */
/* A loop over a wave whose iterations are independent, so that it compiles to vector code. */
#define FOR_LANES(lane) _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)
#define FOR_ACTIVE_LANES(lane, mask)                                                               \
    for (uint64_t rest_ = (mask), lane; rest_ && (lane = __builtin_ctzll(rest_), true);            \
         rest_ &= rest_ - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Scalar and vector registers share one numbering, which extends the hardware's. */
enum {
    LANES = 64,
    REG_VCC = 106,
    REG_M0 = 124,
    REG_EXEC = 126,
    REG_SCC = 128,
    REG_MODE = 129,
    REG_V0 = 256,
    REG_A0 = 512,
    REGISTER_COUNT = 768,
    MODE_FP16_OVERFLOW = 1 << 23,
};

typedef union {
    _Alignas(32) uint32_t u[LANES];
    float f[LANES];
} lanes;

typedef struct {
    uint32_t s[REG_V0];
    lanes v[REGISTER_COUNT - REG_V0 + 1]; /* 64-bit operations read a row past 32-bit operands */
} register_file;

typedef enum { OPERAND_OFF, OPERAND_SCALAR, OPERAND_VECTOR, OPERAND_CONSTANT } operand_kind;

/* The types, as an opcode's signature spells them. */
enum {
    TYPE_B32 = 'i',
    TYPE_B64 = 'q',
    TYPE_U16 = 'w',
    TYPE_I16 = 's',
    TYPE_F16 = 'h',
    TYPE_F32 = 'f',
    TYPE_F64 = 'd',
    TYPE_MASK = 'm', /* a bit for each lane */
};

/* A bit field of a register; a width of 0 is all of it. */
typedef struct {
    uint8_t shift, width;
} field;

typedef struct {
    operand_kind kind;
    char type;
    bool negate, absolute, sign_extend;
    field part;
    uint16_t reg, count;
    uint64_t value;
} operand;

typedef enum { UNUSED_PAD, UNUSED_SIGN_EXTEND, UNUSED_PRESERVE } unused_bits;

typedef struct {
    bool enabled, zero_if_invalid;
    uint64_t write_mask;
    int8_t source[LANES]; /* -1 where there is none */
} dpp_control;

/* What one instruction did in the current launch. */
typedef struct {
    uint64_t executions, branches_taken;
    uint64_t lds_cycles, lds_conflict_cycles, lds_bytes, bytes_loaded, bytes_stored;
    sim_load_lead lead;
} tally;

typedef struct opcode opcode;
typedef struct wave wave;

enum { MAX_OPERANDS = 6, MAX_TOUCHED = 48 };

typedef struct instruction {
    const opcode *op;
    sim_class class;
    uint8_t written_count, touched_count;
    uint16_t touched[MAX_TOUCHED]; /* every register it uses; those it writes come first */
    uint8_t result_count, source_count;
    operand result[2], source[MAX_OPERANDS];

    int32_t offset, offset0, offset1;
    bool offen, sc0, sc1, to_lds, clamp;
    uint8_t op_sel, op_sel_hi, neg_lo, neg_hi; /* a bit for each source */
    float output_scale;
    unused_bits unused;
    dpp_control dpp;

    uint32_t word; /* the first of its encoding */
    uint64_t address, next_address;
    struct instruction *target; /* of a branch */
    tally tally;
    char text[160];
} instruction;

/* The operands of a vector ALU operation, after modifiers and widening to 32 or 64 bits. */
typedef struct {
    const lanes *source[3];
    lanes *result;
    uint64_t mask_in, mask_out;
    const instruction *in;
    const register_file *registers;
} lanewise_call;

enum {
    READS_SCC = 1 << 0,
    WRITES_SCC = 1 << 1,
    READS_VCC = 1 << 2, /* without naming it */
    WRITES_EXEC = 1 << 3,
    ACCUMULATES = 1 << 4, /* the result is also the last source */
    PACKED = 1 << 5,
    MIXED_PRECISION = 1 << 6,
    KEEPS_OTHER_HALF = 1 << 7,
    HIGH_HALF = 1 << 8,
    SATURATES = 1 << 9, /* an integer operation that honours `clamp` */
    BRANCHES = 1 << 10,
    ENCODED_OPERANDS = 1 << 11, /* they are read from `word`, not from the text */
    SIGN_EXTENDS = 1 << 12,
    TO_LDS = 1 << 13,
    ATOMIC = 1 << 14,
    USES_DESCRIPTOR = 1 << 15,
};

struct opcode {
    const char *name;
    const char *signature; /* result types, a colon, source types */
    unsigned flags;
    /* Exactly one of these two is set. `compute` depends on registers alone and changes nothing
     * else, so it may be run again to learn whether undefined bits matter. */
    void (*compute)(const instruction *in, register_file *registers);
    void (*perform)(wave *w, instruction *in);
    void (*lanewise)(lanewise_call *call);
    uint32_t (*combine)(uint32_t old, uint32_t value); /* of an atomic */
    int size;   /* bytes for each lane of a memory access; cycles of an MFMA */
    int stride; /* of a DS instruction's two offsets, in bytes */
};

typedef struct {
    sim_class class;
    const opcode *opcodes;
    size_t count;
} opcode_table;

#define DEFINE_OPCODE_TABLE(name, class, opcodes)                                                  \
    const opcode_table name = {class, opcodes, COUNT_OF(opcodes)}

extern const opcode_table scalar_alu_table, vector_integer_table, vector_float_table,
    vector_compare_table, cross_lane_table, lds_permute_table, mfma_table, control_table,
    scalar_memory_table, vector_memory_table, lds_table;

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t scalar_pair(const register_file *registers, int reg)
{
    return registers->s[reg] | (uint64_t)registers->s[reg + 1] << 32;
}

static inline void set_scalar_pair(register_file *registers, int reg, uint64_t value)
{
    registers->s[reg] = (uint32_t)value;
    registers->s[reg + 1] = (uint32_t)(value >> 32);
}

static inline uint64_t exec_mask(const register_file *registers)
{
    return scalar_pair(registers, REG_EXEC);
}

/* The value of a scalar register, a pair or a constant; 0 for `off`. */
static inline uint64_t scalar_value(const register_file *registers, const operand *source)
{
    if (source->kind != OPERAND_SCALAR) {
        return source->value;
    }
    return source->count > 1 ? scalar_pair(registers, source->reg) : registers->s[source->reg];
}

static inline lanes *vector_rows(register_file *registers, const operand *vector)
{
    return &registers->v[vector->reg - REG_V0];
}

static inline void merge_lanes(lanes *to, const lanes *from, uint64_t mask)
{
    if (mask == ALL_LANES) {
        *to = *from;
        return;
    }
    FOR_ACTIVE_LANES(lane, mask)
    {
        to->u[lane] = from->u[lane];
    }
}

#endif
