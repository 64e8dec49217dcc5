#include "cuda_hopper/moe/plan.h"

#include "cuda_hopper/moe/candidates.h"
#include "cuda_hopper/operands.h"
#include "kit/problems.h"

enum {
    ROUTER_PAIRS = 1024,
    MOST_ROUTERS = 32, /* as each counts all the pairs */
    /* An SM's share of what the memory delivers while a product of strips gets started. */
    EARLY_BYTES = 48 << 10,
    MOST_EARLY_ROWS = 32, /* each is a request of its own, so short ones would hold a CTA up */
};

static hopper_strided strided_rows(const moe_rows *rows)
{
    return (hopper_strided){.stride_row = (int64_t)rows->pitch / max(dtype_bytes(rows->dtype), 1),
                            .stride_col = 1,
                            .dtype = rows->dtype};
}

static hopper_scale scale_of_rows(const moe_rows *rows)
{
    const gemmrt_scale scale = {.dtype = GEMMRT_F32,
                                .block_mn = 1,
                                .block_k = rows->block,
                                .stride_mn = rows->scale_pitch,
                                .stride_k = 1};
    return is_fp8(rows->dtype) ? hopper_describe_scale(&scale) : (hopper_scale){0};
}

/* Only the size of a grid can keep a kernel off an SM. */
static hopper_grid make_grid(const moe_problem *problem, CUfunction function, int64_t ctas,
                             unsigned threads)
{
    const int units = problem->options->compute_units;
    const int most = units < problem->facts->units ? units : 1 << 20;
    return (hopper_grid){
        .function = function, .ctas = (unsigned)min(ctas, most), .threads = threads};
}

static moe_routing make_routing(const moe_problem *problem, const moe_config *config)
{
    const gemmrt_moe_desc *desc = problem->desc;
    return (moe_routing){
        .choices = {.ids = hopper_describe_matrix(&desc->topk_ids),
                    .mapped_experts = (uint32_t)desc->mapped_experts,
                    .experts = (uint32_t)desc->experts,
                    .top_k = (uint32_t)desc->top_k,
                    .pairs = (uint32_t)problem->pairs,
                    .by_top_k = kit_make_divisor(desc->top_k)},
        .most_tiles = (uint32_t)moe_most_tiles(problem, config),
        .width = config->width,
    };
}

static moe_prepare_params make_conversion(moe_conversion conversion, int64_t rows, int64_t columns,
                                          const moe_rows *out)
{
    const int64_t pieces = round_up(columns, MOE_BLOCK_K) / MOE_PIECE;
    const int64_t threads = conversion == MOE_CONVERT_NOTHING ? 0
                            : conversion == MOE_CONVERT_ANY   ? rows * 32
                                                              : rows * pieces;
    return (moe_prepare_params){
        .shares = (uint32_t)ceil_div(threads, MOE_PREPARE_THREADS),
        .conversion = conversion,
        .rows = (uint32_t)rows,
        .columns = (uint32_t)columns,
        .row_pieces = (uint32_t)pieces,
        .by_row_pieces = kit_make_divisor(pieces),
        .out = *out,
    };
}

static moe_prepare_launch launch_prepare(const moe_problem *problem, const moe_functions *functions,
                                         const moe_prepare_params *params)
{
    return (moe_prepare_launch){
        make_grid(problem, functions->prepare, params->shares, MOE_PREPARE_THREADS), *params};
}

static void plan_preparation(const moe_problem *problem, const moe_functions *functions,
                             moe_plan *plan)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_workspace *space = &plan->workspace;
    const bool general = plan->config.method == MOE_GENERAL;
    const moe_conversion conversion = !space->copies_x        ? MOE_CONVERT_NOTHING
                                      : general               ? MOE_CONVERT_ANY
                                      : is_fp8(desc->x.dtype) ? MOE_CONVERT_QUANTIZED
                                                              : MOE_CONVERT_PIECES;
    moe_prepare_params params = make_conversion(conversion, desc->tokens, desc->hidden, &space->x);
    params.in = hopper_describe_matrix(&desc->x);
    params.in_scale = hopper_describe_scale(&desc->x_scale);
    params.routing = make_routing(problem, &plan->config);
    params.counter_count = space->counters;
    params.router_pairs = (uint32_t)max(ROUTER_PAIRS, ceil_div(problem->pairs, MOST_ROUTERS));
    params.routers = (uint32_t)ceil_div(problem->pairs, params.router_pairs);
    params.shares += params.routers;
    plan->prepare = launch_prepare(problem, functions, &params);

    if (space->leaves_unquantized) {
        params =
            make_conversion(MOE_CONVERT_ANY, problem->pairs, desc->intermediate, &space->activated);
        params.in = strided_rows(&space->unquantized);
        plan->quantize = launch_prepare(problem, functions, &params);
    }
}

static moe_product make_product(const moe_problem *problem, const moe_side *side,
                                const moe_plan *plan)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_workspace *space = &plan->workspace;
    const bool interleaved = side->gated && (desc->flags & GEMMRT_MOE_INTERLEAVED);
    return (moe_product){
        .gated = side->gated,
        .outputs = (uint32_t)side->outputs,
        .row_step = interleaved ? 2 : 1,
        .part_rows = interleaved   ? 1
                     : side->gated ? (uint32_t)side->outputs
                                   : 0,
        .by_row_pairs = kit_make_divisor(side->gated ? desc->top_k : 1),
        .bias = hopper_describe_matrix(side->bias),
        .activation = desc->activation,
        .alpha = desc->alpha,
        .beta = desc->beta,
        .limit = desc->limit,
        .out = !side->gated                ? space->results
               : space->leaves_unquantized ? space->unquantized
                                           : space->activated,
    };
}

static moe_product_launch plan_general(const moe_problem *problem, const moe_side *side,
                                       const moe_functions *functions, const moe_plan *plan)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_workspace *space = &plan->workspace;
    const moe_rows *rows = side->gated ? &space->x : &space->activated;
    const bool in_place = side->gated && !space->copies_x;
    const int64_t resident = (int64_t)problem->facts->units * (1024 / MOE_GENERAL_THREADS);
    return (moe_product_launch){
        .grid = make_grid(problem, functions->general, resident, MOE_GENERAL_THREADS),
        .general = {.routing = make_routing(problem, &plan->config),
                    .product = make_product(problem, side, plan),
                    .k = (uint32_t)side->k,
                    .in = in_place ? hopper_describe_matrix(&desc->x) : strided_rows(rows),
                    .in_scale =
                        in_place ? hopper_describe_scale(&desc->x_scale) : scale_of_rows(rows),
                    .weights = hopper_describe_matrix(side->weights),
                    .weight_scale = hopper_describe_scale(side->scale)},
    };
}

/* Warps take equal numbers of rounds. CTAs are small, so that an SM has several at different
 * points, unless the second product has too few tasks to fill the device that way. */
static moe_product_launch plan_vectors(const moe_problem *problem, const moe_side *side,
                                       const moe_functions *functions, const moe_plan *plan)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const moe_workspace *space = &plan->workspace;
    const gemmrt_dtype dtype = side->weights->dtype;
    const int64_t bits = dtype_bits(dtype);
    const int64_t row_blocks = ceil_div(side->steps * side->line_bytes, HOPPER_BLOCK_BYTES);
    const int64_t row_tasks = side->outputs * (side->gated ? 2 : 1) / MOE_VECTOR_ROWS;
    const int64_t tasks = row_tasks * (side->gated ? problem->pairs : desc->tokens);
    const int64_t task_blocks = row_blocks * (side->gated ? 1 : desc->top_k);
    const int64_t rounds = ceil_div(task_blocks, MOE_ROUND_BLOCKS);
    const int64_t most_warps =
        side->gated ? MOE_VECTOR_WARPS / 2
                    : clamp((int64_t)MOE_VECTOR_WARPS * problem->options->compute_units / tasks, 4,
                            MOE_VECTOR_WARPS);
    const unsigned warps = (unsigned)ceil_div(rounds, ceil_div(rounds, most_warps));
    moe_vector_params params = {
        .choices = make_routing(problem, &plan->config).choices,
        .tasks = (uint32_t)tasks,
        .row_tasks = (uint32_t)row_tasks,
        .by_row_tasks = kit_make_divisor(row_tasks),
        .row_bytes = (uint32_t)(side->k * bits / 8),
        .row_blocks = (uint32_t)row_blocks,
        .by_row_blocks = kit_make_divisor(row_blocks),
        .task_blocks = (uint32_t)task_blocks,
        .pitch = (uint32_t)(side->weights->stride_row * bits / 8),
        .expert_bytes = side->weights->stride_batch * bits / 8,
        .weight_dtype = dtype,
        .weight_scale = hopper_describe_scale(side->scale),
        .in = side->gated ? hopper_describe_matrix(&desc->x)
                          : strided_rows(&plan->products[MOE_GATED].vector.product.out),
        .in_scale = hopper_describe_scale(&desc->x_scale),
        .quantization = space->x,
        .product = make_product(problem, side, plan),
        .topk_weights = hopper_describe_matrix(&desc->topk_weights),
    };
    if (!side->gated) {
        params.product.out.pitch = desc->y.stride_row * dtype_bytes(desc->y.dtype);
    }
    return (moe_product_launch){
        .grid = make_grid(
            problem, functions->vectors[bits == 16 ? GEMMRT_BF16 : dtype][side - problem->sides],
            tasks, 32 * warps),
        .vector = params,
    };
}

static moe_strip_weights describe_strip_weights(const moe_side *side, int64_t early_bytes)
{
    const int64_t rows = side->outputs * (side->gated ? 2 : 1);
    const int64_t row_bytes = side->k / 2;
    return (moe_strip_weights){
        .expert_bytes = side->weights->stride_batch / 2,
        .pitch = (uint32_t)(side->weights->stride_row / 2),
        .row_bytes = (uint32_t)row_bytes,
        .rows = (uint32_t)rows,
        .early_rows = (uint32_t)min(early_bytes / row_bytes, min(rows, MOST_EARLY_ROWS)),
    };
}

static moe_product_launch plan_strips(const moe_problem *problem, const moe_side *side,
                                      const moe_functions *functions, const moe_plan *plan)
{
    const int warps = moe_strip_warps(side);
    const int unit_ctas = MOE_STRIP_WARPS / warps;
    const int early_bytes = EARLY_BYTES / unit_ctas;
    /* An odd number of 16-byte chunks puts eight rows in different banks. */
    const uint32_t stage_pitch = (uint32_t)(side->steps * side->line_bytes) + 16;
    const uint32_t stage_bytes = MOE_STRIP_ROWS * stage_pitch + warps * MOE_STRIP_SUM_BYTES;
    const moe_product product = make_product(problem, side, plan);
    const uint32_t strip_outputs = MOE_STRIP_ROWS / (side->gated ? 2 : 1);
    hopper_grid grid =
        make_grid(problem, functions->strips[side->weights->dtype][problem->input_dtype],
                  (int64_t)problem->facts->units * unit_ctas, 32 * warps);
    grid.shared_bytes = MOE_STRIP_HEADER_BYTES + MOE_STRIP_STAGES * stage_bytes;
    return (moe_product_launch){
        .grid = grid,
        .strip = {.routing = make_routing(problem, &plan->config),
                  .strips = product.outputs / strip_outputs,
                  .stage_bytes = stage_bytes,
                  .stage_pitch = stage_pitch,
                  .by_ctas = kit_make_divisor(grid.ctas),
                  .strip_outputs = strip_outputs,
                  .half_rows = side->gated ? product.part_rows : MOE_STRIP_ROWS / 2,
                  .k = (uint32_t)side->k,
                  .weights = describe_strip_weights(side, early_bytes),
                  .next_weights = describe_strip_weights(&problem->sides[MOE_DOWN], early_bytes),
                  .scale = hopper_describe_scale(side->scale),
                  .in = side->gated ? hopper_describe_matrix(&problem->desc->x)
                                    : strided_rows(&plan->workspace.activated),
                  .product = product},
    };
}

/* A box is one step of both parts: the map steps over interleaved rows by itself. */
static hopper_map_recipe make_map(const moe_problem *problem, const moe_side *side,
                                  const moe_config *config, const moe_product *product)
{
    const int64_t bits = dtype_bits(side->weights->dtype);
    const int64_t pitch = side->weights->stride_row * bits / 8;
    const int64_t expert_bytes = side->weights->stride_batch * bits / 8;
    const int parts = side->gated ? 2 : 1;
    /* Promotion to 256 bytes speeds up a plain stream of weights, and slows everything else. */
    const bool streams = config->width == MOE_NARROW && config->unit_ctas == 1 &&
                         side->line_bytes == HOPPER_BLOCK_BYTES && pitch % 256 == 0;
    return (hopper_map_recipe){
        .rank = 4,
        .type = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        .extents = {side->k * bits / 8, side->outputs, parts,
                    expert_bytes != 0 ? problem->desc->experts : 1},
        .stride_bytes = {pitch * product->row_step, pitch * max(product->part_rows, 1),
                         expert_bytes != 0 ? expert_bytes : pitch},
        .box = {side->line_bytes, 2 * MOE_PART_ROWS / parts, parts, 1},
        .swizzle = side->line_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
        .promotion =
            streams ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
    };
}

static moe_schedule make_schedule(const moe_side *side, const moe_config *config)
{
    const int splits = side->gated ? config->splits : 1;
    return (moe_schedule){
        .columns = (uint32_t)side->columns,
        .steps = (uint32_t)side->steps,
        .splits = splits,
        .by_columns = kit_make_divisor(side->columns),
        .by_splits = kit_make_divisor(splits),
        .hands_over_early = !side->gated || config->unit_ctas == 1,
    };
}

static moe_product_launch plan_gemm(const moe_problem *problem, const moe_side *side,
                                    const moe_functions *functions, const moe_plan *plan)
{
    const moe_config *config = &plan->config;
    const moe_workspace *space = &plan->workspace;
    const int64_t resident = (int64_t)problem->facts->units * config->unit_ctas;
    moe_gemm_params params = {
        .schedule = make_schedule(side, config),
        .routing = make_routing(problem, config),
        .product = make_product(problem, side, plan),
        .in = side->gated ? space->x : space->activated,
        .weight_dtype = side->weights->dtype,
        .batched = side->weights->stride_batch != 0,
        .upright = moe_stands_upright(problem, side, config),
        .last_k = (uint32_t)side->k - 1,
        /* What a step leaves of an L2 line, the next one wants. */
        .once_policy = kit_rows_aligned(side->weights, HOPPER_BLOCK_BYTES) &&
                               side->line_bytes == HOPPER_BLOCK_BYTES
                           ? HOPPER_EVICT_FIRST
                           : HOPPER_EVICT_NORMAL,
    };
    params.row_chunks = (uint32_t)(side->gated && !space->copies_x ? problem->desc->x.stride_row / 8
                                                                   : (int64_t)params.in.pitch / 16);
    *(moe_scales_steps(side) ? &params.step_scale : &params.row_scale) =
        hopper_describe_scale(side->scale);
    const int64_t most_items =
        (int64_t)params.routing.most_tiles * side->columns * params.schedule.splits;
    hopper_grid grid =
        make_grid(problem, functions->gemm[moe_find_kernel(side, config->width) - moe_kernels],
                  min(most_items, resident), MOE_GEMM_THREADS);
    grid.shared_bytes = moe_lay_out_shared(problem, side, config, &params.shared);
    return (moe_product_launch){
        .grid = grid,
        .map = make_map(problem, side, config, &params.product),
        .gemm = params,
    };
}

static void plan_sum(const moe_problem *problem, const moe_functions *functions, moe_plan *plan)
{
    const gemmrt_moe_desc *desc = problem->desc;
    const int64_t segments = ceil_div(desc->hidden, 32L * MOE_SUM_COLUMNS);
    plan->sum = (moe_sum_params){
        .choices = plan->prepare.params.routing.choices,
        .topk_weights = hopper_describe_matrix(&desc->topk_weights),
        .in = plan->workspace.results,
        .y = hopper_describe_matrix(&desc->y),
        .tokens = (uint32_t)desc->tokens,
        .hidden = (uint32_t)desc->hidden,
        .row_segments = (uint32_t)segments,
        .by_row_segments = kit_make_divisor(segments),
    };
    plan->sum.y.vectorised = problem->options->alignment >= 16 && kit_rows_aligned(&desc->y, 16);
    const int64_t ctas = ceil_div(desc->tokens * segments, MOE_SUM_THREADS / 32);
    plan->sum_grid = make_grid(problem, functions->sum, ctas, MOE_SUM_THREADS);
}

gemmrt_status moe_make_plan(const kit_query *query, const char *name, void *memory)
{
    moe_plan *plan = memory;
    moe_problem problem;
    KIT_TRY(moe_read_problem(&query->device->facts, query->request, &problem));
    KIT_TRY(moe_take_candidate(query, &problem, name, &plan->config));
    plan->workspace = moe_lay_out_workspace(&problem, &plan->config);
    const moe_method method = plan->config.method;
    if (method != MOE_VECTORS) {
        plan_preparation(&problem, query->kernels, plan);
        plan_sum(&problem, query->kernels, plan);
    }
    static moe_product_launch (*const plan_product[])(const moe_problem *, const moe_side *,
                                                      const moe_functions *, const moe_plan *) = {
        [MOE_TILES] = plan_gemm,
        [MOE_STRIPS] = plan_strips,
        [MOE_VECTORS] = plan_vectors,
        [MOE_GENERAL] = plan_general};
    for (int i = 0; i < MOE_PRODUCTS; i++) {
        plan->products[i] = plan_product[method](&problem, &problem.sides[i], query->kernels, plan);
    }
    return GEMMRT_OK;
}
