#include "tuning_record.h"

#include "plan.h"
#include "runtime.h"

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
};

static const struct {
    const char *name;
    unsigned traits;
} fields[FIELD_COUNT] = {
    [FIELD_PLUGIN] = {"plugin", REQUIRED},
    [FIELD_ARCH] = {"arch", REQUIRED},
    [FIELD_UNITS] = {"units", REQUIRED | INTEGER},
    [FIELD_M] = {"m", REQUIRED | INTEGER | OUTSIDE_KEY},
    [FIELD_N] = {"n", REQUIRED | INTEGER},
    [FIELD_K] = {"k", REQUIRED | INTEGER},
    [FIELD_BATCH] = {"batch", INTEGER},
    [FIELD_GROUPED] = {"grouped", 0},
    [FIELD_A] = {"a", REQUIRED},
    [FIELD_B] = {"b", REQUIRED},
    [FIELD_C] = {"c", 0},
    [FIELD_D] = {"d", REQUIRED},
    [FIELD_BIAS] = {"bias", 0},
    [FIELD_A_SCALE] = {"a_scale", 0},
    [FIELD_B_SCALE] = {"b_scale", 0},
    [FIELD_UNALIGNED] = {"unaligned", 0},
    [FIELD_BUDGET] = {"budget", INTEGER},
    [FIELD_INVARIANT] = {"invariant", 0},
    [FIELD_KERNEL] = {"kernel", REQUIRED | OUTSIDE_KEY},
    /* Last and required, so that a line that was cut short is noticed. */
    [FIELD_MICROSECONDS] = {"us", REQUIRED | DECIMAL | OUTSIDE_KEY},
};

#define SET_FIELD(record, field, ...)                                                              \
    (void)snprintf((record)->values[field], KERNEL_NAME_BYTES, __VA_ARGS__)

static void clear_record(struct tuning_record *record)
{
    for (int field = 0; field < FIELD_COUNT; field++) {
        record->values[field][0] = '\0';
    }
    record->unknown_field[0] = '\0';
}

static void record_device(const gemmrt_device *device, struct tuning_record *record)
{
    const char *architecture = device->info.architecture;
    SET_FIELD(record, FIELD_PLUGIN, "%s", device->table->name);
    SET_FIELD(record, FIELD_ARCH, "%s", architecture[0] != '\0' ? architecture : "unknown");
    for (char *next = record->values[FIELD_ARCH]; *next != '\0'; next++) {
        if (*next <= ' ' || *next > '~') {
            *next = '_';
        }
    }
    SET_FIELD(record, FIELD_UNITS, "%d", device->info.compute_units);
}

static void record_matrix(const gemmrt_matrix *matrix, enum tuning_field field,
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

static void record_scale(const gemmrt_scale *scale, enum tuning_field field,
                         struct tuning_record *record)
{
    if (scale->dtype != GEMMRT_DTYPE_NONE) {
        /* As in the API, a whole axis is 0. */
        SET_FIELD(record, field, "%s/%" PRId64 "x%" PRId64, gemmrt_dtype_name(scale->dtype),
                  scale->block_mn % GEMMRT_WHOLE_AXIS, scale->block_k % GEMMRT_WHOLE_AXIS);
    }
}

static void record_conditions(const struct problem *problem, struct tuning_record *record)
{
    if (problem->features & GEMMRT_FEATURE_ANY_STRIDE) {
        SET_FIELD(record, FIELD_UNALIGNED, "yes");
    }
    if (problem->features & GEMMRT_FEATURE_UNIT_BUDGET) {
        SET_FIELD(record, FIELD_BUDGET, "%d", problem->options.compute_units);
    }
    if (problem->features & GEMMRT_FEATURE_BATCH_INVARIANT) {
        SET_FIELD(record, FIELD_INVARIANT, "yes");
    }
}

int64_t tuning_rows(const struct problem *problem)
{
    const gemmrt_gemm_desc *desc = &problem->desc.gemm;
    return desc->flags & GEMMRT_GROUPED ? desc->expected_group_rows : desc->m;
}

void record_problem(const gemmrt_device *device, const struct problem *problem,
                    struct tuning_record *record)
{
    const gemmrt_gemm_desc *desc = &problem->desc.gemm;
    clear_record(record);
    record_device(device, record);
    SET_FIELD(record, FIELD_M, "%" PRId64, tuning_rows(problem));
    SET_FIELD(record, FIELD_N, "%" PRId64, desc->n);
    SET_FIELD(record, FIELD_K, "%" PRId64, desc->k);
    if (desc->batch > 1) {
        SET_FIELD(record, FIELD_BATCH, "%" PRId64, desc->batch);
    }
    if (desc->flags & GEMMRT_GROUPED) {
        SET_FIELD(record, FIELD_GROUPED, "%s", desc->d.stride_batch ? "masked" : "contiguous");
    }
    record_matrix(&desc->a, FIELD_A, record);
    record_matrix(&desc->b, FIELD_B, record);
    record_matrix(&desc->c, FIELD_C, record);
    record_matrix(&desc->d, FIELD_D, record);
    record_matrix(&desc->bias, FIELD_BIAS, record);
    record_scale(&desc->a_scale, FIELD_A_SCALE, record);
    record_scale(&desc->b_scale, FIELD_B_SCALE, record);
    record_conditions(problem, record);
}

void record_choice(const char *kernel, double microseconds, struct tuning_record *record)
{
    /* Not %f, whose decimal point follows the locale. */
    long long hundredths = llround(microseconds * 100.0);
    SET_FIELD(record, FIELD_KERNEL, "%s", kernel);
    SET_FIELD(record, FIELD_MICROSECONDS, "%lld.%02lld", hundredths / 100, hundredths % 100);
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
    int field = 0;
    while (field < FIELD_COUNT && strcmp(fields[field].name, name) != 0) {
        field++;
    }
    if (field == FIELD_COUNT) {
        memcpy(record->unknown_field, name, strlen(name) + 1);
        return GEMMRT_OK;
    }
    if (record->values[field][0] != '\0') {
        return FAIL(GEMMRT_INVALID, "the field %s is given twice", name);
    }
    if ((fields[field].traits & INTEGER) && !is_integer(value)) {
        return FAIL(GEMMRT_INVALID,
                    "%s is '%s'; it must be a whole number below 2^31, without leading zeros", name,
                    value);
    }
    if ((fields[field].traits & DECIMAL) && !is_decimal(value)) {
        return FAIL(GEMMRT_INVALID, "%s is '%s'; it must be a number such as 12.5", name, value);
    }
    memcpy(record->values[field], value, strlen(value) + 1);
    return GEMMRT_OK;
}

gemmrt_status parse_record(char *line, struct tuning_record *record)
{
    clear_record(record);
    for (char *word = NULL; (word = strsep(&line, " \t"));) {
        if (word[0] != '\0') {
            TRY(parse_field(word, record));
        }
    }
    /* A later release's record may do without a field that this one needs. */
    for (int field = 0; field < FIELD_COUNT; field++) {
        bool is_needed = record->unknown_field[0] == '\0' || field >= FIELD_KERNEL;
        if (is_needed && (fields[field].traits & REQUIRED) && record->values[field][0] == '\0') {
            return FAIL(GEMMRT_INVALID, "the field %s is missing", fields[field].name);
        }
    }
    return GEMMRT_OK;
}

static size_t join_fields(const struct tuning_record *record, unsigned left_out, char *text)
{
    char *end = text;
    *end = '\0';
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (record->values[field][0] != '\0' && !(fields[field].traits & left_out)) {
            end = stpcpy(end, end == text ? "" : " ");
            end = stpcpy(stpcpy(stpcpy(end, fields[field].name), "="), record->values[field]);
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
