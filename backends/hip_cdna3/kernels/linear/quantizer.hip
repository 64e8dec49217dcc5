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

// The 16 values of f16 or bf16 from which a lane makes a chunk of fp8. Infinities, NaN and values
// that must be limited are rare, so a wave looks for them in its maxima before it deals with them.
class WideChunk
{
  public:
    DEVICE WideChunk(Chunk first, Chunk second, uint32_t format)
        : words(__builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7)), dtype(format),
          top(largest_bits<uint16_t>(0))
    {
    }

    // Of the finite values. With the bias, the others pass 0x7FFF and so lose.
    DEVICE float largest() const
    {
        uint16_t infinity = dtype == GEMMRT_F16 ? 0x7C00 : 0x7F80;
        return value_of(in_any_lane(top >= infinity) ? largest_bits<int16_t>(0x8000 - infinity)
                                                     : top);
    }

    DEVICE Chunk quantize(float scale, float max) const
    {
        float inverse = 1.0F / scale;
        Run runs[] = {widen(words.lo, dtype) * inverse, widen(words.hi, dtype) * inverse};
        // Limiting changes nothing unless a value rounds past the limit. Overflow gives NaN's code.
        uint32_t codes = __builtin_amdgcn_cvt_pk_fp8_f32(__builtin_fabsf(value_of(top) * inverse),
                                                         max, 0, false);
        if (in_any_lane(uint8_t(codes) > uint8_t(codes >> 8))) {
#pragma unroll
            for (int i = 0; i < 2 * CDNA3_RUN; i++) {
                float value = runs[i / CDNA3_RUN][i % CDNA3_RUN];
                runs[i / CDNA3_RUN][i % CDNA3_RUN] =
                    value == value ? __builtin_amdgcn_fmed3f(value, -max, max) : value;
            }
        }
        Fp8Run bytes[] = {encode(runs[0], GEMMRT_F8_E4M3FNUZ), encode(runs[1], GEMMRT_F8_E4M3FNUZ)};
        return __builtin_bit_cast(Chunk, bytes);
    }

  private:
    Vector<uint32_t, CDNA3_RUN> words;
    uint32_t dtype;
    uint16_t top; // the largest magnitude's bits, infinities and NaN included

    static DEVICE bool in_any_lane(bool condition)
    {
        return __builtin_expect(__builtin_amdgcn_ballot_w64(condition) != 0, false);
    }

    DEVICE float value_of(uint16_t bits) const
    {
        return dtype == GEMMRT_F16 ? float(__builtin_bit_cast(_Float16, bits))
                                   : __builtin_bit_cast(float, uint32_t(bits) << 16);
    }

    // Magnitudes order as their bits do, two to an instruction.
    template <class Bits>
    DEVICE uint16_t largest_bits(uint16_t bias) const
    {
        using Pair = Vector<Bits, 2>;
        Pair pair = bias;
#pragma unroll
        for (int i = 0; i < CDNA3_RUN; i++) {
            uint32_t biased = (words[i] & 0x7FFF7FFF) + bias * 0x00010001U;
            pair = __builtin_elementwise_max(pair, __builtin_bit_cast(Pair, biased));
        }
        return max(pair.x, pair.y) - bias;
    }
};
