// A layer of so few tokens that no weight is worth sharing, in two launches with nothing between
// memory and registers. The first leaves the activated values in fp32. The second loads its weights
// while the first still runs, and adds up all of a token's choices.
//
// A task is 16 weight rows. Its K, and in the second product each choice's in turn, is cut into
// blocks of 128 bytes, which the CTA's warps take in rounds of four. Lane l holds the inputs of the
// round's 16-byte chunk l, so each MMA has one column that matters, in lane block of every four.
#pragma once

#include "choices.cuh"
#include "common/activation_math.h"
#include "rows.cuh"
#include "scales.cuh"
#include "warp_mma.cuh"

DEVICE void stream_chunk_if(bool loads, const uint8_t *from, uint4 &chunk)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
        "@p ld.global.L1::no_allocate.L2::cache_hint.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4], %6; }"
        : "+r"(chunk.x), "+r"(chunk.y), "+r"(chunk.z), "+r"(chunk.w)
        : "l"(from), "r"(static_cast<uint32_t>(loads)), "l"(HOPPER_EVICT_FIRST)
        : "memory");
}

template <bool QUANTIZED, bool GATED>
class VectorTask
{
  public:
    // Lane j holds the expert of choice j. The gated product has one choice.
    DEVICE VectorTask(const moe_vector_params &p, uint32_t task)
        : p(p), product(p.product), out_row(divide(task, p.by_row_tasks)),
          first_output((task - out_row * p.row_tasks) * (GATED ? 8 : 16)),
          first_pair(GATED ? out_row : out_row * p.choices.top_k)
    {
        const uint32_t choice = GATED ? 0 : min(lane_index(), p.choices.top_k - 1);
        first_row = (first_output + lane_index() / 4) * product.row_step;
        own_expert = find_expert(p.choices, first_pair + choice);
    }

    // Gives every lane the sums of its two rows over the warp's rounds.
    DEVICE float2 multiply()
    {
        float2 sums = {};
#pragma unroll 1
        for (uint32_t first = warp_index() * MOE_ROUND_BLOCKS; first < p.task_blocks;
             first += blockDim.x / 32 * MOE_ROUND_BLOCKS) {
            // Or the compiler keeps every address that it can work out ahead.
            asm volatile("" : "+r"(first_row), "+r"(own_expert));
            add_round(first, sums);
        }
#pragma unroll
        for (int distance = 1; distance < MOE_ROUND_BLOCKS; distance *= 2) {
            sums.x += __shfl_xor_sync(ALL_LANES, sums.x, distance);
            sums.y += __shfl_xor_sync(ALL_LANES, sums.y, distance);
        }
        return sums;
    }

    // For the first lane of each four.
    DEVICE void store(float2 sums) const
    {
        const uint32_t output = first_output + lane_index() / 4;
        if constexpr (GATED) {
            store_value(product.out, out_row, output,
                        activate(product.activation, sums.x, sums.y, product.alpha, product.beta,
                                 product.limit));
        } else {
            store_value(product.out, out_row, output, sums.x);
            store_value(product.out, out_row, output + 8, sums.y);
        }
    }

  private:
    static constexpr int WEIGHT_BYTES = QUANTIZED ? 1 : 2;
    static constexpr int CHUNK_VALUES = 16 / WEIGHT_BYTES;

    struct Block {
        uint32_t choice;
        uint32_t expert; // NO_EXPERT also past the task's end
        uint32_t byte;   // of a weight row
    };

    DEVICE Block find_block(uint32_t index) const
    {
        const uint32_t choice = GATED ? 0 : divide(index, p.by_row_blocks);
        const uint32_t expert = GATED ? own_expert : __shfl_sync(ALL_LANES, own_expert, choice);
        return {choice, index < p.task_blocks ? expert : NO_EXPERT,
                (index - choice * p.row_blocks) * HOPPER_BLOCK_BYTES};
    }

    DEVICE uint32_t row(int second) const
    {
        return first_row + second * (GATED ? product.part_rows : 8);
    }

    // The host has checked that an expert's rows lie within 4 GiB.
    DEVICE const uint8_t *weights_at(const Block &block, int second) const
    {
        const uint32_t offset = row(second) * p.pitch + lane_index() % 4 * 16 + block.byte;
        const uint8_t *weights = p.weights + (block.expert * p.expert_bytes + offset);
        asm("" : "+l"(weights)); // so that constant offsets from it stay constant
        return weights;
    }

    // Gives the scale of the lane's values, which it leaves in `y` as pairs of 16 bits.
    DEVICE float read_inputs(const Block &block, uint32_t *y) const
    {
        const uint32_t byte = block.byte + lane_index() % 8 * 16;
        const bool loads = block.expert != NO_EXPERT && byte < p.row_bytes;
        const uint32_t in_row =
            GATED ? divide(first_pair, p.choices.by_top_k) : first_pair + block.choice;
        const int64_t index = in_row * p.in.stride_row + byte / WEIGHT_BYTES;
        const auto load = [&](auto element, int chunk) {
            const auto *from =
                reinterpret_cast<const uint4 *>(element_at<decltype(element)>(p.in, index));
            return loads ? from[chunk] : uint4{};
        };
        float values[CHUNK_VALUES];
        if constexpr (!GATED) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES / 4; i++) {
                const uint4 chunk = load(float{}, i);
                memcpy(values + 4 * i, &chunk, sizeof chunk);
            }
        }
        if constexpr (!QUANTIZED) {
            if constexpr (GATED) {
                const uint4 chunk = load(uint16_t{}, 0);
                memcpy(y, &chunk, sizeof chunk);
            } else {
                narrow_pairs<CHUNK_VALUES / 2>(values, p.quantization.dtype == GEMMRT_BF16, y);
            }
            return 1.0F;
        } else {
            float scale = 1.0F;
            if (GATED && p.in.dtype == GEMMRT_F8_E4M3FN) {
                const uint4 chunk = load(uint8_t{}, 0);
                const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
                for (int i = 0; i < CHUNK_VALUES / 2; i++) {
                    y[i] = half_of(words[i / 2], i % 2);
                }
                scale = loads ? load_scale(p.in_scale, 0, in_row, byte) : scale;
            } else {
                if constexpr (GATED) {
                    const uint4 chunks[2] = {load(uint16_t{}, 0), load(uint16_t{}, 1)};
                    widen_piece(chunks, p.in.dtype == GEMMRT_BF16, values);
                }
                scale = quantize_piece(p.quantization, values, y);
            }
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES / 2; i++) {
                y[i] = E4m3Decoder<false>::decode(y[i]);
            }
            return scale;
        }
    }

    // Of one chunk of each of the lane's rows.
    DEVICE void multiply_chunks(uint4 first, uint4 second, const uint32_t *y, float *products) const
    {
        const uint32_t words[2][4] = {{first.x, first.y, first.z, first.w},
                                      {second.x, second.y, second.z, second.w}};
#pragma unroll
        for (int mma = 0; mma < CHUNK_VALUES / 4; mma++) {
            uint32_t x[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                x[i] = QUANTIZED ? E4m3Decoder<false>::decode(half_of(words[i % 2][mma], i / 2))
                                 : words[i % 2][(2 * mma + i / 2) % 4];
            }
            if (!QUANTIZED && p.quantization.dtype == GEMMRT_BF16) {
                warp_mma<true>(products, x, y + 2 * mma);
            } else {
                warp_mma<false>(products, x, y + 2 * mma);
            }
        }
    }

    DEVICE void add_round(uint32_t first, float2 &sums) const
    {
        uint4 chunks[MOE_ROUND_BLOCKS][2][2] = {}; // by block, half of it, and row
#pragma unroll
        for (int b = 0; b < MOE_ROUND_BLOCKS; b++) {
            // The gated product's blocks follow one another.
            const Block block = find_block(first + (GATED ? 0 : b));
            const int left =
                block.expert != NO_EXPERT ? p.row_bytes - block.byte - lane_index() % 4 * 16 : 0;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int byte = (GATED ? b * HOPPER_BLOCK_BYTES : 0) + i % 2 * 64;
                stream_chunk_if(byte < left, weights_at(block, i / 2) + byte,
                                chunks[b][i % 2][i / 2]);
            }
        }
        const Block own = find_block(first + lane_index() % 4);
        const bool counts = own.expert != NO_EXPERT;
        const bool biased = counts && own.byte == 0 && product.bias.dtype != GEMMRT_DTYPE_NONE;
        uint32_t bits[2][2] = {}; // zero bits are a bias of zero in every dtype
        if (counts && QUANTIZED) {
            const auto index = [&](int i) {
                return scale_index(p.weight_scale, own.expert, row(i), own.byte);
            };
            load_bits<2>(p.weight_scale.values, index, bits[0]);
        }
        if (biased) {
            const auto index = [&](int i) {
                return own.expert * product.bias.stride_batch + row(i);
            };
            load_bits<2>(product.bias, index, bits[1]);
        }
        uint32_t weight_bits = 0;
        if constexpr (!GATED) {
            if (counts) {
                const auto index = [&](int) {
                    return out_row * p.topk_weights.stride_row + own.choice;
                };
                load_bits<1>(p.topk_weights, index, &weight_bits);
            }
            wait_for_previous_kernel();
        }

        uint32_t y[CHUNK_VALUES / 2];
        const float input_scale = __shfl_sync(
            ALL_LANES, read_inputs(find_block(first + lane_index() / 8), y), lane_index() % 4 * 8);
        float2 block_sums = {};
#pragma unroll
        for (int b = 0; b < MOE_ROUND_BLOCKS && first + b < p.task_blocks; b++) {
            float products[2][4] = {};
            multiply_chunks(chunks[b][0][0], chunks[b][0][1], y, products[0]);
            multiply_chunks(chunks[b][1][0], chunks[b][1][1], y, products[1]);
            if (lane_index() % 4 == b) {
                block_sums = {products[0][0] + products[1][1], products[0][2] + products[1][3]};
            }
        }
        float scales[2];
        float biases[2];
        widen_bits<2>(p.weight_scale.values.dtype, bits[0], 1.0F, scales);
        widen_bits<2>(product.bias.dtype, bits[1], 0.0F, biases);
        float weight;
        widen_bits<1>(GATED ? GEMMRT_DTYPE_NONE : p.topk_weights.dtype, &weight_bits, 1.0F,
                      &weight);
        if (counts) {
            sums.x = fmaf(weight, fmaf(block_sums.x, scales[0] * input_scale, biases[0]), sums.x);
            sums.y = fmaf(weight, fmaf(block_sums.y, scales[1] * input_scale, biases[1]), sums.y);
        }
    }

    const moe_vector_params &p;
    const moe_product &product;
    const uint32_t out_row;
    const uint32_t first_output;
    const uint32_t first_pair;
    uint32_t first_row; // of the lane's two
    uint32_t own_expert;
};

template <bool QUANTIZED, bool GATED>
DEVICE void multiply_vectors(const moe_vector_params &p)
{
    __shared__ float2 warp_sums[MOE_VECTOR_WARPS][8];
    // In this order, the second product may read the layer's inputs as soon as it starts.
    if constexpr (GATED) {
        wait_for_previous_kernel();
    }
    let_next_kernel_start();
#pragma unroll 1
    for (uint32_t index = blockIdx.x; index < p.tasks; index += gridDim.x) {
        VectorTask<QUANTIZED, GATED> task(p, index);
        const float2 own = task.multiply();
        const uint32_t warp = warp_index();
        if (index != blockIdx.x) {
            __syncthreads();
        }
        if (lane_index() % 4 == 0) {
            warp_sums[warp][lane_index() / 4] = own;
        }
        __syncthreads();
        if (warp == 0 && lane_index() % 4 == 0) {
            float2 sums = {};
#pragma unroll
            for (int i = 0; i < MOE_VECTOR_WARPS; i++) {
                const float2 other =
                    i < blockDim.x / 32 ? warp_sums[i][lane_index() / 4] : float2{};
                sums = {sums.x + other.x, sums.y + other.y};
            }
            task.store(sums);
        }
    }
}
