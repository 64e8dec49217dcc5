/* The names and types of all of a checkpoint's tensors, from its headers. */
#ifndef GEMMCTL_CATALOGUE_H
#define GEMMCTL_CATALOGUE_H

#include "weights.h"

typedef struct catalogue_entry {
    tensor tensor;       /* owns its strings */
    int64_t stated_cols; /* of a weight_shape */
} catalogue_entry;

typedef struct catalogue {
    catalogue_entry *entries; /* in the order of the files */
    catalogue_entry *by_name;
    size_t count;
} catalogue;

/* Close it whatever the outcome. */
outcome catalogue_open(catalogue *all, const char *checkpoint_path);
void catalogue_close(catalogue *all);

/* The tensor whose name is `name` with `ending` in place of its last `dropped` bytes, or NULL. */
const tensor *find_sibling(const catalogue *all, const char *name, size_t dropped,
                           const char *ending);

/* As identify_weight, with the tensors beside it; `turned` if it is stored as [K, N]. `scale` is
 * zero for a weight without scales. */
const char *identify_listed_weight(const catalogue *all, const tensor *values, bool turned,
                                   weight_form *form, gemmrt_scale *scale);

#endif
