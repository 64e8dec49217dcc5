#include "scaling.h"

#include "common/integer_math.h"
#include "core/error.h"

#include <inttypes.h>

/* The columns of MXFP4's blocks, and the unit of every 4-bit format's. */
#define GROUP_OF_4BIT 32

const char *const quantization_words[] = {
    [BY_LARGEST] = "max", [BY_POW2] = "pow2", [BY_GIVEN] = "given"};

enum quantization quantization_of(uint32_t canonical_flags)
{
    if (canonical_flags & SCALE_FLAGS) {
        return canonical_flags & GEMMRT_QUANTIZE_POW2_SCALE ? BY_POW2 : BY_GIVEN;
    }
    return canonical_flags & GEMMRT_WIDEN_WEIGHTS ? NOT_QUANTIZED : BY_LARGEST;
}

gemmrt_status resolve_quantization(uint32_t flags, gemmrt_dtype encoding, float *max)
{
    if ((flags & SCALE_FLAGS) == SCALE_FLAGS) {
        return FAIL(GEMMRT_INVALID,
                    "a given scale is used as it is; set GEMMRT_QUANTIZE_POW2_SCALE or "
                    "GEMMRT_QUANTIZE_GIVEN_SCALE, not both");
    }
    float largest = fp8_max(encoding);
    if (*max == 0.0F) {
        *max = largest;
    }
    if (*max >= 1.0F && *max <= largest) {
        return GEMMRT_OK;
    }
    return FAIL(GEMMRT_INVALID, "max is %g; for %s it must be from 1 to %g, or 0", (double)*max,
                gemmrt_dtype_name(encoding), (double)largest);
}

gemmrt_status resolve_layer_quantization(uint32_t *flags, gemmrt_dtype weights, float *max)
{
    if (is_fp8(weights) && !(*flags & GEMMRT_WIDEN_WEIGHTS)) {
        return resolve_quantization(*flags, weights, max);
    }
    *flags |= GEMMRT_WIDEN_WEIGHTS;
    if ((*flags & SCALE_FLAGS) || *max != 0.0F) {
        return FAIL(GEMMRT_INVALID,
                    "x is not quantised under %s%s weights, so it has no maximum and no scale; "
                    "leave out %s",
                    is_fp8(weights) ? "widened " : "", gemmrt_dtype_name(weights),
                    *max != 0.0F ? "max" : "the power-of-two or given scale");
    }
    return GEMMRT_OK;
}

gemmrt_status check_weights_suit(const char *name, gemmrt_dtype weights, gemmrt_dtype x)
{
    if (weights != x && (is_fp8(x) || has_role(weights, ROLE_ACTIVATION))) {
        return FAIL(GEMMRT_INVALID,
                    "x is %s and %s is %s; convert one, so that they have one dtype",
                    gemmrt_dtype_name(x), name, gemmrt_dtype_name(weights));
    }
    return GEMMRT_OK;
}

gemmrt_status check_weight_scale(const struct operand *weights, const struct operand *scales,
                                 const int64_t *terms, const void *desc)
{
    const gemmrt_matrix *matrix = layout_of(weights, desc);
    const gemmrt_scale *scale = layout_of(scales, desc);
    const char *format = gemmrt_dtype_name(matrix->dtype);
    int64_t rows = terms[weights->axes[AXIS_ROW]];
    int64_t cols = terms[weights->axes[AXIS_COL]];
    if (has_role(matrix->dtype, ROLE_ACTIVATION) && scale->dtype != GEMMRT_DTYPE_NONE) {
        return FAIL(GEMMRT_INVALID, "%s is %s, which has no scales; leave out %s", weights->name,
                    format, scales->field);
    }
    if (!is_4bit(matrix->dtype) || cols == 0) {
        return GEMMRT_OK;
    }
    if (cols % GROUP_OF_4BIT != 0) {
        return FAIL(GEMMRT_INVALID, "%s has %" PRId64 " columns; %s needs a multiple of %d",
                    weights->name, cols, format, GROUP_OF_4BIT);
    }
    bool is_mx = matrix->dtype == GEMMRT_F4_E2M1;
    bool has_groups =
        is_mx ? scale->dtype == GEMMRT_E8M0 && min(scale->block_k, cols) == GROUP_OF_4BIT
              : scale->dtype != GEMMRT_DTYPE_NONE && min(scale->block_k, cols) % GROUP_OF_4BIT == 0;
    if (has_groups && min(scale->block_mn, rows) <= 1) {
        return GEMMRT_OK;
    }
    return FAIL(GEMMRT_INVALID,
                "%s is %s in blocks of %" PRId64 "x%" PRId64
                "; %s is %s, and needs %s scales of [%" PRId64 ", %" PRId64
                "], in blocks of 1x%d%s",
                scales->field, gemmrt_dtype_name(scale->dtype), min(scale->block_mn, rows),
                min(scale->block_k, cols), weights->name, format,
                is_mx ? "e8m0" : "f32, f16, bf16 or e8m0", rows, cols / GROUP_OF_4BIT,
                GROUP_OF_4BIT, is_mx ? "" : ", or fewer for groups of a multiple of 32 columns");
}
