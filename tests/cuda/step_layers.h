#ifndef GEMMRT_TESTS_CUDA_STEP_LAYERS_H
#define GEMMRT_TESTS_CUDA_STEP_LAYERS_H

#include "steps.h"

gemmrt_linear_desc linear_desc_of(const step *layer);
gemmrt_linear_args linear_args_of(const gemmrt_gemm_args *gemm);
gemmrt_moe_desc moe_desc_of(const step *layer);
gemmrt_moe_args moe_args_of(const bench *on, const gemmrt_gemm_args *gemm);

#endif
