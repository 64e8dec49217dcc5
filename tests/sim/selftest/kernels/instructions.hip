// Kernels that show what single instructions compute.
#include "../expressions.h"
#include "../lane_moves.h"
#include "prelude.hip"

// An index that the wave shares makes clang use the scalar unit wherever it can.
#define EXPRESSION_KERNELS(name, from, to, result)                                                 \
    DEFINE_EVALUATOR(name, from, to, result)                                                       \
    KERNEL(vector_##name)                                                                          \
    {                                                                                              \
        uint32_t i = 256 * GROUP + THREAD;                                                         \
        ((uint64_t *)out)[i] = evaluate_##name((uint64_t *)in + 3 * i);                            \
    }                                                                                              \
    KERNEL(scalar_##name)                                                                          \
    {                                                                                              \
        ((uint64_t *)out)[GROUP] = evaluate_##name((uint64_t *)in + 3 * GROUP);                    \
    }
EXPRESSIONS(EXPRESSION_KERNELS)

#define MOVE_KERNEL(name, expression, source)                                                      \
    KERNEL(move_##name)                                                                            \
    {                                                                                              \
        int l = THREAD;                                                                            \
        [[maybe_unused]] int value = in[l];                                                        \
        out[l] = expression;                                                                       \
    }
#define DPP_KERNEL(name, control, rows, banks, bound, source)                                      \
    MOVE_KERNEL(name,                                                                              \
                __builtin_amdgcn_update_dpp(int(OLD_VALUE), value, control, rows, banks, bound), )
DPP_MOVES(DPP_KERNEL)
OTHER_MOVES(MOVE_KERNEL)

// Widens the top byte alone, and the top half as a pair.
KERNEL(widen_fp8)
{
    auto pair = __builtin_amdgcn_cvt_pk_f32_fp8(in[THREAD], true);
    float *values = (float *)out + 3 * THREAD;
    values[0] = __builtin_amdgcn_cvt_f32_fp8(in[THREAD], 3);
    values[1] = pair[1];
    values[2] = pair[0];
}

// Gives the bytes of x, -x, 1 and x. With `choice`, overflow saturates.
KERNEL(narrow_fp8)
{
    uint32_t i = 256 * GROUP + THREAD;
    float x = ((float *)in)[i];
    if (choice) {
        ASM("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1" : "+v"(x));
    }
    int low = __builtin_amdgcn_cvt_pk_fp8_f32(x, -x, 0, false);
    out[i] = __builtin_amdgcn_cvt_pk_fp8_f32(1.0F, x, low, true);
}

// `in` is registers as they are, a row of lanes each: two of A, two of B, then C.
#define MFMA_KERNEL(shape, Operand, rows)                                                          \
    KERNEL(v_mfma_f32_##shape)                                                                     \
    {                                                                                              \
        Vector<uint32_t, 2> a = {in[THREAD], in[64 + THREAD]};                                     \
        Vector<uint32_t, 2> b = {in[128 + THREAD], in[192 + THREAD]};                              \
        Vector<float, rows> sums;                                                                  \
        for (int row = 0; row < rows; row++) {                                                     \
            sums[row] = ((float *)in)[64 * (4 + row) + THREAD];                                    \
        }                                                                                          \
        sums = __builtin_amdgcn_mfma_f32_##shape(*(Operand *)&a, *(Operand *)&b, sums, 0, 0, 0);   \
        for (int row = 0; row < rows; row++) {                                                     \
            ((float *)out)[64 * row + THREAD] = sums[row];                                         \
        }                                                                                          \
    }
using Half4 = Vector<_Float16, 4>;
using Short4 = Vector<short, 4>;
MFMA_KERNEL(16x16x32_fp8_fp8, long, 4)
MFMA_KERNEL(32x32x16_fp8_fp8, long, 16)
MFMA_KERNEL(16x16x16f16, Half4, 4)
MFMA_KERNEL(32x32x8f16, Half4, 16)
MFMA_KERNEL(16x16x16bf16_1k, Short4, 4)
MFMA_KERNEL(32x32x8bf16_1k, Short4, 16)
MFMA_KERNEL(16x16x4f32, float, 4)
MFMA_KERNEL(32x32x2f32, float, 16)
