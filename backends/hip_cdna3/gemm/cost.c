/* The time of a GEMM is that of its busiest compute unit, or of its memory traffic. */
#include "hip_cdna3/gemm/cost.h"

#include "hip_cdna3/arch.h"

/* A lone workgroup of four waves leaves the matrix cores idle while it reads the LDS. */
#define UNCOVERED_STEP 1.3
/* With half the LDS traffic and barriers of a tiled kernel. */
#define DIRECT_STEP 0.92
#define GENERAL_STEP 8.0

/* Multiplying and loading overlap in time but compete for power, so their costs add. */
static double step_time(const gemmrt_gemm_desc *desc, const cdna3_kernel *kernel, int64_t sharing)
{
    double a_rows = (double)min(kernel->tile_m, kit_expected_rows(desc));
    double b_rows = (double)min(kernel->tile_n, desc->n);
    if (kernel->family == FAMILY_stream) {
        a_rows *= SCATTERED_LOAD;
    }
    if (weights_bypass_lds(kernel) && desc->b.packing != GEMMRT_SHUFFLED) {
        b_rows *= SCATTERED_LOAD;
    }
    double mfmas = 4.0 * kernel->tile_m * kernel->tile_n / (CDNA3_FRAGMENT * CDNA3_FRAGMENT);
    double time = mfmas * MFMA_TIME + (a_rows + b_rows) * CDNA3_STEP_BYTES / UNIT_BANDWIDTH;
    if (kernel->family == FAMILY_general) {
        return time * GENERAL_STEP;
    }
    if (kernel->family == FAMILY_direct) {
        time *= DIRECT_STEP;
    }
    bool uncovered = kernel->family != FAMILY_stream && kernel->waves * sharing < 8;
    return uncovered ? time * UNCOVERED_STEP : time;
}

static double reduce_time(const gemmrt_gemm_desc *desc, int64_t splits, int64_t units)
{
    double partial_bytes = 4.0 * (double)desc->batch * (double)desc->m * (double)desc->n;
    double workgroups =
        (double)desc->batch * (double)desc->m * (double)ceil_div(desc->n, CDNA3_WAVE_COLS);
    double bandwidth = UNIT_BANDWIDTH * (workgroups < units ? workgroups : (double)units);
    double bytes = partial_bytes * (double)splits;
    return LAUNCH_TIME + MEMORY_LATENCY + slower_of(bytes / bandwidth, bytes / MEMORY_BANDWIDTH);
}

double estimate_gemm_microseconds(const gemmrt_plugin_device *device, const gemmrt_request *request,
                                  config choice)
{
    const gemmrt_gemm_desc *desc = request->desc;
    const cdna3_kernel *kernel = choice.kernel;
    int64_t units = request->options->compute_units;
    int64_t rows = kit_expected_rows(desc);

    /* Groups vary in size, so the last tile of each is half empty on average. */
    double tiles_down = (double)ceil_div(rows, kernel->tile_m);
    if (is_grouped(desc) && 2 * rows > kernel->tile_m) {
        tiles_down = (double)rows / kernel->tile_m + 0.5;
    }
    double items = tiles_down * (double)ceil_div(desc->n, kernel->tile_n) * (double)desc->batch *
                   (double)choice.splits;
    int64_t turns = ceil_div(items < INT32_MAX ? (int64_t)items : INT32_MAX, units);
    int64_t sharing = units < device->base.info.compute_units ? 1 : min(turns, kernel->residents);

    double out_size = choice.splits > 1 ? 4.0 : (double)dtype_bytes(desc->d.dtype);
    double tile_bytes = out_size * (double)min(kernel->tile_m, rows) * kernel->tile_n;
    double item =
        (double)ceil_div(k_steps(desc), choice.splits) * step_time(desc, kernel, sharing) +
        tile_bytes / UNIT_BANDWIDTH;
    /* A workgroup waits for its first loads and its last stores, unless another covers for it. */
    double waiting = 2.0 * MEMORY_LATENCY * (double)ceil_div(turns, sharing);
    double busiest_unit = (double)turns * item + waiting;

    double row_bytes = (double)(desc->k * dtype_bytes(desc->a.dtype));
    double traffic =
        (double)desc->batch * ((double)(rows + desc->n) * row_bytes +
                               (double)rows * (double)desc->n * out_size * (double)choice.splits);
    double memory = MEMORY_LATENCY + traffic / MEMORY_BANDWIDTH;

    double time = launch_time(busiest_unit, memory);
    return choice.splits > 1 ? time + reduce_time(desc, choice.splits, units) : time;
}
