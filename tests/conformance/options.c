#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEFAULT_JOBS = 16 };

suite_options options;

static const char *const size_names[] = {"quick", "small", "medium", "large"};
static const char *const search_names[] = {"best", "kernels", "all"};

static const char usage[] =
    "Usage: gemmrt-conformance [OPTION]...\n"
    "Checks every kernel of a gemmrt device against an fp64 reference.\n"
    "\n"
    "  --device DEV    the device (default: the plugin's first, or else the best one)\n"
    "  --plugin FILE   load this plugin alone\n"
    "  --size LEVEL    quick, small, medium or large (default: large on a GPU, medium on\n"
    "                  the host, small on a simulated device)\n"
    "  --search WHICH  the candidates to run: best, kernels (default) or all\n"
    "  --group TEXT    only groups whose name contains TEXT; commas separate alternatives,\n"
    "                  and ^TEXT leaves such groups out\n"
    "  --case TEXT     only such cases\n"
    "  --kernel TEXT   only such kernels\n"
    "  --seed N        varies the data and the random problems (default: 1)\n"
    "  --repeats N     further runs of each kernel in the repeat/ cases (default: 2)\n"
    "  --jobs N        groups to run side by side (default: one for each core, up to 16)\n"
    "  --timeout S     seconds that a step may take (default: 120, or 20 for a GPU kernel)\n"
    "  --memcheck      for memory checkers: one process, exact allocations, no time limit\n"
    "  --launch-only   for mock drivers: plan and launch, but judge no result\n"
    "  --if-present    exit with 77 if the plugin finds no device\n"
    "  --junit FILE    also write the results as JUnit XML\n"
    "  --tap           print TAP\n"
    "  --verbose       print every case, failure and kernel\n"
    "  --list          print the groups\n"
    "\n"
    "Exit status: 0 passed; 1 a case failed, or none ran; 2 bad usage.\n";

const char *size_name(size_level size)
{
    return size < SIZE_AUTO ? size_names[size] : "auto";
}

const char *search_name(gemmrt_search search)
{
    return search_names[search];
}

bool filter_admits(const char *filter, const char *name)
{
    if (filter == NULL) {
        return true;
    }
    bool selects = false;
    bool selected = false;
    for (const char *part = filter;; part++) {
        bool excludes = *part == '^';
        part += excludes;
        size_t length = strcspn(part, ",");
        bool found = length > 0 && memmem(name, strlen(name), part, length) != NULL;
        if (excludes && found) {
            return false;
        }
        selects |= !excludes;
        selected |= found;
        part += length;
        if (*part == '\0') {
            return selected || !selects;
        }
    }
}

static _Noreturn void refuse(const char *flag, const char *value, const char *problem)
{
    fprintf(stderr, "gemmrt-conformance: %s '%s': %s\n", flag, value, problem);
    exit(EXIT_USAGE);
}

static unsigned parse_choice(const char *flag, const char *const *names, size_t count,
                             const char *hint)
{
    for (unsigned index = 0; index < count; index++) {
        if (strcmp(optarg, names[index]) == 0) {
            return index;
        }
    }
    refuse(flag, optarg, hint);
}

static unsigned parse_positive(const char *flag)
{
    char *end = NULL;
    long long value = strtoll(optarg, &end, 10);
    if (*end != '\0' || value < 1 || value > INT_MAX) {
        refuse(flag, optarg, "needs a whole number from 1 to 2147483647");
    }
    return (unsigned)value;
}

static const char *parse_plugin(void)
{
    static char path[PATH_MAX];
    if (realpath(optarg, path) == NULL) {
        refuse("--plugin", optarg, strerror(errno));
    }
    return path;
}

static unsigned default_jobs(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < MOST_DEFAULT_JOBS ? (unsigned)count : MOST_DEFAULT_JOBS;
}

static void apply_option(int letter)
{
    switch (letter) {
    case 'd':
        options.device = optarg;
        break;
    case 'p':
        options.plugin = parse_plugin();
        break;
    case 's':
        options.size = (size_level)parse_choice("--size", size_names, COUNT_OF(size_names),
                                                "needs quick, small, medium or large");
        break;
    case 'S':
        options.search = (gemmrt_search)parse_choice(
            "--search", search_names, COUNT_OF(search_names), "needs best, kernels or all");
        break;
    case 'g':
        options.group_filter = optarg;
        break;
    case 'c':
        options.case_filter = optarg;
        break;
    case 'k':
        options.kernel_filter = optarg;
        break;
    case 'r':
        options.seed = parse_positive("--seed");
        break;
    case 'n':
        options.repeats = parse_positive("--repeats");
        break;
    case 'j':
        options.jobs = parse_positive("--jobs");
        break;
    case 't':
        options.timeout_seconds = parse_positive("--timeout");
        break;
    case 'm':
        options.memcheck = true;
        break;
    case 'L':
        options.launch_only = true;
        break;
    case 'i':
        options.if_present = true;
        break;
    case 'x':
        options.junit_path = optarg;
        break;
    case 'T':
        options.tap = true;
        break;
    case 'v':
        options.verbose = true;
        break;
    case 'l':
        options.list = true;
        break;
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    default:
        fputs("Try 'gemmrt-conformance --help'.\n", stderr);
        exit(EXIT_USAGE);
    }
}

void parse_options(int argc, char **argv)
{
    static const struct option flags[] = {
        {"device", required_argument, NULL, 'd'},  {"plugin", required_argument, NULL, 'p'},
        {"size", required_argument, NULL, 's'},    {"search", required_argument, NULL, 'S'},
        {"group", required_argument, NULL, 'g'},   {"case", required_argument, NULL, 'c'},
        {"kernel", required_argument, NULL, 'k'},  {"seed", required_argument, NULL, 'r'},
        {"repeats", required_argument, NULL, 'n'}, {"jobs", required_argument, NULL, 'j'},
        {"timeout", required_argument, NULL, 't'}, {"memcheck", no_argument, NULL, 'm'},
        {"launch-only", no_argument, NULL, 'L'},   {"if-present", no_argument, NULL, 'i'},
        {"junit", required_argument, NULL, 'x'},   {"tap", no_argument, NULL, 'T'},
        {"verbose", no_argument, NULL, 'v'},       {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},          {NULL, 0, NULL, 0},
    };
    options = (suite_options){.program = argv[0],
                              .size = SIZE_AUTO,
                              .search = GEMMRT_SEARCH_KERNELS,
                              .seed = 1,
                              .repeats = DEFAULT_REPEATS,
                              .jobs = default_jobs()};
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        apply_option(letter);
    }
    if (optind < argc) {
        refuse("argument", argv[optind], "only options are taken; see --help");
    }
}
