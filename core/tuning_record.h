/* One line of a tuning file: NAME=VALUE fields that give a device, a problem and a kernel. */
#ifndef GEMMRT_CORE_TUNING_RECORD_H
#define GEMMRT_CORE_TUNING_RECORD_H

#include "problem.h"

#define TUNING_LINE_BYTES 1024

/* In the order in which they are written. */
enum tuning_field {
    FIELD_PLUGIN,
    FIELD_ARCH,
    FIELD_UNITS,
    FIELD_M,
    FIELD_N,
    FIELD_K,
    FIELD_BATCH,
    FIELD_GROUPED,
    FIELD_A,
    FIELD_B,
    FIELD_C,
    FIELD_D,
    FIELD_BIAS,
    FIELD_A_SCALE,
    FIELD_B_SCALE,
    FIELD_UNALIGNED,
    FIELD_BUDGET,
    FIELD_INVARIANT,
    FIELD_KERNEL,
    FIELD_MICROSECONDS,
    FIELD_COUNT,
};

struct tuning_record {
    char values[FIELD_COUNT][KERNEL_NAME_BYTES]; /* empty for an absent field */
    char unknown_field[KERNEL_NAME_BYTES];       /* the name of one, or empty */
};

/* The M by which a GEMM is tuned: for a grouped one, the rows expected in a group. */
int64_t tuning_rows(const struct problem *problem);

/* Sets all the fields but those of the choice. */
void record_problem(const gemmrt_device *device, const struct problem *problem,
                    struct tuning_record *record);
void record_choice(const char *kernel, double microseconds, struct tuning_record *record);

/* Reads a line that is not blank, and overwrites it. */
gemmrt_status parse_record(char *line, struct tuning_record *record);

/* These write text that is no longer than the line from which the record came, and give its
 * length. The key is the fields that must be equal for a record to apply: all but M and the
 * choice. */
size_t format_record(const struct tuning_record *record, char *text);
size_t format_key(const struct tuning_record *record, char *text);

#endif
