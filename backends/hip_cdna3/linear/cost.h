#ifndef GEMMRT_HIP_CDNA3_LINEAR_COST_H
#define GEMMRT_HIP_CDNA3_LINEAR_COST_H

#include "hip_cdna3/linear/problem.h"

double projection_microseconds(const gemmrt_plugin_device *device,
                               const gemmrt_plan_options *options, const projection *problem,
                               const cdna3_kernel *kernel, const row_tiles *tiles);

#endif
