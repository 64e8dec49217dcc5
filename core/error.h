/* The thread's error message, and the log. */
#ifndef GEMMRT_CORE_ERROR_H
#define GEMMRT_CORE_ERROR_H

#include <gemmrt/gemmrt.h>

#define MESSAGE_BYTES 1024

/* Sets the thread's message and returns `status`. The arguments may include the old message. */
gemmrt_status record_failure(gemmrt_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

/* record_failure, in a form whose value compilers and analysers can see. */
#define FAIL(status, ...) (record_failure(status, __VA_ARGS__), (status))
#define FAIL_NO_MEMORY() FAIL(GEMMRT_OUT_OF_MEMORY, "out of host memory")

/* Returns a failure to the caller. Only for where nothing needs releasing. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        gemmrt_status tried = (call);                                                              \
        if (tried != GEMMRT_OK) {                                                                  \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static inline gemmrt_status require(const void *argument, const char *name)
{
    return argument ? GEMMRT_OK : FAIL(GEMMRT_INVALID, "%s is NULL", name);
}

/* Calls a plugin's slot. A failure always has a known code and a message of its own. */
#define CALL_PLUGIN(table, slot, ...)                                                              \
    (begin_plugin_call(), end_plugin_call((table)->slot(__VA_ARGS__), (table)->name, #slot))

void begin_plugin_call(void);
gemmrt_status end_plugin_call(gemmrt_status status, const char *plugin, const char *slot);

/* Prints one line to stderr, if GEMMRT_LOG is set. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
