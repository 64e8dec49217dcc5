/* The cost model. */
#ifndef GEMMRT_HIP_CDNA3_GEMM_COST_H
#define GEMMRT_HIP_CDNA3_GEMM_COST_H

#include "hip_cdna3/gemm/problem.h"

double estimate_gemm_microseconds(const gemmrt_plugin_device *device, const gemmrt_request *request,
                                  config choice);

#endif
