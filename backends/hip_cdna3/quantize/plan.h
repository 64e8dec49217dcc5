/* A quantisation plan. Splits divide a large block's rows among workgroups. */
#ifndef GEMMRT_HIP_CDNA3_QUANTIZE_PLAN_H
#define GEMMRT_HIP_CDNA3_QUANTIZE_PLAN_H

#include "hip_cdna3/kernels/quantize/params.h"
#include "hip_cdna3/search.h"
#include "kit/problems.h"

enum { QUANTIZE_ROWS, QUANTIZE_BLOCKS }; /* the families, with one kernel each */

typedef struct quantize_plan {
    config config;
    hip_function function;
    cdna3_quantize_params params; /* without the pointers */
} quantize_plan;

/* The workgroups that share a block must agree on its scale, unless it is given. */
static inline bool takes_two_launches(uint32_t flags, config choice)
{
    return choice.splits > 1 && !(flags & GEMMRT_QUANTIZE_GIVEN_SCALE);
}

extern const cdna3_planner quantize_planner;

tiling quantize_tiling(const gemmrt_quantize_desc *desc, config choice);
cdna3_quantize_params quantize_make_params(const kit_query *query, config choice);

#endif
