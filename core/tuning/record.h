/* One line of a tuning file: NAME=VALUE fields that give a device, a problem and a kernel. */
#ifndef GEMMRT_CORE_TUNING_RECORD_H
#define GEMMRT_CORE_TUNING_RECORD_H

#include "core/operations/problem.h"

#define TUNING_LINE_BYTES 1024

#define MOST_FIELDS (9 + MOST_TERMS + MOST_OPERANDS)

struct tuning_field {
    const char *name;
    unsigned traits;
    char value[KERNEL_NAME_BYTES]; /* empty if it is absent */
};

/* The fields follow from the operation's terms and operands. */
struct tuning_record {
    struct tuning_field fields[MOST_FIELDS]; /* in the order in which they are written */
    int count;
    char unknown_field[KERNEL_NAME_BYTES]; /* the name of one, or empty */
};

/* The record must have a field of that name. */
char *field_value(struct tuning_record *record, const char *name);

/* Sets all the fields but those of the choice. A scale block that covers its axis is written as 0,
 * or as 1 if M is that axis and is 1. Other values of M tell such blocks apart, so their entries
 * are found under the key that `keeps_blocks_of_m`. */
void record_problem(const gemmrt_device *device, const struct problem *problem,
                    bool keeps_blocks_of_m, struct tuning_record *record);
void record_choice(const char *kernel, double microseconds, struct tuning_record *record);

/* Reads a line that is not blank, and overwrites it. */
gemmrt_status parse_record(char *line, struct tuning_record *record);

/* These write text that is no longer than the line from which the record came, and give its
 * length. The key is the fields that must be equal for a record to apply: all but M and the
 * choice. */
size_t format_record(const struct tuning_record *record, char *text);
size_t format_key(const struct tuning_record *record, char *text);

#endif
