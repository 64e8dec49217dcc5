/* Three things bound a launch: an SM's walk through its K steps, the L2 cache, and memory. The
 * model takes a soft maximum of them, and adds what starting and finishing cost. The constants are
 * fitted to sweeps on an H100 SXM; docs/hopper.md says how. */
#include "cuda_hopper/gemm_cost.h"

#include <math.h>

#include "common/integer_math.h"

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
    double l2_weight_of_b;
    double l2_crowding;       /* the share of L2's time that shows even when it is not the bound */
    double unaligned_penalty; /* rows that do not start on cache lines */
    double read_rate;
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
    double shared_unit; /* how much a second CTA on the SM slows the first */
    double pair_n_penalty;
} cost_constants;

static const cost_constants half_costs = {
    .microseconds_per_cycle = 0.000484,
    .power_slowdown = 0.106,
    .solo_step_cycles = 382,
    .alternate_step_cycles = 269,
    .pair_step_cycles = 253,
    .trio_step_cycles = 388,
    .tall_cycles = 95.9,
    .ingest_rate = 1.68e5,
    .load_latency = 1.57,
    .l2_rate = 1.39e7,
    .l2_weight_of_b = 1.56,
    .l2_crowding = 0.115,
    .unaligned_penalty = 0.772,
    .read_rate = 3.48e6,
    .write_rate = 3.23e6,
    .launch = 0.872,
    .cold_start = 0.75,
    .cluster_cta = 0.0516,
    .split_start = 0.0521,
    .split_element = 0.00025,
    .tail_element = 1.55e-5,
    .tail_consumer_element = 1.16e-5,
    .tile_start = 0.263,
    .tile_element = 2.08e-5,
    .alternate_tile = 0.322,
    .ramp_steps = 1.83,
    .shared_unit = 0.901,
    .pair_n_penalty = 0.0314,
};

static const cost_constants fp8_costs = {
    .microseconds_per_cycle = 0.000449,
    .power_slowdown = 0.17,
    .solo_step_cycles = 191,
    .alternate_step_cycles = 207,
    .pair_step_cycles = 222,
    .trio_step_cycles = 193,
    .second_part_cycles = 160,
    .tall_cycles = 107,
    .scale_cycles = 10.5,
    .ingest_rate = 1.54e5,
    .load_latency = 1.17,
    .l2_rate = 1.06e7,
    .l2_weight_of_b = 1.33,
    .l2_crowding = 0.12,
    .unaligned_penalty = 0.692,
    .read_rate = 3.75e6,
    .write_rate = 3.37e6,
    .launch = 0.773,
    .cold_start = 0.391,
    .cluster_cta = 0.0627,
    .split_start = 0.0614,
    .split_element = 0.00019,
    .tail_element = 1.67e-5,
    .tail_consumer_element = 1.15e-5,
    .tile_start = 0.289,
    .tile_element = 3.52e-5,
    .alternate_tile = 0.332,
    .ramp_steps = 4.16,
    .shared_unit = 1.02,
    .pair_n_penalty = 0.0295,
};

enum {
    ELEMENTS_PER_CYCLE = 32, /* of the tile, for one block of K */
    GENERAL_SLOWDOWN = 6,
};

static double fourth_power(double value)
{
    return value * value * value * value;
}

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

/* About how many blocks of K the stages hold. */
static double blocks_in_flight(const gemm_problem *problem, const gemm_config *config,
                               const gemm_tiling *tiling)
{
    const int budget = gemm_shared_budget(problem->facts, config);
    const int staging = config->k_splits > 1 ? tiling->tile_m * tiling->tile_n * 4
                                             : config->kernel->consumers * 8192;
    const int blocks = (budget - 1024 - staging) / (tiling->a_bytes + tiling->b_bytes);
    return (double)clamp(blocks, 1, GEMM_MAX_STAGES);
}

static bool rows_straddle_lines(const gemm_problem *problem)
{
    const gemmrt_matrix *a = &problem->desc->a;
    const int64_t stride = problem->a_mn_major ? a->stride_col : a->stride_row;
    return stride % (HOPPER_BLOCK_BYTES / problem->element_bytes) != 0;
}

static double start_and_finish(const cost_constants *costs, const gemm_config *config,
                               const gemm_tiling *tiling)
{
    const double area = (double)tiling->tile_m * tiling->tile_n;
    const double own_share = 1.0 / config->k_splits;
    const double tail = costs->tail_element * area +
                        costs->tail_consumer_element * config->kernel->rows * config->kernel->width;
    const double sum = costs->split_start + costs->split_element * area * (1 - own_share);
    return costs->launch + (config->compact ? 0 : costs->cold_start) +
           costs->cluster_cta * (tiling->cluster_size - 1) + tail * own_share +
           (config->k_splits > 1 ? sum : 0);
}

double gemm_estimate_microseconds(const gemm_problem *problem, const gemm_config *config,
                                  const gemm_tiling *tiling)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const cost_constants *costs = problem->input == HOPPER_INPUT_half ? &half_costs : &fp8_costs;
    const double area = (double)tiling->tile_m * tiling->tile_n;
    const double ctas = (double)tiling->expected_spans * tiling->cluster_size;
    const double steps = (double)tiling->split_steps * config->blocks_per_stage;
    const double waves = config->k_splits > 1 ? 1 : (double)tiling->waves;
    const double neighbours = (double)tiling->waves - waves;
    const double straddling = rows_straddle_lines(problem) ? 1 + costs->unaligned_penalty : 1;

    const double busy = ctas < problem->facts->units ? ctas / problem->facts->units : 1;
    const double multiply = (area / ELEMENTS_PER_CYCLE + step_overhead_cycles(costs, config)) *
                            costs->microseconds_per_cycle * (1 + costs->power_slowdown * busy);
    const double ingest = (tiling->a_bytes + tiling->b_bytes) * straddling / costs->ingest_rate;
    const double in_flight = blocks_in_flight(problem, config, tiling);
    const double refill = in_flight < steps * waves ? costs->load_latency / in_flight : 0;
    const double step =
        sqrt(sqrt(fourth_power(multiply) + fourth_power(ingest) + fourth_power(refill)));
    const double between_tiles = config->share == SHARE_ALTERNATE
                                     ? costs->alternate_tile
                                     : costs->tile_start + costs->tile_element * area;
    const double walk =
        waves * steps * step * (1 + costs->shared_unit * neighbours) + (waves - 1) * between_tiles;

    const double step_loads =
        tiling->a_bytes * (config->pair == PAIR_N ? 0.5 : 1) +
        tiling->b_bytes * (config->pair == PAIR_M ? 0.5 : 1) * costs->l2_weight_of_b;
    const double l2 = step_loads * straddling * steps * ctas / costs->l2_rate *
                      (config->pair == PAIR_N ? 1 + costs->pair_n_penalty : 1);

    /* The last wave's results stay in L2. */
    const double rows = (double)problem->expected_rows;
    const double read = (rows + (double)desc->n) * (double)desc->k * problem->element_bytes;
    const double written = rows * (double)desc->n * (desc->d.dtype == GEMMRT_F32 ? 4 : 2);
    const double memory = (double)desc->batch * (read / costs->read_rate +
                                                 written / costs->write_rate * (waves - 1) / waves);

    const double bound = sqrt(sqrt(
        sqrt(fourth_power(walk * walk) + fourth_power(l2 * l2) + fourth_power(memory * memory))));
    const double time = bound + costs->l2_crowding * l2 + costs->ramp_steps * multiply +
                        start_and_finish(costs, config, tiling);
    return config->kernel->form == HOPPER_FORM_general ? GENERAL_SLOWDOWN * time : time;
}
