/* A layer's time is a start, a middle and an end. The middle is a soft maximum of memory's time
 * for the weights and an SM's time for its steps; that in turn of the bytes that it takes from L2,
 * the work of its warpgroups, and the chain of one warpgroup's steps. Times are in microseconds. */
#include "cuda_hopper/linear/cost.h"

#include <math.h>

#include "cuda_hopper/fitted.h"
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
    .memory_bytes = 2.88e+06,
    .unit_memory_bytes = 8.77e+04,
    .l2_bytes = 1.31e+07,
    .unit_l2_bytes = 2.03e+05,
    .shared_weights = 0.152,
    .cta = 0.0481,
    .staged_value = 0.00313,
    .routed = 0.179,
    .summed = 0.411,
    .summed_value = 0.00494,
    .turn_value = 0.00162,
    .split = 0.2,
    .split_value = 0.0055,
    .split_cta = 0.0135,
    .split_sector = 0.0265,
    .output_bytes = 3.76e+06,
    .quantizer_round = 0.713,
    .measured_bytes = 4.18e+04,
    .measuring = 0.278,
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
    double tile;
} step_rates;

FITTED step_rates fused = {
    .start = 1.48,
    .tokens_start = 1.82,
    .group = 0.14,
    .group_token = 0.0022,
    .chain = 0.0696,
    .chain_token = 0.00684,
    .quantizing = 0.00132,
    .quantizing_chain = 0.4,
    .refill = 0.278,
    .tile = 0.443,
};

FITTED step_rates fused_32 = {
    .start = 2.12,
    .tokens_start = 1.51,
    .group = 0.162,
    .group_token = 0.00284,
    .chain = 0.216,
    .chain_token = 0.0223,
    .quantizing = 0.00384,
    .quantizing_chain = 0.267,
    .refill = 0.593,
    .tile = 0.245,
};

FITTED step_rates chained = {
    .start = 2.34,
    .tokens_start = 2.23,
    .group = 0.0346,
    .group_token = 0.00185,
    .chain = 0.209,
    .chain_token = 0.00177,
    .refill = 0.683,
    .tile = 0.23,
};

FITTED step_rates chained_32 = {
    .start = 2.62,
    .tokens_start = 2.01,
    .group = 0.102,
    .group_token = 0.00335,
    .chain = 0.353,
    .chain_token = 0.00501,
    .refill = 1.22,
    .tile = 0.15,
};

FITTED step_rates folded = {
    .start = 1.7,
    .tokens_start = 1.74,
    .group = 0.191,
    .group_token = 0.00145,
    .chain = 0.437,
    .chain_token = 0.00138,
    .refill = 0.567,
    .tile = 0.279,
};

FITTED step_rates widened = {
    .start = 1.88,
    .tokens_start = 1.68,
    .group = 0.162,
    .group_token = 0.00158,
    .chain = 0.4,
    .chain_token = 0.00258,
    .refill = 0.282,
    .tile = 0.105,
};

FITTED step_rates widened_32 = {
    .start = 1.79,
    .tokens_start = 1.8,
    .group = 0.175,
    .group_token = 0.00243,
    .chain = 0.48,
    .chain_token = 0.00297,
    .refill = 0.912,
    .tile = 0.0694,
};

static const step_rates *rates_of(const linear_kernel *kernel)
{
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
                          const linear_tiling *tiling)
{
    const double row_bytes = (double)problem->blocks * problem->row_bytes;
    const double sharing = (double)tiling->ctas_m;
    const double unit_bytes =
        (double)(tiling->split_blocks * tiling->waves) * config->tile_rows * problem->row_bytes;
    return sharp_maximum((double)problem->desc->n * row_bytes *
                             (1 + machine.shared_weights * (sharing - 1)) / machine.memory_bytes,
                         unit_bytes / sharing / machine.unit_memory_bytes, 0);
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
    return soft_maximum(loading, (double)steps * work,
                        (double)ceil_div(steps, config->turns) * chain,
                        laps * (chain + rates->refill));
}

static double tokens_time(const linear_problem *problem, const linear_config *config,
                          const linear_tiling *tiling)
{
    const linear_quantizing *quantizing = &tiling->quantizing;
    double time = rates_of(config->kernel)->tokens_start +
                  machine.quantizer_round * (double)quantizing->rounds;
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

double linear_estimate_microseconds(const linear_problem *problem, const linear_config *config,
                                    const linear_tiling *tiling)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const step_rates *rates = rates_of(config->kernel);
    const double waves = (double)tiling->waves;
    const double store = store_time(problem, config, tiling);
    const double weights_end = rates->start + memory_time(problem, config, tiling);
    const double steps_end = tokens_time(problem, config, tiling) +
                             steps_time(problem, config, tiling) +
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
