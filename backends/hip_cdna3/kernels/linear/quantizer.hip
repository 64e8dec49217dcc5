// Quantisation inside other kernels, with the bits that the quantize operation gives.
#pragma once

#include "encode.hip"
#include "matrix.hip"
#include "params.h"

DEVICE float scale_for(float largest, const cdna3_quantizer &rule)
{
    float scale = quantize_scale(largest, rule.max);
    return rule.pow2_scale ? quantize_pow2_scale(scale) : scale;
}

DEVICE Fp8Run quantize_run(Run values, float inverse, float max)
{
#pragma unroll
    for (int i = 0; i < CDNA3_RUN; i++) {
        values[i] = quantize_limit(values[i], inverse, max);
    }
    return encode(values, GEMMRT_F8_E4M3FNUZ);
}

// The largest magnitude in each aligned set of `lanes` lanes, from 2 to 16. Magnitudes order as
// their bits do, and DPP needs no trip through the LDS.
DEVICE float largest_nearby(float magnitude, uint32_t lanes)
{
    enum { SWAP_LANES = 0xB1, SWAP_PAIRS = 0x4E, MIRROR_EIGHT = 0x141, MIRROR_SIXTEEN = 0x140 };
    uint32_t bits = __builtin_bit_cast(uint32_t, magnitude);
    auto widen_to = [&](uint32_t width, uint32_t other) {
        bits = lanes >= width ? max(bits, other) : bits;
    };
    widen_to(2, __builtin_amdgcn_update_dpp(0, bits, SWAP_LANES, 0xF, 0xF, true));
    widen_to(4, __builtin_amdgcn_update_dpp(0, bits, SWAP_PAIRS, 0xF, 0xF, true));
    widen_to(8, __builtin_amdgcn_update_dpp(0, bits, MIRROR_EIGHT, 0xF, 0xF, true));
    widen_to(16, __builtin_amdgcn_update_dpp(0, bits, MIRROR_SIXTEEN, 0xF, 0xF, true));
    return __builtin_bit_cast(float, bits);
}
