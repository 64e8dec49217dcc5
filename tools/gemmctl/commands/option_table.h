/* The commands and options that there are, and the state of reading them. */
#ifndef GEMMCTL_OPTION_TABLE_H
#define GEMMCTL_OPTION_TABLE_H

#include "formats/model.h"
#include "options.h"

typedef enum option_id {
    OPT_A,
    OPT_B,
    OPT_A_SCALE,
    OPT_B_SCALE,
    OPT_EXPERT,
    OPT_OP,
    OPT_DTYPE,
    OPT_SHAPE,
    OPT_SHAPES,
    OPT_SUITE,
    OPT_MODEL,
    OPT_TP,
    OPT_M,
    OPT_TOP_K,
    OPT_QUANTIZE,
    OPT_A_BLOCK,
    OPT_B_BLOCK,
    OPT_SCALE_DTYPE,
    OPT_B_LAYOUT,
    OPT_B_PACKING,
    OPT_A_SCALES,
    OPT_X_DTYPE,
    OPT_OUT_DTYPE,
    OPT_WIDEN,
    OPT_MAX,
    OPT_POW2_SCALES,
    OPT_X_SCALE,
    OPT_BIAS,
    OPT_ACTIVATION,
    OPT_INTERLEAVED,
    OPT_ROUTING,
    OPT_DEVICE,
    OPT_VS,
    OPT_KERNEL,
    OPT_SEARCH,
    OPT_BATCH_INVARIANT,
    OPT_CONSTANT_WEIGHTS,
    OPT_COMPUTE_UNITS,
    OPT_TENSOR_OUTPUT,
    OPT_TUNING_OUTPUT,
    OPT_JSON,
    OPTION_COUNT
} option_id;

/* A set of commands, or of operations. */
#define IN(member) (1U << (member))

typedef struct option_spec {
    const char *name;
    const char *value; /* NULL for a switch; choices have | between them */
    unsigned commands;
    unsigned operations; /* in explain, bench and tune */
    const char *help;
} option_spec;

extern const option_spec specs[OPTION_COUNT];

const char *command_name(command chosen);

/* They are read last, when the operation is known. */
typedef struct shape_source {
    option_id id;
    const char *value;
} shape_source;

typedef struct parser {
    options *parsed;
    bool given[OPTION_COUNT];
    model_request model;
    shape_source *sources;
    size_t source_count;
} parser;

/* Checks that the options of explain, bench or tune agree, reads the shapes and fills in defaults.
 */
outcome finish_sweep_options(parser *state);

#endif
