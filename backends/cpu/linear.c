/* A linear layer is this plugin's own quantisation, where the weights call for it, and its GEMM,
 * which widens weights of any format a strip at a time. */
#include "kernels.h"

#include <stdlib.h>

bool KERNEL(layer_product)(gemmrt_gemm_desc desc, gemmrt_gemm_args args, struct quantizer quantizer,
                           int threads)
{
    if ((quantizer.flags & GEMMRT_WIDEN_WEIGHTS) || desc.k == 0) {
        return KERNEL(gemm)(&desc, &args, threads);
    }
    gemmrt_quantize_desc step = {
        .flags = quantizer.flags & (GEMMRT_QUANTIZE_POW2_SCALE | GEMMRT_QUANTIZE_GIVEN_SCALE),
        .rows = desc.m,
        .cols = desc.k,
        .batch = 1,
        .in = desc.a,
        .out = gemmrt_row_major(desc.b.dtype, desc.k),
        .scale = gemmrt_scale_blocks(1, quantizer.block_k, desc.k),
        .max = quantizer.max,
    };
    size_t scale_count = (size_t)(desc.m * step.scale.stride_mn);
    float *scales = reallocarray(NULL, (size_t)desc.m,
                                 (size_t)step.scale.stride_mn * sizeof *scales + (size_t)desc.k);
    if (!scales) {
        return false;
    }
    if (quantizer.given_scale) {
        scales[0] = *quantizer.given_scale;
        step.scale.stride_mn = 0;
    }
    gemmrt_quantize_args buffers = gemmrt_make_quantize_args(args.a, scales + scale_count, scales);
    desc.a = step.out;
    desc.a_scale = step.scale;
    args.a = buffers.out;
    args.a_scale = scales;
    bool is_done =
        KERNEL(quantize)(&step, &buffers, threads) && KERNEL(gemm)(&desc, &args, threads);
    free(scales);
    return is_done;
}

bool KERNEL(linear)(const void *desc, const void *args, int threads)
{
    const gemmrt_linear_desc *layer = desc;
    const gemmrt_linear_args *call = args;
    gemmrt_gemm_desc gemm = {.m = layer->m,
                             .n = layer->n,
                             .k = layer->k,
                             .batch = 1,
                             .a = layer->x,
                             .b = layer->weight,
                             .d = layer->y,
                             .bias = layer->bias,
                             .b_scale = layer->weight_scale};
    gemmrt_gemm_args pointers = gemmrt_make_gemm_args(call->x, call->weight, call->y);
    pointers.bias = call->bias;
    pointers.b_scale = call->weight_scale;
    struct quantizer quantizer = {layer->flags, layer->x_block_k, layer->max, call->x_scale};
    return KERNEL(layer_product)(gemm, pointers, quantizer, threads);
}
