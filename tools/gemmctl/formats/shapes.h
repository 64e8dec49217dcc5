/* The problems that explain, bench and tune work on, and the ways to name them. */
#ifndef GEMMCTL_SHAPES_H
#define GEMMCTL_SHAPES_H

#include "report.h"

#define MAX_EXTENT INT64_C(2147483647)
enum { MAX_SHAPES = 16384, MAX_CSV_LINE_BYTES = 65536, MAX_CSV_BYTES = 16 << 20 };

typedef enum grouping { UNGROUPED, MASKED, CONTIGUOUS } grouping;

typedef struct shape {
    grouping grouping;
    int64_t groups; /* 1 when ungrouped */
    int64_t m;      /* rows of each group */
    int64_t n;      /* 0 for a matrix to quantise */
    int64_t k;
} shape;

typedef struct shape_list {
    shape *items; /* free() it */
    size_t count;
} shape_list;

typedef struct shape_name {
    char text[64];
} shape_name;

const char *grouping_name(grouping value);

/* The spelling that parse_shape reads. */
shape_name name_of_shape(const shape *problem);
int widest_shape_name(const shape_list *list);

/* Reads up to `capacity` numbers from 1 to MAX_EXTENT, with one of `separators` between them.
 * Returns how many, or 0 if the text is anything else. */
size_t parse_extents(const char *text, const char *separators, int64_t *extents, size_t capacity);

/* MxNxK, masked:GxMxNxK or contiguous:GxMxNxK. */
outcome parse_shape(const char *text, shape *problem);

shape dense_shape(int64_t m, int64_t n, int64_t k);
bool has_shape(const shape_list *list, const shape *problem);
outcome add_shape(shape_list *list, shape problem);
outcome add_suite(shape_list *list, const char *name);

/* The distinct rows of a table with M, N and K columns. */
outcome add_csv_file(shape_list *list, const char *path);

#endif
