/* Compares the cpu plugin with OpenBLAS's sgemm on the same values and the same number of threads.
 * One thread is timed by its CPU time, which other load disturbs least; several, by the clock. */
#include "common/float_formats.h"
#include "common/integer_math.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SIZE INT64_C(2048)
#define ROUNDS 7
/* OpenBLAS's threads spin for a while after a call, and would take cores from the next one. */
#define SETTLING_MICROSECONDS 300000

static struct {
    float a[SIZE * SIZE], b[SIZE * SIZE];
    float ours[SIZE * SIZE], theirs[SIZE * SIZE];
    uint16_t narrow_a[SIZE * SIZE], narrow_b[SIZE * SIZE];
} data;

static void check(gemmrt_status status)
{
    if (status != GEMMRT_OK) {
        fprintf(stderr, "%s\n", gemmrt_last_error());
        exit(EXIT_FAILURE);
    }
}

static void fill(gemmrt_dtype dtype, uint16_t *narrow, float *wide)
{
    for (int64_t i = 0; i < SIZE * SIZE; i++) {
        store_element(dtype, narrow, i, (float)(2.0 * drand48() - 1.0));
        wide[i] = load_element(dtype, narrow, i);
    }
}

static double seconds(int threads)
{
    struct timespec now;
    clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void require_agreement(void)
{
    for (int64_t i = 0; i < SIZE * SIZE; i++) {
        if (!(fabsf(data.ours[i] - data.theirs[i]) < 1e-3F)) {
            fprintf(stderr, "the results differ: %g and %g\n", data.ours[i], data.theirs[i]);
            exit(EXIT_FAILURE);
        }
    }
}

static void compare(gemmrt_device *device, gemmrt_dtype dtype, int threads)
{
    gemmrt_gemm_desc desc = gemmrt_make_gemm_desc(SIZE, SIZE, SIZE, dtype, GEMMRT_F32);
    gemmrt_gemm_args args = gemmrt_make_gemm_args(data.narrow_a, data.narrow_b, data.ours);
    gemmrt_plan_options options = {.size = sizeof options, .compute_units = threads};
    fill(dtype, data.narrow_a, data.a);
    fill(dtype, data.narrow_b, data.b);
    openblas_set_num_threads(threads);
    double ours = INFINITY;
    double theirs = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        usleep(threads == 1 ? 0 : SETTLING_MICROSECONDS);
        double start = seconds(threads);
        check(gemmrt_gemm(device, &desc, &options, &args));
        double middle = seconds(threads);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIZE, SIZE, SIZE, 1.0F, data.a, SIZE,
                    data.b, SIZE, 0.0F, data.theirs, SIZE);
        theirs = fmin(theirs, seconds(threads) - middle);
        ours = fmin(ours, middle - start);
    }
    require_agreement();
    double gigaflop = 2e-9 * SIZE * SIZE * SIZE;
    printf("%-5s %7d %13.1f %15.1f %6.2f\n", gemmrt_dtype_name(dtype), threads, gigaflop / ours,
           gigaflop / theirs, theirs / ours);
}

int main(void)
{
    gemmrt_runtime *runtime = NULL;
    gemmrt_device *device = NULL;
    check(gemmrt_runtime_create(NULL, &runtime));
    check(gemmrt_get_device(runtime, "cpu", &device));
    const gemmrt_device_info *facts = gemmrt_device_facts(device);
    printf("%s; %s; best of %d\n", facts->name, openblas_get_config(), ROUNDS);
    puts("dtype threads gemmrt GFLOPS OpenBLAS GFLOPS  ratio");
    const gemmrt_dtype dtypes[] = {GEMMRT_F16, GEMMRT_BF16, GEMMRT_F8_E4M3FN};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        compare(device, dtypes[i], 1);
        if (facts->compute_units > 1) {
            compare(device, dtypes[i], facts->compute_units);
        }
    }
    gemmrt_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
