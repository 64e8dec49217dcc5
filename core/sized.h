/* Structs that begin with their size, exchanged with callers built on older or newer headers. */
#ifndef GEMMRT_CORE_SIZED_H
#define GEMMRT_CORE_SIZED_H

#include <gemmrt/gemmrt.h>

struct sized_type {
    const char *name;
    size_t first_size; /* in the release that introduced it */
    size_t size;
};

/* `last` is the last field of the struct's first release, and stays so when the struct grows. */
#define SIZE_THROUGH(type, last) (offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)))
#define SIZED_TYPE(type, last) {#type, SIZE_THROUGH(type, last), sizeof(type)}

gemmrt_status check_size(const struct sized_type *type, const void *theirs);

/* Copies the caller's struct into ours. Fields that the caller lacks become zero. */
gemmrt_status read_sized(const struct sized_type *type, const void *theirs, void *ours);

/* Fills the caller's struct, whose size has passed check_size. Fields that we lack become zero. */
void write_sized(const struct sized_type *type, const void *ours, void *theirs);

/* Refuses bits of a flags field, or of a reserved one, that are outside `known`. */
gemmrt_status check_bits(const char *field, uint32_t bits, uint32_t known);

#endif
