/* What the host tells the kernel that copies operands to a pitch that TMA can address. */
#ifndef GEMMRT_HOPPER_REALIGN_PARAMS_H
#define GEMMRT_HOPPER_REALIGN_PARAMS_H

#include "kit/divisor.h"

enum {
    HOPPER_REALIGN_THREADS = 1024,
    HOPPER_REALIGN_SEGMENT_BYTES = 2048, /* of a line, that one warp copies at a time */
};

/* A line is a row, or a column of a column-major matrix. */
typedef struct hopper_realign_operand {
    const char *from;
    char *to;
    int64_t from_pitch; /* in bytes, like the next three */
    int64_t from_batch_pitch;
    int64_t to_pitch;
    int64_t line_bytes;
    uint32_t segments; /* of all the batch; 0 if the operand stays where it is */
    uint32_t line_segments;
    uint32_t lines;
    kit_divisor by_line_segments;
    kit_divisor by_lines;
} hopper_realign_operand;

typedef struct hopper_realign_params {
    hopper_realign_operand operands[2];
} hopper_realign_params;

#endif
