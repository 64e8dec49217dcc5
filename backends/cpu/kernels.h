/* The kernels, of which there is a copy for each instruction set. */
#ifndef GEMMRT_CPU_KERNELS_H
#define GEMMRT_CPU_KERNELS_H

#include <gemmrt/plugin.h>

#include <stdbool.h>

/* Runs an operation's descriptor and arguments to the end. Without memory it returns false, and
 * has written nothing. */
typedef bool kernel_fn(const void *desc, const void *args, int threads);

kernel_fn gemm_portable, gemm_avx2, gemm_avx512;
kernel_fn quantize_portable, quantize_avx2, quantize_avx512;

/* KERNEL(gemm) is the name of the copy being compiled. */
#define KERNEL(operation) JOIN_EXPANDED(operation, INSTRUCTION_SET)
#define JOIN_EXPANDED(operation, set) JOIN(operation, set)
#define JOIN(operation, set) operation##_##set

#endif
