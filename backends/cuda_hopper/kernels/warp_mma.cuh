// One warp's 16x8x16 product, and its operands from 4-bit codes.
#pragma once

#include "widen.cuh"

// Adds to four sums. x is four registers, those of rows lane / 4 and eight further on in turn.
template <bool BF16>
DEVICE void warp_mma(float *sums, const uint32_t *x, const uint32_t *y)
{
#define WARP_MMA(TYPE)                                                                             \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE ".f32 "                             \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]))
    if constexpr (BF16) {
        WARP_MMA("bf16");
    } else {
        WARP_MMA("f16");
    }
#undef WARP_MMA
}

// An SM's first MMA lowers its clock. Adding nothing gets that change over with while the first
// loads are on their way.
DEVICE void wake_tensor_cores(uint32_t zero, float *sums)
{
    const uint32_t zeros[4] = {zero, zero, zero, zero};
    warp_mma<true>(sums, zeros, zeros);
}

DEVICE void load_matrices(uint32_t address, uint32_t *words)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

// (word & MASK) | BITS, which the compiler would not join.
template <uint32_t MASK, uint32_t BITS>
DEVICE uint32_t mask_and_set(uint32_t word)
{
    asm("lop3.b32 %0, %0, %1, %2, 0xEA;" : "+r"(word) : "n"(MASK), "n"(BITS));
    return word;
}

// Codes i and i + 4 of a word's eight.
template <typename Decoder>
DEVICE uint32_t decode_nibbles(uint32_t word, int i, Decoder)
{
    return Decoder::decode(mask_and_set<0x000F000F, Decoder::OFFSET>(word >> 4 * i));
}

// int4 again, with no shift for the odd codes: they stand four bits higher, and are multiplied
// back. In bf16 only a subnormal has room for that, and the values come out as a quarter.
template <bool BF16>
struct Int4ByteDecoder {
    static constexpr float SUM_FACTOR = BF16 ? 4.0F : 1.0F;
};

template <bool BF16>
DEVICE uint32_t decode_nibbles(uint32_t word, int i, Int4ByteDecoder<BF16>)
{
    constexpr uint32_t TWICE = 0x00010001;
    const uint32_t bytes = word >> i / 2 * 8;
    if (i % 2 == 0) {
        constexpr uint32_t OFFSET = (BF16 ? 0x4200 : 0x6400) * TWICE; // 32, or 1024
        return subtract_pairs<BF16>(mask_and_set<0x000F000F, OFFSET>(bytes), OFFSET + 8 * TWICE);
    }
    if constexpr (BF16) { // times 2^127, less 2
        return multiply_add_pairs<true>(bytes & 0x00F000F0, 0x7F00 * TWICE, 0xC000 * TWICE);
    } else { // plus 1024, over 16, less 72
        return multiply_add_pairs<false>(mask_and_set<0x00F000F0, 0x6400 * TWICE>(bytes),
                                         0x2C00 * TWICE, 0xD480 * TWICE);
    }
}

// This decoder moves its codes anyway, so the odd ones need no shift.
template <bool BF16, int EXPONENT>
DEVICE uint32_t decode_nibbles(uint32_t word, int i, E2m1Decoder<BF16, EXPONENT> decoder)
{
    const uint32_t bytes = word >> i / 2 * 8;
    return i % 2 == 0 ? decoder.decode(bytes & 0x000F000F)
                      : decoder.template decode<4>(bytes & 0x00F000F0);
}

// Left tiny, two codes can have their signs and magnitudes moved apart at once.
DEVICE uint32_t decode_nibbles(uint32_t word, int i, E2m1Decoder<true, -126>)
{
    uint32_t two; // the signs of the first operand, and the rest of the second
    asm("lop3.b32 %0, %1, %2, 0x88008800, 0xE4;"
        : "=r"(two)
        : "r"(i < 2 ? word << 8 : word), "r"(i < 2 ? word << 2 : word >> 6));
    return (i % 2 == 0 ? two << 4 : two) & 0x81C081C0;
}

// Eight 16-bit values, in the pairs that decode_nibbles gives.
DEVICE void pair_as_nibbles(uint4 in, uint32_t *pairs)
{
    pairs[0] = __byte_perm(in.x, in.z, 0x5410);
    pairs[1] = __byte_perm(in.x, in.z, 0x7632);
    pairs[2] = __byte_perm(in.y, in.w, 0x5410);
    pairs[3] = __byte_perm(in.y, in.w, 0x7632);
}

// Adds the product of 16 rows of weights and EIGHTS times 8 tokens, over 32 of K. A lane has a word
// of codes from each of its two rows, and four words of each eight from pair_as_nibbles.
// `adjust(pair of weights, which of the two rows)` comes between decoding and multiplying.
template <bool BF16, int EIGHTS, typename Decoder, typename Adjust>
DEVICE void multiply_nibbles(const uint32_t *codes, const uint32_t *x, Adjust adjust, float *sums)
{
    uint32_t pairs[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        pairs[i] = adjust(decode_nibbles(codes[i % 2], i / 2, Decoder{}), i % 2);
    }
#pragma unroll
    for (int i = 0; i < 2 * EIGHTS; i++) {
        warp_mma<BF16>(sums + i % EIGHTS * 4, pairs + i / EIGHTS * 4,
                       x + i % EIGHTS * 4 + i / EIGHTS * 2);
    }
}
