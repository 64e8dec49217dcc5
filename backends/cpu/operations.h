/* The two operations. Each has finished when it returns. */
#ifndef GEMMRT_CPU_OPERATIONS_H
#define GEMMRT_CPU_OPERATIONS_H

#include "kernels.h"

#include <gemmrt/gemmrt.h>

/* Estimates for one thread. */
double gemm_microseconds(const gemmrt_gemm_desc *desc, const struct kernel *kernel);
double quantize_microseconds(const gemmrt_quantize_desc *desc);

/* False, with nothing written, if there is no memory to work in. */
bool run_gemm(const gemmrt_gemm_desc *desc, const gemmrt_gemm_args *args,
              const struct kernel *kernel, int threads);
void run_quantize(const gemmrt_quantize_desc *desc, const gemmrt_quantize_args *args, int threads);

#endif
