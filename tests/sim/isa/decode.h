/* From machine code to instructions: LLVM disassembles, and the text is parsed once. */
#ifndef SIM_ISA_DECODE_H
#define SIM_ISA_DECODE_H

#include "isa/instruction.h"

typedef struct {
    instruction *instructions; /* the caller frees them */
    size_t count;
    char unknown[640]; /* what cannot be run, each opcode once; empty if everything can */
} program;

/* False if the host has no memory or LLVM has no AMDGPU target. */
bool decode_program(const uint8_t *code, size_t size, uint64_t address, program *decoded);

/* Fills in the operands and modifiers of `in`, whose opcode is known. False if any is not
 * modelled. */
bool parse_operands(const char *text, instruction *in);

/* False, with the pair of instructions in `message`, if some path lacks a wait state. */
bool check_wait_states(const program *code, char *message, size_t size);

/* Takes one DPP modifier, such as "row_shr" with the value "1". False if it is none. */
bool parse_dpp_modifier(const char *name, const char *value, dpp_control *dpp);

#endif
