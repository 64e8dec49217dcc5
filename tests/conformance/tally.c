#include "tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocated(void *memory)
{
    if (memory == NULL) {
        fputs("gemmrt-conformance: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

tally_entry *tally_find(const tally *table, const char *name)
{
    for (size_t index = 0; index < table->count; index++) {
        if (strcmp(table->entries[index].name, name) == 0) {
            return &table->entries[index];
        }
    }
    return NULL;
}

tally_entry *tally_add(tally *table, const char *name)
{
    tally_entry *entry = tally_find(table, name);
    if (entry == NULL) {
        table->entries = allocated(reallocarray(table->entries, table->count + 1, sizeof *entry));
        entry = &table->entries[table->count++];
        *entry = (tally_entry){.name = allocated(strdup(name))};
    }
    return entry;
}

void tally_set_example(tally_entry *entry, const char *example)
{
    free(entry->example);
    entry->example = allocated(strdup(example));
}
