#include "gemm.h"

enum {
    MAX_SPLITS = 32,
    /* Up to this M, the time is that of reading the weights, and no plan reads them twice. */
    DECODE_ROWS = 32,
    /* The tiles that one XCD runs at once form a patch about this many rows high. */
    BAND_ROWS = 1024,
};

gemmrt_status check_gemm_dtype(gemmrt_dtype dtype)
{
    if (dtype == GEMMRT_F16 || dtype == GEMMRT_BF16 || dtype == GEMMRT_F8_E4M3FNUZ) {
        return GEMMRT_OK;
    }
    return cdna3_host->fail(GEMMRT_UNSUPPORTED, "hip_cdna3 multiplies f16, bf16 and e4m3fnuz%s",
                            dtype == GEMMRT_F8_E4M3FN
                                ? ", not e4m3fn; gemmrt_convert changes the encoding exactly"
                                : " only");
}

static gemmrt_status check_dtype(const gemmrt_request *request)
{
    const gemmrt_gemm_desc *desc = request->desc;
    return check_gemm_dtype(desc->a.dtype);
}

static bool uses(const gemmrt_request *request, const cdna3_kernel *kernel)
{
    const gemmrt_gemm_desc *desc = request->desc;
    return kernel->input == desc->a.dtype;
}

static tiling tiling_of(const gemmrt_gemm_desc *desc, config choice)
{
    return (tiling){
        .rows = desc->m,
        .batch = desc->batch,
        .tile_rows = choice.kernel->tile_m,
        .tiles_across = ceil_div(desc->n, choice.kernel->tile_n),
        .splits = choice.splits,
        .band_height = BAND_ROWS / choice.kernel->tile_m,
        .grouped = is_grouped(desc),
        .packed = is_grouped(desc) && desc->d.stride_batch == 0,
    };
}

static int64_t next_splits(const gemmrt_request *request, config after)
{
    const gemmrt_gemm_desc *desc = request->desc;
    int64_t steps = k_steps(desc);
    int64_t shorter = ceil_div(steps, after.splits) - 1;
    int64_t tiles =
        ceil_div(desc->m, after.kernel->tile_m) * ceil_div(desc->n, after.kernel->tile_n);
    bool device_is_full = tiles >= 4 * (int64_t)request->options->compute_units / after.splits;
    return shorter < 1 || device_is_full ? 0 : ceil_div(steps, shorter);
}

static const char *split_obstacle(const gemmrt_gemm_desc *desc, config choice)
{
    int64_t steps = k_steps(desc);
    if (choice.kernel->family == FAMILY_general || is_grouped(desc)) {
        return "general and grouped launches do not split K";
    }
    if (choice.splits > MAX_SPLITS) {
        return "K is split at most 32 ways";
    }
    if ((choice.splits - 1) * ceil_div(steps, choice.splits) >= steps) {
        return "that many splits would leave one of them empty";
    }
    if (desc->m * desc->n > INT32_MAX / desc->batch) {
        return "D is too large to split K";
    }
    return NULL;
}

static const char *obstacle(const gemmrt_request *request, config choice)
{
    const gemmrt_gemm_desc *desc = request->desc;
    const char *found = layout_obstacle(desc, request->options->alignment, choice.kernel);
    if (found == NULL && choice.splits > 1) {
        found = split_obstacle(desc, choice);
    }
    if (found != NULL) {
        return found;
    }
    /* The others add up K in one order, whatever their tile. */
    if ((request->options->flags & GEMMRT_PLAN_BATCH_INVARIANT) != 0 &&
        (choice.splits > 1 || choice.kernel->family == FAMILY_stream)) {
        return "it divides K among waves or workgroups, which is not batch invariant";
    }
    tiling tiles = tiling_of(desc, choice);
    return tiling_fits(&tiles) ? NULL : "it would take 2^31 tiles or more";
}

/* What keeps the problem from every fast kernel, in the words of the one nearest to B's layout; or
 * NULL if one takes it. */
static const char *fast_obstacle(const gemmrt_request *request)
{
    const gemmrt_gemm_desc *desc = request->desc;
    kernel_family nearest = desc->b.stride_col != 1 ? FAMILY_tiled_kn : FAMILY_tiled;
    const char *reason = NULL;
    for (const cdna3_kernel *kernel = cdna3_kernels; kernel < cdna3_kernels + KERNEL_COUNT;
         kernel++) {
        if (uses(request, kernel) && kernel->family != FAMILY_general) {
            const char *found = obstacle(request, (config){kernel, 1});
            if (found == NULL) {
                return NULL;
            }
            reason = reason == NULL || kernel->family == nearest ? found : reason;
        }
    }
    return reason;
}

/* Dense f32 [splits, batch, M, N], with rows of whole runs. */
static cdna3_matrix partials_of(const gemmrt_gemm_desc *desc)
{
    gemmrt_matrix partials = gemmrt_row_major(GEMMRT_F32, round_up(desc->n, CDNA3_RUN));
    partials.stride_batch = desc->m * partials.stride_row;
    return make_matrix(&partials);
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    const gemmrt_gemm_desc *desc = request->desc;
    const cdna3_kernel *kernel = choice.kernel;
    assessment found = {.refusal = obstacle(request, choice)};
    if (found.refusal != NULL) {
        return found;
    }
    found.microseconds = estimate_gemm_microseconds(device, request, choice);
    if (kernel->family == FAMILY_general) {
        const char *reason = fast_obstacle(request);
        found.general = true;
        found.note = reason != NULL ? reason : "takes any layout";
        return found;
    }
    found.discouraged = expected_rows(desc) <= DECODE_ROWS && expected_rows(desc) > kernel->tile_m;
    found.note = weights_bypass_lds(kernel) ? "weights go straight to registers"
                                            : "both operands go through the LDS";
    if (choice.splits > 1) {
        found.note = "a second launch adds the fp32 partial sums in order";
        found.workspace_bytes =
            (uint64_t)(partials_of(desc).stride_batch * desc->batch * choice.splits);
    }
    return found;
}

/* The product then writes plain partial sums, and the second launch has the real epilogue. */
static void prepare_reduce(gemmrt_plugin_plan *plan, const gemmrt_request *request)
{
    const gemmrt_gemm_desc *desc = request->desc;
    cdna3_matrix partials = partials_of(desc);
    tiling tiles = {
        .rows = desc->m,
        .batch = desc->batch,
        .tile_rows = 1,
        .tiles_across = ceil_div(desc->n, CDNA3_WAVE_COLS),
        .splits = 1,
        .band_height = 1,
    };
    plan->reduce = (cdna3_reduce_params){
        .schedule =
            make_schedule(plan->device, request->options, &cdna3_kernels[KERNEL_REDUCE], &tiles),
        .partials = partials,
        .epilogue = plan->gemm.epilogue,
        .stride_split = partials.stride_batch * desc->batch,
        .splits = (uint32_t)plan->config.splits,
    };
    plan->gemm.epilogue = (cdna3_epilogue){
        .d = partials,
        .stride_split = plan->reduce.stride_split,
        .alpha = 1.0F,
        .cols = (uint32_t)round_up(desc->n, CDNA3_RUN),
    };
}

static void prepare(gemmrt_plugin_plan *plan, const gemmrt_request *request)
{
    const gemmrt_gemm_desc *desc = request->desc;
    tiling tiles = tiling_of(desc, plan->config);
    plan->gemm = (cdna3_gemm_params){
        .schedule = make_schedule(plan->device, request->options, plan->config.kernel, &tiles),
        .a = make_matrix(&desc->a),
        .b = make_matrix(&desc->b),
        .a_scale = make_scale(&desc->a_scale),
        .b_scale = make_scale(&desc->b_scale),
        .epilogue = {.c = make_matrix(&desc->c),
                     .bias = make_matrix(&desc->bias),
                     .d = make_matrix(&desc->d),
                     .cols = (uint32_t)desc->n},
        .n = (uint32_t)desc->n,
        .k = (uint32_t)desc->k,
        .split_bytes = (uint32_t)(ceil_div(k_steps(desc), plan->config.splits) * CDNA3_STEP_BYTES),
    };
    if (has_column_scale(desc) && desc->k > 0) {
        cdna3_matrix *columns = &plan->gemm.epilogue.column_scale;
        *columns = plan->gemm.b_scale.values;
        columns->stride_col = columns->stride_row;
        plan->gemm.b_scale = make_scale(&(gemmrt_scale){0});
    }
    if (plan->config.splits > 1) {
        prepare_reduce(plan, request);
    }
}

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

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *call)
{
    const gemmrt_gemm_args *args = call;
    cdna3_gemm_params gemm = plan->gemm;
    gemm.schedule.group_starts = device_address(args->group_starts);
    gemm.schedule.group_rows = device_address(args->group_rows);
    gemm.a.address = device_address(args->a);
    gemm.b.address = device_address(args->b);
    gemm.a_scale.values.address = device_address(args->a_scale);
    gemm.b_scale.values.address = address_if_present(&gemm.b_scale.values, args->b_scale);
    if (plan->config.splits == 1) {
        bind_epilogue(&gemm.epilogue, args);
        return cdna3_launch(plan->device, plan->config.kernel, &gemm, args->stream);
    }

    cdna3_reduce_params reduce = plan->reduce;
    gemm.epilogue.d.address = reduce.partials.address = device_address(args->workspace);
    bind_epilogue(&reduce.epilogue, args);
    gemmrt_status status = cdna3_launch(plan->device, plan->config.kernel, &gemm, args->stream);
    if (status != GEMMRT_OK) {
        return status;
    }
    return cdna3_launch(plan->device, &cdna3_kernels[KERNEL_REDUCE], &reduce, args->stream);
}

const operation gemm_operation = {check_dtype, uses, next_splits, assess, prepare, execute};
