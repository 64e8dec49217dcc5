#include "table_header.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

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
static header as_header(const table *csv, const axes *wanted)
{
    header found = {.field_count = csv->field_count,
                    .used_fields = used_fields(csv),
                    .line = csv->row_line,
                    .rows = csv->next};
    size_t last_axis = 0;
    for (size_t axis = 0; axis < MAX_AXES && axis < wanted->count; axis++) {
        const char *field = csv->fields;
        for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
            if (names_axis(field, wanted->names[axis])) {
                found.columns[axis] = i;
                found.matches[axis]++;
            }
        }
        found.named += found.matches[axis] > 0;
        last_axis = found.columns[axis] > last_axis ? found.columns[axis] : last_axis;
    }
    const char *field = csv->fields;
    for (size_t i = 0; i < csv->field_count; i++, field = next_field(field)) {
        found.units += i > last_axis && (*field == '(' || *field == '[');
    }
    return found;
}

outcome check_header(const table *csv, const axes *wanted, const header *found)
{
    for (size_t axis = 0; axis < wanted->count; axis++) {
        if (found->matches[axis] > 1) {
            return REFUSE("%s:%zu: %d columns are named %s; keep one", csv->name, found->line,
                          found->matches[axis], wanted->names[axis]);
        }
    }
    return DONE;
}

bool fills_columns(const table *csv, const header *head)
{
    return used_fields(csv) == head->used_fields ||
           used_fields(csv) == head->used_fields - head->units;
}

/* Split at spaces, a title such as "M x N x K sweep" or a comment would pass for a header. So each
 * is only a candidate, until a row of numbers follows. */
typedef struct candidates {
    header latest;
    header plain; /* the latest that is no comment */
    bool open;    /* only decoration and comments have followed */
} candidates;

/* Returns the header of the latest row, if that is the first row of numbers. */
static const header *follow_candidates(candidates *seen, const table *csv, const axes *wanted,
                                       bool is_comment)
{
    header found = as_header(csv, wanted);
    found.is_comment = is_comment;
    if (found.named == wanted->count) {
        *seen = (candidates){found, is_comment ? seen->plain : found, true};
    } else if (seen->open && !is_comment &&
               (count_numbers(csv) >= wanted->count || isdigit((unsigned char)csv->fields[0]))) {
        return fills_columns(csv, &seen->plain) ? &seen->plain : &seen->latest;
    } else if (!is_comment && !is_decoration(csv)) {
        seen->open = false;
    }
    return NULL;
}

static outcome refuse_headless(const table *csv, const axes *wanted, const header *near_miss)
{
    for (size_t axis = 0; axis < wanted->count && near_miss->named > 0; axis++) {
        if (near_miss->matches[axis] == 0) {
            return REFUSE("%s:%zu: the header has no column named %s", csv->name, near_miss->line,
                          wanted->names[axis]);
        }
    }
    return REFUSE("%s:1: no header from this line on names the columns %s; begin the file with "
                  "those names",
                  csv->name, wanted->in_words);
}

outcome read_header(table *csv, const axes *wanted, header *head)
{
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
            header found = as_header(csv, wanted);
            if (found.named == wanted->count && *delimiter != ' ') {
                *head = found;
                return check_header(csv, wanted, head);
            }
            if (found.named + 1 == wanted->count && near_miss.named == 0) {
                near_miss = found;
            }
        }
        spaced = follow_candidates(&seen, csv, wanted, is_comment);
    }
    if (spaced == NULL && (seen.latest.named == 0 || near_miss.named > 0)) {
        return refuse_headless(csv, wanted, &near_miss);
    }
    *head = spaced != NULL ? *spaced : seen.latest;
    csv->next = head->rows;
    csv->line = head->line + 1;
    return check_header(csv, wanted, head);
}

bool is_another_header(const table *csv, const axes *wanted, const header *head, header *found)
{
    *found = as_header(csv, wanted);
    if (csv->fields[0] != '#') {
        return found->named == wanted->count;
    }
    found->is_comment = true;
    size_t lone_mark = csv->delimiter == ' ' && csv->fields[1] == '\0';
    for (size_t axis = 0; axis < wanted->count; axis++) {
        if (names_axis(csv->fields + strspn(csv->fields, "# "), wanted->names[axis])) {
            found->named += found->matches[axis]++ == 0;
        }
        found->columns[axis] -= lone_mark;
    }
    found->used_fields -= lone_mark;
    /* Split at spaces, a sentence can name the axes too. */
    bool may_be_prose =
        csv->delimiter == ' ' && !head->is_comment && found->used_fields > wanted->count;
    return found->named == wanted->count && found->used_fields == head->used_fields &&
           !may_be_prose;
}
