/* Counts what the groups' processes tell, and prints it as text, TAP and JUnit XML. */
#ifndef CONFORMANCE_REPORT_H
#define CONFORMANCE_REPORT_H

#include <stdbool.h>

enum { TEXT_BYTES = 768 };

/* An event travels from a group's process as one line: this letter, then its text. */
typedef enum event_kind {
    EVENT_DEVICE = 'D',      /* the device is open; its description */
    EVENT_REPEAT = 'R',      /* the options that select the same device and cases again */
    EVENT_CASE = 'C',        /* a case begins; its name */
    EVENT_KERNEL = 'K',      /* the kernel under test; empty for none */
    EVENT_FAILURE = 'F',     /* what was wrong; a case may have many */
    EVENT_SKIP = 'S',        /* why the case does not run */
    EVENT_ERROR_SHARE = 'E', /* "share label": an error as a share of its bound */
    EVENT_CASE_END = 'Z',
    EVENT_GROUP_END = 'G',
} event_kind;

/* Exits if the JUnit file cannot be written. */
void report_start(void);

/* The events of one process lie between these two. */
void report_begin_group(const char *name);
void report_event(event_kind kind, const char *text);
void report_end_group(double seconds);

/* Prints the totals, and gives the exit status. */
int report_finish(double seconds);

#endif
