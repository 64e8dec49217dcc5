/* An open device, and the table through which the kit uses its driver. */
#ifndef GEMMRT_KIT_DEVICE_H
#define GEMMRT_KIT_DEVICE_H

#include <gemmrt/plugin.h>

#include <stdbool.h>

enum { KIT_MAX_OPERATIONS = 8, KIT_MAX_MODULES = 32 };

/* CUDA and HIP give these flags the same values. */
enum { KIT_STREAM_NON_BLOCKING = 1, KIT_CAPTURE_THREAD_LOCAL = 1 };

/* The calls return the driver's own code, which is 0 for success. */
typedef struct kit_driver {
    /* Unless the code is 0, fails with its status and "<doing>: <the driver's words>". With no
     * `doing`, the failure is one that nobody can act on, and leaves no message. */
    gemmrt_status (*check)(int code, const char *doing);
    int (*open_context)(int32_t ordinal, int *handle, void **context);
    int (*close_context)(int handle); /* may be NULL */
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*load)(void **module, const void *image);
    int (*unload)(void *module);
    int (*get_function)(void **function, void *module, const char *name);
    int (*alloc)(void **memory, size_t bytes);
    int (*free)(void *memory);
    int (*copy)(void *to, const void *from, size_t bytes, unsigned kind, void *stream);
    int (*fill)(void *memory, int value, size_t bytes, void *stream);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*wait)(void *stream);
    int (*begin_capture)(void *stream, unsigned mode);
    int (*end_capture)(void *stream, void **graph);
    int (*destroy_graph)(void *graph);
    int (*instantiate)(void **executable, void *graph, unsigned long long flags);
    int (*replay)(void *executable, void *stream);
    int (*destroy_executable)(void *executable);
    int (*create_event)(void **event);
    int (*destroy_event)(void *event);
    int (*record)(void *event, void *stream);
    int (*elapsed)(float *milliseconds, void *start, void *stop);
} kit_driver;

/* The first member of each plugin's gemmrt_plugin_device. */
typedef struct kit_device {
    gemmrt_device_info info;
    const kit_driver *driver;
    int handle;
    void *context;
    bool is_open;
    int module_count;
    struct {
        const void *image;
        void *handle;
    } modules[KIT_MAX_MODULES];
    void *kernels[KIT_MAX_OPERATIONS];
} kit_device;

/* Atomic, because two threads may create runtimes at once. */
extern const gemmrt_host *_Atomic kit_host;

gemmrt_status kit_no_memory(void);

/* A core of ABI 1.0 has no room for it. */
static inline void kit_set_last_cache(gemmrt_device_info *info, uint64_t bytes)
{
    if (info->size >= offsetof(gemmrt_device_info, last_cache_bytes) + sizeof bytes) {
        info->last_cache_bytes = bytes;
    }
}

#define KIT_TRY(call)                                                                              \
    do {                                                                                           \
        const gemmrt_status tried = (call);                                                        \
        if (tried != GEMMRT_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* Makes the device the thread's current one, until kit_leave restores the caller's. */
gemmrt_status kit_enter(const gemmrt_plugin_device *device, void **previous);
void kit_leave(const gemmrt_plugin_device *device, void *previous);

/* Returns the status of a call that is made while the device is current. */
#define KIT_RETURN_ON_DEVICE(device, call)                                                         \
    do {                                                                                           \
        void *callers = NULL;                                                                      \
        KIT_TRY(kit_enter(device, &callers));                                                      \
        const gemmrt_status outcome = (call);                                                      \
        kit_leave(device, callers);                                                                \
        return outcome;                                                                            \
    } while (0)

/* Finds a kernel in an embedded image, which is loaded once and stays until the device closes. */
gemmrt_status kit_load_kernel(gemmrt_plugin_device *device, const void *image, const char *symbol,
                              void **function);

void kit_add_memory_slots(gemmrt_plugin *plugin);
void kit_add_timer_slots(gemmrt_plugin *plugin);

#endif
