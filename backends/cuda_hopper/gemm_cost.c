#include "cuda_hopper/gemm_cost.h"

#include <math.h>

#include "common/integer_math.h"

double gemm_estimate_microseconds(const gemm_problem *problem, const gemm_config *config,
                                  const gemm_tiling *tiling)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const int64_t spans = tiling->spans_m * tiling->spans_n * desc->batch;
    const int64_t resident =
        min(tiling->clusters, problem->facts->resident_clusters[tiling->cluster_size]);
    const double waves = (double)ceil_div(spans, resident);
    const double blocks =
        (double)ceil_div(tiling->k_steps, config->k_splits) * config->blocks_per_stage;
    const double area = (double)tiling->tile_m * tiling->tile_n;
    const double mma = area / 32 / 1700;
    const double chain = (config->kernel->rows * config->kernel->width / 32.0 *
                              (problem->element_bytes == 1 ? 1.4 : 1) +
                          120) /
                         1700;
    const double ingest = (tiling->a_bytes + tiling->b_bytes) / 100e3;
    double loaded = tiling->a_bytes / (config->pair == PAIR_N ? 2.0 : 1.0) +
                    tiling->b_bytes / (config->pair == PAIR_M ? 2.0 : 1.0);
    const double l2 = loaded * blocks * (double)spans * config->k_splits / 8e6;
    const double bytes =
        (double)desc->batch *
        ((double)(problem->expected_rows + desc->n) * (double)desc->k * problem->element_bytes +
         2.0 * (double)problem->expected_rows * (double)desc->n);
    const double main = waves * (blocks * fmax(fmax(mma, chain), ingest) + area / 60e3);
    double time = 1.5 + fmax(fmax(main, l2), bytes / 2.8e6) + 0.05 * (main + l2);
    if (config->k_splits > 1) {
        time += 0.4 + area / 16e3;
    }
    if (config->kernel->form == HOPPER_FORM_columns) {
        time *= 1.3;
    }
    return config->kernel->form == HOPPER_FORM_general ? 6 * time : time;
}
