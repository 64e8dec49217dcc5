/* Three things bound a launch: an SM's walk through its K steps, the L2 cache, and memory. The
 * model takes a soft maximum of them, and adds what starting and finishing cost. The constants are
 * fitted to sweeps on an H100 SXM; docs/hopper.md says how. */
#include "cuda_hopper/gemm/cost.h"

#include "common/integer_math.h"
#include "cuda_hopper/fitted.h"
#include "cuda_hopper/gemm/shared_layout.h"
#include "cuda_hopper/soft_maximum.h"

/* Times are microseconds, and rates are bytes in one. An element is one of the tile's. */
typedef struct cost_constants {
    double microseconds_per_cycle;
    double power_slowdown; /* when every SM is busy */
    /* What a step takes beyond its wgmmas, by how many consumers work on it and how. */
    double solo_step_cycles;
    double alternate_step_cycles;
    double pair_step_cycles;
    double trio_step_cycles;
    double second_part_cycles;
    double tall_cycles; /* a consumer has 128 rows */
    double scale_cycles;
    double ingest_rate; /* of one SM */
    double load_latency;
    double l2_rate;
    double larger_operand_weight; /* it is the one that misses in L2 */
    double smaller_multicast_penalty;
    double l2_crowding;       /* the share of L2's time that shows even when it is not the bound */
    double unaligned_penalty; /* rows that straddle cache lines, or splits that alias */
    double read_rate;
    double starved_bytes; /* with only these in flight, memory runs at half its rate */
    double write_rate;
    double launch;
    double cold_start; /* the CTA cannot set itself up beside the previous launch's */
    double cluster_cta;
    double split_start;
    double split_element;
    double tail_element;
    double tail_consumer_element;
    double tile_start;
    double tile_element;
    double alternate_tile;
    double ramp_steps;
    double shared_unit;      /* how much a second CTA on the SM slows the first */
    double compact_crowding; /* compact CTAs may land on one SM while another stays empty */
    double pair_start;
    double pair_slowdown; /* two CTAs wait for each other at every step */
    /* What the general kernel adds to a launch, to a step, and for each line that it loads. */
    double gather_start; /* on idle SMs it sets itself up beside the previous launch */
    double gather_step;
    double aligned_line;
    double skewed_line;
    double elements_line;
    double skewed_store; /* of an element, to rows that are not aligned to 8 bytes */
    double realign_start;
    double realign_rate;
} cost_constants;

FITTED cost_constants half_costs = {
    .microseconds_per_cycle = 0.000361,
    .power_slowdown = 0.533,
    .solo_step_cycles = 194,
    .alternate_step_cycles = 160,
    .pair_step_cycles = 191,
    .trio_step_cycles = 282,
    .tall_cycles = 0.874,
    .ingest_rate = 5.82e+05,
    .load_latency = 1.12,
    .l2_rate = 3.93e+07,
    .larger_operand_weight = 1.62,
    .l2_crowding = 0.195,
    .unaligned_penalty = 2.57,
    .read_rate = 2.96e+06,
    .write_rate = 2.17e+06,
    .launch = 1.86,
    .cold_start = 0.395,
    .cluster_cta = 0.0266,
    .split_start = 0.199,
    .split_element = 0.000181,
    .tail_element = 6.45e-05,
    .tail_consumer_element = 8.67e-07,
    .tile_start = 0.354,
    .tile_element = 1.46e-06,
    .alternate_tile = 0.122,
    .ramp_steps = 0.255,
    .shared_unit = 1.33,
    .smaller_multicast_penalty = 0.0221,
    .pair_start = 0.134,
    .compact_crowding = 0.00509,
    .starved_bytes = 2.48e+03,
    .pair_slowdown = 0.00253,
    .gather_start = 0.542,
    .gather_step = 0.0547,
    .aligned_line = 0.00031,
    .skewed_line = 0.00187,
    .elements_line = 0.008,
    .skewed_store = 0.000187,
    .realign_start = 3.06,
    .realign_rate = 1.68e+06,
};

FITTED cost_constants fp8_costs = {
    .microseconds_per_cycle = 0.000289,
    .power_slowdown = 0.957,
    .solo_step_cycles = 110,
    .alternate_step_cycles = 114,
    .pair_step_cycles = 145,
    .trio_step_cycles = 124,
    .second_part_cycles = 171,
    .tall_cycles = 1.95,
    .scale_cycles = 11,
    .ingest_rate = 1.71e+05,
    .load_latency = 0.735,
    .l2_rate = 1.52e+07,
    .larger_operand_weight = 1.29,
    .l2_crowding = 0.173,
    .unaligned_penalty = 0.294,
    .read_rate = 2.99e+06,
    .write_rate = 2.78e+06,
    .launch = 2.03,
    .cold_start = 0.101,
    .cluster_cta = 0.000452,
    .split_start = 0.295,
    .split_element = 0.000159,
    .tail_element = 1.09e-05,
    .tail_consumer_element = 8.61e-05,
    .tile_start = 0.49,
    .tile_element = 9.53e-06,
    .alternate_tile = 0.151,
    .ramp_steps = 1.95,
    .shared_unit = 0.832,
    .smaller_multicast_penalty = 0.208,
    .pair_start = 0.173,
    .compact_crowding = 0.0798,
    .starved_bytes = 1.35e+03,
    .pair_slowdown = 0.0572,
    .gather_start = 0.55,
    .gather_step = 0.27,
    .aligned_line = 0.0008,
    .skewed_line = 0.0017,
    .elements_line = 0.015,
    .skewed_store = 0.000187,
    .realign_start = 2,
    .realign_rate = 1.5e+06,
};

enum { ELEMENTS_PER_CYCLE = 32 }; /* of the tile, for one block of K */

static double step_overhead_cycles(const cost_constants *costs, const gemm_config *config)
{
    const gemm_kernel *kernel = config->kernel;
    double cycles = kernel->consumers == 2 ? costs->pair_step_cycles : costs->trio_step_cycles;
    if (config->share == SHARE_SOLO) {
        cycles = costs->solo_step_cycles;
    } else if (config->share == SHARE_ALTERNATE) {
        cycles = costs->alternate_step_cycles;
    }
    int scales = kernel->width / 4;
    if (kernel->form == HOPPER_FORM_tiled) {
        scales = kernel->width >> __builtin_ctz(hopper_weight_group(kernel->form, kernel->width));
    }
    return cycles + costs->scale_cycles * scales +
           (kernel->rows > HOPPER_MMA_ROWS ? costs->tall_cycles : 0) +
           (kernel->rows * kernel->width > HOPPER_MMA_ROWS * 192 ? costs->second_part_cycles : 0);
}

/* About how many blocks of K can be on their way. A stage of several is free only as a whole. */
static double blocks_in_ring(const gemm_problem *problem, const gemm_config *config,
                             const gemm_tiling *tiling)
{
    const int budget = gemm_shared_budget(problem->facts, config);
    const int staging = config->k_splits > 1 ? tiling->tile_m * tiling->tile_n * 4
                                             : config->kernel->consumers * 8192;
    const int blocks = (budget - 1024 - staging) / (tiling->a_bytes + tiling->b_bytes);
    const int depth = config->blocks_per_stage;
    return (double)clamp(blocks / depth * depth - (depth - 1), 1, GEMM_MAX_STAGES);
}

static bool rows_straddle_lines(const gemm_problem *problem)
{
    const gemmrt_matrix *a = &problem->desc->a;
    const int64_t stride = problem->a_mn_major ? a->stride_col : a->stride_row;
    return stride % (HOPPER_BLOCK_BYTES / problem->element_bytes) != 0;
}

/* Many splits that start a multiple of 4 KiB apart, in rows that do too, crowd a few channels. */
static bool splits_alias(const gemm_problem *problem, const gemm_config *config,
                         const gemm_tiling *tiling)
{
    enum { ALIASING_BLOCKS = 4096 / HOPPER_BLOCK_BYTES };
    return config->k_splits >= 4 && tiling->split_steps % ALIASING_BLOCKS == 0 &&
           problem->desc->k == problem->block_k * tiling->split_steps * config->k_splits;
}

static double gather_time(const cost_constants *costs, const gemm_problem *problem,
                          const gemmrt_matrix *matrix, int64_t lines)
{
    const double line_times[] = {[GATHER_ALIGNED] = costs->aligned_line,
                                 [GATHER_SKEWED] = costs->skewed_line,
                                 [GATHER_ELEMENTS] = costs->elements_line};
    return (double)lines * line_times[gemm_gathering_of(problem, matrix)];
}

static double start_and_finish(const cost_constants *costs, const gemm_problem *problem,
                               const gemm_config *config, const gemm_tiling *tiling)
{
    const int64_t rows = config->kernel->form == HOPPER_FORM_general
                             ? min(round_up(problem->expected_rows, HOPPER_PATCH), tiling->tile_m)
                             : tiling->tile_m;
    const double area = (double)rows * tiling->tile_n;
    const double own_share = 1.0 / config->k_splits;
    const double tail = costs->tail_element * area +
                        costs->tail_consumer_element * config->kernel->rows * config->kernel->width;
    const double sum = costs->split_start + costs->split_element * area * (1 - own_share);
    return costs->launch + (config->compact ? 0 : costs->cold_start) +
           costs->cluster_cta * (tiling->cluster_size - 1) +
           (config->pair == PAIR_NONE ? 0 : costs->pair_start) + tail * own_share +
           (config->k_splits > 1 ? sum : 0);
}

/* What the three bounds share. */
typedef struct workload {
    double ctas;
    double busy; /* the share of SMs */
    double steps;
    double waves;
    double in_flight;
    double load_penalty;
    double multiply;     /* one step's time on the tensor cores */
    double larger_loads; /* a CTA's bytes of each operand for one step */
    double smaller_loads;
    bool multicasts_smaller;
} workload;

static workload measure_workload(const cost_constants *costs, const gemm_problem *problem,
                                 const gemm_config *config, const gemm_tiling *tiling)
{
    workload work = {
        .ctas = (double)tiling->expected_spans * tiling->cluster_size,
        .steps = (double)tiling->split_steps * config->blocks_per_stage,
        .waves = config->k_splits > 1 ? 1 : (double)tiling->waves,
        .load_penalty = rows_straddle_lines(problem) ? 1 + costs->unaligned_penalty : 1,
    };
    if (splits_alias(problem, config, tiling)) {
        work.load_penalty *= 1 + costs->unaligned_penalty;
    }
    const double ring = blocks_in_ring(problem, config, tiling);
    const double cycles = (double)tiling->tile_m * tiling->tile_n / ELEMENTS_PER_CYCLE +
                          step_overhead_cycles(costs, config);
    work.busy = work.ctas < problem->facts->units ? work.ctas / problem->facts->units : 1;
    work.in_flight = ring < work.steps * work.waves ? ring : work.steps * work.waves;
    work.multiply =
        cycles * costs->microseconds_per_cycle * (1 + costs->power_slowdown * work.busy);
    if (config->kernel->form == HOPPER_FORM_general) {
        /* Copying and shifting take shared memory's bandwidth from wgmma. */
        work.multiply += costs->gather_step +
                         gather_time(costs, problem, &problem->desc->a,
                                     min(problem->expected_rows, tiling->tile_m)) +
                         gather_time(costs, problem, &problem->desc->b, tiling->tile_n);
        work.load_penalty = 1;
    }

    const bool a_is_larger = problem->expected_rows > problem->desc->n;
    const double a_loads = tiling->a_bytes * (config->pair == PAIR_N ? 0.5 : 1);
    const double b_loads = tiling->b_bytes * (config->pair == PAIR_M ? 0.5 : 1);
    work.larger_loads = a_is_larger ? a_loads : b_loads;
    work.smaller_loads = a_is_larger ? b_loads : a_loads;
    work.multicasts_smaller = config->pair == (a_is_larger ? PAIR_M : PAIR_N);
    return work;
}

static double walk_time(const cost_constants *costs, const gemm_config *config,
                        const gemm_tiling *tiling, const workload *work)
{
    const double ingest =
        (tiling->a_bytes + tiling->b_bytes) * work->load_penalty / costs->ingest_rate;
    const double refill =
        work->in_flight < work->steps * work->waves ? costs->load_latency / work->in_flight : 0;
    const double step = soft_maximum(work->multiply, ingest, refill, 0) *
                        (config->pair == PAIR_NONE ? 1 : 1 + costs->pair_slowdown);
    const double sharing =
        1 + costs->shared_unit * ((double)tiling->waves - work->waves) +
        (config->compact ? costs->compact_crowding * work->busy * work->busy : 0);
    const double between_tiles =
        config->share == SHARE_ALTERNATE
            ? costs->alternate_tile
            : costs->tile_start + costs->tile_element * tiling->tile_m * tiling->tile_n;
    return work->waves * work->steps * step * sharing + (work->waves - 1) * between_tiles;
}

static double l2_time(const cost_constants *costs, const workload *work)
{
    const double loads = work->smaller_loads + work->larger_loads * costs->larger_operand_weight;
    return loads * work->load_penalty * work->steps * work->ctas / costs->l2_rate *
           (work->multicasts_smaller ? 1 + costs->smaller_multicast_penalty : 1);
}

/* The last wave's results stay in L2. */
static double memory_time(const cost_constants *costs, const gemm_problem *problem,
                          const workload *work)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const double rows = (double)problem->expected_rows;
    const double read = (rows + (double)desc->n) * (double)desc->k * problem->element_bytes;
    const double written = rows * (double)desc->n * (desc->d.dtype == GEMMRT_F32 ? 4 : 2);
    const double requested =
        work->busy * problem->facts->units * work->in_flight * work->larger_loads;
    return (double)desc->batch *
           (read * (requested + costs->starved_bytes) / (requested * costs->read_rate) +
            written * (work->waves - 1) / (work->waves * costs->write_rate));
}

static double skewed_store_time(const cost_constants *costs, const gemm_problem *problem,
                                const gemm_config *config, const gemm_tiling *tiling)
{
    if (problem->plain_stores || problem->tma_stores || problem->desc->d.dtype == GEMMRT_F32) {
        return 0;
    }
    const int64_t elements = min(problem->expected_rows, tiling->tile_m) * tiling->tile_n;
    return costs->skewed_store * (double)(elements * tiling->waves) / config->k_splits;
}

double gemm_estimate_microseconds(const gemm_problem *problem, const gemm_config *config,
                                  const gemm_tiling *tiling)
{
    const cost_constants *costs = problem->input == HOPPER_INPUT_half ? &half_costs : &fp8_costs;
    const workload work = measure_workload(costs, problem, config, tiling);
    const double walk = walk_time(costs, config, tiling, &work);
    const double l2 = l2_time(costs, &work);
    const double memory = memory_time(costs, problem, &work);
    const double bound = sharp_maximum(walk, l2, memory);
    const double time = bound + costs->l2_crowding * l2 + costs->ramp_steps * work.multiply +
                        start_and_finish(costs, problem, config, tiling) +
                        skewed_store_time(costs, problem, config, tiling);
    if (config->kernel->form == HOPPER_FORM_general) {
        return time + costs->gather_start * work.busy;
    }
    const double copied = (double)problem->copied_bytes;
    return time + (copied > 0 ? costs->realign_start + copied / costs->realign_rate : 0);
}
