#include "cuda_hopper/kernels/linear/linear.cuh"

LINEAR_RESCALED_KERNELS(DEFINE_LINEAR_KERNEL)
