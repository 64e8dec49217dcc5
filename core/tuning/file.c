#include "file.h"

#include "core/error.h"
#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define FIRST_CAPACITY 64

struct parser {
    struct tuning_file *file;
    const char *path;
    size_t line_number;
    size_t capacity; /* of the entries */
    char *next_string;
};

gemmrt_status open_tuning_file(const char *path, int flags, int *descriptor)
{
    struct stat facts;
    *descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, DEFFILEMODE);
    if (*descriptor < 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot open the tuning file %s: %m", path);
    }
    if (fstat(*descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        close(*descriptor);
        return FAIL(GEMMRT_INVALID, "the tuning file %s is not a regular file", path);
    }
    return GEMMRT_OK;
}

static gemmrt_status read_text(int descriptor, const char *path, struct tuning_file *file)
{
    off_t size = lseek(descriptor, 0, SEEK_END);
    if (size < 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot read the tuning file %s: %m", path);
    }
    if ((size_t)size > LARGEST_TUNING_FILE) {
        return FAIL(GEMMRT_INVALID, "%s is larger than a tuning file may be: %zu MiB", path,
                    LARGEST_TUNING_FILE >> 20U);
    }
    file->text = malloc((size_t)size + 1);
    file->strings = malloc((size_t)size + 1);
    if (!file->text || !file->strings) {
        return FAIL_NO_MEMORY();
    }
    ssize_t got = 0;
    do {
        file->text_bytes += (size_t)got;
        got = TEMP_FAILURE_RETRY(pread(descriptor, file->text + file->text_bytes,
                                       (size_t)size - file->text_bytes, (off_t)file->text_bytes));
    } while (got > 0);
    return got == 0 ? GEMMRT_OK
                    : FAIL(GEMMRT_UNAVAILABLE, "cannot read the tuning file %s: %m", path);
}

static gemmrt_status check_first_line(const char *line)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        line += strlen(BYTE_ORDER_MARK);
    }
    if (strncmp(line, TUNING_MAGIC " ", strlen(TUNING_MAGIC " ")) != 0) {
        return FAIL(GEMMRT_INVALID,
                    "a tuning file begins with '" TUNING_MAGIC " " TUNING_VERSION "'");
    }
    const char *version = line + strlen(TUNING_MAGIC " ");
    if (strcmp(version, TUNING_VERSION) != 0) {
        return FAIL(GEMMRT_INVALID,
                    "the format's version is '%.40s', and gemmrt %s reads version " TUNING_VERSION,
                    version, gemmrt_version());
    }
    return GEMMRT_OK;
}

static gemmrt_status add_entry(struct parser *parser, struct tuning_record *record, size_t begin,
                               size_t end)
{
    struct tuning_file *file = parser->file;
    if (file->entry_count == parser->capacity) {
        parser->capacity = parser->capacity ? 2 * parser->capacity : FIRST_CAPACITY;
        struct tuning_entry *grown = realloc(file->entries, parser->capacity * sizeof *grown);
        if (!grown) {
            return FAIL_NO_MEMORY();
        }
        file->entries = grown;
    }
    /* Both strings fit, because together they are shorter than their line. */
    char *key = parser->next_string;
    char *kernel = key + format_key(record, key) + 1;
    parser->next_string = stpcpy(kernel, field_value(record, "kernel")) + 1;
    int64_t rows = strtoll(field_value(record, "m"), NULL, 10);
    file->entries[file->entry_count++] = (struct tuning_entry){key, rows, kernel, begin, end};
    return GEMMRT_OK;
}

static bool is_space(char character)
{
    return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

static gemmrt_status parse_line(struct parser *parser, size_t begin, size_t end)
{
    const char *text = parser->file->text + begin;
    size_t length = end - begin;
    while (length > 0 && is_space(text[length - 1])) {
        length--;
    }
    if (memchr(text, '\0', length)) {
        return FAIL(GEMMRT_INVALID, "it has a zero byte, so it is not text");
    }
    if (length >= TUNING_LINE_BYTES) {
        return FAIL(GEMMRT_INVALID, "it is longer than %d characters", TUNING_LINE_BYTES - 1);
    }
    char line[TUNING_LINE_BYTES];
    memcpy(line, text, length);
    line[length] = '\0';
    if (begin == 0) {
        return check_first_line(line);
    }
    if (length == 0 || line[strspn(line, " \t")] == '#') {
        return GEMMRT_OK;
    }
    struct tuning_record record;
    TRY(parse_record(line, &record));
    if (record.unknown_field[0] != '\0') {
        log_line("%s, line %zu: ignored, because gemmrt %s does not know the field %s",
                 parser->path, parser->line_number, gemmrt_version(), record.unknown_field);
        return GEMMRT_OK;
    }
    return add_entry(parser, &record, begin, end);
}

static gemmrt_status parse_text(const char *path, struct tuning_file *file)
{
    struct parser parser = {.file = file, .path = path, .next_string = file->strings};
    for (size_t begin = 0, end = 0; begin < file->text_bytes; begin = end) {
        const char *newline = memchr(file->text + begin, '\n', file->text_bytes - begin);
        end = newline ? (size_t)(newline - file->text) + 1 : file->text_bytes;
        parser.line_number++;
        gemmrt_status status = parse_line(&parser, begin, end);
        if (status != GEMMRT_OK) {
            return FAIL(status, "%s, line %zu: %s", path, parser.line_number, gemmrt_last_error());
        }
    }
    return GEMMRT_OK;
}

gemmrt_status read_tuning_file(int descriptor, const char *path, struct tuning_file *file)
{
    *file = (struct tuning_file){0};
    gemmrt_status status = read_text(descriptor, path, file);
    if (status == GEMMRT_OK) {
        status = parse_text(path, file);
    }
    if (status != GEMMRT_OK) {
        release_tuning_file(file);
    }
    return status;
}

void release_tuning_file(struct tuning_file *file)
{
    free(file->text);
    free(file->strings);
    free(file->entries);
}

int compare_entries(const struct tuning_entry *a, const struct tuning_entry *b)
{
    int by_key = strverscmp(a->key, b->key);
    return by_key != 0 ? by_key : (a->rows > b->rows) - (a->rows < b->rows);
}
