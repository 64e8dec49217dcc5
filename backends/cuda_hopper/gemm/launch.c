#include "cuda_common/cuda_device.h"
#include "cuda_hopper/gemm/plan.h"

static CUresult encode_map(const gemm_map_recipe *recipe, const void *address, CUtensorMap *map)
{
    static const cuuint32_t element_strides[3] = {1, 1, 1};
    if (!recipe->used) {
        return CUDA_SUCCESS;
    }
    return cuda.TensorMapEncodeTiled(map, recipe->type, 3, (void *)address, recipe->extents,
                                     recipe->stride_bytes, recipe->box, element_strides,
                                     CU_TENSOR_MAP_INTERLEAVE_NONE, recipe->swizzle,
                                     recipe->promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static gemmrt_status encode_maps(const gemm_plan *plan, const gemmrt_gemm_args *args,
                                 hopper_gemm_maps *maps)
{
    CUresult result = encode_map(&plan->a_map, args->a, &maps->a);
    result =
        result != CUDA_SUCCESS ? result : encode_map(&plan->a_short_map, args->a, &maps->a_short);
    result = result != CUDA_SUCCESS ? result : encode_map(&plan->b_map, args->b, &maps->b);
    result = result != CUDA_SUCCESS ? result : encode_map(&plan->d_map, args->d, &maps->d);
    result =
        result != CUDA_SUCCESS ? result : encode_map(&plan->d_rest_map, args->d, &maps->d_rest);
    return cuda_check(result, "describing the operands to TMA");
}

/* Some pointers have two possible places; the plan leaves the unused one without a dtype. */
static void bind(hopper_strided *operand, const void *data)
{
    operand->data = operand->dtype != GEMMRT_DTYPE_NONE ? data : NULL;
}

static void bind_arguments(const gemmrt_gemm_args *args, hopper_gemm_params *params)
{
    hopper_epilogue *epilogue = &params->epilogue;
    bind(&params->gathered_a, args->a);
    bind(&params->gathered_b, args->b);
    bind(&params->a_scale.values, args->a_scale);
    bind(&params->b_scale.values, args->b_scale);
    bind(&epilogue->column_scale.values, args->b_scale);
    bind(&epilogue->c, args->c);
    bind(&epilogue->bias, args->bias);
    bind(&epilogue->d, args->d);
    params->schedule.group_starts = args->group_starts;
    params->schedule.group_rows = args->group_rows;
    if (params->scale_path == HOPPER_SCALES_ADJACENT && (uintptr_t)args->a_scale % 16 != 0) {
        params->scale_path = HOPPER_SCALES_SPACED;
    }
    epilogue->alpha = args->alpha;
    epilogue->beta = args->beta;
    epilogue->has_terms = args->alpha != 1.0F || epilogue->c.data != NULL ||
                          epilogue->bias.data != NULL || epilogue->column_scale.values.data != NULL;
    epilogue->plain = !epilogue->has_terms && epilogue->d.vectorised &&
                      epilogue->d.dtype != GEMMRT_F32 && params->n % 4 == 0;
}

gemmrt_status gemm_launch(const gemm_plan *plan, const gemmrt_gemm_args *args)
{
    hopper_gemm_maps maps = {0};
    const gemmrt_status status = encode_maps(plan, args, &maps);
    if (status != GEMMRT_OK) {
        return status;
    }
    hopper_gemm_params params = plan->params;
    bind_arguments(args, &params);

    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
         .value.clusterDim = {plan->cluster_size, 1, 1}},
    };
    const CUlaunchConfig launch = {
        .gridDimX = plan->ctas,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = plan->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = plan->shared_bytes,
        .hStream = args->stream,
        .attrs = attributes,
        .numAttrs = plan->cluster_size > 1 ? 2 : 1,
    };
    void *parameters[] = {&params, &maps};
    return cuda_check(cuda.LaunchKernelEx(&launch, plan->function, parameters, NULL),
                      "launching the GEMM");
}
