/* What gemmctl must know to plan, run and check an operation. Each has a file in operations/. */
#ifndef GEMMCTL_OPERATION_H
#define GEMMCTL_OPERATION_H

#include "formats/shapes.h"
#include "pool.h"

enum { SCALE_BLOCK = 128, MAX_INPUTS = 4 };

typedef enum input_kind { INPUT_UNSET, INPUT_F16, INPUT_BF16, INPUT_FP8 } input_kind;
typedef enum weight_packing { PACK_PREFERRED, PACK_STRIDED, PACK_SHUFFLED } weight_packing;

/* What turns a shape into a task. */
typedef struct layouts {
    gemmrt_operation operation;
    input_kind input;
    gemmrt_dtype output; /* none for the default */
    bool b_is_kn;
    bool a_scales_row_major;
    weight_packing packing;
} layouts;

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
    /* The indices that a launch reads, for the caller to free. May be NULL. */
    int32_t *(*make_table)(const shape *problem, size_t *count);
    gemmrt_status (*execute)(const workload *work, int set, const gemmrt_plan *plan,
                             void *workspace, gemmrt_stream stream);
    /* Computes a sample of the first set's result, for `check`. May be NULL. */
    void (*expect)(const workload *work, reference *sample);
    gemmrt_status (*check)(const workload *work, const reference *sample, verdict *found);
};

extern const operation gemm_operation, quantize_operation;

task describe_task(const shape *problem, const layouts *chosen, const gemmrt_device_info *facts);

/* The f32 layout that every device runs fast: transposed if a block is one row, and padded. */
gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k);

/* The 1x128 scales of `rows` by `cols` activations. */
gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen);

/* Rates that a time stands for. A share is NaN where the device's peak is unknown. */
typedef struct rates {
    double tflops;
    double gb_per_second;
    double compute_share;
    double bandwidth_share;
} rates;

rates rates_of(const task *job, const gemmrt_device_info *facts, double microseconds);

#endif
