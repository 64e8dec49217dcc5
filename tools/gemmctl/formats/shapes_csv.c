/* Finds the header and the shapes of a table among its titles, comments and totals. */
#include "shapes.h"
#include "table.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_AXES = 5, QUOTED_BYTES = 40 };

typedef struct axes {
    size_t count;
    const char *names[MAX_AXES];
    const char *in_words;
} axes;

static const axes of_product = {3, {"M", "N", "K"}, "M, N and K"};
static const axes of_layer = {5,
                              {"experts", "top_k", "hidden", "intermediate", "tokens"},
                              "experts, top_k, hidden, intermediate and tokens"};

typedef struct header {
    size_t named; /* axes */
    size_t columns[MAX_AXES];
    int matches[MAX_AXES];
    size_t field_count;
    size_t used_fields;
    size_t line;
    const char *rows; /* the text after it */
} header;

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

/* "Top-K" and "topk" name top_k. */
static bool names_axis(const char *field, const char *name)
{
    size_t word = strcspn(name, "_");
    if (name[word] == '\0' || strncasecmp(field, name, word) != 0) {
        return strcasecmp(field, name) == 0;
    }
    return names_axis(field + word + strspn(field + word, "_- "), name + word + 1);
}

/* The latest row, if it were the header. */
static header as_header(const reader *from)
{
    const table *csv = &from->csv;
    header found = {.field_count = csv->field_count,
                    .used_fields = used_fields(csv),
                    .line = csv->row_line,
                    .rows = csv->next};
    for (size_t axis = 0; axis < MAX_AXES && axis < from->axes->count; axis++) {
        const char *field = csv->fields;
        for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
            if (names_axis(field, from->axes->names[axis])) {
                found.columns[axis] = i;
                found.matches[axis]++;
            }
        }
        found.named += found.matches[axis] > 0;
    }
    return found;
}

static outcome accept_header(reader *from, const header *found)
{
    for (size_t axis = 0; axis < from->axes->count; axis++) {
        if (found->matches[axis] > 1) {
            return REFUSE("%s:%zu: %d columns are named %s; keep one", from->csv.name, found->line,
                          found->matches[axis], from->axes->names[axis]);
        }
    }
    from->head = *found;
    return DONE;
}

static size_t count_numbers(const table *csv)
{
    size_t count = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        count += isdigit((unsigned char)field[strspn(field, "+-")]) != 0;
    }
    return count;
}

/* Blank rows, rules, and titles: one field that does not begin like a number. */
static bool is_decoration(const table *csv)
{
    size_t filled = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        filled +=
            field[strspn(field, "-=+_: \xE2\x94\x80\x81\x95\x90")] != '\0'; /* and box lines */
    }
    return filled <= 1 && count_numbers(csv) == 0;
}

/* Split at spaces, a title such as "M x N x K sweep" or a comment would pass for a header. So each
 * is only a candidate, until a row of numbers follows. */
typedef struct candidates {
    header latest;
    header plain; /* the latest that is no comment */
    bool open;    /* only decoration and comments have followed */
} candidates;

/* Returns the header of the latest row, if that is the first row of numbers. */
static const header *follow_candidates(candidates *seen, const reader *from, bool is_comment)
{
    const table *csv = &from->csv;
    header found = as_header(from);
    if (found.named == from->axes->count) {
        *seen = (candidates){found, is_comment ? seen->plain : found, true};
    } else if (seen->open && !is_comment &&
               (count_numbers(csv) >= from->axes->count ||
                isdigit((unsigned char)csv->fields[0]))) {
        return seen->plain.used_fields == used_fields(csv) ? &seen->plain : &seen->latest;
    } else if (!is_comment && !is_decoration(csv)) {
        seen->open = false;
    }
    return NULL;
}

static outcome refuse_headless(const reader *from, const header *near_miss)
{
    for (size_t axis = 0; axis < from->axes->count && near_miss->named > 0; axis++) {
        if (near_miss->matches[axis] == 0) {
            return REFUSE("%s:%zu: the header has no column named %s", from->csv.name,
                          near_miss->line, from->axes->names[axis]);
        }
    }
    return REFUSE("%s:1: no header from this line on names the columns %s; begin the file with "
                  "those names",
                  from->csv.name, from->axes->in_words);
}

/* The header is the first line that names every axis; it decides the delimiter too. */
static outcome read_header(reader *from)
{
    table *csv = &from->csv;
    header near_miss = {.named = 0};
    candidates seen = {.open = false};
    const header *spaced = NULL;
    for (size_t line = 1; csv->next < csv->end && spaced == NULL; line++) {
        bool is_comment = csv->next[strspn(csv->next, " ")] == '#';
        const char *start = is_comment ? strchr(csv->next, '#') + 1 : csv->next;
        const char *line_end = strchrnul(start, '\n');
        for (const char *delimiter = ",;\t| "; *delimiter != '\0'; delimiter++) {
            csv->next = start;
            csv->line = line;
            csv->delimiter = *delimiter;
            if (read_row(csv, line_end) != DONE) {
                return BAD_INPUT;
            }
            header found = as_header(from);
            if (found.named == from->axes->count && *delimiter != ' ') {
                return accept_header(from, &found);
            }
            if (found.named + 1 == from->axes->count && near_miss.named == 0) {
                near_miss = found;
            }
        }
        spaced = follow_candidates(&seen, from, is_comment);
    }
    if (spaced == NULL && (seen.latest.named == 0 || near_miss.named > 0)) {
        return refuse_headless(from, &near_miss);
    }
    spaced = spaced != NULL ? spaced : &seen.latest;
    csv->next = spaced->rows;
    csv->line = spaced->line + 1;
    return accept_header(from, spaced);
}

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
    if (used_fields(csv) > expected || (may_shift && used_fields(csv) != expected)) {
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
    bool is_code = strpbrk(first, "abcdefghijklmnopqrstuvwxyz ") == NULL;
    bool is_error =
        is_code && (strchr("!?", first[length - 1]) != NULL || (first[1] == 'N' && length <= 4));
    bool like_a_row = values + 1 >= from->axes->count;
    bool is_too_wide = length >= 4 && strspn(first, "#") == length && values == from->axes->count;
    bool is_serial = like_a_row && !first_is_axis && isdigit((unsigned char)first[1]);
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

/* Tables that were joined have several headers, and some mark theirs with #. */
static bool is_another_header(reader *from, header *found)
{
    table *csv = &from->csv;
    *found = as_header(from);
    if (csv->fields[0] != '#') {
        return found->named == from->axes->count;
    }
    size_t lone_mark = csv->delimiter == ' ' && csv->fields[1] == '\0';
    for (size_t axis = 0; axis < from->axes->count; axis++) {
        if (names_axis(csv->fields + strspn(csv->fields, "# "), from->axes->names[axis])) {
            found->named += found->matches[axis]++ == 0;
        }
        found->columns[axis] -= lone_mark;
    }
    found->used_fields -= lone_mark;
    return found->named == from->axes->count && found->used_fields == from->head.used_fields;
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
        if (is_another_header(from, &found)) {
            result = accept_header(from, &found);
        } else if (csv->fields[0] == '#' ? is_comment(from) : is_decoration(csv)) {
            continue;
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
        result = read_header(&from) == DONE ? read_rows(&from, list) : BAD_INPUT;
    }
    free(from.csv.text);
    return result;
}
