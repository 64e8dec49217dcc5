/* A save locks the file, writes a merged copy beside it, and renames that over it. Readers need no
 * lock: they see the old file or the new one. */
#include "core/error.h"
#include "core/planning/plan.h"
#include "file.h"
#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_MICROSECONDS 1e12
#define COPY_SUFFIX ".XXXXXX"

struct new_entry {
    struct tuning_entry entry;
    char key[TUNING_LINE_BYTES];
    char line[TUNING_LINE_BYTES];
};

struct locked_file {
    int descriptor;
    bool is_new;
    mode_t mode;
    char real_path[PATH_MAX]; /* so that a link to the file stays a link */
};

/* Closing alone would leave the lock with any child that was forked meanwhile. */
static void unlock_file(const struct locked_file *locked)
{
    flock(locked->descriptor, LOCK_UN);
    close(locked->descriptor);
}

static gemmrt_status lock_file(const char *path, struct locked_file *locked)
{
    for (;;) {
        struct stat held;
        struct stat named;
        bool was_missing = access(path, F_OK) != 0;
        TRY(open_tuning_file(path, O_RDWR | O_CREAT, &locked->descriptor));
        if (TEMP_FAILURE_RETRY(flock(locked->descriptor, LOCK_EX)) != 0 ||
            fstat(locked->descriptor, &held) != 0) {
            record_failure(GEMMRT_UNAVAILABLE, "cannot lock the tuning file %s: %m", path);
            unlock_file(locked);
            return GEMMRT_UNAVAILABLE;
        }
        /* The save for which this one waited may have put another file in its place. */
        if (stat(path, &named) != 0 || named.st_dev != held.st_dev || named.st_ino != held.st_ino) {
            unlock_file(locked);
            continue;
        }
        if (!realpath(path, locked->real_path)) {
            record_failure(GEMMRT_UNAVAILABLE, "cannot find the folder of %s: %m", path);
            unlock_file(locked);
            return GEMMRT_UNAVAILABLE;
        }
        locked->is_new = was_missing && held.st_size == 0;
        locked->mode = held.st_mode & ACCESSPERMS;
        return GEMMRT_OK;
    }
}

/* The offset at which the new line keeps a sorted file sorted, or takes an equal one's place. */
static size_t find_place(const struct tuning_file *old, const struct tuning_entry *added)
{
    size_t place = old->entry_count > 0 ? old->entries[0].begin : old->text_bytes;
    for (size_t i = 0; i < old->entry_count; i++) {
        int order = compare_entries(&old->entries[i], added);
        if (order == 0) {
            return old->entries[i].begin;
        }
        place = order < 0 ? old->entries[i].end : place;
    }
    return place;
}

/* Keeps every byte of the old text but the lines that the new one replaces. */
static void write_merged(const struct tuning_file *old, const struct new_entry *added, FILE *out)
{
    size_t done = find_place(old, &added->entry);
    (void)fwrite(old->text, 1, done, out);
    if (done == 0) {
        (void)fputs(TUNING_MAGIC " " TUNING_VERSION "\n", out);
    } else if (old->text[done - 1] != '\n') {
        (void)fputc('\n', out);
    }
    (void)fprintf(out, "%s\n", added->line);
    for (size_t i = 0; i < old->entry_count; i++) {
        if (compare_entries(&old->entries[i], &added->entry) == 0) {
            (void)fwrite(old->text + done, 1, old->entries[i].begin - done, out);
            done = old->entries[i].end;
        }
    }
    (void)fwrite(old->text + done, 1, old->text_bytes - done, out);
}

/* Closes `descriptor`. */
static gemmrt_status write_copy(int descriptor, const struct locked_file *locked,
                                const struct tuning_file *old, const struct new_entry *added)
{
    FILE *out = fdopen(descriptor, "w");
    if (!out) {
        close(descriptor);
        return FAIL_NO_MEMORY();
    }
    /* A file system without modes refuses this, and is no worse for it. */
    (void)fchmod(descriptor, locked->mode);
    write_merged(old, added, out);
    gemmrt_status status = GEMMRT_OK;
    if (fflush(out) != 0 || ferror(out) || fsync(descriptor) != 0) {
        status = FAIL(GEMMRT_UNAVAILABLE, "cannot write %s: %m", locked->real_path);
    } else if ((size_t)ftello(out) > LARGEST_TUNING_FILE) {
        status = FAIL(GEMMRT_INVALID, "%s is full: a tuning file holds %zu MiB; start another",
                      locked->real_path, LARGEST_TUNING_FILE >> 20U);
    }
    (void)fclose(out);
    return status;
}

/* A write past the process's limit would kill it, and leave the copy behind. */
static gemmrt_status check_size_limit(const struct locked_file *locked,
                                      const struct tuning_file *old, const struct new_entry *added)
{
    struct rlimit limit;
    size_t most =
        old->text_bytes + sizeof TUNING_MAGIC + sizeof TUNING_VERSION + strlen(added->line) + 1;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && most > limit.rlim_cur) {
        return FAIL(
            GEMMRT_UNAVAILABLE,
            "cannot write %s: it may take %zu bytes, and this process's files are limited to %ju",
            locked->real_path, most, (uintmax_t)limit.rlim_cur);
    }
    return GEMMRT_OK;
}

static gemmrt_status replace_file(const struct locked_file *locked, const struct tuning_file *old,
                                  const struct new_entry *added)
{
    TRY(check_size_limit(locked, old, added));
    char copy[PATH_MAX + sizeof COPY_SUFFIX];
    (void)snprintf(copy, sizeof copy, "%s" COPY_SUFFIX, locked->real_path);
    int descriptor = mkostemp(copy, O_CLOEXEC);
    if (descriptor < 0) {
        return FAIL(GEMMRT_UNAVAILABLE, "cannot create a file beside %s: %m", locked->real_path);
    }
    gemmrt_status status = write_copy(descriptor, locked, old, added);
    if (status == GEMMRT_OK && rename(copy, locked->real_path) != 0) {
        status = FAIL(GEMMRT_UNAVAILABLE, "cannot replace %s: %m", locked->real_path);
    }
    if (status != GEMMRT_OK) {
        unlink(copy);
    }
    return status;
}

static gemmrt_status make_entry(const gemmrt_plan *plan, double microseconds,
                                struct new_entry *added)
{
    if (!plan->problem.operation->is_tuned || plan->problem.is_empty) {
        return FAIL(GEMMRT_INVALID,
                    "only the plan of a GEMM, linear or moe that is not empty can be saved");
    }
    if (!(microseconds >= 0.0 && microseconds <= LONGEST_MICROSECONDS)) {
        return FAIL(GEMMRT_INVALID, "microseconds is %g; it must be from 0 to %g", microseconds,
                    LONGEST_MICROSECONDS);
    }
    struct tuning_record record;
    record_problem(plan->device, &plan->problem, false, &record);
    record_choice(plan->kernel, microseconds, &record);
    format_key(&record, added->key);
    format_record(&record, added->line);
    added->entry =
        (struct tuning_entry){.key = added->key, .rows = plan->problem.terms[TUNED_ROWS]};
    return GEMMRT_OK;
}

gemmrt_status gemmrt_tuning_save(const gemmrt_plan *plan, double microseconds, const char *path)
{
    struct new_entry added;
    struct locked_file locked;
    struct tuning_file old;
    TRY(require(plan, "plan"));
    TRY(require(path, "path"));
    TRY(make_entry(plan, microseconds, &added));
    TRY(lock_file(path, &locked));
    gemmrt_status status = read_tuning_file(locked.descriptor, path, &old);
    if (status == GEMMRT_OK) {
        status = replace_file(&locked, &old, &added);
        release_tuning_file(&old);
    }
    if (status != GEMMRT_OK && locked.is_new) {
        unlink(locked.real_path);
    }
    unlock_file(&locked);
    return status;
}
