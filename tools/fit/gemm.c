/* A problem is "DTYPE LAYOUT GROUPS M N K". DTYPE is f16, fp8 with 1x128 and 128x128 scales,
 * or fp8-32x32 or fp8-1x32 with those for B and 1x32 for A.
 * LAYOUT is B's, nk or kn, or else that of the groups, masked or contiguous, with M rows each. */
#include "model.h"

#include <stdlib.h>
#include <string.h>

#include "common/integer_math.h"
#include "cuda_hopper/gemm/cost.h"
#include "cuda_hopper/gemm/defaults.h"
#include "cuda_hopper/gemm/name.h"
#include "cuda_hopper/gemm/realign.h"
#include "cuda_hopper/gemm/shared_layout.h"

enum { MASKED_CAPACITY = 256 };

typedef struct gemm_timing {
    timing base;
    gemmrt_gemm_desc desc;
    gemm_problem original;
    gemm_realignment realignment;
    const gemm_problem *problem;
    gemm_config config;
    gemm_tiling tiling;
} gemm_timing;

static double estimate(const timing *base)
{
    const gemm_timing *self = (const gemm_timing *)base;
    return gemm_estimate_microseconds(self->problem, &self->config, &self->tiling);
}

static bool follows_rules(const gemm_timing *self)
{
    const gemm_config *timed = &self->config;
    gemm_config ruled = *timed;
    return timed->blocks_per_stage == 1 &&
           gemm_complete_config(self->problem, &self->tiling, &ruled) &&
           ruled.stages == timed->stages && ruled.store == timed->store &&
           ruled.band_along_m == timed->band_along_m && ruled.band_width == timed->band_width;
}

static gemmrt_gemm_desc describe(const char *problem)
{
    const bool fp8 = strncmp(problem, "fp8", 3) == 0;
    const int64_t block = strstr(problem, "x32 ") != NULL ? HOPPER_FINE_BLOCK : 128;
    char *rest = strchr(strchr(problem, ' ') + 1, ' ');
    const int64_t groups = strtoll(rest, &rest, 10);
    const int64_t m = strtoll(rest, &rest, 10);
    const int64_t n = strtoll(rest, &rest, 10);
    const int64_t k = strtoll(rest, &rest, 10);
    const int64_t rows = strstr(problem, " masked ") != NULL ? max(m, MASKED_CAPACITY) : groups * m;
    gemmrt_gemm_desc desc =
        gemmrt_make_gemm_desc(rows, n, k, fp8 ? GEMMRT_F8_E4M3FN : GEMMRT_F16, GEMMRT_F16);
    desc.batch = groups;
    if (groups > 1) {
        desc.flags = GEMMRT_GROUPED;
        desc.expected_group_rows = m;
    }
    if (strstr(problem, " kn ") != NULL) {
        desc.b = gemmrt_col_major(desc.b.dtype, n);
    }
    if (fp8) {
        desc.a_scale = gemmrt_scale_blocks_transposed(1, block, round_up(rows, 4));
        desc.b_scale = gemmrt_scale_blocks(strstr(problem, "-1x") != NULL ? 1 : block, block, k);
    }
    return desc;
}

timing *read_timing(const char *problem, const char *kernel)
{
    const size_t prefix = strlen(GEMM_REALIGNED_PREFIX);
    gemm_timing *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->base.estimate = estimate;
    self->desc = describe(problem);
    gemm_read_problem(&timed_card, &self->desc, &timed_options, 16, &self->original);
    self->problem = &self->original;
    if (strncmp(kernel, GEMM_REALIGNED_PREFIX, prefix) == 0 &&
        gemm_realign(&self->original, &self->realignment) == NULL) {
        self->problem = &self->realignment.problem;
        kernel += prefix;
    }
    if (gemm_parse_name(self->problem, kernel, &self->config) != NULL ||
        gemm_tile(self->problem, &self->config, &self->tiling) != NULL) {
        free(self);
        return NULL;
    }
    self->config.compact = gemm_is_compact(self->problem, &self->config, &self->tiling);
    self->base.unplanned = !follows_rules(self);
    return &self->base;
}
