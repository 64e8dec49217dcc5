/* Parses operands and modifiers as LLVM prints them. Whatever is not recognised is refused, so no
 * instruction runs with part of its meaning ignored. */
#include "isa/decode.h"
#include "isa/small_floats.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TOKENS = 16 };

static bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool skip(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    bool found = strncmp(*text, prefix, length) == 0;
    *text += found ? length : 0;
    return found;
}

/* Splits at spaces and commas outside brackets. */
static int split(char *text, char **tokens)
{
    int count = 0;
    int depth = 0;
    bool inside = false;
    for (char *c = text; *c; c++) {
        depth += (*c == '[' || *c == '(') - (*c == ']' || *c == ')');
        if (depth == 0 && (*c == ' ' || *c == ',')) {
            *c = '\0';
            inside = false;
        } else if (!inside && count < MAX_TOKENS) {
            tokens[count++] = c;
            inside = true;
        }
    }
    return count;
}

static bool parse_register(const char *text, operand *parsed)
{
    static const struct {
        const char *name;
        uint16_t reg, count;
    } named[] = {
        {"vcc_lo", REG_VCC, 1},   {"vcc_hi", REG_VCC + 1, 1},   {"vcc", REG_VCC, 2},
        {"exec_lo", REG_EXEC, 1}, {"exec_hi", REG_EXEC + 1, 1}, {"exec", REG_EXEC, 2},
        {"m0", REG_M0, 1},        {"src_scc", REG_SCC, 1},
    };
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (skip(&text, named[i].name)) {
            parsed->kind = OPERAND_SCALAR;
            parsed->reg = named[i].reg;
            parsed->count = named[i].count;
            return true;
        }
    }
    char file = *text++;
    if (!file || !strchr("sva", file)) {
        return false;
    }
    bool range = skip(&text, "[");
    char *end;
    long first = strtol(text, &end, 10);
    if (end == text) {
        return false;
    }
    parsed->kind = file == 's' ? OPERAND_SCALAR : OPERAND_VECTOR;
    parsed->reg = (uint16_t)(first + (file == 'v' ? REG_V0 : 0) + (file == 'a' ? REG_A0 : 0));
    parsed->count = (uint16_t)(range ? strtol(end + 1, NULL, 10) - first + 1 : 1);
    return true;
}

/* An inline constant takes the width of its operand; a literal is 32 bits. */
static void parse_constant(const char *text, operand *parsed)
{
    bool wide = parsed->type == TYPE_B64 || parsed->type == TYPE_F64 || parsed->type == TYPE_MASK;
    parsed->kind = OPERAND_CONSTANT;
    if (strchr(text, '.')) {
        double real = strtod(text, NULL);
        memcpy(&parsed->value, &real, sizeof real);
        if (!wide) {
            parsed->value =
                parsed->type == TYPE_F16 ? narrow_f16((float)real, false) : bits_of((float)real);
        }
        return;
    }
    parsed->value = (uint64_t)strtoll(text, NULL, 0);
    if (parsed->type == TYPE_F64 && strchr(text, 'x')) {
        parsed->value <<= 32;
    } else if (!wide) {
        parsed->value &= UINT32_MAX;
    }
}

static bool parse_operand(const char *text, char type, operand *parsed)
{
    *parsed = (operand){.type = type};
    if (equal(text, "off")) {
        return true;
    }
    parsed->sign_extend = skip(&text, "sext(");
    parsed->negate =
        skip(&text, "neg(") || (text[0] == '-' && !isdigit(text[1]) && skip(&text, "-"));
    parsed->absolute = skip(&text, "|");
    if (isdigit(text[0]) || text[0] == '-') {
        parse_constant(text, parsed);
        return true;
    }
    return parse_register(text, parsed);
}

static field parse_field(const char *value)
{
    if (skip(&value, "BYTE_")) {
        return (field){(uint8_t)(8 * (*value - '0')), 8};
    }
    if (skip(&value, "WORD_")) {
        return (field){(uint8_t)(16 * (*value - '0')), 16};
    }
    return (field){0, 0};
}

/* "[1,0,1]", first element lowest. */
static uint8_t parse_bit_list(const char *value)
{
    unsigned bits = 0;
    for (size_t i = 0; 2 * i + 1 < strlen(value); i++) {
        bits |= (unsigned)(value[2 * i + 1] == '1') << i;
    }
    return (uint8_t)bits;
}

static bool parse_memory_modifier(const char *name, const char *value, instruction *in)
{
    int32_t number = (int32_t)strtol(value, NULL, 0);
    if (equal(name, "offset")) {
        /* LLVM spells a swizzle's pattern out. */
        in->offset = isalpha(*value) ? (int32_t)(in->word & 0xFFFF) : number;
    } else if (equal(name, "offset0")) {
        in->offset0 = number;
    } else if (equal(name, "offset1")) {
        in->offset1 = number;
    } else if (equal(name, "offen")) {
        in->offen = true;
    } else if (equal(name, "sc0")) {
        in->sc0 = true;
    } else if (equal(name, "sc1")) {
        in->sc1 = true;
    } else if (equal(name, "lds")) {
        in->to_lds = true;
    } else {
        return equal(name, "nt") || equal(name, "glc");
    }
    return true;
}

static bool parse_alu_modifier(const char *name, const char *value, instruction *in)
{
    if (equal(name, "op_sel")) {
        in->op_sel = parse_bit_list(value);
    } else if (equal(name, "op_sel_hi")) {
        in->op_sel_hi = parse_bit_list(value);
    } else if (equal(name, "neg_lo")) {
        in->neg_lo = parse_bit_list(value);
    } else if (equal(name, "neg_hi")) {
        in->neg_hi = parse_bit_list(value);
    } else if (equal(name, "clamp")) {
        char type = in->op->signature[0];
        in->clamp = true;
        return type == TYPE_F32 || type == TYPE_F16 || in->op->flags & SATURATES;
    } else if (equal(name, "mul") || equal(name, "div")) {
        in->output_scale = *name == 'd' ? 0.5F : strtof(value, NULL);
        return in->op->signature[0] == TYPE_F32;
    } else if (equal(name, "dst_sel")) {
        in->result[0].part = parse_field(value);
    } else if (equal(name, "src0_sel") || equal(name, "src1_sel")) {
        in->source[name[3] - '0'].part = parse_field(value);
    } else if (equal(name, "dst_unused")) {
        in->unused = equal(value, "UNUSED_PRESERVE") ? UNUSED_PRESERVE
                     : equal(value, "UNUSED_SEXT")   ? UNUSED_SIGN_EXTEND
                                                     : UNUSED_PAD;
    } else {
        return parse_dpp_modifier(name, value, &in->dpp);
    }
    return true;
}

static bool parse_modifier(char *token, instruction *in)
{
    char *value = token + strcspn(token, ":");
    if (*value) {
        *value++ = '\0';
    }
    return in->class == SIM_CLASS_VALU ? parse_alu_modifier(token, value, in)
                                       : parse_memory_modifier(token, value, in);
}

/* Restates op_sel as the fields and types that SDWA would give, so that execution has one form. */
static void apply_half_selection(instruction *in)
{
    unsigned flags = in->op->flags;
    for (int i = 0; i < in->source_count && !(flags & PACKED); i++) {
        operand *source = &in->source[i];
        if (flags & MIXED_PRECISION && in->op_sel_hi >> i & 1) {
            source->type = TYPE_F16;
            if (source->kind == OPERAND_CONSTANT && source->value > UINT16_MAX) {
                source->value = narrow_f16(float_of((uint32_t)source->value), false);
            }
        }
        if (in->op_sel >> i & 1 && strchr("hws", source->type)) {
            source->part = (field){16, 16};
        }
    }
    if (flags & KEEPS_OTHER_HALF) {
        bool high = flags & HIGH_HALF || in->op_sel >> in->source_count & 1;
        in->result[0].part = (field){high ? 16 : 0, 16};
        in->unused = UNUSED_PRESERVE;
    }
}

/* A load to LDS has no result, nor has an atomic unless sc0 asks for the old value. */
static const char *effective_signature(const char *text, const instruction *in)
{
    const char *signature = in->op->signature;
    bool no_result = strstr(text, " lds") || (in->op->flags & ATOMIC && !strstr(text, " sc0"));
    return no_result ? strchr(signature, ':') : signature;
}

bool parse_operands(const char *text, instruction *in)
{
    unsigned flags = in->op->flags;
    in->output_scale = 1.0F;
    in->op_sel_hi = flags & PACKED ? 7 : 0;
    in->to_lds = flags & TO_LDS;
    if (flags & (ENCODED_OPERANDS | BRANCHES)) {
        return true;
    }
    char copy[sizeof in->text];
    char *tokens[MAX_TOKENS];
    snprintf(copy, sizeof copy, "%s", text);
    int count = split(copy, tokens);
    int next = 0;
    bool is_source = false;
    for (const char *type = effective_signature(text, in); *type; type++) {
        if (*type == ':') {
            is_source = true;
            continue;
        }
        operand *parsed =
            is_source ? &in->source[in->source_count++] : &in->result[in->result_count++];
        if (next == count) {
            return false;
        }
        const char *token = tokens[next++];
        if (strncmp(token, "hwreg(", 6) != 0 && !parse_operand(token, *type, parsed)) {
            return false;
        }
    }
    if (flags & ACCUMULATES) {
        in->source[in->source_count++] = in->result[0];
    }
    for (; next < count; next++) {
        if (!parse_modifier(tokens[next], in)) {
            return false;
        }
    }
    if (flags & ATOMIC && flags & USES_DESCRIPTOR && in->sc0) {
        in->result[in->result_count++] = in->source[0];
        in->result[0].count = 1;
    }
    apply_half_selection(in);
    return true;
}
