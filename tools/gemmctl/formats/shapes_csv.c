/* Reads shapes from a table as people and spreadsheets save it. */
#include "shapes.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { AXES = 3, QUOTED_BYTES = 40 };
static const char axis_names[AXES] = {'M', 'N', 'K'};

typedef struct table {
    const char *name;
    const char *next; /* the text that is still unread */
    size_t line;      /* of `next` */
    char delimiter;   /* a space stands for any run of blanks */
    /* The latest row: `field_count` strings, one after the other. */
    char fields[MAX_CSV_LINE_BYTES + 2];
    size_t field_count;
    size_t row_line;
    size_t columns[AXES];
    size_t header_fields;
} table;

/* Replaces UTF-16 text, which has a byte-order mark, with its UTF-8. Returns the new length. */
static size_t decode_utf16(char **text, size_t length)
{
    char *encoded = *text;
    size_t room = 2 * length;
    char *end = *text = allocate(room + 1, 1);
    iconv_t decoder = iconv_open("UTF-8//IGNORE", "UTF-16");
    iconv(decoder, &(char *){encoded}, &length, &end, &room);
    iconv_close(decoder);
    free(encoded);
    return (size_t)(end - *text);
}

/* Drops byte-order marks, and turns every line ending into \n and no-break spaces into spaces. */
static void normalise(char *text)
{
    char *kept = text;
    for (const char *next = text; *next != '\0';) {
        if (strncmp(next, "\xEF\xBB\xBF", 3) == 0) {
            next += 3;
        } else if (strncmp(next, "\xC2\xA0", 2) == 0 || strncmp(next, "\xE2\x80\xAF", 3) == 0) {
            next += *next == '\xC2' ? 2 : 3;
            *kept++ = ' ';
        } else if (*next == '\r') {
            next += next[1] == '\n' ? 2 : 1;
            *kept++ = '\n';
        } else {
            *kept++ = *next++;
        }
    }
    *kept = '\0';
}

static outcome read_text(FILE *file, const char *name, char **text)
{
    *text = allocate(MAX_CSV_BYTES + 1, 1);
    size_t length = fread(*text, 1, MAX_CSV_BYTES + 1, file);
    if (ferror(file)) {
        return REFUSE("cannot read %s: %s", name, strerror(errno));
    }
    if (length > MAX_CSV_BYTES) {
        return REFUSE("%s is larger than the limit of %d MiB", name, MAX_CSV_BYTES >> 20);
    }
    if (strncmp(*text, "\xFE\xFF", 2) == 0 || strncmp(*text, "\xFF\xFE", 2) == 0) {
        length = decode_utf16(text, length);
    }
    if (strlen(*text) < length) {
        return REFUSE("%s is not a text file; save the table as CSV", name);
    }
    normalise(*text);
    return DONE;
}

static bool is_delimiter(const table *csv, char c)
{
    return c == csv->delimiter || (csv->delimiter == ' ' && c == '\t');
}

static bool is_padding(const table *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->delimiter != '\t');
}

/* The closing quote of a field that starts before `limit`, or NULL. */
static const char *closing_quote(const char *field, const char *limit)
{
    for (const char *next = field + 1; next < limit && *next != '\0'; next++) {
        if (*next == '"' && next[1] != '"') {
            return next;
        }
        next += *next == '"'; /* a doubled quote stands for one */
    }
    return NULL;
}

/* Copies one field, without its quotes and padding, and returns the end of the copy. */
static char *read_field(table *csv, char *to, const char *limit, bool *unclosed)
{
    while (csv->next < limit && is_padding(csv, *csv->next)) {
        csv->next++;
    }
    char *start = to;
    const char *quote = *csv->next == '"' ? closing_quote(csv->next, limit) : NULL;
    *unclosed |= *csv->next == '"' && quote == NULL;
    if (quote != NULL) {
        for (csv->next++; csv->next < quote; csv->next++) {
            csv->line += *csv->next == '\n';
            if (to > start || !is_padding(csv, *csv->next)) {
                *to++ = *csv->next;
            }
        }
        csv->next++;
    }
    while (csv->next < limit && *csv->next != '\n' && !is_delimiter(csv, *csv->next)) {
        *to++ = *csv->next++;
    }
    while (to > start && isspace((unsigned char)to[-1])) {
        to--;
    }
    *to++ = '\0';
    return to;
}

/* `end` is the end of the text. An unclosed quote is reported only to a caller that asks. */
static outcome read_row(table *csv, const char *end, bool *unclosed)
{
    const char *limit = end - csv->next > MAX_CSV_LINE_BYTES ? csv->next + MAX_CSV_LINE_BYTES : end;
    char *to = csv->fields;
    csv->row_line = csv->line;
    for (csv->field_count = 1;; csv->field_count++, csv->next++) {
        to = read_field(csv, to, limit, unclosed);
        if (csv->next >= limit || *csv->next == '\n') {
            break;
        }
    }
    if (*csv->next != '\0' && *csv->next != '\n') {
        return REFUSE("%s:%zu: the line is longer than the limit of %d bytes", csv->name,
                      csv->row_line, MAX_CSV_LINE_BYTES);
    }
    csv->next += *csv->next == '\n';
    csv->line++;
    return DONE;
}

static const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

static const char *field_at(const table *csv, size_t column)
{
    if (column >= csv->field_count) {
        return "";
    }
    const char *field = csv->fields;
    for (size_t i = 0; i < column; i++) {
        field = next_field(field);
    }
    return field;
}

/* The fields up to the last one that holds something. */
static size_t used_fields(const table *csv)
{
    size_t used = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        used = *field != '\0' ? i + 1 : used;
    }
    return used;
}

static bool names_axis(const char *field, size_t axis)
{
    return toupper((unsigned char)field[0]) == axis_names[axis] && field[1] == '\0';
}

/* Counts the fields that name each axis, and returns how many axes are named. */
static int find_columns(const table *csv, size_t columns[AXES], int matches[AXES])
{
    int named = 0;
    for (size_t axis = 0; axis < AXES; axis++) {
        matches[axis] = 0;
        const char *field = csv->fields;
        for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
            if (names_axis(field, axis)) {
                columns[axis] = i;
                matches[axis]++;
            }
        }
        named += matches[axis] > 0;
    }
    return named;
}

static outcome accept_header(table *csv, const int matches[AXES])
{
    for (size_t axis = 0; axis < AXES; axis++) {
        if (matches[axis] > 1) {
            return REFUSE("%s:%zu: %d columns are named %c; keep one", csv->name, csv->row_line,
                          matches[axis], axis_names[axis]);
        }
    }
    csv->header_fields = csv->field_count;
    return DONE;
}

/* The header is the first line that names all three axes; it decides the delimiter too. */
static outcome read_header(table *csv, const char *end)
{
    size_t near_miss_line = 0;
    char missing = 0;
    for (size_t line = 1; csv->next < end; line++) {
        const char *start = csv->next + (*csv->next == '#');
        const char *line_end = strchrnul(start, '\n');
        for (const char *delimiter = ",;\t| "; *delimiter != '\0'; delimiter++) {
            bool unclosed = false;
            int matches[AXES];
            csv->next = start;
            csv->line = line;
            csv->delimiter = *delimiter;
            if (read_row(csv, line_end, &unclosed) != DONE) {
                return BAD_INPUT;
            }
            int named = find_columns(csv, csv->columns, matches);
            /* Split at spaces, a title such as "M x N x K sweep" would pass for a header. */
            bool row_follows = isdigit((unsigned char)line_end[strspn(line_end, "\n \t")]);
            if (named == AXES && (*delimiter != ' ' || row_follows)) {
                return accept_header(csv, matches);
            }
            for (size_t axis = 0; axis < AXES && named == AXES - 1 && missing == 0; axis++) {
                near_miss_line = line;
                missing = (char)(matches[axis] == 0 ? axis_names[axis] : 0);
            }
        }
    }
    if (missing != 0) {
        return REFUSE("%s:%zu: the header has no column named %c", csv->name, near_miss_line,
                      missing);
    }
    return REFUSE("%s:1: no header from this line on names the columns M, N and K; begin the file "
                  "with M,N,K",
                  csv->name);
}

/* Digits, with a zero fraction as spreadsheets add it, or with marks between thousands. "4.000"
 * and "4.096" could each be read two ways, and are refused. */
static bool parse_cell(const char *field, const char *group_marks, int64_t *extent)
{
    char digits[24];
    size_t length = 0;
    field += *field == '+';
    for (; length + 1 < sizeof digits; field++) {
        if (isdigit((unsigned char)*field)) {
            digits[length++] = *field;
        } else if (*field == '\0' || strchr(group_marks, *field) == NULL || length == 0 ||
                   strspn(field + 1, "0123456789") != 3) {
            break;
        }
    }
    digits[length] = '\0';
    if (*field == '.' || *field == ',') {
        size_t zeros = strspn(field + 1, "0");
        field += zeros == 3 && length <= 3 ? 0 : zeros + 1;
    }
    return *field == '\0' && parse_extents(digits, "", extent, 1) == 1;
}

static outcome parse_row(const table *csv, shape *problem)
{
    if (used_fields(csv) > csv->header_fields) {
        return REFUSE("%s:%zu: the row has %zu fields and the header has %zu", csv->name,
                      csv->row_line, used_fields(csv), csv->header_fields);
    }
    int64_t extents[AXES];
    for (size_t axis = 0; axis < AXES; axis++) {
        const char *field = field_at(csv, csv->columns[axis]);
        if (*field == '\0') {
            return REFUSE("%s:%zu: %c is missing", csv->name, csv->row_line, axis_names[axis]);
        }
        if (!parse_cell(field, csv->delimiter == ',' ? ", '" : " '", &extents[axis])) {
            return REFUSE(
                "%s:%zu: %c is '%.*s'; write a whole number from 1 to %" PRId64 " in plain digits",
                csv->name, csv->row_line, axis_names[axis], QUOTED_BYTES, field, MAX_EXTENT);
        }
    }
    *problem = dense_shape(extents[0], extents[1], extents[2]);
    return DONE;
}

/* Blank rows, comments, rules, and titles: one field that does not begin like a number. */
static bool holds_no_shape(const table *csv)
{
    if (csv->fields[0] == '#') {
        return true;
    }
    size_t filled = 0;
    bool numeric = false;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        filled += field[strspn(field, "-=: ")] != '\0';
        numeric |= isdigit((unsigned char)field[strspn(field, "+-")]) != 0;
    }
    return filled <= 1 && !numeric;
}

/* A spreadsheet's closing row, whose figures would pass for a shape. */
static bool is_summary(const table *csv)
{
    static const char *const labels[] = {"total", "totals",  "grand total", "subtotal",
                                         "sum",   "average", "mean",        "geomean"};
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        size_t length = strcspn(field, ":");
        for (size_t j = 0; j < COUNT_OF(labels); j++) {
            if (strlen(labels[j]) == length && strncasecmp(field, labels[j], length) == 0) {
                return true;
            }
        }
    }
    return false;
}

static outcome read_rows(table *csv, const char *end, shape_list *list)
{
    size_t known = list->count;
    size_t rows = 0;
    size_t repeats = 0;
    outcome result = DONE;
    while (csv->next < end && result == DONE) {
        bool unclosed = false;
        size_t columns[AXES];
        int matches[AXES];
        shape problem;
        if (read_row(csv, end, &unclosed) != DONE) {
            return BAD_INPUT;
        }
        if (find_columns(csv, columns, matches) == AXES) { /* tables that were joined */
            memcpy(csv->columns, columns, sizeof columns);
            result = accept_header(csv, matches);
        } else if (holds_no_shape(csv)) {
            continue;
        } else if (unclosed) {
            result = REFUSE("%s:%zu: a quote is never closed", csv->name, csv->row_line);
        } else if (++rows > MAX_SHAPES) {
            result = REFUSE("%s:%zu: more rows than the limit of %d", csv->name, csv->row_line,
                            MAX_SHAPES);
        } else if (is_summary(csv)) {
            note("%s:%zu: left out, as a summary of other rows", csv->name, csv->row_line);
        } else if (parse_row(csv, &problem) != DONE) {
            result = BAD_INPUT;
        } else if (has_shape(list, &problem)) {
            repeats++;
        } else {
            result = add_shape(list, problem);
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

outcome add_csv_file(shape_list *list, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return REFUSE("cannot open %s: %s", path, strerror(errno));
    }
    char *text = NULL;
    outcome result = read_text(file, path, &text);
    fclose(file);
    if (result == DONE) {
        const char *end = text + strlen(text);
        table csv = {.name = path, .next = text};
        result = read_header(&csv, end) == DONE ? read_rows(&csv, end, list) : BAD_INPUT;
    }
    free(text);
    return result;
}
