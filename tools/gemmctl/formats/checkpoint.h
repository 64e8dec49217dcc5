/* A Hugging Face checkpoint: a folder of safetensors files, with an index if it is sharded. */
#ifndef GEMMCTL_CHECKPOINT_H
#define GEMMCTL_CHECKPOINT_H

#include "safetensors.h"

typedef struct checkpoint {
    char **shards; /* paths: those in the index, or else every safetensors file */
    size_t shard_count;
} checkpoint;

/* `path` may be a single file too. Close the checkpoint whatever the outcome. */
outcome checkpoint_open(checkpoint *model, const char *path);
void checkpoint_close(checkpoint *model);

/* Opens the shard that holds the tensor. If none does, `*found` is NULL and `file` is closed. */
outcome checkpoint_find(const char *folder, const char *name, safetensors *file,
                        const tensor **found);

/* As checkpoint_find, among the shards of the checkpoint that `shard` is part of, if any. */
outcome checkpoint_find_beside(const char *shard, const char *name, safetensors *file,
                               const tensor **found);

/* Whether `path` is a file of the checkpoint that `shard` is part of. An earlier result is not, nor
 * an empty file. */
bool is_beside_shard(const char *shard, bool folder_was_named, const char *path);

/* What config.json says of the language model; NULL if there is none that can be read. */
json_t *read_config(const char *checkpoint_path);

/* `right` may be NULL. */
bool same_file(const char *left, const char *right);
bool is_folder(const char *path);
bool ends_with(const char *text, const char *suffix);

#endif
