// The end of an MoE layer's first projection: the gated activation, and its quantisation.
#pragma once

#include "linear/quantizer.hip"

#include "common/activation_math.h"

// `first` and `second` are a run of gates and one of ups, or eight interleaved pairs.
DEVICE Run activate_run(Run first, Run second, bool interleaved, const cdna3_activation &rule)
{
    Run gate = first;
    Run up = second;
    if (interleaved) {
        gate = __builtin_shufflevector(first, second, 0, 2, 4, 6, 8, 10, 12, 14);
        up = __builtin_shufflevector(first, second, 1, 3, 5, 7, 9, 11, 13, 15);
    }
    if (rule.kind == GEMMRT_SILU) {
#pragma unroll
        for (int i = 0; i < CDNA3_RUN; i++) {
            gate[i] = activate(GEMMRT_SILU, gate[i], up[i], rule.alpha, rule.beta, rule.limit);
        }
        return gate;
    }
    // The others are rare and long, so their code exists once.
#pragma nounroll
    for (int i = 0; i < CDNA3_RUN; i++) {
        gate.s0 = activate(gemmrt_activation(rule.kind), gate.s0, up.s0, rule.alpha, rule.beta,
                           rule.limit);
        gate = gate.s12345670;
        up = up.s12345670;
    }
    return gate;
}

// Adjacent lanes hold the runs of a block, which is 32, 64 or 128 columns wide. Rows are whole
// runs.
DEVICE void store_quantized(uint64_t address, const cdna3_matrix &scales, uint32_t row,
                            uint32_t col, Run values, int count, const cdna3_quantizer &rule)
{
    float largest = count > 0 ? largest_in_run(values, 0.0F) : 0.0F;
    float scale = scale_for(largest_nearby(largest, rule.block_k / CDNA3_RUN), rule);
    if (count <= 0) {
        return;
    }
    store_global(address, quantize_run(values, 1.0F / scale, rule.max));
    if ((col & (rule.block_k - 1)) == 0) {
        store_global(address_of(scales, 0, row, col >> __builtin_ctz(rule.block_k)), scale);
    }
}
