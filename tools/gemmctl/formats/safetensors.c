#include "safetensors.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8, LISTED_TENSORS = 40 };

typedef struct stored_dtype {
    const char *name;
    unsigned bits;
    gemmrt_dtype dtype;
} stored_dtype;

/* A file may hold others too; their sizes go unchecked, and they cannot be operands. */
static const stored_dtype stored_dtypes[] = {
    {"F32", 32, GEMMRT_F32},
    {"F16", 16, GEMMRT_F16},
    {"BF16", 16, GEMMRT_BF16},
    {"F8_E4M3", 8, GEMMRT_F8_E4M3FN},
    {"F8_E4M3FNUZ", 8, GEMMRT_F8_E4M3FNUZ},
    {"F8_E8M0", 8, GEMMRT_E8M0},
    {"F4", 4, GEMMRT_F4_E2M1},
    {"F8_E5M2", 8, GEMMRT_DTYPE_NONE},
    {"F64", 64, GEMMRT_DTYPE_NONE},
    {"BOOL", 8, GEMMRT_DTYPE_NONE},
    {"I8", 8, GEMMRT_DTYPE_NONE},
    {"U8", 8, GEMMRT_DTYPE_NONE},
    {"I16", 16, GEMMRT_DTYPE_NONE},
    {"U16", 16, GEMMRT_DTYPE_NONE},
    {"I32", 32, GEMMRT_DTYPE_NONE},
    {"U32", 32, GEMMRT_DTYPE_NONE},
    {"I64", 64, GEMMRT_DTYPE_NONE},
    {"U64", 64, GEMMRT_DTYPE_NONE},
};

static stored_dtype find_dtype(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(stored_dtypes); i++) {
        if (strcmp(stored_dtypes[i].name, name) == 0) {
            return stored_dtypes[i];
        }
    }
    return (stored_dtype){name, 0, GEMMRT_DTYPE_NONE};
}

const char *safetensors_dtype_name(gemmrt_dtype dtype)
{
    const stored_dtype *stored = stored_dtypes;
    while (stored->dtype != dtype && stored->dtype != GEMMRT_DTYPE_NONE) {
        stored++;
    }
    return stored->name;
}

tensor_type type_of_tensor(const tensor *entry)
{
    tensor_type type;
    size_t length = (size_t)snprintf(type.text, sizeof type.text, "%.32s [", entry->dtype_name);
    for (size_t axis = 0; axis < entry->rank && axis < MAX_RANK; axis++) {
        length += (size_t)snprintf(type.text + length, sizeof type.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", entry->shape[axis]);
    }
    snprintf(type.text + length, sizeof type.text - length,
             entry->rank > MAX_RANK ? ", ...]" : "]");
    return type;
}

/* Checks them all, and keeps the first `capacity`. */
static bool read_counts(const json_t *array, int64_t *counts, size_t capacity)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0) {
            return false;
        }
        if (i < capacity) {
            counts[i] = json_integer_value(item);
        }
    }
    return json_is_array(array);
}

static bool fills_bytes(const json_t *shape, uint64_t element_bits, uint64_t bytes)
{
    uint64_t bits = element_bits;
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        uint64_t extent = (uint64_t)json_integer_value(json_array_get(shape, axis));
        if (__builtin_mul_overflow(bits, extent, &bits)) {
            return false;
        }
    }
    return bits % 8 == 0 && bits / 8 == bytes;
}

static outcome read_entry(const char *path, const json_t *value, uint64_t data_start, tensor *entry)
{
    const json_t *shape = json_object_get(value, "shape");
    const json_t *offsets = json_object_get(value, "data_offsets");
    int64_t range[2] = {0, 0};
    entry->dtype_name = json_string_value(json_object_get(value, "dtype"));
    if (entry->dtype_name == NULL) {
        return REFUSE("%s: tensor '%.200s' has no dtype", path, entry->name);
    }
    if (!read_counts(shape, entry->shape, MAX_RANK)) {
        return REFUSE("%s: the shape of tensor '%.200s' is not a list of extents of 0 or more",
                      path, entry->name);
    }
    if (json_array_size(offsets) != 2 || !read_counts(offsets, range, 2) || range[1] < range[0]) {
        return REFUSE("%s: the data_offsets of tensor '%.200s' are not [begin, end]", path,
                      entry->name);
    }
    stored_dtype stored = find_dtype(entry->dtype_name);
    entry->dtype = stored.dtype;
    entry->rank = json_array_size(shape);
    entry->offset = data_start + (uint64_t)range[0];
    entry->bytes = (uint64_t)(range[1] - range[0]);
    if (stored.bits > 0 && !fills_bytes(shape, stored.bits, entry->bytes)) {
        return REFUSE("%s: tensor '%.200s' is %s, which does not match the %" PRIu64
                      " bytes of its data_offsets",
                      path, entry->name, type_of_tensor(entry).text, entry->bytes);
    }
    return DONE;
}

static int compare_places(const void *left, const void *right)
{
    const tensor *a = left;
    const tensor *b = right;
    if (a->offset != b->offset) {
        return a->offset < b->offset ? -1 : 1;
    }
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The format has no gaps, and one would be the only sign of a header length that is a little off.
 */
static outcome check_places(safetensors *file, uint64_t data_start, uint64_t file_bytes)
{
    qsort(file->tensors, file->count, sizeof(tensor), compare_places);
    uint64_t end = data_start;
    for (const tensor *entry = file->tensors; entry < file->tensors + file->count; entry++) {
        if (entry->offset + entry->bytes > file_bytes) {
            return REFUSE("%s is truncated: tensor '%.200s' ends at byte %" PRIu64
                          ", and the file has %" PRIu64,
                          file->path, entry->name, entry->offset + entry->bytes, file_bytes);
        }
        if (entry->offset < end) {
            return REFUSE("%s: tensors '%.200s' and '%.200s' overlap", file->path, entry[-1].name,
                          entry->name);
        }
        if (entry->offset > end) {
            return REFUSE("%s: the %" PRIu64 " bytes before tensor '%.200s' belong to no tensor",
                          file->path, entry->offset - end, entry->name);
        }
        end += entry->bytes;
    }
    if (end < file_bytes) {
        return REFUSE("%s: the last %" PRIu64 " bytes belong to no tensor", file->path,
                      file_bytes - end);
    }
    return DONE;
}

static outcome read_entries(safetensors *file, uint64_t data_start, uint64_t file_bytes)
{
    if (!json_is_object(file->header)) {
        return REFUSE("%s: the header is not a JSON object", file->path);
    }
    json_object_del(file->header, "__metadata__");
    if (json_object_size(file->header) > MAX_TENSORS) {
        return REFUSE("%s has %zu tensors; the limit is %d", file->path,
                      json_object_size(file->header), MAX_TENSORS);
    }
    file->tensors = allocate(json_object_size(file->header), sizeof(tensor));
    for (void *member = json_object_iter(file->header); member != NULL;
         member = json_object_iter_next(file->header, member)) {
        tensor *entry = &file->tensors[file->count++];
        entry->name = json_object_iter_key(member);
        if (read_entry(file->path, json_object_iter_value(member), data_start, entry) != DONE) {
            return BAD_INPUT;
        }
    }
    return check_places(file, data_start, file_bytes);
}

static outcome read_exactly(const safetensors *file, void *to, size_t bytes, off_t offset)
{
    ssize_t got = pread(file->descriptor, to, bytes, offset);
    if (got < 0) {
        return REFUSE("cannot read %s: %s", file->path, strerror(errno));
    }
    return (size_t)got == bytes ? DONE : REFUSE("%s is truncated: it has no header", file->path);
}

/* JSON allows the character 0 in any string, and jansson does not. */
static void replace_escaped_zeros(char *text)
{
    for (char *next = text; (next = strchr(next, '\\')) != NULL && next[1] != '\0'; next += 2) {
        if (strncmp(next, "\\u0000", 6) == 0) {
            next[5] = '1';
        }
    }
}

static outcome read_header(safetensors *file, uint64_t file_bytes)
{
    uint64_t length = 0;
    if (read_exactly(file, &length, LENGTH_BYTES, 0) != DONE) {
        return BAD_INPUT;
    }
    if (memcmp(&length, "version ", LENGTH_BYTES) == 0) {
        return REFUSE("%s is a Git LFS pointer; 'git lfs pull' fetches the tensors", file->path);
    }
    length = le64toh(length);
    if (length > MAX_HEADER_BYTES) {
        return REFUSE("%s is not a safetensors file, or its header of %" PRIu64
                      " bytes is over the limit of %d MiB",
                      file->path, length, MAX_HEADER_BYTES >> 20);
    }
    if (LENGTH_BYTES + length > file_bytes) {
        return REFUSE("%s is truncated: its header ends at byte %" PRIu64
                      ", and the file has %" PRIu64,
                      file->path, LENGTH_BYTES + length, file_bytes);
    }
    char *text = allocate(length + 1, 1);
    outcome result = read_exactly(file, text, length, LENGTH_BYTES);
    if (result == DONE) {
        json_error_t error;
        replace_escaped_zeros(text);
        file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
        result = file->header != NULL ? read_entries(file, LENGTH_BYTES + length, file_bytes)
                                      : REFUSE("%s: the header is not valid JSON at byte %d: %s",
                                               file->path, error.position, error.text);
    }
    free(text);
    return result;
}

outcome safetensors_open(safetensors *file, const char *path)
{
    /* Without O_NONBLOCK, a named pipe would hang here. */
    *file = (safetensors){.path = format_text("%s", path),
                          .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0) {
        return REFUSE("cannot open %s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return REFUSE("%s is not a regular file", path);
    }
    return read_header(file, (uint64_t)status.st_size);
}

void safetensors_close(safetensors *file)
{
    if (file->path != NULL && file->descriptor >= 0) {
        close(file->descriptor);
    }
    json_decref(file->header);
    free(file->tensors);
    free(file->path);
    *file = (safetensors){.path = NULL};
}

bool is_result_file(const char *path)
{
    static const char opening[] = "{\"d\":{\"dtype\":";
    char found[128] = ""; /* room for its header */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    bool read = pread(descriptor, found, sizeof found - 1, LENGTH_BYTES) > 0;
    close(descriptor);
    return read && strncmp(found, opening, strlen(opening)) == 0 && strstr(found, "]}}") != NULL &&
           strstr(found, "},") == NULL;
}

const tensor *find_tensor(const safetensors *file, const char *name)
{
    for (size_t i = 0; i < file->count; i++) {
        if (strcmp(file->tensors[i].name, name) == 0) {
            return &file->tensors[i];
        }
    }
    return NULL;
}

static size_t common_prefix(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] != '\0' && a[length] == b[length]) {
        length++;
    }
    return length;
}

static int compare_likeness(const void *left, const void *right, void *wanted)
{
    const char *a = ((const tensor *)left)->name;
    const char *b = ((const tensor *)right)->name;
    int order = (int)common_prefix(b, wanted) - (int)common_prefix(a, wanted);
    return order != 0 ? order : strverscmp(a, b);
}

void list_tensors(const safetensors *file, const char *wanted)
{
    tensor *sorted = allocate(file->count, sizeof *sorted);
    memcpy(sorted, file->tensors, file->count * sizeof *sorted);
    qsort_r(sorted, file->count, sizeof *sorted, compare_likeness, (void *)wanted);
    note("%s has %zu %s", file->path, file->count, file->count == 1 ? "tensor" : "tensors");
    for (size_t i = 0; i < file->count && i < LISTED_TENSORS; i++) {
        note("  %.200s  %s", sorted[i].name, type_of_tensor(&sorted[i]).text);
    }
    if (file->count > LISTED_TENSORS) {
        note("  and %zu more", file->count - LISTED_TENSORS);
    }
    free(sorted);
}

outcome map_tensor(const safetensors *file, const tensor *entry, mapping *mapped)
{
    *mapped = (mapping){.data = NULL};
    if (entry->bytes == 0) {
        return DONE;
    }
    uint64_t lead = entry->offset % (uint64_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, lead + entry->bytes, PROT_READ, MAP_PRIVATE, file->descriptor,
                       (off_t)(entry->offset - lead));
    if (pages == MAP_FAILED) {
        return FAIL("cannot map '%s' of %s: %s", entry->name, file->path, strerror(errno));
    }
    *mapped = (mapping){pages + lead, pages, lead + entry->bytes};
    return DONE;
}

void unmap_tensor(mapping *mapped)
{
    if (mapped->pages != NULL) {
        munmap(mapped->pages, mapped->page_bytes);
    }
    *mapped = (mapping){.data = NULL};
}
