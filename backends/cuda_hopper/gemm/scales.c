#include "cuda_hopper/gemm/scales.h"

#include "common/integer_math.h"
#include "cuda_hopper/operands.h"

enum { SCALE_BYTES = 4, TMA_SHARED_ALIGNMENT = 128 };
enum { LEAST_TMA_STEPS = 16 };
enum { LEAST_TMA_ROWS = 32 }; /* fewer take a copy or two, which is sooner done */

/* The epilogue applies a scale of B that is the same along K, so the ring then holds ones. */
static const gemmrt_scale *staged_b_scale(const gemm_problem *problem)
{
    static const gemmrt_scale none;
    return problem->scales_columns ? &none : &problem->desc->b_scale;
}

static int64_t scale_steps(const gemm_problem *problem)
{
    return ceil_div(problem->desc->k, problem->block_k);
}

static int table_bytes(const gemmrt_scale *scale, int entries)
{
    return entries * SCALE_BYTES * (scale->stride_k != 0 ? HOPPER_SCALE_STEPS : 1);
}

/* A swapped kernel reads neighbouring rows' scales as pairs, so each row needs an entry. */
static int a_entries(const gemm_problem *problem, const gemm_config *config,
                     const gemm_tiling *tiling)
{
    const bool shared = problem->desc->a_scale.stride_mn == 0;
    return shared && config->kernel->form != HOPPER_FORM_swapped ? 1 : tiling->tile_m;
}

static int b_entries(const gemm_config *config, const gemm_tiling *tiling)
{
    return tiling->tile_n / hopper_weight_group(config->kernel->form, config->kernel->width);
}

static int b_table_offset(const gemm_problem *problem, const gemm_config *config,
                          const gemm_tiling *tiling)
{
    return (int)round_up(table_bytes(&problem->desc->a_scale, a_entries(problem, config, tiling)),
                         16);
}

int gemm_scale_slot_bytes(const gemm_problem *problem, const gemm_config *config,
                          const gemm_tiling *tiling)
{
    return (int)round_up(b_table_offset(problem, config, tiling) +
                             table_bytes(staged_b_scale(problem), b_entries(config, tiling)),
                         TMA_SHARED_ALIGNMENT);
}

static bool aligned(const gemmrt_scale *scale, int64_t stride, int64_t elements)
{
    return stride % elements == 0 && scale->stride_batch % elements == 0 &&
           max(stride, scale->stride_batch) < HOPPER_TMA_STRIDE_LIMIT / SCALE_BYTES;
}

/* Whether every CTA can load a row's scales `run` steps at a time. */
static bool loads_in_runs(const gemm_problem *problem, const gemm_config *config,
                          const gemmrt_scale *scale, int run)
{
    const int splits = hopper_is_fine(config->kernel->form) ? 1 : config->k_splits;
    return scale->stride_k == 1 && aligned(scale, scale->stride_mn, run) &&
           scale_steps(problem) % ((int64_t)run * splits) == 0;
}

static hopper_scale_path plainest_path(const gemm_problem *problem, const gemm_config *config,
                                       const gemmrt_scale *scale, int rows_per_entry)
{
    const bool evenly_spaced =
        (scale->block_k == problem->block_k || scale->stride_k == 0) &&
        (rows_per_entry > 1 || scale->block_mn == 1 || scale->stride_mn == 0);
    if (evenly_spaced && scale->dtype == GEMMRT_F32) {
        return HOPPER_SCALES_SINGLES;
    }
    return evenly_spaced && scale->dtype == GEMMRT_E8M0 &&
                   loads_in_runs(problem, config, scale, HOPPER_SCALE_STEPS)
               ? HOPPER_SCALES_CODES
               : HOPPER_SCALES_CONVERTED;
}

/* A step's entries lie side by side. */
static hopper_scale_table make_table(const gemm_problem *problem, const gemm_config *config,
                                     const gemmrt_scale *scale, int entries, int rows_per_entry)
{
    return (hopper_scale_table){
        .path = plainest_path(problem, config, scale, rows_per_entry),
        .entry_bytes = entries > 1 ? SCALE_BYTES : 0,
        .step_bytes = scale->stride_k != 0 ? entries * SCALE_BYTES : 0,
        .rows = entries * rows_per_entry,
        .bytes = table_bytes(scale, entries),
        .source = hopper_describe_scale(scale),
    };
}

/* For evenly spaced scales. */
static hopper_scale_path quickest_a_path(const gemm_problem *problem, const gemm_config *config,
                                         const gemm_tiling *tiling)
{
    const gemmrt_scale *scale = &problem->desc->a_scale;
    const hopper_form form = config->kernel->form;
    if (form == HOPPER_FORM_general || scale->stride_mn == 0 || tiling->tile_m < LEAST_TMA_ROWS) {
        return HOPPER_SCALES_SINGLES;
    }
    if (scale->stride_mn == 1 && aligned(scale, scale->stride_k, 4)) {
        return HOPPER_SCALES_TMA_COLUMNS;
    }
    /* A swapped kernel reads neighbouring rows as pairs. */
    if (scale->stride_k != 1 || form == HOPPER_FORM_swapped) {
        return HOPPER_SCALES_SINGLES;
    }
    /* TMA takes as long over a row of scales as over a row of values. That is still the cheaper way
     * on a long walk with the largest tiles, whose scaling leaves no issue slots for copies. */
    const bool crowded =
        config->kernel->consumers == 3 || tiling->tile_m * tiling->tile_n >= 128 * 256;
    if (crowded && tiling->k_steps >= LEAST_TMA_STEPS && config->k_splits == 1 &&
        aligned(scale, scale->stride_mn, 4)) {
        return HOPPER_SCALES_TMA_ROWS;
    }
    return loads_in_runs(problem, config, scale, 2) ? HOPPER_SCALES_PAIRS : HOPPER_SCALES_SINGLES;
}

static hopper_map_recipe make_map(const gemm_problem *problem, const gemm_tiling *tiling,
                                  bool by_rows)
{
    const gemmrt_gemm_desc *desc = problem->desc;
    const gemmrt_scale *scale = &desc->a_scale;
    const bool varies = scale->stride_k != 0;
    const int64_t line = by_rows ? scale->stride_mn : varies ? scale->stride_k : 4;
    hopper_map_recipe map = {
        .rank = 3,
        .type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        .extents[2] = scale->stride_batch != 0 ? desc->batch : 1,
        .stride_bytes = {line * SCALE_BYTES,
                         (scale->stride_batch != 0 ? scale->stride_batch : line) * SCALE_BYTES},
        .box[2] = 1,
    };
    map.extents[by_rows] = desc->m;
    map.box[by_rows] = tiling->tile_m;
    map.extents[!by_rows] = varies ? scale_steps(problem) : 1;
    map.box[!by_rows] = varies ? HOPPER_SCALE_STEPS : 1;
    return map;
}

void gemm_plan_scales(const gemm_problem *problem, const gemm_config *config,
                      const gemm_tiling *tiling, hopper_gemm_params *params, hopper_map_recipe *map)
{
    const int columns = b_entries(config, tiling);
    params->b_scale =
        make_table(problem, config, staged_b_scale(problem), columns, tiling->tile_n / columns);
    params->b_scale.offset = b_table_offset(problem, config, tiling);

    hopper_scale_table *a = &params->a_scale;
    *a =
        make_table(problem, config, &problem->desc->a_scale, a_entries(problem, config, tiling), 1);
    if (a->path == HOPPER_SCALES_SINGLES) {
        a->path = quickest_a_path(problem, config, tiling);
    }
    if (a->path == HOPPER_SCALES_TMA_ROWS || a->path == HOPPER_SCALES_PAIRS) {
        a->entry_bytes = HOPPER_SCALE_STEPS * SCALE_BYTES;
        a->step_bytes = SCALE_BYTES;
    }
    a->eight_entry_bytes = 8 * a->entry_bytes;
    if (hopper_scales_by_tma(a->path)) {
        *map = make_map(problem, tiling, a->path == HOPPER_SCALES_TMA_ROWS);
    }
}

void gemm_bind_scales(hopper_scale_table *table, const void *address)
{
    const uintptr_t alignment = table->path == HOPPER_SCALES_PAIRS ? 8 : HOPPER_TMA_ALIGNMENT;
    if (table->source.values.dtype != GEMMRT_DTYPE_NONE) {
        table->source.values.data = address;
    }
    if (table->path < HOPPER_SCALES_SINGLES && (uintptr_t)address % alignment != 0) {
        table->path = HOPPER_SCALES_SINGLES;
    } else if (table->path == HOPPER_SCALES_CODES && (uintptr_t)address % HOPPER_SCALE_STEPS != 0) {
        table->path = HOPPER_SCALES_CONVERTED;
    }
}
