/* Loads and launches the GEMM kernels. */
#include "hip_cdna3/gemm/plan.h"

extern const unsigned char gemm_half_code[], gemm_fp8_code[], gemm_fine_code[], gemm_general_code[];

static uint64_t address_if_present(const cdna3_matrix *matrix, const void *pointer)
{
    return matrix->dtype != GEMMRT_DTYPE_NONE ? device_address(pointer) : 0;
}

static void bind_epilogue(cdna3_epilogue *epilogue, const gemmrt_gemm_args *args)
{
    epilogue->column_scale.address = address_if_present(&epilogue->column_scale, args->b_scale);
    epilogue->c.address = device_address(args->c);
    epilogue->bias.address = device_address(args->bias);
    epilogue->d.address = device_address(args->d);
    epilogue->alpha = args->alpha;
    epilogue->beta = args->beta;
}

/* Alpha and beta come with the call, and may add terms that the plan did not have. */
static void bind_plain_output(cdna3_gemm_params *gemm)
{
    const cdna3_epilogue *epilogue = &gemm->epilogue;
    gemm->plain.address = epilogue->d.address;
    if (epilogue->alpha != 1.0F || epilogue->c.address != 0 || epilogue->bias.address != 0 ||
        epilogue->column_scale.address != 0 || epilogue->d.address % CDNA3_CHUNK_BYTES != 0) {
        gemm->plain.dtype = GEMMRT_DTYPE_NONE;
    }
}

static gemmrt_status launch(const void *memory, const void *call)
{
    const gemm_plan *plan = memory;
    const gemmrt_gemm_args *args = call;
    cdna3_gemm_params gemm = plan->gemm;
    gemm.schedule.group_starts = device_address(args->group_starts);
    gemm.schedule.group_rows = device_address(args->group_rows);
    if (plan->row_runs.rows != 0) {
        kit_row_runs_params listing = plan->row_runs;
        listing.group_of_row = gemm.schedule.group_rows;
        listing.runs = gemm.schedule.group_rows = device_address(args->workspace);
        KIT_TRY(cdna3_launch(&gemm_kernels[KERNEL_ROW_RUNS], plan->functions[KERNEL_ROW_RUNS], 1,
                             &listing, args->stream));
    }
    cdna3_inputs *inputs = &gemm.inputs;
    inputs->operands.a.address = device_address(args->a);
    inputs->operands.b.address = device_address(args->b);
    inputs->scales.a.values.address = device_address(args->a_scale);
    inputs->scales.b.values.address = address_if_present(&inputs->scales.b.values, args->b_scale);
    const cdna3_kernel *kernel = plan->config.kernel;
    hip_function function = plan->functions[kernel - gemm_kernels];
    if (plan->config.splits == 1) {
        bind_epilogue(&gemm.epilogue, args);
        bind_plain_output(&gemm);
        return cdna3_launch(kernel, function, gemm.schedule.workgroups, &gemm, args->stream);
    }

    cdna3_reduce_params reduce = plan->reduce;
    gemm.epilogue.d.address = reduce.partials.sums.address = device_address(args->workspace);
    bind_plain_output(&gemm);
    bind_epilogue(&reduce.epilogue, args);
    KIT_TRY(cdna3_launch(kernel, function, gemm.schedule.workgroups, &gemm, args->stream));
    return cdna3_launch(&gemm_kernels[KERNEL_REDUCE], plan->functions[KERNEL_REDUCE],
                        reduce.schedule.workgroups, &reduce, args->stream);
}

static gemmrt_status load(gemmrt_plugin_device *device, void *functions)
{
    for (int i = 0; i < GEMM_KERNEL_COUNT; i++) {
        const cdna3_kernel *kernel = &gemm_kernels[i];
        const void *code = is_fp8(kernel->input) ? gemm_fp8_code : gemm_half_code;
        code = kernel->fine_scales ? gemm_fine_code : code;
        code = kernel->family >= FAMILY_general ? gemm_general_code : code;
        KIT_TRY(kit_load_kernel(device, code, kernel->name, (hip_function *)functions + i));
    }
    return GEMMRT_OK;
}

static gemmrt_status candidates(const kit_query *query, gemmrt_search search)
{
    return cdna3_search(&gemm_planner, query, search);
}

static gemmrt_status make_plan(const kit_query *query, const char *name, void *memory)
{
    gemm_plan *plan = memory;
    KIT_TRY(cdna3_choose(&gemm_planner, query, name, &plan->config));
    plan->functions = query->kernels;
    gemm_prepare(plan, query);
    return GEMMRT_OK;
}

const kit_operation gemm_operation = {
    .kind = GEMMRT_OP_GEMM,
    .kernels_bytes = GEMM_KERNEL_COUNT * sizeof(hip_function),
    .plan_bytes = sizeof(gemm_plan),
    .load = load,
    .features = gemm_features,
    .candidates = candidates,
    .plan = make_plan,
    .launch = launch,
};
