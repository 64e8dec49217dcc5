// The formats that the matrix cores take. A kernel gets one as its `Input`.
#pragma once

#include "device.hip"

using Word64 = Vector<uint32_t, 2>;

struct fp8 {
    using Element = uint8_t;
    static constexpr bool scaled = true;
    static DEVICE Float4 mfma(Word64 b, Word64 a, Float4 sum)
    {
        return __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(
            __builtin_bit_cast(long, b), __builtin_bit_cast(long, a), sum, 0, 0, 0);
    }
};

// fp8 whose scales change every 32 k, or from one row of B to the next.
struct fp8x32 : fp8 {
};

struct f16 {
    using Element = uint16_t;
    static constexpr bool scaled = false;
    static DEVICE Float4 mfma(Word64 b, Word64 a, Float4 sum)
    {
        using Operand = Vector<_Float16, 4>;
        return __builtin_amdgcn_mfma_f32_16x16x16f16(__builtin_bit_cast(Operand, b),
                                                     __builtin_bit_cast(Operand, a), sum, 0, 0, 0);
    }
};

struct bf16 {
    using Element = uint16_t;
    static constexpr bool scaled = false;
    static DEVICE Float4 mfma(Word64 b, Word64 a, Float4 sum)
    {
        using Operand = Vector<short, 4>;
        return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(
            __builtin_bit_cast(Operand, b), __builtin_bit_cast(Operand, a), sum, 0, 0, 0);
    }
};
