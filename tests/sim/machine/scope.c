#include "machine/scope.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const instruction *in;
    uint64_t workgroup;
    moment issued, completed, visible; /* visible to the whole device */
    uint32_t previous;                 /* the signal that this atomic updated */
    bool is_signal;
} store_event;

/* A wave saw a signal or, if `signal` is 0, invalidated its caches. */
typedef struct {
    moment when;
    uint32_t signal;
} acquisition;

static store_event *stores; /* the first is not used: 0 means no store */
static uint32_t store_count = 1, store_capacity, first_of_workgroup;
static acquisition *acquisitions; /* of the current workgroup */
static uint32_t acquisition_count, acquisition_capacity;
static allocation *stored_blocks;

void scope_begin_workgroup(void)
{
    first_of_workgroup = store_count;
    acquisition_count = 0;
}

void scope_end_launch(void)
{
    for (; stored_blocks; stored_blocks = stored_blocks->next_stored) {
        release_zeroed(stored_blocks->last_store, stored_blocks->size * sizeof(uint32_t));
        stored_blocks->last_store = NULL;
    }
    store_count = 1;
}

static void *require_memory(const wave *w, void *memory)
{
    if (!memory) {
        raise_fault(w, SIM_FAULT_BOUNDS, "the host has no memory to track this launch's stores");
    }
    return memory;
}

static void *with_room(const wave *w, void *array, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count >= *capacity) {
        array = require_memory(w, realloc(array, (2 * (size_t)count + 64) * size));
        *capacity = 2 * count + 64;
    }
    return array;
}

static void acquire(wave *w, uint32_t signal)
{
    for (uint32_t i = 0; signal && i < acquisition_count; i++) {
        if (acquisitions[i].signal == signal && acquisitions[i].when.wave == w->index) {
            return;
        }
    }
    acquisitions =
        with_room(w, acquisitions, acquisition_count, &acquisition_capacity, sizeof *acquisitions);
    acquisitions[acquisition_count++] = (acquisition){now(w), signal};
}

/* For two moments of one workgroup. */
static bool precedes(moment first, moment second)
{
    return first.clock &&
           (first.wave == second.wave ? first.clock < second.clock : first.epoch < second.epoch);
}

static bool announces(uint32_t signal, const store_event *store)
{
    for (; signal; signal = stores[signal].previous) {
        const store_event *event = &stores[signal];
        if (event == store ||
            (event->workgroup == store->workgroup && precedes(store->visible, event->issued))) {
            return true;
        }
    }
    return false;
}

static bool invalidated_since(const wave *w, moment seen)
{
    for (const acquisition *a = acquisitions; a < acquisitions + acquisition_count; a++) {
        if (!a->signal && precedes(seen, a->when) && precedes(a->when, now(w))) {
            return true;
        }
    }
    return false;
}

/* NULL if the access is in order. */
static const char *missing_step(const wave *w, const store_event *store, bool reads_cache)
{
    if (w->current->class == SIM_CLASS_SMEM) {
        return "the scalar cache does not see the stores of its own launch";
    }
    if (store->workgroup == w->group->id) {
        return precedes(store->issued, now(w)) ? NULL : "no barrier lies between the two waves";
    }
    if (!store->visible.clock) {
        return "the store had no sc1 and no buffer_wbl2 sc1 after it, or was not waited for";
    }
    const char *missing = "this wave has seen no signal that was sent after the store's s_waitcnt";
    for (const acquisition *a = acquisitions; a < acquisitions + acquisition_count; a++) {
        if (precedes(a->when, now(w)) && announces(a->signal, store)) {
            if (!reads_cache || invalidated_since(w, a->when)) {
                return NULL;
            }
            missing = "the load has no sc1, and no buffer_inv sc1 follows the signal";
        }
    }
    return missing;
}

static void require_order(const wave *w, uint32_t index, bool reads_cache)
{
    const store_event *store = &stores[index];
    const char *missing = missing_step(w, store, reads_cache);
    if (missing) {
        raise_fault(w, SIM_FAULT_SCOPE,
                    "workgroup %" PRIu64 ", wave %u, wrote these bytes with `%s`, and %s",
                    store->workgroup, store->issued.wave, store->in->text, missing);
    }
}

void scope_load(wave *w, const byte_range *range)
{
    const uint32_t *last = range->block->last_store + range->offset;
    if (*last && range->is_signal && stores[*last].is_signal) {
        acquire(w, *last);
        return;
    }
    for (size_t i = 0; i < range->size; i++) {
        if (last[i] && (i == 0 || last[i] != last[i - 1])) {
            require_order(w, last[i], !w->current->sc1);
        }
    }
}

static uint32_t *last_stores(const wave *w, allocation *block)
{
    if (!block->last_store) {
        block->last_store = require_memory(w, reserve_zeroed(block->size * sizeof(uint32_t)));
        block->next_stored = stored_blocks;
        stored_blocks = block;
    }
    return block->last_store;
}

/* The lanes of a plain store share one event; each lane of an atomic has its own. */
static uint32_t record_store(wave *w, pending *entry, bool is_atomic, bool is_signal)
{
    if (!entry->first_store || is_atomic) {
        stores = with_room(w, stores, store_count, &store_capacity, sizeof *stores);
        stores[store_count] =
            (store_event){entry->in, w->group->id, now(w), .is_signal = is_signal};
        entry->first_store = entry->first_store ? entry->first_store : store_count;
        entry->end_store = ++store_count;
    }
    return entry->end_store - 1;
}

void scope_store(wave *w, pending *entry, const byte_range *range, const uint8_t *bytes)
{
    uint32_t *last = last_stores(w, range->block) + range->offset;
    uint32_t index = record_store(w, entry, !bytes, range->is_signal);
    bool follows_signal = *last && range->is_signal && stores[*last].is_signal;
    if (follows_signal && !bytes) {
        stores[index].previous = *last;
    }
    for (size_t i = 0; i < range->size; i++) {
        /* Waves may race to store the same value. */
        bool same = bytes && last[i] && bytes[i] == range->block->bytes[range->offset + i];
        if (last[i] && !follows_signal && !same && last[i] < entry->first_store) {
            require_order(w, last[i], false);
        }
        last[i] = index;
    }
    if (!bytes && entry->in->result_count) {
        acquire(w, index);
    }
}

/* A write-back covers the wave's own earlier stores, and other waves' once they are complete. */
static void complete_write_back(wave *w, moment issued)
{
    for (uint32_t i = first_of_workgroup; i < store_count; i++) {
        store_event *store = &stores[i];
        moment ready = store->issued.wave == w->index ? store->issued : store->completed;
        if (!store->visible.clock && precedes(ready, issued)) {
            store->visible = now(w);
        }
    }
}

void scope_complete(wave *w, const pending *entry)
{
    const instruction *in = entry->in;
    for (uint32_t i = entry->first_store; i < entry->end_store; i++) {
        stores[i].completed = now(w);
        if (in->sc1 || in->op->flags & ATOMIC) {
            stores[i].visible = now(w);
        }
    }
    if (in->op->perform == scope_write_back && in->sc1) {
        complete_write_back(w, entry->issued);
    }
}

void scope_write_back(wave *w, instruction *in)
{
    issue(w, in, QUEUE_VMEM);
}

void scope_invalidate(wave *w, instruction *in)
{
    if (in->sc1) {
        acquire(w, 0);
    }
}
