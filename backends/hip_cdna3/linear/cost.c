/* The time of a projection is that of its busiest compute unit, or of its memory traffic. The
 * counts of instructions are the simulator's, rounded. */
#include "hip_cdna3/linear/cost.h"

#include "hip_cdna3/arch.h"

/* Of one instruction of one wave, with all four SIMDs busy at the full clock. */
#define VALU_TIME 0.0005
/* To quantise a step of 8 rows, and to find its maxima beforehand. */
#define QUANTIZE_INSTRUCTIONS 88.0
#define MEASURE_INSTRUCTIONS 25.0
/* To fetch a step of a fragment of the weights, with its scales. */
#define FETCH_INSTRUCTIONS 25.0
/* For each 64 sums. */
#define FINISH_INSTRUCTIONS 15.0
/* The general kernel, for each step of its tile. */
#define GENERAL_INSTRUCTIONS 5000.0

static double whole_parts(double count, int part)
{
    return (double)ceil_div((int64_t)(count + 0.5), part);
}

/* As for GEMM, the MFMAs and the loads compete for power, and their costs add. Decoding, scaling
 * and quantising hide under them until they take longer. */
static double step_time(const projection *problem, const cdna3_kernel *kernel, double rows)
{
    if (kernel->family == PROJECTION_general) {
        return GENERAL_INSTRUCTIONS * VALU_TIME;
    }
    const projection_format *format = format_of_kernel(kernel);
    double down = whole_parts(rows, CDNA3_FRAGMENT);
    double across = (double)kernel->tile_n / CDNA3_FRAGMENT;
    double groups = (double)CDNA3_STEP_K / format->group;
    double mfmas = down * across * 4.0 * (double)dtype_bytes(format->input);

    double scaling = is_fp8(format->input) && groups > 1 ? 8.0 : 4.0;
    double vector = mfmas + across * (FETCH_INSTRUCTIONS + groups * format->decode_instructions +
                                      groups * down * scaling);
    if (problem->quantizes) {
        bool measures = problem->x_scale.block_k > CDNA3_STEP_K;
        vector += whole_parts(rows, 8) * (QUANTIZE_INSTRUCTIONS + measures * MEASURE_INSTRUCTIONS);
    }

    bool scattered = groups == 1 && problem->weight.packing != GEMMRT_SHUFFLED;
    double bits = rows * (double)dtype_bits(problem->x.dtype) +
                  (double)(min(kernel->tile_n, problem->n) * dtype_bits(format->weight)) *
                      (scattered ? SCATTERED_LOAD : 1.0);
    return slower_of(vector * VALU_TIME,
                     mfmas * MFMA_TIME + bits * CDNA3_STEP_K / 8 / UNIT_BANDWIDTH);
}

double projection_microseconds(const gemmrt_plugin_device *device,
                               const gemmrt_plan_options *options, const projection *problem,
                               const cdna3_kernel *kernel, const row_tiles *tiles)
{
    int units = options->compute_units;
    double turns = whole_parts(tiles->count * (double)tiles_across(problem, kernel), units);
    int sharing = units < device->base.info.compute_units ? 1 : kernel->residents;

    /* Waves that divide K wait for the SIMD that has most steps, and each adds a set of sums. */
    bool divides_k = kernel->family != PROJECTION_wide;
    double steps = (double)round_up(ceil_div(problem->k, CDNA3_STEP_K), divides_k ? 4 : 1);
    double sums = whole_parts(tiles->rows, CDNA3_FRAGMENT) * CDNA3_FRAGMENT * kernel->tile_n *
                  (divides_k ? kernel->waves : 1);
    double tile = steps * step_time(problem, kernel, tiles->rows) +
                  sums / CDNA3_WAVE * FINISH_INSTRUCTIONS * VALU_TIME;
    /* A workgroup waits for its first loads and its last stores, unless another covers for it. */
    double busiest_unit = turns * tile + 2.0 * MEMORY_LATENCY * whole_parts(turns, sharing);

    double rows = tiles->count * tiles->rows;
    double outputs = (double)problem->n / (problem->gate_order != CDNA3_UNGATED ? 2 : 1);
    double bits = (double)problem->k *
                      (rows * (double)dtype_bits(problem->x.dtype) +
                       tiles->experts * (double)(problem->n * dtype_bits(problem->weight.dtype))) +
                  rows * outputs * (double)dtype_bits(problem->out.dtype);
    return launch_time(busiest_unit, MEMORY_LATENCY + bits / 8 / MEMORY_BANDWIDTH);
}
