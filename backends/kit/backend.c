#include "kit/backend.h"

#include <pthread.h>
#include <stdlib.h>

struct gemmrt_plugin_plan {
    const gemmrt_plugin_device *device;
    const kit_operation *operation;
    max_align_t own[];
};

static const kit_backend *backend;

static void close_device(gemmrt_plugin_device *device)
{
    kit_device *base = (kit_device *)device;
    void *previous = NULL;
    if (base->is_open && kit_enter(device, &previous) == GEMMRT_OK) {
        if (backend->close != NULL) {
            backend->close(device);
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
    KIT_TRY(backend->open != NULL ? backend->open(device) : GEMMRT_OK);
    for (int row = 0; row < KIT_MAX_OPERATIONS; row++) {
        const kit_operation *operation = backend->operations[row];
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
    const kit_driver *driver = base->driver = backend->driver;
    base->info.size = sizeof base->info;
    KIT_TRY(backend->describe_device(index, &base->info));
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
    gemmrt_plugin_device *opened = calloc(1, backend->device_bytes);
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

/* Gives the query its operation's kernels. Fails, with NULL, if the table has no such row. */
static const kit_operation *find_operation(gemmrt_operation kind, kit_query *query)
{
    for (int row = 0; row < KIT_MAX_OPERATIONS; row++) {
        if (backend->operations[row] != NULL && backend->operations[row]->kind == kind) {
            query->kernels = ((const kit_device *)query->device)->kernels[row];
            return backend->operations[row];
        }
    }
    (void)kit_host->fail(GEMMRT_UNSUPPORTED, "%s does not have this operation", backend->name);
    return NULL;
}

static gemmrt_status device_features(const gemmrt_plugin_device *device, gemmrt_operation kind,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast)
{
    const kit_operation *operation = find_operation(kind, &(kit_query){.device = device});
    return operation ? operation->features(device, dtype, supported, fast) : GEMMRT_UNSUPPORTED;
}

static gemmrt_status candidates(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context)
{
    kit_query query = {device, NULL, request, visit, context};
    const kit_operation *operation = find_operation(request->operation, &query);
    return operation ? operation->candidates(&query, search) : GEMMRT_UNSUPPORTED;
}

static void destroy_plan(gemmrt_plugin_plan *plan)
{
    if (plan->operation->release != NULL) {
        plan->operation->release(plan->own);
    }
    free(plan);
}

static gemmrt_status create_plan(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan)
{
    kit_query query = {device, NULL, request, visit, context};
    const kit_operation *operation = find_operation(request->operation, &query);
    if (operation == NULL) {
        return GEMMRT_UNSUPPORTED;
    }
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

const gemmrt_plugin *kit_start(const gemmrt_host *host, const kit_backend *table)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static gemmrt_plugin plugin = {
        .size = sizeof plugin,
        .abi_minor = GEMMRT_ABI_MINOR,
        .open_device = open_device,
        .close_device = close_device,
        .device_features = device_features,
        .candidates = candidates,
        .create_plan = create_plan,
        .destroy_plan = destroy_plan,
        .execute = execute,
    };
    pthread_mutex_lock(&mutex);
    if (backend == NULL) {
        backend = table;
        plugin.name = table->name;
        plugin.priority = table->priority;
        plugin.count_devices = table->count_devices;
        plugin.describe_device = table->describe_device;
        if (table->driver != NULL) {
            kit_add_memory_slots(&plugin);
            kit_add_timer_slots(&plugin);
        }
    }
    pthread_mutex_unlock(&mutex);
    kit_host = host;
    return &plugin;
}
