/* The kernels, of which there is a copy for each instruction set. */
#ifndef GEMMRT_CPU_KERNELS_H
#define GEMMRT_CPU_KERNELS_H

#include <gemmrt/plugin.h>

#include <stdbool.h>

/* Runs an operation's descriptor and arguments to the end. Without memory it returns false. */
typedef bool kernel_fn(const void *desc, const void *args, int threads);

kernel_fn gemm_portable, gemm_avx2, gemm_avx512;
kernel_fn quantize_portable, quantize_avx2, quantize_avx512;
kernel_fn linear_portable, linear_avx2, linear_avx512;
kernel_fn moe_portable, moe_avx2, moe_avx512;

/* KERNEL(gemm) is the name of the copy being compiled. */
#define KERNEL(operation) JOIN_EXPANDED(operation, INSTRUCTION_SET)
#define JOIN_EXPANDED(operation, set) JOIN(operation, set)
#define JOIN(operation, set) operation##_##set

#ifdef INSTRUCTION_SET
/* How a layer treats the activations of one product: the fields of its canonical descriptor. */
struct quantizer {
    uint32_t flags;
    int64_t block_k;
    float max;
    const float *given_scale;
};

/* Runs a GEMM whose A may be of any dtype. Unless the weights are widened, it first quantises A to
 * their encoding. */
bool KERNEL(layer_product)(gemmrt_gemm_desc desc, gemmrt_gemm_args args, struct quantizer quantizer,
                           int threads);
#endif

#endif
