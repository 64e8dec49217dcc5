/* The problems that explain, bench and tune work on, and the ways to name them. */
#ifndef GEMMCTL_SHAPES_H
#define GEMMCTL_SHAPES_H

#include "report.h"

#define MAX_EXTENT INT64_C(2147483647)
enum { MAX_SHAPES = 16384 };

typedef enum grouping { UNGROUPED, MASKED, CONTIGUOUS } grouping;

typedef struct shape {
    grouping grouping;
    int64_t groups; /* 1 when ungrouped */
    int64_t m;      /* rows of each group */
    int64_t n;      /* 0 for a matrix to quantise */
    int64_t k;
    /* An MoE layer has M tokens, a hidden size of N and an intermediate size of K. */
    int64_t experts;
    int64_t top_k;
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

/* Reads up to `capacity` numbers from `least` to MAX_EXTENT, with one of `separators` between
 * them. Returns how many, or 0 if the text is anything else. */
size_t parse_numbers(const char *text, const char *separators, int64_t least, int64_t *numbers,
                     size_t capacity);

#define MOE_SPELLING "EXPERTSxTOP_KxHIDDENxINTERMEDIATExTOKENS"

/* MxNxK, masked:GxMxNxK, contiguous:GxMxNxK or MOE_SPELLING. */
outcome parse_shape(const char *text, shape *problem);

shape dense_shape(int64_t m, int64_t n, int64_t k);

/* From extents in the order of MOE_SPELLING. Refuses a layer that is past the library's limits. */
outcome moe_shape(const int64_t extents[5], shape *problem);

bool has_shape(const shape_list *list, const shape *problem);
outcome add_shape(shape_list *list, shape problem);
outcome add_suite(shape_list *list, const char *name);

/* The distinct rows of a table with M, N and K columns, or with those of MOE_SPELLING. */
outcome add_csv_file(shape_list *list, const char *path, bool of_moe_layers);

#endif
