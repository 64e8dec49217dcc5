#include "cuda_hopper/gemm/config.h"

#include "common/integer_math.h"

#define DESCRIBE_KERNEL(input, form, rows, width, consumers)                                       \
    {"gemmrt_" #input "_" #form "_" #rows "x" #width "x" #consumers,                               \
     HOPPER_INPUT_##input,                                                                         \
     HOPPER_FORM_##form,                                                                           \
     rows,                                                                                         \
     width,                                                                                        \
     consumers},
const gemm_kernel gemm_kernels[GEMM_KERNEL_COUNT] = {HOPPER_GEMM_KERNELS(DESCRIBE_KERNEL)};

const gemm_store gemm_stores[GEMM_STORE_COUNT] = {{16, 1}, {32, 2}, {64, 2}, {64, 4}};

enum {
    TMA_MAX_BOX_ROWS = 256,
    DRIVER_SHARED_BYTES = 1024, /* reserved beside each CTA's own */
    CONSUMER_WARPS = 4,
};

const char *gemm_kernel_objection(const gemm_problem *problem, const gemm_kernel *kernel)
{
    if (kernel->input != problem->input) {
        return "it is for other input dtypes";
    }
    if (kernel->form != HOPPER_FORM_general && problem->general_reason[0] != '\0') {
        return problem->general_reason;
    }
    const int64_t block = problem->desc->b_scale.block_mn;
    if (!problem->scales_columns && block < problem->desc->n &&
        block % hopper_weight_group(kernel->form, kernel->width) != 0) {
        return "B's scale changes inside its groups of rows";
    }
    return NULL;
}

bool gemm_stores_by_tma(const gemm_problem *problem, const gemm_config *config)
{
    return problem->tma_stores && config->k_splits == 1 && config->store->buffers > 1 &&
           hopper_stages_stores(config->kernel->form, config->kernel->width);
}

int gemm_most_blocks_per_stage(const gemm_kernel *kernel)
{
    return kernel->input == HOPPER_INPUT_half && kernel->form != HOPPER_FORM_general ? 2 : 1;
}

bool gemm_kernel_shares(const gemm_kernel *kernel, gemm_share share)
{
    return share == SHARE_ALTERNATE ? kernel->consumers == 2
                                    : (share == SHARE_SOLO) == (kernel->consumers == 1);
}

void gemm_tile_extents(const gemm_config *config, int *tile_m, int *tile_n)
{
    const gemm_kernel *kernel = config->kernel;
    const bool swapped = kernel->form == HOPPER_FORM_swapped;
    *tile_m = (swapped ? kernel->width : kernel->rows) *
              (config->share == SHARE_SPLIT_M ? kernel->consumers : 1);
    *tile_n = (swapped ? kernel->rows : kernel->width) *
              (config->share == SHARE_SPLIT_N ? kernel->consumers : 1);
}

static const char *tile_objection(const gemm_problem *problem, const gemm_config *config,
                                  const gemm_tiling *tiling)
{
    const gemm_kernel *kernel = config->kernel;
    if (kernel->form == HOPPER_FORM_general) {
        return config->share == SHARE_SPLIT_M && config->pair == PAIR_NONE
                   ? NULL
                   : "the general kernel splits M between its consumers, and has no multicast";
    }
    if (tiling->tile_m > TMA_MAX_BOX_ROWS || tiling->tile_n > TMA_MAX_BOX_ROWS) {
        return "a tile has at most 256 rows and columns";
    }
    if ((config->share == SHARE_SPLIT_M && problem->a_mn_major &&
         tiling->tile_m / kernel->consumers % 64 != 0) ||
        (config->share == SHARE_SPLIT_N && problem->b_mn_major &&
         tiling->tile_n / kernel->consumers % 64 != 0)) {
        return "a column-major operand is split between consumers in multiples of 64 only";
    }
    return NULL;
}

static const char *split_objection(const gemm_problem *problem, const gemm_config *config,
                                   const gemm_tiling *tiling)
{
    if (problem->options->flags & GEMMRT_PLAN_BATCH_INVARIANT) {
        return "splitting K is not batch invariant";
    }
    if (problem->grouped || config->share == SHARE_ALTERNATE) {
        return "K is not split in a grouped GEMM, nor by alternating consumers";
    }
    if (!hopper_splits_k(config->kernel->rows, config->kernel->width, config->kernel->consumers)) {
        return "its tile is too large for splitting K";
    }
    /* The kernel finds a split's first step in 32-bit arithmetic. */
    if (config->k_splits > tiling->k_steps || tiling->k_steps > INT32_MAX / HOPPER_MAX_CLUSTER) {
        return "K does not divide into that many splits";
    }
    const int units = problem->options->compute_units;
    const int64_t most_ctas = units < problem->facts->units ? units : INT32_MAX;
    if (tiling->most_spans * tiling->cluster_size > most_ctas) {
        return "splitting K takes a cluster for each tile, which exceeds the compute-unit budget";
    }
    return NULL;
}

static int block_bytes(int rows, bool mn_major)
{
    return (int)round_up(rows, mn_major ? HOPPER_MMA_ROWS : 1) * HOPPER_BLOCK_BYTES;
}

/* For counts below 2^31. Planning does a thousand of these, and 32-bit division is much quicker. */
static int64_t count_parts(int64_t total, int part)
{
    return ((uint32_t)total + (uint32_t)part - 1) / (uint32_t)part;
}

const char *gemm_tile(const gemm_problem *problem, const gemm_config *config, gemm_tiling *tiling)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    gemm_tile_extents(config, &tiling->tile_m, &tiling->tile_n);
    const char *objection = tile_objection(problem, config, tiling);
    if (objection != NULL) {
        return objection;
    }
    tiling->span_m = tiling->tile_m * (config->pair == PAIR_M ? 2 : 1);
    tiling->span_n = tiling->tile_n * (config->pair == PAIR_N ? 2 : 1);
    tiling->cluster_size = config->k_splits * (config->pair == PAIR_NONE ? 1 : 2);
    if (tiling->cluster_size > min(HOPPER_MAX_CLUSTER, problem->options->compute_units) ||
        problem->facts->resident_clusters[tiling->cluster_size] == 0) {
        return "its cluster is larger than the device or the compute-unit budget allows";
    }
    tiling->a_bytes = block_bytes(tiling->tile_m, problem->a_mn_major);
    tiling->b_bytes = block_bytes(tiling->tile_n, problem->b_mn_major);
    tiling->k_steps = max(1, count_parts(desc->k, problem->block_k * config->blocks_per_stage));
    tiling->split_steps = count_parts(tiling->k_steps, config->k_splits);
    tiling->spans_m = count_parts(problem->expected_rows, tiling->span_m);
    tiling->spans_n = count_parts(desc->n, tiling->span_n);
    const int64_t most_spans_m =
        problem->grouped ? count_parts(desc->m, tiling->span_m) : tiling->spans_m;
    if (__builtin_mul_overflow(most_spans_m * tiling->spans_n, desc->batch, &tiling->most_spans) ||
        tiling->most_spans > INT32_MAX) {
        return "it would need 2^31 tiles or more";
    }
    const int resident = (int)min(problem->facts->resident_clusters[tiling->cluster_size],
                                  problem->options->compute_units / tiling->cluster_size);
    tiling->expected_spans = tiling->spans_m * tiling->spans_n * desc->batch;
    tiling->waves = count_parts(tiling->expected_spans, resident);
    tiling->clusters =
        config->k_splits > 1 ? tiling->most_spans : min(tiling->most_spans, resident);
    return config->k_splits > 1 ? split_objection(problem, config, tiling) : NULL;
}

int gemm_shared_budget(const hopper_facts *facts, const gemm_config *config)
{
    return config->compact ? (facts->shared_bytes - DRIVER_SHARED_BYTES) / 2 : facts->shared_bytes;
}

static uint32_t take(gemm_shared_layout *layout, int64_t bytes)
{
    const int offset = layout->bytes;
    layout->bytes += (int)round_up(bytes, 16);
    return (uint32_t)offset;
}

static void lay_out_staging(const gemm_config *config, gemm_shared_layout *layout)
{
    const gemm_kernel *kernel = config->kernel;
    if (config->k_splits > 1) {
        const int patches = kernel->rows / HOPPER_MMA_ROWS * kernel->width / HOPPER_PATCH;
        layout->staging_bytes =
            CONSUMER_WARPS * round_up(patches, config->k_splits) * HOPPER_PATCH_BYTES;
    } else {
        layout->staging_bytes =
            max((int64_t)HOPPER_MMA_ROWS * config->store->columns * 2 * config->store->buffers,
                CONSUMER_WARPS * HOPPER_STAGED_PATCHES * HOPPER_PATCH_BYTES);
    }
    layout->staging_offset = take(layout, (int64_t)kernel->consumers * layout->staging_bytes);
}

/* Stages and staging come first: their swizzles need 1024-byte alignment. */
gemm_shared_layout gemm_lay_out_shared(const gemm_problem *problem, const gemm_config *config,
                                       const gemm_tiling *tiling)
{
    const int64_t slot_barrier_bytes = 2 * HOPPER_BARRIER_BYTES;
    gemm_shared_layout layout = {.tile_records = 4};
    layout.stages.slots = (uint32_t)config->stages;
    layout.stages.slot_bytes = (tiling->a_bytes + tiling->b_bytes) * config->blocks_per_stage;
    take(&layout, (int64_t)config->stages * layout.stages.slot_bytes);
    lay_out_staging(config, &layout);
    layout.stages.barrier_offset = take(&layout, config->stages * slot_barrier_bytes);
    layout.sum_barrier_offset =
        take(&layout, (int64_t)config->kernel->consumers * CONSUMER_WARPS * HOPPER_BARRIER_BYTES);

    /* With one step in a tile, the loader can be a tile ahead for each stage, consumer and warp. */
    while (layout.tile_records < layout.stages.slots + 8) {
        layout.tile_records *= 2;
    }
    layout.tile_records_offset =
        take(&layout, (int64_t)layout.tile_records * HOPPER_TILE_RECORD_BYTES);
    if (problem->input != HOPPER_INPUT_half) {
        const int group = hopper_weight_group(config->kernel->form, config->kernel->width);
        layout.stage_scale_bytes = round_up(tiling->tile_m + tiling->tile_n / group, 4) * 4;
        layout.scales_offset = take(&layout, (int64_t)config->stages * layout.stage_scale_bytes);
    }
    return layout;
}

bool gemm_is_compact(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling)
{
    const gemm_config compact = {.compact = true};
    return hopper_ctas_per_unit(config->kernel->consumers) == 2 &&
           gemm_lay_out_shared(problem, config, tiling).bytes <=
               gemm_shared_budget(problem->facts, &compact);
}
