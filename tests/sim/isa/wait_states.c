/* The wait states that gfx942 leaves to software, on every path through a kernel. The rules are
 * those of the MI300 manual's sections 4.5, 7.2 and 7.5, in the form that LLVM applies them. */
#include "isa/decode.h"

#include <inttypes.h>
#include <stdio.h>

enum { CYCLES_PER_PASS = 4, LONGEST_ALU_RULE = 5 };

typedef struct {
    int states;
    const char *name;
} rule;

static bool is_named(const instruction *in, const char *prefix)
{
    return strncmp(in->op->name, prefix, strlen(prefix)) == 0;
}

static bool is_transcendental(const instruction *in)
{
    return is_named(in, "v_rcp") || is_named(in, "v_rsq") || is_named(in, "v_sqrt") ||
           is_named(in, "v_exp") || is_named(in, "v_log");
}

static bool is_wide_store(const instruction *in)
{
    return in->class == SIM_CLASS_VMEM && in->result_count == 0 && in->op->size > 8;
}

/* Whether any of touched[begin, end) lies in [low, high). */
static bool touches(const instruction *in, int begin, int end, int low, int high)
{
    for (int i = begin; i < end; i++) {
        if (in->touched[i] >= low && in->touched[i] < high) {
            return true;
        }
    }
    return false;
}

static bool writes(const instruction *in, const operand *target)
{
    return touches(in, 0, in->written_count, target->reg, target->reg + target->count);
}

/* Whether `second` reads a register in [low, high) that `first` writes. */
static bool feeds(const instruction *first, const instruction *second, int low, int high)
{
    for (int i = 0; i < first->written_count; i++) {
        int reg = first->touched[i];
        if (reg >= low && reg < high &&
            touches(second, second->written_count, second->touched_count, reg, reg + 1)) {
            return true;
        }
    }
    return false;
}

static rule strictest(const rule *rules, size_t count)
{
    rule found = {0};
    for (size_t i = 0; i < count; i++) {
        found = rules[i].states > found.states ? rules[i] : found;
    }
    return found;
}

/* A bit for each register of the first's result that the other operand names too. */
static uint32_t shared_rows(const instruction *first, const operand *other)
{
    uint32_t rows = 0;
    for (int i = 0; i < first->result[0].count; i++) {
        int reg = first->result[0].reg + i;
        rows |= (uint32_t)(reg >= other->reg && reg < other->reg + other->count) << i;
    }
    return rows;
}

/* MFMAs finish in order, so as a C, rows that a later one has `replaced` are that one's concern. */
static rule after_mfma(const instruction *first, const instruction *second, uint32_t replaced)
{
    int passes = first->op->size / CYCLES_PER_PASS;
    /* Those with f32 inputs run on the vector unit, a state sooner. */
    bool on_matrix_core = strcmp(strrchr(first->op->name, '_'), "_f32") != 0;
    int result = passes + 2 + on_matrix_core;
    if (second->class == SIM_CLASS_MFMA) {
        bool chained = first->op == second->op && first->result[0].reg == second->source[2].reg;
        const rule rules[] = {
            {result * (writes(first, &second->source[0]) || writes(first, &second->source[1])),
             "an MFMA's result as A or B"},
            {(result - 2) * (shared_rows(first, &second->source[2]) & ~replaced && !chained),
             "an MFMA's result as part of another's C"},
        };
        return strictest(rules, COUNT_OF(rules));
    }
    const rule rules[] = {
        {result * feeds(first, second, REG_V0, REGISTER_COUNT), "reading an MFMA's result"},
        {result * writes(second, &first->result[0]), "overwriting an MFMA's result"},
        {(passes - 1) * (on_matrix_core && writes(second, &first->source[2])),
         "overwriting an MFMA's C"},
    };
    return strictest(rules, COUNT_OF(rules));
}

static rule after_vector_alu(const instruction *first, const instruction *second)
{
    bool mfma = second->class == SIM_CLASS_MFMA;
    bool alu = second->class == SIM_CLASS_VALU;
    bool vector = feeds(first, second, REG_V0, REGISTER_COUNT);
    bool scalar = feeds(first, second, 0, REG_SCC);
    bool exec = touches(first, 0, first->written_count, REG_EXEC, REG_EXEC + 2);
    bool selects_lane = is_named(second, "v_readlane") || is_named(second, "v_writelane");
    bool crosses = selects_lane || is_named(second, "v_readfirstlane");
    bool same_result = alu && writes(second, &first->result[0]);
    const field *part = &first->result[0].part;
    bool partial = first->op->flags & KEEPS_OTHER_HALF ? first->op_sel >> first->source_count & 1
                                                       : part->width != 0;
    const rule rules[] = {
        {2 * (mfma && vector), "a vector result in an MFMA"},
        {4 * ((mfma || crosses) && exec), "a new EXEC in an MFMA or a lane access"},
        {5 * (second->class == SIM_CLASS_VMEM && scalar), "a vector unit's SGPR in an address"},
        {2 * (alu && scalar), "a vector unit's SGPR as an operand"},
        {4 * (selects_lane && writes(first, &second->source[1])), "a vector unit's SGPR as a lane"},
        {4 * (is_named(second, "v_div_fmas") && feeds(first, second, REG_VCC, REG_VCC + 2)),
         "a new VCC in v_div_fmas"},
        {crosses && vector, "reading a lane of a vector result"},
        {2 * (second->dpp.enabled && vector), "a vector result in DPP"},
        {5 * (second->dpp.enabled && exec), "a new EXEC in DPP"},
        {is_transcendental(first) && alu && !is_transcendental(second) && vector,
         "a transcendental result"},
        {partial && alu && (vector || same_result), "a result in part of a register"},
        {is_named(first, "v_cvt_pk_fp8") && is_named(second, "v_cvt_pk_fp8") && same_result,
         "converting to both halves of a register"},
    };
    return strictest(rules, COUNT_OF(rules));
}

static rule rule_between(const instruction *first, const instruction *second, uint32_t replaced)
{
    if (first->class == SIM_CLASS_MFMA) {
        return after_mfma(first, second, replaced);
    }
    if (first->class == SIM_CLASS_VALU) {
        return after_vector_alu(first, second);
    }
    if (is_wide_store(first)) {
        /* A buffer store with its offset in a register reads its data at once. */
        bool buffer = first->op->flags & USES_DESCRIPTOR;
        bool exposed = !buffer || first->source[3].kind != OPERAND_SCALAR;
        bool alu = second->class == SIM_CLASS_VALU || second->class == SIM_CLASS_MFMA;
        return (rule){2 * (exposed && alu && writes(second, &first->source[buffer ? 0 : 1])),
                      "overwriting the data of a wide store"};
    }
    return (rule){second->to_lds && feeds(first, second, REG_M0, REG_M0 + 1),
                  "a new M0 in a load to the LDS"};
}

/* Checks `first` against what can follow `last`, with `passed` states between them already. */
static bool follow(const instruction *first, const instruction *last, int passed, uint32_t replaced,
                   char *message, size_t size)
{
    int reach =
        first->class == SIM_CLASS_MFMA ? first->op->size / CYCLES_PER_PASS + 3 : LONGEST_ALU_RULE;
    bool falls_through = !is_named(last, "s_endpgm") && !is_named(last, "s_branch");
    const instruction *successors[] = {falls_through ? last + 1 : NULL, last->target};
    for (size_t i = 0; i < COUNT_OF(successors) && passed < reach; i++) {
        const instruction *next = successors[i];
        if (!next || !next->op) {
            continue;
        }
        rule needed = rule_between(first, next, replaced);
        if (passed < needed.states) {
            snprintf(message, size,
                     "%s needs %d wait states and has %d:\n  0x%" PRIx64 " `%s`\n  0x%" PRIx64
                     " `%s`",
                     needed.name, needed.states, passed, first->address, first->text, next->address,
                     next->text);
            return false;
        }
        int own = is_named(next, "s_nop") ? (int)(next->word & 15) + 1 : 1;
        uint32_t rows = next->class == SIM_CLASS_MFMA ? shared_rows(first, &next->result[0]) : 0;
        if (!follow(first, next, passed + own, replaced | rows, message, size)) {
            return false;
        }
    }
    return true;
}

bool check_wait_states(const program *code, char *message, size_t size)
{
    for (const instruction *in = code->instructions; in < code->instructions + code->count; in++) {
        if (in->op && !follow(in, in, 0, 0, message, size)) {
            return false;
        }
    }
    return true;
}
