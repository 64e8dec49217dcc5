/* The simulated device, and operands whose values follow from their position. */
#ifndef GEMMRT_TESTS_HIP_CDNA3_HARNESS_H
#define GEMMRT_TESTS_HIP_CDNA3_HARNESS_H

#include "common/addressing.h"
#include "common/float_formats.h"
#include "common/integer_math.h"
#include "hip_cdna3/gemm/config.h"
#include "sim_control.h"
#include "support/assertions.h"
#include "support/random.h"

#define FP8 GEMMRT_F8_E4M3FNUZ

/* cmocka's group fixtures for `runtime` and `device`. */
extern gemmrt_runtime *runtime;
extern gemmrt_device *device;
int open_device(void **state);
int close_device(void **state);

/* Zeroed host memory, or the end of the program. */
void *allocate(int64_t count, size_t size);

void *device_alloc(int64_t bytes);
void *device_copy_of(const void *host, int64_t bytes);
void *host_copy_of(const void *memory, int64_t bytes);

typedef struct span {
    int64_t begin;
    int64_t end;
} span;

/* Values are uniform in [low, high), rounded to the dtype. */
typedef struct operand {
    gemmrt_matrix layout;
    int64_t batch;
    int64_t rows;
    int64_t cols;
    uint64_t seed;
    float low;
    float high;
    char *memory; /* on the device; NULL if absent or empty */
} operand;

/* Allocates exactly what the layout needs, and writes none of it. */
void operand_alloc(operand *self);

/* Writes these rows of every batch entry, with NaN in the gaps between their elements. */
void operand_upload(const operand *self, span rows);

float operand_value(const operand *self, int64_t entry, int64_t row, int64_t col);

typedef struct kernel_names {
    int count;
    char names[256][64];
} kernel_names;

/* A gemmrt_candidate_fn that lists the candidates that are not refused. */
void collect_names(void *names, const gemmrt_candidate *candidate);

/* The kernel in a configuration's name, and its count of splits. */
const cdna3_kernel *kernel_named(const char *name);
int64_t splits_named(const char *name);

#endif
