#include "cuda_hopper/gemm/shared_layout.h"

#include "common/integer_math.h"
#include "cuda_hopper/gemm/scales.h"

enum { CONSUMER_WARPS = 4 };

int gemm_shared_budget(const hopper_facts *facts, const gemm_config *config)
{
    return hopper_shared_room(facts, config->compact ? 2 : 1);
}

static uint32_t take(gemm_shared_layout *layout, int64_t bytes)
{
    const int offset = layout->bytes;
    layout->bytes += (int)round_up(bytes, 16);
    return (uint32_t)offset;
}

static hopper_ring take_slots(gemm_shared_layout *layout, int64_t slots, int slot_bytes)
{
    return (hopper_ring){.slots = (uint32_t)slots,
                         .slot_bytes = slot_bytes,
                         .offset = take(layout, slots * slot_bytes)};
}

static void take_barriers(gemm_shared_layout *layout, hopper_ring *ring)
{
    ring->barrier_offset =
        take(layout, round_up(ring->slots, HOPPER_SLOTS_SET_UP) * 2 * HOPPER_BARRIER_BYTES);
}

static int64_t staging_bytes(const gemm_problem *problem, const gemm_config *config)
{
    const gemm_kernel *kernel = config->kernel;
    if (config->k_splits > 1) {
        const int patches = kernel->rows / HOPPER_MMA_ROWS * kernel->width / HOPPER_PATCH;
        return round_up(patches, config->k_splits) * HOPPER_PATCH_BYTES;
    }
    return max((int64_t)gemm_tma_buffers(problem, config) * HOPPER_PIECE_BYTES,
               problem->plain_stores ? 0 : HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES);
}

/* Enough for the scales to run as far ahead as the stages do. */
static int64_t scale_slots(const gemm_config *config, const gemm_tiling *tiling)
{
    const int64_t slot_stages = hopper_is_fine(config->kernel->form) ? 1 : HOPPER_SCALE_STEPS;
    const int64_t ahead = ceil_div(config->stages, min(tiling->split_steps, slot_stages)) + 1;
    const bool one_tile = tiling->most_spans == tiling->clusters;
    return one_tile ? min(ahead, ceil_div(tiling->split_steps, slot_stages)) : ahead;
}

/* The stages and the staging come first, as their swizzles need 1024-byte alignment. */
gemm_shared_layout gemm_lay_out_shared(const gemm_problem *problem, const gemm_config *config,
                                       const gemm_tiling *tiling)
{
    const int64_t warps = (int64_t)config->kernel->consumers * CONSUMER_WARPS;
    gemm_shared_layout layout = {.tile_records = 4};
    layout.stages = take_slots(&layout, config->stages,
                               (tiling->a_bytes + tiling->b_bytes) * config->blocks_per_stage);
    layout.staging_bytes = (uint32_t)staging_bytes(problem, config);
    layout.staging_offset = take(&layout, warps * layout.staging_bytes);
    layout.named_bytes = layout.bytes;
    if (problem->input != HOPPER_INPUT_half) {
        layout.scales = take_slots(&layout, scale_slots(config, tiling),
                                   gemm_scale_slot_bytes(problem, config, tiling));
    }
    layout.terms = take_slots(&layout, config->share == SHARE_ALTERNATE ? 2 : 1,
                              tiling->tile_n * HOPPER_TERM_BYTES);
    take_barriers(&layout, &layout.stages);
    take_barriers(&layout, &layout.scales);
    take_barriers(&layout, &layout.terms);
    layout.sum_barrier_offset = take(&layout, warps * HOPPER_BARRIER_BYTES);
    if (config->kernel->form == HOPPER_FORM_general) {
        layout.line_ends = take_slots(&layout, config->stages,
                                      (tiling->tile_m + tiling->tile_n) * HOPPER_CHUNK_BYTES);
        take_barriers(&layout, &layout.line_ends);
    }

    /* With one step in a tile, the loader can be a tile ahead for each stage and consumer. */
    while (layout.tile_records < layout.stages.slots + 8) {
        layout.tile_records *= 2;
    }
    layout.tile_records_offset =
        take(&layout, (int64_t)layout.tile_records * HOPPER_TILE_RECORD_BYTES);
    return layout;
}

/* False if there is nothing left to give up. */
static bool shrink(const gemm_problem *problem, gemm_config *config, gemm_tiling *tiling)
{
    if (config->stages > 2) {
        config->stages--;
    } else if (config->k_splits > 1) {
        config->k_splits--;
    } else if (config->store != &gemm_stores[STORE_DIRECT]) {
        config->store--;
    } else {
        return false;
    }
    return gemm_tile(problem, config, tiling) == NULL;
}

gemm_shared_layout gemm_fit_shared(const gemm_problem *problem, gemm_config *config,
                                   gemm_tiling *tiling)
{
    const int capacity = problem->facts->shared_bytes;
    gemm_shared_layout layout = gemm_lay_out_shared(problem, config, tiling);
    while (layout.bytes > capacity && layout.named_bytes < capacity &&
           shrink(problem, config, tiling)) {
        layout = gemm_lay_out_shared(problem, config, tiling);
    }
    return layout;
}

bool gemm_is_compact(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling)
{
    return hopper_ctas_per_unit(config->kernel->consumers) == 2 &&
           gemm_lay_out_shared(problem, config, tiling).bytes <=
               hopper_shared_room(problem->facts, 2);
}
