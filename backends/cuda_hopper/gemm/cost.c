/* Three things bound a launch: an SM's walk through its K steps, the L2 cache, and memory. The
 * model takes a soft maximum of them, and adds what starting and finishing cost. The constants are
 * fitted to sweeps on an H100 SXM; docs/hopper.md says how. */
#include "cuda_hopper/gemm/cost.h"

#include "common/integer_math.h"
#include "cuda_hopper/fitted.h"
#include "cuda_hopper/gemm/defaults.h"
#include "cuda_hopper/gemm/handover.h"
#include "cuda_hopper/gemm/shared_layout.h"
#include "cuda_hopper/soft_maximum.h"

/* Times are microseconds, and rates are bytes in one. An element is one of the tile's. */
typedef struct cost_constants {
    double microseconds_per_cycle;
    double power_slowdown; /* when every SM is busy */
    /* What a step takes beyond its wgmmas, by how many consumers work on it and how. */
    double solo_step_cycles;
    double solo_column_cycles;
    double alternate_step_cycles;
    double pair_step_cycles;
    double trio_step_cycles;
    double wide_cycles; /* a consumer has no registers for a second product */
    double second_part_cycles;
    double tall_cycles;    /* a consumer has 128 rows */
    double staging_cycles; /* a lone consumer's loop also looks for stores to send */
    double scale_cycles;
    double fine_cycles; /* for each element, when every wgmma is scaled */
    double fine_column_cycles;
    /* A step's traffic in shared memory. */
    double ingest_start;
    double ingest_rate;
    double read_weight;     /* of a line that wgmma reads, against one that TMA writes */
    double overhang_weight; /* of a line of B beyond N, which TMA fills */
    /* From the release of a stage to its next. */
    double load_latency;
    double busy_latency;
    double straddled_latency;
    double holding_steps;
    /* The walk along K. */
    double ramp_steps;
    double pair_slowdown;    /* two CTAs wait for each other at every step */
    double shared_unit;      /* how much a second CTA on the SM slows the first */
    double compact_crowding; /* compact CTAs may land on one SM while another stays empty */
    double idle_wave;        /* the share of a wave that it saves by being empty */
    double tile_start;
    double tile_element;
    double tile_consumer_element;
    double trio_tile;
    double alternate_tile;
    double alternate_slowdown; /* over very many tiles */
    /* L2. Loads of one line by neighbouring SMs are partly served as one. */
    double l2_rate;
    double unshared_loads;
    double ordered_loads; /* the same, when CTAs are placed in order */
    double split_loads;   /* and when neighbours split K */
    double uneven_placement;
    double larger_operand_weight; /* it is the one that misses in L2 */
    double smaller_multicast_penalty;
    double unaligned_penalty; /* rows that straddle cache lines, or splits that alias */
    double l2_crowding;       /* the share of L2's time that shows even when it is not the bound */
    double single_crowding;   /* more of it, in waves without multicast */
    /* Memory. */
    double read_rate;
    double starved_bytes; /* with only these in flight, memory runs at half its rate */
    double write_rate;
    /* Starting and finishing. */
    double launch;
    double cold_start; /* the CTA cannot set itself up beside the previous launch's */
    double cold_reads; /* nor fetch weights then */
    double late_start;
    double pair_start;
    double split_pair_start;
    double largest_cluster;
    double staging_start;
    double first_stage_byte;
    double split_start;
    double split_element;
    double crowded_split;
    double staged_tail;
    double tail_element;
    double tail_consumer_element;
    double skewed_store; /* of an element, to rows that are not aligned to 8 bytes */
    /* What the general kernel adds to a launch, to a step, and for each line that it loads. */
    double gather_start; /* on idle SMs it sets itself up beside the previous launch */
    double gather_step;
    double aligned_line;
    double skewed_line;
    double elements_line;
    double realign_start;
    double realign_rate;
} cost_constants;

FITTED cost_constants half_costs = {
    .microseconds_per_cycle = 0.00036,
    .power_slowdown = 0.556,
    .solo_step_cycles = 3.73,
    .solo_column_cycles = 0.236,
    .alternate_step_cycles = 16.4,
    .pair_step_cycles = 75.7,
    .trio_step_cycles = 100,
    .wide_cycles = 2.43,
    .tall_cycles = 49.3,
    .staging_cycles = 9.43,
    .ingest_start = 0.128,
    .ingest_rate = 7.54e+06,
    .read_weight = 0.173,
    .overhang_weight = 75.1,
    .load_latency = 0.757,
    .busy_latency = 0.0234,
    .straddled_latency = 0.371,
    .holding_steps = 0.915,
    .ramp_steps = 0.593,
    .pair_slowdown = 0.0389,
    .shared_unit = 0.216,
    .compact_crowding = 0.27,
    .idle_wave = 0.334,
    .tile_start = 0.698,
    .tile_element = 1.22e-05,
    .tile_consumer_element = 1.88e-05,
    .trio_tile = 1.14,
    .alternate_tile = 0.23,
    .alternate_slowdown = 0.466,
    .l2_rate = 3.34e+07,
    .unshared_loads = 1.43,
    .ordered_loads = 1.26,
    .split_loads = 2.03,
    .uneven_placement = 0.412,
    .larger_operand_weight = 1.85,
    .smaller_multicast_penalty = 0.00304,
    .unaligned_penalty = 0.667,
    .l2_crowding = 0.11,
    .single_crowding = 0.0561,
    .read_rate = 3.15e+06,
    .starved_bytes = 1.12e+03,
    .write_rate = 2.2e+06,
    .launch = 1.1,
    .cold_start = 0.101,
    .cold_reads = 0.0292,
    .late_start = 0.0407,
    .pair_start = 0.302,
    .split_pair_start = 0.358,
    .largest_cluster = 0.0329,
    .staging_start = 0.208,
    .first_stage_byte = 1.61e-05,
    .split_start = 0.451,
    .split_element = 0.000102,
    .crowded_split = 0.456,
    .staged_tail = 0.0263,
    .tail_element = 4.76e-05,
    .tail_consumer_element = 7.61e-05,
    .skewed_store = 0.000145,
    .gather_start = 1.23,
    .gather_step = 0.0893,
    .aligned_line = 0.000525,
    .skewed_line = 0.00212,
    .elements_line = 0.008,
    .realign_start = 3.26,
    .realign_rate = 1.63e+06,
};

FITTED cost_constants fp8_costs = {
    .microseconds_per_cycle = 0.000244,
    .power_slowdown = 1.05,
    .solo_step_cycles = 72.1,
    .solo_column_cycles = 0.544,
    .alternate_step_cycles = 74.9,
    .pair_step_cycles = 27.2,
    .trio_step_cycles = 57.5,
    .wide_cycles = 63.4,
    .second_part_cycles = 103,
    .tall_cycles = 110,
    .scale_cycles = 10.4,
    .fine_cycles = 0.0419,
    .fine_column_cycles = 0.128,
    .ingest_start = 0.0288,
    .ingest_rate = 3.15e+06,
    .read_weight = 14,
    .overhang_weight = 9.48,
    .load_latency = 0.834,
    .busy_latency = 0.2,
    .straddled_latency = 0.00692,
    .holding_steps = 0.708,
    .ramp_steps = 3.02,
    .pair_slowdown = 0.0227,
    .shared_unit = 0.482,
    .compact_crowding = 0.00375,
    .idle_wave = 0.392,
    .tile_start = 0.51,
    .tile_element = 1.68e-06,
    .tile_consumer_element = 9.85e-05,
    .trio_tile = 0.0167,
    .alternate_tile = 0.333,
    .alternate_slowdown = 0.233,
    .l2_rate = 1.08e+07,
    .unshared_loads = 0.392,
    .ordered_loads = 0.035,
    .split_loads = 0.673,
    .uneven_placement = 0.00719,
    .larger_operand_weight = 1.43,
    .smaller_multicast_penalty = 0.104,
    .unaligned_penalty = 0.586,
    .l2_crowding = 0.224,
    .single_crowding = 0.0108,
    .read_rate = 3.49e+06,
    .starved_bytes = 428,
    .write_rate = 3.17e+06,
    .launch = 1.55,
    .cold_start = 0.132,
    .cold_reads = 0.0703,
    .late_start = 0.157,
    .pair_start = 0.23,
    .split_pair_start = 0.373,
    .largest_cluster = 0.302,
    .staging_start = 0.0018,
    .first_stage_byte = 1.55e-05,
    .split_start = 0.256,
    .split_element = 5.84e-05,
    .crowded_split = 0.0869,
    .staged_tail = 0.334,
    .tail_element = 1.07e-06,
    .tail_consumer_element = 6.75e-05,
    .skewed_store = 0.000187,
    .gather_start = 0.379,
    .gather_step = 0.0807,
    .aligned_line = 0.0008,
    .skewed_line = 0.00262,
    .elements_line = 0.015,
    .realign_start = 2.58,
    .realign_rate = 1.63e+06,
};

enum { ELEMENTS_PER_CYCLE = 32 }; /* of the tile, for one block of K */

static int consumers_of_tile(const gemm_config *config)
{
    return config->share == SHARE_ALTERNATE ? 1 : config->kernel->consumers;
}

static double sharing_cycles(const cost_constants *costs, const gemm_config *config)
{
    const gemm_kernel *kernel = config->kernel;
    if (config->share == SHARE_SOLO) {
        return costs->solo_step_cycles + costs->solo_column_cycles * kernel->width +
               (hopper_stages_stores(kernel->form, kernel->width) ? costs->staging_cycles : 0);
    }
    if (config->share == SHARE_ALTERNATE) {
        return costs->alternate_step_cycles;
    }
    return kernel->consumers == 2 ? costs->pair_step_cycles : costs->trio_step_cycles;
}

static double step_overhead_cycles(const cost_constants *costs, const gemm_config *config)
{
    const gemm_kernel *kernel = config->kernel;
    const double cycles = sharing_cycles(costs, config);
    if (hopper_is_fine(kernel->form)) {
        const bool by_column = kernel->form == HOPPER_FORM_finecolumns;
        return 2 * cycles + (by_column ? costs->fine_column_cycles : costs->fine_cycles) *
                                kernel->rows * kernel->width * consumers_of_tile(config);
    }
    int scales = kernel->width / 4;
    if (kernel->form == HOPPER_FORM_tiled) {
        scales = kernel->width >> __builtin_ctz(hopper_weight_group(kernel->form, kernel->width));
    }
    return cycles + costs->scale_cycles * scales +
           (kernel->consumers == 2 && kernel->width > 128 ? costs->wide_cycles : 0) +
           (kernel->rows > HOPPER_MMA_ROWS ? costs->tall_cycles : 0) +
           (kernel->rows * kernel->width > HOPPER_MMA_ROWS * 192 ? costs->second_part_cycles : 0);
}

/* About how many blocks of K can be on their way. A stage of several is free only as a whole. */
static double blocks_in_ring(const gemm_problem *problem, const gemm_config *config,
                             const gemm_tiling *tiling)
{
    const int budget = gemm_shared_budget(problem->facts, config);
    const int area = tiling->tile_m * tiling->tile_n;
    int staging = gemm_stores_directly(tiling) ? 0 : config->kernel->consumers * 8192;
    if (config->k_splits > 1) {
        staging = area * 4;
    }
    const int blocks = (budget - 2048 - staging) / (tiling->a_bytes + tiling->b_bytes);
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

/* A CTA's loads of one operand for one step, and how many CTAs make the same. */
typedef struct operand_loads {
    double bytes;
    double sharers;
} operand_loads;

/* What the bounds share. */
typedef struct workload {
    double ctas;
    double busy; /* the share of SMs */
    double steps;
    double waves;
    double in_flight;
    double load_penalty;
    double multiply; /* one step's time on the tensor cores */
    operand_loads larger;
    operand_loads smaller;
    bool multicasts_smaller;
    gemm_handover handover;
} workload;

static workload measure_workload(const cost_constants *costs, const gemm_problem *problem,
                                 const gemm_config *config, const gemm_tiling *tiling)
{
    workload work = {
        .ctas = (double)tiling->expected_spans * tiling->cluster_size,
        .steps = (double)tiling->split_steps * config->blocks_per_stage,
        .waves = config->k_splits > 1 ? 1 : (double)tiling->waves,
        .handover = gemm_choose_handover(problem, config, tiling),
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
    const double real_rows = problem->grouped ? 1
                                              : (double)problem->expected_rows /
                                                    (double)(tiling->spans_m * tiling->span_m);
    const operand_loads a = {tiling->a_bytes * real_rows * (config->pair == PAIR_N ? 0.5 : 1),
                             (double)tiling->spans_n};
    const operand_loads b = {tiling->b_bytes * (config->pair == PAIR_M ? 0.5 : 1),
                             (double)tiling->spans_m};
    work.larger = a_is_larger ? a : b;
    work.smaller = a_is_larger ? b : a;
    work.multicasts_smaller = config->pair == (a_is_larger ? PAIR_M : PAIR_N);
    return work;
}

static double step_time(const cost_constants *costs, const gemm_problem *problem,
                        const gemm_config *config, const gemm_tiling *tiling, const workload *work)
{
    const gemm_kernel *kernel = config->kernel;
    const int64_t overhang =
        min(tiling->spans_n * tiling->span_n - problem->desc->n, tiling->tile_n);
    const int reads = consumers_of_tile(config) * kernel->rows / HOPPER_MMA_ROWS *
                      (HOPPER_MMA_ROWS + kernel->width);
    const double lines = (tiling->tile_m + tiling->tile_n) * work->load_penalty +
                         costs->overhang_weight * (double)overhang / work->waves +
                         costs->read_weight * reads;
    const double ingest = costs->ingest_start + lines * HOPPER_BLOCK_BYTES / costs->ingest_rate;
    const double latency = costs->load_latency + costs->busy_latency * work->busy +
                           (work->load_penalty > 1 ? costs->straddled_latency : 0) +
                           costs->holding_steps * work->multiply;
    const double refill =
        work->in_flight < work->steps * work->waves ? latency / work->in_flight : 0;
    return soft_maximum(work->multiply, ingest, refill, 0) *
           (config->pair == PAIR_NONE ? 1 : 1 + costs->pair_slowdown);
}

static double walk_time(const cost_constants *costs, const gemm_config *config,
                        const gemm_tiling *tiling, const workload *work, double step)
{
    const double sharing =
        1 + costs->shared_unit * ((double)tiling->waves - work->waves) +
        (config->compact ? costs->compact_crowding * work->busy * work->busy : 0);
    const double between_tiles =
        config->share == SHARE_ALTERNATE
            ? costs->alternate_tile
            : costs->tile_start + costs->tile_element * tiling->tile_m * tiling->tile_n +
                  costs->tile_consumer_element * config->kernel->rows * config->kernel->width +
                  (config->kernel->consumers == 3 ? costs->trio_tile : 0);
    const double full_waves = work->ctas / (double)(tiling->clusters * tiling->cluster_size);
    const double waves =
        work->waves > 1 ? work->waves - costs->idle_wave * (work->waves - full_waves) : 1;
    return waves * work->steps * step * sharing + (work->waves - 1) * between_tiles;
}

static double l2_time(const cost_constants *costs, const gemm_config *config, const workload *work)
{
    double unshared =
        work->handover == HANDOVER_LATE ? costs->ordered_loads : costs->unshared_loads;
    if (config->k_splits > 1) {
        unshared = costs->split_loads;
    }
    const double loads =
        work->smaller.bytes * (unshared + 1 / work->smaller.sharers) +
        work->larger.bytes * (unshared + 1 / work->larger.sharers) * costs->larger_operand_weight;
    const double crowding =
        work->handover == HANDOVER_EARLY ? 1 + costs->uneven_placement * (1 - work->busy) : 1;
    return loads * crowding * work->load_penalty * work->steps * work->ctas / costs->l2_rate *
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
        work->busy * problem->facts->units * work->in_flight * work->larger.bytes;
    return (double)desc->batch *
           (read * (requested + costs->starved_bytes) / (requested * costs->read_rate) +
            written * (work->waves - 1) / (work->waves * costs->write_rate));
}

static double start_time(const cost_constants *costs, const gemm_config *config,
                         const gemm_tiling *tiling, const workload *work, double memory)
{
    const double longest_gaining_read = 25;
    const gemm_kernel *kernel = config->kernel;
    const double pair_start = config->k_splits > 1 ? costs->split_pair_start : costs->pair_start;
    const double waits[] = {[HANDOVER_EARLY] = 0, [HANDOVER_LATE] = 1, [HANDOVER_NONE] = 2};
    return costs->launch + costs->late_start * waits[work->handover] +
           (config->compact
                ? 0
                : costs->cold_start + costs->cold_reads * fmin(memory, longest_gaining_read)) +
           (config->pair == PAIR_NONE ? 0 : pair_start) +
           (tiling->cluster_size == HOPPER_MAX_CLUSTER ? costs->largest_cluster : 0) +
           (hopper_stages_stores(kernel->form, kernel->width) ? costs->staging_start : 0) +
           (kernel->form == HOPPER_FORM_general ? costs->gather_start * work->busy : 0) +
           costs->first_stage_byte * work->busy * (tiling->a_bytes + tiling->b_bytes) +
           costs->ramp_steps * work->multiply;
}

static double finish_time(const cost_constants *costs, const gemm_problem *problem,
                          const gemm_config *config, const gemm_tiling *tiling)
{
    const int64_t rows = config->kernel->form == HOPPER_FORM_general
                             ? min(round_up(problem->expected_rows, HOPPER_PATCH), tiling->tile_m)
                             : tiling->tile_m;
    const double area = (double)rows * tiling->tile_n;
    const double tail = costs->tail_element * area +
                        costs->tail_consumer_element * config->kernel->rows * config->kernel->width;
    if (config->k_splits == 1) {
        return tail + (gemm_stores_directly(tiling) ? 0 : costs->staged_tail);
    }
    const double own_share = 1.0 / config->k_splits;
    return tail * own_share + costs->split_start + costs->split_element * area * (1 - own_share) +
           (tiling->waves > 1 ? costs->crowded_split : 0);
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
    const double many_waves = 16;
    const cost_constants *costs = problem->input == HOPPER_INPUT_half ? &half_costs : &fp8_costs;
    const workload work = measure_workload(costs, problem, config, tiling);
    const double step = step_time(costs, problem, config, tiling, &work);
    const double l2 = l2_time(costs, config, &work);
    const double memory = memory_time(costs, problem, &work);
    double bound = sharp_maximum(walk_time(costs, config, tiling, &work, step), l2, memory);
    if (config->share == SHARE_ALTERNATE) {
        bound *= 1 + costs->alternate_slowdown * fmin(work.waves / many_waves, 1);
    }
    const double crowding =
        costs->l2_crowding +
        (config->pair == PAIR_NONE && work.waves > 1 ? costs->single_crowding : 0);
    const double copied = (double)problem->copied_bytes;
    return bound + crowding * l2 + start_time(costs, config, tiling, &work, memory) +
           finish_time(costs, problem, config, tiling) +
           skewed_store_time(costs, problem, config, tiling) +
           (copied > 0 ? costs->realign_start + copied / costs->realign_rate : 0);
}
