// A layer of so few tokens that no weight is worth sharing, in two launches with nothing between
// memory and registers. The second loads its weights while the first still runs, and adds up all of
// a token's choices.
//
// A task is 16 weight rows. Its K, and in the second product each choice's in turn, is cut into
// blocks of 128 bytes, which the CTA's warps take in rounds of four. Each lane holds the inputs of
// one of the round's 16-byte chunks.
#pragma once

#include "choices.cuh"
#include "common/activation_math.h"
#include "rows.cuh"
#include "scales.cuh"

struct Block {
    uint32_t choice;
    uint32_t expert; // NO_EXPERT also past the task's end
    uint32_t byte;   // of a weight row
};

// What the lane multiplies of a block: in each half, chunk lane % 4 of each of its two rows.
struct BlockWeights {
    uint32_t words[2][2][4];
};

DEVICE void stream_chunk_if(bool loads, const uint8_t *from, uint32_t *words)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ld.global.L1::no_allocate.L2::cache_hint.L2::256B.v4.u32 {%0, %1, %2, %3}, "
                 "[%4], %6; }"
                 : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                 : "l"(from), "r"(static_cast<uint32_t>(loads)), "l"(HOPPER_EVICT_FIRST)
                 : "memory");
}

template <bool GATED>
struct VectorTask {
    const moe_vector_params &p;
    const uint32_t out_row;
    const uint32_t first_pair;
    uint32_t first_row;  // of the lane's two
    uint32_t own_expert; // of choice `lane`; the gated product has one choice

    DEVICE VectorTask(const moe_vector_params &p, uint32_t task)
        : p(p), out_row(divide(task, p.by_row_tasks)),
          first_pair(GATED ? out_row : out_row * p.choices.top_k),
          first_row(((task - out_row * p.row_tasks) * (GATED ? 8 : 16) + lane_index() / 4) *
                    p.product.row_step),
          own_expert(find_expert(p.choices,
                                 first_pair + (GATED ? 0 : min(lane_index(), p.choices.top_k - 1))))
    {
    }

    DEVICE Block find_block(uint32_t index) const
    {
        const uint32_t choice = GATED ? 0 : divide(index, p.by_row_blocks);
        const uint32_t expert = GATED ? own_expert : __shfl_sync(ALL_LANES, own_expert, choice);
        return {choice, index < p.task_blocks ? expert : NO_EXPERT,
                (index - choice * p.row_blocks) * HOPPER_BLOCK_BYTES};
    }

    DEVICE uint32_t row(int second) const
    {
        return first_row + second * (GATED ? p.product.part_rows : 8);
    }

    DEVICE uint32_t in_row(const Block &block) const
    {
        return GATED ? divide(first_pair, p.choices.by_top_k) : first_pair + block.choice;
    }

    DEVICE bool has_chunk(const Block &block, uint32_t chunk) const
    {
        return block.expert != NO_EXPERT && block.byte + chunk * 16 < p.row_bytes;
    }

    // The COUNT inputs that meet a chunk of weights, or zeros.
    template <typename Element, int COUNT>
    DEVICE void load_inputs(const Block &block, uint32_t chunk, void *to) const
    {
        const int64_t index = in_row(block) * p.in.stride_row + (block.byte / 16 + chunk) * COUNT;
        const auto *from = reinterpret_cast<const uint4 *>(element_at<Element>(p.in, index));
        uint4 chunks[COUNT * sizeof(Element) / sizeof(uint4)] = {};
        if (has_chunk(block, chunk)) {
#pragma unroll
            for (uint4 &each : chunks) {
                each = *from++;
            }
        }
        memcpy(to, chunks, sizeof chunks);
    }

    // The host has checked that an expert's rows lie within 4 GiB.
    DEVICE const uint8_t *weights_at(const Block &block, int second) const
    {
        const uint32_t offset = row(second) * p.pitch + lane_index() % 4 * 16 + block.byte;
        const uint8_t *weights = p.weights + (block.expert * p.expert_bytes + offset);
        asm("" : "+l"(weights)); // so that constant offsets from it stay constant
        return weights;
    }

    DEVICE void load_weights(uint32_t first, BlockWeights *weights) const
    {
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
                                weights[b].words[i % 2][i / 2]);
            }
        }
    }

    // Of each four lanes, lane b finishes block b of the round.
    template <typename Round>
    DEVICE void add_round(uint32_t first, float2 &sums) const
    {
        BlockWeights weights[MOE_ROUND_BLOCKS] = {};
        load_weights(first, weights);
        const Block own = find_block(first + lane_index() % 4);
        const hopper_strided &bias = p.product.bias;
        uint32_t bits[3] = {}; // zero bits are a bias of zero in every dtype
        if (own.expert != NO_EXPERT && own.byte == 0) {
            load_bits<2>(
                bias, [&](int i) { return own.expert * bias.stride_batch + row(i); }, bits);
        }
        if (own.expert != NO_EXPERT && !GATED) {
            const auto index = [&](int) {
                return out_row * p.topk_weights.stride_row + own.choice;
            };
            load_bits<1>(p.topk_weights, index, bits + 2);
        }
        const float2 products = Round::multiply(*this, first, own, weights);
        float terms[3];
        widen_bits<2>(bias.dtype, bits, 0.0F, terms);
        widen_bits<1>(GATED ? GEMMRT_DTYPE_NONE : p.topk_weights.dtype, bits + 2, 1.0F, terms + 2);
        if (own.expert != NO_EXPERT) {
            sums.x = fmaf(terms[2], products.x + terms[0], sums.x);
            sums.y = fmaf(terms[2], products.y + terms[1], sums.y);
        }
    }

    // Gives every lane the sums of its two rows over the warp's rounds.
    template <typename Round>
    DEVICE float2 multiply()
    {
        float2 sums = {};
#pragma unroll 1
        for (uint32_t first = warp_index() * MOE_ROUND_BLOCKS; first < p.task_blocks;
             first += blockDim.x / 32 * MOE_ROUND_BLOCKS) {
            // Or the compiler keeps every address that it can work out ahead.
            asm volatile("" : "+r"(first_row), "+r"(own_expert));
            add_round<Round>(first, sums);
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
        const moe_product &product = p.product;
        const uint32_t output = first_row >> (product.row_step - 1);
        if constexpr (GATED) {
            store_value(product.out, out_row, output,
                        activate(product.activation, sums.x, sums.y, product.alpha, product.beta,
                                 product.limit));
        } else {
            store_value(product.out, out_row, output, sums.x);
            store_value(product.out, out_row, output + 8, sums.y);
        }
    }

    DEVICE void wait_for_inputs() const
    {
        if constexpr (!GATED) {
            wait_for_previous_kernel();
        }
    }
};

template <typename Round, bool GATED>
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
        VectorTask<GATED> task(p, index);
        const float2 own = task.template multiply<Round>();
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
