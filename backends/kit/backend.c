#include "kit/backend.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct gemmrt_plugin_plan {
    const gemmrt_plugin_device *device;
    const kit_operation *operation;
    max_align_t own[];
};

const kit_backend *kit_table;

static void close_device(gemmrt_plugin_device *device)
{
    kit_device *base = (kit_device *)device;
    void *previous = NULL;
    if (base->is_open && kit_enter(device, &previous) == GEMMRT_OK) {
        if (kit_table->close != NULL) {
            kit_table->close(device);
        }
        for (int i = 0; i < base->module_count; i++) {
            (void)base->driver->check(base->driver->unload(base->modules[i].handle), NULL);
        }
        kit_leave(device, previous);
    }
    if (base->is_open && base->driver != NULL && base->driver->close_context != NULL) {
        (void)base->driver->close_context(base->handle);
    }
    for (int row = 0; row < KIT_MAX_OPERATIONS; row++) {
        free(base->kernels[row]);
    }
    free(device);
}

static gemmrt_status load_operations(gemmrt_plugin_device *device)
{
    void **kernels = ((kit_device *)device)->kernels;
    KIT_TRY(kit_table->open != NULL ? kit_table->open(device) : GEMMRT_OK);
    for (int row = 0; row < KIT_MAX_OPERATIONS; row++) {
        const kit_operation *operation = kit_table->operations[row];
        if (operation != NULL && operation->load != NULL) {
            kernels[row] = calloc(1, operation->kernels_bytes);
            KIT_TRY(kernels[row] != NULL ? operation->load(device, kernels[row]) : kit_no_memory());
        }
    }
    return GEMMRT_OK;
}

static gemmrt_status prepare_device(int32_t index, gemmrt_plugin_device *device)
{
    kit_device *base = (kit_device *)device;
    const kit_driver *driver = base->driver = kit_table->driver;
    base->info.size = sizeof base->info;
    KIT_TRY(kit_table->describe_device(index, &base->info));
    if (driver != NULL) {
        KIT_TRY(
            driver->check(driver->open_context(base->info.ordinal, &base->handle, &base->context),
                          "opening the GPU"));
    }
    base->is_open = true;
    KIT_RETURN_ON_DEVICE(device, load_operations(device));
}

static gemmrt_status open_device(int32_t index, gemmrt_plugin_device **device)
{
    gemmrt_plugin_device *opened = calloc(1, kit_table->device_bytes);
    if (opened == NULL) {
        return kit_no_memory();
    }
    gemmrt_status status = prepare_device(index, opened);
    if (status != GEMMRT_OK) {
        close_device(opened);
        return status;
    }
    *device = opened;
    return GEMMRT_OK;
}

/* The next row of this kind after `row`, or -1. */
static int next_row(gemmrt_operation kind, int row)
{
    while (++row < KIT_MAX_OPERATIONS) {
        if (kit_table->operations[row] != NULL && kit_table->operations[row]->kind == kind) {
            return row;
        }
    }
    return -1;
}

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation kind,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    int row = next_row(kind, -1);
    if (row < 0) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "%s does not have this operation",
                              kit_table->name);
    }
    gemmrt_status status = GEMMRT_UNSUPPORTED;
    for (; row >= 0; row = next_row(kind, row)) {
        gemmrt_features own = 0;
        gemmrt_features own_fast = 0;
        if (kit_table->operations[row]->features(device, dtype, &own, &own_fast) == GEMMRT_OK) {
            *supported |= own;
            *fast |= own_fast;
            status = GEMMRT_OK;
        }
    }
    return status;
}

/* If no row has any, the last one's reason stands. */
static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    gemmrt_status status = GEMMRT_UNSUPPORTED;
    for (int row = -1; (row = next_row(request->operation, row)) >= 0;) {
        const kit_query query = {device, ((kit_device *)device)->kernels[row], request, visit,
                                 context};
        const gemmrt_status own = kit_table->operations[row]->candidates(&query, search);
        if (own != GEMMRT_OK && own != GEMMRT_UNSUPPORTED) {
            return own;
        }
        status = own == GEMMRT_OK ? own : status;
    }
    return status;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    if (plan != NULL && plan->operation->release != NULL) {
        plan->operation->release(plan->own);
    }
    free(plan);
}

static bool owns_name(const kit_operation *operation, const char *kernel)
{
    return operation->prefix == NULL ||
           strncmp(kernel, operation->prefix, strlen(operation->prefix)) == 0;
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    int row = next_row(request->operation, -1);
    while (row >= 0 && !owns_name(kit_table->operations[row], kernel)) {
        row = next_row(request->operation, row);
    }
    if (row < 0) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "%s has no kernel '%s' for this operation",
                              kit_table->name, kernel);
    }
    const kit_operation *operation = kit_table->operations[row];
    const kit_query query = {device, ((kit_device *)device)->kernels[row], request, visit, context};
    gemmrt_plugin_plan *created = calloc(1, sizeof *created + operation->plan_bytes);
    if (created == NULL) {
        return kit_no_memory();
    }
    created->device = device;
    created->operation = operation;
    gemmrt_status status = operation->plan(&query, kernel, created->own);
    if (status != GEMMRT_OK) {
        destroy_plan(created);
        return status;
    }
    *plan = created;
    return GEMMRT_OK;
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *args)
{
    KIT_RETURN_ON_DEVICE(plan->device, plan->operation->launch(plan->own, args));
}

gemmrt_plugin kit_plugin = {
    .size = sizeof kit_plugin,
    .abi_minor = GEMMRT_ABI_MINOR,
    .open_device = open_device,
    .close_device = close_device,
    .device_features = device_features,
    .candidates = candidates,
    .create_plan = create_plan,
    .destroy_plan = destroy_plan,
    .execute = execute,
};

const gemmrt_plugin *kit_start(const gemmrt_host *host, const kit_backend *table)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (kit_table == NULL) {
        kit_table = table;
        kit_plugin.name = table->name;
        kit_plugin.priority = table->priority;
        kit_plugin.count_devices = table->count_devices;
        kit_plugin.describe_device = table->describe_device;
        if (table->driver != NULL) {
            kit_add_memory_slots(&kit_plugin);
            kit_add_timer_slots(&kit_plugin);
        }
    }
    pthread_mutex_unlock(&mutex);
    kit_host = host;
    return &kit_plugin;
}
