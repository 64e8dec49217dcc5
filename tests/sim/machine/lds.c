#include "machine/lds.h"

/* Each byte has a mark for who read it, and one for who wrote it, since the last barrier. A wave's
 * code has three of six bits set, so a union of codes has a bit outside a wave's own exactly when
 * it includes another wave. */
static const uint8_t wave_codes[MAX_WAVES] = {7,  11, 13, 14, 19, 21, 22, 25,
                                              26, 28, 35, 37, 38, 41, 42, 44};
enum { ATOMIC_CODE = 49, EVERY_WAVE = 63, IN_FLIGHT = 64 };

typedef uint8_t marks __attribute__((vector_size(16)));

static uint8_t code_of(const wave *w)
{
    return w->group->wave_count == 1 ? EVERY_WAVE : wave_codes[w->index];
}

static void clear_marks(local_memory *lds)
{
    memset(lds->readers, 0, lds->size);
    memset(lds->writers, 0, lds->size);
    lds->touched = false;
}

void lds_begin_workgroup(local_memory *lds, uint32_t size)
{
    lds->size = size;
    for (size_t i = 0; i < (size + 3) / 4; i++) {
        uint32_t pair[2] = {junk(i), ~junk(i)};
        memcpy(&lds->bytes[4 * i], &pair[0], 4);
        memcpy(&lds->twin[4 * i], &pair[1], 4);
    }
    clear_marks(lds);
}

static uint8_t mark_for(const wave *w, const lds_footprint *footprint)
{
    return footprint->kind == LDS_ATOMIC
               ? ATOMIC_CODE
               : code_of(w) | (footprint->kind == LDS_FROM_MEMORY ? IN_FLIGHT : 0);
}

static void mark_again(wave *w, const lds_footprint *footprint)
{
    local_memory *lds = &w->group->lds;
    uint8_t *map = footprint->kind == LDS_READ ? lds->readers : lds->writers;
    for (int part = 0; part < footprint->parts; part++) {
        uint8_t mark = mark_for(w, footprint);
        lds->touched = true;
        FOR_ACTIVE_LANES(lane, footprint->active)
        {
            for (int i = 0; i < footprint->size; i++) {
                map[footprint->address[part].u[lane] + i] |= mark;
            }
        }
    }
}

void lds_pass_barrier(workgroup *group)
{
    if (group->lds.touched) {
        clear_marks(&group->lds);
    }
    for (wave *w = group->waves; w < group->waves + group->wave_count; w++) {
        for (const wait_queue *queue = w->queues; queue <= &w->queues[QUEUE_LDS]; queue++) {
            for (uint64_t i = queue->retired; i < queue->issued; i++) {
                mark_again(w, &queue->entries[i % QUEUE_CAPACITY].lds);
            }
        }
    }
}

void lds_arrive(wave *w, const lds_footprint *footprint)
{
    FOR_ACTIVE_LANES(lane, footprint->active)
    {
        for (int i = 0; i < footprint->size; i++) {
            w->group->lds.writers[footprint->address[0].u[lane] + i] &= EVERY_WAVE;
        }
    }
}

static _Noreturn void report_conflict(const wave *w, uint32_t address, uint8_t mark,
                                      const char *their_access)
{
    if (mark == (code_of(w) | IN_FLIGHT)) {
        raise_fault(w, SIM_FAULT_WAIT,
                    "LDS byte %u is used before the s_waitcnt vmcnt for the load that fills it",
                    address);
    }
    uint32_t other = 0;
    while (other < MAX_WAVES && (other == w->index || wave_codes[other] != (mark & EVERY_WAVE))) {
        other++;
    }
    const char *advice = "that needs an s_waitcnt there and then a barrier, before this access";
    if (other == MAX_WAVES) {
        raise_fault(w, SIM_FAULT_LDS_RACE, "other waves %s LDS byte %u; %s", their_access, address,
                    advice);
    }
    raise_fault(w, SIM_FAULT_LDS_RACE, "wave %u %s LDS byte %u; %s", other, their_access, address,
                advice);
}

static void check_marks(const wave *w, const uint8_t *map, uint32_t address, int size,
                        const char *their_access)
{
    for (uint32_t at = address; at < address + (uint32_t)size; at++) {
        if (map[at] & ~code_of(w)) {
            report_conflict(w, at, map[at], their_access);
        }
    }
}

static void begin_access(wave *w, const lds_footprint *footprint, int part)
{
    local_memory *lds = &w->group->lds;
    FOR_ACTIVE_LANES(lane, footprint->active)
    {
        uint32_t address = footprint->address[part].u[lane];
        if ((uint64_t)address + (uint64_t)footprint->size > lds->size) {
            raise_fault(w, SIM_FAULT_BOUNDS, "lane %d uses %d bytes at %u of an LDS of %u",
                        (int)lane, footprint->size, address, lds->size);
        }
    }
    lds->touched = true;
    count_lds_cycles(footprint, part, &w->current->tally);
}

ALWAYS_INLINE marks load(const uint8_t *from, int size)
{
    marks value = {0};
    memcpy(&value, from, (size_t)size);
    return value;
}

ALWAYS_INLINE bool any(marks value)
{
    uint64_t halves[2];
    memcpy(halves, &value, sizeof halves);
    return halves[0] | halves[1];
}

ALWAYS_INLINE void read_lanes(wave *w, uint64_t active, const lanes *address, int size,
                              lane_data *data)
{
    local_memory *lds = &w->group->lds;
    uint8_t code = code_of(w);
    marks writers = {0};
    marks differences = {0};
    FOR_ACTIVE_LANES(lane, active)
    {
        uint32_t at = address->u[lane];
        marks value = load(&lds->bytes[at], size);
        marks readers = load(&lds->readers[at], size) | code;
        differences |= value ^ load(&lds->twin[at], size);
        writers |= load(&lds->writers[at], size);
        memcpy(&lds->readers[at], &readers, (size_t)size);
        memcpy(data->value.bytes[lane], &value, sizeof value);
    }
    data->undefined = any(differences);
    if (data->undefined || any(writers & (uint8_t)~code)) {
        FOR_ACTIVE_LANES(lane, active)
        {
            check_marks(w, lds->writers, address->u[lane], size, "wrote");
            memcpy(data->twin.bytes[lane], &lds->twin[address->u[lane]], (size_t)size);
        }
    }
}

/* Waves may race to write the same value. */
ALWAYS_INLINE void write_lanes(wave *w, const lds_footprint *footprint, const lanes *address,
                               int size, const lane_data *data)
{
    local_memory *lds = &w->group->lds;
    uint8_t others = (uint8_t)~code_of(w);
    uint8_t mark = mark_for(w, footprint);
    const lane_bytes *twin = data->undefined ? &data->twin : &data->value;
    FOR_ACTIVE_LANES(lane, footprint->active)
    {
        uint32_t at = address->u[lane];
        marks writers = load(&lds->writers[at], size);
        if (any((writers | load(&lds->readers[at], size)) & others)) {
            check_marks(w, lds->readers, at, size, "read");
            if (memcmp(&lds->bytes[at], data->value.bytes[lane], (size_t)size) != 0) {
                check_marks(w, lds->writers, at, size, "wrote");
            }
        }
        writers |= mark;
        memcpy(&lds->writers[at], &writers, (size_t)size);
        memcpy(&lds->bytes[at], data->value.bytes[lane], (size_t)size);
        memcpy(&lds->twin[at], twin->bytes[lane], (size_t)size);
    }
}

/* Compiles `call` once for each common size, so that its copies are single moves. */
#define WITH_CONSTANT_SIZE(bytes, call)                                                            \
    if ((bytes) == 16) {                                                                           \
        call(16);                                                                                  \
    } else if ((bytes) == 8) {                                                                     \
        call(8);                                                                                   \
    } else if ((bytes) == 4) {                                                                     \
        call(4);                                                                                   \
    } else {                                                                                       \
        call(bytes);                                                                               \
    }

void lds_read(wave *w, const lds_footprint *footprint, int part, lane_data *data)
{
    begin_access(w, footprint, part);
#define READ(size) read_lanes(w, footprint->active, &footprint->address[part], size, data)
    WITH_CONSTANT_SIZE(footprint->size, READ)
}

void lds_write(wave *w, const lds_footprint *footprint, int part, const lane_data *data)
{
    begin_access(w, footprint, part);
#define WRITE(size) write_lanes(w, footprint, &footprint->address[part], size, data)
    WITH_CONSTANT_SIZE(footprint->size, WRITE)
}

static void exchange(const opcode *op, uint8_t *cell, uint32_t *value)
{
    uint32_t old;
    memcpy(&old, cell, sizeof old);
    uint32_t updated = op->combine(old, *value);
    memcpy(cell, &updated, sizeof updated);
    *value = old;
}

void lds_update(wave *w, const lds_footprint *footprint, lane_data *data)
{
    local_memory *lds = &w->group->lds;
    begin_access(w, footprint, 0);
    if (!data->undefined) {
        data->twin = data->value;
    }
    FOR_ACTIVE_LANES(lane, footprint->active)
    {
        uint32_t at = footprint->address[0].u[lane];
        check_marks(w, lds->readers, at, 4, "read");
        if (lds->writers[at] != ATOMIC_CODE && lds->writers[at] != (code_of(w) | ATOMIC_CODE)) {
            check_marks(w, lds->writers, at, 4, "wrote");
        }
        exchange(w->current->op, &lds->bytes[at], data->value.dwords[lane]);
        exchange(w->current->op, &lds->twin[at], data->twin.dwords[lane]);
        data->undefined |= data->value.dwords[lane][0] != data->twin.dwords[lane][0];
    }
    mark_again(w, footprint);
}
