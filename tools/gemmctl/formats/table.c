#include "table.h"

#include "shapes.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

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

outcome table_open(table *csv, const char *path)
{
    *csv = (table){.name = path};
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return REFUSE("cannot open %s: %s", path, strerror(errno));
    }
    outcome result = read_text(file, path, &csv->text);
    fclose(file);
    csv->next = csv->text;
    csv->end = result == DONE ? strchr(csv->text, '\0') : NULL;
    return result;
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
static char *read_field(table *csv, char *to, const char *limit)
{
    while (csv->next < limit && is_padding(csv, *csv->next)) {
        csv->next++;
    }
    char *start = to;
    const char *quote = *csv->next == '"' ? closing_quote(csv->next, limit) : NULL;
    csv->unclosed |= *csv->next == '"' && quote == NULL;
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

outcome read_row(table *csv, const char *end)
{
    const char *limit = end - csv->next > MAX_CSV_LINE_BYTES ? csv->next + MAX_CSV_LINE_BYTES : end;
    char *to = csv->fields;
    csv->row_line = csv->line;
    csv->unclosed = false;
    for (csv->field_count = 1;; csv->field_count++, csv->next++) {
        to = read_field(csv, to, limit);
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

const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

const char *field_at(const table *csv, size_t column)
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

size_t used_fields(const table *csv)
{
    size_t used = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        used = *field != '\0' ? i + 1 : used;
    }
    return used;
}

size_t count_numbers(const table *csv)
{
    size_t count = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        count += isdigit((unsigned char)field[strspn(field, "+-")]) != 0;
    }
    return count;
}

bool is_decoration(const table *csv)
{
    size_t filled = 0;
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        filled +=
            field[strspn(field, "-=+_: \xE2\x94\x80\x81\x95\x90")] != '\0'; /* and box lines */
    }
    return filled <= 1 && count_numbers(csv) == 0;
}

/* Such as 1.6e+01. A spreadsheet shows 7168 as 7.17E+03, so a fraction must have every digit. */
static bool parse_scientific(const char *field, int64_t *extent)
{
    char number[64];
    int length = snprintf(number, sizeof number, "%s", field);
    char *mark = number + strspn(number, DIGITS);
    size_t fraction = *mark == '.' || *mark == ',' ? strspn(mark + 1, DIGITS) : 0;
    const char *exponent = fraction > 0 ? mark + 1 + fraction : mark;
    if (mark == number || toupper((unsigned char)*exponent) != 'E' ||
        (fraction > 0 && strtol(exponent + 1, NULL, 10) > (long)fraction)) {
        return false;
    }
    if (*mark == ',') {
        *mark = '.';
    }
    char *end = NULL;
    double value = strtod(number, &end);
    *extent = value >= 1 && value <= (double)MAX_EXTENT ? (int64_t)value : 0;
    return end == number + length && *extent > 0 && (double)*extent == value;
}

/* Digits, with a zero fraction as spreadsheets add it, or with marks between thousands. "4.000"
 * and "4.096" could each be read two ways, and are refused. */
bool parse_cell(const table *csv, const char *field, int64_t *extent)
{
    const char *group_marks = csv->delimiter == ',' ? ", '" : " '";
    char digits[24];
    size_t length = 0;
    field += *field == '+';
    if (strpbrk(field, "eE") != NULL) {
        return parse_scientific(field, extent);
    }
    for (; length + 1 < sizeof digits; field++) {
        if (isdigit((unsigned char)*field)) {
            digits[length++] = *field;
        } else if (*field == '\0' || strchr(group_marks, *field) == NULL || length == 0 ||
                   strspn(field + 1, DIGITS) != 3) {
            break;
        }
    }
    digits[length] = '\0';
    if (*field == '.' || *field == ',') {
        size_t zeros = strspn(field + 1, "0");
        field += zeros == 3 && length <= 3 ? 0 : zeros + 1;
    }
    return *field == '\0' && parse_numbers(digits, "", 1, extent, 1) == 1;
}
