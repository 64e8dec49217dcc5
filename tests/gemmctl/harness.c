#include "harness.h"

#include "common/float_formats.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[256];
static char *latest_out;
static char *latest_err;
static json_t *latest_json;

/* cmocka's assertions do not tell the analyser that they never return. */
static void *require(const void *pointer, const char *what)
{
    if (pointer == NULL) {
        fail_msg("no %s", what);
        abort();
    }
    return (void *)pointer;
}

int enter_scratch_folder(void **state)
{
    (void)state;
    snprintf(scratch, sizeof scratch, "/tmp/gemmctl-test-XXXXXX");
    return mkdtemp(scratch) == NULL ? -1 : chdir(scratch);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    (void)state;
    return chdir("/") != 0 ? -1 : nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *words(const char *format, ...)
{
    static char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return text;
}

pid_t start_gemmctl(const char *arguments)
{
    char *argv[64] = {require(getenv("GEMMCTL"), "GEMMCTL in the environment")};
    char text[1024];
    char *rest = NULL;
    snprintf(text, sizeof text, "%s", arguments);
    for (size_t i = 1; (argv[i] = strtok_r(i == 1 ? text : NULL, " ", &rest)) != NULL;) {
        i++;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, 2, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t process = 0;
    assert_int_equal(posix_spawn(&process, argv[0], &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    return process;
}

finished wait_for_gemmctl(pid_t process)
{
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(process, &status, 0, &usage), process);
    free(latest_out);
    free(latest_err);
    json_decref(latest_json);
    latest_out = read_file("stdout", NULL);
    latest_err = read_file("stderr", NULL);
    latest_json = json_loads(latest_out, JSON_REJECT_DUPLICATES, NULL);
    return (finished){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), latest_out,
                      latest_err, latest_json, usage.ru_maxrss};
}

finished gemmctl(int status, const char *arguments)
{
    finished run = wait_for_gemmctl(start_gemmctl(arguments));
    if (run.status != status) {
        fail_msg("gemmctl %s: exit %d, not %d\n%s", arguments, run.status, status, run.err);
    }
    return run;
}

finished gemmctl_with_file_limit(size_t bytes, const char *arguments)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max});
    pid_t process = start_gemmctl(arguments);
    setrlimit(RLIMIT_FSIZE, &usual);
    return wait_for_gemmctl(process);
}

finished expect_refusal(const char *arguments, const char *cause)
{
    finished run = gemmctl(2, arguments);
    expect_text(run.err, cause);
    return run;
}

void expect_text(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("'%s' is not in:\n%s", part, text);
    }
}

const json_t *json_at(const json_t *root, const char *path)
{
    for (const char *step = path; *step != '\0';) {
        size_t length = strcspn(step, "/");
        root = json_is_array(root) ? json_array_get(root, strtoul(step, NULL, 10))
                                   : json_object_getn(root, step, length);
        step += length + (step[length] == '/');
    }
    return require(root, path);
}

void expect_json_text(const json_t *root, const char *path, const char *expected)
{
    assert_string_equal(require(json_string_value(json_at(root, path)), path), expected);
}

double json_figure(const json_t *root, const char *path)
{
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

void expect_shapes(const json_t *root, const char *expected)
{
    const json_t *results = json_at(root, "results");
    char names[1024] = "";
    for (size_t i = 0; i < json_array_size(results); i++) {
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i > 0 ? " " : "",
                 json_string_value(json_at(json_array_get(results, i), "shape")));
    }
    assert_string_equal(names, expected);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void write_at(const char *path, const void *bytes, size_t count, size_t offset)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | (offset == 0 ? O_TRUNC : 0), 0600);
    if (descriptor < 0) {
        fail_msg("cannot write %s", path);
        return;
    }
    assert_int_equal(pwrite(descriptor, bytes, count, (off_t)offset), count);
    close(descriptor);
}

void write_bytes(const char *path, const void *bytes, size_t count)
{
    write_at(path, bytes, count, 0);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

char *read_file(const char *path, size_t *count)
{
    struct stat status = {0};
    FILE *file = require(fopen(path, "rb"), path);
    assert_int_equal(stat(path, &status), 0);
    char *bytes = require(calloc((size_t)status.st_size + 1, 1), "memory");
    size_t got = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    if (count != NULL) {
        *count = got;
    }
    return bytes;
}

void write_header(const char *path, const char *header, size_t data_bytes)
{
    uint64_t length = strlen(header);
    write_at(path, &length, sizeof length, 0);
    write_at(path, header, length, sizeof length);
    assert_int_equal(truncate(path, (off_t)(sizeof length + length + data_bytes)), 0);
}

/* Appends the extents to `shape`, unless that is NULL. */
static size_t tensor_bytes(const tensor_spec *entry, json_t *shape)
{
    size_t bits = strtoul(entry->dtype + strcspn(entry->dtype, "0123456789"), NULL, 10);
    for (char *next = (char *)entry->shape; *next != '\0'; next += *next == ',') {
        long extent = strtol(next, &next, 10);
        json_array_append_new(shape, json_integer(extent));
        bits *= (size_t)extent;
    }
    return bits / 8;
}

void write_tensors(const char *path, const tensor_spec *tensors)
{
    json_t *header = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    size_t offset = 0;
    for (const tensor_spec *entry = tensors; entry->name != NULL; entry++) {
        json_t *shape = json_array();
        size_t end = offset + tensor_bytes(entry, shape);
        json_object_set_new(header, entry->name,
                            json_pack("{s:s, s:o, s:[I,I]}", "dtype", entry->dtype, "shape", shape,
                                      "data_offsets", (json_int_t)offset, (json_int_t)end));
        offset = end;
    }
    char *text = require(json_dumps(header, 0), "header");
    write_header(path, text, offset);
    offset = sizeof(uint64_t) + strlen(text);
    for (const tensor_spec *entry = tensors; entry->name != NULL; entry++) {
        if (entry->data != NULL) {
            write_at(path, entry->data, tensor_bytes(entry, NULL), offset);
        }
        offset += tensor_bytes(entry, NULL);
    }
    free(text);
    json_decref(header);
}

void write_matrices(const char *path, const matrix *matrices)
{
    static const char *const names[] = {"", "F32", "F16", "BF16", "F8_E4M3", "F8_E4M3FNUZ"};
    tensor_spec tensors[16] = {{0}};
    char shapes[16][48];
    for (size_t i = 0; matrices[i].name != NULL; i++) {
        const matrix *entry = &matrices[i];
        int64_t count = entry->value != NULL ? entry->rows * entry->cols : 0;
        void *data = count > 0 ? require(calloc((size_t)count, sizeof(float)), "memory") : NULL;
        for (int64_t j = 0; j < count; j++) {
            store_element(entry->dtype, data, j, entry->value(j / entry->cols, j % entry->cols));
        }
        snprintf(shapes[i], sizeof shapes[i], "%" PRId64 ",%" PRId64, entry->rows, entry->cols);
        tensors[i] = (tensor_spec){entry->name, names[entry->dtype], shapes[i], data};
    }
    write_tensors(path, tensors);
    for (size_t i = 0; matrices[i].name != NULL; i++) {
        free((void *)tensors[i].data);
    }
}

float *read_result(int64_t count)
{
    size_t file_bytes = 0;
    uint64_t header_bytes = 0;
    char *file = read_file("d.st", &file_bytes);
    memcpy(&header_bytes, file, sizeof header_bytes);
    size_t bytes = file_bytes - sizeof header_bytes - header_bytes;
    assert_int_equal(bytes, (size_t)count * sizeof(float));
    return memmove(file, file + file_bytes - bytes, bytes);
}
