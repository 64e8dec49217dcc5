#include "runtime.h"

#include "core/sized.h"
#include "core/tuning/tuning.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_DEVICES 1024

#define QUOTE(number) #number
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *gemmrt_version(void)
{
    return VERSION_TEXT(GEMMRT_VERSION_MAJOR, GEMMRT_VERSION_MINOR, GEMMRT_VERSION_PATCH);
}

gemmrt_status gemmrt_runtime_create(const gemmrt_runtime_options *options, gemmrt_runtime **runtime)
{
    static const struct sized_type type = SIZED_TYPE(gemmrt_runtime_options, plugin_path);
    gemmrt_runtime_options known = {.size = sizeof known};
    TRY(require(runtime, "runtime"));
    *runtime = NULL;
    if (options) {
        TRY(read_sized(&type, options, &known));
        TRY(check_bits("options.flags", known.flags, 0));
    }
    gemmrt_runtime *created = calloc(1, sizeof *created);
    if (!created) {
        return FAIL_NO_MEMORY();
    }
    gemmrt_status status = load_plugins(created, known.plugin_path);
    if (status == GEMMRT_OK) {
        status = load_tuning_from_environment(created);
    }
    if (status != GEMMRT_OK) {
        gemmrt_runtime_destroy(created);
        return status;
    }
    *runtime = created;
    return GEMMRT_OK;
}

void gemmrt_runtime_destroy(gemmrt_runtime *runtime)
{
    if (!runtime) {
        return;
    }
    while (runtime->plugins) {
        struct plugin *plugin = runtime->plugins;
        runtime->plugins = plugin->next;
        for (int32_t i = 0; i < plugin->device_count; i++) {
            close_device(&plugin->devices[i]);
        }
        pthread_mutex_destroy(&plugin->mutex);
        free(plugin->devices);
        free(plugin);
    }
    release_tuning(runtime);
    free(runtime);
}

static gemmrt_status count_devices(gemmrt_runtime *runtime, struct plugin *plugin)
{
    int32_t count = 0;
    TRY(CALL_PLUGIN(&plugin->table, count_devices, &count));
    if (count < 1 || count > MOST_DEVICES) {
        return FAIL(GEMMRT_UNAVAILABLE, "it counted %d devices", count);
    }
    plugin->devices = calloc((size_t)count, sizeof *plugin->devices);
    if (!plugin->devices) {
        return FAIL_NO_MEMORY();
    }
    for (int32_t i = 0; i < count; i++) {
        plugin->devices[i].runtime = runtime;
        plugin->devices[i].table = &plugin->table;
    }
    plugin->device_count = count;
    return GEMMRT_OK;
}

gemmrt_status start_plugin(gemmrt_runtime *runtime, struct plugin *plugin)
{
    gemmrt_status status = GEMMRT_OK;
    pthread_mutex_lock(&plugin->mutex);
    if (!plugin->is_started && !is_rejected(plugin)) {
        status = count_devices(runtime, plugin);
        /* A lack of memory may pass, so it is reported and not remembered. */
        plugin->is_started = status != GEMMRT_OUT_OF_MEMORY;
        if (plugin->is_started && status != GEMMRT_OK) {
            (void)snprintf(plugin->reason, sizeof plugin->reason, "%s", gemmrt_last_error());
            log_line("%s has no device: %s", plugin->name, plugin->reason);
            status = GEMMRT_OK;
        }
    }
    pthread_mutex_unlock(&plugin->mutex);
    return status;
}

int32_t gemmrt_plugin_count(const gemmrt_runtime *runtime)
{
    int32_t count = 0;
    for (const struct plugin *plugin = runtime ? runtime->plugins : NULL; plugin;
         plugin = plugin->next) {
        count++;
    }
    return count;
}

static gemmrt_plugin_state plugin_state(const struct plugin *plugin)
{
    if (is_rejected(plugin)) {
        return GEMMRT_PLUGIN_REJECTED;
    }
    return plugin->device_count > 0 ? GEMMRT_PLUGIN_READY : GEMMRT_PLUGIN_NO_DEVICE;
}

gemmrt_status gemmrt_describe_plugin(gemmrt_runtime *runtime, int32_t index,
                                     gemmrt_plugin_info *info)
{
    static const struct sized_type type = SIZED_TYPE(gemmrt_plugin_info, reserved);
    TRY(require(runtime, "runtime"));
    TRY(check_size(&type, info));
    struct plugin *plugin = runtime->plugins;
    for (int32_t i = 0; plugin && i != index; i++) {
        plugin = plugin->next;
    }
    if (!plugin) {
        return FAIL(GEMMRT_INVALID, "there is no plugin %d: the runtime has %d", index,
                    gemmrt_plugin_count(runtime));
    }
    TRY(start_plugin(runtime, plugin));
    gemmrt_plugin_info ours = {
        .state = plugin_state(plugin),
        .name = plugin->name,
        .path = plugin->path,
        .reason = plugin->reason,
        .abi_major = plugin->abi_major,
        .abi_minor = plugin->abi_minor,
        .device_count = plugin->device_count,
    };
    write_sized(&type, &ours, info);
    return GEMMRT_OK;
}
