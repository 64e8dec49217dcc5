#include "sized.h"

#include "error.h"

#include <string.h>

/* A larger size is an uninitialised field, not a future release. */
#define LARGEST_STRUCT 4096

static size_t size_field(const void *sized)
{
    uint32_t size;
    memcpy(&size, sized, sizeof size);
    return size;
}

gemmrt_status check_size(const struct sized_type *type, const void *theirs)
{
    if (!theirs) {
        return FAIL(GEMMRT_INVALID, "the %s is NULL", type->name);
    }
    size_t size = size_field(theirs);
    if (size < type->first_size || size > LARGEST_STRUCT) {
        return FAIL(GEMMRT_INVALID, "%s.size is %zu; set it to sizeof(%s)", type->name, size,
                    type->name);
    }
    return GEMMRT_OK;
}

gemmrt_status read_sized(const struct sized_type *type, const void *theirs, void *ours)
{
    TRY(check_size(type, theirs));
    size_t size = size_field(theirs);
    for (size_t offset = type->size; offset < size; offset++) {
        if (((const unsigned char *)theirs)[offset] != 0) {
            return FAIL(GEMMRT_INVALID,
                        "%s sets a field at byte %zu that gemmrt %s does not know; zero it or use "
                        "a newer library",
                        type->name, offset, gemmrt_version());
        }
    }
    if (size < type->size) {
        memset(ours, 0, type->size);
    }
    memcpy(ours, theirs, size < type->size ? size : type->size);
    uint32_t our_size = (uint32_t)type->size;
    memcpy(ours, &our_size, sizeof our_size);
    return GEMMRT_OK;
}

void write_sized(const struct sized_type *type, const void *ours, void *theirs)
{
    uint32_t size = (uint32_t)size_field(theirs);
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < type->size ? size : type->size);
    memcpy(theirs, &size, sizeof size);
}

gemmrt_status check_bits(const char *field, uint32_t bits, uint32_t known)
{
    if (bits & ~known) {
        return FAIL(GEMMRT_INVALID,
                    "%s has the bits 0x%x, which gemmrt %s does not know; clear them or use a "
                    "newer library",
                    field, bits & ~known, gemmrt_version());
    }
    return GEMMRT_OK;
}
