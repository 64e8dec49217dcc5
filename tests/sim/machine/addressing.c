#include "machine/addressing.h"

#include "isa/bit_math.h"

#include <inttypes.h>

enum {
    DESCRIPTOR_FORMAT = 0xF << 15,
    DESCRIPTOR_ADD_LANE = 1 << 23,
};

void find_range_slowly(const wave *w, uint64_t address, byte_range *range)
{
    range->block = memory_find(address, range->size);
    if (range->block) {
        return;
    }
    const allocation *near = memory_below(address + (1 << 20));
    if (near && is_device_address(address)) {
        raise_fault(w, SIM_FAULT_BOUNDS,
                    "%zu bytes at offset %" PRId64 " of the allocation of %zu bytes at 0x%" PRIx64,
                    range->size, (int64_t)(address - near->address), near->size, near->address);
    }
    raise_fault(w, SIM_FAULT_BOUNDS, "%zu bytes at 0x%" PRIx64 " are in no allocation", range->size,
                address);
}

/* Sources: [data,] vector offset, descriptor, scalar offset. */
static void locate_in_buffer(wave *w, const instruction *in, lane_addresses *where)
{
    static const lanes no_offset;
    const operand *sources = &in->source[in->source_count - 3];
    require_defined(w, &sources[0], "the buffer offset");
    require_defined(w, &sources[1], "the buffer descriptor");
    require_defined(w, &sources[2], "the scalar offset");
    const uint32_t *descriptor = &w->registers.s[sources[1].reg];
    if (descriptor[1] >> 16 || !(descriptor[3] & DESCRIPTOR_FORMAT) ||
        descriptor[3] & DESCRIPTOR_ADD_LANE || descriptor[3] >> 30) {
        raise_fault(w, SIM_FAULT_OPCODE, "only raw buffers are modelled, not %08x %08x %08x %08x",
                    descriptor[0], descriptor[1], descriptor[2], descriptor[3]);
    }
    const lanes *offsets = in->offen ? vector_rows(&w->registers, &sources[0]) : &no_offset;
    int64_t scalar = (uint32_t)scalar_value(&w->registers, &sources[2]);
    uint64_t base = scalar_pair(&w->registers, sources[1].reg) + (uint64_t)scalar;
    int64_t records = descriptor[2];
    int64_t size = in->op->size;
    int64_t unit = LESSER(size, 4);
    int64_t immediate = in->offset;
    FOR_LANES(lane)
    {
        int64_t offset = offsets->u[lane] + immediate;
        int64_t room = records - offset;
        where->address[lane] = base + (uint64_t)offset;
        where->in_range[lane] = (uint8_t)LESSER(GREATER((room + unit - 1) & -unit, 0), size);
        where->certain[lane] = (uint8_t)LESSER(GREATER((room - scalar) & -unit, 0), size);
    }
    where->data = &in->source[0];
}

/* Sources: vector address or offset, [data,] scalar base or `off`; flat has no last one. */
static void locate_globally(wave *w, const instruction *in, lane_addresses *where)
{
    const operand *last = &in->source[in->source_count - 1];
    bool has_base = last->kind == OPERAND_SCALAR;
    require_defined(w, &in->source[0], "the address");
    if (has_base) {
        require_defined(w, last, "the base address");
    }
    const lanes *rows = vector_rows(&w->registers, &in->source[0]);
    uint64_t base = (has_base ? scalar_value(&w->registers, last) : 0) + (uint64_t)in->offset;
    uint32_t high = has_base ? 0 : UINT32_MAX;
    FOR_LANES(lane)
    {
        where->address[lane] = base + rows[0].u[lane] + ((uint64_t)(rows[1].u[lane] & high) << 32);
    }
    memset(where->in_range, in->op->size, LANES);
    memset(where->certain, in->op->size, LANES);
    where->data = &in->source[1];
}

static bool is_uniform(const lane_addresses *where)
{
    FOR_ACTIVE_LANES(lane, where->active)
    {
        if (where->address[lane] != where->address[__builtin_ctzll(where->active)]) {
            return false;
        }
    }
    return true;
}

void locate_lanes(wave *w, const instruction *in, lane_addresses *where)
{
    where->active = exec_mask(&w->registers);
    if (in->op->flags & USES_DESCRIPTOR) {
        locate_in_buffer(w, in, where);
    } else {
        locate_globally(w, in, where);
    }
    where->is_signal =
        in->op->flags & ATOMIC || (in->sc1 && in->op->size == 4 && is_uniform(where));
}
