/* A GEMM on the simulated device, checked against an fp64 reference. */
#ifndef GEMMRT_TESTS_HIP_CDNA3_PRODUCT_H
#define GEMMRT_TESTS_HIP_CDNA3_PRODUCT_H

#include "harness.h"

typedef enum convention {
    PLAIN_WEIGHTS,    /* scales [M, K/128] and [N/128, K/128] */
    SHUFFLED_WEIGHTS, /* scales [K/128, M] and [K/128, N/128] */
} convention;

/* fp8 with 1x128 and 128x128 scales, and bf16 output. */
gemmrt_gemm_desc block_scaled_desc(int64_t m, int64_t n, int64_t k, convention weights);

enum { DEEPSEEK_SHAPES = 117 };
gemmrt_gemm_desc deepseek_desc(int shape, convention weights);

typedef enum data_kind {
    SIGNED_DATA, /* held to our own bound */
    AITER_DATA,  /* values in [0, 0.1) and scales in [0, 1); held to AITER's tolerance too */
} data_kind;

typedef struct product {
    gemmrt_gemm_desc desc;
    gemmrt_plan_options options;
    gemmrt_gemm_args args;
    data_kind data;
    operand a;
    operand b;
    operand c;
    operand d;
    operand bias;
    operand a_scale;
    operand b_scale;
    char kernel[64]; /* the one that was planned last */
} product;

/* Allocates everything, and uploads all but A and B. */
product product_alloc(const gemmrt_gemm_desc *desc, data_kind data);

/* The same with signed A and B uploaded. */
product product_create(const gemmrt_gemm_desc *desc);
void product_destroy(product *self);

/* `kernel` may be NULL for the planner's choice. */
gemmrt_plan *product_plan(product *self, const char *kernel);

/* Runs into a new D, of which the simulator knows that nothing was written before. */
void product_run(product *self, const char *kernel);

int64_t product_bytes_written(const product *self);
void product_check_tile(const product *self, int64_t entry, span rows, span cols);

/* Checks all of D, and that nothing else in its buffer was written. */
void product_check(const product *self);

kernel_names product_candidates(const product *self, gemmrt_search search);

#endif
