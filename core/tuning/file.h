/* A tuning file, read whole and checked. */
#ifndef GEMMRT_CORE_TUNING_FILE_H
#define GEMMRT_CORE_TUNING_FILE_H

#include <gemmrt/gemmrt.h>

#define TUNING_MAGIC "gemmrt-tuning"
#define TUNING_VERSION "1"
#define LARGEST_TUNING_FILE ((size_t)16 << 20U)

struct tuning_entry {
    const char *key;
    int64_t rows;
    const char *kernel;
    size_t begin; /* its line in the text, with the newline */
    size_t end;
};

struct tuning_file {
    char *text;
    size_t text_bytes;
    char *strings;                /* the entries' keys and kernels */
    struct tuning_entry *entries; /* in the order of the text */
    size_t entry_count;
};

/* Refuses anything but a regular file, which a save must not replace and a load cannot bound. */
gemmrt_status open_tuning_file(const char *path, int flags, int *descriptor);

/* On failure there is nothing to release. `path` is for messages. */
gemmrt_status read_tuning_file(int descriptor, const char *path, struct tuning_file *file);
void release_tuning_file(struct tuning_file *file);

/* Orders by key, with numbers by value, and then by rows. */
int compare_entries(const struct tuning_entry *a, const struct tuning_entry *b);

#endif
