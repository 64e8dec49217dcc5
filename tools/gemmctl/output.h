/* Results for scripts (JSON) and for people (table cells). An unknown figure is NaN, which becomes
 * null or a blank. */
#ifndef GEMMCTL_OUTPUT_H
#define GEMMCTL_OUTPUT_H

#include "report.h"

#include <jansson.h>

void put_text(json_t *object, const char *key, const char *text);
void put_integer(json_t *object, const char *key, int64_t value);
void put_figure(json_t *object, const char *key, double value);
void put_flag(json_t *object, const char *key, bool value);

/* These four take ownership of their argument. */
void print_json(json_t *document);

/* One object: the members of `head`, then "results", then the members of `tail`. Each result is
 * written at once on a line of its own, so a run that is killed keeps what it had finished. */
void begin_results(json_t *head);
void print_result(json_t *result);
void end_results(json_t *tail);

typedef struct cell {
    char text[32];
} cell;

cell figure_cell(double value, int decimals);
cell percent_cell(double share);

#endif
