/* The command line. */
#ifndef GEMMCTL_OPTIONS_H
#define GEMMCTL_OPTIONS_H

#include "measure/operation.h"
#include "run_operand.h"

typedef enum command { INFO, RUN, EXPLAIN, BENCH, TUNE, HELP, VERSION } command;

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
    operand_request a; /* for run */
    operand_request b;
} options;

/* Also reads the files that name shapes. Call free_options whatever the outcome. */
outcome parse_options(int count, char **words, options *parsed);
void free_options(options *parsed);

void print_help(command topic);

#endif
