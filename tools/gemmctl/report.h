/* Messages, exit statuses and memory. Whatever is printed through here stays text: names from
 * files and plugins cannot move the cursor or break a line. */
#ifndef GEMMCTL_REPORT_H
#define GEMMCTL_REPORT_H

#include "common/integer_math.h"

#include <gemmrt/gemmrt.h>
#include <stdbool.h>
#include <stdio.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The process's exit status. Whoever first returns a failure has printed its cause. */
typedef enum outcome { DONE = 0, FAILED = 1, BAD_INPUT = 2 } outcome;

/* A failure outranks bad input. */
static inline outcome worse(outcome a, outcome b)
{
    return a == FAILED || b == DONE ? a : b;
}

/* One line on standard output. */
void print_line(const char *format, ...) PRINTF_LIKE(1);

/* One line on standard error. */
void note(const char *format, ...) PRINTF_LIKE(1);

#define REFUSE(...) (note(__VA_ARGS__), BAD_INPUT)
#define FAIL(...) (note(__VA_ARGS__), FAILED)

/* Prints the library's latest error, after `subject` if that is not NULL. */
void note_last_error(const char *subject);

/* Prints the error if a library call failed. */
static inline outcome outcome_of(gemmrt_status status, const char *subject)
{
    if (status == GEMMRT_OK) {
        return DONE;
    }
    note_last_error(subject);
    return status == GEMMRT_OUT_OF_MEMORY || status == GEMMRT_DEVICE_FAULT ? FAILED : BAD_INPUT;
}

/* Replaces the progress line, if standard error is a terminal. Other output clears it. */
void show_progress(const char *format, ...) PRINTF_LIKE(1);
void clear_progress(void);

/* A copy of `text` with control characters and invalid UTF-8 written as \xNN. */
char *escape_text(const char *text);

/* These end the process when memory runs out. Free their results with free(). */
void *allocate(size_t count, size_t size);
void *reallocate(void *memory, size_t count, size_t size);
char *format_text(const char *format, ...) PRINTF_LIKE(1);

#endif
