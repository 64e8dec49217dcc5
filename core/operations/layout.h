/* Checks operands' layouts and puts them in the canonical form of plugin.h. */
#ifndef GEMMRT_CORE_LAYOUT_H
#define GEMMRT_CORE_LAYOUT_H

#include "common/formats.h"
#include "footprint.h"

#include <gemmrt/plugin.h>

/* How a call treats an operand. The bits below these are the roles of the dtypes that it takes. */
enum operand_trait {
    IS_MATRIX = 1 << 16,
    IS_SCALE = 1 << 17,
    MAY_BE_SHUFFLED = 1 << 18,
    IS_OUTPUT = 1 << 19,
    IS_GROUPED = 1 << 20,    /* as an output, its entries may share one matrix */
    IS_ALIGNED = 1 << 21,    /* the plan's promise of alignment covers it */
    MAY_BE_NULL = 1 << 22,   /* a call may leave it out although the descriptor has it */
    MAY_BE_OUTPUT = 1 << 23, /* it may be an output itself, element for element */
    ROWS_ARE_M = 1 << 24,    /* of a scale: a tuning entry serves a range of its rows */
    IS_UNTUNED = 1 << 25,    /* no choice of kernel depends on it, so tuning keys leave it out */
};

struct operand {
    const char *name;  /* in messages */
    const char *field; /* in the descriptor, the arguments and tuning files */
    unsigned traits;
    int axes[AXIS_COUNT];       /* which of the problem's terms are its extents */
    size_t pointer_offset;      /* in the arguments */
    size_t layout_offset;       /* in the descriptor */
    struct footprint footprint; /* all zero if the descriptor lacks the operand */
};

/* Rows of a table of operands, in a file that defines the types args_type and desc_type. A scale
 * has the extents of its matrix. An array has no layout: it is 32-bit elements, or absent. */
#define OPERAND(label, member, its_traits, layout, ...)                                            \
    {.name = (label),                                                                              \
     .field = #member,                                                                             \
     .traits = (its_traits),                                                                       \
     .axes = {__VA_ARGS__},                                                                        \
     .pointer_offset = offsetof(args_type, member),                                                \
     .layout_offset = (layout)}
#define MATRIX(label, member, traits, ...)                                                         \
    OPERAND(label, member, IS_MATRIX | (traits), offsetof(desc_type, member), __VA_ARGS__)
#define SCALE(label, member, traits, ...)                                                          \
    OPERAND(label, member, IS_SCALE | (traits), offsetof(desc_type, member), __VA_ARGS__)
#define ARRAY(member, traits, length) OPERAND(#member, member, traits, 0, length)

/* The gemmrt_matrix or gemmrt_scale of an operand that has one. Both begin with their dtype. */
static inline const void *layout_of(const struct operand *operand, const void *desc)
{
    return (const char *)desc + operand->layout_offset;
}

gemmrt_status check_extent(const char *name, int64_t extent);

/* Also turns a batch of 0 into 1. */
gemmrt_status check_shape(int64_t rows, int64_t cols, int64_t *batch);

/* Rewrites the operands' layouts in `desc`, and sets their footprints. */
gemmrt_status canonicalize_operands(struct operand *operands, size_t count, const int64_t *terms,
                                    void *desc);

#endif
