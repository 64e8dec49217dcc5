/* Turns the tallies of single instructions into a launch's counters. */
#include "machine/dispatch.h"

static void add_lead(sim_load_lead *sum, const sim_load_lead *lead)
{
    if (lead->loads && (!sum->loads || lead->min_mfmas < sum->min_mfmas)) {
        sum->min_mfmas = lead->min_mfmas;
    }
    sum->loads += lead->loads;
    sum->total_mfmas += lead->total_mfmas;
}

static void add_instruction(sim_counts *sum, const instruction *in)
{
    const tally *t = &in->tally;
    sum->instructions[in->class] += t->executions;
    if (in->op->flags & PACKED && in->result[0].type == TYPE_F32) {
        sum->packed_f32_instructions += t->executions;
    }
    if (in->class == SIM_CLASS_CONTROL && strcmp(in->op->name, "s_barrier") == 0) {
        sum->barriers += t->executions;
    }
    if (in->class == SIM_CLASS_MFMA) {
        sum->mfma_cycles += t->executions * (uint64_t)in->op->size;
    }
    if (in->class == SIM_CLASS_VMEM && t->bytes_stored && in->op->size < 16) {
        sum->narrow_stores += t->executions;
    }
    sum->lds_cycles += t->lds_cycles;
    sum->lds_conflict_cycles += t->lds_conflict_cycles;
    sum->lds_bytes += t->lds_bytes;
    sum->bytes_loaded += t->bytes_loaded;
    sum->bytes_stored += t->bytes_stored;
    add_lead(in->op->size == 16 ? &sum->wide_loads : &sum->narrow_loads, &t->lead);
}

static sim_counts sum_range(const instruction *first, const instruction *end)
{
    sim_counts sum = {0};
    for (const instruction *in = first; in < end; in++) {
        if (in->tally.executions) {
            add_instruction(&sum, in);
        }
    }
    return sum;
}

static uint64_t work(const sim_counts *counts, bool mfma_only)
{
    uint64_t sum = 0;
    for (int i = 0; i < SIM_CLASS_COUNT; i++) {
        sum += !mfma_only || i == SIM_CLASS_MFMA ? counts->instructions[i] : 0;
    }
    return sum;
}

/* A loop runs from the target of a backward branch that was taken to that branch. Scanning by the
 * branch meets inner loops first, and a later loop wins only with more work than twice the best so
 * far if it encloses it, or than the best if it does not. */
void summarize_tallies(const program *code, sim_report *report)
{
    if (!code->instructions) {
        return;
    }
    const instruction *end = code->instructions + code->count;
    report->total = sum_range(code->instructions, end);
    bool mfma_only = report->total.instructions[SIM_CLASS_MFMA] > 0;
    const instruction *best_start = NULL;
    uint64_t best_work = 0;
    for (const instruction *in = code->instructions; in < end; in++) {
        if (!in->tally.branches_taken || !in->target || in->target > in) {
            continue;
        }
        sim_counts loop = sum_range(in->target, in + 1);
        uint64_t loop_work = work(&loop, mfma_only);
        bool encloses = best_start && in->target < best_start;
        if (loop_work > (encloses ? 2 * best_work : best_work)) {
            best_start = in->target;
            best_work = loop_work;
            report->hot_loop = loop;
            report->hot_loop_iterations = in->target->tally.executions;
        }
    }
}
