/* Finds the lines of a table that name its columns, among titles and comments that look alike. */
#ifndef GEMMCTL_TABLE_HEADER_H
#define GEMMCTL_TABLE_HEADER_H

#include "table.h"

enum { MAX_AXES = 5 };

typedef struct axes {
    size_t count;
    const char *names[MAX_AXES];
    const char *in_words;
} axes;

typedef struct header {
    size_t named; /* axes */
    size_t columns[MAX_AXES];
    int matches[MAX_AXES];
    size_t field_count;
    size_t used_fields;
    size_t units; /* fields such as "(us)" after the axes, which spaces cut off a name */
    bool is_comment;
    size_t line;
    const char *rows; /* the text after it */
} header;

/* The header is the first line that names every axis; it decides the delimiter too. */
outcome read_header(table *csv, const axes *wanted, header *head);

/* Whether the latest row could head another table, which was joined to that of `head`. */
bool is_another_header(const table *csv, const axes *wanted, const header *head, header *found);

/* Whether the latest row, split at spaces, has a field for each column. */
bool fills_columns(const table *csv, const header *head);

/* Refuses a header that names an axis twice. */
outcome check_header(const table *csv, const axes *wanted, const header *found);

#endif
