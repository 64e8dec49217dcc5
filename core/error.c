#include "error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char last_message[MESSAGE_BYTES];
static _Thread_local bool plugin_gave_reason;

/* Messages quote paths and names from outside, which must not steer a terminal. */
__attribute__((format(printf, 2, 0))) static void format_line(char line[MESSAGE_BYTES],
                                                              const char *format, va_list arguments)
{
    line[0] = '\0';
    (void)vsnprintf(line, MESSAGE_BYTES, format, arguments);
    for (char *next = line; *next != '\0'; next++) {
        if ((unsigned char)*next < ' ' || *next == '\x7F') {
            *next = '?';
        }
    }
}

gemmrt_status record_failure(gemmrt_status status, const char *format, ...)
{
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, format, arguments);
    va_end(arguments);
    memcpy(last_message, line, strlen(line) + 1);
    plugin_gave_reason = true;
    return status;
}

void begin_plugin_call(void)
{
    plugin_gave_reason = false;
}

gemmrt_status end_plugin_call(gemmrt_status status, const char *plugin, const char *slot)
{
    if (status == GEMMRT_OK) {
        return status;
    }
    if ((unsigned)status > GEMMRT_DEVICE_FAULT) {
        return FAIL(GEMMRT_DEVICE_FAULT, "plugin %s returned the unknown status %d from %s", plugin,
                    (int)status, slot);
    }
    if (!plugin_gave_reason) {
        return FAIL(status, "plugin %s failed in %s and gave no reason", plugin, slot);
    }
    return status;
}

void log_line(const char *format, ...)
{
    const char *setting = secure_getenv("GEMMRT_LOG");
    if (!setting || setting[0] == '\0' || strcmp(setting, "0") == 0) {
        return;
    }
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "gemmrt: %s\n", line);
}

const char *gemmrt_last_error(void)
{
    return last_message;
}

const char *gemmrt_status_name(gemmrt_status status)
{
    static const char *const names[] = {"ok",          "invalid",       "unsupported",
                                        "unavailable", "out of memory", "device fault"};
    return (unsigned)status <= GEMMRT_DEVICE_FAULT ? names[status] : "unknown";
}
