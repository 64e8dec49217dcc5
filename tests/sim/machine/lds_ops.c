/* The DS instructions that touch the LDS. */
#include "machine/lds.h"

static lds_footprint *locate(wave *w, instruction *in, int kind)
{
    require_defined(w, &in->source[0], "the LDS address");
    const lanes *base = vector_rows(&w->registers, &in->source[0]);
    int stride = in->op->stride;
    uint32_t first = (uint32_t)(stride ? in->offset0 * stride : in->offset);
    uint32_t second = (uint32_t)(in->offset1 * stride);
    lds_footprint *footprint = &issue(w, in, QUEUE_LDS)->lds;
    footprint->active = exec_mask(&w->registers);
    footprint->parts = stride ? 2 : 1;
    footprint->size = in->op->size;
    footprint->kind = kind;
    FOR_LANES(lane)
    {
        footprint->address[0].u[lane] = base->u[lane] + first;
        footprint->address[1].u[lane] = base->u[lane] + second;
    }
    return footprint;
}

static void ds_read(wave *w, instruction *in)
{
    const lds_footprint *footprint = locate(w, in, LDS_READ);
    for (int part = 0; part < footprint->parts; part++) {
        lane_data data;
        lds_read(w, footprint, part, &data);
        scatter_data(w, in, in->result[0].reg + part * footprint->size / 4, footprint->size, &data);
    }
}

static void ds_write(wave *w, instruction *in)
{
    const lds_footprint *footprint = locate(w, in, LDS_WRITE);
    for (int part = 0; part < footprint->parts; part++) {
        lane_data data;
        gather_data(w, in, &in->source[1 + part], &data);
        lds_write(w, footprint, part, &data);
    }
}

static void ds_atomic(wave *w, instruction *in)
{
    lane_data data;
    gather_data(w, in, &in->source[1], &data);
    lds_update(w, locate(w, in, LDS_ATOMIC), &data);
    if (in->result_count) {
        scatter_data(w, in, in->result[0].reg, 4, &data);
    }
}

#define READ(name, bytes, flags)                                                                   \
    {"ds_read_" name, "i:i", flags, .perform = ds_read, .size = (bytes)}
#define WRITE(name, bytes, flags)                                                                  \
    {"ds_write_" name, ":ii", flags, .perform = ds_write, .size = (bytes)}
#define PAIRS(name, bytes, step)                                                                   \
    {"ds_read2" name, "i:i", .perform = ds_read, .size = (bytes), .stride = (step)},               \
    {                                                                                              \
        "ds_write2" name, ":iii", .perform = ds_write, .size = (bytes), .stride = (step)           \
    }
#define ATOMICS(name, type, function)                                                              \
    {"ds_" name "_" type, ":ii", .perform = ds_atomic, .combine = (function), .size = 4},          \
        {"ds_" name "_rtn_" type, "i:ii", .perform = ds_atomic, .combine = (function), .size = 4}

static const opcode opcodes[] = {
    READ("u8", 1, 0),
    READ("i8", 1, SIGN_EXTENDS),
    READ("u8_d16_hi", 1, HIGH_HALF),
    READ("u16", 2, 0),
    READ("i16", 2, SIGN_EXTENDS),
    READ("u16_d16", 2, 0),
    READ("u16_d16_hi", 2, HIGH_HALF),
    READ("b32", 4, 0),
    READ("b64", 8, 0),
    READ("b96", 12, 0),
    READ("b128", 16, 0),
    WRITE("b8", 1, 0),
    WRITE("b8_d16_hi", 1, HIGH_HALF),
    WRITE("b16", 2, 0),
    WRITE("b16_d16_hi", 2, HIGH_HALF),
    WRITE("b32", 4, 0),
    WRITE("b64", 8, 0),
    WRITE("b96", 12, 0),
    WRITE("b128", 16, 0),
    PAIRS("_b32", 4, 4),
    PAIRS("_b64", 8, 8),
    PAIRS("st64_b32", 4, 256),
    PAIRS("st64_b64", 8, 512),
    ATOMICS("add", "u32", combine_add),
    ATOMICS("sub", "u32", combine_sub),
    ATOMICS("min", "i32", combine_smin),
    ATOMICS("max", "i32", combine_smax),
    ATOMICS("min", "u32", combine_umin),
    ATOMICS("max", "u32", combine_umax),
    ATOMICS("and", "b32", combine_and),
    ATOMICS("or", "b32", combine_or),
    ATOMICS("xor", "b32", combine_xor),
    ATOMICS("add", "f32", combine_add_f32),
};
DEFINE_OPCODE_TABLE(lds_table, SIM_CLASS_LDS, opcodes);
