#include "suites.h"

#include "assertions.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

suite_shape suite_shape_at(const char *suite, int index)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.csv", SUITES_FOLDER, suite);
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        fail_with("cannot read %s", path);
    }
    char line[256];
    int row = -1; /* the header */
    while (row <= index && fgets(line, sizeof line, file) != NULL) {
        row++;
    }
    (void)fclose(file);
    if (row <= index) {
        fail_with("%s has no shape %d", path, index);
    }
    char *rest = line;
    suite_shape shape = {.m = strtoll(rest, &rest, 10)};
    shape.n = strtoll(rest + 1, &rest, 10);
    shape.k = strtoll(rest + 1, &rest, 10);
    return shape;
}
