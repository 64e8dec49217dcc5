/* The rules for scaled weights and quantised activations that several operations share. */
#ifndef GEMMRT_CORE_SCALING_H
#define GEMMRT_CORE_SCALING_H

#include "layout.h"

#define SCALE_FLAGS (GEMMRT_QUANTIZE_POW2_SCALE | GEMMRT_QUANTIZE_GIVEN_SCALE)

/* How the activations of a layer are quantised, as a term of its tuning key. */
enum quantization { NOT_QUANTIZED, BY_LARGEST, BY_POW2, BY_GIVEN };
extern const char *const quantization_words[];
enum quantization quantization_of(uint32_t canonical_flags);

/* Checks the controls of a quantisation to `encoding`, and resolves the default of `max`. */
gemmrt_status resolve_quantization(uint32_t flags, gemmrt_dtype encoding, float *max);

/* The same for a layer, whose flags gain GEMMRT_WIDEN_WEIGHTS unless its weights are fp8. */
gemmrt_status resolve_layer_quantization(uint32_t *flags, gemmrt_dtype weights, float *max);

/* Checks that a layer's weights can multiply activations of the dtype `x`. */
gemmrt_status check_weights_suit(const char *name, gemmrt_dtype weights, gemmrt_dtype x);

/* Checks that canonical weights have the columns and the scales that their dtype needs. */
gemmrt_status check_weight_scale(const struct operand *weights, const struct operand *scales,
                                 const int64_t *terms, const void *desc);

#endif
