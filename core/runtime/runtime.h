/* The runtime, its plugins and their devices. */
#ifndef GEMMRT_CORE_RUNTIME_H
#define GEMMRT_CORE_RUNTIME_H

#include "core/error.h"

#include <gemmrt/plugin.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct gemmrt_device {
    gemmrt_runtime *runtime;
    const gemmrt_plugin *table;
    gemmrt_device_info info; /* its size is 0 until the device is described */
    gemmrt_plugin_device *handle;
    struct plan_cache *cache; /* NULL until the device is open */
};

/* A plugin, or a file or search-path entry that was rejected. */
struct plugin {
    struct plugin *next;
    gemmrt_plugin table; /* a copy at this release's size; its size is 0 if rejected */
    uint32_t abi_major;
    uint32_t abi_minor;
    const char *name;
    char reason[MESSAGE_BYTES];

    pthread_mutex_t mutex; /* held to start the driver, and to describe or open a device */
    bool is_started;
    int32_t device_count;
    gemmrt_device *devices;

    char path[];
};

struct gemmrt_runtime {
    struct plugin *plugins;              /* in order of preference */
    struct tuning_table *_Atomic tuning; /* the latest loaded first */
};

static inline bool is_rejected(const struct plugin *plugin)
{
    return plugin->table.size == 0;
}

/* Adds a plugin to the runtime for each file or entry tried, loaded or not. It fails only for lack
 * of memory. A NULL path is GEMMRT_PLUGIN_PATH, or else the folder beside the library. */
gemmrt_status load_plugins(gemmrt_runtime *runtime, const char *search_path);

gemmrt_status check_not_world_writable(const char *path);

/* Loads plugin->path, which is absolute, and sets the table, name and ABI version. */
gemmrt_status open_plugin_file(struct plugin *plugin);

/* Counts the plugin's devices, once. Having none is not a failure. */
gemmrt_status start_plugin(gemmrt_runtime *runtime, struct plugin *plugin);

void close_device(gemmrt_device *device);

#endif
