/* A problem is "WEIGHTS BLOCK M N K". WEIGHTS is fp8, widened (fp8 under bf16), mxfp4 or int4.
 * BLOCK is the scales' length along K, or 0 for a scale for each channel. fp8's blocks are square.
 */
#include "model.h"

#include <stdlib.h>
#include <string.h>

#include "cuda_hopper/linear/cost.h"

typedef struct linear_timing {
    timing base;
    gemmrt_linear_desc desc;
    linear_problem problem;
    linear_config config;
    linear_tiling tiling;
} linear_timing;

static double estimate(const timing *base)
{
    const linear_timing *self = (const linear_timing *)base;
    return linear_estimate_microseconds(&self->problem, &self->config, &self->tiling);
}

static gemmrt_linear_desc describe(const char *problem)
{
    char *rest = strchr(problem, ' ');
    const int64_t block = strtoll(rest, &rest, 10);
    const int64_t m = strtoll(rest, &rest, 10);
    const int64_t n = strtoll(rest, &rest, 10);
    const int64_t k = strtoll(rest, &rest, 10);
    gemmrt_dtype weights = strstr(problem, "int4") != NULL ? GEMMRT_INT4 : GEMMRT_F8_E4M3FN;
    weights = strstr(problem, "mxfp4") != NULL ? GEMMRT_F4_E2M1 : weights;
    gemmrt_linear_desc desc = gemmrt_make_linear_desc(m, n, k, GEMMRT_BF16, weights);
    desc.flags = strstr(problem, "fp8") != NULL ? 0 : GEMMRT_WIDEN_WEIGHTS;
    const bool square = weights == GEMMRT_F8_E4M3FN && block > 0;
    desc.weight_scale =
        gemmrt_scale_blocks(square ? block : 1, block > 0 ? block : GEMMRT_WHOLE_AXIS, k);
    if (weights != GEMMRT_F8_E4M3FN) {
        desc.weight_scale.dtype = weights == GEMMRT_INT4 ? GEMMRT_BF16 : GEMMRT_E8M0;
    }
    desc.x_block_k = desc.flags == 0 ? desc.weight_scale.block_k : GEMMRT_WHOLE_AXIS;
    return desc;
}

timing *read_timing(const char *problem, const char *kernel)
{
    linear_timing *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->base.estimate = estimate;
    self->desc = describe(problem);
    const gemmrt_request request = {.desc = &self->desc, .options = &timed_options};
    if (linear_read_problem(&timed_card, &request, &self->problem) != GEMMRT_OK ||
        linear_parse_name(&self->problem, kernel, &self->config) != NULL ||
        linear_tile(&self->problem, &self->config, &self->tiling) != NULL) {
        free(self);
        return NULL;
    }
    return &self->base;
}
