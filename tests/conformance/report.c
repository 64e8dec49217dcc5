#include "report.h"

#include "junit.h"
#include "options.h"
#include "tally.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without --verbose, failures beyond these are only counted. */
enum { SHOWN_PER_CASE = 2, SHOWN_PER_GROUP = 8 };

/* The standard output that the program began with. */
static FILE *output;

static struct {
    case_counts counts;
    long kernel_runs;
    long hidden_failures;
    bool device_shown;
    char repeat_options[TEXT_BYTES];
    tally kernels;
    tally skip_reasons;
    tally error_shares;
} total;

static struct {
    const char *name;
    case_counts counts;
    int shown_failures;
} group;

static struct {
    char name[TEXT_BYTES];
    char kernel[TEXT_BYTES];
    bool kernel_failed;
    char skip_reason[TEXT_BYTES];
    char first_failure[4 * TEXT_BYTES];
    int failures;
} current;

/* Prints a line for people, which is a comment in TAP. */
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
    fputs(options.tap ? "# " : "", output);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(output, format, arguments);
    va_end(arguments);
    fputc('\n', output);
}

void report_start(void)
{
    if (options.junit_path != NULL && !junit_open(options.junit_path)) {
        exit(EXIT_USAGE);
    }
    /* cmocka prints an account of each group, which the events already give in full. */
    int descriptor = dup(STDOUT_FILENO);
    output = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (output == NULL || freopen("/dev/null", "w", stdout) == NULL) {
        perror("gemmrt-conformance: standard output");
        exit(EXIT_FAILURE);
    }
    setvbuf(output, NULL, _IOLBF, 0);
}

void report_begin_group(const char *name)
{
    memset(&group, 0, sizeof group);
    group.name = name;
}

static void begin_kernel(const char *kernel)
{
    snprintf(current.kernel, sizeof current.kernel, "%s", kernel);
    current.kernel_failed = false;
    if (kernel[0] != '\0') {
        tally_add(&total.kernels, kernel)->count++;
        total.kernel_runs++;
    }
}

static void count_kernel_failure(void)
{
    tally_entry *entry = tally_add(&total.kernels, current.kernel);
    entry->failures += !current.kernel_failed;
    current.kernel_failed = true;
    if (entry->example == NULL) {
        tally_set_example(entry, current.name);
    }
}

static void add_failure(const char *text)
{
    bool in_kernel = current.kernel[0] != '\0';
    char what[2 * TEXT_BYTES];
    snprintf(what, sizeof what, "%s%s%s%s", in_kernel ? "kernel " : "", current.kernel,
             in_kernel ? ": " : "", text);
    char command[4 * TEXT_BYTES];
    snprintf(command, sizeof command, "%s%s --group %s --case %s%s%s%s", options.program,
             total.repeat_options, group.name, current.name, in_kernel ? " --kernel '" : "",
             current.kernel, in_kernel ? "'" : "");
    if (in_kernel) {
        count_kernel_failure();
    }
    if (current.failures++ == 0) {
        snprintf(current.first_failure, sizeof current.first_failure, "%s\nrepeat: %.1500s", what,
                 command);
    }
    if (!options.verbose &&
        (current.failures > SHOWN_PER_CASE || group.shown_failures >= SHOWN_PER_GROUP)) {
        total.hidden_failures++;
        return;
    }
    group.shown_failures++;
    say("FAIL %s %s: %s", group.name, current.name, what);
    if (current.failures == 1) {
        say("     repeat: %s", command);
    }
}

static void add_error_share(const char *text)
{
    char *label = NULL;
    double share = strtod(text, &label);
    tally_entry *entry = tally_add(&total.error_shares, label + 1);
    if (entry->example == NULL || share > entry->worst) {
        entry->worst = share;
        tally_set_example(entry, current.name);
    }
}

static long count_cases(const case_counts *counts)
{
    return counts->passed + counts->failed + counts->skipped;
}

static void end_case(void)
{
    bool failed = current.failures > 0;
    bool skipped = !failed && current.skip_reason[0] != '\0';
    const char *verdict = "pass";
    if (failed) {
        verdict = "fail";
        group.counts.failed++;
        junit_add_case(group.name, current.name, "failure", current.first_failure);
    } else if (skipped) {
        verdict = "skip";
        group.counts.skipped++;
        tally_add(&total.skip_reasons, current.skip_reason)->count++;
        junit_add_case(group.name, current.name, "skipped", current.skip_reason);
    } else {
        group.counts.passed++;
        junit_add_case(group.name, current.name, NULL, NULL);
    }
    if (options.tap) {
        fprintf(output, "%s %ld - %s %s%s%s\n", failed ? "not ok" : "ok",
                count_cases(&total.counts) + count_cases(&group.counts), group.name, current.name,
                skipped ? " # SKIP " : "", skipped ? current.skip_reason : "");
    } else if (options.verbose) {
        say("%s %s %s%s%s", verdict, group.name, current.name, skipped ? ": " : "",
            skipped ? current.skip_reason : "");
    }
}

void report_event(event_kind kind, const char *text)
{
    switch (kind) {
    case EVENT_DEVICE:
        if (!total.device_shown) {
            say("%s", text);
        }
        total.device_shown = true;
        break;
    case EVENT_REPEAT:
        snprintf(total.repeat_options, sizeof total.repeat_options, "%s", text);
        break;
    case EVENT_CASE:
        memset(&current, 0, sizeof current);
        snprintf(current.name, sizeof current.name, "%s", text);
        break;
    case EVENT_KERNEL:
        begin_kernel(text);
        break;
    case EVENT_FAILURE:
        add_failure(text);
        break;
    case EVENT_SKIP:
        snprintf(current.skip_reason, sizeof current.skip_reason, "%s", text);
        break;
    case EVENT_ERROR_SHARE:
        add_error_share(text);
        break;
    case EVENT_CASE_END:
        end_case();
        break;
    case EVENT_GROUP_END:
        break;
    }
}

void report_end_group(double seconds)
{
    if (count_cases(&group.counts) > 0) {
        say("%-18s %4ld passed %4ld failed %4ld skipped %6.1f s", group.name, group.counts.passed,
            group.counts.failed, group.counts.skipped, seconds);
    }
    total.counts.passed += group.counts.passed;
    total.counts.failed += group.counts.failed;
    total.counts.skipped += group.counts.skipped;
}

static void print_tallies(void)
{
    for (size_t index = 0; index < total.skip_reasons.count; index++) {
        const tally_entry *entry = &total.skip_reasons.entries[index];
        say("skipped %ld: %s", entry->count, entry->name);
    }
    for (size_t index = 0; index < total.error_shares.count; index++) {
        const tally_entry *entry = &total.error_shares.entries[index];
        say("worst %s error: %.2g%% of the bound, in %s", entry->name, 100.0 * entry->worst,
            entry->example);
    }
    for (size_t index = 0; index < total.kernels.count; index++) {
        const tally_entry *entry = &total.kernels.entries[index];
        if (entry->failures > 0) {
            say("kernel %s failed %ld of %ld runs, first in %s", entry->name, entry->failures,
                entry->count, entry->example);
        } else if (options.verbose) {
            say("kernel %s passed %ld runs", entry->name, entry->count);
        }
    }
}

int report_finish(double seconds)
{
    const case_counts *counts = &total.counts;
    say("%s", "");
    print_tallies();
    if (total.hidden_failures > 0) {
        say("%ld more failures are shown by --verbose", total.hidden_failures);
    }
    bool passed = counts->failed == 0 && counts->passed > 0;
    bool is_absent = !total.device_shown && counts->failed == 0;
    const char *verdict = passed ? "PASSED" : "FAILED";
    if (is_absent) {
        verdict = "SKIPPED";
    } else if (counts->failed + counts->passed == 0) {
        say("no case ran, which is a failure");
    }
    say("%s: %ld passed, %ld failed, %ld skipped; %ld runs of %zu distinct kernels; %.1f s",
        verdict, counts->passed, counts->failed, counts->skipped, total.kernel_runs,
        total.kernels.count, seconds);
    if (options.tap) {
        fprintf(output, "1..%ld\n", count_cases(counts));
    }
    if (!junit_close(counts, seconds) || !(passed || is_absent)) {
        return EXIT_FAILURE;
    }
    return passed ? EXIT_SUCCESS : EXIT_NO_DEVICE;
}
