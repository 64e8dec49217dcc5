// The epilogue of the upright form, where a warp has all the outputs of 16 pairs and waits for no
// other. It takes whole parts without biases: SiLU quantised in blocks of 128, or 16-bit results.
#pragma once

#include "common/activation_math.h"
#include "consumer.cuh"
#include "rows.cuh"

class UprightEpilogue
{
  public:
    DEVICE UprightEpilogue(const moe_gemm_params &p, uint32_t warp, const TileCursor &cursor)
        : product(p.product), tile_pairs(cursor.pairs() + warp_row(warp)),
          pairs(cursor.tile().pairs - warp_row(warp)),
          first_output(uniform(cursor.tile().first_output)),
          staging(shared_base() + p.shared.staging_offset + warp_row(warp) * LINE_BYTES)
    {
    }

    DEVICE void store(float *sums)
    {
        if (product.gated) {
            store_activated(sums, sums + PART_VALUES);
        } else {
            store_results(sums);
        }
    }

  private:
    static constexpr int PART_VALUES = MOE_PART_ROWS / 2;
    static constexpr int LINE_BYTES = 128;
    static constexpr int LINE_WORDS = 16; // of one thread, for a line of each of the warp's pairs

    DEVICE void find_lines(uint32_t first_byte)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int pair = lane_index() / 8 + 4 * i;
            lines[i] = product.out.values +
                       (pair < pairs ? tile_pairs[pair] : 0) * product.out.pitch +
                       (first_byte + lane_index() % 8 * 16);
        }
    }

    // Words 2c and 2c + 1 are this thread's of 16-byte chunk c, for its first and its second pair.
    template <typename Arrange>
    DEVICE void store_lines(const uint32_t *words, int line, Arrange arrange) const
    {
        const auto chunk_at = [&](uint32_t pair, uint32_t chunk) {
            return staging + pair * LINE_BYTES + (chunk ^ pair % 8) * 16;
        };
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 4; i++) {
            store_matrices(chunk_at(lane_index() % 16, 2 * i + lane_index() / 16), words + 4 * i);
        }
        __syncwarp();
        uint4 chunks[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            chunks[i] = arrange(load_shared4(chunk_at(lane_index() / 8 + 4 * i, lane_index() % 8)));
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (static_cast<int>(lane_index() / 8 + 4 * i) < pairs) {
                *reinterpret_cast<uint4 *>(lines[i] + line * LINE_BYTES) = chunks[i];
            }
        }
    }

    DEVICE void store_activated(float *gates, const float *ups)
    {
        float largest[2] = {};
#pragma unroll
        for (int i = 0; i < PART_VALUES; i++) {
            gates[i] =
                activate(GEMMRT_SILU, gates[i], ups[i], product.alpha, product.beta, product.limit);
            largest[i / 2 % 2] = with_magnitude(largest[i / 2 % 2], gates[i]);
        }
        // Of the four lanes that share two pairs, the even ones finish the first.
        const uint32_t second = lane_index() % 2;
        float own = fmaxf(second ? largest[1] : largest[0],
                          __shfl_xor_sync(ALL_LANES, second ? largest[0] : largest[1], 1));
        own = fmaxf(own, __shfl_xor_sync(ALL_LANES, own, 2));
        const float scale = choose_scale(product.out, own);
        const int pair = lane_index() / 4 + 8 * second;
        if (lane_index() % 4 < 2 && pair < pairs) {
            scale_at(product.out, tile_pairs[pair], first_output / MOE_BLOCK_K) = scale;
        }
        const float inverses[2] = {__shfl_sync(ALL_LANES, 1.0F / scale, 0, 2),
                                   __shfl_sync(ALL_LANES, 1.0F / scale, 1, 2)};
        uint32_t words[LINE_WORDS];
#pragma unroll
        for (int i = 0; i < LINE_WORDS; i++) {
            const float *values = gates + i / 2 * 8 + i % 2 * 2;
            words[i] = quantize_two(product.out, values, inverses[i % 2]) |
                       quantize_two(product.out, values + 4, inverses[i % 2]) << 16;
        }
        find_lines(first_output);
        // Each word holds two codes from either half of its chunk.
        store_lines(words, 0, [](uint4 in) {
            return uint4{__byte_perm(in.x, in.y, 0x5410), __byte_perm(in.z, in.w, 0x5410),
                         __byte_perm(in.x, in.y, 0x7632), __byte_perm(in.z, in.w, 0x7632)};
        });
    }

    DEVICE void store_results(const float *sums)
    {
        find_lines(2 * first_output);
#pragma unroll
        for (int line = 0; line < 4; line++) {
            if (line == 2 && first_output + MOE_PART_ROWS >= product.outputs) {
                break;
            }
            uint32_t words[LINE_WORDS];
            narrow_pairs<LINE_WORDS>(sums + line * 2 * LINE_WORDS, product.out.dtype == GEMMRT_BF16,
                                     words);
            store_lines(words, line, [](uint4 in) { return in; });
        }
    }

    const moe_product &product;
    const uint32_t *const tile_pairs;
    const int pairs; // from the warp's first to the tile's end
    const uint32_t first_output;
    const uint32_t staging;
    uint8_t *lines[4];
};
