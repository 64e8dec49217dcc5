/* Finds the shapes of a table among its titles, comments and totals. */
#include "shapes.h"
#include "table_header.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { QUOTED_BYTES = 40 };

static const axes of_product = {3, {"M", "N", "K"}, "M, N and K"};
static const axes of_layer = {5,
                              {"experts", "top_k", "hidden", "intermediate", "tokens"},
                              "experts, top_k, hidden, intermediate and tokens"};

/* What a summary of some rows could hold. */
typedef struct totals {
    double count;
    double sums[MAX_AXES];
    double log_sums[MAX_AXES];
} totals;

typedef struct reader {
    table csv;
    const axes *axes;
    header head;
    totals of_all;
    totals of_section; /* since the latest summary */
} reader;

static const char *cell_of(const reader *from, size_t axis)
{
    return field_at(&from->csv, from->head.columns[axis]);
}

/* Returns how many axes were read before a cell that holds no extent. */
static size_t parse_cells(const reader *from, int64_t *extents)
{
    size_t axis = 0;
    while (axis < from->axes->count &&
           parse_cell(&from->csv, cell_of(from, axis), &extents[axis])) {
        axis++;
    }
    return axis;
}

static outcome check_row(const reader *from, size_t parsed)
{
    const table *csv = &from->csv;
    /* Between spaces, an empty cell or a name of two words shifts the columns that follow it. */
    bool may_shift = false;
    for (size_t axis = 0; axis < from->axes->count && csv->delimiter == ' '; axis++) {
        may_shift = may_shift || from->head.columns[axis] >= from->axes->count;
    }
    size_t expected = csv->delimiter == ' ' ? from->head.used_fields : from->head.field_count;
    if (used_fields(csv) > expected || (may_shift && !fills_columns(csv, &from->head))) {
        return REFUSE("%s:%zu: the row has %zu fields and the header has %zu", csv->name,
                      csv->row_line, used_fields(csv), expected);
    }
    if (parsed == from->axes->count) {
        return DONE;
    }
    const char *name = from->axes->names[parsed];
    if (*cell_of(from, parsed) == '\0') {
        return REFUSE("%s:%zu: %s is missing", csv->name, csv->row_line, name);
    }
    return REFUSE("%s:%zu: %s is '%.*s'; write a whole number from 1 to %" PRId64
                  " with all its digits",
                  csv->name, csv->row_line, name, QUOTED_BYTES, cell_of(from, parsed), MAX_EXTENT);
}

static bool is_english_error(const char *field)
{
    static const char *const errors[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!", "#NAME?",
                                         "#NUM!", "#NULL!", "#SPILL!", "#CALC!",  "#ERROR!"};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (strcmp(field, errors[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* In any language, such as #BEZUG! or #NV; but so is the comment #TODO!. */
static bool is_like_an_error(const char *field)
{
    size_t length = strlen(field);
    return strpbrk(field, "abcdefghijklmnopqrstuvwxyz ") == NULL &&
           (strchr("!?", field[length - 1]) != NULL || (field[1] == 'N' && length <= 4));
}

/* A row that begins with # may also hold a serial number, or what a spreadsheet shows for an error
 * (#REF!, #N/A) or for a number that is too wide (#####). */
static bool is_comment(const reader *from)
{
    const char *first = from->csv.fields;
    if (first[0] != '#' || first[1] == ' ' || (first[1] == '\0' && from->csv.delimiter == ' ')) {
        return first[0] == '#';
    }
    size_t values = 0;
    bool first_is_axis = false;
    for (size_t axis = 0; axis < from->axes->count; axis++) {
        values += strspn(cell_of(from, axis), DIGITS "#") > 0;
        first_is_axis = first_is_axis || from->head.columns[axis] == 0;
    }
    size_t length = strlen(first);
    bool like_a_row = values + 1 >= from->axes->count;
    bool is_error = is_english_error(first) || (like_a_row && is_like_an_error(first));
    bool is_too_wide = length >= 4 && strspn(first, "#") == length && values == from->axes->count;
    bool is_serial =
        like_a_row && !first_is_axis && length > 1 && first[1 + strspn(first + 1, DIGITS)] == '\0';
    if (is_error || is_too_wide || is_serial) {
        return false;
    }
    if (like_a_row) {
        note("%s:%zu: left out, as a comment", from->csv.name, from->csv.row_line);
    }
    return true;
}

/* "sum" and "mean" are names of operations too. */
typedef enum label { NO_LABEL, POSSIBLE_LABEL, CLEAR_LABEL } label;

static label find_summary_label(const table *csv)
{
    static const char *const words[] = {"sum",      "mean",    "total",   "totals",
                                        "subtotal", "average", "geomean", "grand total"};
    bool leads = true;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        size_t length = strcspn(field, ":");
        for (size_t j = 0; j < COUNT_OF(words); j++) {
            if (strlen(words[j]) == length && strncasecmp(field, words[j], length) == 0) {
                return leads && j >= 2 ? CLEAR_LABEL : POSSIBLE_LABEL;
            }
        }
        leads = leads && *field == '\0';
    }
    return NO_LABEL;
}

static bool summarises(const totals *rows, const int64_t *extents, size_t count)
{
    bool sum = rows->count > 0, mean = sum, geomean = sum;
    for (size_t axis = 0; axis < count && rows->count > 0; axis++) {
        double value = (double)extents[axis];
        sum = sum && value == rows->sums[axis];
        mean = mean && fabs(value - rows->sums[axis] / rows->count) < 1;
        geomean = geomean && fabs(value - exp(rows->log_sums[axis] / rows->count)) < 1;
    }
    return sum || mean || geomean;
}

static void add_to_totals(totals *rows, const int64_t *extents, size_t count)
{
    rows->count++;
    for (size_t axis = 0; axis < count; axis++) {
        rows->sums[axis] += (double)extents[axis];
        rows->log_sums[axis] += log((double)extents[axis]);
    }
}

static outcome read_shape(reader *from, shape_list *list, size_t *repeats)
{
    const table *csv = &from->csv;
    size_t count = from->axes->count;
    int64_t extents[MAX_AXES] = {0};
    size_t parsed = parse_cells(from, extents);
    label found = find_summary_label(csv);
    if (found != NO_LABEL &&
        (parsed < count ? found == CLEAR_LABEL || !isdigit((unsigned char)csv->fields[0])
                        : summarises(&from->of_all, extents, count) ||
                              summarises(&from->of_section, extents, count))) {
        note("%s:%zu: left out, as a summary of other rows", csv->name, csv->row_line);
        from->of_section = (totals){.count = 0};
        return DONE;
    }
    if (found == CLEAR_LABEL) {
        return REFUSE("%s:%zu: the row is labelled as a summary, but is no sum or mean of the rows "
                      "above; delete it or change its label",
                      csv->name, csv->row_line);
    }
    shape problem = dense_shape(extents[0], extents[1], extents[2]);
    if (check_row(from, parsed) != DONE) {
        return BAD_INPUT;
    }
    if (from->axes == &of_layer && moe_shape(extents, &problem) != DONE) {
        return REFUSE("%s:%zu: that is the layer of this row", csv->name, csv->row_line);
    }
    add_to_totals(&from->of_all, extents, count);
    add_to_totals(&from->of_section, extents, count);
    bool repeats_one = has_shape(list, &problem);
    *repeats += repeats_one;
    return repeats_one ? DONE : add_shape(list, problem);
}

/* Spaces split a title into words. One with as many as the columns could be a row that lacks its
 * figures, and is refused as such. */
static bool is_spaced_title(const reader *from)
{
    const table *csv = &from->csv;
    return csv->delimiter == ' ' && count_numbers(csv) == 0 && !fills_columns(csv, &from->head);
}

static outcome change_header(reader *from, const header *found)
{
    const table *csv = &from->csv;
    /* Between spaces, a title such as "M N K sweep" cannot be told from a header. */
    if (csv->delimiter == ' ' &&
        memcmp(found->columns, from->head.columns, sizeof found->columns) != 0) {
        note("%s:%zu: taken as the header of the rows below", csv->name, found->line);
    }
    from->head = *found;
    return check_header(csv, from->axes, found);
}

static outcome read_rows(reader *from, shape_list *list)
{
    table *csv = &from->csv;
    size_t known = list->count;
    size_t rows = 0;
    size_t repeats = 0;
    outcome result = DONE;
    while (csv->next < csv->end && result == DONE) {
        header found;
        if (read_row(csv, csv->end) != DONE) {
            return BAD_INPUT;
        }
        if (is_another_header(csv, from->axes, &from->head, &found)) {
            result = change_header(from, &found);
        } else if (csv->fields[0] == '#' ? is_comment(from) : is_decoration(csv)) {
            continue;
        } else if (is_spaced_title(from)) {
            note("%s:%zu: left out, as a title", csv->name, csv->row_line);
        } else if (csv->unclosed) {
            result = REFUSE("%s:%zu: a quote is never closed", csv->name, csv->row_line);
        } else if (++rows > MAX_SHAPES) {
            result = REFUSE("%s:%zu: more rows than the limit of %d", csv->name, csv->row_line,
                            MAX_SHAPES);
        } else {
            result = read_shape(from, list, &repeats);
        }
    }
    if (result == DONE && list->count == known && repeats == 0) {
        return REFUSE("%s has a header but no shapes", csv->name);
    }
    if (result == DONE && repeats > 0) {
        note("%s: %zu of %zu rows repeat an earlier shape, and are left out", csv->name, repeats,
             rows);
    }
    return result;
}

outcome add_csv_file(shape_list *list, const char *path, bool of_moe_layers)
{
    reader from = {.axes = of_moe_layers ? &of_layer : &of_product};
    outcome result = table_open(&from.csv, path);
    if (result == DONE) {
        result = read_header(&from.csv, from.axes, &from.head);
    }
    if (result == DONE) {
        result = read_rows(&from, list);
    }
    free(from.csv.text);
    return result;
}
