/* What the lists of GEMM and linear cases share. */
#ifndef CONFORMANCE_GEMM_CASES_H
#define CONFORMANCE_GEMM_CASES_H

#include "checks.h"
#include "formats.h"
#include "gemm_spec.h"
#include "groups.h"
#include "weight_forms.h"

typedef struct gemm_shape {
    int64_t m;
    int64_t n;
    int64_t k;
} gemm_shape;

static inline scale_style f32_blocks(int64_t block_mn, int64_t block_k)
{
    return (scale_style){GEMMRT_F32, block_mn, block_k, SCALES_DENSE};
}

/* The usual call in a dtype: 16-bit in and out, or fp8 with 1x128 and 128x128 scales to bf16. */
static inline gemm_spec usual_gemm(gemmrt_dtype input, gemm_shape shape)
{
    gemm_spec spec = {.m = shape.m, .n = shape.n, .k = shape.k, .input = input, .output = input};
    if (is_fp8(input)) {
        spec.output = GEMMRT_BF16;
        spec.a_scale = f32_blocks(1, 128);
        spec.b_scale = f32_blocks(128, 128);
    }
    return spec;
}

/* Steps through the layouts that have fast kernels: the four major orders of 16-bit operands, or
 * the ways in which engines pass fp8 scales and weights. Every third has f32 output, which hides
 * no error by rounding. */
static inline gemm_spec varied_gemm(gemmrt_dtype input, gemm_shape shape, size_t turn)
{
    gemm_spec spec = usual_gemm(input, shape);
    if (turn % 3 == 2) {
        spec.output = GEMMRT_F32;
    }
    if (!is_fp8(input)) {
        spec.b.order = turn % 2 == 1 ? COL_MAJOR : ROW_MAJOR;
        spec.a.order = turn % 4 >= 2 ? COL_MAJOR : ROW_MAJOR;
    } else if (turn % 4 == 1) {
        spec.a_scale.order = SCALES_TRANSPOSED_BY_4;
    } else if (turn % 4 == 3) {
        spec.a_scale.order = SCALES_TRANSPOSED;
        spec.b_scale.order = SCALES_TRANSPOSED;
        if (gemmrt_device_facts(test_device())->preferred_packing == GEMMRT_SHUFFLED) {
            spec.b = (matrix_style){.order = SHUFFLED, .padding = PAD_NONE};
        }
    }
    return spec;
}

/* `turn` steps through the two dtypes of x. Every fifth has f32 output, which hides no error. */
static inline gemm_spec varied_linear(weight_form form, gemm_shape shape, size_t turn)
{
    gemmrt_dtype input = activation_dtype(form, turn);
    return (gemm_spec){.m = shape.m,
                       .n = shape.n,
                       .k = shape.k,
                       .input = input,
                       .output = turn % 5 == 4 ? GEMMRT_F32 : input,
                       .b_scale = form.scales,
                       .linear = {.weights = form.dtype, .widen = form.widen}};
}

static inline void add_gemm(const gemm_spec *spec)
{
    add_gemm_check("", spec, check_result);
}

#endif
