#include "cuda_hopper/quantize/plan.h"

#include "kit/problems.h"

enum {
    WARP_THREADS = 32,
    USUAL_THREADS = 256,
    /* Bounds the grid, and keeps the kernels' 32-bit indices from overflowing. */
    MAX_SHARES = 1 << 20,
    MAX_ROUNDS_FOR_A_WARP = 4,
};

const char *quantize_why_not_in_pieces(const gemmrt_request *request)
{
    const gemmrt_quantize_desc *desc = request->desc;
    if (request->options->alignment < 16) {
        return "the pointers are not on 16-byte boundaries";
    }
    if (!kit_rows_aligned(&desc->in, 16)) {
        return "the input's rows are not contiguous and on 16-byte boundaries";
    }
    if (!kit_rows_aligned(&desc->out, QUANTIZE_PIECE)) {
        return "the output's rows are not contiguous and on 8-byte boundaries";
    }
    if (desc->cols % QUANTIZE_PIECE != 0 || kit_block_cols(desc) % QUANTIZE_PIECE != 0) {
        return "the columns, or those of a scale block, are not a multiple of 8";
    }
    return NULL;
}

static quantize_params describe_problem(const gemmrt_quantize_desc *desc)
{
    const gemmrt_scale *scale = &desc->scale;
    return (quantize_params){
        .in_strides = {desc->in.stride_row, desc->in.stride_col, desc->in.stride_batch},
        .out_strides = {desc->out.stride_row, desc->out.stride_col, desc->out.stride_batch},
        .scale_strides = {scale->stride_mn, scale->stride_k, scale->stride_batch},
        .rows = (uint32_t)desc->rows,
        .cols = (uint32_t)desc->cols,
        .batch = (uint32_t)desc->batch,
        .block_rows = (uint32_t)kit_block_rows(desc),
        .block_cols = (uint32_t)kit_block_cols(desc),
        .row_blocks = (uint32_t)ceil_div(desc->rows, scale->block_mn),
        .col_blocks = (uint32_t)ceil_div(desc->cols, scale->block_k),
        .parts = 1,
        .out_dtype = desc->out.dtype,
        .max = desc->max,
        .scale_dtype = scale->dtype,
        .flags = desc->flags,
    };
}

int64_t quantize_rounds(const quantize_params *params, quantize_family family)
{
    int64_t piece = family == QUANTIZE_GENERAL ? 1 : QUANTIZE_PIECE;
    return ceil_div((int64_t)params->block_rows * params->block_cols,
                    piece * QUANTIZE_PIECES_IN_FLIGHT);
}

static uint32_t choose_team(const quantize_method *method, int64_t rounds, uint32_t threads)
{
    if (method->family == QUANTIZE_1X128) {
        return QUANTIZE_1X128_TEAM;
    }
    if (method->two_steps || rounds > WARP_THREADS * MAX_ROUNDS_FOR_A_WARP) {
        return threads;
    }
    uint32_t team = 1;
    while (team < WARP_THREADS && team < rounds) {
        team *= 2;
    }
    return team;
}

static int64_t blocks_per_entry(const quantize_params *params)
{
    return (int64_t)params->row_blocks * params->col_blocks;
}

bool quantize_measures_apart(const quantize_params *params)
{
    return params->parts > 1 && !(params->flags & GEMMRT_QUANTIZE_GIVEN_SCALE);
}

uint64_t quantize_workspace_bytes(const quantize_params *params)
{
    uint64_t parts = (uint64_t)blocks_per_entry(params) * params->batch * params->parts;
    return quantize_measures_apart(params) ? parts * sizeof(float) : 0;
}

const char *quantize_configure(const quantize_method *method, const gemmrt_request *request,
                               quantize_plan *plan)
{
    const gemmrt_quantize_desc *desc = request->desc;
    quantize_params *params = &plan->params;
    *params = describe_problem(desc);
    int64_t blocks = blocks_per_entry(params);
    const char *why_not = quantize_why_not_in_pieces(request);
    if (method->family != QUANTIZE_GENERAL && why_not != NULL) {
        return why_not;
    }
    if (method->family == QUANTIZE_1X128 &&
        (params->block_rows != 1 || params->block_cols != min(128, desc->cols) ||
         blocks > INT32_MAX)) {
        return "the scale blocks are not 1x128";
    }

    /* Only the size of the grid can keep a kernel off a multiprocessor. */
    bool budgeted = (request->features & GEMMRT_FEATURE_UNIT_BUDGET) != 0;
    int64_t units = request->options->compute_units;
    plan->grid.threads = budgeted ? QUANTIZE_MAX_THREADS : USUAL_THREADS;
    int64_t resident = units * (QUANTIZE_MAX_THREADS / plan->grid.threads);
    int64_t rounds = quantize_rounds(params, method->family);
    params->team = choose_team(method, rounds, plan->grid.threads);
    if (method->two_steps) {
        int64_t parts = min(ceil_div(rounds, params->team), resident / desc->batch / blocks);
        if (parts < 2) {
            return "the scale blocks are too small or too many to be worth cutting";
        }
        params->parts = (uint32_t)parts;
        if (quantize_workspace_bytes(params) > request->options->workspace_limit) {
            return "it needs more workspace than the limit";
        }
    }

    /* Most of a group's rows are usually inactive, so groups get CTAs by the GPU's size. */
    int64_t shares = desc->flags & GEMMRT_GROUPED ? 4 * resident : MAX_SHARES;
    params->slices =
        (uint32_t)min(ceil_div(blocks * params->parts, plan->grid.threads / params->team),
                      ceil_div(shares, desc->batch));
    plan->grid.ctas = (uint32_t)min(desc->batch * params->slices, budgeted ? units : MAX_SHARES);
    return NULL;
}
