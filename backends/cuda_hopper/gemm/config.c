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

const gemm_store gemm_stores[GEMM_STORE_COUNT] = {{16, 1}, {32, 2}, {64, 2}, {64, 3}, {64, 4}};

enum { TMA_MAX_BOX_ROWS = 256 };

const char *gemm_kernel_objection(const gemm_problem *problem, const gemm_kernel *kernel)
{
    if (kernel->input != problem->input) {
        return "it is for other input dtypes";
    }
    if (kernel->form == HOPPER_FORM_general && problem->copied_bytes > 0) {
        return "it needs no realigned operands";
    }
    if (kernel->form != HOPPER_FORM_general && problem->general_reason[0] != '\0') {
        return problem->general_reason;
    }
    if (kernel->form != HOPPER_FORM_general && hopper_is_fine(kernel->form) != problem->fine) {
        return problem->fine ? "scale blocks along K are not multiples of 128"
                             : "it is for scale blocks along K of less than 128";
    }
    const int64_t block = problem->desc->b_scale.block_mn;
    if (!problem->scales_columns && block < problem->desc->n &&
        block % hopper_weight_group(kernel->form, kernel->width) != 0) {
        return "B's scale changes inside its groups of rows";
    }
    return NULL;
}

int gemm_tma_buffers(const gemm_problem *problem, const gemm_config *config)
{
    const gemm_kernel *kernel = config->kernel;
    if (!problem->tma_stores || config->k_splits > 1 ||
        !hopper_stages_stores(kernel->form, kernel->width)) {
        return 0;
    }
    return (int)min(config->store - gemm_stores, hopper_pieces(kernel->rows, kernel->width));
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
        const bool splits_n = config->share == SHARE_SPLIT_N && kernel->width == 64 &&
                              kernel->input == HOPPER_INPUT_half;
        return (config->share == SHARE_SPLIT_M || splits_n) && config->pair == PAIR_NONE
                   ? NULL
                   : "the general kernel has no multicast, and splits M between its consumers or "
                     "else an unscaled 16-bit tile of 64x128";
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
    if (config->k_splits > tiling->k_steps) {
        return "K does not divide into that many splits";
    }
    const int units = problem->options->compute_units;
    const int64_t most_ctas = units < problem->facts->units ? units : INT32_MAX;
    if (tiling->most_spans * tiling->cluster_size > most_ctas) {
        return "splitting K takes a cluster for each tile, which exceeds the compute-unit budget";
    }
    return NULL;
}

int gemm_step_k(const gemm_problem *problem, const gemm_config *config)
{
    return hopper_is_fine(config->kernel->form) ? HOPPER_BLOCK_BYTES
                                                : problem->block_k * config->blocks_per_stage;
}

int gemm_block_bytes(int rows, bool mn_major)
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
    tiling->a_bytes = gemm_block_bytes(tiling->tile_m, problem->a_mn_major);
    tiling->b_bytes = gemm_block_bytes(tiling->tile_n, problem->b_mn_major);
    tiling->k_steps = max(1, count_parts(desc->k, gemm_step_k(problem, config)));
    tiling->split_steps = count_parts(tiling->k_steps, config->k_splits);
    tiling->spans_m = count_parts(problem->expected_rows, tiling->span_m);
    tiling->spans_n = count_parts(desc->n, tiling->span_n);
    /* With a group for each row, every row may be a run with tiles of its own. */
    const int64_t most_spans_m = desc->flags & GEMMRT_GROUP_OF_ROW
                                     ? desc->m
                                     : count_parts(desc->m, tiling->span_m) * desc->batch;
    if (__builtin_mul_overflow(most_spans_m, tiling->spans_n, &tiling->most_spans) ||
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
