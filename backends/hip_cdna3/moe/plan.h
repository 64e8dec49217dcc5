/* An MoE plan: its kernels' arguments, complete but for their addresses. */
#ifndef GEMMRT_HIP_CDNA3_MOE_PLAN_H
#define GEMMRT_HIP_CDNA3_MOE_PLAN_H

#include "hip_cdna3/linear/plan.h"
#include "hip_cdna3/moe/problem.h"

enum { MOE_ROUTE, MOE_QUANTIZE, MOE_COMBINE, MOE_KERNEL_COUNT };

typedef struct moe_functions {
    hip_function projections[PROJECTION_KERNEL_COUNT];
    hip_function own[MOE_KERNEL_COUNT];
} moe_functions;

typedef struct moe_plan {
    const moe_functions *functions;
    moe_workspace workspace;
    cdna3_route_params route;
    projection_plan up;
    cdna3_row_quantize_params quantize; /* no rows, unless it is launched */
    projection_plan down;
    cdna3_combine_params combine;
} moe_plan;

moe_plan plan_layer(const kit_query *query, moe_config kernels);

#endif
