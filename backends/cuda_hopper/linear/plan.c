#include "cuda_hopper/linear/plan.h"

#include <string.h>

#include "cuda_hopper/linear/candidates.h"
#include "cuda_hopper/linear/wide.h"
#include "kit/problems.h"

/* Measured: the bytes of weights that an SM should have on their way. More delays x and the scales,
 * which queue behind them. */
enum {
    FLIGHT_BYTES = 44 << 10,
    PAIRED_FUSED_FLIGHT_BYTES = 56 << 10,
    PAIRED_FLIGHT_BYTES = 70 << 10,
    WIDENED_FP8_FLIGHT_BYTES = 36 << 10,
    WIDENED_4BIT_FLIGHT_BYTES = 16 << 10,
    NARROW_FLIGHT_BYTES = 20 << 10,
    NARROWEST_FLIGHT_BYTES = 26 << 10,
    FEWEST_NARROW_STAGES = 3,
    FEWEST_PAIRED_STAGES = 4,
};

/* Likewise the bytes that the quantiser should prefetch for an SM, if x takes 1 MiB. */
enum {
    EARLY_BYTES = 30 << 10,
    EARLY_BYTES_FOR_ONE_TILE = 45 << 10,
    MOST_EARLY_BYTES = 64 << 10,
};

#define QUANTIZER_ROW(x, run) {"linear_quantize_" #x "_" #run, GEMMRT_##x, run},

const linear_quantizer linear_quantizers[LINEAR_QUANTIZER_COUNT] = {
    LINEAR_QUANTIZERS(QUANTIZER_ROW)};

static linear_matrix make_matrix(const gemmrt_matrix *matrix)
{
    const int64_t bits = dtype_bits(matrix->dtype);
    return (linear_matrix){NULL, matrix->stride_row * bits / 8, matrix->stride_col * bits / 8,
                           matrix->dtype};
}

static linear_terms make_terms(const gemmrt_scale *scale)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return (linear_terms){0};
    }
    const int64_t bytes = dtype_bytes(scale->dtype);
    return (linear_terms){
        .stride_row = scale->stride_mn * bytes,
        .stride_k = scale->stride_k * bytes,
        .block_rows = kit_make_divisor(scale->block_mn),
        .block_k = kit_make_divisor(scale->block_k),
        .dtype = scale->dtype,
        .bytes = (uint32_t)bytes,
    };
}

static linear_params describe_problem(const gemmrt_linear_desc *desc)
{
    const gemmrt_scale bias = {.dtype = desc->bias.dtype,
                               .block_mn = 1,
                               .block_k = GEMMRT_WHOLE_AXIS,
                               .stride_mn = desc->bias.stride_col};
    return (linear_params){
        .m = (uint32_t)desc->m,
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .x = make_matrix(&desc->x),
        .weight = make_matrix(&desc->weight),
        .scale = make_terms(&desc->weight_scale),
        .bias = make_terms(&bias),
        .y = make_matrix(&desc->y),
        .shuffled = desc->weight.packing == GEMMRT_SHUFFLED,
    };
}

static hopper_map_recipe make_map(const linear_matrix *matrix, int64_t rows, int64_t row_bytes,
                                  int box_rows, int box_bytes, int element_bytes)
{
    return (hopper_map_recipe){
        .rank = 3,
        .type = element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
        .swizzle = box_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
        .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        .extents = {row_bytes / element_bytes, rows, 1},
        .stride_bytes = {matrix->stride_row, matrix->stride_row},
        .box = {box_bytes / element_bytes, (cuuint32_t)min(box_rows, rows), 1},
    };
}

/* CTAs that share weights also share their requests to memory. */
static int64_t stages_in_flight(const linear_tiling *tiling, int64_t box_bytes, int64_t bytes)
{
    return min(max(ceil_div(bytes * tiling->ctas_m, box_bytes), LINEAR_FIRST_STAGES),
               tiling->stages);
}

static int64_t widened_flight_bytes(const linear_problem *problem, const linear_config *config,
                                    int64_t box_bytes)
{
    if (config->kernel->form != LINEAR_narrow) {
        return problem->row_bytes == HOPPER_BLOCK_BYTES ? WIDENED_FP8_FLIGHT_BYTES
                                                        : WIDENED_4BIT_FLIGHT_BYTES;
    }
    /* Under the fewest tokens the workers come closer to outrunning memory. */
    return max(config->kernel->tokens <= 8 ? NARROWEST_FLIGHT_BYTES : NARROW_FLIGHT_BYTES,
               FEWEST_NARROW_STAGES * box_bytes);
}

static linear_stream plan_flight(const linear_problem *problem, const linear_config *config,
                                 const linear_tiling *tiling, int64_t box_bytes)
{
    const int64_t paired_bytes =
        config->kernel->form == LINEAR_fused ? PAIRED_FUSED_FLIGHT_BYTES : PAIRED_FLIGHT_BYTES;
    const bool paired = !problem->widened &&
                        stages_in_flight(tiling, box_bytes, paired_bytes) >= FEWEST_PAIRED_STAGES;
    const int64_t fp8_bytes = paired ? paired_bytes : FLIGHT_BYTES;
    const int64_t bytes =
        problem->widened ? widened_flight_bytes(problem, config, box_bytes) : fp8_bytes;
    return (linear_stream){
        .bytes = (uint32_t)box_bytes,
        .first_stages = 1,
        .in_flight = (uint16_t)stages_in_flight(tiling, box_bytes, bytes),
        .paired = paired,
    };
}

static void plan_weights(const linear_problem *problem, const linear_config *config,
                         const linear_tiling *tiling, linear_plan *plan)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const linear_form form = config->kernel->form;
    const int row_bytes = form == LINEAR_narrow ? HOPPER_BLOCK_BYTES : problem->row_bytes;
    const int64_t blocks = tiling->blocks / config->splits;
    linear_params *params = &plan->params;
    plan->weight_map =
        make_map(&params->weight, desc->n, desc->k * problem->row_bytes / LINEAR_BLOCK,
                 config->tile_rows, row_bytes, 1);
    /* A line that is not wanted again later should not push the activations out of L2. */
    const bool read_once = tiling->token_tiles == 1 || tiling->waves == 1;
    params->weight_policy =
        read_once && row_bytes == HOPPER_BLOCK_BYTES ? HOPPER_EVICT_FIRST : HOPPER_EVICT_NORMAL;

    const int64_t box_bytes = (int64_t)plan->weight_map.box[1] * row_bytes;
    params->weights = plan_flight(problem, config, tiling, box_bytes);
    /* Else the workers' start matters more than memory's. */
    if (!linear_follows_quantizer(form) && blocks > LINEAR_FIRST_STAGES) {
        params->weights.first_stages = form == LINEAR_narrow ? 1 : LINEAR_FIRST_STAGES;
        params->early_rows = config->tile_rows;
    }

    const int64_t for_one_mib = tiling->ctas_m == 1 ? EARLY_BYTES_FOR_ONE_TILE : EARLY_BYTES;
    const int64_t early = min((for_one_mib << 20) / (2 * desc->m * desc->k), MOST_EARLY_BYTES);
    params->early_ctas = (uint32_t)(tiling->ctas_n * config->splits);
    params->early_blocks =
        (uint32_t)min((early * tiling->ctas_m + box_bytes / 2) / box_bytes, blocks);
}

/* The tokens run ahead of the weights, to be quantised by the time that those land. */
static void plan_tokens(const linear_problem *problem, const linear_config *config,
                        const linear_tiling *tiling, linear_plan *plan)
{
    linear_params *params = &plan->params;
    if (config->kernel->form == LINEAR_narrow) {
        /* One copy brings four panels, each a line of every token. */
        plan->x_map = make_map(&params->x, problem->desc->m, HOPPER_BLOCK_BYTES,
                               config->kernel->tokens, HOPPER_BLOCK_BYTES, 2);
        plan->x_map.extents[2] = 2 * problem->desc->k / HOPPER_BLOCK_BYTES;
        plan->x_map.stride_bytes[1] = HOPPER_BLOCK_BYTES;
        plan->x_map.box[2] = 4;
    } else if (!linear_follows_quantizer(config->kernel->form)) {
        plan->x_map = make_map(&params->x, problem->desc->m, 2 * problem->desc->k,
                               config->kernel->tokens, HOPPER_BLOCK_BYTES, 2);
    }
    const int64_t left_over = tiling->token_tiles > 1 && linear_shortens_tiles(config->kernel->form)
                                  ? problem->desc->m % config->kernel->tokens
                                  : 0;
    params->short_token = (uint32_t)(problem->desc->m - left_over);
    params->short_bytes = (uint32_t)(left_over * 2 * LINEAR_BLOCK);
    if (left_over > 0) {
        plan->short_x_map = plan->x_map;
        plan->short_x_map.box[1] = (cuuint32_t)left_over;
    }
    params->tokens = (linear_stream){
        .bytes = tiling->token_bytes,
        .first_stages = params->weights.first_stages,
        .in_flight = (uint16_t)min(2 * (int64_t)params->weights.in_flight, tiling->stages),
    };
    params->token_scales_offset = tiling->token_scales_offset;
    params->token_scales_pitch = tiling->token_scales_pitch;
}

static void plan_quantization(const linear_problem *problem, const linear_config *config,
                              const linear_quantizing *quantizing,
                              const linear_functions *functions, linear_plan *plan)
{
    const gemmrt_linear_desc *desc = problem->desc;
    plan->params.quantization = (linear_quantization){
        .scales = problem->x_scales,
        .token_bits = quantizing->token_bits,
        .block_k = desc->x_block_k < desc->k ? (uint32_t)desc->x_block_k : LINEAR_BLOCK,
        .max = desc->max,
        .scale_mask = desc->flags & GEMMRT_QUANTIZE_POW2_SCALE ? 0xFF800000 : ~0U,
        .tile_token_bits = __builtin_ctz(config->kernel->tokens),
        .cta_blocks = (uint32_t)quantizing->cta_blocks,
    };
    for (int i = 0; linear_follows_quantizer(config->kernel->form) && i < LINEAR_QUANTIZER_COUNT;
         i++) {
        if (linear_quantizers[i].x == desc->x.dtype && linear_quantizers[i].run == problem->run) {
            plan->preparation = (hopper_grid){.function = functions->quantizers[i],
                                              .ctas = (unsigned)quantizing->ctas_m,
                                              .ctas_y = (unsigned)quantizing->ctas_k,
                                              .threads = LINEAR_QUANTIZER_THREADS,
                                              .shared_bytes = LINEAR_RING,
                                              .never_overlaps = true};
        }
    }
}

static void plan_product(const linear_problem *problem, const linear_config *config,
                         const linear_tiling *tiling, const linear_functions *functions,
                         linear_plan *plan)
{
    const bool chained = linear_has_two_launches(config->kernel->form, config->kernel->weights);
    const int workers = tiling->row_groups * config->turns;
    const int cluster_size = linear_cluster_size(config);
    plan->product = (hopper_grid){
        .function = functions->products[config->kernel - linear_kernels],
        .ctas = cluster_size,
        .ctas_y = (unsigned)tiling->ctas_m,
        .ctas_z = (unsigned)tiling->ctas_n,
        .threads = config->kernel->form == LINEAR_narrow ? LINEAR_GROUP_THREADS + workers * 32
                                                         : (1 + workers) * LINEAR_GROUP_THREADS,
        .cluster_size = cluster_size,
        .shared_bytes = tiling->shared_bytes,
        .always_overlaps = chained,
        .never_overlaps = !chained,
    };
    linear_params *params = &plan->params;
    params->split_blocks = (uint32_t)(tiling->blocks / config->splits);
    params->longer_splits = (uint32_t)(tiling->blocks % config->splits);
    params->stages = tiling->stages;
    params->tile_tokens = config->kernel->tokens;
    params->tokens_offset = tiling->tokens_offset;
    params->by_row_groups = kit_make_divisor(tiling->row_groups);
    params->tables_offset = tiling->tables_offset;
    params->table_rows = tiling->table_rows;
    params->table_entries = tiling->table_entries;
    params->by_table_rows = kit_make_divisor(max(tiling->table_rows, 1));
    params->scales_columns = problem->scales_constant_along_k && params->scale.bytes != 0;
    params->stage_bytes = tiling->stage_bytes;
    params->tile_rows = config->tile_rows;
    params->row_groups = tiling->row_groups;
    params->turns = config->turns;
    params->splits = config->splits;
    params->by_splits = kit_make_divisor(config->splits);
    params->store = tiling->store;
    params->sums_offset = tiling->sums_offset;
    params->inbox_offset = tiling->inbox_offset;
}

static void plan_wide(const linear_problem *problem, const linear_config *config,
                      const linear_tiling *tiling, const linear_functions *functions,
                      linear_plan *plan)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const int tokens = config->kernel->tokens;
    if (linear_shares_tiles(config)) {
        plan->product.function = functions->sharing_products[config->kernel - linear_kernels];
    }
    plan->wide = wide_make_params(problem, config, tiling);
    plan->y_map = make_map(&plan->params.y, desc->m, 2 * desc->n, tokens, HOPPER_BLOCK_BYTES, 2);
    if (linear_recasts(config->kernel->form, config->kernel->weights)) {
        const linear_matrix recast_x = {.stride_row = plan->wide.recast.x_pitch};
        const int64_t rows = desc->m < tokens ? desc->m : round_up(desc->m, tokens);
        plan->recast_x_map = make_map(&recast_x, rows, 2 * desc->k, tokens, HOPPER_BLOCK_BYTES, 2);
        plan->preparation =
            (hopper_grid){.function = functions->recast,
                          .ctas = (unsigned)(plan->wide.recast.strips + desc->m),
                          .threads = (unsigned)round_up(problem->blocks * WIDE_BLOCK_GROUPS, 32),
                          .never_overlaps = true};
    }
}

/* Every form but the vector one. */
static void plan_ring(const linear_problem *problem, const linear_config *config,
                      const linear_tiling *tiling, const linear_functions *functions,
                      linear_plan *plan)
{
    plan_product(problem, config, tiling, functions, plan);
    plan_weights(problem, config, tiling, plan);
    plan_tokens(problem, config, tiling, plan);
    plan_quantization(problem, config, &tiling->quantizing, functions, plan);
    if (config->kernel->form == LINEAR_wide) {
        plan_wide(problem, config, tiling, functions, plan);
    }
}

static void plan_vector(const linear_config *config, const linear_tiling *tiling,
                        const linear_functions *functions, linear_plan *plan)
{
    plan->is_vector = true;
    plan->params.tile_rows = config->tile_rows;
    plan->product = (hopper_grid){.function = functions->products[config->kernel - linear_kernels],
                                  .ctas = (unsigned)tiling->ctas_n,
                                  .threads = config->turns * 32,
                                  .shared_bytes = tiling->shared_bytes,
                                  .never_overlaps = true};
}

static hopper_grid general_grid(const linear_problem *problem, const linear_functions *functions)
{
    enum { WARPS = LINEAR_GENERAL_THREADS / 32, CTAS_PER_UNIT = 6 };
    const int64_t items = ceil_div(problem->desc->m, LINEAR_GENERAL_TOKENS) * problem->desc->n;
    const int64_t most =
        (int64_t)problem->options->compute_units * (problem->budgeted ? 1 : CTAS_PER_UNIT);
    return (hopper_grid){.function = functions->general,
                         .ctas = (unsigned)min(ceil_div(items, WARPS), most),
                         .threads = LINEAR_GENERAL_THREADS,
                         .never_overlaps = true};
}

gemmrt_status linear_make_plan(const kit_query *query, const char *name, void *memory)
{
    linear_plan *plan = memory;
    linear_problem problem;
    KIT_TRY(linear_read_problem(&query->device->facts, query->request, &problem));
    plan->params = describe_problem(problem.desc);
    if (strcmp(name, LINEAR_GENERAL_NAME) == 0 && linear_general_suits(&problem)) {
        plan->product = general_grid(&problem, query->kernels);
        linear_offer_general(query, &problem);
        return GEMMRT_OK;
    }
    linear_config config;
    linear_tiling tiling;
    const char *objection =
        strcmp(name, LINEAR_GENERAL_NAME) == 0
            ? "it is for widened weights, and under batch invariance only where no other runs"
            : linear_parse_name(&problem, name, &config);
    objection = objection != NULL ? objection : linear_tile(&problem, &config, &tiling);
    if (objection != NULL) {
        return kit_host->fail(GEMMRT_UNSUPPORTED, "kernel %s cannot run this problem: %s", name,
                              objection);
    }
    if (config.kernel->form == LINEAR_vector) {
        plan_vector(&config, &tiling, query->kernels, plan);
    } else {
        plan_ring(&problem, &config, &tiling, query->kernels, plan);
    }
    linear_offer(query, &problem, &config, &tiling);
    return GEMMRT_OK;
}
