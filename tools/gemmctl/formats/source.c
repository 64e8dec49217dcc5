#include "source.h"

#include "checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Paths and tensor names may both hold colons: cuts `source` after the longest path that exists,
 * or else at its last colon. Returns the tensor's name, which is empty if none is given. */
static const char *cut_source(char *source)
{
    char *end = source + strlen(source);
    char *last = strrchr(source, ':');
    if (last == NULL || access(source, F_OK) == 0) {
        return end;
    }
    for (char *colon = last; colon != NULL;
         colon = memrchr(source, ':', (size_t)(colon - source))) {
        *colon = '\0';
        if (access(source, F_OK) == 0) {
            return colon + 1;
        }
        *colon = ':';
    }
    *last = '\0';
    return last + 1;
}

static outcome refuse_missing(const char *path, const char *name)
{
    if (*name == '\0') {
        note("name a tensor, as in %s:TENSOR", path);
    } else {
        note("%s has no tensor named '%s'", path, name);
    }
    checkpoint model;
    safetensors file = {.path = NULL};
    if (checkpoint_open(&model, path) == DONE && safetensors_open(&file, model.shards[0]) == DONE) {
        list_tensors(&file, name);
    }
    if (model.shard_count > 1) {
        note("that is the first of %zu shards", model.shard_count);
    }
    safetensors_close(&file);
    checkpoint_close(&model);
    return BAD_INPUT;
}

outcome open_tensor(stored_tensor *stored, const char *source)
{
    char *path = format_text("%s", source);
    const char *name = cut_source(path);
    outcome result = DONE;
    stored->from_folder = is_folder(path);
    if (stored->from_folder) {
        result = checkpoint_find(path, name, &stored->file, &stored->entry);
    } else {
        result = safetensors_open(&stored->file, path);
        stored->entry = result == DONE ? find_tensor(&stored->file, name) : NULL;
    }
    if (result == DONE && stored->entry == NULL) {
        result = refuse_missing(path, name);
    }
    free(path);
    return result;
}

outcome find_beside(const stored_tensor *stored, const char *name, stored_tensor *found)
{
    if (find_tensor(&stored->file, name) == NULL) {
        return checkpoint_find_beside(stored->file.path, name, &found->file, &found->entry);
    }
    outcome result = safetensors_open(&found->file, stored->file.path);
    found->entry = result == DONE ? find_tensor(&found->file, name) : NULL;
    return result;
}

bool is_file_of(const stored_tensor *stored, const char *path)
{
    if (stored->entry == NULL) {
        return false;
    }
    /* A link may lead out of a checkpoint, as in a download cache, or into one. */
    char *target = realpath(stored->file.path, NULL);
    bool is_member = same_file(stored->file.path, path) ||
                     is_beside_shard(stored->file.path, stored->from_folder, path) ||
                     (target != NULL && is_beside_shard(target, false, path));
    free(target);
    return is_member;
}
