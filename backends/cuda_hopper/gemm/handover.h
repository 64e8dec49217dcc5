/* When a launch lets the next one start. */
#ifndef GEMMRT_HOPPER_GEMM_HANDOVER_H
#define GEMMRT_HOPPER_GEMM_HANDOVER_H

#include "cuda_hopper/gemm/config.h"

/* An early launch gets each SM as it falls free. On an idle GPU, CTAs are instead spread evenly
 * over its GPCs, with neighbours together, where their loads of one line are served as one. That
 * is worth more than the early start to a launch of one wave that loads much. */
typedef enum gemm_handover {
    HANDOVER_EARLY,
    HANDOVER_LATE, /* after the last step */
    HANDOVER_NONE, /* or a cluster would go to the GPCs that happen to have room */
} gemm_handover;

static inline gemm_handover gemm_choose_handover(const gemm_problem *problem,
                                                 const gemm_config *config,
                                                 const gemm_tiling *tiling)
{
    enum { HEAVY_BYTES = 640 << 10, HEAVY_CLUSTERED_BYTES = 320 << 10 };
    const int64_t bytes =
        tiling->split_steps * config->blocks_per_stage * (tiling->a_bytes + tiling->b_bytes);
    const int64_t percent = 100 * tiling->clusters * tiling->cluster_size / problem->facts->units;
    if (config->compact || tiling->most_spans > tiling->clusters ||
        config->kernel->form == HOPPER_FORM_general) {
        return HANDOVER_EARLY;
    }
    if (tiling->cluster_size == 1) {
        return bytes >= HEAVY_BYTES && percent > 50 ? HANDOVER_LATE : HANDOVER_EARLY;
    }
    return bytes >= HEAVY_CLUSTERED_BYTES && percent >= 42 && percent <= 62 ? HANDOVER_NONE
                                                                            : HANDOVER_EARLY;
}

#endif
