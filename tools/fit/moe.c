/* A problem is "WEIGHTS EXPERTS TOP_K HIDDEN INTERMEDIATE TOKENS", under bf16 activations. */
#include "model.h"

#include <stdlib.h>
#include <string.h>

#include "cuda_hopper/moe/cost.h"

typedef struct moe_timing {
    timing base;
    gemmrt_moe_desc desc;
    moe_problem problem;
    const moe_config *config;
} moe_timing;

static const struct {
    const char *name;
    gemmrt_dtype dtype;
    gemmrt_dtype scale_dtype;
    int block_rows;
    int block_k;
    uint32_t flags;
} formats[] = {
    {"bf16 ", GEMMRT_BF16, GEMMRT_DTYPE_NONE, 1, 1, GEMMRT_WIDEN_WEIGHTS},
    {"fp8 ", GEMMRT_F8_E4M3FN, GEMMRT_F32, 128, 128, 0},
    {"mxfp8 ", GEMMRT_F8_E4M3FN, GEMMRT_E8M0, 1, 32, 0},
    {"widened ", GEMMRT_F8_E4M3FN, GEMMRT_F32, 128, 128, GEMMRT_WIDEN_WEIGHTS},
    {"mxfp4 ", GEMMRT_F4_E2M1, GEMMRT_E8M0, 1, 32, GEMMRT_WIDEN_WEIGHTS},
    {"int4 ", GEMMRT_INT4, GEMMRT_BF16, 1, 32, GEMMRT_WIDEN_WEIGHTS},
    {0},
};

static double estimate(const timing *base)
{
    const moe_timing *self = (const moe_timing *)base;
    return moe_microseconds(&self->problem, self->config);
}

static bool describe(const char *problem, gemmrt_moe_desc *desc)
{
    for (int i = 0; formats[i].name != NULL; i++) {
        if (strncmp(problem, formats[i].name, strlen(formats[i].name)) != 0) {
            continue;
        }
        char *rest = strchr(problem, ' ');
        const int64_t experts = strtoll(rest, &rest, 10);
        const int64_t top_k = strtoll(rest, &rest, 10);
        const int64_t hidden = strtoll(rest, &rest, 10);
        const int64_t intermediate = strtoll(rest, &rest, 10);
        *desc = gemmrt_make_moe_desc(strtoll(rest, &rest, 10), hidden, intermediate, experts, top_k,
                                     GEMMRT_BF16, formats[i].dtype);
        desc->flags = formats[i].flags;
        desc->w13_scale = gemmrt_scale_blocks(formats[i].block_rows, formats[i].block_k, hidden);
        desc->w2_scale =
            gemmrt_scale_blocks(formats[i].block_rows, formats[i].block_k, intermediate);
        desc->w13_scale.dtype = desc->w2_scale.dtype = formats[i].scale_dtype;
        return true;
    }
    return false;
}

timing *read_timing(const char *problem, const char *kernel)
{
    moe_timing *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->base.estimate = estimate;
    self->config = moe_find_config(kernel);
    const gemmrt_request request = {.desc = &self->desc, .options = &timed_options};
    if (self->config == NULL || !describe(problem, &self->desc) ||
        moe_read_problem(&timed_card, &request, &self->problem) != GEMMRT_OK) {
        free(self);
        return NULL;
    }
    return &self->base;
}
