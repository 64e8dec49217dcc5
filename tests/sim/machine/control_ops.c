/* Branches, waits, barriers and the mode register. */
#include "machine/wave.h"

#include "isa/bit_math.h"

enum { VMCNT_NO_WAIT = 63, LGKMCNT_NO_WAIT = 15, HWREG_MODE = 1 };

static void nothing(wave *w, instruction *in)
{
    (void)w;
    (void)in;
}

static void branch(wave *w, instruction *in)
{
    in->tally.branches_taken++;
    w->next = in->target;
}

static bool is_set(const wave *w, uint16_t reg, uint16_t count)
{
    operand condition = {OPERAND_SCALAR, .reg = reg, .count = count};
    bool set = scalar_value(&w->registers, &condition) != 0;
    bool twin_set = false;
    for (int i = reg; i < reg + count; i++) {
        twin_set |= (w->state[i] & STATE_UNDEFINED ? &w->twin : &w->registers)->s[i] != 0;
    }
    if (set != twin_set) {
        require_defined(w, &condition, "the branch condition");
    }
    return set;
}

#define DEFINE_BRANCH(name, condition)                                                             \
    static void name(wave *w, instruction *in)                                                     \
    {                                                                                              \
        if (condition) {                                                                           \
            branch(w, in);                                                                         \
        }                                                                                          \
    }
DEFINE_BRANCH(if_scc, is_set(w, REG_SCC, 1))
DEFINE_BRANCH(unless_scc, !is_set(w, REG_SCC, 1))
DEFINE_BRANCH(if_vcc, is_set(w, REG_VCC, 2))
DEFINE_BRANCH(unless_vcc, !is_set(w, REG_VCC, 2))
DEFINE_BRANCH(if_exec, is_set(w, REG_EXEC, 2))
DEFINE_BRANCH(unless_exec, !is_set(w, REG_EXEC, 2))

/* Scalar loads return in any order, so only a count of zero says anything about them. */
static void wait_for_counts(wave *w, instruction *in)
{
    uint32_t vmcnt = (in->word & 15) | (in->word >> 14 & 3) << 4;
    uint32_t lgkmcnt = in->word >> 8 & 15;
    if (vmcnt != VMCNT_NO_WAIT) {
        retire(w, QUEUE_VMEM, vmcnt);
    }
    if (lgkmcnt != LGKMCNT_NO_WAIT) {
        retire(w, QUEUE_LDS, lgkmcnt);
    }
    if (lgkmcnt == 0) {
        const wait_queue *scalar = &w->queues[QUEUE_SMEM];
        w->early_scalar_waits += scalar->issued > scalar->retired && !w->queues[QUEUE_VMEM].issued;
        retire(w, QUEUE_SMEM, 0);
    }
}

static void barrier(wave *w, instruction *in)
{
    (void)in;
    w->status = WAVE_AT_BARRIER;
    restart_epilogue(w);
}

static void end_program(wave *w, instruction *in)
{
    (void)in;
    w->status = WAVE_ENDED;
}

static void trap(wave *w, instruction *in)
{
    (void)in;
    raise_fault(w, SIM_FAULT_TRAP, "the kernel traps");
}

static void set_mode(wave *w, instruction *in)
{
    require_defined(w, &in->source[1], "the mode");
    uint32_t shift = in->word >> 6 & 31;
    uint32_t mask = (uint32_t)(low_bits((in->word >> 11 & 31) + 1) << shift);
    uint32_t value = (uint32_t)scalar_value(&w->registers, &in->source[1]) << shift;
    uint32_t changed = (w->registers.s[REG_MODE] ^ value) & mask;
    if ((in->word & 63) != HWREG_MODE || changed & ~(uint32_t)MODE_FP16_OVERFLOW) {
        raise_fault(w, SIM_FAULT_OPCODE, "of the hardware registers, only FP16_OVFL is modelled");
    }
    w->registers.s[REG_MODE] ^= changed;
}

static const opcode opcodes[] = {
    {"s_nop", ":", ENCODED_OPERANDS, .perform = nothing},
    {"s_sleep", ":", ENCODED_OPERANDS, .perform = nothing},
    {"s_setprio", ":", ENCODED_OPERANDS, .perform = nothing},
    {"s_waitcnt", ":", ENCODED_OPERANDS, .perform = wait_for_counts},
    {"s_barrier", ":", .perform = barrier},
    {"s_endpgm", ":", ENCODED_OPERANDS, .perform = end_program},
    {"s_trap", ":", ENCODED_OPERANDS, .perform = trap},
    {"s_setreg_b32", ":ii", .perform = set_mode},
    {"s_setreg_imm32_b32", ":ii", .perform = set_mode},
    {"s_branch", ":", BRANCHES, .perform = branch},
    {"s_cbranch_scc0", ":", BRANCHES | READS_SCC, .perform = unless_scc},
    {"s_cbranch_scc1", ":", BRANCHES | READS_SCC, .perform = if_scc},
    {"s_cbranch_vccz", ":", BRANCHES | READS_VCC, .perform = unless_vcc},
    {"s_cbranch_vccnz", ":", BRANCHES | READS_VCC, .perform = if_vcc},
    {"s_cbranch_execz", ":", BRANCHES, .perform = unless_exec},
    {"s_cbranch_execnz", ":", BRANCHES, .perform = if_exec},
};
DEFINE_OPCODE_TABLE(control_table, SIM_CLASS_CONTROL, opcodes);
