/* The row ranges of a grouped operation. */
#ifndef CONFORMANCE_ROW_GROUPS_H
#define CONFORMANCE_ROW_GROUPS_H

#include "layout.h"

typedef enum grouping {
    UNGROUPED,
    GROUPS_PACKED,      /* one matrix; unaligned starts, gaps and empty groups */
    GROUPS_REVERSED,    /* the same, with the last group first */
    GROUPS_PACKED_WILD, /* the same, with the outer groups reaching far outside the matrix */
    GROUPS_MASKED,      /* a matrix for each group, and no starts */
    GROUPS_OFFSET,      /* a matrix for each group, with starts */
    GROUPS_MASKED_WILD, /* the same, with starts and counts out of range */
    GROUPS_EMPTY,
    GROUPS_BY_ROW, /* reversed, and stated for each row, with values out of range in the gaps */
} grouping;

typedef struct row_groups {
    row_range *active; /* for each entry of the batch; all rows if ungrouped */
    buffer starts;
    buffer counts;
} row_groups;

static inline bool is_packed(grouping kind)
{
    return kind == GROUPS_PACKED || kind == GROUPS_REVERSED || kind == GROUPS_PACKED_WILD ||
           kind == GROUPS_BY_ROW;
}

/* Draws the ranges, and uploads them. */
row_groups row_groups_create(grouping kind, extents shape);

/* Adds the batch and its grouping to a case's name. */
void name_batch(char *name, int64_t batch, grouping kind);

#endif
