#include "cuda_hopper/linear/shared_layout.h"

#include "cuda_hopper/kernels/linear/wide_params.h"
#include "kit/problems.h"

enum { SWIZZLE_BYTES = 1024 };

/* A stage that is refilled keeps its readers, who would otherwise miss a phase of its barrier. */
static int64_t count_stages(const linear_tiling *tiling, int turns, int64_t fitting)
{
    const int64_t steps = tiling->split_blocks * tiling->waves;
    const int64_t stages = min(fitting, LINEAR_MAX_STAGES);
    return stages >= steps ? steps : stages - stages % turns;
}

/* After the ring come the fused form's scales of x, the sums, the inbox and the table of
 * scales. With one tile the sums take the place of all that is before them, unless they are routed.
 */
static bool lay_out_swapped(const linear_problem *problem, const linear_config *config,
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
    const int64_t table =
        round_up(tiling->table_entries, 64) * 4; /* its loader fills whole batches */
    const int64_t room = problem->facts->shared_bytes - LINEAR_RING - inbox - table;
    const bool sums_apart = tiling->waves > 1 || tiling->store == LINEAR_STORE_ROUTED;
    const int64_t steps = tiling->split_blocks * tiling->waves;
    const int64_t stages = count_stages(
        tiling, config->turns,
        (room - overhang - (sums_apart ? sums + SWIZZLE_BYTES : 0)) / (stage + scales));
    /* A rescaled turn starts on its next stage before it releases the last. */
    const int64_t fewest = config->kernel->form == LINEAR_rescaled ? 2 * config->turns : 2;
    if (sums > room || stages < min(steps, fewest) ||
        (tiling->waves > 1 && stages < config->turns)) {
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
    tiling->tables_offset = (int)(tiling->inbox_offset + inbox);
    tiling->shared_bytes = (int)(tiling->tables_offset + table);
    return true;
}

/* Puts the sums that turns park at `offset`, and the inbox after them. Returns its end. */
static int64_t place_strip_sums(const linear_config *config, int64_t strips, int64_t offset,
                                linear_tiling *tiling)
{
    const int64_t bytes = (int64_t)config->kernel->tokens * config->tile_rows * 4 / strips;
    const int64_t inbox = offset + strips * (config->turns - 1) * bytes;
    tiling->sums_offset = (int)offset;
    tiling->inbox_offset = (int)inbox;
    return inbox + ceil_div(strips, config->splits) * (config->splits - 1) * bytes;
}

/* After the ring come the tables of terms, and the sums. The results take the ring's place. */
static bool lay_out_upright(const linear_problem *problem, const linear_config *config,
                            linear_tiling *tiling)
{
    const int64_t tokens = config->kernel->tokens;
    const int64_t strips = tokens / LINEAR_STRIP;
    const int64_t weights = (int64_t)config->tile_rows * LINEAR_BLOCK;
    const int64_t stage = weights + round_up(tiling->token_bytes, SWIZZLE_BYTES);
    const int64_t tables = (int64_t)config->tile_rows * 8 +
                           tiling->split_blocks * linear_table_pitch(config->tile_rows);
    const int64_t rest = place_strip_sums(config, strips, LINEAR_RING + tables, tiling);
    const int64_t stages =
        count_stages(tiling, config->turns, (problem->facts->shared_bytes - rest) / stage);
    /* Each turn may have two products in flight. */
    if (stages < min(tiling->split_blocks, 2 * (int64_t)config->turns)) {
        return false;
    }
    const int64_t results = tokens * (config->tile_rows + 8) * 2;
    tiling->stages = (int)stages;
    tiling->stage_bytes = (int)stage;
    tiling->tokens_offset = (int)weights;
    tiling->token_scales_offset = (int)(LINEAR_RING + weights + tokens * LINEAR_BLOCK);
    tiling->token_scales_pitch = (int)stage;
    tiling->tables_offset = (int)(LINEAR_RING + max(stages * stage, results));
    tiling->shared_bytes =
        (int)place_strip_sums(config, strips, tiling->tables_offset + tables, tiling);
    return true;
}

/* After the ring come the sums of every warp, and the inbox. Two turns share each stage. */
static bool lay_out_narrow(const linear_problem *problem, const linear_config *config,
                           linear_tiling *tiling)
{
    const int64_t strips = 2 * (int64_t)tiling->row_groups;
    const int64_t strip_bytes = (int64_t)config->kernel->tokens * LINEAR_STRIP * 4;
    const int64_t weights = strips * LINEAR_STRIP * HOPPER_BLOCK_BYTES;
    const int64_t stage = weights + round_up(tiling->token_bytes, SWIZZLE_BYTES);
    const int64_t sums = strips * config->turns * strip_bytes;
    const int64_t inbox = ceil_div(strips, config->splits) * (config->splits - 1) * strip_bytes;
    const int64_t room = problem->facts->shared_bytes - LINEAR_RING - sums - inbox;
    tiling->stages = (int)count_stages(tiling, config->turns / 2, room / stage);
    tiling->stage_bytes = (int)stage;
    tiling->tokens_offset = (int)weights;
    tiling->sums_offset = (int)(LINEAR_RING + tiling->stages * stage);
    tiling->inbox_offset = (int)(tiling->sums_offset + sums);
    tiling->shared_bytes = (int)(tiling->inbox_offset + inbox);
    return tiling->stages >= min(tiling->split_blocks, 2);
}

/* After the ring come the staged results, and for int4 each stage's scales and the tables. */
static bool lay_out_wide(const linear_problem *problem, const linear_config *config,
                         linear_tiling *tiling)
{
    const bool recasts = linear_recasts(config->kernel->form, config->kernel->weights);
    const int64_t weights = (int64_t)config->tile_rows * problem->row_bytes;
    const int64_t stage = weights + (int64_t)config->kernel->tokens * 2 * LINEAR_BLOCK;
    const int64_t results = (int64_t)config->kernel->tokens * config->tile_rows * 2;
    const int64_t scales = recasts ? config->tile_rows / LINEAR_STRIP * WIDE_STRIP_SCALE_BYTES : 0;
    const int64_t tables = recasts ? WIDE_TABLES * WIDE_TABLE_BYTES : 0;
    const int64_t room = problem->facts->shared_bytes - LINEAR_RING - results - tables;
    tiling->stages = (int)min(room / (stage + scales), WIDE_MAX_STAGES);
    tiling->stage_bytes = (int)stage;
    tiling->tokens_offset = (int)weights;
    tiling->sums_offset = (int)(LINEAR_RING + tiling->stages * stage);
    tiling->token_scales_offset = (int)(tiling->sums_offset + results);
    tiling->token_scales_pitch = (int)scales;
    tiling->tables_offset = (int)(tiling->token_scales_offset + tiling->stages * scales);
    tiling->shared_bytes = (int)(tiling->tables_offset + tables);
    return tiling->stages >= 2;
}

bool linear_lay_out_shared(const linear_problem *problem, const linear_config *config,
                           linear_tiling *tiling)
{
    const linear_form form = config->kernel->form;
    const bool fits = form == LINEAR_narrow    ? lay_out_narrow(problem, config, tiling)
                      : form == LINEAR_wide    ? lay_out_wide(problem, config, tiling)
                      : form == LINEAR_upright ? lay_out_upright(problem, config, tiling)
                                               : lay_out_swapped(problem, config, tiling);
    /* Over half, so that no two CTAs share an SM while another is idle. */
    tiling->shared_bytes =
        (int)max(tiling->shared_bytes, problem->facts->shared_bytes / 2 + SWIZZLE_BYTES);
    return fits;
}
