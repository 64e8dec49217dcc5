/* The command line. */
#ifndef GEMMCTL_OPTIONS_H
#define GEMMCTL_OPTIONS_H

#include "shapes.h"

typedef enum command { INFO, RUN, EXPLAIN, BENCH, TUNE, HELP, VERSION } command;

typedef enum input_kind { INPUT_UNSET, INPUT_F16, INPUT_BF16, INPUT_FP8 } input_kind;
typedef enum weight_packing { PACK_PREFERRED, PACK_STRIDED, PACK_SHUFFLED } weight_packing;

/* What turns a shape into a problem. */
typedef struct layouts {
    input_kind input;
    gemmrt_dtype output; /* none for the default */
    bool b_is_kn;
    bool a_scales_row_major;
    weight_packing packing;
} layouts;

typedef struct options {
    command command;
    command help_topic; /* HELP for the overview */
    bool json;
    const char *device;
    const char *peer;
    const char *output_path;
    layouts layouts;
    gemmrt_plan_options plan;
    gemmrt_search search;
    bool search_given;
    shape_list shapes;
    shape_list quantize_shapes; /* M rows of K */
    /* FILE:TENSOR, for run. */
    const char *a;
    const char *b;
    const char *a_scale;
    const char *b_scale;
} options;

/* Also reads the files that name shapes. Call free_options whatever the outcome. */
outcome parse_options(int count, char **words, options *parsed);
void free_options(options *parsed);

void print_help(command topic);

#endif
