// What a warp does with a strip. The CTA's warps take turns at K's blocks of 128, and each keeps
// its part of a tile's inputs in registers from strip to strip.
#pragma once

#include <type_traits>

#include "../warp_mma.cuh"
#include "common/activation_math.h"
#include "rows.cuh"
#include "scales.cuh"
#include "strip_claims.cuh"

constexpr uint32_t NO_PAIR = UINT32_MAX;
constexpr uint32_t HALF_ROWS = MOE_STRIP_ROWS / 2;

DEVICE uint32_t warp_count()
{
    return blockDim.x / 32;
}

// Of the expert's weights. In the gated product, a strip's first half is gate and its second up.
DEVICE uint32_t first_half_row(const moe_strip_params &p, uint32_t strip, uint32_t row)
{
    return (strip * p.strip_outputs + row) * p.product.row_step;
}

// Predicated in place, so that all of a lane's are in flight at once.
DEVICE void load_chunk_if(bool loads, const void *from, uint32_t *words)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                 : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                 : "l"(from), "r"(static_cast<uint32_t>(loads))
                 : "memory");
}

// MXFP4 is cheapest to decode into bf16 as 2^-126 of its value. The inputs make up for that.
using TinyE2m1Decoder = E2m1Decoder<true, -126>;

// One warp's part of a tile. A lane has the inputs of pair lane / 4, and of each block the scales
// of group lane % 4, in row lane / 4 of each half.
template <typename Decoder, gemmrt_dtype WEIGHTS>
class StripWarp
{
  public:
    // What goes with a strip's weights.
    struct Terms {
        float scales[2 * MOE_STRIP_WARP_BLOCKS];
        uint32_t bias_bits[2];
    };

    DEVICE StripWarp(const moe_strip_params &p, uint32_t warp, const Visit &visit, uint32_t expert)
        : p(p), warp(warp), expert(expert),
          pair(lane_index() / 4 < visit.pairs
                   ? __ldcg(p.routing.sorted_pairs + visit.first_pair + lane_index() / 4)
                   : NO_PAIR)
    {
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            const uint32_t k = min(first_k(block) + lane_index() % 4 * MOE_GROUP_K, p.k - 1);
            scale_places[block] =
                opaque(narrow_index(p.scale.values, expert, row(0, 0), divide(k, p.scale.block_k)));
        }
    }

    // Past K's end they are zeros, and any bytes are finite weights.
    DEVICE void load_inputs()
    {
        const uint16_t *row = element_at<const uint16_t>(
            p.in, divide(pair, p.product.by_row_pairs) * p.in.stride_row + lane_index() % 4 * 8);
        const uint32_t end = pair != NO_PAIR ? p.k : 0;
#pragma unroll
        for (int i = 0; i < BLOCKS * BLOCK_GROUPS; i++) {
            const uint32_t k = first_k(i / BLOCK_GROUPS) + i % BLOCK_GROUPS * MOE_GROUP_K;
            load_chunk_if(k < end, row + first_k(i / BLOCK_GROUPS) + i % BLOCK_GROUPS * MOE_GROUP_K,
                          inputs + 4 * i);
        }
#pragma unroll
        for (int i = 0; i < INPUT_WORDS; i += 4) {
            pair_as_nibbles({inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]}, inputs + i);
        }
        if constexpr (TINY) {
            enlarge_inputs();
        }
    }

    DEVICE void fetch_terms(uint32_t strip, bool with_biases)
    {
        const auto index = [&](int i) {
            const uint32_t rows = first_half_row(p, strip, 0) + i % 2 * p.half_rows;
            return scale_places[i / 2] + narrow_index(p.scale.values, 0, rows, 0);
        };
        hopper_strided scales = p.scale.values;
        scales.dtype = scale_dtype();
        load_bits<2 * BLOCKS>(scales, index, scale_bits);
#pragma unroll
        for (uint32_t &bits : scale_bits) {
            bits = opaque(bits); // or it is kept as a byte, and masked again
        }
        if (with_biases) {
            const hopper_strided &bias = p.product.bias;
            load_bits<2>(
                bias, [&](int i) { return expert * bias.stride_batch + row(strip, i); }, bias_bits);
        }
    }

    // Those that were fetched last.
    DEVICE Terms take_terms() const
    {
        Terms terms = {{}, {bias_bits[0], bias_bits[1]}};
        widen_bits<2 * BLOCKS>(scale_dtype(), scale_bits, 1.0F, terms.scales);
        pin_registers<2 * BLOCKS>(terms.scales);
        return terms;
    }

    DEVICE void multiply(uint32_t stage_rows, const Terms &terms, float *sums) const
    {
        const uint32_t rows =
            stage_rows + lane_index() % 16 * p.stage_pitch + lane_index() / 16 * 16;
#pragma unroll
        for (int block = 0; block < BLOCKS && first_k(block) < p.k; block++) {
            uint32_t codes[2 * BLOCK_GROUPS];
            load_matrices(rows + first_k(block) / 2, codes);
            load_matrices(rows + first_k(block) / 2 + 32, codes + 4);
#pragma unroll
            for (int group = 0; group < BLOCK_GROUPS; group++) {
                float product[4] = {};
                multiply_nibbles<Decoder::BF16, 1, Decoder>(
                    codes + 2 * group, inputs + 4 * (block * BLOCK_GROUPS + group),
                    [](uint32_t weights, int) { return weights; }, product);
                const auto scale = [&](int half) {
                    return __shfl_sync(ALL_LANES, terms.scales[2 * block + half], group,
                                       BLOCK_GROUPS);
                };
                add_row_scaled<4>(product, {scale(0), scale(1)}, sums);
            }
        }
#pragma unroll
        for (int i = 0; TINY && i < 4; i++) {
            sums[i] *= shortfalls[i % 2];
        }
    }

    DEVICE void store(uint32_t strip, const Terms &terms, const float *sums) const
    {
        const moe_product &product = p.product;
        const uint32_t output = strip * p.strip_outputs + lane_index() / 4;
        float biases[2];
        widen_bits<2>(product.bias.dtype, terms.bias_bits, -0.0F, biases);
        float values[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            values[i] = sums[i] + biases[i / 2];
        }
        const auto activate_both = [&](gemmrt_activation kind) {
#pragma unroll
            for (int i = 0; i < 2; i++) {
                values[i] = activate(kind, values[i], values[2 + i], product.alpha, product.beta,
                                     product.limit);
            }
        };
        if (product.gated) {
            product.activation == GEMMRT_SILU ? activate_both(GEMMRT_SILU)
                                              : activate_both(product.activation);
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const uint32_t out_row = of_column(pair, i);
            if (out_row != NO_PAIR) {
                store_value(product.out, out_row, output, values[i]);
                if (!product.gated) {
                    store_value(product.out, out_row, output + HALF_ROWS, values[2 + i]);
                }
            }
        }
    }

  private:
    static constexpr bool TINY = std::is_same_v<Decoder, TinyE2m1Decoder>;
    static constexpr int BLOCKS = MOE_STRIP_WARP_BLOCKS;
    static constexpr int INPUT_WORDS = BLOCKS * BLOCK_GROUPS * 4;

    // A lane's sums are of two pairs, whose inputs other lanes hold.
    template <typename Value>
    static DEVICE Value of_column(Value value, int second)
    {
        return __shfl_sync(ALL_LANES, value, lane_index() % 4 * 8 + second * 4);
    }

    DEVICE uint32_t first_k(int block) const { return (block * warp_count() + warp) * MOE_BLOCK_K; }

    DEVICE uint32_t row(uint32_t strip, int half) const
    {
        return first_half_row(p, strip, lane_index() / 4) + half * p.half_rows;
    }

    DEVICE gemmrt_dtype scale_dtype() const
    {
        return WEIGHTS == GEMMRT_F4_E2M1 ? GEMMRT_E8M0 : p.scale.values.dtype;
    }

    // By 2^126, or by as much as keeps the pair's largest finite, which loses no bit of any.
    DEVICE void enlarge_inputs()
    {
        uint32_t largest = 0x40004000; // 2 in both halves
#pragma unroll
        for (int i = 0; i < INPUT_WORDS; i++) {
            largest = __vmaxu2(largest, inputs[i] & 0x7F807F80);
        }
        largest = max(largest >> 16, largest & 0xFFFF);
        largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, 1));
        largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, 2));
        const uint32_t excess = min((largest >> 7) - 128, 126);
#pragma unroll
        for (int i = 0; i < INPUT_WORDS; i++) {
            inputs[i] = multiply_pairs<true>(inputs[i], (127 + 126 - excess) * 0x00800080);
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            shortfalls[i] = __uint_as_float((127 + of_column(excess, i)) << 23);
        }
    }

    const moe_strip_params &p;
    const uint32_t warp;
    const uint32_t expert;
    const uint32_t pair;
    uint32_t inputs[INPUT_WORDS] = {};
    float shortfalls[2];           // what the inputs' factor lacks of 2^126
    uint32_t scale_places[BLOCKS]; // in the expert's first strip
    uint32_t scale_bits[2 * BLOCKS] = {};
    uint32_t bias_bits[2] = {};
};
