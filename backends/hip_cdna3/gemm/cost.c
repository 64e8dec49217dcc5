/* The time of a GEMM is that of its busiest compute unit, or of its reading; writing adds to
 * either. */
#include "hip_cdna3/gemm/cost.h"

#include "hip_cdna3/arch.h"

/* A lone workgroup of four waves leaves the matrix cores idle while it reads the LDS. */
#define UNCOVERED_STEP 1.3
/* With half the LDS traffic and barriers of a tiled kernel. */
#define DIRECT_STEP 0.92
/* Twice the MFMAs, and eight times the scaling. */
#define FINE_MULTIPLY 2.5
#define GENERAL_STEP 8.0
/* What the L2 caches take of the output without slowing anything. */
#define ABSORBED_BYTES 4e6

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
    double time = mfmas * MFMA_TIME * (kernel->fine_scales ? FINE_MULTIPLY : 1.0) +
                  (a_rows + b_rows) * CDNA3_STEP_BYTES / UNIT_BANDWIDTH;
    if (kernel->family == FAMILY_general) {
        return time * GENERAL_STEP;
    }
    if (kernel->family == FAMILY_direct) {
        time *= DIRECT_STEP;
    }
    bool uncovered = kernel->family != FAMILY_stream && kernel->waves * sharing < 8;
    return uncovered ? time * UNCOVERED_STEP : time;
}

/* The instructions for each value are the simulator's counts. A second workgroup on the compute
 * unit multiplies through half of them. */
static double epilogue_time(const gemmrt_gemm_desc *desc, config choice, int64_t sharing)
{
    const cdna3_kernel *kernel = choice.kernel;
    gemmrt_dtype dtype = choice.splits > 1 ? GEMMRT_F32 : desc->d.dtype;
    double instructions = dtype == GEMMRT_BF16 ? 5.5 : 2.5;
    bool plain = !has_terms(desc) && kit_rows_aligned(&desc->d, CDNA3_CHUNK_BYTES);
    if (desc->n % CDNA3_RUN != 0 || (choice.splits == 1 && !plain)) {
        instructions = 20.0;
    }
    double values = (double)kernel->tile_m * kernel->tile_n / (4 * CDNA3_WAVE);
    return values * instructions * SIMD_TIME / (sharing > 1 ? 2.0 : 1.0);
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
        slower_of(tile_bytes / UNIT_BANDWIDTH, epilogue_time(desc, choice, sharing));
    /* A workgroup waits for its first loads and its last stores, unless another covers for it. */
    double waiting = 2.0 * MEMORY_LATENCY * (double)ceil_div(turns, sharing);
    double busiest_unit = (double)turns * item + waiting;

    double row_bytes = (double)(desc->k * dtype_bytes(desc->a.dtype));
    double read = (double)desc->batch * (double)(rows + desc->n) * row_bytes;
    double written =
        (double)desc->batch * (double)rows * (double)desc->n * out_size * (double)choice.splits;
    double time = launch_time(busiest_unit, MEMORY_LATENCY + read / MEMORY_BANDWIDTH) +
                  slower_of(written - ABSORBED_BYTES, 0.0) / OUTPUT_BANDWIDTH;
    return choice.splits > 1 ? time + reduce_time(desc, choice.splits, units) : time;
}
