#include "cuda_hopper/linear/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kit/problems.h"

enum {
    SWIZZLE_BYTES = 1024,
    ROW_STEP = 8,
    QUANTIZER_TEAMS = LINEAR_QUANTIZER_THREADS / LINEAR_TEAM
};

#define KERNEL_ROW(form, weights, x, run, tokens)                                                  \
    {"linear_" #form "_" #weights "_" #x "_" #run "_" #tokens,                                     \
     LINEAR_##form,                                                                                \
     GEMMRT_##weights,                                                                             \
     GEMMRT_##x,                                                                                   \
     run,                                                                                          \
     tokens},

const linear_kernel linear_kernels[LINEAR_KERNEL_COUNT] = {LINEAR_FP8_KERNELS(KERNEL_ROW)
                                                               LINEAR_WIDENED_KERNELS(KERNEL_ROW)};

bool linear_kernel_suits(const linear_problem *problem, const linear_kernel *kernel)
{
    return kernel->run == problem->run && kernel->weights == problem->desc->weight.dtype &&
           (kernel->form == LINEAR_widened) == problem->widened &&
           (kernel->form == LINEAR_chained || kernel->x == problem->desc->x.dtype) &&
           problem->objection == NULL;
}

/* Of the grids with the fewest waves, the one whose wave reads least. */
static void fold_into_waves(const linear_problem *problem, const linear_config *config,
                            linear_tiling *tiling)
{
    const int64_t units = problem->options->compute_units;
    const int64_t token_bytes =
        config->kernel->form == LINEAR_chained ? LINEAR_BLOCK : 2 * LINEAR_BLOCK;
    /* The fused form looks for its tokens' scales only once. */
    const int64_t fewest = config->kernel->form == LINEAR_fused ? tiling->token_tiles : 1;
    int64_t least_bytes = 0;
    tiling->waves = 0;
    for (int64_t ctas_m = min(tiling->token_tiles, units); ctas_m >= fewest; ctas_m--) {
        const int64_t waves_m = ceil_div(tiling->token_tiles, ctas_m);
        ctas_m = ceil_div(tiling->token_tiles, waves_m);
        const int64_t waves_n = ceil_div(tiling->row_tiles, units / ctas_m);
        const int64_t ctas_n = ceil_div(tiling->row_tiles, waves_n);
        const int64_t waves = waves_m * waves_n;
        const int64_t bytes = ctas_m * config->kernel->tokens * token_bytes +
                              ctas_n * config->tile_rows * problem->row_bytes;
        if (tiling->waves == 0 || waves < tiling->waves ||
            (waves == tiling->waves && bytes < least_bytes)) {
            tiling->ctas_m = ctas_m;
            tiling->ctas_n = ctas_n;
            tiling->waves = waves;
            least_bytes = bytes;
        }
    }
}

bool linear_deal_tiles(const linear_problem *problem, const linear_config *config,
                       linear_tiling *tiling)
{
    tiling->row_groups = (int)ceil_div(config->tile_rows, LINEAR_GROUP_ROWS);
    tiling->ctas_m = tiling->token_tiles = ceil_div(problem->desc->m, config->kernel->tokens);
    tiling->ctas_n = tiling->row_tiles = ceil_div(problem->desc->n, config->tile_rows);
    tiling->waves = 1;
    if (tiling->token_tiles * tiling->row_tiles <=
        min(problem->facts->resident_clusters[config->splits],
            problem->options->compute_units / config->splits)) {
        return true;
    }
    if (config->splits > 1) {
        return false;
    }
    fold_into_waves(problem, config, tiling);
    return tiling->waves > 0;
}

/* The quantiser's grid with the fewest rounds, and then the fewest CTAs. */
static linear_quantizing share_among_ctas(const linear_problem *problem, int tile_tokens)
{
    const int64_t units = problem->options->compute_units;
    const int64_t items = ceil_div(problem->blocks, 2);
    linear_quantizing best = {.rounds = INT64_MAX};
    for (int bits = 0; 1 << bits <= min(tile_tokens, QUANTIZER_TEAMS); bits++) {
        const int64_t ctas_m = ceil_div(problem->desc->m, 1 << bits);
        const int64_t teams = QUANTIZER_TEAMS >> bits;
        const int64_t most_k = problem->x_scales == LINEAR_SCALE_EACH_TOKEN ? 1 : units / ctas_m;
        const int64_t passes = ceil_div(items, teams * max(most_k, 1));
        const linear_quantizing option = {bits, 2 * passes * teams,
                                          passes * ceil_div(ctas_m, units), ctas_m,
                                          ceil_div(items, passes * teams)};
        if (option.rounds < best.rounds ||
            (option.rounds == best.rounds && ctas_m * option.ctas_k < best.ctas_m * best.ctas_k)) {
            best = option;
        }
    }
    return best;
}

static const char *plan_quantizing(const linear_problem *problem, const linear_config *config,
                                   linear_tiling *tiling)
{
    const linear_kernel *kernel = config->kernel;
    linear_quantizing *quantizing = &tiling->quantizing;
    if (kernel->form == LINEAR_chained) {
        *quantizing = share_among_ctas(problem, kernel->tokens);
        tiling->token_bytes = kernel->tokens * (LINEAR_BLOCK + LINEAR_BLOCK / kernel->run * 4);
        tiling->workspace_bytes =
            (uint64_t)(tiling->token_tiles * problem->blocks * tiling->token_bytes);
        if (problem->budgeted && quantizing->ctas_m > problem->options->compute_units) {
            return "its quantiser needs more compute units than the budget";
        }
        if (tiling->workspace_bytes > problem->options->workspace_limit) {
            return "it needs more workspace than the limit";
        }
    } else {
        quantizing->token_bits = ceil_log2(min(problem->desc->m, kernel->tokens));
        tiling->token_bytes = (int)min(problem->desc->m, kernel->tokens) * 2 * LINEAR_BLOCK;
    }
    return NULL;
}

static linear_store choose_store(const linear_problem *problem, const linear_config *config,
                                 const linear_tiling *tiling)
{
    if (config->turns == 1 && config->splits == 1 && problem->desc->y.dtype != GEMMRT_F32 &&
        linear_stores_vectors(problem, 8)) {
        return LINEAR_STORE_STAGED;
    }
    if (!linear_stores_vectors(problem, 4)) {
        return LINEAR_STORE_SINGLES;
    }
    if (problem->desc->y.dtype == GEMMRT_F32) {
        return LINEAR_STORE_FLOAT_QUADS;
    }
    const int tokens = config->kernel->tokens;
    const bool one_pass = min(problem->desc->m, tokens) <= 8 * (int64_t)config->turns;
    return one_pass && tiling->waves == 1 && tokens <= LINEAR_MOST_ROUTED_TOKENS
               ? LINEAR_STORE_ROUTED
               : LINEAR_STORE_QUADS;
}

/* After the ring come the fused form's scales of x, then the sums, then the inbox. With one tile
 * the sums take the place of all that is before them, unless they are routed. */
static bool lay_out_shared(const linear_problem *problem, const linear_config *config,
                           linear_tiling *tiling)
{
    const int64_t tokens = config->kernel->tokens;
    const bool fused = config->kernel->form == LINEAR_fused;
    const int64_t rows = (int64_t)tiling->row_groups * LINEAR_GROUP_ROWS;
    const int64_t weights =
        round_up((int64_t)config->tile_rows * problem->row_bytes, SWIZZLE_BYTES);
    const int64_t streamed =
        config->kernel->form == LINEAR_chained ? tiling->token_bytes : tokens * 2 * LINEAR_BLOCK;
    const int64_t stage = weights + round_up(streamed, SWIZZLE_BYTES);
    const int64_t scales = fused ? tokens * (LINEAR_BLOCK / problem->run) * 4 : 0;
    /* wgmma reads whole groups of rows, even past the last stage. */
    const int64_t overhang = max(rows * problem->row_bytes - stage, 0);
    const int64_t sums = tiling->store == LINEAR_STORE_STAGED
                             ? tokens * rows * 2
                             : config->turns * tokens * (rows + LINEAR_PARKING_PADDING) * 4;
    const int64_t inbox =
        ceil_div(tokens, config->splits) * (config->splits - 1) * config->tile_rows * 4;
    const int64_t room = problem->facts->shared_bytes - LINEAR_RING - inbox;
    const bool sums_apart = tiling->waves > 1 || tiling->store == LINEAR_STORE_ROUTED;
    const int64_t steps = tiling->split_blocks * tiling->waves;
    int64_t stages =
        min((room - overhang - (sums_apart ? sums + SWIZZLE_BYTES : 0)) / (stage + scales),
            LINEAR_MAX_STAGES);
    /* A stage that is refilled keeps its readers, who would otherwise miss a phase of its barrier.
     */
    stages = stages >= steps ? steps : stages - stages % config->turns;
    if (sums > room || stages < min(steps, 2) || (tiling->waves > 1 && stages < config->turns)) {
        return false;
    }
    const int64_t ring_end = LINEAR_RING + stages * stage;
    tiling->stages = (int)stages;
    tiling->stage_bytes = (int)stage;
    tiling->tokens_offset = (int)weights;
    tiling->token_scales_offset =
        (int)(fused ? ring_end : LINEAR_RING + weights + tokens * LINEAR_BLOCK);
    tiling->token_scales_pitch = (int)(fused ? scales : stage);
    const int64_t kept_end = ring_end + max(stages * scales, overhang);
    tiling->sums_offset = (int)(sums_apart ? round_up(kept_end, SWIZZLE_BYTES) : LINEAR_RING);
    tiling->inbox_offset = (int)max(kept_end, tiling->sums_offset + sums);
    /* Over half, so that no two CTAs share an SM while another is idle. */
    tiling->shared_bytes =
        (int)max(tiling->inbox_offset + inbox, problem->facts->shared_bytes / 2 + SWIZZLE_BYTES);
    return true;
}

const char *linear_tile(const linear_problem *problem, const linear_config *config,
                        linear_tiling *tiling)
{
    const linear_kernel *kernel = config->kernel;
    *tiling = (linear_tiling){0};
    if (config->tile_rows % ROW_STEP != 0) {
        return "a tile's rows are a multiple of 8";
    }
    if (config->splits > min(problem->blocks, HOPPER_MAX_CLUSTER)) {
        return "K splits are at most 8, and each has a block of 128";
    }
    if (problem->invariant && config->splits * config->turns > 1) {
        return "turns and K splits are not batch-invariant";
    }
    if (!linear_deal_tiles(problem, config, tiling)) {
        return "its tiles do not all fit the compute units at once";
    }
    if (tiling->row_groups * config->turns >
        linear_most_groups(kernel->form, kernel->run, kernel->tokens)) {
        return "its rows and turns take more warpgroups than the registers allow";
    }
    tiling->store = choose_store(problem, config, tiling);
    tiling->split_blocks = ceil_div(problem->blocks, config->splits);
    const char *objection = plan_quantizing(problem, config, tiling);
    if (objection == NULL && !lay_out_shared(problem, config, tiling)) {
        return "it does not fit shared memory";
    }
    return objection;
}

void linear_format_name(const linear_config *config, char name[LINEAR_NAME_BYTES])
{
    static const char *const forms[] = {
        [LINEAR_fused] = "fused", [LINEAR_chained] = "chained", [LINEAR_widened] = "widened"};
    (void)snprintf(name, LINEAR_NAME_BYTES, "%s-%dx%d-t%d-k%d", forms[config->kernel->form],
                   config->kernel->tokens, config->tile_rows, config->turns, config->splits);
}

/* The number after the first `mark`; 0 if there is none, or it is past any that a name holds. */
static int number_after(const char *name, const char *mark)
{
    const char *found = strstr(name, mark);
    const long number = found != NULL ? strtol(found + strlen(mark), NULL, 10) : 0;
    return number > 0 && number <= (long)LINEAR_MAX_GROUPS * LINEAR_GROUP_ROWS ? (int)number : 0;
}

const char *linear_parse_name(const linear_problem *problem, const char *name,
                              linear_config *config)
{
    *config = (linear_config){NULL, number_after(name, "x"), number_after(name, "-t"),
                              number_after(name, "-k")};
    if (config->tile_rows * config->turns * config->splits == 0) {
        return "a name looks like fused-16x64-t4-k2, with up to 256 rows";
    }
    for (int i = 0; i < LINEAR_KERNEL_COUNT; i++) {
        char own[LINEAR_NAME_BYTES];
        config->kernel = &linear_kernels[i];
        linear_format_name(config, own);
        if (linear_kernel_suits(problem, config->kernel) && strcmp(own, name) == 0) {
            return NULL;
        }
    }
    return problem->objection != NULL ? problem->objection
                                      : "no kernel for these formats has that form and tile";
}
