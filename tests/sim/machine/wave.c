/* The instruction loop, and the checks on registers. */
#include "machine/wave.h"

#include <inttypes.h>
#include <stdio.h>

static const char *register_name(int reg)
{
    static char name[16];
    if (reg >= REG_VCC && reg < REG_V0) {
        return reg == REG_SCC ? "scc" : reg >= REG_EXEC ? "exec" : reg == REG_M0 ? "m0" : "vcc";
    }
    snprintf(name, sizeof name, "%c%d", "sva"[reg / REG_V0], reg % REG_V0);
    return name;
}

static void fill_with_junk(wave *w, int reg)
{
    if (reg < REG_V0) {
        w->registers.s[reg] = reg == REG_SCC ? 1 : junk((uint64_t)reg);
        w->twin.s[reg] = reg == REG_SCC ? 0 : ~junk((uint64_t)reg);
    } else {
        FOR_LANES(lane)
        {
            w->registers.v[reg - REG_V0].u[lane] = junk((uint64_t)lane);
            w->twin.v[reg - REG_V0].u[lane] = ~junk((uint64_t)lane);
        }
    }
    w->state[reg] = STATE_UNDEFINED;
}

static void update_twin(wave *w, int reg)
{
    if (w->state[reg] & STATE_UNDEFINED) {
        return;
    }
    if (reg < REG_V0) {
        w->twin.s[reg] = w->registers.s[reg];
    } else {
        w->twin.v[reg - REG_V0] = w->registers.v[reg - REG_V0];
    }
}

static void compare_with_twin(wave *w, int reg)
{
    bool differs = reg < REG_V0 ? w->twin.s[reg] != w->registers.s[reg]
                                : memcmp(w->twin.v[reg - REG_V0].u, w->registers.v[reg - REG_V0].u,
                                         sizeof w->twin.v->u) != 0;
    w->state[reg] = (w->state[reg] & STATE_PENDING) | (differs ? STATE_UNDEFINED : 0);
}

/* Loads of one queue return in order, scalar ones apart, so one may overwrite another. */
static uint32_t harmless_overwrites(const instruction *in)
{
    return in->class == SIM_CLASS_VMEM  ? 0xFFU << 8 * QUEUE_VMEM
           : in->class == SIM_CLASS_LDS ? 0xFFU << 8 * QUEUE_LDS
                                        : 0;
}

static void prepare_registers(wave *w, const instruction *in)
{
    for (int i = 0; i < in->touched_count; i++) {
        int reg = in->touched[i];
        bool written = i < in->written_count;
        uint32_t loads = w->state[reg] & STATE_PENDING & ~(written ? harmless_overwrites(in) : 0);
        if (loads) {
            raise_fault(w, SIM_FAULT_WAIT, "%s is %s before the s_waitcnt %s for its load",
                        register_name(reg), written ? "overwritten" : "read",
                        loads & 0xFF ? "vmcnt" : "lgkmcnt");
        }
        if (w->state[reg] & STATE_FRESH) {
            fill_with_junk(w, reg);
        }
    }
}

static void compute_twice(wave *w, const instruction *in)
{
    update_twin(w, REG_EXEC);
    update_twin(w, REG_EXEC + 1);
    update_twin(w, REG_MODE);
    for (int i = 0; i < in->touched_count; i++) {
        update_twin(w, in->touched[i]);
    }
    in->op->compute(in, &w->twin);
    in->op->compute(in, &w->registers);
    for (int i = 0; i < in->written_count; i++) {
        compare_with_twin(w, in->touched[i]);
    }
    require_defined(w, &(operand){OPERAND_SCALAR, .reg = REG_EXEC, .count = 2}, "the lane mask");
}

static void step(wave *w, instruction *in)
{
    uint32_t state = 0;
    for (int i = 0; i < in->touched_count; i++) {
        state |= w->state[in->touched[i]];
    }
    if (state) {
        prepare_registers(w, in);
    }
    if (in->op->perform) {
        in->op->perform(w, in);
        return;
    }
    if (state) {
        compute_twice(w, in);
    } else {
        in->op->compute(in, &w->registers);
    }
    if (in->class == SIM_CLASS_MFMA) {
        w->mfmas++;
        restart_epilogue(w);
    }
    if (in->class == SIM_CLASS_LDS) { /* a permute, which moves a dword for each lane */
        issue(w, in, QUEUE_LDS);
        in->tally.lds_cycles += 2;
    }
}

void run_wave(wave *w)
{
    uint64_t limit = w->group->settings->max_wave_instructions;
    while (w->status == WAVE_RUNNING) {
        instruction *in = w->next;
        if (!in || !in->op) {
            raise_fault(w, SIM_FAULT_BOUNDS, "execution leaves the kernel's code");
        }
        w->current = in;
        w->next = in + 1;
        if (++w->clock > limit) {
            raise_fault(w, SIM_FAULT_HANG,
                        "still running after %" PRIu64 " instructions: an endless loop, or a wait "
                        "for a workgroup that need not be resident",
                        limit);
        }
        in->tally.executions++;
        step(w, in);
    }
}

const lanes *twin_row(const wave *w, const operand *vector, int row)
{
    int reg = vector->reg + row;
    return &(w->state[reg] & STATE_UNDEFINED ? &w->twin : &w->registers)->v[reg - REG_V0];
}

void require_defined(const wave *w, const operand *source, const char *use)
{
    for (int reg = source->reg; reg < source->reg + source->count; reg++) {
        if (!(w->state[reg] & (STATE_UNDEFINED | STATE_FRESH))) {
            continue;
        }
        if (reg < REG_V0) {
            raise_fault(w, SIM_FAULT_UNINITIALIZED, "%s in %s depends on uninitialised data", use,
                        register_name(reg));
        }
        FOR_ACTIVE_LANES(lane, exec_mask(&w->registers))
        {
            if (w->twin.v[reg - REG_V0].u[lane] != w->registers.v[reg - REG_V0].u[lane]) {
                raise_fault(w, SIM_FAULT_UNINITIALIZED,
                            "%s in %s, lane %d, depends on uninitialised data", use,
                            register_name(reg), (int)lane);
            }
        }
    }
}

void deliver_row(wave *w, int reg, const lanes *row, const lanes *twin)
{
    uint64_t exec = exec_mask(&w->registers);
    bool both = twin || w->state[reg] & STATE_UNDEFINED;
    if (both) {
        update_twin(w, reg);
        merge_lanes(&w->twin.v[reg - REG_V0], twin ? twin : row, exec);
    }
    merge_lanes(&w->registers.v[reg - REG_V0], row, exec);
    if (both) {
        compare_with_twin(w, reg);
    }
}

void deliver_scalar(wave *w, int reg, uint32_t value, uint32_t twin)
{
    w->registers.s[reg] = value;
    w->twin.s[reg] = twin;
    compare_with_twin(w, reg);
}
