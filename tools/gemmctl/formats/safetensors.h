/* The safetensors format: an 8-byte length, a JSON header, then the tensors' bytes. */
#ifndef GEMMCTL_SAFETENSORS_H
#define GEMMCTL_SAFETENSORS_H

#include "report.h"

#include <jansson.h>

enum { MAX_HEADER_BYTES = 16 << 20, MAX_TENSORS = 100000, MAX_RANK = 8 };

typedef struct tensor {
    const char *name;
    const char *dtype_name;
    gemmrt_dtype dtype; /* none for one that gemmrt does not have */
    size_t rank;
    int64_t shape[MAX_RANK]; /* of more axes, the first */
    uint64_t offset;         /* in the file */
    uint64_t bytes;
} tensor;

typedef struct safetensors {
    char *path; /* NULL when closed */
    int descriptor;
    json_t *header; /* owns the tensors' strings */
    tensor *tensors;
    size_t count;
} safetensors;

/* Reads and validates the header alone. Close the file whatever the outcome. */
outcome safetensors_open(safetensors *file, const char *path);
void safetensors_close(safetensors *file);

const tensor *find_tensor(const safetensors *file, const char *name);

/* Lists what the file has on standard error. Of many, those most like `wanted`. */
void list_tensors(const safetensors *file, const char *wanted);

typedef struct tensor_type {
    char text[256];
} tensor_type;

/* Such as "BF16 [16, 7168]". */
tensor_type type_of_tensor(const tensor *entry);

typedef struct mapping {
    const void *data; /* NULL for an empty tensor; not aligned */
    void *pages;
    size_t page_bytes;
} mapping;

/* Maps this tensor's pages and no others. */
outcome map_tensor(const safetensors *file, const tensor *entry, mapping *mapped);
void unmap_tensor(mapping *mapped);

/* Refuses a path that a rename could not, or should not, replace. */
outcome check_output_path(const char *path);

/* Whether the file holds only d, as write_result_file leaves it. */
bool is_result_file(const char *path);

/* Writes a file of one matrix, d, whole or not at all. */
outcome write_result_file(const char *path, gemmrt_dtype dtype, int64_t rows, int64_t cols,
                          const void *data);

const char *safetensors_dtype_name(gemmrt_dtype dtype);

#endif
