// The last launch of a layer: each token's results are weighted and added in the order of its
// choices. A warp takes a segment of one token's row.
#pragma once

#include "choices.cuh"
#include "scales.cuh"

template <typename Element>
struct Columns {
    uint4 chunks[MOE_SUM_COLUMNS * sizeof(Element) / sizeof(uint4)];
};

// Lane j holds the weight of choice j, and bit j of `chosen` says whether it has an expert.
template <typename Element, bool BF16>
DEVICE void add_results(const moe_sum_params &p, uint32_t token, uint32_t column, uint32_t chosen,
                        float own_weight, float *sums)
{
    constexpr int IN_FLIGHT = 16 / sizeof(Element);
    const uint8_t *row =
        p.in.values + uint64_t{token} * p.choices.top_k * p.in.pitch + column * sizeof(Element);
#pragma unroll 1
    for (uint32_t first = 0; first < p.choices.top_k; first += IN_FLIGHT) {
        const auto present = [&](int i) { return column < p.hidden && (chosen >> first >> i & 1); };
        Columns<Element> results[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, row += p.in.pitch) {
            if (present(i)) {
                // The last use: these lines should leave L2 before those that are still to be read.
                const uint4 *from = reinterpret_cast<const uint4 *>(row);
#pragma unroll
                for (uint4 &chunk : results[i].chunks) {
                    chunk = __ldcs(from++);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const float weight = __shfl_sync(ALL_LANES, own_weight, first + i);
            Element values[MOE_SUM_COLUMNS];
            memcpy(values, &results[i], sizeof values);
#pragma unroll
            for (int c = 0; c < MOE_SUM_COLUMNS; c++) {
                if constexpr (sizeof(Element) == 4) {
                    sums[c] = fmaf(weight, values[c], sums[c]);
                } else {
                    sums[c] = fmaf(weight, widen(values[c], BF16), sums[c]);
                }
            }
        }
    }
}

template <typename Element>
DEVICE void store_columns(const moe_sum_params &p, uint32_t token, uint32_t column,
                          const void *bits)
{
    Element *to = element_at<Element>(p.y, token * p.y.stride_row + column);
    if (p.y.vectorised && column + MOE_SUM_COLUMNS <= p.hidden) {
        Columns<Element> columns;
        memcpy(&columns, bits, sizeof columns);
        *reinterpret_cast<Columns<Element> *>(to) = columns;
        return;
    }
    Element values[MOE_SUM_COLUMNS];
    memcpy(values, bits, sizeof values);
#pragma unroll
    for (int c = 0; c < MOE_SUM_COLUMNS; c++) {
        if (column + c < p.hidden) {
            to[c] = values[c];
        }
    }
}

DEVICE void sum_segment(const moe_sum_params &p, uint32_t token, uint32_t column)
{
    const uint32_t choice = min(lane_index(), p.choices.top_k - 1);
    uint32_t weight_bits = 0;
    load_bits<1>(
        p.topk_weights, [&](int) { return token * p.topk_weights.stride_row + choice; },
        &weight_bits);
    const bool counts = find_expert(p.choices, token * p.choices.top_k + choice) != NO_EXPERT &&
                        choice == lane_index();
    const uint32_t chosen = __ballot_sync(ALL_LANES, counts);
    float weight;
    widen_bits<1>(p.topk_weights.dtype, &weight_bits, 0.0F, &weight);
    weight = counts ? weight : 0.0F;

    wait_for_previous_kernel();
    let_next_kernel_start();
    float sums[MOE_SUM_COLUMNS] = {};
    if (p.y.dtype == GEMMRT_F32) {
        add_results<float, false>(p, token, column, chosen, weight, sums);
        store_columns<float>(p, token, column, sums);
        return;
    }
    if (p.y.dtype == GEMMRT_BF16) {
        add_results<uint16_t, true>(p, token, column, chosen, weight, sums);
    } else {
        add_results<uint16_t, false>(p, token, column, chosen, weight, sums);
    }
    uint32_t pairs[MOE_SUM_COLUMNS / 2];
    narrow_pairs<MOE_SUM_COLUMNS / 2>(sums, p.y.dtype == GEMMRT_BF16, pairs);
    store_columns<uint16_t>(p, token, column, pairs);
}

DEVICE void sum_results(const moe_sum_params &p)
{
    constexpr uint32_t WARPS = MOE_SUM_THREADS / 32;
#pragma unroll 1
    for (uint32_t segment = blockIdx.x * WARPS + warp_index(); segment < p.tokens * p.row_segments;
         segment += gridDim.x * WARPS) {
        const uint32_t token = divide(segment, p.by_row_segments);
        sum_segment(p, token,
                    ((segment - token * p.row_segments) * 32 + lane_index()) * MOE_SUM_COLUMNS);
    }
}
