/* From the API's layouts to the kernels' arguments. */
#ifndef GEMMRT_HIP_CDNA3_LAUNCH_PARAMS_H
#define GEMMRT_HIP_CDNA3_LAUNCH_PARAMS_H

#include "hip_cdna3/device.h"
#include "hip_cdna3/kernels/catalog.h"

/* How a launch's output is cut into work items. */
typedef struct tiling {
    int64_t rows;
    int64_t batch;
    int64_t tile_rows;
    int64_t tiles_across;
    int64_t splits;
    int64_t band_height; /* in tiles; 1 is row-major order */
    bool by_xcd;         /* tiles share operands, so each XCD takes a range of them */
    bool grouped;
    bool packed; /* the groups divide one matrix among them */
} tiling;

/* Whether a schedule can number all the items. */
bool tiling_fits(const tiling *tiles);

/* One for each item, unless the budget of compute units or the grid's limit allows fewer. */
uint32_t count_workgroups(const gemmrt_plugin_device *device, const gemmrt_plan_options *options,
                          int64_t items);

cdna3_schedule make_schedule(const gemmrt_plugin_device *device, const gemmrt_plan_options *options,
                             const cdna3_kernel *kernel, const tiling *tiles);

/* For a value from 1 to 2^31. */
cdna3_divisor make_divisor(int64_t value);

/* Addresses are left 0. */
cdna3_matrix make_matrix(const gemmrt_matrix *matrix);
cdna3_scale make_scale(const gemmrt_scale *scale);

static inline uint64_t device_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

#endif
