#include "hip_cdna3/moe/problem.h"

#include "common/operations.h"

#include <math.h>

enum { LINE_BYTES = 128, CROWDED_STRIDE = 512 };

/* Rows of whole cache lines. A stride that 512 bytes divide would crowd onto few cache channels. */
static gemmrt_matrix own_rows(gemmrt_dtype dtype, int64_t cols)
{
    int64_t size = max(dtype_bytes(dtype), 1);
    int64_t bytes = round_up(cols * size, LINE_BYTES);
    bytes += bytes % CROWDED_STRIDE == 0 ? LINE_BYTES : 0;
    return gemmrt_row_major(dtype, bytes / size);
}

/* x of the projection is fp8 that this layer makes. */
static void quantize_input(projection *problem)
{
    problem->x = own_rows(problem->weight.dtype, problem->k);
    problem->x_scale =
        gemmrt_scale_blocks(1, moe_block_k(&problem->weight_scale, problem->k), problem->k);
}

moe_layer pose_layer(const gemmrt_moe_desc *desc)
{
    bool quantized = (desc->flags & GEMMRT_WIDEN_WEIGHTS) == 0;
    bool interleaved = (desc->flags & GEMMRT_MOE_INTERLEAVED) != 0;
    moe_layer layer = {
        .up = {.m = desc->tokens,
               .n = 2 * desc->intermediate,
               .k = desc->hidden,
               .x = desc->x,
               .weight = desc->w13,
               .bias = desc->w13_bias,
               .x_scale = desc->x_scale,
               .weight_scale = desc->w13_scale,
               .gathers = true,
               .gate_order = interleaved ? CDNA3_GATE_INTERLEAVED : CDNA3_GATE_IN_HALVES,
               .activation = {desc->activation, desc->alpha, desc->beta, desc->limit}},
        .down = {.m = desc->tokens * desc->top_k,
                 .n = desc->hidden,
                 .k = desc->intermediate,
                 .x = own_rows(desc->x.dtype, desc->intermediate),
                 .weight = desc->w2,
                 .bias = desc->w2_bias,
                 .out = own_rows(desc->y.dtype, desc->hidden),
                 .weight_scale = desc->w2_scale},
        .slots = desc->tokens * desc->top_k,
        .quantizes_x = quantized && !is_fp8(desc->x.dtype),
    };
    if (layer.quantizes_x) {
        quantize_input(&layer.up);
    }
    if (quantized) {
        quantize_input(&layer.down);
    }
    layer.up.out = layer.down.x;
    return layer;
}

/* As if each slot chose an expert at random, from all that the map knows. */
static row_tiles expect_tiles(const gemmrt_moe_desc *desc, int64_t slots, int tile_rows)
{
    double all = (double)max(desc->experts, desc->mapped_experts);
    double chosen = 1.0 - pow(1.0 - 1.0 / all, (double)slots);
    double rows = (double)slots / all / chosen;
    /* An expert's last tile is half empty on average. */
    double tiles = 2.0 * rows > tile_rows ? rows / tile_rows + 0.5 : 1.0;
    double experts = chosen * (double)desc->experts;
    int64_t most = (slots + min(desc->experts, slots) * (tile_rows - 1)) / tile_rows;
    return (row_tiles){most, experts * tiles, rows / tiles, experts};
}

static uint64_t take(moe_workspace *workspace, int64_t bytes)
{
    uint64_t offset = workspace->bytes;
    workspace->bytes += (uint64_t)round_up(bytes, LINE_BYTES);
    return offset;
}

static int64_t bytes_of(const gemmrt_matrix *matrix, int64_t rows)
{
    return rows * matrix->stride_row * dtype_bytes(matrix->dtype);
}

static moe_workspace divide_workspace(const moe_layer *layer)
{
    const projection *up = &layer->up;
    const projection *down = &layer->down;
    moe_workspace parts = {0};
    parts.row_count = take(&parts, sizeof(uint32_t));
    parts.tile_list = take(&parts, layer->tiles.most * (int64_t)sizeof(cdna3_tile_rows));
    parts.slot_rows = take(&parts, layer->slots * (int64_t)sizeof(int32_t));
    parts.row_tokens = take(&parts, layer->slots * (int64_t)sizeof(uint32_t));
    if (layer->quantizes_x) {
        parts.x = take(&parts, bytes_of(&up->x, up->m));
        parts.x_scale = take(&parts, scale_extent(&up->x_scale, up->m, up->k));
    }
    if (layer->quantizes_apart) {
        parts.unquantized = take(&parts, bytes_of(&up->out, layer->slots));
    }
    parts.activated = take(&parts, bytes_of(&down->x, layer->slots));
    parts.activated_scale = take(&parts, scale_extent(&down->x_scale, down->m, down->k));
    parts.results = take(&parts, bytes_of(&down->out, layer->slots));
    return parts;
}

moe_layer arrange_layer(const gemmrt_moe_desc *desc, moe_config kernels)
{
    moe_layer layer = pose_layer(desc);
    int64_t block = layer.down.x_scale.block_k;
    bool in_epilogue = kernels.up->family == PROJECTION_wide && is_fast_block(block) &&
                       2 * block <= kernels.up->tile_n;
    layer.quantizes_apart = is_fp8(layer.down.x.dtype) && !in_epilogue;
    if (layer.quantizes_apart) {
        layer.up.out = own_rows(GEMMRT_F32, desc->intermediate);
    }
    layer.tile_rows = (int)min(kernels.up->tile_m, kernels.down->tile_m);
    layer.tiles = expect_tiles(desc, layer.slots, layer.tile_rows);
    layer.workspace = divide_workspace(&layer);
    return layer;
}
