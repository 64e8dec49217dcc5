#include "record.h"

#include "common/operations.h"
#include "core/runtime/runtime.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum field_trait {
    REQUIRED = 1 << 0,
    OUTSIDE_KEY = 1 << 1,
    INTEGER = 1 << 2,
    DECIMAL = 1 << 3,
    OF_CHOICE = 1 << 4,
};

#define SET_FIELD(record, name, ...)                                                               \
    (void)snprintf(field_value(record, name), KERNEL_NAME_BYTES, __VA_ARGS__)

/* The count of fields, if there is no such field. */
static int find_field(const struct tuning_record *record, const char *name)
{
    int index = 0;
    while (index < record->count && strcmp(record->fields[index].name, name) != 0) {
        index++;
    }
    return index;
}

char *field_value(struct tuning_record *record, const char *name)
{
    return record->fields[find_field(record, name)].value;
}

static void add_field(struct tuning_record *record, const char *name, unsigned traits)
{
    record->fields[record->count++] = (struct tuning_field){.name = name, .traits = traits};
}

static bool is_in_key(const struct operand *operand)
{
    return (operand->traits & (IS_MATRIX | IS_SCALE)) && !(operand->traits & IS_UNTUNED);
}

static void start_record(const struct operation *operation, struct tuning_record *record)
{
    record->count = 0;
    record->unknown_field[0] = '\0';
    add_field(record, "plugin", REQUIRED);
    add_field(record, "arch", REQUIRED);
    add_field(record, "units", REQUIRED | INTEGER);
    if (operation != &gemm_operation) {
        add_field(record, "op", REQUIRED);
    }
    for (int i = 0; i < MOST_TERMS; i++) {
        const struct term_key *term = &operation->terms[i];
        if (term->name) {
            add_field(record, term->name,
                      (term->is_optional ? 0 : REQUIRED) | (term->words ? 0 : INTEGER) |
                          (i == TUNED_ROWS ? OUTSIDE_KEY : 0));
        }
    }
    for (size_t i = 0; i < operation->operand_count; i++) {
        const struct operand *operand = &operation->operands[i];
        if (is_in_key(operand)) {
            add_field(record, operand->field, operand->traits & ROLE_ABSENT ? 0 : REQUIRED);
        }
    }
    add_field(record, "unaligned", 0);
    add_field(record, "budget", INTEGER);
    add_field(record, "invariant", 0);
    add_field(record, "kernel", REQUIRED | OF_CHOICE | OUTSIDE_KEY);
    /* Last and required, so that a line that was cut short is noticed. */
    add_field(record, "us", REQUIRED | OF_CHOICE | OUTSIDE_KEY | DECIMAL);
}

static void record_device(const gemmrt_device *device, struct tuning_record *record)
{
    const char *architecture = device->info.architecture;
    SET_FIELD(record, "plugin", "%s", device->table->name);
    SET_FIELD(record, "arch", "%s", architecture[0] != '\0' ? architecture : "unknown");
    for (char *next = field_value(record, "arch"); *next != '\0'; next++) {
        if (*next <= ' ' || *next > '~') {
            *next = '_';
        }
    }
    SET_FIELD(record, "units", "%d", device->info.compute_units);
}

static void record_term(const struct term_key *term, int64_t value, struct tuning_record *record)
{
    if (term->words) {
        SET_FIELD(record, term->name, "%s", term->words[value] ? term->words[value] : "");
    } else if (term->name && (value > 1 || !term->is_optional)) {
        SET_FIELD(record, term->name, "%" PRId64, value);
    }
}

static void record_matrix(const gemmrt_matrix *matrix, const char *field,
                          struct tuning_record *record)
{
    const char *order = "";
    if (matrix->packing == GEMMRT_SHUFFLED) {
        order = "/shuffled";
    } else if (matrix->stride_col != 1 && matrix->stride_row == 1) {
        order = "/col-major";
    }
    if (matrix->dtype != GEMMRT_DTYPE_NONE) {
        SET_FIELD(record, field, "%s%s", gemmrt_dtype_name(matrix->dtype), order);
    }
}

/* As in the API, a whole axis is 0. */
static int64_t block_in_key(int64_t block, int64_t extent)
{
    return block >= extent ? 0 : block;
}

static void record_scale(const struct problem *problem, const struct operand *operand,
                         bool keeps_blocks_of_m, struct tuning_record *record)
{
    const gemmrt_scale *scale = layout_of(operand, &problem->desc);
    int64_t rows = problem->terms[operand->axes[AXIS_ROW]];
    int64_t block_mn = block_in_key(scale->block_mn, rows);
    if ((operand->traits & ROWS_ARE_M) && keeps_blocks_of_m) {
        block_mn = block_in_key(scale->block_mn, GEMMRT_WHOLE_AXIS);
    } else if ((operand->traits & ROWS_ARE_M) && rows == 1) {
        block_mn = 1;
    }
    if (scale->dtype != GEMMRT_DTYPE_NONE) {
        SET_FIELD(record, operand->field, "%s/%" PRId64 "x%" PRId64,
                  gemmrt_dtype_name(scale->dtype), block_mn,
                  block_in_key(scale->block_k, problem->terms[operand->axes[AXIS_COL]]));
    }
}

void record_problem(const gemmrt_device *device, const struct problem *problem,
                    bool keeps_blocks_of_m, struct tuning_record *record)
{
    const struct operation *operation = problem->operation;
    start_record(operation, record);
    record_device(device, record);
    if (operation != &gemm_operation) {
        SET_FIELD(record, "op", "%s", operation_of(operation->kind)->name);
    }
    for (int i = 0; i < MOST_TERMS; i++) {
        record_term(&operation->terms[i], problem->terms[i], record);
    }
    for (size_t i = 0; i < operation->operand_count; i++) {
        const struct operand *operand = &operation->operands[i];
        if (is_in_key(operand) && (operand->traits & IS_MATRIX)) {
            record_matrix(layout_of(operand, &problem->desc), operand->field, record);
        } else if (is_in_key(operand)) {
            record_scale(problem, operand, keeps_blocks_of_m, record);
        }
    }
    if (problem->features & GEMMRT_FEATURE_ANY_STRIDE) {
        SET_FIELD(record, "unaligned", "yes");
    }
    if (problem->features & GEMMRT_FEATURE_UNIT_BUDGET) {
        SET_FIELD(record, "budget", "%d", problem->options.compute_units);
    }
    if (problem->features & GEMMRT_FEATURE_BATCH_INVARIANT) {
        SET_FIELD(record, "invariant", "yes");
    }
}

void record_choice(const char *kernel, double microseconds, struct tuning_record *record)
{
    /* Not %f, whose decimal point follows the locale. */
    long long hundredths = llround(microseconds * 100.0);
    SET_FIELD(record, "kernel", "%s", kernel);
    SET_FIELD(record, "us", "%lld.%02lld", hundredths / 100, hundredths % 100);
}

/* Keys are compared as text, so an integer has one spelling. */
static bool is_integer(const char *text)
{
    return text[strspn(text, DIGITS)] == '\0' && (text[0] != '0' || text[1] == '\0') &&
           strtoll(text, NULL, 10) <= INT32_MAX;
}

static bool is_decimal(const char *text)
{
    const char *rest = text + strspn(text, DIGITS);
    return rest != text && (rest[0] == '.' ? rest[1 + strspn(rest + 1, DIGITS)] : rest[0]) == '\0';
}

static gemmrt_status parse_field(char *name, struct tuning_record *record)
{
    char *value = strchr(name, '=');
    if (!value || value == name) {
        return FAIL(GEMMRT_INVALID, "'%.40s' is not of the form NAME=VALUE", name);
    }
    *value++ = '\0';
    /* Every name and value follows the rule for kernels' names. */
    if (!is_kernel_name(name) || !is_kernel_name(value)) {
        return FAIL(GEMMRT_INVALID, "the field '%.40s' needs 1 to %d printable characters", name,
                    KERNEL_NAME_BYTES - 1);
    }
    struct tuning_field *field = record->fields + find_field(record, name);
    if (field == record->fields + record->count) {
        memcpy(record->unknown_field, name, strlen(name) + 1);
        return GEMMRT_OK;
    }
    if (field->value[0] != '\0') {
        return FAIL(GEMMRT_INVALID, "the field %s is given twice", name);
    }
    if ((field->traits & INTEGER) && !is_integer(value)) {
        return FAIL(GEMMRT_INVALID,
                    "%s is '%s'; it must be a whole number below 2^31, without leading zeros", name,
                    value);
    }
    if ((field->traits & DECIMAL) && !is_decimal(value)) {
        return FAIL(GEMMRT_INVALID, "%s is '%s'; it must be a number such as 12.5", name, value);
    }
    memcpy(field->value, value, strlen(value) + 1);
    return GEMMRT_OK;
}

/* GEMM has no field op, so an entry of an unknown operation has a field that is unknown. */
static const struct operation *operation_in(const char *line)
{
    static const struct operation *const named[] = {&linear_operation, &moe_operation};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        char field[KERNEL_NAME_BYTES];
        int length = snprintf(field, sizeof field, "op=%s", operation_of(named[i]->kind)->name);
        const char *found = strstr(line, field);
        if (found && (found == line || strchr(" \t", found[-1])) && strchr(" \t", found[length])) {
            return named[i];
        }
    }
    return &gemm_operation;
}

/* Release 0.1 wrote a block that covers N or K as its caller gave it. */
static void shorten_covering_blocks(struct tuning_record *record, const char *field, int64_t rows)
{
    char *value = field_value(record, field);
    char *slash = strchr(value, '/');
    char *end = value;
    int64_t block_mn = slash ? strtoll(slash + 1, &end, 10) : 0;
    int64_t block_k = *end == 'x' ? strtoll(end + 1, &end, 10) : -1;
    if (slash && block_k >= 0 && *end == '\0') {
        int64_t k = strtoll(field_value(record, "k"), NULL, 10);
        (void)snprintf(slash + 1, (size_t)(end - slash), "%" PRId64 "x%" PRId64,
                       block_in_key(block_mn, rows), block_in_key(block_k, k));
    }
}

gemmrt_status parse_record(char *line, struct tuning_record *record)
{
    const struct operation *operation = operation_in(line);
    start_record(operation, record);
    for (char *word = NULL; (word = strsep(&line, " \t"));) {
        if (word[0] != '\0') {
            TRY(parse_field(word, record));
        }
    }
    /* A later release's record may do without a field that this one needs. */
    for (const struct tuning_field *field = record->fields; field < record->fields + record->count;
         field++) {
        bool is_needed = record->unknown_field[0] == '\0' || (field->traits & OF_CHOICE);
        if (is_needed && (field->traits & REQUIRED) && field->value[0] == '\0') {
            return FAIL(GEMMRT_INVALID, "the field %s is missing", field->name);
        }
    }
    if (operation == &gemm_operation) {
        shorten_covering_blocks(record, "a_scale", GEMMRT_WHOLE_AXIS);
        shorten_covering_blocks(record, "b_scale", strtoll(field_value(record, "n"), NULL, 10));
    }
    return GEMMRT_OK;
}

static size_t join_fields(const struct tuning_record *record, unsigned left_out, char *text)
{
    char *end = text;
    *end = '\0';
    for (const struct tuning_field *field = record->fields; field < record->fields + record->count;
         field++) {
        if (field->value[0] != '\0' && !(field->traits & left_out)) {
            end = stpcpy(end, end == text ? "" : " ");
            end = stpcpy(stpcpy(stpcpy(end, field->name), "="), field->value);
        }
    }
    return (size_t)(end - text);
}

size_t format_record(const struct tuning_record *record, char *text)
{
    return join_fields(record, 0, text);
}

size_t format_key(const struct tuning_record *record, char *text)
{
    return join_fields(record, OUTSIDE_KEY, text);
}
