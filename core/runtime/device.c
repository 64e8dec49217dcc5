/* Finds, describes and opens devices. */
#include "common/operations.h"
#include "core/operations/gate.h"
#include "core/planning/cache.h"
#include "core/sized.h"
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_INDEX 9 /* digits, so that it fits an int32_t */

/* A device by its place, before it need be open. */
struct device_place {
    struct plugin *plugin;
    int32_t index;
};

static gemmrt_device *device_at(struct device_place place)
{
    return &place.plugin->devices[place.index];
}

static gemmrt_status read_facts(struct device_place place)
{
    const gemmrt_plugin *table = &place.plugin->table;
    gemmrt_device_info info = {.size = sizeof info};
    char id[sizeof info.id] = "";
    (void)snprintf(id, sizeof id, "%s:%d", table->name, place.index);
    memcpy(info.id, id, sizeof id);
    TRY(CALL_PLUGIN(table, describe_device, place.index, &info));
    info.size = sizeof info;
    memcpy(info.id, id, sizeof id);
    info.name[sizeof info.name - 1] = '\0';
    info.architecture[sizeof info.architecture - 1] = '\0';
    if (info.compute_units < 1) {
        return FAIL(GEMMRT_UNAVAILABLE,
                    "%s reports %d compute units; its plugin must give 1 or more", id,
                    info.compute_units);
    }
    if (!table->alloc && info.platform != GEMMRT_PLATFORM_HOST) {
        return FAIL(GEMMRT_UNAVAILABLE,
                    "%s is not a host device, so its plugin must set the memory and stream slots",
                    id);
    }
    device_at(place)->info = info;
    return GEMMRT_OK;
}

static gemmrt_status ensure_described(struct device_place place)
{
    pthread_mutex_lock(&place.plugin->mutex);
    gemmrt_status status = device_at(place)->info.size ? GEMMRT_OK : read_facts(place);
    pthread_mutex_unlock(&place.plugin->mutex);
    return status;
}

static gemmrt_status open_device(struct device_place place)
{
    gemmrt_device *device = device_at(place);
    struct plan_cache *cache = create_plan_cache();
    if (!cache) {
        return FAIL_NO_MEMORY();
    }
    gemmrt_status status = CALL_PLUGIN(device->table, open_device, place.index, &device->handle);
    if (status != GEMMRT_OK) {
        destroy_plan_cache(cache);
        return status;
    }
    device->cache = cache;
    log_line("opened %s (%s)", device->info.id, device->info.name);
    return GEMMRT_OK;
}

void close_device(gemmrt_device *device)
{
    if (device->cache) {
        destroy_plan_cache(device->cache);
        device->table->close_device(device->handle);
    }
}

/* Extends the thread's message with what each plugin has to offer. */
static void list_plugins_in_error(const gemmrt_runtime *runtime, bool all_are_started)
{
    for (const struct plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
        if (is_rejected(plugin)) {
            record_failure(GEMMRT_UNAVAILABLE, "%s; '%s' was rejected: %s", gemmrt_last_error(),
                           plugin->path, plugin->reason);
        } else if (all_are_started && plugin->device_count == 0) {
            record_failure(GEMMRT_UNAVAILABLE, "%s; %s: %s", gemmrt_last_error(), plugin->name,
                           plugin->reason);
        } else {
            record_failure(GEMMRT_UNAVAILABLE, "%s; %s is loaded", gemmrt_last_error(),
                           plugin->name);
        }
    }
}

static gemmrt_status find_best(gemmrt_runtime *runtime, struct device_place *place)
{
    for (struct plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
        TRY(start_plugin(runtime, plugin));
        for (int32_t index = 0; index < plugin->device_count; index++) {
            *place = (struct device_place){plugin, index};
            gemmrt_status status = ensure_described(*place);
            if (status == GEMMRT_OUT_OF_MEMORY) {
                return status;
            }
            if (status != GEMMRT_OK) {
                log_line("passed over %s:%d: %s", plugin->name, index, gemmrt_last_error());
            } else if (!(device_at(*place)->info.flags & GEMMRT_DEVICE_SIMULATED)) {
                return GEMMRT_OK;
            }
        }
    }
    record_failure(GEMMRT_UNAVAILABLE, "there is no default device");
    list_plugins_in_error(runtime, true);
    return GEMMRT_UNAVAILABLE;
}

static gemmrt_status parse_id(const char *id, size_t *name_length, int32_t *index)
{
    *name_length = strcspn(id, ":");
    const char *digits = id[*name_length] == ':' ? id + *name_length + 1 : "0";
    size_t digit_count = strspn(digits, "0123456789");
    if (*name_length == 0 || digit_count == 0 || digit_count > LONGEST_INDEX ||
        digits[digit_count] != '\0') {
        return FAIL(GEMMRT_INVALID, "'%s' is not a device id; write PLUGIN or PLUGIN:INDEX", id);
    }
    *index = (int32_t)strtol(digits, NULL, 10);
    return GEMMRT_OK;
}

static gemmrt_status find_named(gemmrt_runtime *runtime, const char *id, struct device_place *place)
{
    size_t length = 0;
    TRY(parse_id(id, &length, &place->index));
    struct plugin *plugin = runtime->plugins;
    while (plugin && (is_rejected(plugin) || strncmp(plugin->name, id, length) != 0 ||
                      plugin->name[length] != '\0')) {
        plugin = plugin->next;
    }
    if (!plugin) {
        record_failure(GEMMRT_UNAVAILABLE, "there is no plugin for the device '%s'", id);
        list_plugins_in_error(runtime, false);
        return GEMMRT_UNAVAILABLE;
    }
    TRY(start_plugin(runtime, plugin));
    if (plugin->device_count == 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "%s has no device: %s", plugin->name, plugin->reason);
    }
    if (place->index >= plugin->device_count) {
        return FAIL(GEMMRT_UNAVAILABLE, "there is no device %s; the last is %s:%d", id,
                    plugin->name, plugin->device_count - 1);
    }
    place->plugin = plugin;
    return ensure_described(*place);
}

static gemmrt_status find_device(gemmrt_runtime *runtime, const char *id,
                                 struct device_place *place)
{
    TRY(require(runtime, "runtime"));
    if (id) {
        return find_named(runtime, id, place);
    }
    id = secure_getenv("GEMMRT_DEVICE");
    if (!id || id[0] == '\0') {
        return find_best(runtime, place);
    }
    gemmrt_status status = find_named(runtime, id, place);
    return status == GEMMRT_OK ? status : FAIL(status, "GEMMRT_DEVICE: %s", gemmrt_last_error());
}

gemmrt_status gemmrt_describe_device(gemmrt_runtime *runtime, const char *id,
                                     gemmrt_device_info *info)
{
    static const struct sized_type type = SIZED_TYPE(gemmrt_device_info, peak_gb_per_second);
    struct device_place place;
    TRY(check_size(&type, info));
    TRY(find_device(runtime, id, &place));
    write_sized(&type, &device_at(place)->info, info);
    return GEMMRT_OK;
}

gemmrt_status gemmrt_get_device(gemmrt_runtime *runtime, const char *id, gemmrt_device **device)
{
    struct device_place place;
    TRY(require(device, "device"));
    *device = NULL;
    TRY(find_device(runtime, id, &place));
    pthread_mutex_lock(&place.plugin->mutex);
    gemmrt_status status = device_at(place)->cache ? GEMMRT_OK : open_device(place);
    pthread_mutex_unlock(&place.plugin->mutex);
    if (status == GEMMRT_OK) {
        *device = device_at(place);
    }
    return status;
}

const gemmrt_device_info *gemmrt_device_facts(const gemmrt_device *device)
{
    return device ? &device->info : NULL;
}

gemmrt_status gemmrt_device_features(const gemmrt_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    gemmrt_features unwanted = 0;
    supported = supported ? supported : &unwanted;
    fast = fast ? fast : &unwanted;
    *supported = 0;
    *fast = 0;
    TRY(require(device, "device"));
    if (operation < GEMMRT_OP_GEMM || operation > LAST_OPERATION) {
        return FAIL(GEMMRT_INVALID, "%d is not a gemmrt_operation", (int)operation);
    }
    if (!has_role(dtype, operation_of(operation)->dtype_roles)) {
        return FAIL(GEMMRT_UNSUPPORTED, "no device has %s for %s", operation_of(operation)->name,
                    gemmrt_dtype_name(dtype));
    }
    TRY(gate_query(device->table, operation, dtype));
    TRY(CALL_PLUGIN(device->table, device_features, device->handle, operation, dtype, supported,
                    fast));
    *supported &= features_known_to(device->table);
    *fast &= features_known_to(device->table);
    return GEMMRT_OK;
}
