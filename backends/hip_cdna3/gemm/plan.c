#include "hip_cdna3/gemm/plan.h"

/* The tiles that one XCD runs at once form a patch about this many rows high. */
enum { BAND_ROWS = 1024 };

tiling gemm_tiling(const gemmrt_gemm_desc *desc, config choice)
{
    return (tiling){
        .rows = desc->m,
        .batch = desc->batch,
        .tile_rows = choice.kernel->tile_m,
        .tiles_across = ceil_div(desc->n, choice.kernel->tile_n),
        .splits = choice.splits,
        .band_height = BAND_ROWS / choice.kernel->tile_m,
        .by_xcd = true,
        .grouped = is_grouped(desc),
        .packed = is_grouped(desc) && desc->d.stride_batch == 0,
    };
}

cdna3_matrix gemm_partials(const gemmrt_gemm_desc *desc)
{
    gemmrt_matrix partials = gemmrt_row_major(GEMMRT_F32, round_up(desc->n, CDNA3_RUN));
    partials.stride_batch = desc->m * partials.stride_row;
    return make_matrix(&partials);
}

/* The product then writes plain partial sums, and the second launch has the real epilogue. */
static void prepare_reduce(gemm_plan *plan, const kit_query *query)
{
    const gemmrt_gemm_desc *desc = query->request->desc;
    cdna3_matrix partials = gemm_partials(desc);
    tiling tiles = {
        .rows = desc->m,
        .batch = desc->batch,
        .tile_rows = 1,
        .tiles_across = ceil_div(desc->n, CDNA3_WAVE_COLS),
        .splits = 1,
        .band_height = 1,
    };
    plan->reduce = (cdna3_reduce_params){
        .schedule = make_schedule(query->device, query->request->options,
                                  &gemm_kernels[KERNEL_REDUCE], &tiles),
        .partials = partials,
        .epilogue = plan->gemm.epilogue,
        .stride_split = partials.stride_batch * desc->batch,
        .splits = (uint32_t)plan->config.splits,
    };
    plan->gemm.epilogue = (cdna3_epilogue){
        .d = partials,
        .stride_split = plan->reduce.stride_split,
        .alpha = 1.0F,
        .cols = (uint32_t)round_up(desc->n, CDNA3_RUN),
    };
}

void gemm_prepare(gemm_plan *plan, const kit_query *query)
{
    const gemmrt_gemm_desc *desc = query->request->desc;
    tiling tiles = gemm_tiling(desc, plan->config);
    plan->gemm = (cdna3_gemm_params){
        .schedule =
            make_schedule(query->device, query->request->options, plan->config.kernel, &tiles),
        .a = make_matrix(&desc->a),
        .b = make_matrix(&desc->b),
        .a_scale = make_scale(&desc->a_scale),
        .b_scale = make_scale(&desc->b_scale),
        .epilogue = {.c = make_matrix(&desc->c),
                     .bias = make_matrix(&desc->bias),
                     .d = make_matrix(&desc->d),
                     .cols = (uint32_t)desc->n},
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .split_bytes = (uint32_t)(ceil_div(k_steps(desc), plan->config.splits) * CDNA3_STEP_BYTES),
    };
    if (has_column_scale(desc) && desc->k > 0) {
        cdna3_matrix *columns = &plan->gemm.epilogue.column_scale;
        *columns = plan->gemm.b_scale.values;
        columns->stride_col = columns->stride_row;
        plan->gemm.b_scale = make_scale(&(gemmrt_scale){0});
    }
    if (plan->config.splits > 1) {
        prepare_reduce(plan, query);
    }
}
