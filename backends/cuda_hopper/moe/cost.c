#include "cuda_hopper/moe/cost.h"

#include <math.h>

#include "cuda_hopper/fitted.h"
#include "kit/problems.h"

/* Times are in microseconds, and rates in bytes or multiply-adds for each. */
typedef struct layer_costs {
    double launches;
    double memory_rate;
    double row_rate;      /* of the tokens' and the results' rows */
    double wide_stream;   /* how much longer weights take without 256-byte promotion */
    double twin_stream;   /* and with two CTAs on an SM */
    double shared_stream; /* and when several tiles want them, but not at the same moment */
    double unit_load_rate;
    double tile_end;
    double tile_pair_end;
    double split_end;
    double split_sum; /* for each split */
    double tail;      /* in items, as the last ones leave SMs idle */
    double overlap;   /* the power by which memory's and the SMs' times are joined */
    double vector_launches;
    double vector_rate;
    double nibble_rate; /* of 4-bit vectors */
    double general_rate;
} layer_costs;

FITTED layer_costs layer = {
    .launches = 12.9,
    .memory_rate = 3.38e+06,
    .row_rate = 2.72e+06,
    .wide_stream = 0.0389,
    .twin_stream = 0.0733,
    .shared_stream = 0.0364,
    .unit_load_rate = 9.17e+04,
    .tile_end = 0.207,
    .tile_pair_end = 0.0223,
    .split_end = 1.97,
    .split_sum = 0.199,
    .tail = 0.319,
    .overlap = 2.08,
    .vector_launches = 9.71,
    .vector_rate = 3.38e+06,
    .nibble_rate = 2.6e+06,
    .general_rate = 2e+03,
};

/* An SM's time for one step of a tile. */
typedef struct step_costs {
    double narrow;
    double narrow_pair;
    double wide;
    double wide_pair;
    double twin_gain; /* of two CTAs over one */
} step_costs;

FITTED step_costs half_step = {
    .narrow = 0.2,
    .narrow_pair = 0.002,
    .wide = 0.116,
    .wide_pair = 0.00364,
    .twin_gain = 0.142,
};

FITTED step_costs blocks_step = {
    .narrow = 0.3,
    .narrow_pair = 0.002,
    .wide = 0.0382,
    .wide_pair = 0.00449,
    .twin_gain = 0.13,
};

FITTED step_costs groups_step = {
    .narrow = 0.477,
    .narrow_pair = 0.0186,
    .wide = 0.416,
    .wide_pair = 0.0177,
    .twin_gain = 0.395,
};

FITTED step_costs widened_step = {
    .narrow = 0.751,
    .narrow_pair = 0.00972,
    .wide = 0.999,
    .wide_pair = 0.00769,
    .twin_gain = 0.251,
};

FITTED step_costs folded_step = {
    .wide = 1.01,
    .wide_pair = 0.0051,
};

typedef struct strip_costs {
    double launches;
    double memory_rate;
    double shared_stream; /* the share of an expert's weights that a further tile misses in L2 */
    double block;         /* an SM's time for 128 of K of a strip */
    double warp_end;      /* and for each warp that has a part in the strip */
    double overlap;
} strip_costs;

FITTED strip_costs strip = {
    .launches = 12.7,
    .memory_rate = 2.83e+06,
    .shared_stream = 0.897,
    .block = 0.0155,
    .warp_end = 0.0242,
    .overlap = 11.2,
};

/* The share of all pairs that goes to one expert. */
static double expert_share(const gemmrt_moe_desc *desc)
{
    return 1.0 / (double)max(desc->mapped_experts, desc->experts);
}

static double expected_pairs(const moe_problem *problem)
{
    return (double)(problem->pairs * problem->desc->experts) * expert_share(problem->desc);
}

/* A token chooses an expert at most once. */
static double expected_experts(const gemmrt_moe_desc *desc)
{
    const double chance = fmin((double)desc->top_k * expert_share(desc), 1.0);
    return (double)desc->experts * (1.0 - pow(1.0 - chance, (double)desc->tokens));
}

static double expected_tiles(const moe_problem *problem, const moe_config *config)
{
    /* An expert's pairs are near enough normal, and it has a further tile for each multiple of the
     * width that they pass. Far from the mean, that is certain or impossible. */
    const gemmrt_moe_desc *desc = problem->desc;
    const double mean = expected_pairs(problem) / (double)desc->experts;
    const double spread = sqrt(mean);
    const int certain = (int)(fmax(mean - 4.0 * spread, 0.0) / config->width);
    double further = certain;
    for (int pairs = (certain + 1) * config->width; pairs < mean + 4.0 * spread;
         pairs += config->width) {
        further += 0.5 * erfc((pairs + 0.5 - mean) / (spread * sqrt(2.0)));
    }
    return expected_experts(desc) + (double)desc->experts * further;
}

static const step_costs *step_costs_of(const moe_side *side, const moe_config *config)
{
    static const step_costs *const costs[] = {[MOE_FAMILY_half] = &half_step,
                                              [MOE_FAMILY_blocks] = &blocks_step,
                                              [MOE_FAMILY_groups] = &groups_step,
                                              [MOE_FAMILY_widened] = &widened_step,
                                              [MOE_FAMILY_folded] = &folded_step};
    return costs[config->width > MOE_NARROW ? side->wide_family : side->family];
}

static double weight_bytes(const moe_side *side)
{
    return (side->gated ? 2.0 : 1.0) * (double)(side->outputs * side->k) *
           (double)dtype_bits(side->weights->dtype) / 8.0;
}

/* The longer of two times, and more as they come close. */
static double overlapped(double a, double b, double power)
{
    const double longer = fmax(a, b);
    return longer * pow(1.0 + pow(fmin(a, b) / longer, power), 1.0 / power);
}

static double item_time(const moe_side *side, const moe_config *config, double pairs, double splits)
{
    const step_costs *step = step_costs_of(side, config);
    const double multiplying = config->width == MOE_NARROW
                                   ? step->narrow + step->narrow_pair * pairs
                                   : step->wide + step->wide_pair * pairs;
    const double loading =
        (2.0 * MOE_PART_ROWS * (double)side->line_bytes + pairs * HOPPER_BLOCK_BYTES) /
        layer.unit_load_rate;
    return (double)side->steps / splits * fmax(multiplying, loading) + layer.tile_end +
           layer.tile_pair_end * pairs + (splits > 1.0 ? layer.split_end : 0.0);
}

static double tiles_time(const moe_problem *problem, const moe_side *side, const moe_config *config)
{
    const double experts = expected_experts(problem->desc);
    const double tiles = expected_tiles(problem, config);
    const double splits = side->gated ? config->splits : 1;
    const double waves = tiles * (double)side->columns * splits / problem->options->compute_units;
    const double gain = config->unit_ctas > 1 ? step_costs_of(side, config)->twin_gain : 0.0;
    const double busy =
        item_time(side, config, expected_pairs(problem) / tiles, splits) *
        (waves > 1.0 ? (fmax(waves, config->unit_ctas) + layer.tail) / (1.0 + gain) : 1.0);
    const double slowdown = (config->unit_ctas > 1        ? layer.twin_stream
                             : config->width > MOE_NARROW ? layer.wide_stream
                                                          : 0.0) +
                            layer.shared_stream * (1.0 - experts / tiles);
    const double streaming = experts * weight_bytes(side) / layer.memory_rate * (1.0 + slowdown);
    return overlapped(busy, streaming, layer.overlap) + layer.split_sum * (splits - 1.0);
}

static double strips_time(const moe_problem *problem, const moe_side *side,
                          const moe_config *config)
{
    const int units = problem->options->compute_units;
    const int warps = moe_strip_warps(side);
    const double rows = (side->gated ? 2.0 : 1.0) * (double)side->outputs;
    const double tiles = expected_tiles(problem, config);
    const double experts = expected_experts(problem->desc);
    const double each = strip.block * (double)side->steps + strip.warp_end * warps;
    /* A plan that must leave SMs free has only one CTA on each of the others. */
    const double ctas_share = units < problem->facts->units ? (double)warps / MOE_STRIP_WARPS : 1.0;
    const double busy = tiles * rows / MOE_STRIP_ROWS * each / (units * ctas_share);
    const double scale_bytes =
        rows * (double)(ceil_div(side->k, side->scale->block_k) * dtype_bytes(side->scale->dtype));
    const double streaming = (experts + strip.shared_stream * (tiles - experts)) *
                             (weight_bytes(side) + scale_bytes) / strip.memory_rate;
    return overlapped(busy, streaming, strip.overlap);
}

static double vectors_time(const moe_problem *problem, const moe_side *side)
{
    const double rate = fmin(is_4bit(side->weights->dtype) ? layer.nibble_rate : layer.vector_rate,
                             layer.unit_load_rate * problem->options->compute_units);
    return expected_pairs(problem) * weight_bytes(side) / rate;
}

double moe_microseconds(const moe_problem *problem, const moe_config *config)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_side *gated = &problem->sides[MOE_GATED];
    const moe_side *down = &problem->sides[MOE_DOWN];
    if (config->method == MOE_VECTORS) {
        return layer.vector_launches + vectors_time(problem, gated) + vectors_time(problem, down);
    }
    /* Each result is written and read; x is read, copied and read, and y is written. */
    const double rows = 2.0 * expected_pairs(problem) + 3.0 * (double)desc->tokens;
    const double around =
        (config->method == MOE_STRIPS ? strip.launches : layer.launches) +
        rows * (double)(desc->hidden * dtype_bytes(desc->y.dtype)) / layer.row_rate;
    if (config->method == MOE_STRIPS) {
        return around + strips_time(problem, gated, config) + strips_time(problem, down, config);
    }
    if (config->method == MOE_GENERAL) {
        const double products =
            3.0 * (double)(desc->hidden * desc->intermediate) * MOE_GENERAL_WIDTH;
        return around + expected_tiles(problem, config) * products /
                            (layer.general_rate * problem->options->compute_units);
    }
    return around + tiles_time(problem, gated, config) + tiles_time(problem, down, config);
}
