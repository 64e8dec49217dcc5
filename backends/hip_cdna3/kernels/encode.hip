// The steps of quantising a run of values, for every kernel that does.
#pragma once

#include "device.hip"

#include "common/quantize_math.h"

using Fp8Run = Vector<uint8_t, CDNA3_RUN>;

// The hardware converts only to e4m3fnuz. `value` is NaN or within the format's range.
DEVICE uint8_t encode_e4m3fn(float value)
{
    uint32_t bits = __builtin_bit_cast(uint32_t, value);
    uint32_t magnitude = bits & 0x7FFFFFFF;
    uint32_t normal = ((magnitude + 0x7FFFF + (magnitude >> 20 & 1)) >> 20) - ((127 - 7) << 3);
    // Adding 2^14 rounds to a multiple of 2^-9, which is left in the lowest bits.
    uint32_t subnormal = __builtin_bit_cast(uint32_t, __builtin_fabsf(value) + 0x1p14F) & 0xF;
    uint32_t code = (__builtin_fabsf(value) < 0x1p-6F ? subnormal : normal) | (bits >> 24 & 0x80);
    return uint8_t(value != value ? 0x7F : code);
}

DEVICE Fp8Run encode(Run values, uint32_t dtype)
{
    if (dtype == GEMMRT_F8_E4M3FNUZ) {
        // The conversions to a register's two halves must have another instruction between them,
        // which the compiler does not know.
        Vector<int, 2> words;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            words[i] = __builtin_amdgcn_cvt_pk_fp8_f32(values[4 * i], values[4 * i + 1], 0, false);
        }
        asm volatile("s_nop 0" : "+v"(words));
#pragma unroll
        for (int i = 0; i < 2; i++) {
            words[i] = __builtin_amdgcn_cvt_pk_fp8_f32(values[4 * i + 2], values[4 * i + 3],
                                                       words[i], true);
        }
        return __builtin_bit_cast(Fp8Run, words);
    }
    Fp8Run codes;
#pragma unroll
    for (int i = 0; i < CDNA3_RUN; i++) {
        codes[i] = encode_e4m3fn(values[i]);
    }
    return codes;
}

DEVICE float largest_in_run(Run values, float largest)
{
#pragma unroll
    for (int i = 0; i < CDNA3_RUN; i++) {
        largest = __builtin_fmaxf(largest, quantize_magnitude(values[i]));
    }
    return largest;
}

// Over each aligned set of `lanes` lanes.
DEVICE float largest_in_lanes(float largest, uint32_t lane, uint32_t lanes)
{
    for (uint32_t distance = 1; distance < lanes; distance *= 2) {
        largest = __builtin_fmaxf(largest, from_lane(largest, lane ^ distance));
    }
    return largest;
}
