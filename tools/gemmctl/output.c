#include "output.h"

#include <math.h>
#include <stdlib.h>

#define JSON_STYLE (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6))

static bool printed_a_result;

void put_text(json_t *object, const char *key, const char *text)
{
    json_t *value = json_string(text);
    if (value == NULL) {
        char *escaped = escape_text(text);
        value = json_string(escaped);
        free(escaped);
    }
    json_object_set_new(object, key, value);
}

void put_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void put_figure(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void put_flag(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

static void write_json(json_t *value, size_t flags, const char *after)
{
    clear_progress();
    json_dumpf(value, stdout, JSON_STYLE | flags);
    fputs(after, stdout);
    fflush(stdout);
    json_decref(value);
}

void print_json(json_t *document)
{
    write_json(document, JSON_INDENT(2), "\n");
}

void begin_results(json_t *head)
{
    fputs("{", stdout);
    write_json(head, JSON_EMBED, ",\n \"results\": [");
}

void print_result(json_t *result)
{
    clear_progress();
    fputs(printed_a_result ? ",\n  " : "\n  ", stdout);
    printed_a_result = true;
    write_json(result, 0, "");
}

void end_results(json_t *tail)
{
    clear_progress();
    fputs(json_object_size(tail) > 0 ? "\n ],\n " : "\n ]", stdout);
    write_json(tail, JSON_EMBED, "}\n");
}

cell figure_cell(double value, int decimals)
{
    cell result = {""};
    if (isfinite(value)) {
        snprintf(result.text, sizeof result.text, "%.*f", decimals, value);
    }
    return result;
}

cell percent_cell(double share)
{
    cell result = {""};
    if (isfinite(share)) {
        snprintf(result.text, sizeof result.text, "%.1f%%", 100.0 * share);
    }
    return result;
}
