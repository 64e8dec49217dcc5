/* A layer's time is a start, a middle and an end. The middle is a soft maximum of memory's time
 * for the weights and an SM's time for its steps; that in turn of the bytes that it takes from L2,
 * the work of its warpgroups, and the chain of one warpgroup's steps. Times are in microseconds. */
#include "cuda_hopper/linear/cost.h"

#include <math.h>

#include "cuda_hopper/fitted.h"
#include "cuda_hopper/kernels/linear/vector_params.h"
#include "cuda_hopper/soft_maximum.h"
#include "kit/problems.h"

typedef struct machine_rates {
    double memory_bytes;      /* a microsecond */
    double unit_memory_bytes; /* that one SM can draw from memory */
    double l2_bytes;
    double unit_l2_bytes;
    double shared_weights; /* what a weight costs memory again for each further tile of tokens */
    double cta;            /* launching a warpgroup */
    double staged_value;   /* storing a token's 64 rows */
    double routed;
    double summed;
    double summed_value;
    double turn_value;
    double split;
    double split_value;
    double split_cta;
    double split_sector; /* a tile of rows that ends inside a sector of y */
    double output_bytes;
    double quantizer_round;
    double measured_bytes; /* that a CTA reads a microsecond, looking for its tokens' scales */
    double measuring;
} machine_rates;

FITTED machine_rates machine = {
    .memory_bytes = 2.87e+06,
    .unit_memory_bytes = 4.46e+04,
    .l2_bytes = 1.52e+07,
    .unit_l2_bytes = 2.2e+05,
    .shared_weights = 0.0338,
    .cta = 0.0204,
    .staged_value = 0.00322,
    .routed = 0.0651,
    .summed = 0.259,
    .summed_value = 0.00527,
    .turn_value = 0.00238,
    .split = 0.12,
    .split_value = 0.00719,
    .split_cta = 0.024,
    .split_sector = 0.0356,
    .output_bytes = 4.5e+06,
    .quantizer_round = 0.529,
    .measured_bytes = 3.1e+04,
    .measuring = 0.0672,
};

typedef struct step_rates {
    double start;        /* until memory's first bytes are of use */
    double tokens_start; /* until the first tokens are */
    double group;        /* a warpgroup's block, among others */
    double group_token;
    double chain; /* the same alone */
    double chain_token;
    double quantizing;       /* a token's block */
    double quantizing_chain; /* a pass of a turn's warps */
    double refill;           /* from the release of a stage to its next use */
    double lone_stage;       /* what a step adds if a turn has no second stage to load into */
    double tile;
} step_rates;

FITTED step_rates fused = {
    .start = 1.42,
    .tokens_start = 1.59,
    .group = 0.0988,
    .group_token = 0.00298,
    .chain = 0.012,
    .chain_token = 0.00907,
    .quantizing = 0.00193,
    .quantizing_chain = 0.419,
    .refill = 0.151,
    .tile = 0.506,
};

FITTED step_rates fused_32 = {
    .start = 1.95,
    .tokens_start = 1.37,
    .group = 0.149,
    .group_token = 0.00821,
    .chain = 0.243,
    .chain_token = 0.0168,
    .quantizing = 0.000316,
    .quantizing_chain = 0.308,
    .refill = 0.499,
    .tile = 0.369,
};

FITTED step_rates chained = {
    .start = 2.17,
    .tokens_start = 2.5,
    .group = 0.0778,
    .group_token = 0.000996,
    .chain = 0.234,
    .chain_token = 0.00188,
    .refill = 1.24,
    .tile = 0.0029,
};

FITTED step_rates chained_32 = {
    .start = 2.98,
    .tokens_start = 2.15,
    .group = 0.187,
    .group_token = 0.00221,
    .chain = 0.0972,
    .chain_token = 0.00765,
    .refill = 1.56,
    .tile = 0.228,
};

FITTED step_rates folded = {
    .start = 2.03,
    .tokens_start = 1.74,
    .group = 0.172,
    .group_token = 0.00159,
    .chain = 0.586,
    .chain_token = 0.00101,
    .refill = 0.0281,
    .lone_stage = 0.123,
    .tile = 0.441,
};

FITTED step_rates widened = {
    .start = 1.85,
    .tokens_start = 1.84,
    .group = 0.173,
    .group_token = 0.00142,
    .chain = 0.406,
    .chain_token = 0.00299,
    .refill = 0.339,
    .lone_stage = 0.0805,
    .tile = 0.171,
};

FITTED step_rates widened_32 = {
    .start = 2.02,
    .tokens_start = 1.85,
    .group = 0.194,
    .group_token = 0.00214,
    .chain = 0.547,
    .chain_token = 0.00199,
    .refill = 0.446,
    .lone_stage = 0.0267,
    .tile = 0.159,
};

FITTED step_rates rescaled = {
    .start = 4.08,
    .tokens_start = 1.36,
    .group = 0.0996,
    .group_token = 0.00239,
    .chain = 0.423,
    .chain_token = 2.83e-06,
    .refill = 1.35,
    .tile = 0.542,
};

FITTED step_rates rescaled_32 = {
    .start = 1.19,
    .tokens_start = 2.28,
    .group = 0.211,
    .group_token = 0.00247,
    .chain = 0.39,
    .chain_token = 0.00115,
    .refill = 1.68,
    .tile = 0.885,
};

typedef struct upright_rates {
    double start;        /* until memory's first bytes are of use */
    double tokens_start; /* until the first tokens are */
    double x_bytes;      /* that the quantiser takes a microsecond */
    double first_bytes;  /* likewise the SMs of tokens, as they all fill their rings */
    double shared_weights;
    double shared_bytes; /* of weights that further tiles of tokens wait for */
    double step;
    double l2_bytes;
    double unit_l2_bytes;
    double group; /* a warpgroup's block, among others */
    double group_row;
    double chain; /* the same alone */
    double chain_row;
    double refill;
    double value; /* storing a row of 64 tokens */
    double turn;
    double split;
    double split_value;
    double split_sender;
    double split_cta;
    double split_sector;
    double output_bytes;
} upright_rates;

FITTED upright_rates upright = {
    .start = 2.56,
    .tokens_start = 2.53,
    .x_bytes = 1.93e+08,
    .first_bytes = 4.58e+07,
    .shared_weights = 0.0205,
    .shared_bytes = 3.88e+07,
    .step = 0.0609,
    .l2_bytes = 4.47e+07,
    .unit_l2_bytes = 2.61e+05,
    .group = 0.00372,
    .group_row = 0.0012,
    .chain = 0.0332,
    .chain_row = 0.00123,
    .refill = 0.0539,
    .value = 0.00666,
    .turn = 0.00173,
    .split = 0.000997,
    .split_value = 0.00252,
    .split_sender = 0.00272,
    .split_cta = 0.00134,
    .split_sector = 0.285,
    .output_bytes = 5.69e+07,
};

typedef struct narrow_rates {
    double start;       /* until memory's first bytes are of use */
    double steps_start; /* until the warps are at work */
    double first_bytes; /* that come a microsecond, for their first steps */
    double token_bytes; /* of x that the SMs take a microsecond */
    double warp;        /* launching one */
    double work;        /* a warp's block, among others */
    double work_token;
    double absent_strip; /* the share of that which a warp with one strip saves */
    double chain;        /* the same alone */
    double chain_token;
    double thin_stage; /* what a stage adds if it has a single row group */
    double lone_stage; /* and if all the warps wait for it, as they do with two turns */
    double round;      /* of the turns, beyond all that overlaps */
    double turn;
    double split;
    double split_cta;
    double split_sector; /* a token, if a tile of rows ends inside a sector of y */
} narrow_rates;

FITTED narrow_rates narrow_folded = {
    .start = 1.67,
    .steps_start = 1.7,
    .first_bytes = 3.81e+06,
    .token_bytes = 6.46e+09,
    .warp = 0.0213,
    .work = 0.124,
    .work_token = 0.0105,
    .absent_strip = 0.294,
    .chain = 0.0986,
    .chain_token = 0.00788,
    .thin_stage = 0.0113,
    .lone_stage = 0.0572,
    .round = 0.149,
    .turn = 4.88e-05,
    .split = 0.186,
    .split_cta = 0.00943,
    .split_sector = 0.00509,
};

FITTED narrow_rates narrow_scaled = {
    .start = 1.72,
    .steps_start = 1.56,
    .first_bytes = 2.7e+06,
    .token_bytes = 2.06e+09,
    .warp = 0.0168,
    .work = 0.0724,
    .work_token = 0.015,
    .absent_strip = 0.297,
    .chain = 0.00105,
    .chain_token = 0.0171,
    .thin_stage = 0.012,
    .lone_stage = 0.0562,
    .round = 0.114,
    .turn = 3.11e-05,
    .split = 0.11,
    .split_cta = 0.0261,
    .split_sector = 0.00629,
};

typedef struct vector_rates {
    double start;
    double memory_bytes; /* a microsecond, with the scales' */
    double latency;      /* from the start of a CTA to its bytes */
    double cta;          /* launching one on an SM */
    double warp;         /* starting and ending one, among others */
    double piece;        /* of a row, likewise */
    double last_piece;   /* the same, after the last bytes have landed */
    double last_cta;     /* a piece of each row of an SM's last CTA */
} vector_rates;

FITTED vector_rates vector_folded = {
    .start = 1.61,
    .memory_bytes = 3.62e+06,
    .latency = 0.913,
    .cta = 0.00184,
    .warp = 0.0237,
    .piece = 0.00397,
    .last_piece = 0.0327,
    .last_cta = 0.000856,
};

FITTED vector_rates vector_scaled = {
    .start = 1.47,
    .memory_bytes = 3.3e+06,
    .latency = 0.803,
    .cta = 0.000816,
    .warp = 0.0278,
    .piece = 0.00329,
    .last_piece = 0.0334,
    .last_cta = 0.000992,
};

typedef struct wide_rates {
    double start;
    double x_value;     /* recasting one */
    double scale_value; /* likewise, for each weight */
    double group;       /* a warpgroup's block, among others */
    double group_token;
    double chain; /* the same alone */
    double l2_bytes;
    double tile;
    double tile_value; /* a token's 64 rows */
    double last_value; /* storing those, when no tile follows */
    double power;      /* what a block of those takes, at the card's limit */
    double byte_power; /* and a byte from L2 */
} wide_rates;

FITTED wide_rates wide_folded = {
    .start = 2.15,
    .group = 0.179,
    .group_token = 0.00155,
    .chain = 0.39,
    .l2_bytes = 1.44e+07,
    .tile = 0.564,
    .tile_value = 0.00202,
    .last_value = 2.63e-06,
    .power = 1.01e-05,
    .byte_power = 2.28e-08,
};

FITTED wide_rates wide_recast = {
    .start = 3.3,
    .x_value = 8.5e-07,
    .scale_value = 5.53e-08,
    .group = 0.0421,
    .group_token = 0.00233,
    .chain = 0.357,
    .l2_bytes = 1.52e+07,
    .tile = 0.286,
    .tile_value = 0.00332,
    .last_value = 1.52e-06,
    .power = 1.62e-05,
    .byte_power = 2.55e-10,
};

typedef struct sharing_rates {
    double handover;
    double handover_value;
    double stray_byte;  /* of x, when the SMs that read it are out of step */
    double missed_byte; /* the same, where L2 has let it go */
} sharing_rates;

FITTED sharing_rates sharing = {
    .handover = 0.693,
    .handover_value = 0.00836,
    .stray_byte = 4.51e-06,
    .missed_byte = 3.85e-05,
};

static const step_rates *rates_of(const linear_kernel *kernel)
{
    if (kernel->form == LINEAR_rescaled) {
        return kernel->run == LINEAR_BLOCK ? &rescaled : &rescaled_32;
    }
    if (kernel->form == LINEAR_fused) {
        return kernel->run == LINEAR_BLOCK ? &fused : &fused_32;
    }
    if (kernel->form == LINEAR_chained) {
        return kernel->run == LINEAR_BLOCK ? &chained : &chained_32;
    }
    if (kernel->run == 0) {
        return &folded;
    }
    return kernel->run == LINEAR_BLOCK ? &widened : &widened_32;
}

static double live_tokens(const linear_problem *problem, const linear_config *config)
{
    return (double)min(problem->desc->m, config->kernel->tokens);
}

static double memory_time(const linear_problem *problem, const linear_config *config,
                          const linear_tiling *tiling, double shared_weights)
{
    const double row_bytes = (double)problem->blocks * problem->row_bytes;
    const double readers = (double)tiling->ctas_m;
    const double unit_bytes = (double)(ceil_div(problem->blocks, config->splits) * tiling->waves) *
                              config->tile_rows * problem->row_bytes;
    return sharp_maximum((double)problem->desc->n * row_bytes *
                             (1 + shared_weights * (readers - 1)) / machine.memory_bytes,
                         unit_bytes / readers / machine.unit_memory_bytes, 0);
}

/* What one warpgroup takes for a block, if nothing holds it up. */
static double chain_time(const linear_problem *problem, const linear_config *config,
                         const linear_tiling *tiling)
{
    const step_rates *rates = rates_of(config->kernel);
    const int tokens = config->kernel->tokens;
    const int64_t passes =
        ceil_div(min(problem->desc->m, tokens), tiling->row_groups * min(tokens, 32));
    return rates->chain + rates->chain_token * tokens + rates->quantizing_chain * (double)passes;
}

static double steps_time(const linear_problem *problem, const linear_config *config,
                         const linear_tiling *tiling)
{
    const step_rates *rates = rates_of(config->kernel);
    const int64_t steps = tiling->split_blocks * tiling->waves;
    const double ctas = (double)(tiling->ctas_m * tiling->ctas_n * config->splits);
    /* The chained form's first weights land while it waits for its tokens. */
    const int64_t weight_steps =
        config->kernel->form == LINEAR_chained ? steps - tiling->stages : steps;
    const double bytes = (double)(weight_steps * config->tile_rows * problem->row_bytes +
                                  steps * tiling->token_bytes);
    const double loading = bytes * fmax(1 / machine.unit_l2_bytes, ctas / machine.l2_bytes);
    const double work =
        tiling->row_groups * (rates->group + rates->group_token * config->kernel->tokens) +
        rates->quantizing * live_tokens(problem, config);
    const double chain = chain_time(problem, config, tiling);
    const double laps = (double)(steps - tiling->stages) / tiling->stages;
    const bool lone_stage = tiling->stages < min(2 * (int64_t)config->turns, steps);
    return (lone_stage ? (double)steps * rates->lone_stage : 0) +
           soft_maximum(loading, (double)steps * work,
                        (double)ceil_div(steps, config->turns) * chain,
                        laps * (chain + rates->refill));
}

/* How much longer the last tile of tokens takes than another. A lone tile has a box of its size. */
static double padding_time(const linear_problem *problem, const linear_config *config,
                           const linear_tiling *tiling, double tile_time)
{
    if (tiling->token_tiles == 1 || config->kernel->form != LINEAR_fused) {
        return 0;
    }
    const double absent_line = 0.0046; /* measured: TMA fills one with zeros */
    const int64_t absent = tiling->token_tiles * config->kernel->tokens - problem->desc->m;
    const double filling = (double)(2 * absent * tiling->split_blocks) * absent_line;
    /* A CTA keeps to its tokens while it strides over the rows. */
    return (sharp_maximum(tile_time, filling, 0) - tile_time) *
           (double)ceil_div(tiling->row_tiles, tiling->ctas_n);
}

/* Beyond the form's own start. */
static double tokens_time(const linear_problem *problem, const linear_tiling *tiling)
{
    const linear_quantizing *quantizing = &tiling->quantizing;
    double time = machine.quantizer_round * (double)quantizing->rounds;
    if (!problem->widened && problem->x_scales == LINEAR_SCALE_EACH_TOKEN) {
        const int64_t tokens = min(problem->desc->m, INT64_C(1) << quantizing->token_bits);
        time +=
            machine.measuring + (double)(tokens * 2 * problem->desc->k) / machine.measured_bytes;
    }
    return time;
}

static double store_time(const linear_problem *problem, const linear_config *config,
                         const linear_tiling *tiling)
{
    const double tokens = live_tokens(problem, config);
    double time =
        config->tile_rows % 16 != 0 ? machine.split_sector * tokens / config->splits / 16 : 0;
    if (tiling->store == LINEAR_STORE_STAGED) {
        return time + machine.staged_value * config->kernel->tokens * tiling->row_groups;
    }
    time += (tiling->store == LINEAR_STORE_ROUTED ? machine.routed : machine.summed) +
            machine.summed_value * tokens * tiling->row_groups +
            machine.turn_value * config->kernel->tokens * tiling->row_groups * (config->turns - 1);
    if (config->splits > 1) {
        time += machine.split + machine.split_cta * config->splits +
                machine.split_value * tokens * config->tile_rows / LINEAR_GROUP_ROWS;
    }
    return time;
}

static double upright_steps_time(const linear_config *config, const linear_tiling *tiling,
                                 double ctas)
{
    const int rows = config->tile_rows;
    const int64_t steps = tiling->split_blocks;
    const double bytes =
        (double)((steps - tiling->stages) * rows * LINEAR_BLOCK + steps * tiling->token_bytes);
    const double work = tiling->row_groups * (upright.group + upright.group_row * rows);
    const double chain = upright.chain + upright.chain_row * rows;
    const double laps = (double)(steps - tiling->stages) / tiling->stages;
    const double shared = (double)((tiling->ctas_m - 1) * tiling->ctas_n * config->splits * steps *
                                   rows * LINEAR_BLOCK);
    return ctas * tiling->stages * tiling->token_bytes / upright.first_bytes +
           shared / upright.shared_bytes + upright.step * (double)steps +
           soft_maximum(bytes * fmax(1 / upright.unit_l2_bytes, ctas / upright.l2_bytes),
                        (double)steps * work, (double)ceil_div(steps, config->turns) * chain,
                        laps * (chain + upright.refill));
}

static double upright_time(const linear_problem *problem, const linear_config *config,
                           const linear_tiling *tiling)
{
    const double m = (double)problem->desc->m;
    const double ctas = (double)(tiling->ctas_m * tiling->ctas_n * config->splits);
    const double values = config->tile_rows * tiling->row_groups;
    const double weights_end =
        upright.start + memory_time(problem, config, tiling, upright.shared_weights);
    const double steps_end = upright.tokens_start + tokens_time(problem, tiling) +
                             m * (double)problem->desc->k * 2 / upright.x_bytes +
                             upright_steps_time(config, tiling, ctas);
    const double splitting = upright.split + upright.split_value * values +
                             upright.split_sender * config->tile_rows * config->splits +
                             upright.split_cta * ctas;
    return sharp_maximum(weights_end, steps_end, 0) + upright.value * values +
           upright.turn * (config->turns - 1) + (config->splits > 1 ? splitting : 0) +
           (config->tile_rows % 16 != 0 ? upright.split_sector : 0) +
           m * (double)problem->desc->n * 2 / upright.output_bytes;
}

/* Each of an SM's four schedulers has a share of the warps. */
static double narrow_time(const linear_problem *problem, const linear_config *config,
                          const linear_tiling *tiling)
{
    const narrow_rates *rates = config->kernel->run == 0 ? &narrow_folded : &narrow_scaled;
    const int tokens = config->kernel->tokens;
    const int warps = tiling->row_groups * config->turns;
    const int64_t blocks = 2 * tiling->split_blocks;
    const double ctas = (double)(tiling->ctas_n * config->splits);
    const double chain = rates->chain + rates->chain_token * tokens;
    const int64_t absent_strips =
        2 * (int64_t)tiling->row_groups - ceil_div(config->tile_rows, LINEAR_STRIP);
    const double busiest_blocks =
        (double)(ceil_div(warps, 4) * blocks) / config->turns *
        (1 - rates->absent_strip * (double)absent_strips / tiling->row_groups);
    const double first_bytes = (double)(problem->desc->n * config->splits *
                                        min(config->turns, blocks) * problem->row_bytes);
    const double steps_end =
        rates->steps_start + first_bytes / rates->first_bytes +
        soft_maximum(busiest_blocks * (rates->work + rates->work_token * tokens),
                     (double)ceil_div(blocks, config->turns) * chain, 0, 0);
    const double weights_end =
        rates->start + memory_time(problem, config, tiling, machine.shared_weights) +
        ctas * (double)(tiling->split_blocks * tiling->token_bytes) / rates->token_bytes;
    const double stage = (tiling->row_groups == 1 ? rates->thin_stage : 0) +
                         (config->turns == 2 ? rates->lone_stage : 0);
    return sharp_maximum(weights_end, steps_end, 0) + rates->warp * warps +
           (config->tile_rows % 16 != 0 ? rates->split_sector * live_tokens(problem, config) : 0) +
           stage * (double)tiling->split_blocks +
           rates->round * (double)ceil_div(blocks, config->turns) + rates->turn * config->turns +
           (config->splits > 1 ? rates->split + rates->split_cta * config->splits : 0);
}

static double vector_time(const linear_problem *problem, const linear_config *config,
                          const linear_tiling *tiling)
{
    const vector_rates *rates = config->kernel->run == 0 ? &vector_folded : &vector_scaled;
    const gemmrt_linear_desc *desc = problem->desc;
    const gemmrt_scale *scale = &desc->weight_scale;
    const int64_t row_bytes =
        desc->k / 2 + ceil_div(desc->k, scale->block_k) * dtype_bytes(scale->dtype);
    const double pieces = config->tile_rows * config->kernel->pieces;
    const int64_t ctas = ceil_div(tiling->ctas_n, problem->options->compute_units);
    const double work = (double)(ctas * config->turns) * (rates->warp + rates->piece * pieces);
    const int64_t resident = VECTOR_RESIDENT_WARPS / config->turns;
    /* A CTA's place sends for nothing while it works. */
    const double life = rates->latency + work / (double)ctas;
    return rates->start +
           sharp_maximum((double)(desc->n * row_bytes) / rates->memory_bytes, work,
                         (double)ctas / (double)resident * life) +
           rates->cta * (double)ctas +
           pieces * (rates->last_piece + rates->last_cta * config->turns);
}

/* What shared tiles add to their blocks' time. Whole tiles between a share's ends start at any
 * time, so their SMs no longer read the same x together. */
static double sharing_time(const linear_problem *problem, const linear_config *config,
                           const linear_tiling *tiling)
{
    const double cached_bytes = 24 << 20; /* about the half of L2 that an SM reads from */
    const int64_t left_over = tiling->token_tiles * tiling->row_tiles % tiling->ctas_n;
    const double tile_bytes = (double)(problem->blocks * tiling->token_bytes);
    const double stray_bytes = tile_bytes * (double)left_over / (double)tiling->ctas_n;
    const double token_tiles = (double)(tiling->ctas_n + left_over) / (double)tiling->row_tiles;
    const double missed = fmax(1 - cached_bytes / (token_tiles * tile_bytes), 0);
    return sharing.handover + sharing.handover_value * config->kernel->tokens * tiling->row_groups +
           stray_bytes * (sharing.stray_byte / tiling->row_groups + sharing.missed_byte * missed);
}

/* The card's power limit makes an idle SM worth something, so all the tiles' work counts too. */
static double wide_time(const linear_problem *problem, const linear_config *config,
                        const linear_tiling *tiling)
{
    const bool recasts = linear_recasts(config->kernel->form, config->kernel->weights);
    const wide_rates *rates = recasts ? &wide_recast : &wide_folded;
    const gemmrt_linear_desc *desc = problem->desc;
    const int tokens = config->kernel->tokens;
    const double blocks = (double)problem->blocks;
    const bool shares = linear_shares_tiles(config);
    const double waves = (double)tiling->waves;
    const double tiles = (double)(tiling->token_tiles * tiling->row_tiles);
    const double steps = shares ? ceil(tiles * blocks / (double)tiling->ctas_n) : waves * blocks;
    const double values = tokens * tiling->row_groups;
    const double bytes = config->tile_rows * problem->row_bytes + tiling->token_bytes;
    const double block =
        soft_maximum(rates->group * tiling->row_groups + rates->group_token * values, rates->chain,
                     bytes * (double)tiling->ctas_n / rates->l2_bytes, 0);
    const double unit = steps * block + waves * (rates->tile + rates->tile_value * values);
    const double powered = tiles * blocks * (values * rates->power + bytes * rates->byte_power);
    const double recasting = recasts ? (double)desc->k * ((double)desc->m * rates->x_value +
                                                          (double)desc->n * rates->scale_value)
                                     : 0;
    return rates->start + recasting + soft_maximum(unit, powered, 0, 0) +
           (shares ? sharing_time(problem, config, tiling) : 0) +
           rates->last_value * values * (double)tiling->ctas_n;
}

double linear_estimate_microseconds(const linear_problem *problem, const linear_config *config,
                                    const linear_tiling *tiling)
{
    if (config->kernel->form == LINEAR_vector) {
        return vector_time(problem, config, tiling);
    }
    if (config->kernel->form == LINEAR_narrow) {
        return narrow_time(problem, config, tiling);
    }
    if (config->kernel->form == LINEAR_wide) {
        return wide_time(problem, config, tiling);
    }
    if (config->kernel->form == LINEAR_upright) {
        return upright_time(problem, config, tiling);
    }
    const gemmrt_linear_desc *desc = problem->desc;
    const step_rates *rates = rates_of(config->kernel);
    const double waves = (double)tiling->waves;
    const double store = store_time(problem, config, tiling);
    const double weights_end =
        rates->start + memory_time(problem, config, tiling, machine.shared_weights);
    const double steps = steps_time(problem, config, tiling);
    const double steps_end = rates->tokens_start + tokens_time(problem, tiling) + steps +
                             padding_time(problem, config, tiling, steps / waves) +
                             (waves - 1) * (rates->tile + store);
    return sharp_maximum(weights_end, steps_end, 0) +
           machine.cta * tiling->row_groups * config->turns + store +
           (double)desc->m * (double)desc->n * 2 / waves / machine.output_bytes;
}

/* Not fitted: it only has to be of the right order. */
double linear_general_microseconds(const linear_problem *problem)
{
    const double launch = 3;
    const double unit_products = 1e4; /* a microsecond */
    const gemmrt_linear_desc *desc = problem->desc;
    const double products =
        (double)round_up(desc->m, LINEAR_GENERAL_TOKENS) * (double)desc->n * (double)desc->k;
    return launch + products / (unit_products * problem->options->compute_units);
}
