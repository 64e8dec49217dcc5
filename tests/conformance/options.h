/* The command line of gemmrt-conformance. */
#ifndef CONFORMANCE_OPTIONS_H
#define CONFORMANCE_OPTIONS_H

#include "common/integer_math.h"

#include <gemmrt/gemmrt.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2, EXIT_NO_DEVICE = 77 };
enum { DEFAULT_REPEATS = 2 };

/* Each level holds the cases of the one before. */
typedef enum size_level { SIZE_QUICK, SIZE_SMALL, SIZE_MEDIUM, SIZE_LARGE, SIZE_AUTO } size_level;

typedef struct suite_options {
    const char *program;
    const char *device;
    const char *plugin; /* an absolute path */
    const char *group_filter;
    const char *case_filter;
    const char *kernel_filter;
    const char *junit_path;
    size_level size;
    gemmrt_search search;
    uint64_t seed;
    unsigned repeats;
    unsigned jobs;
    unsigned timeout_seconds; /* 0 follows the device */
    bool memcheck;
    bool launch_only;
    bool if_present;
    bool tap;
    bool verbose;
    bool list;
} suite_options;

/* Set once, before anything else runs. */
extern suite_options options;

/* Exits on bad usage, and after --help. */
void parse_options(int argc, char **argv);

const char *size_name(size_level size);
const char *search_name(gemmrt_search search);

/* Whether `name` contains one of the filter's comma-separated parts, and none of those that begin
 * with ^. NULL admits every name. */
bool filter_admits(const char *filter, const char *name);

#endif
