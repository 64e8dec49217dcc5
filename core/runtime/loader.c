/* Finds plugins on a search path. */
#include "runtime.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PLUGIN_FOLDER "gemmrt"
#define PLUGIN_SUFFIX ".so"

static char default_folder[PATH_MAX + sizeof PLUGIN_FOLDER];

/* At load time, because the library's own path may be relative to the working directory. */
__attribute__((constructor)) static void find_default_folder(void)
{
    Dl_info library;
    if (dladdr(default_folder, &library) && realpath(library.dli_fname, default_folder)) {
        memcpy(strrchr(default_folder, '/') + 1, PLUGIN_FOLDER, sizeof PLUGIN_FOLDER);
    } else {
        default_folder[0] = '\0';
    }
}

static bool is_preferred(const struct plugin *newer, const struct plugin *older)
{
    return !is_rejected(newer) &&
           (is_rejected(older) || newer->table.priority > older->table.priority);
}

static gemmrt_status check_name_is_free(const gemmrt_runtime *runtime, const char *name)
{
    for (const struct plugin *other = runtime->plugins; other; other = other->next) {
        if (!is_rejected(other) && strcmp(other->name, name) == 0) {
            return FAIL(GEMMRT_UNAVAILABLE, "a plugin named %s is already loaded from %s", name,
                        other->path);
        }
    }
    return GEMMRT_OK;
}

/* Loads the file if `status` is GEMMRT_OK. Any failure becomes the reason for its rejection. */
static gemmrt_status add_plugin(gemmrt_runtime *runtime, const char *path, gemmrt_status status)
{
    size_t path_bytes = strlen(path) + 1;
    struct plugin *plugin = calloc(1, sizeof *plugin + path_bytes);
    if (!plugin) {
        return FAIL_NO_MEMORY();
    }
    memcpy(plugin->path, path, path_bytes);
    const char *slash = strrchr(plugin->path, '/');
    plugin->name = slash && slash[1] != '\0' ? slash + 1 : plugin->path;
    pthread_mutex_init(&plugin->mutex, NULL);

    if (status == GEMMRT_OK) {
        status = open_plugin_file(plugin);
    }
    if (status == GEMMRT_OK) {
        status = check_name_is_free(runtime, plugin->name);
    }
    if (status == GEMMRT_OK) {
        log_line("loaded %s from %s", plugin->name, path);
    } else {
        plugin->table.size = 0;
        (void)snprintf(plugin->reason, sizeof plugin->reason, "%s", gemmrt_last_error());
        log_line("rejected %s: %s", path, plugin->reason);
    }

    struct plugin **place = &runtime->plugins;
    while (*place && !is_preferred(plugin, *place)) {
        place = &(*place)->next;
    }
    plugin->next = *place;
    *place = plugin;
    return GEMMRT_OK;
}

static int has_plugin_name(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, PLUGIN_SUFFIX) == 0;
}

/* Not alphasort, whose order depends on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static gemmrt_status add_folder(gemmrt_runtime *runtime, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, has_plugin_name, compare_names);
    if (count < 0) {
        return errno == ENOMEM ? FAIL_NO_MEMORY()
                               : add_plugin(runtime, folder,
                                            FAIL(GEMMRT_UNAVAILABLE, "cannot read the folder: %m"));
    }
    gemmrt_status status = GEMMRT_OK;
    if (count == 0) {
        status = add_plugin(runtime, folder,
                            FAIL(GEMMRT_UNAVAILABLE, "the folder has no *" PLUGIN_SUFFIX " file"));
    }
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        (void)snprintf(path, sizeof path, "%s%s%s", folder, separator, entries[i]->d_name);
        if (status == GEMMRT_OK) {
            status = add_plugin(runtime, path, GEMMRT_OK);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static gemmrt_status add_entry(gemmrt_runtime *runtime, const char *entry)
{
    struct stat facts;
    if (entry[0] != '/') {
        return add_plugin(runtime, entry,
                          FAIL(GEMMRT_INVALID, "the search-path entry is %s; give an absolute path",
                               entry[0] == '\0' ? "empty" : "relative"));
    }
    if (stat(entry, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
        return add_plugin(runtime, entry, GEMMRT_OK);
    }
    gemmrt_status status = check_not_world_writable(entry);
    return status == GEMMRT_OK ? add_folder(runtime, entry) : add_plugin(runtime, entry, status);
}

gemmrt_status load_plugins(gemmrt_runtime *runtime, const char *search_path)
{
    if (!search_path) {
        search_path = secure_getenv("GEMMRT_PLUGIN_PATH");
        if (!search_path || search_path[0] == '\0') {
            return add_entry(runtime, default_folder);
        }
    }
    char *entries = strdup(search_path);
    if (!entries) {
        return FAIL_NO_MEMORY();
    }
    gemmrt_status status = GEMMRT_OK;
    for (char *rest = entries; rest && status == GEMMRT_OK;) {
        status = add_entry(runtime, strsep(&rest, ":"));
    }
    free(entries);
    return status;
}
