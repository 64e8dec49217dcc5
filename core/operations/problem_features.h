/* What a canonical problem asks of a device. */
#ifndef GEMMRT_CORE_PROBLEM_FEATURES_H
#define GEMMRT_CORE_PROBLEM_FEATURES_H

#include <gemmrt/plugin.h>

/* The boundary of the plain case, in bytes, and the default promise of alignment. */
#define PLAIN_ALIGNMENT 16

gemmrt_features features_of_gemm(const gemmrt_gemm_desc *desc);
gemmrt_features features_of_quantize(const gemmrt_quantize_desc *desc);
gemmrt_features features_of_linear(const gemmrt_linear_desc *desc);
gemmrt_features features_of_moe(const gemmrt_moe_desc *desc);
gemmrt_features features_of_options(const gemmrt_plan_options *options);

#endif
