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

/* Whether the kernels can store the sums with 32-bit offsets and aligned chunks, when no term is
 * added. */
static cdna3_plain_output plain_output(const cdna3_epilogue *epilogue, const cdna3_kernel *kernel)
{
    const cdna3_matrix *d = &epilogue->d;
    bool plain = d->stride_col == dtype_bytes(d->dtype) && epilogue->cols % CDNA3_RUN == 0 &&
                 (d->stride_row | d->stride_batch) % CDNA3_CHUNK_BYTES == 0 &&
                 d->stride_row < CDNA3_OFFSET_LIMIT / kernel->tile_m;
    return (cdna3_plain_output){
        .stride_batch = d->stride_batch,
        .stride_split = epilogue->stride_split,
        .stride_row = (uint32_t)d->stride_row,
        .dtype = plain ? d->dtype : GEMMRT_DTYPE_NONE,
    };
}

/* The product then writes partial sums, and the second launch has the real epilogue. */
static void prepare_reduce(gemm_plan *plan, const kit_query *query)
{
    const gemmrt_gemm_desc *desc = query->request->desc;
    cdna3_matrix sums = gemm_partials(desc);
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
        .partials = {sums, sums.stride_batch * desc->batch, (uint32_t)plan->config.splits,
                     (uint32_t)desc->n},
        .epilogue = plan->gemm.epilogue,
    };
    plan->gemm.epilogue = (cdna3_epilogue){
        .d = sums,
        .stride_split = plan->reduce.partials.stride_split,
        .alpha = 1.0F,
        .cols = (uint32_t)desc->n,
    };
}

void gemm_prepare(gemm_plan *plan, const kit_query *query)
{
    const gemmrt_gemm_desc *desc = query->request->desc;
    tiling tiles = gemm_tiling(desc, plan->config);
    cdna3_scales *scales = &plan->gemm.inputs.scales;
    plan->gemm.schedule =
        make_schedule(query->device, query->request->options, plan->config.kernel, &tiles);
    *scales = (cdna3_scales){make_scale(&desc->a_scale), make_scale(&desc->b_scale)};
    plan->gemm.inputs.operands = (cdna3_operands){
        .a = make_matrix(&desc->a),
        .b = make_matrix(&desc->b),
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .split_bytes = (uint32_t)(ceil_div(k_steps(desc), plan->config.splits) * CDNA3_STEP_BYTES),
        .scaled_k = has_fine_scales(desc) ? CDNA3_FINE_K
                                          : CDNA3_STEP_BYTES / (is_fp8(desc->a.dtype) ? 1 : 2),
    };
    plan->gemm.epilogue = (cdna3_epilogue){
        .c = make_matrix(&desc->c),
        .bias = make_matrix(&desc->bias),
        .d = make_matrix(&desc->d),
        .cols = (uint32_t)desc->n,
    };
    if (has_column_scale(desc) && desc->k > 0) {
        cdna3_matrix *columns = &plan->gemm.epilogue.column_scale;
        *columns = scales->b.values;
        columns->stride_col = columns->stride_row;
        scales->b = make_scale(&(gemmrt_scale){0});
    }
    if (desc->flags & GEMMRT_GROUP_OF_ROW) {
        plan->row_runs =
            (kit_row_runs_params){.rows = (uint32_t)desc->m, .groups = (uint32_t)desc->batch};
        plan->gemm.schedule.batch = 0;
        plan->gemm.schedule.items = (uint32_t)min(desc->m * tiles.tiles_across, INT32_MAX);
    }
    if (plan->config.splits > 1) {
        prepare_reduce(plan, query);
    }
    plan->gemm.plain = plain_output(&plan->gemm.epilogue, plan->config.kernel);
}
