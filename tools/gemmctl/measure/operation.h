/* What gemmctl must know to plan, run and check an operation. Each has a file in operations/. */
#ifndef GEMMCTL_OPERATION_H
#define GEMMCTL_OPERATION_H

#include "formats/shapes.h"
#include "layouts.h"
#include "pool.h"

enum { MAX_INPUTS = 8 };

typedef struct operation operation;
typedef struct workload workload;
typedef struct reference reference;
typedef struct verdict verdict;

/* The problem that a shape and the layouts stand for on one device. */
typedef struct task {
    const operation *operation;
    shape shape;
    union {
        gemmrt_gemm_desc gemm;
        gemmrt_quantize_desc quantize;
        gemmrt_linear_desc linear;
        gemmrt_moe_desc moe;
    };
    pool_request inputs[MAX_INPUTS]; /* one set of them */
    gemmrt_matrix result;
    int64_t output_bytes;
    gemmrt_dtype arithmetic; /* whose peak rate applies */
    /* These count only the active rows. */
    double flops;
    double bytes_read;
    double bytes_written;
} task;

struct operation {
    /* Fills a task that has its shape. */
    void (*describe)(task *job, const layouts *chosen, const gemmrt_device_info *facts);
    /* Adds its keys to a sweep's settings, and returns them in words, for the caller to free. */
    char *(*settings)(const task *job, const layouts *chosen, json_t *settings);
    gemmrt_status (*plan)(gemmrt_device *handle, const task *job,
                          const gemmrt_plan_options *plan_options, gemmrt_plan **plan);
    /* NULL if explain and tune do not take the operation. */
    gemmrt_status (*candidates)(gemmrt_device *handle, const task *job,
                                const gemmrt_plan_options *plan_options, gemmrt_search search,
                                gemmrt_candidate_fn visit, void *context);
    /* What a launch reads that is not random, for the caller to free. May be NULL. */
    void *(*make_table)(const shape *problem, const layouts *chosen, size_t *bytes);
    gemmrt_status (*execute)(const workload *work, int set, const gemmrt_plan *plan,
                             void *workspace, gemmrt_stream stream);
    /* Computes a sample of the first set's result, for `check`. May be NULL. */
    void (*expect)(const workload *work, reference *sample);
    gemmrt_status (*check)(const workload *work, const reference *sample, verdict *found);
    /* A model runs it behind another library's kernel, which does not hide its start. */
    bool is_layer;
};

extern const operation gemm_operation, quantize_operation, linear_operation, moe_operation;

task describe_task(const shape *problem, const layouts *chosen, const gemmrt_device_info *facts);

/* Rates that a time stands for. A share is NaN where the device's peak is unknown. */
typedef struct rates {
    double tflops;
    double gb_per_second;
    double compute_share;
    double bandwidth_share;
} rates;

rates rates_of(const task *job, const gemmrt_device_info *facts, double microseconds);

#endif
