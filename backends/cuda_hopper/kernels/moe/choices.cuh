// Reading which expert a pair goes to.
#pragma once

#include "../elements.cuh"
#include "params.h"

constexpr uint32_t NO_EXPERT = UINT32_MAX;

// The shuffle tells the compiler that the value is the same in all lanes.
DEVICE uint32_t uniform(uint32_t value)
{
    return __shfl_sync(ALL_LANES, value, 0);
}

// Keeps the compiler from taking a sum apart, and holding the pieces in more registers.
DEVICE uint32_t opaque(uint32_t value)
{
    asm("" : "+r"(value));
    return value;
}

template <typename Value>
DEVICE Value *shared_at(uint32_t offset)
{
    extern __shared__ __align__(1024) uint8_t dynamic_shared[];
    return reinterpret_cast<Value *>(dynamic_shared + offset);
}

// The experts of COUNT pairs that are `distance` apart, with all the loads in flight at once.
template <int COUNT>
DEVICE void find_experts(const moe_choices &choices, uint32_t first_pair, uint32_t distance,
                         uint32_t *experts)
{
    const auto index = [&](int i) {
        const uint32_t pair = min(first_pair + i * distance, choices.pairs - 1);
        const uint32_t token = divide(pair, choices.by_top_k);
        return token * choices.ids.stride_row + (pair - token * choices.top_k);
    };
    if (choices.ids.dtype == GEMMRT_I64) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            experts[i] =
                min(*element_at<const uint64_t>(choices.ids, index(i)), uint64_t{NO_EXPERT});
        }
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            experts[i] = *element_at<const uint32_t>(choices.ids, index(i));
        }
    }
    if (choices.expert_map != nullptr) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            experts[i] =
                experts[i] < choices.mapped_experts ? choices.expert_map[experts[i]] : NO_EXPERT;
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (experts[i] >= choices.experts || first_pair + i * distance >= choices.pairs) {
            experts[i] = NO_EXPERT;
        }
    }
}

DEVICE uint32_t find_expert(const moe_choices &choices, uint32_t pair)
{
    uint32_t expert;
    find_experts<1>(choices, pair, 0, &expert);
    return expert;
}

// Past L1, which an early start may have left with the table of the call before.
DEVICE moe_band load_band(const moe_routing &routing, uint32_t tile)
{
    const uint4 words = __ldcg(reinterpret_cast<const uint4 *>(routing.bands + tile));
    return {words.x, words.y, words.z, words.w};
}
