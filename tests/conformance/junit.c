#include "junit.h"

#include "tally.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *file_path;

/* The counts come first in the file, so the cases wait here. */
static FILE *cases;
static char *cases_text;
static size_t cases_bytes;

static bool complain(void)
{
    fprintf(stderr, "gemmrt-conformance: cannot write %s: %s\n", file_path, strerror(errno));
    return false;
}

bool junit_open(const char *path)
{
    file_path = path;
    /* A bad path is found before the run, and an earlier report stays until the end. */
    int descriptor = open(path, O_WRONLY | O_CREAT, 0666);
    if (descriptor < 0) {
        return complain();
    }
    close(descriptor);
    cases = allocated(open_memstream(&cases_text, &cases_bytes));
    return true;
}

static void put_attribute(const char *name, const char *value)
{
    fprintf(cases, " %s=\"", name);
    for (; *value != '\0'; value++) {
        if (strchr("<>&\"\n", *value) != NULL) {
            fprintf(cases, "&#%d;", *value);
        } else {
            fputc(*value, cases);
        }
    }
    fputc('"', cases);
}

void junit_add_case(const char *group, const char *name, const char *outcome, const char *text)
{
    if (cases == NULL) {
        return;
    }
    fputs("  <testcase", cases);
    put_attribute("classname", group);
    put_attribute("name", name);
    if (outcome == NULL) {
        fputs("/>\n", cases);
        return;
    }
    fprintf(cases, "><%s", outcome);
    put_attribute("message", text);
    fputs("/></testcase>\n", cases);
}

bool junit_close(const case_counts *counts, double seconds)
{
    if (cases == NULL) {
        return true;
    }
    fclose(cases);
    FILE *file = fopen(file_path, "w");
    if (file == NULL) {
        return complain();
    }
    int written = fprintf(file,
                          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                          "<testsuite name=\"gemmrt-conformance\" tests=\"%ld\" failures=\"%ld\" "
                          "skipped=\"%ld\" time=\"%.1f\">\n%s</testsuite>\n",
                          counts->passed + counts->failed + counts->skipped, counts->failed,
                          counts->skipped, seconds, cases_text);
    if (fclose(file) != 0 || written < 0) {
        return complain();
    }
    return true;
}
