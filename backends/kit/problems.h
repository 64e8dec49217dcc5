/* What planners ask of a canonical problem, whatever their device. */
#ifndef GEMMRT_KIT_PROBLEMS_H
#define GEMMRT_KIT_PROBLEMS_H

#include "common/formats.h"
#include "common/integer_math.h"
#include "kit/row_runs.h"

#include <gemmrt/plugin.h>

#define KIT_USUAL_SCALES                                                                           \
    (GEMMRT_FEATURE_SCALE_TENSOR | GEMMRT_FEATURE_SCALE_ROW | GEMMRT_FEATURE_SCALE_1X128 |         \
     GEMMRT_FEATURE_SCALE_128X128)
#define KIT_ANY_SCHEDULE                                                                           \
    (GEMMRT_FEATURE_BATCH | GEMMRT_FEATURE_GROUPED | GEMMRT_FEATURE_BATCH_INVARIANT |              \
     GEMMRT_FEATURE_UNIT_BUDGET)
#define KIT_ANY_LAYOUT                                                                             \
    (KIT_USUAL_SCALES | GEMMRT_FEATURE_SCALE_ANY_BLOCK | GEMMRT_FEATURE_COL_MAJOR |                \
     GEMMRT_FEATURE_RAGGED | GEMMRT_FEATURE_ANY_STRIDE)
#define KIT_ANY_EPILOGUE (GEMMRT_FEATURE_ADD_C | GEMMRT_FEATURE_BIAS | GEMMRT_FEATURE_MIXED_DTYPES)

/* Whether the rows are contiguous, and each starts a multiple of `bytes` after the first. */
static inline bool kit_rows_aligned(const gemmrt_matrix *matrix, int64_t bytes)
{
    const int64_t elements = max(8 * bytes / max(dtype_bits(matrix->dtype), 1), 1);
    return matrix->stride_col == 1 && matrix->stride_row % elements == 0 &&
           matrix->stride_batch % elements == 0;
}

/* The rows of one product, as far as the host knows. */
static inline int64_t kit_expected_rows(const gemmrt_gemm_desc *desc)
{
    return desc->flags & GEMMRT_GROUPED ? desc->expected_group_rows : desc->m;
}

/* Room for a run in each row. */
static inline uint64_t kit_row_runs_bytes(const gemmrt_gemm_desc *desc)
{
    return desc->flags & GEMMRT_GROUP_OF_ROW ? (uint64_t)(desc->m + 1) * sizeof(kit_row_run) : 0;
}

static inline int64_t kit_block_rows(const gemmrt_quantize_desc *desc)
{
    return min(desc->scale.block_mn, desc->rows);
}

static inline int64_t kit_block_cols(const gemmrt_quantize_desc *desc)
{
    return min(desc->scale.block_k, desc->cols);
}

/* What a quantisation moves, if it reads its input `passes` times. */
static inline double kit_quantize_bytes(const gemmrt_quantize_desc *desc, int passes)
{
    const int64_t inputs = desc->flags & GEMMRT_QUANTIZE_SILU_MUL ? 2 : 1;
    return (double)desc->batch * (double)(desc->rows * desc->cols) *
           (double)(passes * inputs * dtype_bytes(desc->in.dtype) + 1);
}

#endif
