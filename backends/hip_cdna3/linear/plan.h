/* A planned projection: its kernel, and the argument, complete but for what a call supplies. */
#ifndef GEMMRT_HIP_CDNA3_LINEAR_PLAN_H
#define GEMMRT_HIP_CDNA3_LINEAR_PLAN_H

#include "hip_cdna3/linear/problem.h"

typedef struct projection_plan {
    const cdna3_kernel *kernel;
    hip_function function;
    cdna3_projection_params params;
} projection_plan;

/* Whether one of these kernels takes all the rows of a linear layer in one tile. */
bool linear_wants_one_launch(const kit_query *query);

/* `functions` has an entry for each of projection_kernels. */
gemmrt_status load_projections(gemmrt_plugin_device *device, hip_function *functions);

projection_plan plan_projection(const kit_query *query, const hip_function *functions,
                                const projection *problem, const cdna3_kernel *kernel,
                                const row_tiles *tiles);

cdna3_quantizer make_quantizer(uint32_t flags, float largest, int64_t block_k);

/* The caller has set the addresses that only it knows. */
gemmrt_status launch_projection(projection_plan *plan, const void *weight, const void *weight_scale,
                                const void *bias, gemmrt_stream stream);

#endif
