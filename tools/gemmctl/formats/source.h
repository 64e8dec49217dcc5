/* A tensor that the command line names as FILE:TENSOR, where FILE may be a checkpoint's folder. */
#ifndef GEMMCTL_SOURCE_H
#define GEMMCTL_SOURCE_H

#include "safetensors.h"

/* Close its file whatever the outcome. */
typedef struct stored_tensor {
    safetensors file;
    const tensor *entry; /* NULL if absent */
    bool from_folder;
} stored_tensor;

/* A refusal lists what the file has. */
outcome open_tensor(stored_tensor *stored, const char *source);

/* Looks in the tensor's own file, then in the other shards of its checkpoint. */
outcome find_beside(const stored_tensor *stored, const char *name, stored_tensor *found);

/* Whether `path` is the tensor's file, or another file of its checkpoint. */
bool is_file_of(const stored_tensor *stored, const char *path);

#endif
