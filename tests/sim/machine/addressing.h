/* Where each lane of a buffer, global or flat instruction points. */
#ifndef SIM_MACHINE_ADDRESSING_H
#define SIM_MACHINE_ADDRESSING_H

#include "machine/scope.h"

typedef struct {
    uint64_t address[LANES];
    /* Bytes in a buffer's range. The manuals leave the scalar offset out of the test, and are
     * silent on a dword that straddles the end; `certain` are in range however that is read. */
    uint8_t in_range[LANES], certain[LANES];
    uint64_t active;
    const operand *data; /* of a store or an atomic */
    bool is_signal;      /* an atomic, or one dword for the whole wave at device scope */
} lane_addresses;

void locate_lanes(wave *w, const instruction *in, lane_addresses *where);

/* Faults unless one allocation holds the range. */
void find_range_slowly(const wave *w, uint64_t address, byte_range *range);

static inline void find_range(const wave *w, uint64_t address, size_t size, byte_range *range)
{
    const allocation *block = range->block;
    range->size = size;
    if (!block || address < block->address || address + size > block->address + block->size ||
        address + size < address) {
        find_range_slowly(w, address, range);
    }
    range->offset = address - range->block->address;
}

#endif
