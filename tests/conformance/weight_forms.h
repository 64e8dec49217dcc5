/* The forms that the weights of linear and moe come in. */
#ifndef CONFORMANCE_WEIGHT_FORMS_H
#define CONFORMANCE_WEIGHT_FORMS_H

#include "formats.h"
#include "layout.h"

typedef struct weight_form {
    gemmrt_dtype dtype;
    scale_style scales;
    bool widen; /* of fp8 */
} weight_form;

static inline bool quantizes_inputs(weight_form form)
{
    return is_fp8(form.dtype) && !form.widen;
}

static inline weight_form plain_form(gemmrt_dtype dtype)
{
    return (weight_form){.dtype = dtype};
}

/* Both encodings, with 128x128 scales. */
void for_each_encoding(void (*add)(weight_form form));

/* An fp8 or 4-bit dtype with each kind of scales that it is widened with. Turn 0 is the commonest.
 */
void for_each_widened(gemmrt_dtype dtype, void (*add)(weight_form form, size_t turn));

/* Any of those, with the device's own fp8, or 16-bit weights. */
weight_form draw_weight_form(uint64_t *state);

/* bf16 and f16 in turn, unless the weights decide. */
gemmrt_dtype activation_dtype(weight_form form, size_t turn);

/* Whether preparing a checkpoint's weights for the device can give this dtype. */
bool is_native(gemmrt_dtype dtype);

#endif
