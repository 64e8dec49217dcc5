/* Linear and moe steps. Each is derived from an fp8 GEMM step with f16 for A, so that a test can
 * point the operands of any product at other memory in one way. */
#include "step_layers.h"

#include "common/float_formats.h"

gemmrt_linear_desc linear_desc_of(const step *layer)
{
    const gemmrt_gemm_desc *gemm = &layer->gemm;
    gemmrt_linear_desc desc =
        gemmrt_make_linear_desc(gemm->m, gemm->n, gemm->k, gemm->a.dtype, gemm->b.dtype);
    /* Powers of two keep the sums exact. */
    desc.flags = is_fp8(gemm->b.dtype) ? GEMMRT_QUANTIZE_POW2_SCALE : GEMMRT_WIDEN_WEIGHTS;
    desc.weight_scale = gemm->b_scale;
    desc.bias = gemm->bias;
    return desc;
}

gemmrt_linear_args linear_args_of(const gemmrt_gemm_args *gemm)
{
    gemmrt_linear_args args = gemmrt_make_linear_args(gemm->a, gemm->b, gemm->d);
    args.weight_scale = gemm->b_scale;
    args.bias = gemm->bias;
    args.workspace = gemm->workspace;
    args.workspace_bytes = gemm->workspace_bytes;
    args.stream = gemm->stream;
    return args;
}

gemmrt_moe_desc moe_desc_of(const step *layer)
{
    const gemmrt_gemm_desc *gemm = &layer->gemm;
    gemmrt_moe_desc desc = gemmrt_make_moe_desc(gemm->m, gemm->k, gemm->n / 2, STEP_GROUPS,
                                                STEP_TOP_K, gemm->a.dtype, gemm->b.dtype);
    desc.w13_scale = gemm->b_scale;
    desc.w2_scale = gemmrt_scale_blocks(128, 128, desc.intermediate);
    desc.limit = 4.0F; /* which keeps y within f16 */
    return desc;
}

gemmrt_moe_args moe_args_of(const bench *on, const gemmrt_gemm_args *gemm)
{
    gemmrt_moe_args args = gemmrt_make_moe_args(gemm->a, gemm->b, on->fp8_values,
                                                gemm->group_starts, on->scales, gemm->d);
    args.w13_scale = gemm->b_scale;
    args.w2_scale = on->scales;
    args.workspace = gemm->workspace;
    args.workspace_bytes = gemm->workspace_bytes;
    args.stream = gemm->stream;
    return args;
}
