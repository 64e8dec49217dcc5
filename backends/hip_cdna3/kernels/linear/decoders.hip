// The weights' formats. A decoder turns the piece that holds 8 weights into the MFMA's input type,
// in order, exactly and unscaled.
#pragma once

#include "formats.hip"

template <class Input>
constexpr bool IS_F16 = __is_same(Input, f16);

// Two values that the type holds exactly.
template <class Input>
DEVICE uint32_t pack_exact(float low, float high)
{
    if constexpr (IS_F16<Input>) {
        return __builtin_bit_cast(uint32_t, __builtin_amdgcn_cvt_pkrtz(low, high));
    }
    return __builtin_amdgcn_perm(__builtin_bit_cast(uint32_t, high),
                                 __builtin_bit_cast(uint32_t, low), 0x07060302);
}

struct KeepFp8 {
    using Input = fp8;
    using Piece = uint64_t;

    static DEVICE Word64 decode(Piece bytes) { return __builtin_bit_cast(Word64, bytes); }
};

template <class To>
struct WidenFp8 {
    using Input = To;
    using Piece = uint64_t;

    static DEVICE Chunk decode(Piece bytes)
    {
        Chunk wide;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            int word = __builtin_bit_cast(Vector<int, 2>, bytes)[i];
            auto low = __builtin_amdgcn_cvt_pk_f32_fp8(word, false);
            auto high = __builtin_amdgcn_cvt_pk_f32_fp8(word, true);
            wide[2 * i] = pack_exact<To>(low[0], low[1]);
            wide[2 * i + 1] = pack_exact<To>(high[0], high[1]);
        }
        return wide;
    }
};

// v_perm_b32 looks up four magnitudes at once, in a table of their high bytes and one of their low.
template <class To>
struct WidenE2m1 {
    using Input = To;
    using Piece = uint32_t;

    static DEVICE Chunk decode(Piece nibbles)
    {
        constexpr uint64_t high_bytes = IS_F16<To> ? 0x464442403E3C3800 : 0x404040403F3F3F00;
        constexpr uint64_t low_bytes = IS_F16<To> ? 0 : 0xC0804000C0800000;
        Chunk wide;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            uint32_t codes = interleave(nibbles, nibbles >> 4, i);
            uint32_t magnitudes = codes & 0x07070707;
            uint32_t high = look_up(high_bytes, magnitudes) | (codes << 4 & 0x80808080);
            uint32_t low = low_bytes != 0 ? look_up(low_bytes, magnitudes) : 0;
            wide[2 * i] = interleave(low, high, 0);
            wide[2 * i + 1] = interleave(low, high, 1);
        }
        return wide;
    }

  private:
    static DEVICE uint32_t look_up(uint64_t table, uint32_t indices)
    {
        return __builtin_amdgcn_perm(uint32_t(table >> 32), uint32_t(table), indices);
    }

    // The bytes of one half of each word, in turn.
    static DEVICE uint32_t interleave(uint32_t even, uint32_t odd, int half)
    {
        return __builtin_amdgcn_perm(odd, even, half ? 0x07030602 : 0x05010400);
    }
};

template <class To>
struct WidenInt4 {
    using Input = To;
    using Piece = uint32_t;

    static DEVICE Chunk decode(Piece nibbles)
    {
        Chunk wide;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            wide[i] = IS_F16<To> ? by_mantissa(nibbles, i) : by_conversion(nibbles, i);
        }
        return wide;
    }

  private:
    // Set in the mantissa of 1024, the nibbles of a byte give 1024 + low and 1024 + 16 high.
    static DEVICE uint32_t by_mantissa(uint32_t nibbles, int byte)
    {
        using Pair = Vector<_Float16, 2>;
        uint32_t bias = 0x64006400;
        asm("" : "+v"(bias)); // an instruction takes one constant, and the mask is another
        uint32_t twice = __builtin_amdgcn_perm(0, nibbles, byte * 0x01010101);
        Pair biased = __builtin_bit_cast(Pair, (twice & 0x00F0000F) | bias);
        return __builtin_bit_cast(
            uint32_t, __builtin_elementwise_fma(biased, Pair{1, 0.0625}, Pair{-1032, -72}));
    }

    // gfx942 has no bf16 arithmetic.
    static DEVICE uint32_t by_conversion(uint32_t nibbles, int byte)
    {
        return pack_exact<To>(less_eight(nibbles, byte), less_eight(nibbles >> 4, byte));
    }

    // A byte's low nibble minus 8. All four bytes share the subtraction, which borrows from none.
    static DEVICE float less_eight(uint32_t nibbles, int byte)
    {
        uint32_t bytes = ((nibbles & 0x0F0F0F0F) + 0x78787878) ^ 0x80808080;
        asm("" : "+v"(bytes)); // or each byte gets arithmetic of its own
        return float(int(__builtin_amdgcn_sbfe(bytes, 8 * byte, 8)));
    }
};
