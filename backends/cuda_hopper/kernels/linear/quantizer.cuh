// The arithmetic that quantises blocks of x, with the bits that gemmrt_quantize gives.
#pragma once

#include "common/quantize_math.h"
#include "cuda_hopper/kernels/linear/work.cuh"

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

    // Among a block's scales. A worker's lane finds its four of each 16 tokens side by side.
    static DEVICE uint32_t scale_byte(uint32_t token, uint32_t tile_tokens)
    {
        const uint32_t run = RUN < LINEAR_BLOCK ? (member() & 2) + member() / 4 : 0;
        return (run * tile_tokens + ((token & ~14U) | (token & 6) << 1 | (token & 8) >> 2)) * 4;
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

    static DEVICE float scale_for(const linear_quantization &q, uint32_t largest_bits)
    {
        const float largest = widen(static_cast<uint16_t>(largest_bits), BF16);
        // Zero and NaN stand for a block with a scale of 1, and would take the division's slow
        // path.
        const float scale = quantize_scale(fabsf(largest) > 0.0F ? fabsf(largest) : q.max, q.max);
        return q.pow2_scales ? quantize_pow2_scale(scale) : scale;
    }

    DEVICE float own_scale(const linear_quantization &q) const
    {
        uint32_t halves[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const uint32_t first = largest_finite(pieces[0][half]);
            const uint32_t last = largest_finite(pieces[COUNT - 1][half]);
            halves[half] =
                larger(__byte_perm(first, last, 0x5410), __byte_perm(first, last, 0x7632));
        }
        uint32_t both = larger(halves[0], halves[1]);
        if constexpr (RUN == LINEAR_BLOCK) {
            both = with_lane(with_lane(with_lane(both, 1), 2), 4);
        } else {
            const uint32_t first = with_lane(with_lane(halves[0], 1), 2);
            const uint32_t second = with_lane(with_lane(halves[1], 1), 2);
            both = q.block_k == LINEAR_BLOCK ? larger(first, second)
                   : member() & 2            ? second
                                             : first;
            const uint32_t wider = with_lane(both, 4);
            both = q.block_k > RUN ? wider : both;
        }
        return scale_for(q, both >> own_block() * 16);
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
        if (q.max < 448.0F) { // else the conversion's own limit will do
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
        pieces[i] = {};
        asm volatile("{ .reg .pred p; setp.gt.s32 p, %5, %6;\n"
                     "@p ld.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                     : "+r"(pieces[i].x), "+r"(pieces[i].y), "+r"(pieces[i].z), "+r"(pieces[i].w)
                     : "l"(from + i * distance * 2), "r"(left), "r"(i * distance)
                     : "memory");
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
        table[own] = __float_as_uint(Team::scale_for(q, table[own]));
    }
    sync();
}

DEVICE float token_scale(uint32_t token)
{
    return load_shared(shared_base() + LINEAR_TOKEN_SCALES + token * 4);
}

// The warps of one turn quantise a stage's block of x. A token's codes take the place of the first
// half of its values. Rows past M hold anything, and feed only sums that are never stored.
template <bool BF16, int RUN, int TOKENS>
DEVICE void quantize_in_place(const linear_params &p, const Worker &worker, uint32_t block,
                              uint32_t scales)
{
    constexpr int COUNT = TOKENS > 16 ? 2 : 1;
    using Team = TeamBlocks<BF16, RUN, COUNT>;
    const linear_quantization &q = p.quantization;
#pragma unroll 1
    for (uint32_t first = (worker.row_group * 4 + worker.warp % 4) * 4 * COUNT;
         first < min(p.m, TOKENS); first += p.row_groups * 16 * COUNT) {
        uint32_t tokens[COUNT];
        Team team;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            // Teams that store together lie four rows apart, where the swizzle parts their banks.
            tokens[i] = first + (COUNT > 1 ? lane_index() / 16 + (lane_index() & 8) / 2 + 2 * i
                                           : lane_index() / 8);
            const uint32_t from = block + tokens[i] * 128 + (Team::member() ^ tokens[i] % 8) * 16;
            team.pieces[i][0] = load_shared4(from);
            team.pieces[i][1] = load_shared4(from + TOKENS * 128);
        }
        const uint32_t own_token = Team::own_block() == 0 ? tokens[0] : tokens[COUNT - 1];
        const float scale =
            q.scales == LINEAR_SCALE_EACH_BLOCK ? team.own_scale(q) : token_scale(own_token);
        const float inverse = 1.0F / scale;
        __syncwarp();
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            uint2 halves[2];
            team.encode(q, i, inverse, halves);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                asm volatile("st.shared.v2.u32 [%0], {%1, %2};" ::"r"(
                                 block + (Team::code_byte(tokens[i]) ^ half * 64)),
                             "r"(halves[half].x), "r"(halves[half].y)
                             : "memory");
            }
        }
        if (Team::keeps_scale()) {
            store_shared(scales + Team::scale_byte(own_token, TOKENS), scale);
        }
    }
    fence_for_async_readers();
    sync_turn(p, worker);
}
