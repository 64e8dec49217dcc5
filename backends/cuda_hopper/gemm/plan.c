#include "cuda_hopper/gemm/plan.h"

#include <string.h>

#include "common/integer_math.h"
#include "cuda_hopper/gemm/candidates.h"
#include "cuda_hopper/gemm/handover.h"
#include "cuda_hopper/gemm/name.h"
#include "cuda_hopper/gemm/scales.h"
#include "cuda_hopper/gemm/shared_layout.h"
#include "cuda_hopper/operands.h"

/* A little under the 50 MiB of the smallest Hopper cache. */
#define L2_BYTES 50e6

static hopper_strided make_strided(const gemm_problem *problem, const gemmrt_matrix *matrix,
                                   int vector_bytes)
{
    hopper_strided strided = hopper_describe_matrix(matrix);
    strided.vectorised = vector_bytes > 0 && gemm_rows_aligned(problem, matrix, vector_bytes);
    return strided;
}

static hopper_map_recipe make_map(const gemm_problem *problem, const gemmrt_matrix *matrix,
                                  int64_t rows, int64_t cols)
{
    const bool by_column = matrix->stride_col != 1;
    const int64_t size = matrix->dtype == GEMMRT_F8_E4M3FN ? 1 : 2;
    const int64_t line_bytes = (by_column ? matrix->stride_col : matrix->stride_row) * size;
    const bool batched = matrix->stride_batch != 0;
    return (hopper_map_recipe){
        .rank = 3,
        .type = size == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
        .swizzle = CU_TENSOR_MAP_SWIZZLE_128B,
        .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        .extents = {by_column ? rows : cols, by_column ? cols : rows,
                    batched ? problem->desc->batch : 1},
        .stride_bytes = {line_bytes, batched ? matrix->stride_batch * size : line_bytes},
        .box = {HOPPER_BLOCK_BYTES / size, 1, 1},
    };
}

/* The boxes of one of the HOPPER_OPERANDS have `rows`, which may be fewer than its tile has. */
static void plan_operand(const gemm_problem *problem, const gemm_config *config,
                         const gemm_tiling *tiling, int which, int rows, gemm_plan *plan)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const bool is_b = which == HOPPER_B;
    const gemmrt_matrix *matrix = is_b ? &desc->b : &desc->a;
    const bool mn_major = gemm_stages_mn_major(problem, matrix);
    const bool multicast = config->pair == (is_b ? PAIR_M : PAIR_N);
    const uint32_t lines = (mn_major ? problem->block_k : rows) / (multicast ? 2 : 1);
    plan->params.operands[which] = (hopper_tma_operand){
        /* A weight that is read once should not push the activations out of L2. */
        .cache_policy = is_b && tiling->spans_m == 1 ? HOPPER_EVICT_FIRST : HOPPER_EVICT_NORMAL,
        .half_lines = multicast ? lines : 0,
        .stage_bytes = gemm_block_bytes(rows, mn_major) * config->blocks_per_stage,
        .block_offset = is_b ? tiling->a_bytes : 0,
        .mn_major = mn_major,
        .batched = matrix->stride_batch != 0,
        .tile_rows = rows,
        .waits = true,
        .handover_step = is_b ? UINT32_MAX : 0,
    };
    if (config->kernel->form != HOPPER_FORM_general) {
        plan->operand_maps[which] = make_map(problem, matrix, is_b ? desc->n : desc->m, desc->k);
        plan->operand_maps[which].box[1] = lines;
    }
}

/* A compact CTA starts beside the previous launch's, and asks for its first weights while it waits.
 * The next one is held back until this one has little left to load, so that its early requests fill
 * the gap between the two kernels instead of competing with this one's. */
static void plan_early_weights(const gemm_problem *problem, const gemm_config *config,
                               const gemm_tiling *tiling, hopper_tma_operand *operands)
{
    enum { STEPS_AFTER_HANDOVER = 3, MOST_SHARING_SPANS = 2 };
    hopper_tma_operand *weights = &operands[HOPPER_B];
    if (config->compact && tiling->most_spans > tiling->clusters) {
        return;
    }
    weights->waits = !(problem->options->flags & GEMMRT_PLAN_CONSTANT_WEIGHTS);
    weights->prefetches =
        config->compact && weights->waits && tiling->spans_m <= MOST_SHARING_SPANS;
    if (config->compact && tiling->split_steps > config->stages) {
        const int64_t left =
            weights->waits ? STEPS_AFTER_HANDOVER : ceil_div(2 * (int64_t)config->stages, 3);
        operands[HOPPER_A].handover_step = operands[HOPPER_SHORT_A].handover_step =
            (uint32_t)max(tiling->split_steps - left, 0);
    }
}

/* Memory streams long rows faster in requests of two lines, if there are tiles enough to repay the
 * slower start. */
static void widen_weight_requests(const gemm_problem *problem, const gemm_tiling *tiling,
                                  hopper_map_recipe *map)
{
    enum { REQUEST_BYTES = 256, LEAST_STEPS = 16 };
    if (!problem->b_mn_major && map->stride_bytes[0] % REQUEST_BYTES == 0 && tiling->spans_m == 1 &&
        tiling->waves > 1 && tiling->k_steps >= LEAST_STEPS) {
        map->promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    }
}

static hopper_gathered make_gathered(const gemm_problem *problem, const gemmrt_matrix *matrix,
                                     int64_t rows)
{
    const gemm_gathering gathering = gemm_gathering_of(problem, matrix);
    const int64_t band = matrix->packing == GEMMRT_SHUFFLED ? 16 : 1;
    const int64_t last = (problem->desc->batch - 1) * matrix->stride_batch +
                         (round_up(rows, band) - band) * matrix->stride_row +
                         (round_up(problem->desc->k, band) * band - 1) * matrix->stride_col;
    return (hopper_gathered){.matrix = make_strided(problem, matrix, 0),
                             .bytes = (last + 1) * problem->element_bytes,
                             .copied = gathering != GATHER_ELEMENTS,
                             .skewed = gathering == GATHER_SKEWED};
}

static void plan_gather(const gemm_problem *problem, hopper_gemm_params *params)
{
    params->gathered_a = make_gathered(problem, &problem->desc->a, problem->desc->m);
    params->gathered_b = make_gathered(problem, &problem->desc->b, problem->desc->n);
    /* Whole chunks may run on past a step, so a chunk's worth of K must follow it. */
    const int64_t spare = HOPPER_CHUNK_BYTES / problem->element_bytes;
    params->whole_steps = (uint32_t)(max(problem->desc->k - spare, 0) / problem->block_k);
}

static void plan_loads(const gemm_problem *problem, const gemm_config *config,
                       const gemm_tiling *tiling, gemm_plan *plan)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    hopper_gemm_params *params = &plan->params;
    plan_operand(problem, config, tiling, HOPPER_B, tiling->tile_n, plan);
    plan_operand(problem, config, tiling, HOPPER_A, tiling->tile_m, plan);
    if (config->kernel->form == HOPPER_FORM_general) {
        plan_gather(problem, params);
        return;
    }
    const int ragged_rows = (int)(desc->m % tiling->tile_m);
    if (!problem->grouped && !problem->a_mn_major && ragged_rows != 0) {
        /* The halves of a multicast box each start on a whole swizzle pattern, which is 8 rows. */
        plan_operand(problem, config, tiling, HOPPER_SHORT_A,
                     (int)round_up(ragged_rows, config->pair == PAIR_N ? 16 : 1), plan);
        params->first_short_row = params->m - ragged_rows;
    }
    widen_weight_requests(problem, tiling, &plan->operand_maps[HOPPER_B]);
    plan_early_weights(problem, config, tiling, params->operands);
    const gemm_handover handover = gemm_choose_handover(problem, config, tiling);
    if (handover != HANDOVER_EARLY) {
        params->operands[HOPPER_A].handover_step = UINT32_MAX;
        params->operands[HOPPER_SHORT_A].handover_step = UINT32_MAX;
        params->epilogue.hands_over = handover == HANDOVER_LATE;
    }
}

/* A loader sends between its first wait for a stage of the next tile and that tile's last step. */
static void pace_loader(const gemm_problem *problem, const gemm_config *config,
                        const gemm_tiling *tiling, hopper_epilogue *epilogue)
{
    const gemm_kernel *kernel = config->kernel;
    const int64_t pieces = hopper_pieces(kernel->rows, kernel->width);
    const int64_t all = pieces * kernel->consumers;
    const int64_t steps = tiling->k_steps - config->stages - 1;
    if (steps >= all && epilogue->tma_buffers == pieces && config->share != SHARE_ALTERNATE &&
        problem->desc->c.dtype == GEMMRT_DTYPE_NONE && problem->desc->n % 8 == 0) {
        epilogue->burst = 1;
        epilogue->pace = (uint32_t)(steps / all);
    }
}

/* A warp that holds a tile sends it over the next one's blocks, in bursts within its buffers. */
static void pace_consumers(const gemm_config *config, const gemm_tiling *tiling,
                           hopper_epilogue *epilogue)
{
    const int64_t blocks = tiling->k_steps * config->blocks_per_stage;
    const int64_t pieces = hopper_pieces(config->kernel->rows, config->kernel->width);
    const int64_t buffers = epilogue->tma_buffers;
    for (int64_t burst = 1; burst <= buffers && epilogue->pace == 0; burst++) {
        const int64_t bursts =
            pieces / buffers * ceil_div(buffers, burst) + ceil_div(pieces % buffers, burst);
        epilogue->burst = (uint32_t)burst;
        epilogue->pace = (uint32_t)(blocks / bursts);
    }
}

static void plan_stores(const gemm_problem *problem, const gemm_config *config,
                        const gemm_tiling *tiling, gemm_plan *plan)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    hopper_epilogue *epilogue = &plan->params.epilogue;
    epilogue->d = make_strided(problem, &desc->d, 8);
    epilogue->c = make_strided(problem, &desc->c, desc->c.dtype == GEMMRT_F32 ? 0 : 4);
    epilogue->bias = make_strided(problem, &desc->bias, 0);
    if (problem->scales_columns) {
        epilogue->column_scale = hopper_describe_scale(&desc->b_scale);
    }
    /* A result that L2 cannot keep for the next kernel should not push the operands out either. */
    const double d_elements =
        (double)problem->expected_rows * (double)desc->n * (double)desc->batch;
    epilogue->cache_policy = 2 * d_elements > L2_BYTES ? HOPPER_EVICT_FIRST : HOPPER_EVICT_NORMAL;
    epilogue->batched = desc->d.stride_batch != 0;
    epilogue->tma_buffers = gemm_tma_buffers(problem, config);
    const bool one_tile = tiling->most_spans == tiling->clusters;
    if (epilogue->tma_buffers == 0) {
        epilogue->prepared = one_tile && tiling->most_spans <= plan->params.first_band.spans;
        return;
    }
    if (hopper_holds_tile(config->kernel->input, config->kernel->consumers)) {
        pace_consumers(config, tiling, epilogue);
    } else {
        pace_loader(problem, config, tiling, epilogue);
    }
    plan->d_map = make_map(problem, &desc->d, desc->m, desc->n);
    plan->d_map.promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
    plan->d_map.box[1] = HOPPER_PATCH;
    if (config->kernel->width % HOPPER_PIECE_COLUMNS != 0) {
        plan->d_rest_map = plan->d_map;
        plan->d_rest_map.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
        plan->d_rest_map.box[0] = config->kernel->width % HOPPER_PIECE_COLUMNS;
    }
}

static hopper_schedule make_schedule(const gemm_problem *problem, const gemm_config *config,
                                     const gemm_tiling *tiling)
{
    const int64_t across = config->band_along_m ? tiling->spans_m : tiling->spans_n;
    const int64_t along = config->band_along_m ? tiling->spans_n : tiling->spans_m;
    const int64_t width = min(config->band_width, across);
    return (hopper_schedule){
        .batch = (uint32_t)problem->desc->batch,
        .spans = (uint32_t)tiling->most_spans,
        .span_m = tiling->span_m,
        .span_n = tiling->span_n,
        .by_span_m = kit_make_divisor(tiling->span_m),
        .spans_m = (uint32_t)tiling->spans_m,
        .spans_n = (uint32_t)tiling->spans_n,
        .band_along_m = config->band_along_m,
        .band_width = config->band_width,
        .clusters = (uint32_t)tiling->clusters,
        .by_product_spans = kit_make_divisor(across * along),
        .by_band_spans = kit_make_divisor(width * along),
        .by_last_band_width = kit_make_divisor((across - 1) % width + 1),
    };
}

/* A span lies at span - line * width across the band, and at `line` along it. */
static hopper_first_band make_first_band(const gemm_problem *problem, const gemm_config *config,
                                         const gemm_tiling *tiling)
{
    const bool along_m = config->band_along_m;
    const uint32_t width =
        (uint32_t)min(config->band_width, along_m ? tiling->spans_m : tiling->spans_n);
    const uint32_t span_m = tiling->span_m;
    const uint32_t span_n = tiling->span_n;
    return (hopper_first_band){
        .spans =
            problem->grouped ? 0 : width * (uint32_t)(along_m ? tiling->spans_n : tiling->spans_m),
        .by_width = kit_make_divisor(width),
        .m = {along_m ? span_m : 0, along_m ? -width * span_m : span_m, span_m - tiling->tile_m},
        .n = {along_m ? 0 : span_n, along_m ? span_n : -width * span_n, span_n - tiling->tile_n},
    };
}

static hopper_ring with_divisor(hopper_ring ring)
{
    ring.by_slots = kit_make_divisor(max(ring.slots, 1));
    return ring;
}

static hopper_gemm_params make_params(const gemm_problem *problem, const gemm_config *config,
                                      const gemm_tiling *tiling, const gemm_shared_layout *layout)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const uint32_t paired = config->pair != PAIR_NONE;
    const uint32_t reading_warps =
        4 * (config->share == SHARE_ALTERNATE ? 1 : config->kernel->consumers);
    return (hopper_gemm_params){
        .m = (uint32_t)desc->m,
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .k_step = gemm_step_k(problem, config),
        .scale_k = problem->block_k,
        .k_splits = config->k_splits,
        .by_k_splits = kit_make_divisor(config->k_splits),
        .blocks_per_stage = config->blocks_per_stage,
        .block_bytes = tiling->a_bytes + tiling->b_bytes,
        .consumer_m =
            config->share == SHARE_SPLIT_M ? tiling->tile_m / config->kernel->consumers : 0,
        .consumer_n =
            config->share == SHARE_SPLIT_N ? tiling->tile_n / config->kernel->consumers : 0,
        .alternate = config->share == SHARE_ALTERNATE,
        .bf16 = desc->a.dtype == GEMMRT_BF16,
        .stages = with_divisor(layout->stages),
        .scales = with_divisor(layout->scales),
        .terms = with_divisor(layout->terms),
        .line_ends = layout->line_ends,
        .reading_warps = reading_warps,
        .stage_readers = reading_warps << paired,
        .all_slots = (layout->sum_barrier_offset - layout->stages.barrier_offset) /
                     (2 * HOPPER_BARRIER_BYTES),
        .paired = paired,
        .clustered = tiling->cluster_size > 1,
        .by_cluster_size = kit_make_divisor(tiling->cluster_size),
        .least_steps = (uint32_t)(tiling->k_steps / config->k_splits),
        .longer_splits = (uint32_t)(tiling->k_steps % config->k_splits),
        .first_band = make_first_band(problem, config, tiling),
        .grouped = problem->grouped,
        .first_short_row = UINT32_MAX,
        .tile_records_offset = layout->tile_records_offset,
        .tile_records_mask = layout->tile_records - 1,
        .schedule = make_schedule(problem, config, tiling),
        .epilogue = {.staging_offset = layout->staging_offset,
                     .staging_bytes = layout->staging_bytes,
                     .sum_barrier_offset = layout->sum_barrier_offset},
    };
}

static gemmrt_status refuse(const char *name, const char *objection)
{
    return kit_host->fail(GEMMRT_UNSUPPORTED, "kernel %s cannot run this problem: %s", name,
                          objection);
}

static void plan_listing(const kit_query *query, const gemm_problem *problem, gemm_plan *plan)
{
    /* Any grid gives the same list. Up to 8 warps are quicker in one CTA. */
    enum { ROWS_PER_WARP = 128, LEAST_SHARED_WARPS = 8 };
    const gemmrt_gemm_desc *desc = problem->desc;
    if (!(desc->flags & GEMMRT_GROUP_OF_ROW)) {
        return;
    }
    const int64_t warps = ceil_div(max(desc->m, 1), ROWS_PER_WARP);
    /* A budget may stand for a green context, which need not have room for a cluster. */
    const bool has_budget = problem->options->compute_units < problem->facts->units;
    int64_t ctas = has_budget ? 1 : min(ceil_div(warps, LEAST_SHARED_WARPS), HOPPER_MAX_CLUSTER);
    while (ctas > 1 && problem->facts->resident_clusters[ctas] == 0) {
        ctas--;
    }
    plan->listing =
        (kit_row_runs_params){.rows = (uint32_t)desc->m, .groups = (uint32_t)desc->batch};
    plan->listing_grid = (hopper_grid){
        .function = ((const gemm_functions *)query->kernels)->row_runs,
        .ctas = (unsigned)ctas,
        .threads = (unsigned)min(32 * ceil_div(warps, ctas), HOPPER_LISTING_THREADS),
        .cluster_size = (unsigned)ctas,
    };
}

static gemmrt_status plan_product(const kit_query *query, const gemm_problem *problem,
                                  const char *name, gemm_plan *plan)
{
    const gemm_functions *functions = query->kernels;
    gemm_config config = {0};
    gemm_tiling tiling;
    const char *objection = gemm_parse_name(problem, name, &config);
    objection = objection != NULL ? objection : gemm_kernel_objection(problem, config.kernel);
    objection = objection != NULL ? objection : gemm_tile(problem, &config, &tiling);
    if (objection != NULL) {
        return refuse(name, objection);
    }
    gemm_config fitted = config;
    const gemm_tiling named_tiling = tiling;
    const gemm_shared_layout layout = gemm_fit_shared(problem, &fitted, &tiling);
    if (layout.bytes > problem->facts->shared_bytes) {
        const uint32_t stage_total = layout.stages.slots * layout.stages.slot_bytes;
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "kernel %s needs %d bytes of shared memory (%u stages of %u, and %u "
                              "for the epilogue, scales and barriers); the device has %d",
                              name, layout.bytes, layout.stages.slots, layout.stages.slot_bytes,
                              layout.bytes - stage_total, problem->facts->shared_bytes);
    }
    config.compact = fitted.compact = gemm_is_compact(problem, &fitted, &tiling);
    *plan = (gemm_plan){
        .grid = {.function = functions->products[config.kernel - gemm_kernels],
                 .ctas = (unsigned)(tiling.clusters * tiling.cluster_size),
                 .threads = hopper_threads(config.kernel->form, config.kernel->consumers),
                 .cluster_size = tiling.cluster_size,
                 .shared_bytes = layout.bytes,
                 .always_overlaps = (problem->options->flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0},
        .params = make_params(problem, &fitted, &tiling, &layout),
    };
    plan_loads(problem, &fitted, &tiling, plan);
    if (problem->input != HOPPER_INPUT_half) {
        gemm_plan_scales(problem, &fitted, &tiling, &plan->params, &plan->a_scale_map);
    }
    plan_stores(problem, &fitted, &tiling, plan);
    plan_listing(query, problem, plan);
    gemm_offer(problem, &config, &named_tiling, query);
    return GEMMRT_OK;
}

gemmrt_status gemm_make_plan(const kit_query *query, const char *name, void *memory)
{
    const gemmrt_plan_options *options = query->request->options;
    const size_t prefix = strlen(GEMM_REALIGNED_PREFIX);
    gemm_plan *plan = memory;
    gemm_problem problem;
    gemm_read_problem(&query->device->facts, query->request->desc, options, options->alignment,
                      &problem);
    KIT_TRY(gemm_check_workspace(&problem));
    if (strncmp(name, GEMM_REALIGNED_PREFIX, prefix) != 0) {
        return plan_product(query, &problem, name, plan);
    }
    gemm_realignment realignment;
    const char *objection = gemm_realign(&problem, &realignment);
    if (objection != NULL) {
        return refuse(name, objection);
    }
    KIT_TRY(plan_product(query, &realignment.problem, name + prefix, plan));
    plan->realign = realignment.plan;
    plan->realign.grid.function = ((const gemm_functions *)query->kernels)->realign;
    return GEMMRT_OK;
}
