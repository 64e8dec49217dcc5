/* Runs the gemmctl that GEMMCTL names, in a scratch folder that is new for each test. */
#ifndef TESTS_GEMMCTL_HARNESS_H
#define TESTS_GEMMCTL_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gemmrt/gemmrt.h>
#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define SCRATCH_TEST(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

/* Valid until the next run. */
typedef struct finished {
    int status; /* 128 + the signal, if one ended it */
    const char *out;
    const char *err;
    const json_t *json; /* NULL if `out` is not JSON */
    long peak_kib;
} finished;

/* Formatted text that is valid until the next call. */
const char *words(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `arguments` has spaces between its words. */
pid_t start_gemmctl(const char *arguments);
finished wait_for_gemmctl(pid_t process);

/* Fails the test unless gemmctl exits with `status`. */
finished gemmctl(int status, const char *arguments);

/* Expects exit status 2, with `cause` in the message. */
finished expect_refusal(const char *arguments, const char *cause);

void expect_text(const char *text, const char *part);

/* The member at a path such as "results/0/kernel", which must exist. */
const json_t *json_at(const json_t *root, const char *path);
void expect_json_text(const json_t *root, const char *path, const char *expected);
double json_figure(const json_t *root, const char *path);

/* The "shape" of each result, with spaces between them. */
void expect_shapes(const json_t *root, const char *expected);

bool file_exists(const char *path);
void write_bytes(const char *path, const void *bytes, size_t count);
void write_text(const char *path, const char *text);

/* The caller frees it. It ends with a zero byte that `count`, if not NULL, leaves out. */
char *read_file(const char *path, size_t *count);

/* A safetensors file with this header, and `data_bytes` of zeros that take no disk space. */
void write_header(const char *path, const char *header, size_t data_bytes);

enum { E4M3_ONE = 0x38 };

typedef struct tensor_spec {
    const char *name;
    const char *dtype; /* as safetensors names it */
    const char *shape; /* with commas */
    const void *data;  /* NULL for zeros that take no disk space */
} tensor_spec;

/* The list ends with a NULL name. */
void write_tensors(const char *path, const tensor_spec *tensors);

/* The `count` f32 values of d.st, for the caller to free. */
float *read_result(int64_t count);

/* As gemmctl, with no file allowed past `bytes`; its messages must fit that too. */
finished gemmctl_with_file_limit(size_t bytes, const char *arguments);

typedef struct matrix {
    const char *name;
    gemmrt_dtype dtype;
    int64_t rows;
    int64_t cols;
    float (*value)(int64_t row, int64_t col); /* NULL for zeros that take no disk space */
} matrix;

/* The list, of up to 15, ends with a NULL name. */
void write_matrices(const char *path, const matrix *matrices);

#endif
