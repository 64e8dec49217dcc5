#include "interrupt.h"
#include "safetensors.h"

#include <endian.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A link's target is replaced, not the link. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved != NULL ? resolved : format_text("%s", path);
}

outcome check_output_path(const char *path)
{
    struct stat status;
    if (path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        return REFUSE("cannot write %s: it is not a regular file", path);
    }
    char *target = resolve(path);
    outcome result = DONE;
    if (access(dirname(target), W_OK | X_OK) != 0) {
        result = errno == ENOENT || errno == ENOTDIR ? BAD_INPUT : FAILED;
        note("cannot write %s: %s", path, strerror(errno));
    }
    free(target);
    return result;
}

static mode_t mode_for(const char *path)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask;
}

static bool write_all(int descriptor, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(descriptor, (const char *)data + done, bytes - done);
        if (written < 0) {
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

/* The header is padded with spaces, so that the data is aligned. */
static bool write_contents(int descriptor, const json_t *header, const void *data, size_t bytes)
{
    char *text = json_dumps(header, JSON_COMPACT);
    char *padded = format_text("%-*s", (int)round_up((int64_t)strlen(text), 8), text);
    uint64_t length = htole64(strlen(padded));
    bool written = write_all(descriptor, &length, sizeof length) &&
                   write_all(descriptor, padded, strlen(padded)) &&
                   write_all(descriptor, data, bytes) && fsync(descriptor) == 0;
    free(padded);
    free(text);
    return written;
}

outcome write_result_file(const char *path, gemmrt_dtype dtype, int64_t rows, int64_t cols,
                          const void *data)
{
    size_t bytes = (size_t)(rows * cols) * gemmrt_dtype_size(dtype);
    json_t *header = json_pack("{s:{s:s, s:[I,I], s:[i,I]}}", "d", "dtype",
                               safetensors_dtype_name(dtype), "shape", (json_int_t)rows,
                               (json_int_t)cols, "data_offsets", 0, (json_int_t)bytes);
    char *target = resolve(path);
    char *temporary = format_text("%s.XXXXXX", target);

    /* No signal may leave the temporary file behind. */
    defer_interrupts();
    outcome result = DONE;
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        result = FAIL("cannot write %s: %s", path, strerror(errno));
    } else {
        /* Some file systems have no modes, which is no reason to fail. */
        (void)fchmod(descriptor, mode_for(target));
        if (!write_contents(descriptor, header, data, bytes) || rename(temporary, target) != 0) {
            result = FAIL("cannot write %s: %s", path, strerror(errno));
            unlink(temporary);
        }
        close(descriptor);
    }
    free(temporary);
    free(target);
    json_decref(header);
    return result;
}
