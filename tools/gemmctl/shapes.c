#include "shapes.h"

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
    int length = 0;
    if (problem->grouping != UNGROUPED) {
        length = snprintf(name.text, sizeof name.text, "%s:%" PRId64 "x",
                          grouping_name(problem->grouping), problem->groups);
    }
    snprintf(name.text + length, sizeof name.text - (size_t)length,
             "%" PRId64 "x%" PRId64 "x%" PRId64, problem->m, problem->n, problem->k);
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

size_t parse_extents(const char *text, const char *separators, int64_t *extents, size_t capacity)
{
    for (size_t count = 0; count < capacity; text++) {
        int64_t value = 0;
        for (; isdigit((unsigned char)*text) && value <= MAX_EXTENT; text++) {
            value = value * 10 + (*text - '0');
        }
        if (value < 1 || value > MAX_EXTENT) {
            return 0;
        }
        extents[count++] = value;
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
    return (shape){UNGROUPED, 1, m, n, k};
}

outcome parse_shape(const char *text, shape *problem)
{
    int64_t extents[4];
    if (parse_extents(text, "xX", extents, 3) == 3) {
        *problem = dense_shape(extents[0], extents[1], extents[2]);
        return DONE;
    }
    for (grouping kind = MASKED; kind <= CONTIGUOUS; kind++) {
        size_t length = strlen(grouping_name(kind));
        if (strncmp(text, grouping_name(kind), length) == 0 && text[length] == ':' &&
            parse_extents(text + length + 1, "xX", extents, 4) == 4) {
            if (extents[0] * extents[1] > MAX_EXTENT) {
                return REFUSE("shape '%s' has more than %" PRId64 " rows", text, MAX_EXTENT);
            }
            *problem = (shape){kind, extents[0], extents[1], extents[2], extents[3]};
            return DONE;
        }
    }
    return REFUSE("'%s' is not a shape: write MxNxK, masked:GxMxNxK or contiguous:GxMxNxK, with "
                  "whole numbers from 1 to %" PRId64,
                  text, MAX_EXTENT);
}

bool has_shape(const shape_list *list, const shape *problem)
{
    for (size_t i = 0; i < list->count; i++) {
        const shape *other = &list->items[i];
        if (other->m == problem->m && other->n == problem->n && other->k == problem->k &&
            other->grouping == problem->grouping && other->groups == problem->groups) {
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

static outcome add_dense_suite(shape_list *list)
{
    static const int64_t mnk[][3] = {
        {4096, 8192, 4096}, {1024, 1024, 1024}, {2048, 2048, 2048},  {4096, 4096, 4096},
        {8192, 8192, 8192}, {16, 4096, 4096},   {16, 14336, 4096},   {64, 8192, 8192},
        {128, 4096, 14336}, {512, 6144, 4096},  {2048, 28672, 4096}, {8192, 4096, 14336},
        {3000, 5000, 1000}, {256, 256, 16384},  {16384, 16384, 256}, {4097, 4104, 4104}};
    outcome result = DONE;
    for (size_t i = 0; i < COUNT_OF(mnk) && result == DONE; i++) {
        result = add_shape(list, dense_shape(mnk[i][0], mnk[i][1], mnk[i][2]));
    }
    return result;
}

static outcome add_deepseek_suite(shape_list *list)
{
    static const int64_t m[] = {16,   32,   64,   128,  256,   512,  1024,
                                1536, 2048, 4096, 8192, 16384, 20480};
    static const int64_t nk[][2] = {{1536, 7168}, {3072, 1536}, {576, 7168},
                                    {7168, 256},  {7168, 2048}, {4608, 7168},
                                    {7168, 2304}, {512, 7168},  {4096, 512}};
    outcome result = DONE;
    for (size_t i = 0; i < COUNT_OF(m); i++) {
        for (size_t j = 0; j < COUNT_OF(nk) && result == DONE; j++) {
            result = add_shape(list, dense_shape(m[i], nk[j][0], nk[j][1]));
        }
    }
    return result;
}

static outcome add_moe_suite(shape_list *list)
{
    static const int64_t nk[][2] = {{4096, 7168}, {7168, 2048}, {512, 7168}, {7168, 256}};
    static const shape loads[] = {{MASKED, 32, 4, 0, 0},
                                  {MASKED, 32, 32, 0, 0},
                                  {MASKED, 8, 128, 0, 0},
                                  {CONTIGUOUS, 32, 128, 0, 0},
                                  {CONTIGUOUS, 8, 2048, 0, 0}};
    outcome result = DONE;
    for (size_t i = 0; i < COUNT_OF(nk); i++) {
        for (size_t j = 0; j < COUNT_OF(loads) && result == DONE; j++) {
            shape problem = loads[j];
            problem.n = nk[i][0];
            problem.k = nk[i][1];
            result = add_shape(list, problem);
        }
    }
    return result;
}

outcome add_suite(shape_list *list, const char *name)
{
    if (strcmp(name, "dense") == 0) {
        return add_dense_suite(list);
    }
    if (strcmp(name, "deepseek") == 0) {
        return add_deepseek_suite(list);
    }
    if (strcmp(name, "moe") == 0) {
        return add_moe_suite(list);
    }
    return REFUSE("no suite is named '%s'; the suites are dense, deepseek and moe", name);
}
