/* How published checkpoints name and pack a layer's weights and scales. */
#ifndef GEMMCTL_WEIGHTS_H
#define GEMMCTL_WEIGHTS_H

#include "scale_shape.h"

enum { GROUP_OF_4BIT = 32 };

typedef struct weight_form {
    gemmrt_dtype dtype;
    stack extents; /* in elements, and with the axes as stored */
    bool stacked;  /* it has an axis of experts */
} weight_form;

/* The names that the weight's scales may have, for `attempt` from 0 until it gives NULL. The caller
 * frees each. */
char *scale_name(const char *weight, size_t attempt);

/* Likewise, of tensors that change what packed integers mean in a way that gemmrt cannot follow. */
char *modifier_name(const char *weight, size_t attempt);

/* The name of the tensor that states a packed weight's [N, K], or NULL; and the K in it, or 0. */
char *stated_shape_name(const char *weight);
int64_t read_stated_cols(const safetensors *file, const tensor *stated_shape);

/* None for a tensor that cannot hold scales. Bytes are e8m0. */
gemmrt_dtype scale_dtype_of(const tensor *scale);

/* Whether it takes the scales to tell what the elements are. */
bool is_packed(const tensor *values);

/* Returns NULL, or why gemmrt cannot take the tensor as a matrix. `scale` may be NULL. */
const char *identify_weight(const tensor *values, const tensor *scale, weight_form *form);

/* For a tensor that is stored as [K, N]. */
void turn_weight(weight_form *form);

/* The rule for scale shapes, within the blocks that the weight's format allows. */
scale_reading read_weight_scale(const weight_form *form, const tensor *scale, bool transposed,
                                scale_block stated);

/* As --dtype spells it. */
const char *format_name(gemmrt_dtype dtype);

#endif
