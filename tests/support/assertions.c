#include "assertions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void (*before_failing)(void);

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, " (%s:%d)\n", file, line);
    if (before_failing != NULL) {
        before_failing();
    }
    _fail(file, line);
    abort(); /* cmocka has jumped away */
}

void check_mentions(const char *text, const char *words, const char *file, int line)
{
    if (strstr(text, words) == NULL) {
        fail_at(file, line, "\"%s\" does not mention \"%s\"", text, words);
    }
}

void check_outcome(gemmrt_status got, const char *call, gemmrt_status wanted, const char *words,
                   const char *file, int line)
{
    const char *message = got == GEMMRT_OK ? "" : gemmrt_last_error();
    if (got != wanted) {
        fail_at(file, line, "%s gave %s \"%s\", not %s \"%s\"", call, gemmrt_status_name(got),
                message, gemmrt_status_name(wanted), words);
    }
    check_mentions(message, words, file, line);
}
