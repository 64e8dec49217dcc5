// Widens fp8 and 4-bit weights, as checkpoints hold them, into the registers from which wgmma takes
// its 64-row operand. Every value comes out exactly, and without its scale.
#pragma once

#include "wgmma.cuh"

// A block is 128 of K in each row, swizzled by TMA over the row's own length. A group is 32 of K.
constexpr int WIDEN_GROUPS_PER_BLOCK = 4;

template <bool BF16>
DEVICE uint32_t multiply_pairs(uint32_t a, uint32_t b)
{
    uint32_t product;
    if constexpr (BF16) {
        asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
    } else {
        asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
    }
    return product;
}

template <bool BF16>
DEVICE uint32_t multiply_add_pairs(uint32_t a, uint32_t b, uint32_t c)
{
    if constexpr (BF16) {
        asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    } else {
        asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    }
    return a;
}

template <bool BF16>
DEVICE uint32_t subtract_pairs(uint32_t a, uint32_t b)
{
    uint32_t difference;
    if constexpr (BF16) {
        asm("sub.rn.bf16x2 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    } else {
        asm("sub.rn.f16x2 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    }
    return difference;
}

// Unlike a shift, this costs a conversion no instruction.
DEVICE uint16_t half_of(uint32_t word, int half)
{
    uint16_t halves[2];
    asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
    return halves[half];
}

// One half of a pair in both halves, which costs the instruction that takes it nothing.
DEVICE uint32_t half_twice(uint32_t pair, int half)
{
    asm("mov.b32 %0, {%1, %1};" : "=r"(pair) : "h"(half_of(pair, half)));
    return pair;
}

// ---- Decoders. Each turns two codes into two 16-bit values. 4-bit codes arrive one in each half
// of a word, added to the decoder's OFFSET; fp8 codes arrive as two adjacent bytes.

template <bool TO_BF16>
struct E4m3Decoder {
    static constexpr int BITS = 8;
    static constexpr bool BF16 = TO_BF16;

    static DEVICE uint32_t decode(uint32_t codes)
    {
        uint32_t pair;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<uint16_t>(codes)));
        if constexpr (BF16) {
            asm("{ .reg .f16 a, b; .reg .f32 c, d; mov.b32 {a, b}, %0;\n"
                "cvt.f32.f16 c, a; cvt.f32.f16 d, b; prmt.b32 %0, c, d, 0x7632; }"
                : "+r"(pair));
        }
        return pair;
    }
};

// The code is the last bits of a number whose last place is worth 1.
template <bool TO_BF16>
struct Int4Decoder {
    static constexpr int BITS = 4;
    static constexpr bool BF16 = TO_BF16;
    static constexpr uint32_t OFFSET = BF16 ? 0x43004300 : 0x64006400;

    static DEVICE uint32_t decode(uint32_t codes)
    {
        return subtract_pairs<BF16>(codes, OFFSET + 0x00080008);
    }
};

// The same, for a caller that has a factor to multiply by at no cost. That is exact if ZERO times
// the factor is: in bf16 for powers of two, and in f16, where ZERO is 5 * 256, for factors of up to
// eight significant bits.
template <bool BF16>
struct Int4Codes {
    static constexpr int BITS = 4;
    static constexpr uint32_t ZERO = BF16 ? 0x43084308 : 0x65006500;
    static constexpr uint32_t OFFSET = ZERO - 0x00080008;
    static constexpr int TOP_FACTOR_EXPONENT = BF16 ? 119 : 4; // that leaves that product finite

    static DEVICE uint32_t decode(uint32_t codes) { return codes; }

    // By one half of `factors`.
    static DEVICE uint32_t times(uint32_t codes, uint32_t factors, int half)
    {
        const uint32_t zeros = multiply_pairs<BF16>(factors, ZERO | 0x80008000);
        return multiply_add_pairs<BF16>(codes, half_twice(factors, half), half_twice(zeros, half));
    }
};

// The code's exponent and mantissa go across the border between those of the 16-bit format, which
// gives a tiny multiple of the value, subnormal 0.5 included. The result is value * 2^EXPONENT.
template <bool TO_BF16, int EXPONENT = 0>
struct E2m1Decoder {
    static constexpr int BITS = 4;
    static constexpr bool BF16 = TO_BF16;
    static constexpr uint32_t OFFSET = 0;

    // The codes may stand up to six bits higher.
    template <int SHIFT = 0>
    static DEVICE uint32_t decode(uint32_t codes)
    {
        if constexpr (BF16) {
            constexpr uint32_t factor = (253 + EXPONENT) * 0x00800080;
            const uint32_t tiny = (codes * (0x1040 >> SHIFT)) & 0x81C081C0;
            return EXPONENT == -126 ? tiny : multiply_pairs<true>(tiny, factor);
        } else {
            constexpr uint32_t factor = (29 + EXPONENT) * 0x04000400;
            return multiply_pairs<false>((codes << (9 - SHIFT)) & 0x0E000E00,
                                         ((codes << (12 - SHIFT)) & 0x80008000) | factor);
        }
    }
};

// ---- Reading a block

// One lane's view of 64 rows of a block, which must start on a multiple of 1024 bytes.
template <typename Decoder>
class Widener
{
  public:
    static constexpr int ROW_BYTES = 16 * Decoder::BITS;

    DEVICE Widener()
        : offset((threadIdx.x / 32 % 4 * 16 + lane_index() / 4) * ROW_BYTES +
                 (Decoder::BITS == 8 ? lane_index() / 4 * 16 + lane_index() % 4 * 2
                                     : lane_index() / 8 * 16)),
          own_bytes(0x4400 + lane_index() % 4 * 0x1111)
    {
    }

    // Fills the operands of the group's two instructions, four registers each. Even registers are
    // of row lane / 4 of the warp's 16, and odd ones of the row eight further on.
    DEVICE void widen(uint32_t block, int group, uint32_t *pairs) const
    {
#pragma unroll
        for (int row = 0; row < 2; row++) {
            uint32_t codes[4];
            if constexpr (Decoder::BITS == 8) {
                load_bytes(block + offset, row * 8 * ROW_BYTES, group, codes);
            } else {
                pick_nibbles(load_nibbles(block, group, row), codes);
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
                pairs[2 * i + row] = Decoder::decode(codes[i]);
            }
        }
    }

    // The two steps for 4-bit codes, for a caller that has other work to put between them.
    DEVICE uint4 load_nibbles(uint32_t block, int group, int row) const
    {
        return load_shared4(((block + offset) ^ (group * 16)) + row * 8 * ROW_BYTES);
    }

    // Of both rows. `finish(pair, which of the two rows)` follows the decoder.
    template <typename Finish>
    DEVICE void widen_nibbles(const uint4 (&words)[2], Finish finish, uint32_t *pairs) const
    {
#pragma unroll
        for (int row = 0; row < 2; row++) {
            uint32_t codes[4];
            pick_nibbles(words[row], codes);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                pairs[2 * i + row] = finish(Decoder::decode(codes[i]), row);
            }
        }
    }

  private:
    // wgmma wants one byte of each word from a lane. A dot product with (1, 4096) moves the byte's
    // high code to the word's high half.
    DEVICE void pick_nibbles(uint4 words, uint32_t *codes) const
    {
        const uint32_t bytes[2] = {__byte_perm(words.x, words.y, own_bytes) & 0xF00FF00F,
                                   __byte_perm(words.z, words.w, own_bytes) & 0xF00FF00F};
#pragma unroll
        for (int i = 0; i < 2; i++) {
            codes[2 * i] = __dp2a_lo(0x10000001U, bytes[i], Decoder::OFFSET);
            codes[2 * i + 1] = __dp2a_hi(0x10000001U, bytes[i], Decoder::OFFSET);
        }
    }

    static DEVICE void load_bytes(uint32_t first, uint32_t row_offset, int group, uint32_t *codes)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const uint32_t address = (first ^ (group * 32 + i / 2 * 16)) + row_offset + i % 2 * 8;
            asm volatile("ld.shared.u16 %0, [%1];" : "=r"(codes[i]) : "r"(address) : "memory");
        }
    }

    const uint32_t offset;
    const uint32_t own_bytes;
};

// ---- wgmma with its first operand in registers, and its second K-major

template <int WIDTH>
struct WidenedMma;

// clang-format off
#define WIDENED_ASM(WIDTH, TYPE, A, B, C, D, Y, ADD)                                               \
    asm volatile("{ .reg .pred add; setp.ne.u32 add, %" #ADD ", 0;\n"                              \
                 "wgmma.mma_async.sync.aligned.m64n" #WIDTH "k16.f32." TYPE "." TYPE " {"          \
                 MMA_NAMES_##WIDTH "}, {%" #A ", %" #B ", %" #C ", %" #D "}, %" #Y                 \
                 ", add, 1, 1, 0; }"                                                               \
                 : MMA_VALUES_##WIDTH                                                              \
                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "l"(y), "r"(add))

// d = x * y, plus d if `add`. The numbers are the places of the six inputs after d.
#define WIDENED_DEFINE(WIDTH, A, B, C, D, Y, ADD)                                                  \
    template <>                                                                                    \
    struct WidenedMma<WIDTH> {                                                                     \
        template <bool BF16>                                                                       \
        static DEVICE void issue(float *d, const uint32_t *x, uint64_t y, uint32_t add)            \
        {                                                                                          \
            if constexpr (BF16) {                                                                  \
                WIDENED_ASM(WIDTH, "bf16", A, B, C, D, Y, ADD);                                    \
            } else {                                                                               \
                WIDENED_ASM(WIDTH, "f16", A, B, C, D, Y, ADD);                                     \
            }                                                                                      \
        }                                                                                          \
    };

WIDENED_DEFINE(16, 8, 9, 10, 11, 12, 13)
WIDENED_DEFINE(32, 16, 17, 18, 19, 20, 21)
WIDENED_DEFINE(48, 24, 25, 26, 27, 28, 29)
WIDENED_DEFINE(64, 32, 33, 34, 35, 36, 37)
WIDENED_DEFINE(80, 40, 41, 42, 43, 44, 45)
WIDENED_DEFINE(96, 48, 49, 50, 51, 52, 53)
WIDENED_DEFINE(112, 56, 57, 58, 59, 60, 61)
WIDENED_DEFINE(128, 64, 65, 66, 67, 68, 69)
WIDENED_DEFINE(144, 72, 73, 74, 75, 76, 77)
WIDENED_DEFINE(160, 80, 81, 82, 83, 84, 85)
WIDENED_DEFINE(176, 88, 89, 90, 91, 92, 93)
WIDENED_DEFINE(192, 96, 97, 98, 99, 100, 101)
WIDENED_DEFINE(208, 104, 105, 106, 107, 108, 109)
WIDENED_DEFINE(224, 112, 113, 114, 115, 116, 117)
WIDENED_DEFINE(240, 120, 121, 122, 123, 124, 125)
WIDENED_DEFINE(256, 128, 129, 130, 131, 132, 133)
// clang-format on
