/* Splits a text table, as people and spreadsheets save it, into rows and fields. */
#ifndef GEMMCTL_TABLE_H
#define GEMMCTL_TABLE_H

#include "report.h"

enum { MAX_CSV_LINE_BYTES = 65536, MAX_CSV_BYTES = 16 << 20 };
#define DIGITS "0123456789"

typedef struct table {
    const char *name;
    char *text; /* free() it whatever the outcome */
    const char *end;
    const char *next; /* the text that is still unread */
    size_t line;      /* of `next` */
    char delimiter;   /* a space stands for any run of blanks */
    /* The latest row: `field_count` strings, one after the other. */
    char fields[MAX_CSV_LINE_BYTES + 2];
    size_t field_count;
    size_t row_line;
    bool unclosed; /* a quote in it is never closed */
} table;

outcome table_open(table *csv, const char *path);

/* Reads no further than `end`. */
outcome read_row(table *csv, const char *end);

const char *next_field(const char *field);

/* Empty past the row's end. */
const char *field_at(const table *csv, size_t column);

/* The fields up to the last one that holds something. */
size_t used_fields(const table *csv);

/* The fields that begin like a number. */
size_t count_numbers(const table *csv);

/* Blank rows, rules, and titles: one field that does not begin like a number. */
bool is_decoration(const table *csv);

/* False unless the field is clearly a whole number from 1 to MAX_EXTENT. */
bool parse_cell(const table *csv, const char *field, int64_t *extent);

#endif
