#include "checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_JSON_BYTES = 64 << 20 };
#define INDEX_NAME "model.safetensors.index.json"
#define CONFIG_NAME "config.json"

bool same_file(const char *left, const char *right)
{
    struct stat a;
    struct stat b;
    return right != NULL && stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static char *folder_of(const char *path)
{
    char *copy = format_text("%s", path);
    char *folder = format_text("%s", dirname(copy));
    free(copy);
    return folder;
}

static bool is_numbered_shard(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strstr(slash != NULL ? slash : path, "-of-") != NULL;
}

/* `*document` is NULL if the folder has no such file. */
static outcome read_json(const char *folder, const char *name, json_t **document)
{
    char *path = format_text("%s/%s", folder, name);
    struct stat status;
    outcome result = DONE;
    *document = NULL;
    bool present = stat(path, &status) == 0;
    if (present && (!S_ISREG(status.st_mode) || status.st_size > MAX_JSON_BYTES)) {
        result = REFUSE("%s is not a file of at most %d MiB", path, MAX_JSON_BYTES >> 20);
    } else if (present) {
        json_error_t error;
        *document = json_load_file(path, JSON_ALLOW_NUL, &error);
        result = *document != NULL ? DONE : REFUSE("%s:%d: %s", path, error.line, error.text);
    }
    free(path);
    return result;
}

json_t *read_config(const char *checkpoint_path)
{
    char *folder = is_folder(checkpoint_path) ? format_text("%s", checkpoint_path)
                                              : folder_of(checkpoint_path);
    json_t *config = NULL;
    if (read_json(folder, CONFIG_NAME, &config) != DONE) {
        note("going on without " CONFIG_NAME);
    }
    json_t *language_model = json_incref(json_object_get(config, "text_config"));
    json_object_update_new(config, language_model);
    free(folder);
    return config;
}

static outcome check_weight_map(const char *folder, json_t *map)
{
    if (json_object_size(map) == 0) {
        return REFUSE("%s/" INDEX_NAME " has no weight_map", folder);
    }
    for (void *member = json_object_iter(map); member != NULL;
         member = json_object_iter_next(map, member)) {
        const char *shard = json_string_value(json_object_iter_value(member));
        if (shard == NULL || strchr(shard, '/') != NULL) {
            return REFUSE("%s/" INDEX_NAME
                          ": the shard of '%.200s' is not the name of a file in that folder",
                          folder, json_object_iter_key(member));
        }
    }
    return DONE;
}

/* The index's map from tensors to shards; NULL if the folder has no index. */
static outcome read_weight_map(const char *folder, json_t **map)
{
    json_t *index = NULL;
    outcome result = read_json(folder, INDEX_NAME, &index);
    *map = json_incref(json_object_get(index, "weight_map"));
    result = index != NULL ? check_weight_map(folder, *map) : result;
    json_decref(index);
    return result;
}

static void add_shard(checkpoint *model, char *path)
{
    model->shards = reallocate(model->shards, model->shard_count + 1, sizeof(char *));
    model->shards[model->shard_count++] = path;
}

static void add_indexed_shards(checkpoint *model, const char *folder, json_t *map)
{
    json_t *seen = json_object();
    for (void *member = json_object_iter(map); member != NULL;
         member = json_object_iter_next(map, member)) {
        const char *shard = json_string_value(json_object_iter_value(member));
        if (json_object_get(seen, shard) == NULL) {
            json_object_set_new(seen, shard, json_true());
            add_shard(model, format_text("%s/%s", folder, shard));
        }
    }
    json_decref(seen);
}

static int is_shard(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ends_with(entry->d_name, ".safetensors");
}

static outcome add_listed_shards(checkpoint *model, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_shard, alphasort);
    if (count < 0) {
        return REFUSE("cannot read %s: %s", folder, strerror(errno));
    }
    for (int i = 0; i < count; i++) {
        add_shard(model, format_text("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count > 0 ? DONE : REFUSE("%s has no .safetensors files", folder);
}

outcome checkpoint_open(checkpoint *model, const char *path)
{
    *model = (checkpoint){.shards = NULL};
    if (!is_folder(path)) {
        add_shard(model, format_text("%s", path));
        return DONE;
    }
    json_t *map = NULL;
    outcome result = read_weight_map(path, &map);
    if (result == DONE && map != NULL) {
        add_indexed_shards(model, path, map);
    } else if (result == DONE) {
        result = add_listed_shards(model, path);
    }
    json_decref(map);
    return result;
}

void checkpoint_close(checkpoint *model)
{
    for (size_t i = 0; i < model->shard_count; i++) {
        free(model->shards[i]);
    }
    free(model->shards);
}

static outcome search_shards(const checkpoint *model, const char *name, safetensors *file,
                             const tensor **found)
{
    for (size_t i = 0; i < model->shard_count; i++) {
        if (safetensors_open(file, model->shards[i]) != DONE) {
            return BAD_INPUT;
        }
        *found = find_tensor(file, name);
        if (*found != NULL) {
            break;
        }
        safetensors_close(file);
    }
    return DONE;
}

/* With an index, only the shard that it names is opened: the others need not be downloaded. */
static outcome search_folder(const char *folder, bool search_unindexed, const char *name,
                             safetensors *file, const tensor **found)
{
    checkpoint model = {.shards = NULL};
    json_t *map = NULL;
    *found = NULL;
    outcome result = read_weight_map(folder, &map);
    const char *shard = json_string_value(json_object_get(map, name));
    if (result == DONE && shard != NULL) {
        add_shard(&model, format_text("%s/%s", folder, shard));
    } else if (result == DONE && map == NULL && search_unindexed) {
        result = add_listed_shards(&model, folder);
    }
    if (result == DONE) {
        result = search_shards(&model, name, file, found);
    }
    checkpoint_close(&model);
    json_decref(map);
    return result;
}

outcome checkpoint_find(const char *folder, const char *name, safetensors *file,
                        const tensor **found)
{
    return search_folder(folder, true, name, file, found);
}

outcome checkpoint_find_beside(const char *shard, const char *name, safetensors *file,
                               const tensor **found)
{
    char *folder = folder_of(shard);
    outcome result = search_folder(folder, is_numbered_shard(shard), name, file, found);
    free(folder);
    return result;
}

bool is_beside_shard(const char *shard, bool folder_was_named, const char *path)
{
    char *folder = folder_of(shard);
    bool is_checkpoint = folder_was_named || is_numbered_shard(shard);
    bool holds_it = false;
    struct dirent **entries = NULL;
    struct stat status;
    bool has_contents = stat(path, &status) == 0 && status.st_size > 0;
    int count = has_contents ? scandir(folder, &entries, NULL, NULL) : 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *member = format_text("%s/%s", folder, name);
        is_checkpoint =
            is_checkpoint || strcmp(name, INDEX_NAME) == 0 || strcmp(name, CONFIG_NAME) == 0;
        holds_it = holds_it || same_file(member, path);
        free(member);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return is_checkpoint && holds_it && !is_result_file(path);
}
