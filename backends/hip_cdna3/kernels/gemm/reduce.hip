// The second launch of a split K: adds the fp32 partial sums in order, and finishes them.
#pragma once

#include "catalog.h"
#include "epilogue.hip"

// A workgroup is one wave on one row, so that even a small D spreads over many compute units.
DEVICE void reduce_splits(const Work &work)
{
    const cdna3_partials partials = load_together(kernel_params<cdna3_reduce_params>().partials);
    uint32_t col = work.tile_col * CDNA3_WAVE_COLS + Thread().lane * CDNA3_RUN;
    if (col >= partials.cols) {
        return;
    }
    uint64_t address = address_of(partials.sums, work.batch, work.first_row, col);
    constexpr uint32_t in_flight = 8;
    Run sums = 0.0F;
    for (uint32_t first = 0; first < partials.splits; first += in_flight) {
        Run parts[in_flight] = {};
#pragma unroll
        for (uint32_t i = 0; i < in_flight; i++) {
            if (first + i < partials.splits) {
                parts[i] = load_global<Run>(address + (first + i) * partials.stride_split);
            }
        }
#pragma unroll
        for (Run part : parts) {
            sums += part;
        }
    }
    RunFinisher(kernel_params<cdna3_reduce_params>().epilogue, work, col).finish(0, sums);
}
