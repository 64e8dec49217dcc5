#include "cuda_hopper/linear/wide.h"

#include "cuda_hopper/linear/shared_layout.h"
#include "kit/problems.h"

enum {
    /* A larger y would push the operands out of L2. */
    MOST_CACHED_Y_BYTES = 24 << 20,
    /* Of a larger x, only the end is still in L2 from the kernel that wrote it, so that goes first.
     */
    MOST_CACHED_X_BYTES = 32 << 20,
};

bool wide_suits(const linear_problem *problem)
{
    const gemmrt_linear_desc *desc = problem->desc;
    /* The recasting has a CTA for each token, which no budget of compute units would allow. */
    const bool can_recast = desc->weight_scale.dtype == GEMMRT_BF16 && !problem->budgeted &&
                            problem->blocks * WIDE_BLOCK_GROUPS <= WIDE_MOST_RECAST_THREADS;
    return !problem->invariant && desc->y.dtype == GEMMRT_BF16 &&
           linear_stores_vectors(problem, 8) && linear_tma_takes(&desc->y) &&
           (desc->weight.dtype != GEMMRT_INT4 || can_recast);
}

static recast_layout lay_out_recasting(const linear_problem *problem, const linear_config *config,
                                       const linear_tiling *tiling)
{
    const int64_t x_pitch = round_up(2 * problem->desc->k, HOPPER_BLOCK_BYTES);
    /* Whole tiles, since TMA reads whatever lies there faster than it makes up zeros. */
    const int64_t x_bytes = tiling->token_tiles * config->kernel->tokens * x_pitch;
    const int64_t strips = tiling->row_tiles * config->tile_rows / LINEAR_STRIP;
    const int64_t scale_bytes = problem->blocks * strips * WIDE_STRIP_SCALE_BYTES;
    return (recast_layout){
        .scales = x_bytes,
        .raw_scales = x_bytes + scale_bytes,
        .lines = x_bytes + 2 * scale_bytes,
        .x_pitch = (uint32_t)x_pitch,
        .strips = (uint32_t)strips,
    };
}

static int64_t handover_bytes(const linear_config *config)
{
    return WIDE_FLAG_BYTES + (int64_t)config->kernel->tokens * config->tile_rows * 4;
}

/* The handovers come after what the recasting writes. */
static uint64_t handovers_offset(const linear_problem *problem, const linear_config *config,
                                 const linear_tiling *tiling)
{
    if (!linear_recasts(config->kernel->form, config->kernel->weights)) {
        return 0;
    }
    const recast_layout layout = lay_out_recasting(problem, config, tiling);
    const uint64_t end = layout.lines + (layout.strips + problem->desc->m) * sizeof(recast_line);
    return round_up((int64_t)end, WIDE_FLAG_BYTES);
}

const char *wide_tile(const linear_problem *problem, const linear_config *config,
                      linear_tiling *tiling)
{
    const linear_kernel *kernel = config->kernel;
    const gemmrt_linear_desc *desc = problem->desc;
    if (config->tile_rows % LINEAR_GROUP_ROWS != 0 || config->turns > 1 ||
        config->splits > WIDE_MOST_SPLITS) {
        return "its rows are a multiple of 64, it has no turns, and at most two CTAs share a tile";
    }
    tiling->row_groups = config->tile_rows / LINEAR_GROUP_ROWS;
    if (tiling->row_groups > linear_most_groups(kernel->form, kernel->run, kernel->tokens)) {
        return "its rows take more warps than the registers allow";
    }
    tiling->token_tiles = ceil_div(desc->m, kernel->tokens);
    tiling->row_tiles = ceil_div(desc->n, config->tile_rows);
    const int64_t tiles = tiling->token_tiles * tiling->row_tiles;
    if (tiles > INT32_MAX) {
        return "it has too many tiles";
    }
    const int64_t units = problem->options->compute_units;
    const bool shares = linear_shares_tiles(config);
    if (shares &&
        (tiles < units || tiles % units == 0 || problem->blocks > INT32_MAX / 2 / units)) {
        return "tiles are shared only to fill a last wave that follows another";
    }
    tiling->waves = ceil_div(tiles, units);
    tiling->ctas_m = 1;
    tiling->ctas_n = shares ? units : ceil_div(tiles, tiling->waves);
    tiling->blocks = tiling->split_blocks = problem->blocks;
    tiling->token_bytes = (int)min(desc->m, kernel->tokens) * 2 * LINEAR_BLOCK;
    tiling->workspace_bytes =
        handovers_offset(problem, config, tiling) + (shares ? units * handover_bytes(config) : 0);
    if (tiling->workspace_bytes > problem->options->workspace_limit) {
        return "it needs more workspace than the limit";
    }
    return linear_lay_out_shared(problem, config, tiling) ? NULL : "it does not fit shared memory";
}

/* The tiles of the last two waves are shared, so that no share is shorter than a tile. */
static wide_sharing plan_sharing(const linear_problem *problem, const linear_config *config,
                                 const linear_tiling *tiling)
{
    const int64_t waves = tiling->waves - 2;
    const int64_t tiles = tiling->token_tiles * tiling->row_tiles - waves * tiling->ctas_n;
    const int64_t blocks = tiles * problem->blocks;
    return (wide_sharing){
        .offset = handovers_offset(problem, config, tiling),
        .pitch = (uint32_t)handover_bytes(config),
        .earlier_waves = (uint32_t)waves,
        .blocks = (uint32_t)(blocks / tiling->ctas_n),
        .longer_shares = (uint32_t)(blocks % tiling->ctas_n),
        .by_tile_blocks = kit_make_divisor(problem->blocks),
    };
}

wide_params wide_make_params(const linear_problem *problem, const linear_config *config,
                             const linear_tiling *tiling)
{
    const bool cached = problem->desc->m * problem->desc->n * 2 <= MOST_CACHED_Y_BYTES;
    return (wide_params){
        .recast = lay_out_recasting(problem, config, tiling),
        .sharing =
            linear_shares_tiles(config) ? plan_sharing(problem, config, tiling) : (wide_sharing){0},
        .y_policy = cached ? HOPPER_EVICT_NORMAL : HOPPER_EVICT_FIRST,
        .backwards = problem->desc->m * problem->desc->k * 2 > MOST_CACHED_X_BYTES,
        .tiles = (uint32_t)(tiling->token_tiles * tiling->row_tiles),
        .token_tiles = (uint32_t)tiling->token_tiles,
        .band_tiles = (uint32_t)(WIDE_BAND * tiling->row_tiles),
        .by_band_tiles = kit_make_divisor(WIDE_BAND * tiling->row_tiles),
    };
}
