// Quantises rows in blocks of any width: x beside the routing, and the activated values where the
// first projection's tile does not hold a whole block.
#pragma once

#include "linear/quantizer.hip"
#include "params.h"

// A lane keeps its first run in registers, so a block of up to 128 is read once.
DEVICE void quantize_span(const cdna3_row_quantize_params &params, uint32_t item, uint32_t lane)
{
    const cdna3_quantizer &rule = params.quantizer;
    uint32_t row = divide(item, params.spans);
    uint32_t span = item - row * params.spans.value;
    uint32_t block = (span * CDNA3_WAVE + lane) >> params.lanes_log2;
    uint32_t lanes = 1U << params.lanes_log2;
    uint32_t begin = uint32_t(min<uint64_t>(uint64_t(block) * rule.block_k, params.cols));
    uint32_t end = min(begin + rule.block_k, params.cols);
    uint32_t first = begin + (lane & (lanes - 1)) * CDNA3_RUN;
    auto load = [&](uint32_t col) {
        return load_run(params.in, address_of(params.in, 0, row, col), int(end - col));
    };

    Run kept = first < end ? load(first) : Run(0.0F);
    float largest = largest_in_run(kept, 0.0F);
    for (uint32_t col = first + lanes * CDNA3_RUN; col < end; col += lanes * CDNA3_RUN) {
        largest = largest_in_run(load(col), largest);
    }
    float scale = scale_for(largest_nearby(largest, lanes), rule);
    for (uint32_t col = first; col < end; col += lanes * CDNA3_RUN) {
        store_run<uint8_t>(address_of(params.out, 0, row, col), 1,
                           quantize_run(col == first ? kept : load(col), 1.0F / scale, rule.max),
                           int(end - col));
    }
    if (first == begin && begin < end) {
        store_global(address_of(params.scale, 0, row, block), scale);
    }
}

// This is workgroup `index` of the `count` that share the rows.
template <int Waves>
DEVICE void quantize_rows(const cdna3_row_quantize_params &params, uint32_t index, uint32_t count)
{
    Thread thread;
    uint32_t rows =
        params.row_count ? uniform(load_global<uint32_t>(params.row_count)) : params.rows;
    for (uint32_t item = index * Waves + thread.wave; item < rows * params.spans.value;
         item += count * Waves) {
        quantize_span(params, item, thread.lane);
    }
}
