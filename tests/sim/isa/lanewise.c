#include "isa/lanewise.h"

#include "isa/small_floats.h"

static const lanes no_source[2];

static bool is_wide(char type)
{
    return type == TYPE_B64 || type == TYPE_F64;
}

static bool is_half(char type)
{
    return type == TYPE_F16 || type == TYPE_U16 || type == TYPE_I16;
}

static const lanes *raw_source(register_file *registers, const operand *source, lanes scratch[2])
{
    if (source->kind == OPERAND_VECTOR) {
        return vector_rows(registers, source);
    }
    uint64_t value = scalar_value(registers, source);
    FOR_LANES(lane)
    {
        set_u64(scratch, lane, value);
    }
    return scratch;
}

static void extract(const lanes *from, field part, bool is_signed, lanes *to)
{
    int left = 32 - part.shift - part.width;
    int right = 32 - part.width;
    uint32_t kept = is_signed ? UINT32_MAX : UINT32_MAX >> right;
    FOR_LANES(lane)
    {
        to->u[lane] = (uint32_t)((int32_t)(from->u[lane] << left) >> right) & kept;
    }
}

/* Applies the field, the widening and the sign modifiers, in that order. */
static const lanes *modify_source(const operand *source, const lanes *rows, lanes scratch[2])
{
    if (source->part.width) {
        extract(rows, source->part, source->sign_extend, scratch);
        rows = scratch;
    }
    if (source->type == TYPE_F16) {
        FOR_LANES(lane)
        {
            scratch->f[lane] = widen_f16(rows->u[lane]);
        }
        rows = scratch;
    } else if (is_half(source->type)) {
        extract(rows, (field){0, 16}, source->type == TYPE_I16, scratch);
        rows = scratch;
    }
    if (source->absolute || source->negate) {
        int top = is_wide(source->type);
        uint32_t kept = source->absolute ? ~F32_SIGN : UINT32_MAX;
        uint32_t flipped = source->negate ? F32_SIGN : 0;
        FOR_LANES(lane)
        {
            scratch[0].u[lane] = rows[0].u[lane];
            scratch[top].u[lane] = (rows[top].u[lane] & kept) ^ flipped;
        }
        rows = scratch;
    }
    return rows;
}

/* Applies the output modifiers, and narrows a 16-bit result. */
static void finish_result(const instruction *in, const register_file *registers, lanes *result)
{
    char type = in->result[0].type;
    float scale = in->output_scale;
    if (scale != 1.0F) {
        FOR_LANES(lane)
        {
            result->f[lane] *= scale;
        }
    }
    if (in->clamp && (type == TYPE_F32 || type == TYPE_F16)) {
        FOR_LANES(lane)
        {
            result->f[lane] = result->f[lane] > 0.0F ? LESSER(result->f[lane], 1.0F) : 0.0F;
        }
    }
    if (type == TYPE_F16) {
        bool saturate = registers->s[REG_MODE] & MODE_FP16_OVERFLOW;
        FOR_LANES(lane)
        {
            result->u[lane] = narrow_f16(result->f[lane], saturate);
        }
    } else if (is_half(type)) {
        int32_t least = type == TYPE_I16 ? INT16_MIN : 0;
        bool clamp = in->clamp;
        FOR_LANES(lane)
        {
            int32_t value = get_i32(result, lane);
            int32_t limited = LESSER(GREATER(value, least), least + UINT16_MAX);
            result->u[lane] = (uint16_t)(clamp ? limited : value);
        }
    }
}

static void place_in_field(const instruction *in, const lanes *old, lanes *result)
{
    field part = in->result[0].part;
    uint32_t inside = (uint32_t)low_bits(part.width) << part.shift;
    uint32_t kept = in->unused == UNUSED_PRESERVE ? ~inside : 0;
    extract(result, (field){0, part.width}, in->unused == UNUSED_SIGN_EXTEND, result);
    FOR_LANES(lane)
    {
        result->u[lane] = result->u[lane] << part.shift | (old->u[lane] & kept);
    }
}

static lanewise_call empty_call(const instruction *in, const register_file *registers)
{
    return (lanewise_call){{no_source, no_source, no_source}, .in = in, .registers = registers};
}

static void compute_half(const instruction *in, register_file *registers, unsigned selected,
                         unsigned negated, lanes *result)
{
    lanes scratch[3][2];
    lanewise_call call = empty_call(in, registers);
    for (int i = 0; i < in->source_count; i++) {
        operand source = in->source[i];
        const lanes *rows = raw_source(registers, &source, scratch[i]);
        unsigned high = selected >> i & 1;
        if (is_half(source.type)) {
            source.part = (field){(uint8_t)(16 * high), 16};
        } else {
            rows += high;
        }
        source.negate = negated >> i & 1;
        call.source[i] = modify_source(&source, rows, scratch[i]);
    }
    call.result = result;
    in->op->lanewise(&call);
    finish_result(in, registers, result);
}

static void run_packed(const instruction *in, register_file *registers)
{
    lanes halves[2];
    compute_half(in, registers, in->op_sel, in->neg_lo, &halves[0]);
    compute_half(in, registers, in->op_sel_hi, in->neg_hi, &halves[1]);
    if (in->result[0].count == 1) {
        FOR_LANES(lane)
        {
            halves[0].u[lane] |= halves[1].u[lane] << 16;
        }
    }
    for (int i = 0; i < in->result[0].count; i++) {
        merge_lanes(vector_rows(registers, in->result) + i, &halves[i], exec_mask(registers));
    }
}

static void write_vector_result(const instruction *in, register_file *registers, lanes *result,
                                uint64_t enabled)
{
    lanes *target = vector_rows(registers, in->result);
    finish_result(in, registers, result);
    if (in->result[0].part.width) {
        place_in_field(in, target, result);
    }
    for (int i = 0; i < in->result[0].count && result != target; i++) {
        merge_lanes(&target[i], &result[i], enabled);
    }
}

void run_lanewise(const instruction *in, register_file *registers)
{
    if (in->op->flags & PACKED) {
        run_packed(in, registers);
        return;
    }
    lanes scratch[3][2];
    lanes result[2];
    uint64_t enabled = exec_mask(registers);
    lanewise_call call = empty_call(in, registers);
    call.mask_in = scalar_pair(registers, REG_VCC);
    for (int i = 0; i < in->source_count; i++) {
        const operand *source = &in->source[i];
        if (source->type == TYPE_MASK) {
            call.mask_in = scalar_value(registers, source);
            continue;
        }
        const lanes *rows = raw_source(registers, source, scratch[i]);
        if (i == 0 && in->dpp.enabled) {
            enabled = apply_dpp(&in->dpp, enabled, rows, scratch[i]);
            rows = scratch[i];
        }
        call.source[i] = modify_source(source, rows, scratch[i]);
    }
    bool has_vector = in->result[0].kind == OPERAND_VECTOR;
    bool in_place = has_vector && enabled == ALL_LANES && !in->result[0].part.width;
    call.result = in_place ? vector_rows(registers, in->result) : result;
    in->op->lanewise(&call);
    if (has_vector) {
        write_vector_result(in, registers, call.result, enabled);
    }
    const operand *last = &in->result[in->result_count - 1];
    if (last->type == TYPE_MASK) {
        set_scalar_pair(registers, last->reg, call.mask_out & enabled);
    }
    if (in->op->flags & WRITES_EXEC) {
        set_scalar_pair(registers, REG_EXEC, call.mask_out & enabled);
    }
}
