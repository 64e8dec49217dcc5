/* Figures kept by name, in the order in which the names first came. */
#ifndef CONFORMANCE_TALLY_H
#define CONFORMANCE_TALLY_H

#include <stddef.h>

typedef struct tally_entry {
    char *name;
    char *example; /* a case that shows it, or NULL */
    long count;
    long failures;
    double worst;
} tally_entry;

typedef struct tally {
    tally_entry *entries;
    size_t count;
} tally;

/* NULL if the name is not there. */
tally_entry *tally_find(const tally *table, const char *name);

/* Adds the name if it is new. The entry is valid until the next addition. */
tally_entry *tally_add(tally *table, const char *name);

void tally_set_example(tally_entry *entry, const char *example);

/* Passes on the result of an allocation, and exits if it failed. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
