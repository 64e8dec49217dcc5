// Turning floats into e4m3fn, with the bits that quantize_math.h defines.
#pragma once

#include <stdint.h>

#include "common/quantize_math.h"

// The next two equal quantize_magnitude and quantize_limit in fewer comparisons, which would
// otherwise take nearly as long as the memory does.

// An infinity times zero is NaN, and fmaxf passes over NaN.
QUANTIZE_FN float with_magnitude(float largest, float x)
{
    return fmaxf(largest, fabsf(fmaf(x, 0.0F, x)));
}

QUANTIZE_FN float limit(float x, float inverse, float max)
{
    float limited;
    asm("min.NaN.xorsign.abs.f32 %0, %1, %2;" : "=f"(limited) : "f"(x * inverse), "f"(max));
    return limited;
}

QUANTIZE_FN uint32_t encode_pair_e4m3fn(float low, float high)
{
    uint16_t codes;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
    return codes;
}
