#include "hip_cdna3/linear/problem.h"

#include "common/addressing.h"
#include "common/operations.h"
#include "hip_cdna3/gemm/problem.h"

/* A buffer's offsets stay below this, with room for a step. */
#define REACH 0x7FFF0000

gemmrt_status projection_features(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                  gemmrt_dtype weight, gemmrt_features *supported,
                                  gemmrt_features *fast)
{
    const gemmrt_features general = GEMMRT_FEATURE_COL_MAJOR | GEMMRT_FEATURE_RAGGED |
                                    GEMMRT_FEATURE_ANY_STRIDE | GEMMRT_FEATURE_SCALE_ANY_BLOCK;
    if (dtype_bits(weight) != 4) {
        KIT_TRY(gemm_features(device, weight, supported, fast));
    }
    *supported = operation_of(operation)->features;
    *fast = *supported & ~general;
    return GEMMRT_OK;
}

static bool changes_within(const gemmrt_scale *scale, int64_t k, int64_t group)
{
    return scale->block_k < k && scale->block_k % group != 0;
}

/* The longest group over which fp8 products take one scale for each fragment of the weights. */
static int fp8_group(const projection *problem)
{
    const gemmrt_scale *scale = &problem->weight_scale;
    bool by_fragment = scales_whole_rows(problem) || scale->block_mn >= problem->n ||
                       scale->block_mn % CDNA3_FRAGMENT == 0;
    return by_fragment && !changes_within(scale, problem->k, CDNA3_STEP_K) &&
                   !changes_within(&problem->x_scale, problem->k, CDNA3_STEP_K)
               ? CDNA3_STEP_K
               : CDNA3_FINE_K;
}

bool projection_uses(const projection *problem, const cdna3_kernel *kernel)
{
    if (problem->quantizes != (kernel->family == PROJECTION_fused)) {
        return false;
    }
    const projection_format *format = format_of_kernel(kernel);
    gemmrt_dtype input = problem->quantizes ? problem->weight.dtype : problem->x.dtype;
    return kernel->family == PROJECTION_general ||
           (format->input == input && format->weight == problem->weight.dtype &&
            (!is_fp8(input) || format->group == fp8_group(problem)));
}

int64_t scale_extent(const gemmrt_scale *scale, int64_t rows, int64_t k)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return 0;
    }
    return (scale_index(scale, 0, rows - 1, k - 1) + 1) * dtype_bytes(scale->dtype);
}

static bool within_reach(const gemmrt_matrix *matrix, int64_t rows)
{
    return (double)rows * (double)matrix->stride_row * (double)dtype_bits(matrix->dtype) / 8 <
           REACH;
}

static const char *scale_obstacle(const projection *problem)
{
    int64_t block = problem->x_scale.block_k;
    if (problem->quantizes && block < problem->k && !is_fast_block(block)) {
        return "x is quantised in blocks other than 32, 64, 128 or a whole row";
    }
    if (changes_within(&problem->x_scale, problem->k, CDNA3_FINE_K) ||
        changes_within(&problem->weight_scale, problem->k, CDNA3_FINE_K)) {
        return "a scale block's length in K is not a multiple of 32";
    }
    if (scale_extent(&problem->x_scale, problem->m, problem->k) >= REACH ||
        scale_extent(&problem->weight_scale, problem->n, problem->k) >= REACH) {
        return "the scales span 2 GiB or more";
    }
    return NULL;
}

const char *projection_needs_general(const projection *problem)
{
    enum { MOST_TILE_ROWS = 256 };
    if (problem->k == 0) {
        return "K is 0";
    }
    if (problem->x.stride_col != 1 || problem->x.packing != GEMMRT_STRIDED) {
        return "x is not row-major";
    }
    if (problem->weight.stride_col != 1) {
        return "the weights are not stored as [N, K]";
    }
    if (problem->k * dtype_bits(problem->weight.dtype) / 8 % CDNA3_CHUNK_BYTES != 0) {
        return "a row of the weights is not a multiple of 16 bytes";
    }
    bool gated = problem->gate_order != CDNA3_UNGATED;
    if (gated && is_fp8(problem->x.dtype) && problem->n / 2 % CDNA3_FRAGMENT != 0) {
        return "the intermediate size is not a multiple of 16";
    }
    if (problem->k >= CDNA3_OFFSET_LIMIT / 4 ||
        !within_reach(&problem->x, problem->gathers ? problem->m : MOST_TILE_ROWS) ||
        !within_reach(&problem->weight, gated ? problem->n + CDNA3_FRAGMENT : MOST_TILE_ROWS)) {
        return "a tile's rows span 2 GiB or more";
    }
    return scale_obstacle(problem);
}

const char *projection_obstacle(const projection *problem, const gemmrt_plan_options *options,
                                const cdna3_kernel *kernel, int64_t tiles_down)
{
    const char *layout = projection_needs_general(problem);
    if (layout != NULL && kernel->family != PROJECTION_general) {
        return layout;
    }
    /* The wide kernels add up K in one order, whatever their tile. Where they take a single row,
     * no other kernel may take more. */
    projection one_row = *problem;
    one_row.m = 1;
    if ((options->flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0 && kernel->family != PROJECTION_wide &&
        projection_needs_general(&one_row) == NULL) {
        return layout != NULL ? layout : "it divides K among waves, which is not batch invariant";
    }
    return tiles_down * tiles_across(problem, kernel) < INT32_MAX / 4
               ? NULL
               : "it would take 2^29 tiles or more";
}
