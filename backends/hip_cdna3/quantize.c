/* Planning and launching quantisation. Splits divide a large block's rows among workgroups. */
#include "planning.h"
#include "rates.h"

#include "common/float_formats.h"
#include "common/integer_math.h"

enum { MAX_SPLITS = 2048 };

static bool by_rows(const cdna3_kernel *kernel)
{
    return kernel == &cdna3_kernels[KERNEL_QUANTIZE_ROWS];
}

static int64_t block_rows(const gemmrt_quantize_desc *desc)
{
    return min(desc->scale.block_mn, desc->rows);
}

static int64_t block_cols(const gemmrt_quantize_desc *desc)
{
    return min(desc->scale.block_k, desc->cols);
}

static bool block_fits_a_wave(const gemmrt_quantize_desc *desc)
{
    return block_rows(desc) == 1 && block_cols(desc) <= CDNA3_WAVE_COLS;
}

/* Enough lanes to cover a row of a block, up to a whole workgroup. */
static uint32_t lanes_log2(const gemmrt_quantize_desc *desc)
{
    int64_t lanes = min(ceil_div(block_cols(desc), CDNA3_RUN), CDNA3_QUANTIZE_THREADS);
    uint32_t power = 0;
    while (INT64_C(1) << power < lanes) {
        power++;
    }
    return power;
}

static tiling tiling_of(const gemmrt_quantize_desc *desc, config choice)
{
    int64_t blocks_across = ceil_div(desc->cols, desc->scale.block_k);
    bool grouped = (desc->flags & GEMMRT_GROUPED) != 0;
    bool rows = by_rows(choice.kernel);
    return (tiling){
        .rows = desc->rows,
        .batch = desc->batch,
        .tile_rows = rows ? CDNA3_QUANTIZE_WAVES : block_rows(desc),
        .tiles_across = ceil_div(blocks_across, rows ? CDNA3_WAVE >> lanes_log2(desc) : 1),
        .splits = choice.splits,
        .band_height = 1,
        .grouped = grouped,
        .packed = grouped && desc->out.stride_batch == 0,
    };
}

static gemmrt_status check_dtype(const gemmrt_request *request)
{
    (void)request;
    return GEMMRT_OK;
}

static bool uses(const gemmrt_request *request, const cdna3_kernel *kernel)
{
    (void)request;
    return by_rows(kernel) || kernel == &cdna3_kernels[KERNEL_QUANTIZE_BLOCKS];
}

static int64_t next_splits(const gemmrt_request *request, config after)
{
    (void)request;
    return 2 * after.splits;
}

static double estimate_microseconds(const gemmrt_request *request, config choice, int64_t items)
{
    const gemmrt_quantize_desc *desc = request->desc;
    double inputs = (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) != 0 ? 2.0 : 1.0;
    double passes = by_rows(choice.kernel) ? 1.0 : 2.0;
    double bytes = (double)desc->batch * (double)desc->rows * (double)desc->cols *
                   (passes * inputs * (double)dtype_bytes(desc->in.dtype) + 1.0);
    int64_t units = request->options->compute_units;
    /* Each thread has one run in flight. */
    int64_t runs =
        ceil_div(block_rows(desc), choice.splits) * ceil_div(block_cols(desc), CDNA3_RUN);
    double waiting = passes * MEMORY_LATENCY * (double)ceil_div(runs, CDNA3_QUANTIZE_THREADS) *
                     (double)ceil_div(items, 2 * units * choice.kernel->residents);
    return (choice.splits > 1 ? 2.0 : 1.0) * (LAUNCH_TIME + MEMORY_LATENCY) +
           slower_of(waiting, bytes / MEMORY_BANDWIDTH);
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    (void)device;
    const gemmrt_quantize_desc *desc = request->desc;
    if (by_rows(choice.kernel) && !block_fits_a_wave(desc)) {
        return (assessment){.refusal = "a block is more than one row of 512 elements"};
    }
    if (choice.splits > min(block_rows(desc), MAX_SPLITS)) {
        return (assessment){.refusal = "a block is split at most once a row, and 2048 ways"};
    }
    tiling tiles = tiling_of(desc, choice);
    if (!tiling_fits(&tiles)) {
        return (assessment){.refusal = "it would take 2^31 tiles or more"};
    }
    int64_t items = (tiles.packed ? 1 : tiles.batch) * ceil_div(tiles.rows, tiles.tile_rows) *
                    tiles.tiles_across * tiles.splits;
    assessment found = {
        .note = by_rows(choice.kernel) ? "one pass" : "two passes over each block",
        .discouraged = !by_rows(choice.kernel) && block_fits_a_wave(desc),
        .microseconds = estimate_microseconds(request, choice, items),
    };
    if (choice.splits > 1) {
        found.note = "one launch finds the maxima and a second quantises";
        found.workspace_bytes = (uint64_t)items * sizeof(float);
    }
    if (desc->in.stride_col != 1 || desc->out.stride_col != 1) {
        found.general = true;
        found.note = "the input or the output is not row-major";
    }
    return found;
}

static void prepare(gemmrt_plugin_plan *plan, const gemmrt_request *request)
{
    const gemmrt_quantize_desc *desc = request->desc;
    tiling tiles = tiling_of(desc, plan->config);
    plan->quantize = (cdna3_quantize_params){
        .schedule = make_schedule(plan->device, request->options, plan->config.kernel, &tiles),
        .in = make_matrix(&desc->in),
        .out = make_matrix(&desc->out),
        .scale = make_scale(&desc->scale),
        .max = desc->max,
        .cols = (uint32_t)desc->cols,
        .silu_mul = (desc->flags & GEMMRT_QUANTIZE_SILU_MUL) != 0,
        .lanes_log2 = lanes_log2(desc),
        .split_rows = (uint32_t)ceil_div(block_rows(desc), plan->config.splits),
        .phase = CDNA3_QUANTIZE_WHOLE,
    };
}

static gemmrt_status execute(const gemmrt_plugin_plan *plan, const void *call)
{
    const gemmrt_quantize_args *args = call;
    cdna3_quantize_params params = plan->quantize;
    params.schedule.group_starts = device_address(args->group_starts);
    params.schedule.group_rows = device_address(args->group_rows);
    params.in.address = device_address(args->in);
    params.out.address = device_address(args->out);
    params.scale.values.address = device_address(args->scale);
    params.maxima = device_address(args->workspace);
    if (plan->config.splits > 1) {
        params.phase = CDNA3_QUANTIZE_MEASURE;
        gemmrt_status status =
            cdna3_launch(plan->device, plan->config.kernel, &params, args->stream);
        if (status != GEMMRT_OK) {
            return status;
        }
        params.phase = CDNA3_QUANTIZE_STORE;
    }
    return cdna3_launch(plan->device, plan->config.kernel, &params, args->stream);
}

const operation quantize_operation = {check_dtype, uses, next_splits, assess, prepare, execute};
