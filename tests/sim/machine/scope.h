/* Checks that data passed through memory within a launch would arrive on the hardware, where
 * workgroups on different XCDs have different L2 caches.
 *
 * The writer stores with sc1, or follows its stores with buffer_wbl2 sc1; waits; and then signals.
 * A signal is an atomic, or an sc1 store of one dword. The reader sees that signal, or a later
 * atomic on the same dword, and then loads with sc1 or after buffer_inv sc1. Each "then" is program
 * order within a wave, and a barrier between waves. */
#ifndef SIM_MACHINE_SCOPE_H
#define SIM_MACHINE_SCOPE_H

#include "machine/wave.h"

/* Where a lane's access falls. */
typedef struct {
    allocation *block;
    size_t offset, size;
    bool is_signal;
} byte_range;

void scope_begin_workgroup(void);
void scope_end_launch(void);

/* Only needed if the allocation has a `last_store`. */
void scope_load(wave *w, const byte_range *range);

/* Comes before the bytes are written; `bytes` is NULL for an atomic. */
void scope_store(wave *w, pending *entry, const byte_range *range, const uint8_t *bytes);

/* A vector memory instruction has been waited for. */
void scope_complete(wave *w, const pending *entry);

void scope_write_back(wave *w, instruction *in);
void scope_invalidate(wave *w, instruction *in);

#endif
