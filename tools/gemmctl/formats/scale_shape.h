/* The rule for reading a scale's shape. docs/python.md states it, under "Scales". */
#ifndef GEMMCTL_SCALE_SHAPE_H
#define GEMMCTL_SCALE_SHAPE_H

#include "safetensors.h"

/* The elements that share a scale. A side of 0 is the whole axis. */
typedef struct scale_block {
    bool stated;
    int64_t rows;
    int64_t cols;
} scale_block;

/* One matrix, or a stack of them. */
typedef struct stack {
    int64_t matrices;
    int64_t rows;
    int64_t cols;
} stack;

typedef enum certainty { SCALE_REFUSED, SCALE_DOUBTFUL, SCALE_CERTAIN } certainty;

typedef struct scale_reading {
    certainty certainty;
    stack counts;
    gemmrt_scale layout; /* as stored, with 0 for a side that covers its axis */
    char remark[256];    /* unless it is certain: the doubt, or the shape that is needed */
} scale_reading;

/* A `transposed` scale has its K blocks before its row blocks. */
scale_reading read_scale_shape(const tensor *scale, bool transposed, stack scaled,
                               scale_block stated);

int64_t count_blocks(int64_t extent, int64_t side);

/* Reads ROWSxCOLS. */
bool parse_block(const char *text, scale_block *block);

#endif
