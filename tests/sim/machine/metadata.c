/* Reads what a launch needs from a code object's MessagePack note. */
#include "machine/code_object.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const uint8_t *at, *end;
    bool failed;
} reader;

typedef struct {
    enum { NUMBER, STRING, ARRAY, MAP } type;
    uint64_t value; /* or length */
    const char *text;
} item;

static const uint8_t *take(reader *r, uint64_t size)
{
    r->failed |= size > (uint64_t)(r->end - r->at);
    if (r->failed) {
        return NULL;
    }
    r->at += size;
    return r->at - size;
}

static uint64_t big_endian(reader *r, int size)
{
    const uint8_t *bytes = take(r, (uint64_t)size);
    uint64_t value = 0;
    for (int i = 0; bytes && i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

static item next_item(reader *r)
{
    unsigned tag = (unsigned)big_endian(r, 1);
    item found = {NUMBER, tag, NULL};
    if (tag >= 0x80 && tag < 0xA0) {
        found = (item){tag < 0x90 ? MAP : ARRAY, tag & 15, NULL};
    } else if (tag >= 0xA0 && tag < 0xC0) {
        found = (item){STRING, tag & 31, NULL};
    } else if (tag >= 0xCC && tag < 0xD4) {
        found.value = big_endian(r, 1 << (tag & 3));
    } else if (tag >= 0xD9 && tag < 0xDC) {
        found = (item){STRING, big_endian(r, 1 << (tag - 0xD9)), NULL};
    } else if (tag >= 0xDC && tag < 0xE0) {
        found = (item){tag < 0xDE ? ARRAY : MAP, big_endian(r, 2 << (tag & 1)), NULL};
    } else if (tag > 0xC3 && tag < 0xE0) {
        r->failed = true; /* binary, float or extension: LLVM writes none */
    }
    if (found.type == STRING) {
        found.text = (const char *)take(r, found.value);
    }
    return r->failed ? (item){0} : found;
}

static void skip_value(reader *r)
{
    for (uint64_t left = 1; left && !r->failed; left--) {
        item found = next_item(r);
        left += found.type == MAP ? 2 * found.value : found.type == ARRAY ? found.value : 0;
    }
}

/* Looks a key up in the map at `map`. The result has failed if the key is not there. */
static reader member(reader map, const char *key)
{
    item header = next_item(&map);
    for (uint64_t i = 0; header.type == MAP && i < header.value && !map.failed; i++) {
        item name = next_item(&map);
        if (name.text && name.value == strlen(key) && memcmp(name.text, key, name.value) == 0) {
            return map;
        }
        skip_value(&map);
    }
    map.failed = true;
    return map;
}

static uint32_t number_member(reader map, const char *key)
{
    reader value = member(map, key);
    return (uint32_t)next_item(&value).value;
}

static void string_member(reader map, const char *key, char *text, size_t size)
{
    reader value = member(map, key);
    item found = next_item(&value);
    snprintf(text, size, "%.*s", found.text ? (int)found.value : 0, found.text ? found.text : "");
}

static bool read_kernel(reader map, kernel *k)
{
    string_member(map, ".name", k->name, sizeof k->name);
    k->max_threads = number_member(map, ".max_flat_workgroup_size");
    reader list = member(map, ".args");
    uint64_t count = next_item(&list).value;
    for (; k->argument_count < count && k->argument_count < MAX_ARGUMENTS; skip_value(&list)) {
        kernel_argument *argument = &k->arguments[k->argument_count++];
        argument->offset = number_member(list, ".offset");
        argument->size = number_member(list, ".size");
        string_member(list, ".value_kind", argument->kind, sizeof argument->kind);
        if ((uint64_t)argument->offset + argument->size > MAX_ARGUMENT_BYTES) {
            return false;
        }
    }
    return count <= MAX_ARGUMENTS;
}

bool read_metadata(const uint8_t *note, size_t size, code_object *loaded)
{
    reader list = member((reader){note, note + size, false}, "amdhsa.kernels");
    uint64_t count = next_item(&list).value;
    if (count == 0 || count > size || loaded->kernels) {
        return false;
    }
    loaded->kernels = calloc(count, sizeof *loaded->kernels);
    for (; loaded->kernels && loaded->kernel_count < count; skip_value(&list)) {
        if (!read_kernel(list, &loaded->kernels[loaded->kernel_count++])) {
            return false;
        }
    }
    return loaded->kernels && !list.failed;
}
