/* The forms that the weights of linear and moe come in. */
#ifndef CONFORMANCE_WEIGHT_FORMS_H
#define CONFORMANCE_WEIGHT_FORMS_H

#include "formats.h"
#include "harness.h"
#include "layout.h"

typedef struct weight_form {
    gemmrt_dtype dtype;
    scale_style scales;
    bool widen; /* of fp8 */
} weight_form;

static inline weight_form plain_form(gemmrt_dtype dtype)
{
    return (weight_form){.dtype = dtype};
}

static inline weight_form fp8_form(gemmrt_dtype dtype, int64_t block_mn, int64_t block_k)
{
    return (weight_form){dtype, {GEMMRT_F32, block_mn, block_k, SCALES_DENSE}, false};
}

/* The scales that an fp8 or 4-bit dtype is widened with, the commonest first. False past the last.
 */
static inline bool widened_form(gemmrt_dtype dtype, size_t index, weight_form *form)
{
    static const scale_style fp8[] = {
        {GEMMRT_F32, 128, 128, SCALES_DENSE}, {GEMMRT_F32, 1, 0, SCALES_DENSE},
        {GEMMRT_E8M0, 1, 32, SCALES_DENSE},   {GEMMRT_E8M0, 32, 32, SCALES_DENSE},
        {GEMMRT_BF16, 0, 0, SCALES_DENSE},    {GEMMRT_F16, 7, 24, SCALES_DENSE},
    };
    static const scale_style int4[] = {
        {GEMMRT_BF16, 1, 32, SCALES_DENSE}, {GEMMRT_F16, 1, 128, SCALES_DENSE},
        {GEMMRT_F32, 1, 96, SCALES_DENSE},  {GEMMRT_BF16, 1, 0, SCALES_DENSE},
        {GEMMRT_E8M0, 1, 64, SCALES_DENSE},
    };
    *form = (weight_form){dtype, {GEMMRT_E8M0, 1, 32, SCALES_DENSE}, is_fp8(dtype)};
    if (dtype == GEMMRT_F4_E2M1) {
        return index == 0;
    }
    if (index >= (is_fp8(dtype) ? COUNT_OF(fp8) : COUNT_OF(int4))) {
        return false;
    }
    form->scales = is_fp8(dtype) ? fp8[index] : int4[index];
    return true;
}

/* bf16 and f16 in turn, unless the weights decide. */
static inline gemmrt_dtype activation_dtype(weight_form form, size_t turn)
{
    if (is_fp8(form.dtype) || is_4_bit(form.dtype)) {
        return turn % 2 == 0 ? GEMMRT_BF16 : GEMMRT_F16;
    }
    return form.dtype;
}

/* Whether preparing a checkpoint's weights for the device can give this dtype. */
static inline bool is_native(gemmrt_dtype dtype)
{
    return is_4_bit(dtype) || dtype == gemmrt_device_facts(test_device())->native_fp8;
}

#endif
