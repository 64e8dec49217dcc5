#include "cuda_hopper/gemm/plan.h"

#include "common/integer_math.h"
#include "cuda_hopper/gemm/candidates.h"
#include "cuda_hopper/gemm/name.h"

/* What PTX's createpolicy gives for a whole access. */
#define L2_EVICT_NORMAL UINT64_C(0x1000000000000000)
#define L2_EVICT_FIRST UINT64_C(0x12F0000000000000)

#define L2_BYTES 50e6

static hopper_strided make_strided(const gemm_problem *problem, const gemmrt_matrix *matrix,
                                   int vector_bytes)
{
    return (hopper_strided){
        .stride_row = matrix->stride_row,
        .stride_col = matrix->stride_col,
        .stride_batch = matrix->stride_batch,
        .dtype = matrix->dtype,
        .vectorised = vector_bytes > 0 && gemm_rows_aligned(problem, matrix, vector_bytes),
        .shuffled = matrix->packing == GEMMRT_SHUFFLED,
    };
}

static hopper_scale make_scale(const gemmrt_scale *scale)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return (hopper_scale){0};
    }
    return (hopper_scale){
        .values = {NULL, scale->stride_mn, scale->stride_k, scale->stride_batch, scale->dtype, 0,
                   0},
        .block_mn = hopper_make_divisor(scale->block_mn),
        .block_k = hopper_make_divisor(scale->block_k),
    };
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

static hopper_tma_operand make_operand(const gemmrt_matrix *matrix, int tile_rows, bool multicast,
                                       int block_offset)
{
    return (hopper_tma_operand){
        .cache_policy = L2_EVICT_NORMAL,
        .block_offset = block_offset,
        .mn_major = matrix->stride_col != 1,
        .boxes = (uint32_t)ceil_div(tile_rows, HOPPER_MMA_ROWS),
        .multicast = multicast,
        .batched = matrix->stride_batch != 0,
        .tile_rows = tile_rows,
    };
}

static hopper_map_recipe make_operand_map(const gemm_problem *problem, const gemmrt_matrix *matrix,
                                          int64_t rows, const hopper_tma_operand *operand)
{
    hopper_map_recipe map = make_map(problem, matrix, rows, problem->desc->k);
    const uint32_t lines = operand->mn_major ? (uint32_t)problem->block_k : operand->tile_rows;
    map.box[1] = operand->multicast ? lines / 2 : lines;
    return map;
}

static bool evenly_spaced(const gemm_problem *problem, const gemmrt_scale *scale,
                          int rows_per_entry)
{
    return scale->dtype == GEMMRT_DTYPE_NONE ||
           (scale->dtype == GEMMRT_F32 &&
            (scale->block_k == problem->block_k || scale->stride_k == 0) &&
            (rows_per_entry > 1 || scale->block_mn == 1 || scale->stride_mn == 0));
}

/* A launch falls back from adjacent to spaced if its pointer is not aligned. */
static hopper_scale_path choose_scale_path(const gemm_problem *problem, const gemm_config *config)
{
    const gemmrt_scale *a = &problem->desc->a_scale;
    const int group = hopper_weight_group(config->kernel->form, config->kernel->width);
    if (!evenly_spaced(problem, a, 1) ||
        !(problem->scales_columns || evenly_spaced(problem, &problem->desc->b_scale, group))) {
        return HOPPER_SCALES_ANY;
    }
    return a->stride_mn == 1 && a->stride_k % 4 == 0 && a->stride_batch % 4 == 0
               ? HOPPER_SCALES_ADJACENT
               : HOPPER_SCALES_SPACED;
}

/* Only a CTA that starts beside the previous launch's has time to load ahead. The next one is held
 * back until this one has most of a ring left to load, so that its early loads fill the gap between
 * the two kernels instead of competing with this one's. */
static void plan_early_weights(const gemm_problem *problem, const gemm_config *config,
                               const gemm_tiling *tiling, hopper_gemm_params *params)
{
    params->handover_step = UINT32_MAX;
    if ((problem->options->flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) && config->compact &&
        tiling->most_spans == tiling->clusters) {
        params->early_weight_steps = config->stages;
        params->handover_step =
            tiling->split_steps <= config->stages
                ? 0
                : (uint32_t)(tiling->split_steps - ceil_div(2 * (int64_t)config->stages, 3));
    }
}

/* The halves of a multicast box each start on a whole swizzle pattern, which is 8 rows. */
static void plan_short_tile(const gemm_problem *problem, const gemm_config *config, gemm_plan *plan)
{
    hopper_gemm_params *params = &plan->params;
    hopper_tma_operand operand = params->a;
    const uint32_t ragged_rows = params->m % operand.tile_rows;
    operand.tile_rows = (uint32_t)round_up(ragged_rows, operand.multicast ? 16 : 1);
    params->short_tile.first_row = UINT32_MAX;
    if (problem->grouped || operand.mn_major || ragged_rows == 0) {
        return;
    }
    const uint32_t unloaded_rows =
        (params->a.tile_rows - operand.tile_rows) * config->blocks_per_stage;
    params->short_tile = (hopper_short_tile){
        .first_row = params->m - ragged_rows,
        .rows = operand.tile_rows,
        .stage_bytes = params->stages.slot_bytes - unloaded_rows * HOPPER_BLOCK_BYTES,
    };
    plan->a_short_map = make_operand_map(problem, &problem->desc->a, problem->desc->m, &operand);
}

static void plan_loads(const gemm_problem *problem, const gemm_config *config,
                       const gemm_tiling *tiling, gemm_plan *plan)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    hopper_gemm_params *params = &plan->params;
    params->a = make_operand(&desc->a, tiling->tile_m, config->pair == PAIR_N, 0);
    params->b = make_operand(&desc->b, tiling->tile_n, config->pair == PAIR_M, tiling->a_bytes);
    if (tiling->spans_m == 1) {
        /* Each weight is read once, and should not push the activations out of L2. */
        params->b.cache_policy = L2_EVICT_FIRST;
    }
    params->a_scale = make_scale(&desc->a_scale);
    *(problem->scales_columns ? &params->epilogue.column_scale : &params->b_scale) =
        make_scale(&desc->b_scale);
    params->scale_path = choose_scale_path(problem, config);
    if (config->kernel->form == HOPPER_FORM_general) {
        params->gathered_a = make_strided(problem, &desc->a, 16);
        params->gathered_b = make_strided(problem, &desc->b, 16);
        return;
    }
    plan->a_map = make_operand_map(problem, &desc->a, desc->m, &params->a);
    plan->b_map = make_operand_map(problem, &desc->b, desc->n, &params->b);
    plan_short_tile(problem, config, plan);
    plan_early_weights(problem, config, tiling, params);
}

static void plan_stores(const gemm_problem *problem, const gemm_config *config, gemm_plan *plan)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    hopper_epilogue *epilogue = &plan->params.epilogue;
    epilogue->d = make_strided(problem, &desc->d, 8);
    epilogue->c = make_strided(problem, &desc->c, desc->c.dtype == GEMMRT_F32 ? 0 : 4);
    epilogue->bias = make_strided(problem, &desc->bias, 0);
    /* A result that L2 cannot keep for the next kernel should not push the operands out either. */
    const double d_elements =
        (double)problem->expected_rows * (double)desc->n * (double)desc->batch;
    epilogue->cache_policy = 2 * d_elements > L2_BYTES ? L2_EVICT_FIRST : L2_EVICT_NORMAL;
    if (!gemm_stores_by_tma(problem, config)) {
        return;
    }
    epilogue->tma_columns = config->store->columns;
    epilogue->tma_buffers = config->store->buffers;
    plan->d_map = make_map(problem, &desc->d, desc->m, desc->n);
    plan->d_map.promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
    plan->d_map.box[0] = config->store->columns;
    plan->d_map.box[1] = HOPPER_MMA_ROWS;
    if (config->store->columns == 32) {
        plan->d_map.swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
    }
    plan->d_rest_map = plan->d_map;
    plan->d_rest_map.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
    plan->d_rest_map.box[0] = config->kernel->width % config->store->columns;
    plan->d_rest_map.rank = plan->d_rest_map.box[0] != 0 ? 3 : 0;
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
        .first_band_spans = problem->grouped ? 0 : (uint32_t)(width * along),
        .first_band_width = (uint32_t)width,
        .span_m = tiling->span_m,
        .span_n = tiling->span_n,
        .by_span_m = hopper_make_divisor(tiling->span_m),
        .spans_m = (uint32_t)tiling->spans_m,
        .spans_n = (uint32_t)tiling->spans_n,
        .band_along_m = config->band_along_m,
        .band_width = config->band_width,
        .clusters = (uint32_t)tiling->clusters,
        .by_product_spans = hopper_make_divisor(across * along),
        .by_band_spans = hopper_make_divisor(width * along),
        .by_band_width = hopper_make_divisor(width),
        .by_last_band_width = hopper_make_divisor((across - 1) % width + 1),
    };
}

static hopper_ring with_divisor(hopper_ring ring)
{
    ring.by_slots = hopper_make_divisor(ring.slots);
    return ring;
}

static hopper_gemm_params make_params(const gemm_problem *problem, const gemm_config *config,
                                      const gemm_tiling *tiling, const gemm_shared_layout *layout)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    return (hopper_gemm_params){
        .m = (uint32_t)desc->m,
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .k_step = problem->block_k * config->blocks_per_stage,
        .k_steps = (uint32_t)tiling->k_steps,
        .k_splits = config->k_splits,
        .by_k_splits = hopper_make_divisor(config->k_splits),
        .blocks_per_stage = config->blocks_per_stage,
        .block_bytes = tiling->a_bytes + tiling->b_bytes,
        .pair = config->pair == PAIR_NONE ? 1 : 2,
        .consumer_m =
            config->share == SHARE_SPLIT_M ? tiling->tile_m / config->kernel->consumers : 0,
        .consumer_n =
            config->share == SHARE_SPLIT_N ? tiling->tile_n / config->kernel->consumers : 0,
        .alternate = config->share == SHARE_ALTERNATE,
        .bf16 = desc->a.dtype == GEMMRT_BF16,
        .stages = with_divisor(layout->stages),
        .scales_offset = layout->scales_offset,
        .stage_scale_bytes = layout->stage_scale_bytes,
        .tile_records_offset = layout->tile_records_offset,
        .tile_records_mask = layout->tile_records - 1,
        .schedule = make_schedule(problem, config, tiling),
        .epilogue = {.staging_offset = layout->staging_offset,
                     .staging_bytes = layout->staging_bytes,
                     .sum_barrier_offset = layout->sum_barrier_offset},
    };
}

gemmrt_status gemm_make_plan(const kit_query *query, const char *name, void *memory)
{
    gemm_plan *plan = memory;
    gemm_problem read;
    gemm_read_problem(&query->device->facts, query->request, &read);
    const gemm_problem *problem = &read;
    gemm_config config = {0};
    gemm_tiling tiling;
    const char *objection = gemm_parse_name(problem, name, &config);
    objection = objection != NULL ? objection : gemm_kernel_objection(problem, config.kernel);
    objection = objection != NULL ? objection : gemm_tile(problem, &config, &tiling);
    if (objection != NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "kernel %s cannot run this problem: %s", name,
                              objection);
    }
    const gemm_shared_layout layout = gemm_lay_out_shared(problem, &config, &tiling);
    if (layout.bytes > problem->facts->shared_bytes) {
        const uint32_t stage_total = layout.stages.slots * layout.stages.slot_bytes;
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "kernel %s needs %d bytes of shared memory (%u stages of %u, and %u "
                              "for the epilogue, scales and barriers); the device has %d",
                              name, layout.bytes, layout.stages.slots, layout.stages.slot_bytes,
                              layout.bytes - stage_total, problem->facts->shared_bytes);
    }
    config.compact = gemm_is_compact(problem, &config, &tiling);
    *plan = (gemm_plan){
        .grid = {.function = ((const CUfunction *)query->kernels)[config.kernel - gemm_kernels],
                 .ctas = (unsigned)(tiling.clusters * tiling.cluster_size),
                 .threads = hopper_threads(config.kernel->form, config.kernel->consumers),
                 .cluster_size = tiling.cluster_size,
                 .shared_bytes = layout.bytes,
                 .always_overlaps = (problem->options->flags & GEMMRT_PLAN_CONSTANT_WEIGHTS) != 0},
        .params = make_params(problem, &config, &tiling, &layout),
    };
    plan_loads(problem, &config, &tiling, plan);
    plan_stores(problem, &config, plan);
    gemm_offer(problem, &config, &tiling, query);
    return GEMMRT_OK;
}
