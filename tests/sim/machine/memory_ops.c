/* The scalar, buffer, global and flat instructions. A flat address must be a global one. */
#include "machine/addressing.h"
#include "machine/lds.h"

#include <inttypes.h>

static void count_load(instruction *in, const byte_range *range)
{
    range->block->traffic.bytes_loaded += range->size;
    in->tally.bytes_loaded += range->size;
}

static bool load_range(wave *w, instruction *in, const byte_range *range, uint8_t *bytes,
                       uint8_t *twin)
{
    count_load(in, range);
    if (range->block->last_store) {
        scope_load(w, range);
    }
    return memory_read(range->block, range->offset, range->size, bytes, twin);
}

static void scalar_load(wave *w, instruction *in)
{
    require_defined(w, &in->source[0], "the address");
    require_defined(w, &in->source[1], "the offset");
    uint64_t offset = scalar_value(&w->registers, &in->source[1]);
    if (in->source[1].kind == OPERAND_CONSTANT) {
        offset = (uint64_t)(int32_t)offset;
    }
    uint64_t address = scalar_value(&w->registers, &in->source[0]) + offset + (uint64_t)in->offset;
    if (address % 4) {
        raise_fault(w, SIM_FAULT_BOUNDS, "a scalar load drops the low two bits of 0x%" PRIx64,
                    address);
    }
    uint32_t values[16];
    uint32_t twins[16];
    byte_range range = {0};
    find_range(w, address, (size_t)in->op->size, &range);
    if (load_range(w, in, &range, (uint8_t *)values, (uint8_t *)twins)) {
        w->undefined_load = in;
    }
    for (size_t i = 0; i < range.size / 4; i++) {
        deliver_scalar(w, in->result[0].reg + (int)i, values[i], twins[i]);
    }
    issue(w, in, QUEUE_SMEM);
}

/* Whether 16 bytes can be taken as they are, whatever part of them is wanted. */
static bool is_plain(const byte_range *range)
{
    const allocation *block = range->block;
    return !block->last_store && range->offset + 16 <= block->size &&
           block->pages[range->offset / PAGE_BYTES].state == PAGE_DEFINED &&
           block->pages[(range->offset + 15) / PAGE_BYTES].state == PAGE_DEFINED;
}

/* Bytes that may be out of range are undefined: zero in the twin. */
static void load_lanes(wave *w, instruction *in, const lane_addresses *where, lane_data *data)
{
    byte_range range = {.is_signal = where->is_signal};
    data->undefined = false;
    FOR_ACTIVE_LANES(lane, where->active)
    {
        uint8_t *bytes = data->value.bytes[lane];
        uint8_t *twin = data->twin.bytes[lane];
        size_t size = where->in_range[lane];
        size_t certain = where->certain[lane];
        if (size) {
            find_range(w, where->address[lane], size, &range);
        }
        if (size && certain == (size_t)in->op->size && is_plain(&range)) {
            count_load(in, &range);
            memcpy(bytes, range.block->bytes + range.offset, 16);
            memcpy(twin, bytes, 16);
            continue;
        }
        memset(bytes, 0, 16);
        memset(twin, 0, 16);
        if (size) {
            data->undefined |= load_range(w, in, &range, bytes, twin) || certain < size;
            memset(twin + certain, 0, size - certain);
        }
    }
}

/* Lane l goes to M0 + offset + 4 l. Whether a lane out of range writes its zero is not known. */
static void load_to_lds(wave *w, instruction *in, const lane_addresses *where, lane_data *data)
{
    require_defined(w, &(operand){OPERAND_SCALAR, .reg = REG_M0, .count = 1}, "the LDS address");
    lds_footprint *footprint = &issue(w, in, QUEUE_VMEM)->lds;
    *footprint = (lds_footprint){where->active, .parts = 1, .size = 4, .kind = LDS_FROM_MEMORY};
    uint32_t first = (w->registers.s[REG_M0] & 0xFFFF) + (uint32_t)in->offset;
    FOR_ACTIVE_LANES(lane, where->active)
    {
        footprint->address[0].u[lane] = first + 4 * (uint32_t)lane;
        if (!where->in_range[lane]) {
            data->twin.dwords[lane][0] = UINT32_MAX;
            data->undefined = true;
        }
    }
    lds_write(w, footprint, 0, data);
}

static void vector_load(wave *w, instruction *in)
{
    lane_addresses where;
    lane_data data;
    locate_lanes(w, in, &where);
    load_lanes(w, in, &where, &data);
    if (!in->to_lds) {
        scatter_data(w, in, in->result[0].reg, in->op->size, &data);
        issue(w, in, QUEUE_VMEM);
    } else if (in->op->size == 4) {
        load_to_lds(w, in, &where, &data);
    } else {
        raise_fault(w, SIM_FAULT_OPCODE, "of the loads to LDS, only those of a dword are modelled");
    }
}

/* False if the lane stores nothing. */
static bool find_store(wave *w, const lane_addresses *where, const lane_data *data, uint64_t lane,
                       byte_range *range)
{
    size_t size = where->in_range[lane];
    if (size == 0) {
        return false;
    }
    if (where->certain[lane] != size) {
        raise_fault(w, SIM_FAULT_BOUNDS,
                    "lane %d may or may not be in the buffer's range: its dword straddles the end, "
                    "or the scalar offset takes it past",
                    (int)lane);
    }
    find_range(w, where->address[lane], size, range);
    if (range->block->internal) {
        raise_fault(w, SIM_FAULT_BOUNDS, "a store to the kernel's code or arguments");
    }
    if (data->undefined && memcmp(data->value.bytes[lane], data->twin.bytes[lane], size) != 0) {
        if (w->group->settings->drop_undefined_stores) {
            return false;
        }
        raise_fault(w, SIM_FAULT_UNINITIALIZED,
                    "what lane %d stores at offset %zu of its allocation depends on uninitialised "
                    "data",
                    (int)lane, range->offset);
    }
    range->block->traffic.bytes_stored += size;
    w->current->tally.bytes_stored += size;
    return true;
}

static void update_atomically(wave *w, pending *entry, const byte_range *range, uint32_t *value)
{
    uint32_t old;
    if (range->offset % 4) {
        raise_fault(w, SIM_FAULT_BOUNDS, "an atomic at the unaligned offset %zu", range->offset);
    }
    if (memory_read(range->block, range->offset, sizeof old, (uint8_t *)&old, NULL)) {
        raise_fault(w, SIM_FAULT_UNINITIALIZED, "an atomic on uninitialised memory");
    }
    scope_store(w, entry, range, NULL);
    uint32_t (*combine)(uint32_t, uint32_t) = entry->in->op->combine;
    uint32_t compared_and_swapped = old == value[1] ? value[0] : old;
    uint32_t updated = combine ? combine(old, value[0]) : compared_and_swapped;
    memory_write(range->block, range->offset, sizeof updated, &updated);
    *value = old;
}

static void vector_store(wave *w, instruction *in)
{
    lane_addresses where;
    lane_data data;
    locate_lanes(w, in, &where);
    gather_data(w, in, where.data, &data);
    pending *entry = issue(w, in, QUEUE_VMEM);
    byte_range range = {.is_signal = where.is_signal};
    FOR_ACTIVE_LANES(lane, where.active)
    {
        if (!find_store(w, &where, &data, lane, &range)) {
            data.value.dwords[lane][0] = 0;
        } else if (in->op->flags & ATOMIC) {
            update_atomically(w, entry, &range, data.value.dwords[lane]);
        } else {
            scope_store(w, entry, &range, data.value.bytes[lane]);
            memory_write(range.block, range.offset, range.size, data.value.bytes[lane]);
        }
    }
    if (in->result_count) {
        data.undefined = false;
        scatter_data(w, in, in->result[0].reg, 4, &data);
    }
}

/* A buffer atomic names one register for its operand and its result. */
#define FORMS(name, buffer, global, flat, flags, ...)                                              \
    {"buffer_" name, buffer, (flags) | USES_DESCRIPTOR, __VA_ARGS__},                              \
        {"global_" name, global, flags, __VA_ARGS__},                                              \
    {                                                                                              \
        "flat_" name, flat, flags, __VA_ARGS__                                                     \
    }
#define LOAD(name, bytes, flags)                                                                   \
    FORMS("load_" name, "i:iii", "i:iq", "i:i", flags, .perform = vector_load, .size = (bytes))
#define STORE(name, bytes, flags)                                                                  \
    FORMS("store_" name, ":iiii", ":iiq", ":ii", flags, .perform = vector_store, .size = (bytes))
#define UPDATE(name, function)                                                                     \
    FORMS("atomic_" name, ":iiii", "i:iiq", "i:ii", ATOMIC, .perform = vector_store,               \
          .combine = (function), .size = 4)
#define UPDATE_ENTRY(name, result) UPDATE(#name, combine_##name),

static const opcode vector_opcodes[] = {
    LOAD("ubyte", 1, 0),
    LOAD("sbyte", 1, SIGN_EXTENDS),
    LOAD("ubyte_d16_hi", 1, HIGH_HALF),
    LOAD("ushort", 2, 0),
    LOAD("sshort", 2, SIGN_EXTENDS),
    LOAD("short_d16", 2, 0),
    LOAD("short_d16_hi", 2, HIGH_HALF),
    LOAD("dword", 4, 0),
    LOAD("dwordx2", 8, 0),
    LOAD("dwordx3", 12, 0),
    LOAD("dwordx4", 16, 0),
    STORE("byte", 1, 0),
    STORE("byte_d16_hi", 1, HIGH_HALF),
    STORE("short", 2, 0),
    STORE("short_d16_hi", 2, HIGH_HALF),
    STORE("dword", 4, 0),
    STORE("dwordx2", 8, 0),
    STORE("dwordx3", 12, 0),
    STORE("dwordx4", 16, 0),
    {"global_load_lds_dword", ":iq", TO_LDS, .perform = vector_load, .size = 4},
    {"buffer_wbl2", ":", .perform = scope_write_back},
    {"buffer_inv", ":", .perform = scope_invalidate},
    UPDATE("cmpswap", NULL),
    ATOMIC_OPERATIONS(UPDATE_ENTRY)};
DEFINE_OPCODE_TABLE(vector_memory_table, SIM_CLASS_VMEM, vector_opcodes);

static const opcode scalar_opcodes[] = {
    {"s_load_dword", "i:qi", .perform = scalar_load, .size = 4},
    {"s_load_dwordx2", "i:qi", .perform = scalar_load, .size = 8},
    {"s_load_dwordx4", "i:qi", .perform = scalar_load, .size = 16},
    {"s_load_dwordx8", "i:qi", .perform = scalar_load, .size = 32},
    {"s_load_dwordx16", "i:qi", .perform = scalar_load, .size = 64},
};
DEFINE_OPCODE_TABLE(scalar_memory_table, SIM_CLASS_SMEM, scalar_opcodes);
