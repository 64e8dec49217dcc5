/* Each load adds a table that never changes and lasts as long as the runtime, so planning reads
 * them without a lock. */
#include "tuning.h"

#include "core/runtime/runtime.h"
#include "record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TOO_FAR INT64_MAX

struct tuning_table {
    struct tuning_table *older;
    struct tuning_file file; /* with its entries sorted, and without its text */
};

/* Of equal entries, the one latest in the file comes first. */
static int compare_for_table(const void *first, const void *second)
{
    const struct tuning_entry *a = first;
    const struct tuning_entry *b = second;
    int order = compare_entries(a, b);
    return order != 0 ? order : (a->begin < b->begin) - (a->begin > b->begin);
}

static gemmrt_status add_table(gemmrt_runtime *runtime, struct tuning_file *file)
{
    struct tuning_table *table = malloc(sizeof *table);
    if (!table) {
        release_tuning_file(file);
        return FAIL_NO_MEMORY();
    }
    if (file->entry_count > 0) {
        qsort(file->entries, file->entry_count, sizeof *file->entries, compare_for_table);
    }
    free(file->text);
    file->text = NULL;
    table->file = *file;
    table->older = atomic_load(&runtime->tuning);
    while (!atomic_compare_exchange_weak(&runtime->tuning, &table->older, table)) {
    }
    return GEMMRT_OK;
}

gemmrt_status gemmrt_tuning_load(gemmrt_runtime *runtime, const char *path)
{
    int descriptor = -1;
    struct tuning_file file;
    TRY(require(runtime, "runtime"));
    TRY(require(path, "path"));
    TRY(open_tuning_file(path, O_RDONLY, &descriptor));
    gemmrt_status status = read_tuning_file(descriptor, path, &file);
    close(descriptor);
    TRY(status);
    log_line("read %zu tuning entries from %s", file.entry_count, path);
    return add_table(runtime, &file);
}

gemmrt_status load_tuning_from_environment(gemmrt_runtime *runtime)
{
    const char *path = secure_getenv("GEMMRT_TUNING");
    gemmrt_status status = path && path[0] != '\0' ? gemmrt_tuning_load(runtime, path) : GEMMRT_OK;
    return status == GEMMRT_OK ? status : FAIL(status, "GEMMRT_TUNING: %s", gemmrt_last_error());
}

void release_tuning(gemmrt_runtime *runtime)
{
    for (struct tuning_table *table = runtime->tuning, *older = NULL; table; table = older) {
        older = table->older;
        release_tuning_file(&table->file);
        free(table);
    }
}

uint64_t tuning_generation(const gemmrt_runtime *runtime)
{
    return (uintptr_t)atomic_load(&runtime->tuning);
}

/* A kernel takes no longer with fewer rows than it was tuned for, but one row more can cost it a
 * whole wave of tiles. So any entry above M is nearer than one below, and reaches further. */
static int64_t distance(int64_t rows, int64_t tuned_rows)
{
    if (tuned_rows >= rows) {
        return tuned_rows <= 2 * rows ? tuned_rows - rows : TOO_FAR;
    }
    return 2 * rows <= 3 * tuned_rows ? 2 * rows - tuned_rows : TOO_FAR;
}

/* The index of the first entry that is not before `wanted`. */
static size_t lower_bound(const struct tuning_file *file, const struct tuning_entry *wanted)
{
    size_t low = 0;
    for (size_t high = file->entry_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_entries(&file->entries[middle], wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Improves on `nearest`, which may be NULL, with the entries on either side of `wanted`. */
static const struct tuning_entry *find_nearer(const struct tuning_file *file,
                                              const struct tuning_entry *wanted,
                                              const struct tuning_entry *nearest)
{
    size_t above = lower_bound(file, wanted);
    size_t below = above > 0 ? lower_bound(file, &file->entries[above - 1]) : above;
    for (size_t i = below; i <= above && i < file->entry_count; i++) {
        const struct tuning_entry *entry = &file->entries[i];
        int64_t to_beat = nearest ? distance(wanted->rows, nearest->rows) : TOO_FAR;
        if (distance(wanted->rows, entry->rows) < to_beat && strcmp(entry->key, wanted->key) == 0) {
            nearest = entry;
        }
    }
    return nearest;
}

const struct tuning_entry *find_tuning(const gemmrt_device *device, const struct problem *problem)
{
    const struct tuning_table *table = atomic_load(&device->runtime->tuning);
    if (!table || !problem->operation->is_tuned ||
        (problem->options.flags & GEMMRT_PLAN_IGNORE_TUNING)) {
        return NULL;
    }
    char keys[2][TUNING_LINE_BYTES];
    int64_t rows = problem->terms[TUNED_ROWS];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct tuning_record record;
        record_problem(device, problem, i == 1, &record);
        format_key(&record, keys[i]);
    }
    const struct tuning_entry *nearest = NULL;
    for (; table; table = table->older) {
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            nearest = find_nearer(&table->file,
                                  &(struct tuning_entry){.key = keys[i], .rows = rows}, nearest);
        }
    }
    if (!nearest) {
        log_line("using the cost model: no tuning entry near m=%" PRId64 " has %s", rows, keys[0]);
    }
    return nearest;
}
