/* The gated activations of moe, compiled as C, CUDA and HIP. It needs no maths library.
 * NaN in either input gives NaN. GPUs use the hardware's approximations, so
 * the last bits differ between devices. */
#ifndef GEMMRT_COMMON_ACTIVATION_MATH_H
#define GEMMRT_COMMON_ACTIVATION_MATH_H

#include "quantize_math.h"

#include <gemmrt/gemmrt.h>

#if defined(__CUDACC__)
#define ACTIVATION_DIVIDE __fdividef

/* Unlike __expf, it spends no instructions on subnormal results. */
QUANTIZE_FN float activation_exp(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 0x1.715476p0F));
    return power;
}
#elif defined(__HIP__)
#define activation_exp(x) __builtin_amdgcn_exp2f((x) * 1.44269504F)
#define ACTIVATION_DIVIDE(a, b) ((a) * __builtin_amdgcn_rcpf(b))
#else
#define ACTIVATION_DIVIDE(a, b) ((a) / (b))

/* NaN gives 0; each caller has another path for it. */
QUANTIZE_FN float activation_exp(float x)
{
    float bounded = x > -87.0F ? x : -87.0F;
    float power = quantize_exp(bounded < 87.0F ? bounded : 87.0F);
    power = x > -87.0F ? power : 0.0F;
    return x > 87.0F ? __builtin_inff() : power;
}
#endif

QUANTIZE_FN float activation_sigmoid(float x)
{
    return ACTIVATION_DIVIDE(1.0F, 1.0F + activation_exp(-x));
}

/* Near 0 the sigmoid's form would cancel, so there it is a series. */
QUANTIZE_FN float activation_tanh(float x)
{
    float square = x * x;
    float series = QUANTIZE_FMA(square, -17.0F / 315.0F, 2.0F / 15.0F);
    series = QUANTIZE_FMA(series, square, -1.0F / 3.0F);
    series = QUANTIZE_FMA(series * square, x, x);
    float far = QUANTIZE_FMA(2.0F, activation_sigmoid(2.0F * x), -1.0F);
    return square > 0.0625F ? far : series;
}

/* The normal distribution function, from erfc(z) = t * exp(fit(t) - z^2) with t = 2 / (2 + z). The
 * polynomial is a least-squares fit at Chebyshev points of t, for z from 0 to 10. */
QUANTIZE_FN float activation_normal_cdf(float x)
{
    float z = (x < 0.0F ? -x : x) * 0.707106781F;
    float t = ACTIVATION_DIVIDE(2.0F, 2.0F + z);
    float fit = QUANTIZE_FMA(0.0800534746F, t, -0.562031068F);
    fit = QUANTIZE_FMA(fit, t, 1.48904696F);
    fit = QUANTIZE_FMA(fit, t, -1.79749757F);
    fit = QUANTIZE_FMA(fit, t, 0.862844154F);
    fit = QUANTIZE_FMA(fit, t, -0.240341712F);
    fit = QUANTIZE_FMA(fit, t, 0.440260976F);
    fit = QUANTIZE_FMA(fit, t, 0.992850335F);
    fit = QUANTIZE_FMA(fit, t, -1.26518571F);
    float tail = 0.5F * t * activation_exp(QUANTIZE_FMA(-0.5F * x, x, fit));
    return x < 0.0F ? tail : 1.0F - tail;
}

/* These two are not fmin and fmax, which would turn NaN into the limit. */
QUANTIZE_FN float activation_at_most(float x, float limit)
{
#if defined(__CUDACC__)
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
#else
    return x > limit ? limit : x;
#endif
}

QUANTIZE_FN float activation_within(float x, float limit)
{
#if defined(__CUDACC__)
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
#else
    return x < -limit ? -limit : activation_at_most(x, limit);
#endif
}

/* The parameters are those of a canonical gemmrt_moe_desc. */
QUANTIZE_FN float activate(gemmrt_activation kind, float gate, float up, float alpha, float beta,
                           float limit)
{
    switch (kind) {
    case GEMMRT_SILU_THEN_LIMIT:
        return activation_at_most(gate * activation_sigmoid(gate), limit) *
               activation_within(up, limit);
    case GEMMRT_GELU:
        return gate * activation_normal_cdf(gate) * up;
    case GEMMRT_GELU_TANH:
        /* (1 + tanh(y)) / 2 is the sigmoid of 2y; the constants are sqrt(8 / pi) * (0.044715, 1).
         */
        return gate *
               activation_sigmoid(gate * QUANTIZE_FMA(gate * gate, 0.0713548163F, 1.59576912F)) *
               up;
    case GEMMRT_SITU:
        return alpha * activation_tanh(ACTIVATION_DIVIDE(gate, alpha)) * activation_sigmoid(gate) *
               (beta * activation_tanh(ACTIVATION_DIVIDE(up, beta)));
    default:
        gate = activation_at_most(gate, limit);
        return gate * activation_sigmoid(alpha * gate) * (activation_within(up, limit) + beta);
    }
}

#endif
