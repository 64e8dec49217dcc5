/* An MoE request, read in this backend's terms. */
#ifndef GEMMRT_HOPPER_MOE_PROBLEM_H
#define GEMMRT_HOPPER_MOE_PROBLEM_H

#include <stdbool.h>

#include <gemmrt/plugin.h>

#include "common/formats.h"
#include "cuda_hopper/arch.h"
#include "cuda_hopper/kernels/moe/params.h"

enum { MOE_GATED, MOE_DOWN, MOE_PRODUCTS };

/* One of the layer's two products. */
typedef struct moe_side {
    bool gated;
    const gemmrt_matrix *weights;
    const gemmrt_scale *scale;
    const gemmrt_matrix *bias;
    int64_t outputs;
    int64_t k;
    int64_t input_block; /* of quantised inputs */
    moe_family family;
    moe_family wide_family; /* for tiles of over MOE_NARROW pairs */
    int64_t line_bytes;     /* of each weight row in one step */
    int64_t steps;
    int64_t columns; /* of tiles */
} moe_side;

typedef struct moe_problem {
    const hopper_facts *facts;
    const gemmrt_moe_desc *desc;
    const gemmrt_plan_options *options;
    int64_t pairs;
    gemmrt_dtype input_dtype; /* in which both products take their inputs */
    moe_side sides[MOE_PRODUCTS];
    bool batch_invariant;
    const char *general_reason; /* NULL if the GEMM kernels can run it */
} moe_problem;

/* The problem borrows from `facts` and `request`. */
gemmrt_status moe_read_problem(const hopper_facts *facts, const gemmrt_request *request,
                               moe_problem *problem);

gemmrt_status moe_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                           gemmrt_features *supported, gemmrt_features *fast);

/* Otherwise the scale has a value for each row or few rows, and the epilogue applies it. */
static inline bool moe_scales_steps(const moe_side *side)
{
    return side->scale->dtype != GEMMRT_DTYPE_NONE &&
           (side->scale->block_k < side->k || side->scale->stride_mn == 0 ||
            is_4bit(side->weights->dtype));
}

/* Whether one scale covers each aligned run of that many outputs of a part, and each step. */
bool moe_scales_blocks(const moe_problem *problem, const moe_side *side, int64_t outputs);

#endif
