/* Loads and launches the GEMM kernels. */
#include "cuda_hopper/gemm/candidates.h"
#include "cuda_hopper/gemm/plan.h"
#include "cuda_hopper/gemm/scales.h"

extern const unsigned char gemm_half_cubin[], gemm_fp8_cubin[], gemm_general_cubin[];

static gemmrt_status encode_maps(const gemm_plan *plan, const gemmrt_gemm_args *args,
                                 hopper_gemm_maps *maps)
{
    for (int i = 0; i < HOPPER_OPERANDS; i++) {
        KIT_TRY(hopper_encode_map(&plan->operand_maps[i], i == HOPPER_B ? args->b : args->a,
                                  &maps->early[i]));
    }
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
    bind(&params->gathered_a.matrix, args->a);
    bind(&params->gathered_b.matrix, args->b);
    gemm_bind_scales(&params->a_scale, args->a_scale);
    gemm_bind_scales(&params->b_scale, args->b_scale);
    bind(&epilogue->column_scale.values, args->b_scale);
    bind(&epilogue->c, args->c);
    bind(&epilogue->bias, args->bias);
    bind(&epilogue->d, args->d);
    params->schedule.group_starts = args->group_starts;
    params->schedule.group_rows = args->group_rows;
    epilogue->alpha = args->alpha;
    epilogue->beta = args->beta;
    epilogue->has_column_terms = args->alpha != 1.0F || epilogue->bias.data != NULL ||
                                 epilogue->column_scale.values.data != NULL;
    epilogue->plain = epilogue->c.data == NULL && epilogue->d.vectorised &&
                      epilogue->d.dtype != GEMMRT_F32 && params->n % 4 == 0;
    epilogue->prepared &= epilogue->plain && !epilogue->has_column_terms;
    epilogue->tma_always = epilogue->tma_buffers != 0 && epilogue->c.data == NULL &&
                           !params->grouped && params->n % 8 == 0;
}

/* Behind someone else's kernel there is no wait to fill, and the next one is likely theirs too.
 * Letting it start early then gains nothing, and holds up the loads in flight. */
static void stand_alone(hopper_gemm_params *params)
{
    params->epilogue.hands_over = false;
    for (int i = 0; i < HOPPER_OPERANDS; i++) {
        params->operands[i].prefetches = false;
        params->operands[i].handover_step = UINT32_MAX;
    }
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const gemm_plan *plan = memory;
    gemmrt_gemm_args own = *(const gemmrt_gemm_args *)call;
    const gemmrt_gemm_args *args = &own;
    kit_row_run *runs = NULL;
    if (plan->listing_grid.ctas > 0) {
        runs = own.workspace;
        own.workspace = runs + plan->listing.rows + 1;
        kit_row_runs_params listing = plan->listing;
        listing.group_of_row = (uintptr_t)own.group_rows;
        listing.runs = (uintptr_t)runs;
        KIT_TRY(hopper_launch(&plan->listing_grid, own.stream, (void *[]){&listing}));
    }
    if (plan->realign.grid.ctas > 0) {
        KIT_TRY(gemm_launch_realign(&plan->realign, &own));
    }
    hopper_gemm_maps maps = {0};
    KIT_TRY(encode_maps(plan, args, &maps));
    hopper_gemm_params params = plan->params;
    bind_arguments(args, &params);
    params.schedule.runs = runs;
    if (plan->a_scale_map.rank != 0 && hopper_scales_by_tma(params.a_scale.path)) {
        KIT_TRY(hopper_encode_map(&plan->a_scale_map, args->a_scale, &maps.early[HOPPER_A_SCALE]));
    }
    const hopper_order order = hopper_find_order(&plan->grid, args->stream);
    if (!order.overlaps) {
        stand_alone(&params);
    }
    return hopper_launch_as(&plan->grid, order, args->stream, (void *[]){&params, &maps});
}

static gemmrt_status load(gemmrt_plugin_device *device, void *kernels)
{
    gemm_functions *functions = kernels;
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        const gemm_kernel *kernel = &gemm_kernels[i];
        const void *cubin = kernel->input == HOPPER_INPUT_fp8 ? gemm_fp8_cubin : gemm_half_cubin;
        cubin = kernel->form == HOPPER_FORM_general ? gemm_general_cubin : cubin;
        KIT_TRY(hopper_load_kernel(device, cubin, kernel->symbol, device->facts.shared_bytes,
                                   &functions->products[i]));
    }
    KIT_TRY(
        hopper_load_kernel(device, gemm_general_cubin, "gemmrt_realign", 0, &functions->realign));
    KIT_TRY(
        hopper_load_kernel(device, gemm_general_cubin, "gemmrt_row_runs", 0, &functions->row_runs));
    const unsigned threads = hopper_threads(gemm_kernels[0].form, gemm_kernels[0].consumers);
    return hopper_count_resident_clusters(device, functions->products[0], threads);
}

const kit_operation gemm_operation = {
    .kind = GEMMRT_OP_GEMM,
    .kernels_bytes = sizeof(gemm_functions),
    .plan_bytes = sizeof(gemm_plan),
    .load = load,
    .features = gemm_features,
    .candidates = gemm_candidates,
    .plan = gemm_make_plan,
    .launch = launch,
};
