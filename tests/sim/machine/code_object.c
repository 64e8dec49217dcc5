#include "machine/code_object.h"

#include <elf.h>
#include <stdlib.h>

enum { MACHINE_GFX942 = 0x4C, NOTE_METADATA = 32 };

_Static_assert(sizeof(kernel_descriptor) == 64, "the layout is the ABI's");

/* The image need not be aligned, so every header is copied out. */
#define DEFINE_READER(name, type)                                                                  \
    static type name(const uint8_t *table, size_t index)                                           \
    {                                                                                              \
        type entry;                                                                                \
        memcpy(&entry, table + index * sizeof entry, sizeof entry);                                \
        return entry;                                                                              \
    }
DEFINE_READER(file_header, Elf64_Ehdr)
DEFINE_READER(segment_at, Elf64_Phdr)
DEFINE_READER(section_at, Elf64_Shdr)
DEFINE_READER(symbol_at, Elf64_Sym)
DEFINE_READER(note_header, Elf64_Nhdr)

static allocation *map_segments(const uint8_t *elf, const Elf64_Ehdr *header)
{
    size_t size = 0;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = segment_at(elf + header->e_phoff, i);
        if (segment.p_type == PT_LOAD && segment.p_vaddr + segment.p_memsz > size) {
            size = segment.p_vaddr + segment.p_memsz;
        }
    }
    allocation *image = memory_allocate(size);
    for (size_t i = 0; image && i < header->e_phnum; i++) {
        Elf64_Phdr segment = segment_at(elf + header->e_phoff, i);
        if (segment.p_type == PT_LOAD && segment.p_filesz <= segment.p_memsz) {
            memory_write(image, segment.p_vaddr, segment.p_filesz, elf + segment.p_offset);
        }
        image->internal = true;
    }
    return image;
}

static bool read_notes(const uint8_t *notes, size_t size, code_object *loaded)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note = note_header(notes + at, 0);
        size_t body = at + sizeof note + (note.n_namesz + 3ULL) / 4 * 4;
        if (note.n_type == NOTE_METADATA && body + note.n_descsz <= size) {
            return read_metadata(notes + body, note.n_descsz, loaded);
        }
        at = body + (note.n_descsz + 3ULL) / 4 * 4;
    }
    return false;
}

/* As in the real loader, a kernel and its descriptor must both be in .dynsym. */
static bool locate_kernel(const uint8_t *elf, const Elf64_Shdr *symbols, const char *names,
                          kernel *k)
{
    size_t length = strlen(k->name);
    bool described = false;
    for (size_t i = 0; i < symbols->sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol = symbol_at(elf + symbols->sh_offset, i);
        const char *name = names + symbol.st_name;
        if (strncmp(name, k->name, length) != 0 ||
            symbol.st_value + symbol.st_size > k->image->size) {
            continue;
        }
        if (name[length] == '\0') {
            k->code_offset = symbol.st_value;
            k->code_size = symbol.st_size;
        } else if (strcmp(name + length, ".kd") == 0 && symbol.st_size == sizeof k->descriptor) {
            memcpy(&k->descriptor, k->image->bytes + symbol.st_value, sizeof k->descriptor);
            described = true;
        }
    }
    return described && k->code_size && k->descriptor.argument_bytes <= MAX_ARGUMENT_BYTES;
}

/* Relocations are not applied, so a code object that has any is refused. */
static bool read_sections(const uint8_t *elf, const Elf64_Ehdr *header, code_object *loaded)
{
    const uint8_t *sections = elf + header->e_shoff;
    Elf64_Shdr symbols = {0};
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(sections, i);
        if (section.sh_type == SHT_DYNSYM) {
            symbols = section;
        } else if (section.sh_type == SHT_RELA ||
                   (section.sh_type == SHT_NOTE &&
                    !read_notes(elf + section.sh_offset, section.sh_size, loaded))) {
            return false;
        }
    }
    for (size_t i = 0; i < loaded->kernel_count; i++) {
        const char *names = (const char *)elf + section_at(sections, symbols.sh_link).sh_offset;
        loaded->kernels[i].image = loaded->image;
        if (!locate_kernel(elf, &symbols, names, &loaded->kernels[i])) {
            return false;
        }
    }
    return loaded->kernel_count > 0;
}

load_result load_code_object(const uint8_t *elf, code_object *loaded)
{
    *loaded = (code_object){0};
    if (memcmp(elf, ELFMAG, SELFMAG) != 0) {
        return LOAD_INVALID;
    }
    Elf64_Ehdr header = file_header(elf, 0);
    if (header.e_machine != EM_AMDGPU || (header.e_flags & 0xFF) != MACHINE_GFX942) {
        return LOAD_WRONG_TARGET;
    }
    loaded->image = map_segments(elf, &header);
    if (!loaded->image) {
        return LOAD_NO_MEMORY;
    }
    if (!read_sections(elf, &header, loaded)) {
        unload_code_object(loaded);
        return LOAD_INVALID;
    }
    return LOADED;
}

void unload_code_object(code_object *loaded)
{
    for (size_t i = 0; i < loaded->kernel_count; i++) {
        free(loaded->kernels[i].code.instructions);
    }
    free(loaded->kernels);
    memory_free(loaded->image);
}
