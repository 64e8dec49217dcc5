#include "cuda_hopper/linear/vector.h"

#include "kit/problems.h"

static int64_t count_warps(int64_t k, int64_t pieces)
{
    return ceil_div(k, pieces * VECTOR_PIECE);
}

int vector_warps(const linear_problem *problem, const linear_kernel *kernel)
{
    return (int)count_warps(problem->desc->k, kernel->pieces);
}

/* The most pieces, unless one fewer takes no more warps. */
static int choose_pieces(int64_t k)
{
    const int fewer = VECTOR_MOST_PIECES - 1;
    return count_warps(k, fewer) == count_warps(k, VECTOR_MOST_PIECES) ? fewer : VECTOR_MOST_PIECES;
}

bool vector_suits(const linear_problem *problem, const linear_kernel *kernel)
{
    const gemmrt_linear_desc *desc = problem->desc;
    const bool plain_scales = desc->weight_scale.stride_k == 1 || problem->scales_constant_along_k;
    /* Its CTAs are too many for any budget of compute units. */
    return !problem->budgeted && desc->n >= kernel->rows && desc->y.stride_col == 1 &&
           plain_scales && kernel->pieces == choose_pieces(desc->k) &&
           vector_warps(problem, kernel) <= VECTOR_MOST_WARPS;
}

const char *vector_tile(const linear_problem *problem, const linear_config *config,
                        linear_tiling *tiling)
{
    if (config->turns != vector_warps(problem, config->kernel) || config->splits > 1) {
        return "it has a turn for each 1024 of K, and no K splits";
    }
    tiling->ctas_m = tiling->token_tiles = 1;
    tiling->ctas_n = tiling->row_tiles = ceil_div(problem->desc->n, config->tile_rows);
    tiling->stages = 1;
    tiling->shared_bytes = config->turns * vector_warp_bytes(config->tile_rows);
    return NULL;
}

vector_params vector_make_params(const linear_params *params)
{
    return (vector_params){
        .weights = params->weight.data,
        .scales = params->scale.data,
        .x = params->x.data,
        .k = params->k,
        .last_row = params->n - params->tile_rows,
        .weight_pitch = (uint32_t)params->weight.stride_row,
        .scale_pitch = (uint32_t)params->scale.stride_row,
        .block_k = params->scale.block_k,
        .y = (uint16_t *)params->y.data,
        .bias = params->bias,
        .next_weights = params->next_weights,
        .next_bytes = params->next_bytes,
    };
}
