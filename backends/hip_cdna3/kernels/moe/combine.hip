// The weighted sum of each token's results, in the order of its slots. A workgroup is one wave on
// a span of one token, so that even a single token spreads over many compute units.
#pragma once

#include "matrix.hip"
#include "params.h"

// `Words` is what a run of results takes: 4, or 8 in f32.
template <int Words>
DEVICE Run weighted_sum(const cdna3_combine_params &params, int32_t lane_row, float lane_weight,
                        uint32_t col)
{
    constexpr uint32_t in_flight = 8;
    uint32_t offset = col < params.cols ? Thread().lane * Words * 4 : OUT_OF_RANGE;
    uint32_t first_col = uniform(col);
    Run sums = 0.0F;
    for (uint32_t first = 0; first < params.top_k; first += in_flight) {
        Chunk runs[in_flight][Words / 4];
#pragma unroll
        for (uint32_t i = 0; i < in_flight; i++) {
            // A slot with no row has an empty buffer.
            int32_t row = __builtin_amdgcn_readlane(lane_row, first + i);
            auto buffer = raw_buffer(address_of(params.results, 0, max(row, 0), first_col),
                                     uniform(row < 0 ? 0 : OUT_OF_RANGE));
#pragma unroll
            for (int half = 0; half < Words / 4; half++) {
                runs[i][half] = __builtin_amdgcn_raw_buffer_load_b128(
                    buffer, offset + half * sizeof(Chunk), 0, 0);
            }
        }
#pragma unroll
        for (uint32_t i = 0; i < in_flight; i++) {
            int weight = __builtin_amdgcn_readlane(__builtin_bit_cast(int, lane_weight), first + i);
            Run values;
            if constexpr (Words == CDNA3_RUN) {
                values = __builtin_bit_cast(Run, runs[i]);
            } else {
                values = widen(runs[i][0], params.results.dtype);
            }
            sums = __builtin_elementwise_fma(values, Run(__builtin_bit_cast(float, weight)), sums);
        }
    }
    return sums;
}

DEVICE void combine_span(const cdna3_combine_params &params, uint32_t item)
{
    uint32_t lane = Thread().lane;
    uint32_t token = divide(item, params.spans);
    uint32_t col = (item - token * params.spans.value) * CDNA3_COMBINE_COLS + lane * CDNA3_RUN;

    // Lane j looks after slot j. Without a row its weight is 0, whatever the caller's was.
    uint32_t slot = min(lane, params.top_k - 1);
    int32_t row = load_global<int32_t>(params.slot_rows + 4 * (token * params.top_k + slot));
    float weight = load_float(address_of(params.weights, 0, token, slot), params.weights.dtype);
    row = lane < params.top_k ? row : -1;
    weight = row < 0 ? 0.0F : weight;

    Run sums = params.results.dtype == GEMMRT_F32 ? weighted_sum<8>(params, row, weight, col)
                                                  : weighted_sum<4>(params, row, weight, col);
    store_floats(params.y, address_of(params.y, 0, token, col), sums, int(params.cols - col));
}
