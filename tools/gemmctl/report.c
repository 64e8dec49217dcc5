#include "report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <unistd.h>

enum { PROGRESS_COLUMNS = 79 };

static bool progress_shown;

static void *require_memory(void *memory)
{
    if (memory == NULL) {
        fputs("gemmctl: out of host memory\n", stderr);
        exit(FAILED);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return require_memory(calloc(count > 0 ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return require_memory(reallocarray(memory, count > 0 ? count : 1, size));
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list values)
{
    char *text = NULL;
    return require_memory(vasprintf(&text, format, values) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_list(format, values);
    va_end(values);
    return text;
}

/* Controls, line separators, and the marks that reorder text. */
static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

char *escape_text(const char *text)
{
    char *escaped = allocate(strlen(text) + 1, 4);
    char *end = escaped;
    for (const char *next = text; *next != '\0';) {
        char32_t code = 0;
        size_t length = mbrtoc32(&code, next, strnlen(next, 4), &(mbstate_t){0});
        if (length > 4 || code > 0x10FFFF || steers_terminal(code)) {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*next++);
        } else {
            end = mempcpy(end, next, length);
            next += length;
        }
    }
    return escaped;
}

__attribute__((format(printf, 1, 0))) static char *format_escaped(const char *format,
                                                                  va_list values)
{
    char *text = format_list(format, values);
    char *escaped = escape_text(text);
    free(text);
    return escaped;
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_escaped(format, values);
    va_end(values);
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ') {
        text[--length] = '\0';
    }
    clear_progress();
    puts(text);
    fflush(stdout);
    free(text);
}

void note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_escaped(format, values);
    va_end(values);
    clear_progress();
    fprintf(stderr, "gemmctl: %s\n", text);
    free(text);
}

void note_last_error(const char *subject)
{
    if (subject == NULL) {
        note("%s", gemmrt_last_error());
    } else {
        note("%s: %s", subject, gemmrt_last_error());
    }
}

void show_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO)) {
        return;
    }
    va_list values;
    va_start(values, format);
    char *text = format_escaped(format, values);
    va_end(values);
    fprintf(stderr, "\r%.*s\033[K", PROGRESS_COLUMNS, text);
    progress_shown = true;
    free(text);
}

void clear_progress(void)
{
    if (progress_shown) {
        fputs("\r\033[K", stderr);
        progress_shown = false;
    }
}
