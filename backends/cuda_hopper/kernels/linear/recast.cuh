// The wide form's first launch for int4. An int4 value times a bf16 scale has up to 11 significant
// bits, which f16 holds and bf16 does not. So x and the scales are recast as f16, each token and
// each strip's scales times a power of two. Nothing is rounded: a block of K that f16 cannot hold
// is marked as raw, and the product takes it in bf16.
#pragma once

#include "cuda_hopper/kernels/linear/terms.cuh"
#include "cuda_hopper/kernels/linear/wide_params.h"

DEVICE recast_line *recast_lines(const linear_params &p, const recast_layout &layout)
{
    return reinterpret_cast<recast_line *>(p.quantization.workspace + layout.lines);
}

// Of a value from each thread of the CTA. Each `Combine` may be used once in a kernel.
template <typename Combine>
DEVICE uint32_t across_cta(uint32_t value, Combine across_warp)
{
    __shared__ uint32_t of_warps[WIDE_MOST_RECAST_THREADS / 32];
    of_warps[threadIdx.x / 32] = across_warp(value);
    __syncthreads();
    return across_warp(lane_index() < blockDim.x / 32 ? of_warps[lane_index()] : 0);
}

// A line is a CTA's values, in bf16 pairs. Its largest is brought to [2^TOP, 2^(TOP + 1)).
template <int TOP>
class LineRecaster
{
  public:
    template <int COUNT>
    DEVICE explicit LineRecaster(const uint32_t (&pairs)[COUNT])
    {
        uint32_t largest = 0;
#pragma unroll
        for (const uint32_t pair : pairs) {
            asm("max.NaN.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(largest) : "r"(pair));
        }
        const uint32_t own = max(largest >> 23 & 0xFF, largest >> 7 & 0xFF);
        const uint32_t biased =
            across_cta(own, [](uint32_t value) { return __reduce_max_sync(ALL_LANES, value); });
        const int exponent = min(max(static_cast<int>(biased) - 127, -REACH), REACH);
        down = __int_as_float((127 + exponent - TOP) << 23);
        up = __int_as_float((127 - exponent + TOP) << 23);
        raw_blocks = biased > 127 + REACH ? ~0U : 0; // as for NaN and infinities
    }

    // Takes four pairs.
    DEVICE uint4 recast(const uint32_t *pairs, uint32_t block)
    {
        uint32_t halves[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            halves[i] = narrow_pair<false>(value(pairs[i], 0) * up, value(pairs[i], 1) * up);
        }
        uint32_t least = halves[0];
#pragma unroll
        for (int i = 1; i < 4; i++) {
            asm("min.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(least) : "r"(halves[i]));
        }
        // Only what has become subnormal or zero can have lost bits.
        if ((least & 0x7C00) == 0 || (least & 0x7C000000) == 0) {
            bool exact = true;
#pragma unroll
            for (int i = 0; i < 8; i++) {
                exact &= widen(half_of(halves[i / 2], i % 2), false) * down ==
                         value(pairs[i / 2], i % 2);
            }
            raw_blocks |= exact ? 0 : 1U << block % 32;
        }
        return {halves[0], halves[1], halves[2], halves[3]};
    }

    DEVICE void finish(recast_line *line) const
    {
        const uint32_t all = across_cta(
            raw_blocks, [](uint32_t value) { return __reduce_or_sync(ALL_LANES, value); });
        if (threadIdx.x == 0) {
            *line = {down, all};
        }
    }

  private:
    // Keeps the product of a token's factor and a strip's within fp32's normal range.
    static constexpr int REACH = 48;

    static DEVICE float value(uint32_t pair, int half)
    {
        return __uint_as_float(half == 0 ? pair << 16 : pair & 0xFFFF0000);
    }

    float up;
    float down;
    uint32_t raw_blocks;
};

DEVICE void recast_token(const linear_params &p, const recast_layout &to, uint32_t token)
{
    constexpr int PIECES = 4;
    const auto column = [](int piece) { return (piece * blockDim.x + threadIdx.x) * 8; };
    const uint8_t *from = p.x.data + token * p.x.stride_row;
    uint32_t pairs[PIECES * 4];
#pragma unroll
    for (int i = 0; i < PIECES; i++) {
        // Read once, x should leave L2 to its copy.
        const uint4 piece = column(i) < p.k
                                ? __ldcs(reinterpret_cast<const uint4 *>(from + column(i) * 2))
                                : uint4{};
        memcpy(pairs + 4 * i, &piece, sizeof piece);
    }
    LineRecaster<15> line(pairs);
    uint8_t *row = p.quantization.workspace + uint64_t{token} * to.x_pitch;
#pragma unroll
    for (int i = 0; i < PIECES; i++) {
        const uint4 piece = line.recast(pairs + 4 * i, column(i) / LINEAR_BLOCK);
        if (column(i) < p.k) {
            *reinterpret_cast<uint4 *>(row + column(i) * 2) = piece;
        }
    }
    line.finish(recast_lines(p, to) + to.strips + token);
}

// A thread takes one group of K. Those past its end get scales of zero.
DEVICE void recast_scales(const linear_params &p, const recast_layout &to, uint32_t strip)
{
    constexpr int PAIRS = LINEAR_STRIP / 2;
    const uint32_t k = threadIdx.x * (LINEAR_BLOCK / WIDE_BLOCK_GROUPS);
    const uint32_t block = k / LINEAR_BLOCK;
    const uint32_t byte =
        divide(min(k, p.k - 1), p.scale.block_k) * static_cast<uint32_t>(p.scale.stride_k);
    const auto load = [&](int row) -> uint32_t {
        const uint8_t *from = terms_of_row(p, p.scale, strip * LINEAR_STRIP + row) + byte;
        return *reinterpret_cast<const uint16_t *>(from);
    };
    uint32_t raw[PAIRS];
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
        raw[i] = (load(i) | load(i + PAIRS) << 16) & (k < p.k ? ~0U : 0);
    }
    LineRecaster<Int4Codes<false>::TOP_FACTOR_EXPONENT> line(raw);
    uint8_t *place = p.quantization.workspace +
                     (uint64_t{block} * to.strips + strip) * WIDE_STRIP_SCALE_BYTES +
                     threadIdx.x % WIDE_BLOCK_GROUPS * sizeof raw;
#pragma unroll
    for (int i = 0; i < PAIRS; i += 4) {
        if (block * LINEAR_BLOCK < p.k) {
            *reinterpret_cast<uint4 *>(place + to.scales + 4 * i) = line.recast(raw + i, block);
            *reinterpret_cast<uint4 *>(place + to.raw_scales + 4 * i) = {raw[i], raw[i + 1],
                                                                         raw[i + 2], raw[i + 3]};
        }
    }
    line.finish(recast_lines(p, to) + strip);
}
