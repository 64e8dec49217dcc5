#include "machine/lane_data.h"

#include "isa/bit_math.h"

#define DEFINE_ATOMIC(name, result)                                                                \
    uint32_t combine_##name(MAYBE_UNUSED uint32_t old, uint32_t value)                             \
    {                                                                                              \
        return result;                                                                             \
    }
ATOMIC_OPERATIONS(DEFINE_ATOMIC)

static void interleave(const lanes *const rows[4], int shift, lane_bytes *to)
{
    FOR_LANES(lane)
    {
        to->dwords[lane][0] = rows[0]->u[lane] >> shift;
        to->dwords[lane][1] = rows[1]->u[lane];
        to->dwords[lane][2] = rows[2]->u[lane];
        to->dwords[lane][3] = rows[3]->u[lane];
    }
}

void gather_data(const wave *w, const instruction *in, const operand *source, lane_data *data)
{
    const lanes *rows[4];
    const lanes *twins[4];
    data->undefined = false;
    for (int i = 0; i < 4; i++) {
        int row = LESSER(i, source->count - 1);
        rows[i] = &w->registers.v[source->reg - REG_V0 + row];
        twins[i] = twin_row(w, source, row);
        data->undefined |= twins[i] != rows[i];
    }
    int shift = in->op->flags & HIGH_HALF ? 16 : 0;
    interleave(rows, shift, &data->value);
    if (data->undefined) {
        interleave(twins, shift, &data->twin);
    }
}

/* With SRAM ECC, as on every gfx942, a d16 load clears the half that it does not write. */
static void deinterleave(const lane_bytes *from, int size, unsigned flags, lanes rows[4])
{
    FOR_LANES(lane)
    {
        rows[0].u[lane] = from->dwords[lane][0];
        rows[1].u[lane] = from->dwords[lane][1];
        rows[2].u[lane] = from->dwords[lane][2];
        rows[3].u[lane] = from->dwords[lane][3];
    }
    if (size < 4) {
        int unused = 32 - 8 * size;
        uint32_t kept = flags & SIGN_EXTENDS ? UINT32_MAX : UINT32_MAX >> unused;
        int shift = flags & HIGH_HALF ? 16 : 0;
        FOR_LANES(lane)
        {
            rows->u[lane] = ((uint32_t)((int32_t)(rows->u[lane] << unused) >> unused) & kept)
                            << shift;
        }
    }
}

void scatter_data(wave *w, const instruction *in, int reg, int size, const lane_data *data)
{
    lanes rows[4];
    lanes twins[4];
    deinterleave(&data->value, size, in->op->flags, rows);
    if (data->undefined) {
        deinterleave(&data->twin, size, in->op->flags, twins);
        w->undefined_load = in;
    }
    for (int i = 0; 4 * i < size; i++) {
        deliver_row(w, reg + i, &rows[i], data->undefined ? &twins[i] : NULL);
    }
}
