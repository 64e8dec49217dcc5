/* What s_waitcnt counts. */
#include "machine/lds.h"
#include "machine/scope.h"

static void retire_oldest(wave *w, queue_kind kind)
{
    wait_queue *queue = &w->queues[kind];
    const pending *entry = &queue->entries[queue->retired++ % QUEUE_CAPACITY];
    instruction *in = entry->in;
    for (int i = 0; i < in->written_count; i++) {
        w->state[in->touched[i]] -= 1U << 8 * kind;
    }
    if (kind != QUEUE_VMEM) {
        return;
    }
    scope_complete(w, entry);
    if (in->to_lds) {
        lds_arrive(w, &entry->lds);
    }
    if (in->result_count || in->to_lds) {
        sim_load_lead *lead = &in->tally.lead;
        uint64_t mfmas = w->mfmas - entry->mfmas_before;
        lead->min_mfmas = lead->loads++ && lead->min_mfmas < mfmas ? lead->min_mfmas : mfmas;
        lead->total_mfmas += mfmas;
    }
}

void retire(wave *w, queue_kind kind, uint64_t remaining)
{
    while (w->queues[kind].issued - w->queues[kind].retired > remaining) {
        retire_oldest(w, kind);
    }
}

pending *issue(wave *w, instruction *in, queue_kind kind)
{
    retire(w, kind, QUEUE_CAPACITY - 1); /* a wave stalls while its counter is full */
    wait_queue *queue = &w->queues[kind];
    pending *entry = &queue->entries[queue->issued++ % QUEUE_CAPACITY];
    entry->in = in;
    entry->issued = now(w);
    entry->mfmas_before = w->mfmas;
    entry->first_store = entry->end_store = 0;
    entry->lds.parts = 0;
    for (int i = 0; i < in->written_count; i++) {
        w->state[in->touched[i]] += 1U << 8 * kind;
    }
    return entry;
}
