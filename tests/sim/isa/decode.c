#include "isa/decode.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>

static const opcode_table *const tables[] = {
    &scalar_alu_table, &vector_integer_table, &vector_float_table,  &vector_compare_table,
    &cross_lane_table, &lds_permute_table,    &mfma_table,          &control_table,
    &lds_table,        &scalar_memory_table,  &vector_memory_table,
};

static LLVMDisasmContextRef open_disassembler(void)
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    return LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx942", NULL, 0, NULL, NULL);
}

/* The encoding makes no difference beyond what the operands and modifiers show. */
static void drop_encoding_suffix(char *name)
{
    static const char *const suffixes[] = {"_e32", "_e64", "_sdwa", "_dpp"};
    char *last = strrchr(name, '_');
    for (size_t i = 0; last && i < COUNT_OF(suffixes); i++) {
        if (strcmp(last, suffixes[i]) == 0) {
            *last = '\0';
        }
    }
}

static bool find_opcode(const char *name, instruction *in)
{
    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        for (size_t i = 0; i < tables[t]->count; i++) {
            if (strcmp(name, tables[t]->opcodes[i].name) == 0) {
                in->op = &tables[t]->opcodes[i];
                in->class = tables[t]->class;
                return true;
            }
        }
    }
    return false;
}

static void touch(instruction *in, int reg, int count)
{
    for (int i = 0; i < count && in->touched_count < MAX_TOUCHED; i++) {
        in->touched[in->touched_count++] = (uint16_t)(reg + i);
    }
}

/* EXEC is left out as a source: it can be neither undefined nor the target of a load. */
static void list_registers(instruction *in)
{
    unsigned flags = in->op->flags;
    for (int i = 0; i < in->result_count; i++) {
        touch(in, in->result[i].reg, in->result[i].count);
    }
    touch(in, REG_SCC, flags & WRITES_SCC ? 1 : 0);
    touch(in, REG_EXEC, flags & WRITES_EXEC ? 2 : 0);
    in->written_count = in->touched_count;
    for (int i = 0; i < in->source_count; i++) {
        touch(in, in->source[i].reg, in->source[i].count);
    }
    touch(in, REG_SCC, flags & READS_SCC ? 1 : 0);
    touch(in, REG_VCC, flags & READS_VCC ? 2 : 0);
    touch(in, REG_M0, in->to_lds ? 1 : 0);
}

static void note_unknown(program *decoded, const char *what)
{
    char entry[200];
    size_t used = strlen(decoded->unknown);
    snprintf(entry, sizeof entry, " `%s`", what);
    if (!strstr(decoded->unknown, entry)) {
        snprintf(decoded->unknown + used, sizeof decoded->unknown - used, "%s", entry);
    }
}

static void interpret_text(program *decoded, instruction *in)
{
    char name[64];
    int length = (int)strcspn(in->text, " ");
    snprintf(name, sizeof name, "%.*s", length, in->text);
    drop_encoding_suffix(name);
    if (!find_opcode(name, in)) {
        note_unknown(decoded, name);
    } else if (parse_operands(in->text + length, in)) {
        list_registers(in);
    } else {
        note_unknown(decoded, in->text);
    }
}

static int compare_address(const void *key, const void *element)
{
    uint64_t wanted = *(const uint64_t *)key;
    uint64_t found = ((const instruction *)element)->address;
    return (wanted > found) - (wanted < found);
}

/* A branch that leaves the kernel keeps a null target, and faults if it is taken. */
static void link_branches(program *decoded)
{
    for (size_t i = 0; i < decoded->count; i++) {
        instruction *in = &decoded->instructions[i];
        if (in->op && in->op->flags & BRANCHES) {
            uint64_t target = in->next_address + (uint64_t)((int64_t)(int16_t)in->word * 4);
            in->target = bsearch(&target, decoded->instructions, decoded->count, sizeof *in,
                                 compare_address);
        }
    }
}

bool decode_program(const uint8_t *code, size_t size, uint64_t address, program *decoded)
{
    static LLVMDisasmContextRef disassembler;
    if (!disassembler) {
        disassembler = open_disassembler();
    }
    /* One more, with no opcode, stops a wave that runs off the end. */
    *decoded = (program){.instructions = calloc(size / 4 + 1, sizeof(instruction))};
    if (!disassembler || !decoded->instructions) {
        free(decoded->instructions);
        decoded->instructions = NULL;
        return false;
    }
    for (size_t at = 0; at + 4 <= size;) {
        instruction *in = &decoded->instructions[decoded->count++];
        char text[sizeof in->text];
        size_t length = LLVMDisasmInstruction(disassembler, (uint8_t *)code + at, size - at,
                                              address + at, text, sizeof text);
        memcpy(&in->word, code + at, sizeof in->word);
        in->address = address + at;
        at += length ? length : 4;
        in->next_address = address + at;
        if (length) {
            snprintf(in->text, sizeof in->text, "%s", text + strspn(text, " \t"));
            interpret_text(decoded, in);
        } else {
            snprintf(in->text, sizeof in->text, ".long 0x%08x", in->word);
            note_unknown(decoded, in->text);
        }
    }
    link_branches(decoded);
    return true;
}
