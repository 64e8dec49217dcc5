#include "weight_forms.h"

#include "harness.h"
#include "support/random.h"

static const scale_style fp8_scales[] = {
    {GEMMRT_F32, 128, 128, SCALES_DENSE}, {GEMMRT_F32, 1, 0, SCALES_DENSE},
    {GEMMRT_E8M0, 1, 32, SCALES_DENSE},   {GEMMRT_E8M0, 32, 32, SCALES_DENSE},
    {GEMMRT_BF16, 0, 0, SCALES_DENSE},    {GEMMRT_F16, 7, 24, SCALES_DENSE},
};
static const scale_style int4_scales[] = {
    {GEMMRT_BF16, 1, 32, SCALES_DENSE}, {GEMMRT_F16, 1, 128, SCALES_DENSE},
    {GEMMRT_F32, 1, 96, SCALES_DENSE},  {GEMMRT_BF16, 1, 0, SCALES_DENSE},
    {GEMMRT_E8M0, 1, 64, SCALES_DENSE},
};
static const scale_style mxfp4_scales[] = {{GEMMRT_E8M0, 1, 32, SCALES_DENSE}};

static size_t list_scales(gemmrt_dtype dtype, const scale_style **scales)
{
    if (is_fp8(dtype)) {
        *scales = fp8_scales;
        return COUNT_OF(fp8_scales);
    }
    *scales = dtype == GEMMRT_INT4 ? int4_scales : mxfp4_scales;
    return dtype == GEMMRT_INT4 ? COUNT_OF(int4_scales) : COUNT_OF(mxfp4_scales);
}

void for_each_encoding(void (*add)(weight_form form))
{
    for (gemmrt_dtype dtype = FIRST_FP8; dtype <= LAST_INPUT; dtype++) {
        add((weight_form){dtype, fp8_scales[0], false});
    }
}

void for_each_widened(gemmrt_dtype dtype, void (*add)(weight_form form, size_t turn))
{
    const scale_style *scales = NULL;
    size_t count = list_scales(dtype, &scales);
    for (size_t turn = 0; turn < count; turn++) {
        add((weight_form){dtype, scales[turn], is_fp8(dtype)}, turn);
    }
}

weight_form draw_weight_form(uint64_t *state)
{
    gemmrt_dtype fp8 = is_native(GEMMRT_F8_E4M3FNUZ) ? GEMMRT_F8_E4M3FNUZ : GEMMRT_F8_E4M3FN;
    const gemmrt_dtype dtypes[] = {fp8,         fp8,         fp8,       fp8, GEMMRT_F4_E2M1,
                                   GEMMRT_INT4, GEMMRT_BF16, GEMMRT_F16};
    weight_form form = plain_form(dtypes[draw(state, 0, COUNT_OF(dtypes) - 1)]);
    if (is_fp8(form.dtype) || is_4_bit(form.dtype)) {
        const scale_style *scales = NULL;
        int64_t count = (int64_t)list_scales(form.dtype, &scales);
        form.scales = scales[one_in(state, 2) ? 0 : draw(state, 0, count - 1)];
        form.scales.order =
            one_in(state, 5) ? (scale_order)draw(state, 0, SCALE_ORDER_COUNT - 1) : SCALES_DENSE;
        form.widen = is_fp8(form.dtype) && one_in(state, 4);
    }
    return form;
}

gemmrt_dtype activation_dtype(weight_form form, size_t turn)
{
    if (is_fp8(form.dtype) || is_4_bit(form.dtype)) {
        return turn % 2 == 0 ? GEMMRT_BF16 : GEMMRT_F16;
    }
    return form.dtype;
}

bool is_native(gemmrt_dtype dtype)
{
    return is_4_bit(dtype) || dtype == gemmrt_device_facts(test_device())->native_fp8;
}
