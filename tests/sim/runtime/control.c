/* The lock, the settings, injected errors and the rest of sim_control.h. */
#include "runtime/state.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

runtime_state runtime;
object *live_objects;
_Thread_local int current_device;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool started;
static _Thread_local hipError_t last_error;

static struct {
    char function[64]; /* empty for any */
    int successes;
    hipError_t error;
} injection;

static long long environment_number(const char *name, long long fallback)
{
    const char *text = getenv(name);
    if (!text) {
        return fallback;
    }
    char *end;
    long long value = strtoll(text, &end, 0);
    if (end == text || *end || value < 0) {
        fprintf(stderr, "gfx942 simulator: %s is not a count; using %lld\n", name, fallback);
        return fallback;
    }
    return value;
}

static void inject(const char *function, size_t length, long successes, long error)
{
    snprintf(injection.function, sizeof injection.function, "%.*s", (int)length, function);
    injection.successes = (int)successes;
    injection.error = (hipError_t)error;
}

static void read_injection(void)
{
    const char *text = getenv("GEMMRT_SIM_FAIL");
    injection.error = hipSuccess;
    if (!text) {
        return;
    }
    const char *first = strchr(text, ':');
    const char *second = first ? strchr(first + 1, ':') : NULL;
    if (second) {
        inject(text, (size_t)(first - text), strtol(first + 1, NULL, 10),
               strtol(second + 1, NULL, 10));
    } else {
        fputs("gfx942 simulator: GEMMRT_SIM_FAIL is not name:successes:error; ignored\n", stderr);
    }
}

static void reset(void)
{
    const char *architecture = getenv("GEMMRT_SIM_ARCH");
    runtime.settings = (sim_settings){
        .device_count = (int)environment_number("GEMMRT_SIM_DEVICES", 1),
        .compute_units = (int)environment_number("GEMMRT_SIM_CUS", 304),
        .xcds = 8,
        .runtime_version = (int)environment_number("GEMMRT_SIM_VERSION", 60342134),
        .seed = (uint64_t)environment_number("GEMMRT_SIM_SEED", 1),
        .max_wave_instructions = 200000000,
    };
    snprintf(runtime.settings.architecture, sizeof runtime.settings.architecture, "%s",
             architecture ? architecture : "gfx942:sramecc+:xnack-");
    runtime.fault = (sim_fault){0};
    runtime.launch_count = 0;
    memory_clear_traffic();
    read_injection();
}

void lock_runtime(void)
{
    pthread_mutex_lock(&mutex);
    if (!started) {
        started = true;
        reset();
    }
}

void unlock_runtime(void)
{
    pthread_mutex_unlock(&mutex);
}

hipError_t begin_call(const char *name)
{
    lock_runtime();
    hipError_t error = injection.error;
    if (!error || (injection.function[0] && strcmp(name, injection.function) != 0) ||
        injection.successes-- > 0) {
        return hipSuccess;
    }
    injection.error = hipSuccess;
    return error;
}

hipError_t end_call(hipError_t error)
{
    unlock_runtime();
    last_error = error ? error : last_error;
    return error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

void *create_object(object_kind kind, size_t size)
{
    object *created = calloc(1, size);
    if (created) {
        *created = (object){kind, current_device, live_objects};
        live_objects = created;
    }
    return created;
}

void *find_object(const void *handle, object_kind kind)
{
    object *found = live_objects;
    while (found && found != handle) {
        found = found->next;
    }
    return found && found->kind == kind ? found : NULL;
}

void destroy_object(void *handle)
{
    object **link = &live_objects;
    while (*link != handle) {
        link = &(*link)->next;
    }
    *link = (*link)->next;
    free(handle);
}

sim_settings sim_get_settings(void)
{
    lock_runtime();
    sim_settings settings = runtime.settings;
    unlock_runtime();
    return settings;
}

void sim_set_settings(const sim_settings *settings)
{
    lock_runtime();
    runtime.settings = *settings;
    unlock_runtime();
}

void sim_reset(void)
{
    lock_runtime();
    reset();
    unlock_runtime();
}

sim_fault sim_get_fault(void)
{
    lock_runtime();
    sim_fault fault = runtime.fault;
    unlock_runtime();
    return fault;
}

uint64_t sim_launch_count(void)
{
    lock_runtime();
    uint64_t count = runtime.launch_count;
    unlock_runtime();
    return count;
}

const sim_report *sim_get_report(uint64_t index)
{
    uint64_t count = sim_launch_count();
    bool kept = index < count && count - index <= SIM_REPORTS_KEPT;
    return kept ? &runtime.reports[index % SIM_REPORTS_KEPT] : NULL;
}

sim_traffic sim_get_traffic(const void *device_pointer)
{
    lock_runtime();
    const allocation *block = memory_find((uintptr_t)device_pointer, 1);
    sim_traffic traffic = block ? block->traffic : (sim_traffic){0};
    unlock_runtime();
    return traffic;
}

size_t sim_written_bytes(const void *device_pointer, size_t size, uint8_t *flags)
{
    lock_runtime();
    uint64_t address = (uintptr_t)device_pointer;
    const allocation *block = memory_find(address, size);
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        bool written = block && memory_is_defined(block, address - block->address + i);
        count += written;
        if (flags) {
            flags[i] = written;
        }
    }
    unlock_runtime();
    return count;
}

void sim_inject_error(const char *function, int successes, int error)
{
    lock_runtime();
    inject(function ? function : "", sizeof injection.function, successes, error);
    unlock_runtime();
}

bool sim_error_pending(void)
{
    lock_runtime();
    bool is_pending = injection.error != hipSuccess;
    unlock_runtime();
    return is_pending;
}

size_t sim_live_objects(void)
{
    lock_runtime();
    size_t count = runtime.allocation_count;
    for (const object *live = live_objects; live; live = live->next) {
        count++;
    }
    unlock_runtime();
    return count;
}
