/* Checks one operand's layout and puts it in the canonical form of plugin.h. */
#ifndef GEMMRT_CORE_LAYOUT_H
#define GEMMRT_CORE_LAYOUT_H

#include "footprint.h"

#include <gemmrt/plugin.h>

/* The extents of an operand; the batch is 1 or more. */
struct shape {
    int64_t rows;
    int64_t cols;
    int64_t batch;
};

/* What an operand may be, and how a call treats it. A dtype's bit is 1 << its value. */
enum operand_trait {
    MAY_BE_ABSENT = 1 << GEMMRT_DTYPE_NONE,
    TAKES_F32 = 1 << GEMMRT_F32,
    TAKES_16BIT = 1 << GEMMRT_F16 | 1 << GEMMRT_BF16,
    TAKES_FP8 = 1 << GEMMRT_F8_E4M3FN | 1 << GEMMRT_F8_E4M3FNUZ,
    TAKES_WIDE = TAKES_F32 | TAKES_16BIT,
    MAY_BE_SHUFFLED = 1 << 16,
    IS_OUTPUT = 1 << 17,
    IS_GROUPED = 1 << 18,    /* as an output, its entries may share one matrix */
    IS_ALIGNED = 1 << 19,    /* the plan's promise of alignment covers it */
    MAY_BE_NULL = 1 << 20,   /* a call may leave it out although the descriptor has it */
    MAY_BE_OUTPUT = 1 << 21, /* it may be an output itself, element for element */
};

struct operand {
    const char *name;  /* in messages */
    const char *field; /* in the descriptor and the arguments */
    unsigned traits;
    size_t pointer_offset;      /* in the arguments */
    struct footprint footprint; /* all zero if the descriptor lacks the operand */
};

#define OPERAND(args_type, label, member, operand_traits)                                          \
    {.name = (label),                                                                              \
     .field = #member,                                                                             \
     .traits = (operand_traits),                                                                   \
     .pointer_offset = offsetof(args_type, member)}

gemmrt_status check_extent(const char *name, int64_t extent);

/* Also turns a batch of 0 into 1. */
gemmrt_status check_shape(struct shape *shape);

/* These two set the operand's footprint. For a scale, `shape` is that of the scaled matrix. */
gemmrt_status canonicalize_matrix(struct operand *operand, gemmrt_matrix *matrix,
                                  struct shape shape);
gemmrt_status canonicalize_scale(struct operand *operand, gemmrt_scale *scale, struct shape shape);

#endif
