/* A request for a linear layer, read in this backend's terms. */
#ifndef GEMMRT_HOPPER_LINEAR_PROBLEM_H
#define GEMMRT_HOPPER_LINEAR_PROBLEM_H

#include "cuda_hopper/device.h"
#include "cuda_hopper/kernels/linear/catalog.h"
#include "cuda_hopper/kernels/linear/params.h"

typedef struct linear_problem {
    const hopper_facts *facts;
    const gemmrt_linear_desc *desc;
    const gemmrt_plan_options *options;
    bool widened;
    bool invariant;
    bool budgeted;
    bool scales_constant_along_k; /* the weights' */
    linear_x_scales x_scales;     /* unless widened */
    int run;                      /* of the kernels that suit the scales */
    int row_bytes;                /* of a block of weights */
    int64_t blocks;
    const char *objection; /* why no kernel with TMA can run it, or NULL */
} linear_problem;

/* The problem borrows from `facts` and `request`. It fails for what is left to quantisation and
 * GEMM. */
gemmrt_status linear_read_problem(const hopper_facts *facts, const gemmrt_request *request,
                                  linear_problem *problem);

gemmrt_status linear_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                              gemmrt_features *supported, gemmrt_features *fast);

bool linear_tma_takes(const gemmrt_matrix *matrix);

/* Whether a thread may store this many adjacent values of y at once. */
bool linear_stores_vectors(const linear_problem *problem, int values);

#endif
