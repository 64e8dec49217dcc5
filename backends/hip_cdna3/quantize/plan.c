#include "hip_cdna3/quantize/plan.h"

/* Enough lanes to cover a row of a block, up to a whole workgroup. */
static uint32_t lanes_log2(const gemmrt_quantize_desc *desc)
{
    int64_t lanes = min(ceil_div(kit_block_cols(desc), CDNA3_RUN), CDNA3_QUANTIZE_THREADS);
    return (uint32_t)ceil_log2(lanes);
}

tiling quantize_tiling(const gemmrt_quantize_desc *desc, config choice)
{
    int64_t blocks_across = ceil_div(desc->cols, desc->scale.block_k);
    bool grouped = (desc->flags & GEMMRT_GROUPED) != 0;
    bool rows = choice.kernel->family == QUANTIZE_ROWS;
    return (tiling){
        .rows = desc->rows,
        .batch = desc->batch,
        .tile_rows = rows ? CDNA3_QUANTIZE_WAVES : kit_block_rows(desc),
        .tiles_across = ceil_div(blocks_across, rows ? CDNA3_WAVE >> lanes_log2(desc) : 1),
        .splits = choice.splits,
        .band_height = 1,
        .grouped = grouped,
        .packed = grouped && desc->out.stride_batch == 0,
    };
}

cdna3_quantize_params quantize_make_params(const kit_query *query, config choice)
{
    const gemmrt_quantize_desc *desc = query->request->desc;
    tiling tiles = quantize_tiling(desc, choice);
    return (cdna3_quantize_params){
        .schedule = make_schedule(query->device, query->request->options, choice.kernel, &tiles),
        .in = make_matrix(&desc->in),
        .out = make_matrix(&desc->out),
        .scale = make_scale(&desc->scale),
        .max = desc->max,
        .cols = (uint32_t)desc->cols,
        .flags = desc->flags,
        .lanes_log2 = lanes_log2(desc),
        .split_rows = (uint32_t)ceil_div(kit_block_rows(desc), choice.splits),
        .phase = CDNA3_QUANTIZE_WHOLE,
    };
}
