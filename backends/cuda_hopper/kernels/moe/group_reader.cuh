// Reads the operands of mma.sync from a stage.
#pragma once

#include "../warp_mma.cuh"
#include "params.h"

// Of a group's 32 of K, each of a row's four lanes takes eight that are adjacent. Both operands
// agree on that, so the product is the same.
template <typename Decoder>
class GroupReader
{
  public:
    DEVICE explicit GroupReader(uint32_t first_row)
    {
        const uint32_t lane = lane_index();
        if constexpr (Decoder::BITS == 4) {
            weights =
                (first_row + lane / 16 * MOE_PART_ROWS + lane % 16) * ROW_BYTES + lane / 2 % 4 * 16;
        } else {
            weights = (first_row + lane / 4) * ROW_BYTES + (lane % 4 * 8 ^ lane / 4 * 16);
        }
        tokens = lane / 4 * HOPPER_BLOCK_BYTES + (lane % 4 ^ lane / 4) * 16;
    }

    // The lane's codes of its two rows in each part.
    struct Codes {
        uint32_t words[Decoder::BITS / 4][4];
    };

    DEVICE Codes read_weights(uint32_t block, int group) const
    {
        const uint32_t address = block + (weights ^ group * ROW_BYTES / 4);
        Codes codes;
        uint32_t *words = codes.words[0];
        if constexpr (Decoder::BITS == 4) {
            load_matrices(address, words);
        } else {
#pragma unroll
            for (int row = 0; row < 4; row++) {
                const float2 two =
                    load_shared2(address + (row / 2 * MOE_PART_ROWS + row % 2 * 8) * ROW_BYTES);
                words[row] = __float_as_uint(two.x);
                codes.words[1][row] = __float_as_uint(two.y);
            }
        }
        return codes;
    }

    // A part's operands for the group's two products.
    static DEVICE void decode(const Codes &codes, int part, uint32_t (&x)[8])
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const int row = 2 * part + i % 2;
            if constexpr (Decoder::BITS == 4) {
                x[i] = decode_nibbles(codes.words[0][row], i / 2, Decoder{});
            } else {
                x[i] = Decoder::decode(half_of(codes.words[i / 4][row], i / 2 % 2));
            }
        }
    }

    // Of each eight pairs, from the first or second half of their lines.
    template <int EIGHTS>
    DEVICE void read_tokens(uint32_t lines, int half, uint32_t (&y)[EIGHTS][4]) const
    {
#pragma unroll
        for (int i = 0; i < EIGHTS; i++) {
            const uint4 in =
                load_shared4(lines + (tokens ^ half * 64) + i * 8 * HOPPER_BLOCK_BYTES);
            if constexpr (Decoder::BITS == 4) {
                pair_as_nibbles(in, y[i]);
            } else {
                memcpy(y[i], &in, sizeof in);
            }
        }
    }

  private:
    static constexpr int ROW_BYTES = MOE_BLOCK_K * Decoder::BITS / 8;

    uint32_t weights;
    uint32_t tokens;
};
