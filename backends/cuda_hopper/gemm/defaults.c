#include "cuda_hopper/gemm/defaults.h"

#include "common/integer_math.h"
#include "cuda_hopper/gemm/shared_layout.h"

/* What stays in L2 while the other operand streams through. Each half of the cache keeps its own
 * copy of what its SMs read. */
#define RESIDENT_PANEL_BYTES (INT64_C(16) << 20)

int gemm_most_stages(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling)
{
    const int bytes = gemm_shared_budget(problem->facts, config);
    const int64_t stage_bytes =
        (int64_t)(tiling->a_bytes + tiling->b_bytes) * config->blocks_per_stage;
    const int64_t steps = tiling->split_steps * ceil_div(tiling->most_spans, tiling->clusters);
    gemm_config trial = *config;
    trial.stages = (int)min(min(max(steps, 2), GEMM_MAX_STAGES), bytes / stage_bytes);
    while (trial.stages >= 2 && gemm_lay_out_shared(problem, &trial, tiling).bytes > bytes) {
        trial.stages--;
    }
    return trial.stages >= 2 ? trial.stages : 0;
}

/* Beyond these, shared memory does more good as staging for the epilogue. */
static int64_t needed_stages(const gemm_problem *problem, const gemm_tiling *tiling)
{
    enum { AMPLE_STAGE_BYTES = 160 << 10, REUSING_SPANS = 4 };
    const bool half = problem->input == HOPPER_INPUT_half;
    const bool weights_in_l2 = tiling->waves > 1 && tiling->spans_m >= REUSING_SPANS;
    const int ample = AMPLE_STAGE_BYTES / (tiling->a_bytes + tiling->b_bytes);
    const int64_t wanted = min(tiling->k_steps - 1, weights_in_l2 ? ample : max(ample, 4));
    return max(wanted, half ? 4 : 3);
}

bool gemm_stores_directly(const gemm_tiling *tiling)
{
    enum { LARGEST_DIRECT = 128 * 112 };
    return tiling->waves == 1 && tiling->tile_m * tiling->tile_n <= LARGEST_DIRECT;
}

/* The deepest epilogue that costs no needed stage lets the next tile start soonest. */
static void choose_stores(const gemm_problem *problem, const gemm_tiling *tiling,
                          gemm_config *config)
{
    config->store = &gemm_stores[STORE_DIRECT];
    config->stages = gemm_most_stages(problem, config, tiling);
    if (gemm_stores_directly(tiling)) {
        return;
    }
    const int64_t needed = min(config->stages, needed_stages(problem, tiling));
    for (int store = 1; store < GEMM_STORE_COUNT; store++) {
        gemm_config deeper = *config;
        deeper.store = &gemm_stores[store];
        if (gemm_tma_buffers(problem, &deeper) < store) {
            return;
        }
        deeper.stages = gemm_most_stages(problem, &deeper, tiling);
        if (deeper.stages >= needed) {
            *config = deeper;
        }
    }
}

/* A band's panel of one operand stays in L2, and the other operand is read once for each band. */
static void choose_band(const gemm_problem *problem, const gemm_tiling *tiling, gemm_config *config)
{
    enum {
        LEAST_BAND_ROWS = 2048,
        WRITING_BAND_ROWS = 1024,
        SHORT_ROW_BYTES = 1536,
        SMALL_WEIGHT_BYTES = 6 << 20
    };
    const int64_t row_bytes = max(1, problem->desc->k * problem->element_bytes);
    if (row_bytes <= SHORT_ROW_BYTES && row_bytes * problem->desc->n <= SMALL_WEIGHT_BYTES &&
        tiling->waves > 1) {
        /* Writing D dominates, and goes fastest when the tiles in flight cover whole rows of it. */
        config->band_along_m = true;
        config->band_width = (int)ceil_div(WRITING_BAND_ROWS, tiling->span_m);
        return;
    }
    const int64_t band_rows = clamp(RESIDENT_PANEL_BYTES / row_bytes, LEAST_BAND_ROWS, 1 << 16);
    const int64_t bands_m = ceil_div(tiling->spans_m, band_rows / tiling->span_m);
    const int64_t bands_n = ceil_div(tiling->spans_n, band_rows / tiling->span_n);
    const int64_t m = problem->expected_rows;
    const int64_t n = problem->desc->n;
    const int64_t reads_along_m = m + n * bands_m;
    const int64_t reads_along_n = n + m * bands_n;
    config->band_along_m = reads_along_m != reads_along_n ? reads_along_m < reads_along_n : m < n;
    config->band_width = (int)(config->band_along_m ? ceil_div(tiling->spans_m, bands_m)
                                                    : ceil_div(tiling->spans_n, bands_n));
    if (problem->grouped && bands_m == 1 && config->band_along_m) {
        /* A group may hold more rows than expected, and should still read its weights once. */
        config->band_width = (int)(band_rows / tiling->span_m);
    }
}

bool gemm_complete_config(const gemm_problem *problem, const gemm_tiling *tiling,
                          gemm_config *config)
{
    choose_stores(problem, tiling, config);
    choose_band(problem, tiling, config);
    return config->stages > 0;
}
