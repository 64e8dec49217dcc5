// The arithmetic that quantises blocks of x, with the bits that gemmrt_quantize gives.
#pragma once

#include "common/quantize_math.h"
#include "cuda_hopper/kernels/linear/work.cuh"

struct TokenScale {
    float scale;
    float inverse;
};

// From a block's largest magnitude to its scale. The quotients of usual values take the steps of
// the compiler's own division, and so give its bits, but share one test for the rest.
class ScaleRule
{
  public:
    // Rows past M hold anything, and need not be `exact`.
    DEVICE ScaleRule(const linear_quantization &q, bool exact = true)
        : q(q), inverse_max(reciprocal(q.max)), usual_range(exact ? 120U << 23 : ~0U)
    {
    }

    DEVICE float any_scale(float largest) const
    {
        const float scale = quantize_scale(magnitude(largest), q.max);
        return q.scale_mask != ~0U ? quantize_pow2_scale(scale) : scale;
    }

    DEVICE TokenScale operator()(float largest) const
    {
        constexpr uint32_t LEAST_USUAL = (127U - 60) << 23;
        const float dividend = magnitude(largest);
        const float estimate = __fmul_rn(dividend, inverse_max);
        const float quotient = fmaf(inverse_max, fmaf(estimate, -q.max, dividend), estimate);
        const float scale =
            __uint_as_float((__float_as_uint(quotient) + ~q.scale_mask) & q.scale_mask);
        TokenScale result = {scale, reciprocal(scale)};
        if (__builtin_expect(__float_as_uint(dividend) - LEAST_USUAL > usual_range, 0)) {
            result.scale = any_scale(largest);
            result.inverse = 1.0F / result.scale;
        }
        return result;
    }

  private:
    // Zero and NaN stand for a block with a scale of 1.
    DEVICE float magnitude(float largest) const
    {
        return fabsf(largest) > 0.0F ? fabsf(largest) : q.max;
    }

    static DEVICE float reciprocal(float value)
    {
        float estimate;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
        return fmaf(estimate, fmaf(estimate, -value, 1.0F), estimate);
    }

    const linear_quantization &q;
    float inverse_max;
    uint32_t usual_range;
};

// A team of eight lanes holds COUNT blocks. Each lane has a piece of eight values from either half
// of each block, and divides for only one of their scales: that of block member % COUNT, and with
// short runs of its half member / 2 % 2.
template <bool BF16, int RUN, int COUNT>
struct TeamBlocks {
    static constexpr int PIECE = 8;

    uint4 pieces[COUNT][2];

    static DEVICE uint32_t member() { return threadIdx.x % LINEAR_TEAM; }

    static DEVICE uint32_t own_block() { return member() % COUNT; }

    static DEVICE bool keeps_scale()
    {
        return RUN < LINEAR_BLOCK ? member() % 2 < COUNT : member() < COUNT;
    }

    // Among a block's scales.
    static DEVICE uint32_t scale_byte(uint32_t token, uint32_t tile_tokens)
    {
        const uint32_t run = RUN < LINEAR_BLOCK ? (member() & 2) + member() / 4 : 0;
        return (run * tile_tokens + token_scale_place(token)) * 4;
    }

    // Of the first half's codes in a swizzled block; the second's differs in bit 6.
    static DEVICE uint32_t code_byte(uint32_t token)
    {
        return token * LINEAR_BLOCK + (member() * PIECE ^ token % 8 * 16);
    }

    // Of the magnitudes, passing over NaN. The result's signs mean nothing.
    static DEVICE uint32_t larger(uint32_t a, uint32_t b)
    {
        if constexpr (BF16) {
            asm("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
        } else {
            asm("max.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
        }
        return a;
    }

    // Of the even and of the odd values, or NaN where none is finite.
    static DEVICE uint32_t largest_finite(uint4 piece)
    {
        return larger(larger(infinities_to_nan(piece.x), infinities_to_nan(piece.y)),
                      larger(infinities_to_nan(piece.z), infinities_to_nan(piece.w)));
    }

    // Of the block or run whose scale this lane finds, with any sign.
    DEVICE float own_largest(const linear_quantization &q) const
    {
        // The first block's goes in the low half of a word, and the last one's in the high half.
        const auto side_by_side = [](uint32_t first, uint32_t last) {
            return larger(__byte_perm(first, last, 0x5410), __byte_perm(first, last, 0x7632));
        };
        const uint32_t of_first[2] = {largest_finite(pieces[0][0]), largest_finite(pieces[0][1])};
        const uint32_t of_last[2] = {largest_finite(pieces[COUNT - 1][0]),
                                     largest_finite(pieces[COUNT - 1][1])};
        uint32_t both;
        if constexpr (RUN == LINEAR_BLOCK) {
            both = side_by_side(larger(of_first[0], of_first[1]), larger(of_last[0], of_last[1]));
            both = with_lane(with_lane(with_lane(both, 1), 2), 4);
        } else {
            const uint32_t first =
                with_lane(with_lane(side_by_side(of_first[0], of_last[0]), 1), 2);
            const uint32_t second =
                with_lane(with_lane(side_by_side(of_first[1], of_last[1]), 1), 2);
            both = q.block_k == LINEAR_BLOCK ? larger(first, second)
                   : member() & 2            ? second
                                             : first;
            const uint32_t wider = with_lane(both, 4);
            both = q.block_k > RUN ? wider : both;
        }
        return widen(static_cast<uint16_t>(both >> own_block() * 16), BF16);
    }

    DEVICE void encode(const linear_quantization &q, int block, float own_inverse,
                       uint2 *halves) const
    {
        float scaled[2 * PIECE];
        float inverse = own_inverse;
#pragma unroll
        for (int i = 0; i < 2 * PIECE; i++) {
            if (RUN < LINEAR_BLOCK ? i % PIECE == 0 : i == 0 && COUNT > 1) {
                inverse = __shfl_sync(ALL_LANES, own_inverse, block + i / PIECE * 2, 4);
            }
            const uint4 piece = pieces[block][i / PIECE];
            const uint32_t pairs[] = {piece.x, piece.y, piece.z, piece.w};
            const uint32_t pair = pairs[i % PIECE / 2];
            const float x = BF16 ? __uint_as_float(i % 2 ? pair & 0xFFFF0000 : pair << 16)
                                 : widen(static_cast<uint16_t>(pair >> i % 2 * 16), false);
            scaled[i] = x * inverse;
        }
        if (__builtin_expect(q.max < 448.0F, 0)) { // else the conversion's own limit will do
#pragma unroll
            for (float &value : scaled) {
                asm volatile("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(q.max));
            }
        }
        halves[0] = make_uint2(encode_four(scaled), encode_four(scaled + 4));
        halves[1] = make_uint2(encode_four(scaled + 8), encode_four(scaled + 12));
    }

  private:
    static DEVICE uint32_t infinities_to_nan(uint32_t pair)
    {
        if constexpr (BF16) {
            asm("fma.rn.bf16x2 %0, %0, %1, %0;" : "+r"(pair) : "r"(0));
        } else {
            asm("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(pair) : "r"(0));
        }
        return pair;
    }

    static DEVICE uint32_t with_lane(uint32_t pair, int distance)
    {
        return larger(pair, __shfl_xor_sync(ALL_LANES, pair, distance));
    }

    static DEVICE uint32_t encode_four(const float *values)
    {
        uint32_t codes;
        asm("{ .reg .b16 a, b; cvt.rn.satfinite.e4m3x2.f32 a, %2, %1;\n"
            "cvt.rn.satfinite.e4m3x2.f32 b, %4, %3; mov.b32 %0, {a, b}; }"
            : "=r"(codes)
            : "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]));
        return codes;
    }
};

// Four pieces of a row of x that lie `distance` apart, with zeros from `left` values on.
DEVICE void load_pieces(const uint8_t *from, int distance, int32_t left, uint4 *pieces)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        pieces[i] = load_global4_if(left > i * distance, from + i * distance * 2);
    }
}

// Leaves the scale of each of the CTA's tokens in shared memory, when one scale covers all of K.
// `sync` is a barrier of the `warps` that call this.
template <bool BF16, typename Sync>
DEVICE void find_token_scales(const linear_params &p, uint32_t first_token, uint32_t warp,
                              uint32_t warps, Sync sync)
{
    using Team = TeamBlocks<BF16, LINEAR_BLOCK, 1>;
    constexpr uint32_t WARP_PIECES = 32 * Team::PIECE;
    const linear_quantization &q = p.quantization;
    extern __shared__ __align__(1024) uint8_t dynamic_shared[];
    uint32_t *table = reinterpret_cast<uint32_t *>(dynamic_shared + LINEAR_TOKEN_SCALES);
    const uint32_t own = warp * 32 + lane_index();
    if (own < LINEAR_MAX_QUANTIZED_TOKENS) {
        table[own] = q.scales == LINEAR_SCALE_GIVEN ? __float_as_uint(*q.given_scale) : 0;
    }
    sync();
    if (q.scales == LINEAR_SCALE_GIVEN) {
        return;
    }
#pragma unroll 2
    for (uint32_t i = warp; (i >> q.token_bits) * 4 * WARP_PIECES < p.k; i += warps) {
        const uint32_t token = i & ((1 << q.token_bits) - 1);
        const uint32_t column = (i >> q.token_bits) * 4 * WARP_PIECES + lane_index() * Team::PIECE;
        uint4 pieces[4];
        load_pieces(p.x.data + (first_token + token) * p.x.stride_row + column * 2, WARP_PIECES,
                    first_token + token < p.m ? p.k - column : 0, pieces);
        uint32_t pair = 0;
#pragma unroll
        for (const uint4 piece : pieces) {
            pair = Team::larger(pair, Team::largest_finite(piece));
        }
        const uint32_t largest =
            __reduce_max_sync(ALL_LANES, max(pair >> 16 & 0x7FFF, pair & 0x7FFF));
        if (lane_index() == 0) {
            atomicMax(table + token, largest);
        }
    }
    sync();
    if (own < LINEAR_MAX_QUANTIZED_TOKENS) {
        table[own] =
            __float_as_uint(ScaleRule(q).any_scale(widen(static_cast<uint16_t>(table[own]), BF16)));
    }
    sync();
}

// `token` is one of the CTA's.
template <typename Team>
DEVICE TokenScale find_scale(const linear_quantization &q, const ScaleRule &rule, const Team &team,
                             uint32_t token)
{
    if (__builtin_expect(q.scales == LINEAR_SCALE_EACH_BLOCK, 1)) {
        return rule(team.own_largest(q));
    }
    const float scale = load_shared(shared_base() + LINEAR_TOKEN_SCALES + token * 4);
    return {scale, 1.0F / scale};
}

// A warp quantises 4 * COUNT tokens of a stage's block of x. A token's codes take the place of the
// first half of its values. Rows past M hold anything, and feed only sums that are never stored.
template <bool BF16, int RUN, int TOKENS, int COUNT>
DEVICE void quantize_tokens(const linear_params &p, uint32_t first, uint32_t block, uint32_t scales)
{
    using Team = TeamBlocks<BF16, RUN, COUNT>;
    const linear_quantization &q = p.quantization;
    uint32_t tokens[COUNT];
    Team team;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        // Teams that store together lie four rows apart, where the swizzle parts their banks.
        tokens[i] = first + (COUNT > 1 ? lane_index() / 16 + (lane_index() & 8) / 2 + 2 * i
                                       : lane_index() / 8);
        const uint32_t from = block + (tokens[i] * 128 + (Team::member() ^ tokens[i] % 8) * 16);
        team.pieces[i][0] = load_shared4(from);
        team.pieces[i][1] = load_shared4(from + TOKENS * 128);
    }
    const uint32_t own_token = Team::own_block() == 0 ? tokens[0] : tokens[COUNT - 1];
    const TokenScale own = find_scale(q, ScaleRule(q, own_token < p.m), team, own_token);
    __syncwarp();
    if (Team::keeps_scale()) {
        store_shared(scales + Team::scale_byte(own_token, TOKENS), own.scale);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        uint2 halves[2];
        team.encode(q, i, own.inverse, halves);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            asm volatile("st.shared.v2.u32 [%0], {%1, %2};" ::"r"(
                             block + (Team::code_byte(tokens[i]) ^ half * 64)),
                         "r"(halves[half].x), "r"(halves[half].y)
                         : "memory");
        }
    }
}

// The warps of one turn share a block's tokens.
template <bool BF16, int RUN, int TOKENS>
DEVICE void quantize_in_place(const linear_params &p, const Worker &worker, uint32_t block,
                              uint32_t scales)
{
    constexpr int COUNT = TOKENS > 16 ? 2 : 1;
    constexpr int GROUP_TOKENS = 16 * COUNT;
#pragma unroll 1
    for (uint32_t first = (worker.row_group * 4 + worker.warp % 4) * 4 * COUNT;
         first < min(p.m, TOKENS); first += p.row_groups * GROUP_TOKENS) {
        quantize_tokens<BF16, RUN, TOKENS, COUNT>(p, first, block, scales);
        if constexpr (TOKENS <= GROUP_TOKENS) {
            break;
        }
    }
    fence_for_async_readers();
    sync_turn(p, worker);
}
