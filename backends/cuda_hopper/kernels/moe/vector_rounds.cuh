// A round of a vector task, for each format of weights. `multiply` gives the scaled products of the
// lane's two rows in block `own`. An MMA's eight columns hold the inputs of different chunks.
#pragma once

#include "../warp_mma.cuh"
#include "vector.cuh"

// Lane l holds the inputs of the round's chunk l. So half h of block b matters only in column
// 2b + h, which is in lane b of every four. Calls multiply_half(rows of words, products).
template <typename MultiplyHalf>
DEVICE float2 multiply_in_order(const moe_vector_params &p, uint32_t first,
                                const BlockWeights *weights, MultiplyHalf multiply_half)
{
    float2 sums = {};
#pragma unroll
    for (int b = 0; b < MOE_ROUND_BLOCKS && first + b < p.task_blocks; b++) {
        float products[2][4] = {};
        multiply_half(weights[b].words[0], products[0]);
        multiply_half(weights[b].words[1], products[1]);
        if (lane_index() % 4 == b) {
            sums = {products[0][0] + products[1][1], products[0][2] + products[1][3]};
        }
    }
    return sums;
}

struct HalfRound {
    template <typename Task>
    static DEVICE float2 multiply(const Task &task, uint32_t first, const Block &,
                                  const BlockWeights *weights)
    {
        uint32_t y[4];
        task.wait_for_inputs();
        task.template load_inputs<uint16_t, 8>(task.find_block(first + lane_index() / 8),
                                               lane_index() % 8, y);
        return multiply_in_order(task.p, first, weights, [&](const auto &rows, float *products) {
#pragma unroll
            for (int i = 0; i < 4; i += 2) {
                const uint32_t x[4] = {rows[0][i], rows[1][i], rows[0][i + 1], rows[1][i + 1]};
                if (task.p.weight_dtype == GEMMRT_BF16) {
                    warp_mma<true>(products, x, y + i);
                } else {
                    warp_mma<false>(products, x, y + i);
                }
            }
        });
    }
};

// Both operands are fp8 values in f16, as that is how a warp's MMA takes them.
struct Fp8Round {
    using Decoder = E4m3Decoder<false>;

    // Gives the scale of the lane's inputs, which it leaves as pairs of codes.
    template <bool GATED>
    static DEVICE float quantize_inputs(const VectorTask<GATED> &task, const Block &block,
                                        uint32_t *codes)
    {
        const moe_vector_params &p = task.p;
        const uint32_t chunk = lane_index() % 8;
        float values[MOE_PIECE];
        if constexpr (!GATED) {
            task.template load_inputs<float, MOE_PIECE>(block, chunk, values);
        } else if (p.in.dtype != GEMMRT_F8_E4M3FN) {
            uint4 chunks[2];
            task.template load_inputs<uint16_t, MOE_PIECE>(block, chunk, chunks);
            widen_piece(chunks, p.in.dtype == GEMMRT_BF16, values);
        } else {
            uint32_t words[4];
            task.template load_inputs<uint8_t, MOE_PIECE>(block, chunk, words);
#pragma unroll
            for (int i = 0; i < MOE_PIECE / 2; i++) {
                codes[i] = half_of(words[i / 2], i % 2);
            }
            return task.has_chunk(block, 0)
                       ? load_scale(p.in_scale, 0, task.in_row(block), block.byte)
                       : 1.0F;
        }
        return quantize_piece(p.quantization, values, codes);
    }

    template <typename Task>
    static DEVICE float2 multiply(const Task &task, uint32_t first, const Block &own,
                                  const BlockWeights *weights)
    {
        const hopper_scale &scale = task.p.weight_scale;
        uint32_t bits[2] = {};
        if (own.expert != NO_EXPERT) {
            const auto index = [&](int i) {
                return scale_index(scale, own.expert, task.row(i), own.byte);
            };
            load_bits<2>(scale.values, index, bits);
        }
        task.wait_for_inputs();
        uint32_t y[MOE_PIECE / 2];
        const float input_scale = __shfl_sync(
            ALL_LANES, quantize_inputs(task, task.find_block(first + lane_index() / 8), y),
            lane_index() % 4 * 8);
#pragma unroll
        for (uint32_t &pair : y) {
            pair = Decoder::decode(pair);
        }
        const float2 sums =
            multiply_in_order(task.p, first, weights, [&](const auto &rows, float *products) {
#pragma unroll
                for (int word = 0; word < 4; word++) {
                    uint32_t x[4];
#pragma unroll
                    for (int i = 0; i < 4; i++) {
                        x[i] = Decoder::decode(half_of(rows[i % 2][word], i / 2));
                    }
                    warp_mma<false>(products, x, y + 2 * word);
                }
            });
        float scales[2];
        widen_bits<2>(scale.values.dtype, bits, 1.0F, scales);
        return {sums.x * (scales[0] * input_scale), sums.y * (scales[1] * input_scale)};
    }
};

// 4-bit weights under bf16. Each chunk has a scale of its own, so it needs a column of its own:
// in block b, chunk 4h + q takes column 4h + (q + b) % 4. Each lane is then wanted in one half of
// one block, and gives zeros to the rest.
template <typename Decoder>
struct NibbleRound {
    static DEVICE void multiply_half(const uint32_t (&rows)[2][4], bool wanted,
                                     const uint32_t (&y)[4][4], float *products)
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const int word = i / 2;
            const int code = i % 2 * 2;
            uint32_t x[4];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                x[j] = decode_nibbles(rows[j % 2][word], code + j / 2, Decoder{});
            }
            const uint32_t own[2] = {wanted ? y[word][code] : 0, wanted ? y[word][code + 1] : 0};
            warp_mma<true>(products, x, own);
        }
    }

    // In the order of an MMA's sums. A block without an expert reads expert 0's.
    template <typename Task>
    static DEVICE void load_scales(const Task &task, uint32_t first, uint32_t *bits)
    {
        const moe_vector_params &p = task.p;
        const hopper_scale &scale = p.weight_scale;
        const uint32_t own_columns = lane_index() % 4 * 2;
        asm volatile(
            ""
            : "+r"(
                first)::"memory"); // or the indices would be worked out, and held, from the start
        uint32_t indices[4 * MOE_ROUND_BLOCKS];
#pragma unroll
        for (int b = 0; b < MOE_ROUND_BLOCKS; b++) {
            const Block block = task.find_block(first + b);
            const uint32_t expert = block.expert != NO_EXPERT ? block.expert : 0;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const uint32_t column = own_columns + i % 2;
                const uint32_t byte = block.byte + (column / 4 * 4 + (column - b) % 4) * 16;
                indices[4 * b + i] =
                    narrow_index(scale.values, expert, task.row(i / 2),
                                 divide(2 * min(byte, p.row_bytes - 1), scale.block_k));
            }
        }
        load_bits<4 * MOE_ROUND_BLOCKS>(scale.values, [&](int i) { return indices[i]; }, bits);
    }

    template <typename Task>
    static DEVICE float2 multiply(const Task &task, uint32_t first, const Block &,
                                  const BlockWeights *weights)
    {
        const uint32_t lane = lane_index();
        const uint32_t own_block = (lane / 4 - lane) % 4;
        uint4 inputs[4];
        task.wait_for_inputs();
        task.template load_inputs<uint16_t, MOE_GROUP_K>(task.find_block(first + own_block),
                                                         lane / 16 * 4 + lane % 4, inputs);
        uint32_t y[4][4];
#pragma unroll
        for (int word = 0; word < 4; word++) {
            pair_as_nibbles(inputs[word], y[word]);
        }
        float products[MOE_ROUND_BLOCKS][4] = {};
        uint32_t bits[4 * MOE_ROUND_BLOCKS] = {};
#pragma unroll
        for (int b = 0; b < MOE_ROUND_BLOCKS && first + b < task.p.task_blocks; b++) {
            multiply_half(weights[b].words[0], own_block == b && lane < 16, y, products[b]);
            multiply_half(weights[b].words[1], own_block == b && lane >= 16, y, products[b]);
            if (b == 0) {
                load_scales(task, first, bits); // into the registers that this block has left
            }
        }
        float scales[4 * MOE_ROUND_BLOCKS];
        widen_bits<4 * MOE_ROUND_BLOCKS>(task.p.weight_scale.values.dtype, bits, 1.0F, scales);
        float sums[2][MOE_ROUND_BLOCKS];
#pragma unroll
        for (int i = 0; i < 2 * MOE_ROUND_BLOCKS; i++) {
            const float *two = products[i / 2] + i % 2 * 2;
            sums[i % 2][i / 2] = fmaf(two[0], scales[2 * i], two[1] * scales[2 * i + 1]);
        }
        return {sum_for_own_block(sums[0]), sum_for_own_block(sums[1])};
    }

    // Lane b of each four gets their sum of value b.
    static DEVICE float sum_for_own_block(const float *values)
    {
        const auto halve = [](float low, float high, uint32_t bit) {
            const bool takes_high = lane_index() & bit;
            return (takes_high ? high : low) +
                   __shfl_xor_sync(ALL_LANES, takes_high ? low : high, bit);
        };
        const float first_two = halve(values[0], values[1], 1);
        return halve(first_two, halve(values[2], values[3], 1), 2);
    }
};
