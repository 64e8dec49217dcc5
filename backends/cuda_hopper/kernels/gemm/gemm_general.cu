#include "gather_loader.cuh"
#include "gemm.cuh"
#include "realign.cuh"
#include "row_runs.cuh"

HOPPER_GENERAL_KERNELS(DEFINE_GEMM_KERNEL)
