#include "shapes.h"

#include "suite_texts.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const char *grouping_name(grouping value)
{
    static const char *const names[] = {"ungrouped", "masked", "contiguous"};
    return names[value];
}

shape_name name_of_shape(const shape *problem)
{
    shape_name name;
    const int64_t product[5] = {problem->grouping != UNGROUPED ? problem->groups : 0, problem->m,
                                problem->n, problem->k};
    const int64_t layer[5] = {problem->experts, problem->top_k, problem->n, problem->k, problem->m};
    const int64_t *extents = problem->top_k > 0 ? layer : product;
    int length = problem->grouping != UNGROUPED
                     ? sprintf(name.text, "%s:", grouping_name(problem->grouping))
                     : 0;
    for (size_t i = 0; i < COUNT_OF(layer); i++) {
        length += extents[i] > 0 ? sprintf(name.text + length, "%" PRId64 "x", extents[i]) : 0;
    }
    name.text[length - 1] = '\0';
    return name;
}

int widest_shape_name(const shape_list *list)
{
    size_t widest = 0;
    for (size_t i = 0; i < list->count; i++) {
        size_t width = strlen(name_of_shape(&list->items[i]).text);
        widest = width > widest ? width : widest;
    }
    return (int)widest;
}

size_t parse_numbers(const char *text, const char *separators, int64_t least, int64_t *numbers,
                     size_t capacity)
{
    for (size_t count = 0; count < capacity; text++) {
        int64_t value = isdigit((unsigned char)*text) ? 0 : -1;
        for (; isdigit((unsigned char)*text) && value <= MAX_EXTENT; text++) {
            value = value * 10 + (*text - '0');
        }
        if (value < least || value > MAX_EXTENT) {
            return 0;
        }
        numbers[count++] = value;
        if (*text == '\0') {
            return count;
        }
        if (strchr(separators, *text) == NULL) {
            return 0;
        }
    }
    return 0;
}

shape dense_shape(int64_t m, int64_t n, int64_t k)
{
    return (shape){.grouping = UNGROUPED, .groups = 1, .m = m, .n = n, .k = k};
}

outcome moe_shape(const int64_t extents[5], shape *problem)
{
    *problem = dense_shape(extents[4], extents[2], extents[3]);
    problem->experts = extents[0];
    problem->top_k = extents[1];
    if (problem->experts > GEMMRT_MOE_MAX_EXPERTS || problem->m > GEMMRT_MOE_MAX_TOKENS ||
        problem->top_k > GEMMRT_MOE_MAX_TOP_K) {
        return REFUSE("%s, as " MOE_SPELLING ": a layer has at most %d experts and %d tokens, and "
                      "chooses at most %d of its experts",
                      name_of_shape(problem).text, GEMMRT_MOE_MAX_EXPERTS, GEMMRT_MOE_MAX_TOKENS,
                      GEMMRT_MOE_MAX_TOP_K);
    }
    if (problem->top_k > problem->experts || 2 * problem->k > MAX_EXTENT) {
        return REFUSE("%s, as " MOE_SPELLING ": %s", name_of_shape(problem).text,
                      problem->top_k > problem->experts
                          ? "it chooses more experts than it has"
                          : "its gate and up rows come to 2^31 or more");
    }
    return DONE;
}

outcome parse_shape(const char *text, shape *problem)
{
    int64_t extents[5];
    size_t count = parse_numbers(text, "xX", 1, extents, 5);
    if (count == 5) {
        return moe_shape(extents, problem);
    }
    if (count == 3) {
        *problem = dense_shape(extents[0], extents[1], extents[2]);
        return DONE;
    }
    for (grouping kind = MASKED; kind <= CONTIGUOUS; kind++) {
        size_t length = strlen(grouping_name(kind));
        if (strncmp(text, grouping_name(kind), length) == 0 && text[length] == ':' &&
            parse_numbers(text + length + 1, "xX", 1, extents, 4) == 4) {
            if (extents[0] * extents[1] > MAX_EXTENT) {
                return REFUSE("shape '%s' has more than %" PRId64 " rows", text, MAX_EXTENT);
            }
            *problem = (shape){kind, extents[0], extents[1], extents[2], extents[3], 0, 0};
            return DONE;
        }
    }
    return REFUSE(
        "'%s' is not a shape: write MxNxK, masked:GxMxNxK, contiguous:GxMxNxK or " MOE_SPELLING
        ", with whole numbers from 1 to %" PRId64,
        text, MAX_EXTENT);
}

bool has_shape(const shape_list *list, const shape *problem)
{
    for (size_t i = 0; i < list->count; i++) {
        const shape *other = &list->items[i];
        if (other->m == problem->m && other->n == problem->n && other->k == problem->k &&
            other->grouping == problem->grouping && other->groups == problem->groups &&
            other->experts == problem->experts && other->top_k == problem->top_k) {
            return true;
        }
    }
    return false;
}

outcome add_shape(shape_list *list, shape problem)
{
    if (list->count == MAX_SHAPES) {
        return REFUSE("more than %d shapes; split the work into several runs", MAX_SHAPES);
    }
    if ((list->count & (list->count + 1)) == 0) {
        list->items = reallocate(list->items, 2 * list->count + 1, sizeof problem);
    }
    list->items[list->count++] = problem;
    return DONE;
}

static outcome add_suite_rows(shape_list *list, const char *row)
{
    outcome result = DONE;
    shape_name spelling;
    shape problem;
    for (int used = 0; !result && sscanf(row, "%63s%n", spelling.text, &used) == 1; row += used) {
        /* But for its commas, a row is spelt as on the command line. */
        for (char *comma; (comma = strchr(spelling.text, ',')) != NULL;) {
            *comma = isdigit((unsigned char)comma[-1]) ? 'x' : ':';
        }
        result =
            parse_shape(spelling.text, &problem) == DONE ? add_shape(list, problem) : BAD_INPUT;
    }
    return result;
}

outcome add_suite(shape_list *list, const char *name)
{
    static const char *const suites[][2] = {SUITE_TEXTS};
    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        if (strcmp(suites[i][0], name) == 0) {
            return add_suite_rows(list, strchr(suites[i][1], ' '));
        }
    }
    return REFUSE("--suite takes " SUITE_NAMES ", not '%s'", name);
}
