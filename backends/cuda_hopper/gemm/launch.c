/* Loads and launches the GEMM kernels. */
#include "cuda_hopper/gemm/candidates.h"
#include "cuda_hopper/gemm/plan.h"

extern const unsigned char gemm_half_cubin[], gemm_fp8_cubin[], gemm_general_cubin[];

static gemmrt_status encode_maps(const gemm_plan *plan, const gemmrt_gemm_args *args,
                                 hopper_gemm_maps *maps)
{
    KIT_TRY(hopper_encode_map(&plan->a_map, args->a, &maps->a));
    KIT_TRY(hopper_encode_map(&plan->a_short_map, args->a, &maps->a_short));
    KIT_TRY(hopper_encode_map(&plan->b_map, args->b, &maps->b));
    KIT_TRY(hopper_encode_map(&plan->d_map, args->d, &maps->d));
    return hopper_encode_map(&plan->d_rest_map, args->d, &maps->d_rest);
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

static gemmrt_status launch(const void *memory, const void *call)
{
    const gemm_plan *plan = memory;
    const gemmrt_gemm_args *args = call;
    hopper_gemm_maps maps = {0};
    KIT_TRY(encode_maps(plan, args, &maps));
    hopper_gemm_params params = plan->params;
    bind_arguments(args, &params);
    return hopper_launch(&plan->grid, args->stream, (void *[]){&params, &maps});
}

static gemmrt_status load(gemmrt_plugin_device *device, void *kernels)
{
    CUfunction *functions = kernels;
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        const gemm_kernel *kernel = &gemm_kernels[i];
        const void *cubin = kernel->input == HOPPER_INPUT_fp8 ? gemm_fp8_cubin : gemm_half_cubin;
        cubin = kernel->form == HOPPER_FORM_general ? gemm_general_cubin : cubin;
        KIT_TRY(hopper_load_kernel(device, cubin, kernel->symbol, device->facts.shared_bytes,
                                   &functions[i]));
    }
    const unsigned threads = hopper_threads(gemm_kernels[0].form, gemm_kernels[0].consumers);
    return hopper_count_resident_clusters(device, functions[0], threads);
}

const kit_operation gemm_operation = {
    .kind = GEMMRT_OP_GEMM,
    .kernels_bytes = GEMM_KERNEL_COUNT * sizeof(CUfunction),
    .plan_bytes = sizeof(gemm_plan),
    .load = load,
    .features = gemm_features,
    .candidates = gemm_candidates,
    .plan = gemm_make_plan,
    .launch = launch,
};
