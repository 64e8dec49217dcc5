#include "cuda_hopper/kernels/linear/linear.cuh"

LINEAR_WIDENED_KERNELS(DEFINE_LINEAR_KERNEL)

DEVICE float load_weight(const linear_params &p, uint32_t row, uint32_t k)
{
    const linear_matrix &weight = p.weight;
    uint32_t pair;
    if (weight.dtype == GEMMRT_F8_E4M3FN) {
        const int64_t byte = p.shuffled ? (row & ~15U) * weight.stride_row + int64_t{k / 16} * 256 +
                                              row % 16 * 16 + k % 16
                                        : row * weight.stride_row + k * weight.stride_col;
        pair = E4m3Decoder<false>::decode(weight.data[byte]);
    } else {
        const uint32_t code = weight.data[row * weight.stride_row + k / 2] >> k % 2 * 4 & 15;
        pair = weight.dtype == GEMMRT_INT4
                   ? Int4Decoder<false>::decode(Int4Decoder<false>::OFFSET + code)
                   : E2m1Decoder<false>::decode(code);
    }
    return widen(static_cast<uint16_t>(pair), false);
}

DEVICE float load_widened_term(const linear_params &p, const linear_terms &terms, uint32_t row,
                               uint32_t k, uint32_t absent)
{
    const uint8_t *from = terms_of_row(p, terms, row) + divide(k, terms.block_k) * terms.stride_k;
    LoadedTerm term;
    term.load(from, terms.bytes, absent);
    return term.value(terms);
}

// Widened weights in any layout, without the tensor cores. A warp takes a row and a few tokens.
extern "C" __global__ void __launch_bounds__(LINEAR_GENERAL_THREADS)
    linear_general(const __grid_constant__ linear_params p)
{
    constexpr int TOKENS = LINEAR_GENERAL_TOKENS;
    constexpr int WARPS = LINEAR_GENERAL_THREADS / 32;
    const uint64_t items = uint64_t{(p.m + TOKENS - 1) / TOKENS} * p.n;
    for (uint64_t item = blockIdx.x * WARPS + warp_index(); item < items;
         item += gridDim.x * WARPS) {
        const uint32_t row = item % p.n;
        const uint32_t first_token = item / p.n * TOKENS;
        float sums[TOKENS] = {};
        for (uint32_t k = lane_index(); k < p.k; k += 32) {
            const float weight = load_weight(p, row, k);
            const float scale = load_widened_term(p, p.scale, row, k, ABSENT_SCALE);
#pragma unroll
            for (int i = 0; i < TOKENS; i++) {
                const uint8_t *x =
                    p.x.data + min(first_token + i, p.m - 1) * p.x.stride_row + k * p.x.stride_col;
                const float value =
                    widen(*reinterpret_cast<const uint16_t *>(x), p.x.dtype == GEMMRT_BF16);
                sums[i] = fmaf(value * weight, scale, sums[i]);
            }
        }
        float total = 0.0F;
#pragma unroll
        for (int i = 0; i < TOKENS; i++) {
#pragma unroll
            for (int distance = 16; distance > 0; distance /= 2) {
                sums[i] += __shfl_xor_sync(ALL_LANES, sums[i], distance);
            }
            total = lane_index() == i ? sums[i] : total;
        }
        const uint32_t token = first_token + lane_index();
        if (lane_index() < TOKENS && token < p.m) {
            store_single(p.y, p.y.data + token * p.y.stride_row + row * p.y.stride_col,
                         total + load_widened_term(p, p.bias, row, 0, ABSENT_BIAS));
        }
    }
}
