#include "catalogue.h"

#include "checkpoint.h"
#include "common/formats.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const catalogue_entry *)left)->tensor.name,
                  ((const catalogue_entry *)right)->tensor.name);
}

/* A header's JSON takes many times the memory of its entries, so each shard is closed again. */
static outcome add_shard(catalogue *all, const char *path)
{
    safetensors file;
    outcome result = safetensors_open(&file, path);
    all->entries = reallocate(all->entries, all->count + file.count, sizeof *all->entries);
    for (size_t i = 0; result == DONE && i < file.count; i++) {
        const tensor *stored = &file.tensors[i];
        catalogue_entry *entry = &all->entries[all->count++];
        entry->tensor = *stored;
        entry->tensor.name = format_text("%s", stored->name);
        entry->tensor.dtype_name = format_text("%s", stored->dtype_name);
        entry->stated_cols =
            ends_with(stored->name, "weight_shape") ? read_stated_cols(&file, stored) : 0;
    }
    safetensors_close(&file);
    return result;
}

outcome catalogue_open(catalogue *all, const char *checkpoint_path)
{
    *all = (catalogue){.count = 0};
    checkpoint model;
    outcome result = checkpoint_open(&model, checkpoint_path);
    for (size_t i = 0; result == DONE && i < model.shard_count; i++) {
        result = add_shard(all, model.shards[i]);
    }
    checkpoint_close(&model);
    all->by_name = allocate(all->count, sizeof *all->by_name);
    for (size_t i = 0; i < all->count; i++) {
        all->by_name[i] = all->entries[i];
    }
    qsort(all->by_name, all->count, sizeof *all->by_name, compare_names);
    return result;
}

void catalogue_close(catalogue *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free((void *)all->entries[i].tensor.name);
        free((void *)all->entries[i].tensor.dtype_name);
    }
    free(all->entries);
    free(all->by_name);
}

/* Frees `name`, which may be NULL. */
static const catalogue_entry *look_up(const catalogue *all, char *name)
{
    catalogue_entry key = {.tensor.name = name};
    const catalogue_entry *found =
        name != NULL ? bsearch(&key, all->by_name, all->count, sizeof key, compare_names) : NULL;
    free(name);
    return found;
}

const tensor *find_sibling(const catalogue *all, const char *name, size_t dropped,
                           const char *ending)
{
    const catalogue_entry *found =
        look_up(all, format_text("%.*s%s", (int)(strlen(name) - dropped), name, ending));
    return found != NULL ? &found->tensor : NULL;
}

static const tensor *find_companion(const catalogue *all, const tensor *values,
                                    char *(*name_of)(const char *, size_t))
{
    char *name = NULL;
    for (size_t attempt = 0; (name = name_of(values->name, attempt)) != NULL; attempt++) {
        const catalogue_entry *found = look_up(all, name);
        if (found != NULL) {
            return &found->tensor;
        }
    }
    return NULL;
}

const char *identify_listed_weight(const catalogue *all, const tensor *values, bool turned,
                                   weight_form *form, gemmrt_scale *scale)
{
    const tensor *scales = find_companion(all, values, scale_name);
    const char *fault = identify_weight(values, scales, form);
    *scale = (gemmrt_scale){.dtype = GEMMRT_DTYPE_NONE};
    if (turned) {
        turn_weight(form);
    }
    if (fault != NULL || scales == NULL) {
        return fault;
    }
    scale_reading found = read_weight_scale(form, scales, turned, (scale_block){.stated = false});
    if (found.certainty != SCALE_REFUSED) {
        *scale = found.layout;
        scale->dtype = scale_dtype_of(scales);
    }
    if (!is_4bit(form->dtype)) {
        return NULL;
    }
    const catalogue_entry *stated = look_up(all, stated_shape_name(values->name));
    if (find_companion(all, values, modifier_name) != NULL) {
        return "gemmrt cannot apply its zero points, group order or global scale";
    }
    if (stated != NULL && stated->stated_cols != 0 && stated->stated_cols != form->extents.cols) {
        return "by its weight_shape, its values do not have 4 bits";
    }
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return form->dtype == GEMMRT_INT4 ? "int4 needs scales of [N, K/G], with G a multiple of 32"
                                          : "MXFP4 needs scales of [N, K/32]";
    }
    return NULL;
}
