#include "gather_loader.cuh"
#include "gemm.cuh"
#include "line_shifter.cuh"
#include "realign.cuh"
#include "row_runs.cuh"

HOPPER_GENERAL_KERNELS(DEFINE_GEMM_KERNEL)
