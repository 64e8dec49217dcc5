/* What moves data between lanes: DPP, the lane accessors, and the permutes of the LDS crossbar. */
#include "isa/decode.h"
#include "isa/lanewise.h"

enum { ROW = 16, NO_LANE = -1, NOT_A_PATTERN = -2 };

static int row_source(const char *name, int amount, int lane)
{
    int first = lane & -ROW;
    int column = lane % ROW;
    if (strcmp(name, "shl") == 0) {
        return column + amount < ROW ? lane + amount : NO_LANE;
    }
    if (strcmp(name, "shr") == 0) {
        return column >= amount ? lane - amount : NO_LANE;
    }
    if (strcmp(name, "ror") == 0) {
        return first + (column + ROW - amount) % ROW;
    }
    if (strcmp(name, "mirror") == 0) {
        return lane ^ 15;
    }
    if (strcmp(name, "half_mirror") == 0) {
        return lane ^ 7;
    }
    if (strcmp(name, "bcast") == 0) {
        return lane <= amount ? NO_LANE : amount == 15 ? first - 1 : 31;
    }
    return strcmp(name, "newbcast") == 0 ? first + amount : NOT_A_PATTERN;
}

static int dpp_source(const char *name, const char *value, int lane)
{
    if (strcmp(name, "quad_perm") == 0) {
        return (lane & ~3) + value[1 + 2 * (lane & 3)] - '0';
    }
    if (strncmp(name, "row_", 4) == 0) {
        return row_source(name + 4, (int)strtol(value, NULL, 0), lane);
    }
    if (strncmp(name, "wave_", 5) == 0) { /* shl, shr, rol or ror, by one lane */
        int source = name[7] == 'l' ? lane + 1 : lane - 1;
        int wrapped = source & (LANES - 1);
        return name[5] == 'r' || source == wrapped ? wrapped : NO_LANE;
    }
    return NOT_A_PATTERN;
}

/* LLVM prints the pattern before the masks. */
bool parse_dpp_modifier(const char *name, const char *value, dpp_control *dpp)
{
    bool by_row = strcmp(name, "row_mask") == 0;
    if (by_row || strcmp(name, "bank_mask") == 0) {
        unsigned long mask = strtoul(value, NULL, 0);
        for (int lane = 0; lane < LANES; lane++) {
            if (!(mask >> (by_row ? lane / ROW : lane / 4 % 4) & 1)) {
                dpp->write_mask &= ~(1ULL << lane);
            }
        }
        return true;
    }
    if (strcmp(name, "bound_ctrl") == 0) {
        dpp->zero_if_invalid = true;
        return true;
    }
    for (int lane = 0; lane < LANES; lane++) {
        dpp->source[lane] = (int8_t)dpp_source(name, value, lane);
    }
    dpp->enabled = true;
    dpp->write_mask = ALL_LANES;
    return dpp->source[0] != NOT_A_PATTERN;
}

uint64_t apply_dpp(const dpp_control *dpp, uint64_t exec, const lanes *source, lanes *permuted)
{
    uint64_t valid = 0;
    for (int lane = 0; lane < LANES; lane++) {
        bool readable = dpp->source[lane] >= 0 && exec >> dpp->source[lane] & 1;
        permuted[0].u[lane] = readable ? source[0].u[dpp->source[lane]] : 0;
        permuted[1].u[lane] = readable ? source[1].u[dpp->source[lane]] : 0;
        valid |= (uint64_t)readable << lane;
    }
    return exec & dpp->write_mask & (dpp->zero_if_invalid ? ALL_LANES : valid);
}

static void read_first_lane(const instruction *in, register_file *r)
{
    int lane = GREATER(trailing_zeros(exec_mask(r)), 0);
    r->s[in->result[0].reg] = vector_rows(r, in->source)->u[lane];
}

static void read_lane(const instruction *in, register_file *r)
{
    uint64_t lane = scalar_value(r, &in->source[1]) % LANES;
    r->s[in->result[0].reg] = vector_rows(r, in->source)->u[lane];
}

static void write_lane(const instruction *in, register_file *r)
{
    uint64_t lane = scalar_value(r, &in->source[1]) % LANES;
    vector_rows(r, in->result)->u[lane] = (uint32_t)scalar_value(r, &in->source[0]);
}

static void swap_registers(const instruction *in, register_file *r)
{
    lanes *first = vector_rows(r, &in->result[0]);
    lanes *second = vector_rows(r, &in->result[1]);
    lanes saved = *first;
    merge_lanes(first, second, exec_mask(r));
    merge_lanes(second, &saved, exec_mask(r));
}

static const opcode lane_opcodes[] = {
    {"v_readfirstlane_b32", "i:i", .compute = read_first_lane},
    {"v_readlane_b32", "i:ii", .compute = read_lane},
    {"v_writelane_b32", "i:ii", .compute = write_lane},
    {"v_swap_b32", "ii:", .compute = swap_registers},
};
DEFINE_OPCODE_TABLE(cross_lane_table, SIM_CLASS_VALU, lane_opcodes);

static uint32_t addressed_lane(const instruction *in, register_file *r, uint64_t lane)
{
    return (vector_rows(r, in->source)->u[lane] + (uint32_t)in->offset) / 4 % LANES;
}

static uint32_t swizzled_lane(const instruction *in, register_file *r, uint64_t lane)
{
    (void)r;
    uint32_t pattern = (uint32_t)in->offset;
    uint32_t self = (uint32_t)lane;
    if (pattern & 0x8000) {
        return (self & ~3U) + (pattern >> (2 * (self & 3)) & 3);
    }
    return (self & 32) | ((((self & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

/* An inactive lane supplies zero. */
static void pull(const instruction *in, register_file *r,
                 uint32_t (*source_lane)(const instruction *, register_file *, uint64_t))
{
    uint64_t exec = exec_mask(r);
    lanes data = *vector_rows(r, &in->source[in->source_count - 1]);
    FOR_ACTIVE_LANES(lane, exec)
    {
        uint32_t from = source_lane(in, r, lane);
        vector_rows(r, in->result)->u[lane] = exec >> from & 1 ? data.u[from] : 0;
    }
}

static void backward_permute(const instruction *in, register_file *r)
{
    pull(in, r, addressed_lane);
}

static void swizzle(const instruction *in, register_file *r)
{
    pull(in, r, swizzled_lane);
}

static void forward_permute(const instruction *in, register_file *r)
{
    lanes result = {0};
    FOR_ACTIVE_LANES(lane, exec_mask(r))
    {
        result.u[addressed_lane(in, r, lane)] = vector_rows(r, &in->source[1])->u[lane];
    }
    merge_lanes(vector_rows(r, in->result), &result, exec_mask(r));
}

static const opcode permute_opcodes[] = {
    {"ds_bpermute_b32", "i:ii", .compute = backward_permute},
    {"ds_permute_b32", "i:ii", .compute = forward_permute},
    {"ds_swizzle_b32", "i:i", .compute = swizzle},
};
DEFINE_OPCODE_TABLE(lds_permute_table, SIM_CLASS_LDS, permute_opcodes);
