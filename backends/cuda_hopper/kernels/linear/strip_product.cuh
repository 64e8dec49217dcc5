// One warp's product of 16 rows of 4-bit weights and one group of K, for the forms with few tokens.
// mma.sync lets widening take fewer instructions than wgmma does: the weights keep the order of
// their nibbles, and x is put in that order.
#pragma once

#include "cuda_hopper/kernels/linear/terms.cuh"
#include "cuda_hopper/kernels/warp_mma.cuh"

constexpr int GROUP = 32; // of K

// A lane has two rows, eight apart. Their scales come as the halves of a word, the first row's low.
// Sum i is of row i / 2 % 2, and of column lane % 4 * 2 + i % 2 of eight i / 4.
template <gemmrt_dtype WEIGHTS, bool BF16, int RUN, int EIGHTS>
struct StripProduct {
    using Tokens = uint32_t[EIGHTS][4];
    static constexpr bool E8M0 = WEIGHTS == GEMMRT_F4_E2M1;
    static constexpr float FACTOR = RUN == 0 ? FoldedScales::SUM_FACTOR
                                    : E8M0   ? 1.0F
                                             : Int4ByteDecoder<BF16>::SUM_FACTOR;

    // The scales as `add` takes them: factors, or 16-bit values. bf16 holds all of e8m0.
    static DEVICE uint32_t prepare(uint32_t scales)
    {
        if constexpr (RUN == 0) {
            return FoldedScales::only_factors(scales);
        } else {
            return E8M0 ? __byte_perm(__float_as_uint(widen_e8m0(half_of(scales, 0))),
                                      __float_as_uint(widen_e8m0(half_of(scales, 1))), 0x7632)
                        : scales;
        }
    }

    static DEVICE void add(const uint32_t *codes, const Tokens &x, uint32_t scales, float *sums)
    {
        if constexpr (RUN == 0) {
            multiply(
                codes, x,
                [&](uint32_t pair, int row) {
                    return multiply_pairs<true>(pair, half_twice(scales, row));
                },
                sums);
        } else {
            add_scaled(codes, x, scales, sums);
        }
    }

    // For folded scales that one factor cannot hold, as they were loaded.
    static DEVICE void add_with_large_scales(const uint32_t *codes, const Tokens &x, uint32_t bytes,
                                             float *sums)
    {
        multiply(
            codes, x,
            [&](uint32_t pair, int row) {
                const uint32_t byte = half_of(bytes, row);
                return multiply_pairs<true>(
                    multiply_pairs<true>(pair, FoldedScales::first_factor(byte)),
                    FoldedScales::second_factor(byte));
            },
            sums);
    }

  private:
    using Decoder = std::conditional_t<E8M0, DecoderOf<WEIGHTS, BF16, RUN>, Int4ByteDecoder<BF16>>;

    static DEVICE void add_scaled(const uint32_t *codes, const Tokens &x, uint32_t scales,
                                  float *sums)
    {
        float products[4 * EIGHTS] = {};
        multiply(codes, x, [](uint32_t pair, int) { return pair; }, products);
        const float of_rows[2] = {widen(half_of(scales, 0), BF16 || E8M0),
                                  BF16 || E8M0 ? __uint_as_float(scales & 0xFFFF0000)
                                               : widen(half_of(scales, 1), false)};
#pragma unroll
        for (int i = 0; i < 4 * EIGHTS; i++) {
            sums[i] = fmaf(products[i], of_rows[i / 2 % 2], sums[i]);
        }
    }

    template <typename Adjust>
    static DEVICE void multiply(const uint32_t *codes, const Tokens &x, Adjust adjust, float *sums)
    {
        multiply_nibbles<BF16, EIGHTS, Decoder>(codes, x[0], adjust, sums);
    }
};

template <bool E8M0>
DEVICE uint32_t scale_column(uint32_t k, kit_divisor block_k)
{
    return E8M0 ? k / GROUP : divide(k, block_k);
}

// Zero bits, unless it loads. The neighbours that L2 also fetches are wanted too.
template <bool E8M0>
DEVICE uint32_t load_scale_if(bool loads, const uint8_t *from)
{
    uint32_t bits = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.L2::128B.u%3 %0, [%1]; }"
                 : "+r"(bits)
                 : "l"(from), "r"(static_cast<uint32_t>(loads)), "n"(E8M0 ? 8 : 16)
                 : "memory");
    return bits;
}
