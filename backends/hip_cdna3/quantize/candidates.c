/* Which kernels and splits can run a quantisation, and their estimated times. */
#include "hip_cdna3/arch.h"
#include "hip_cdna3/quantize/plan.h"

enum { MAX_SPLITS = 2048, RESIDENTS = 4 * CDNA3_SWEEP_WAVES_PER_SIMD / CDNA3_QUANTIZE_WAVES };

static const cdna3_kernel kernels[] = {
    {"quantize_rows", CDNA3_QUANTIZE_WAVES, RESIDENTS, .family = QUANTIZE_ROWS},
    {"quantize_blocks", CDNA3_QUANTIZE_WAVES, RESIDENTS, .family = QUANTIZE_BLOCKS},
};

static bool by_rows(const cdna3_kernel *kernel)
{
    return kernel->family == QUANTIZE_ROWS;
}

static bool block_fits_a_wave(const gemmrt_quantize_desc *desc)
{
    return kit_block_rows(desc) == 1 && kit_block_cols(desc) <= CDNA3_WAVE_COLS;
}

static bool uses(const gemmrt_request *request, const cdna3_kernel *kernel)
{
    (void)request;
    (void)kernel;
    return true;
}

static int64_t next_splits(const gemmrt_request *request, config after)
{
    (void)request;
    return 2 * after.splits;
}

static int count_passes(const gemmrt_quantize_desc *desc, config choice)
{
    return by_rows(choice.kernel) || desc->flags & GEMMRT_QUANTIZE_GIVEN_SCALE ? 1 : 2;
}

static double estimate_microseconds(const gemmrt_request *request, config choice, int64_t items)
{
    const gemmrt_quantize_desc *desc = request->desc;
    int passes = count_passes(desc, choice);
    int64_t units = request->options->compute_units;
    /* Each thread has one run in flight. */
    int64_t runs =
        ceil_div(kit_block_rows(desc), choice.splits) * ceil_div(kit_block_cols(desc), CDNA3_RUN);
    double waiting = passes * MEMORY_LATENCY * (double)ceil_div(runs, CDNA3_QUANTIZE_THREADS) *
                     (double)ceil_div(items, 2 * units * choice.kernel->residents);
    return (takes_two_launches(desc->flags, choice) ? 2.0 : 1.0) * (LAUNCH_TIME + MEMORY_LATENCY) +
           slower_of(waiting, kit_quantize_bytes(desc, passes) / MEMORY_BANDWIDTH);
}

static assessment assess(const gemmrt_plugin_device *device, const gemmrt_request *request,
                         config choice)
{
    (void)device;
    const gemmrt_quantize_desc *desc = request->desc;
    if (by_rows(choice.kernel) && !block_fits_a_wave(desc)) {
        return (assessment){.refusal = "a block is more than one row of 512 elements"};
    }
    if (choice.splits > min(kit_block_rows(desc), MAX_SPLITS)) {
        return (assessment){.refusal = "a block is split at most once a row, and 2048 ways"};
    }
    tiling tiles = quantize_tiling(desc, choice);
    if (!tiling_fits(&tiles)) {
        return (assessment){.refusal = "it would take 2^31 tiles or more"};
    }
    int64_t items = (tiles.packed ? 1 : tiles.batch) * ceil_div(tiles.rows, tiles.tile_rows) *
                    tiles.tiles_across * tiles.splits;
    assessment found = {
        .note = count_passes(desc, choice) == 1 ? "one pass" : "two passes over each block",
        .discouraged = !by_rows(choice.kernel) && block_fits_a_wave(desc),
        .microseconds = estimate_microseconds(request, choice, items),
    };
    if (takes_two_launches(desc->flags, choice)) {
        found.note = "one launch finds the maxima and a second quantises";
        found.workspace_bytes = (uint64_t)items * sizeof(float);
    }
    if (desc->in.stride_col != 1 || desc->out.stride_col != 1) {
        found.general = true;
        found.note = "the input or the output is not row-major";
    }
    return found;
}

const cdna3_planner quantize_planner = {kernels, COUNT_OF(kernels), uses, next_splits, assess};
