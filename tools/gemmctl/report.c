#include "report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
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

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) {
        return steers_terminal(text[0]) ? 0 : 1;
    }
    size_t length = (size_t)__builtin_clz(~((uint32_t)text[0] << 24));
    if (length < 2 || length > 4) {
        return 0;
    }
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool valid = code >= smallest[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid && !steers_terminal(code) ? length : 0;
}

char *escape_text(const char *text)
{
    char *escaped = allocate(strlen(text) + 1, 4);
    char *end = escaped;
    for (const unsigned char *next = (const unsigned char *)text; *next != 0;) {
        size_t length = printable_length(next);
        if (length == 0) {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", *next++);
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
