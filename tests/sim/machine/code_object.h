/* A loaded code object and its kernels. */
#ifndef SIM_MACHINE_CODE_OBJECT_H
#define SIM_MACHINE_CODE_OBJECT_H

#include "isa/decode.h"
#include "machine/memory.h"

enum { MAX_ARGUMENTS = 64, MAX_ARGUMENT_BYTES = 4096 };

/* The 64 bytes of a NAME.kd symbol. */
typedef struct {
    uint32_t lds_bytes, scratch_bytes, argument_bytes, reserved_12;
    int64_t entry_offset;
    uint8_t reserved_24[20];
    uint32_t rsrc3, rsrc1, rsrc2;
    uint16_t properties, preload;
    uint32_t reserved_60;
} kernel_descriptor;

typedef struct {
    uint32_t offset, size;
    char kind[32]; /* such as "by_value" or "hidden_block_count_x" */
} kernel_argument;

typedef struct {
    char name[256];
    kernel_argument arguments[MAX_ARGUMENTS];
    uint32_t argument_count, max_threads;
    kernel_descriptor descriptor;
    allocation *image;
    size_t code_offset, code_size;
    program code; /* decoded at the first launch */
} kernel;

typedef struct {
    allocation *image;
    kernel *kernels;
    size_t kernel_count;
} code_object;

typedef enum { LOADED, LOAD_INVALID, LOAD_WRONG_TARGET, LOAD_NO_MEMORY } load_result;

/* Like the real loader's, its argument has no length: the ELF headers are trusted for that. */
load_result load_code_object(const uint8_t *elf, code_object *loaded);
void unload_code_object(code_object *loaded);

/* Creates the kernels from the MessagePack note, with their names, arguments and thread limits. */
bool read_metadata(const uint8_t *note, size_t size, code_object *loaded);

#endif
