/* Ready-made operations for tests of how work is launched. Inputs are small integers and powers of
 * two, so every right kernel but moe's gives the same bits, and results are compared by digest.
 * Whether the values themselves are right is the conformance suite's question. */
#ifndef GEMMRT_TESTS_CUDA_STEPS_H
#define GEMMRT_TESTS_CUDA_STEPS_H

#include "support/assertions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An open device, with constant inputs of each kind. */
typedef struct bench {
    gemmrt_runtime *runtime;
    gemmrt_device *device;
    gemmrt_stream stream;
    void *halves;
    void *fp8_values;
    void *scales;
    /* The groups' counts, over and over up to STEP_REPEATED_COUNTS. The starts go on, to serve
     * as expert ids. */
    int32_t *group_rows;
    int32_t *group_starts;
} bench;

typedef enum step_kind {
    STEP_F16,
    STEP_FP8,
    STEP_GROUPED_F16,
    STEP_GROUPED_FP8,
    STEP_LINEAR,
    STEP_MOE,
    STEP_QUANTIZE,
    STEP_QUANTIZE_TENSOR,
    STEP_QUANTIZE_GROUPED,
    STEP_KIND_COUNT,
} step_kind;

/* A quantisation has M rows and K columns. A moe has M tokens, and w13 is N by K. */
typedef struct step_shape {
    int64_t m;
    int64_t n;
    int64_t k;
} step_shape;

enum { STEP_GROUPS = 4, STEP_TOP_K = 2, STEP_REPEATED_COUNTS = 256, STEP_SHAPE_COUNT = 3 };

extern const char *const step_kind_names[STEP_KIND_COUNT];
extern const step_shape step_shapes[STEP_SHAPE_COUNT]; /* from small to large */

/* A test may change the descriptors and options before planning, and the arguments at any time. */
typedef struct step {
    const bench *bench;
    gemmrt_operation operation;
    /* Linear and moe follow these two: A is x, B the (first) weights, and group_starts the ids. */
    gemmrt_gemm_desc gemm;
    gemmrt_gemm_args gemm_args;
    gemmrt_quantize_desc quantize;
    gemmrt_quantize_args quantize_args;
    gemmrt_plan_options options;
    gemmrt_plan *plan;
    void *output; /* with room for f32 elements, or for fp8 and its scales */
    size_t output_bytes;
    void *workspace;
} step;

/* `runtime` becomes the bench's. If there is no such device, it is destroyed and this is false. */
bool bench_open(bench *opened, gemmrt_runtime *runtime, const char *device_id);
void bench_close(bench *opened);
gemmrt_runtime *create_runtime(void);

step step_create(const bench *on, step_kind kind, step_shape shape);
void step_destroy(step *created);

/* False if the device refuses a problem that it does not claim. */
bool step_plan(step *planned);

gemmrt_status step_enqueue(const step *planned, gemmrt_stream stream);

/* These three wait. Poison is NaN in every dtype, and -1 as a count. */
void step_poison(const step *created);
uint64_t step_digest(const step *created);
uint64_t step_run_alone(const step *planned);

/* Calls `check` on a planned step of each kind and shape that the device runs. */
void for_each_step(const bench *on, int32_t compute_units, void (*check)(step *planned));

/* Gives the child's exit status, which is 0 if `body` returns. */
int run_in_child(void (*body)(void));

#endif
