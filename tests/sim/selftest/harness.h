/* Runs the kernels in kernels/ through the stand-in's HIP calls. */
#ifndef SIM_SELFTEST_HARNESS_H
#define SIM_SELFTEST_HARNESS_H

#include "runtime/hip.h"
#include "sim_control.h"
#include "support/assertions.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SIM_TEST(name) cmocka_unit_test_setup(name, reset_simulator)
#define RUN_SIM_TESTS(tests) cmocka_run_group_tests(tests, load_kernels, unload_kernels)

typedef struct {
    const char *kernel;
    unsigned groups, threads;
    int choice;
    void *stream;
} test_launch;

extern uint8_t *kernel_image;

/* A file in memory that the caller frees, or NULL. */
uint8_t *read_image(const char *path);

int load_kernels(void **state);
int unload_kernels(void **state);
int reset_simulator(void **state);

/* Device memory; it stays unwritten if `bytes` is NULL. */
void *upload(const void *bytes, size_t size);
void download(void *bytes, const void *device, size_t size);

hipError_t launch(test_launch what, void *in, void *out);

/* Uploads, launches, and downloads unless there is a fault, which it returns. */
sim_fault try_kernel(test_launch what, const void *in, size_t in_size, void *out, size_t out_size);

/* The same, but a fault fails the test. */
const sim_report *run_kernel(test_launch what, const void *in, size_t in_size, void *out,
                             size_t out_size);

#endif
