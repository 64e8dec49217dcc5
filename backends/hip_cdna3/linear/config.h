/* The host's view of the projection kernels in kernels/linear/catalog.h. */
#ifndef GEMMRT_HIP_CDNA3_LINEAR_CONFIG_H
#define GEMMRT_HIP_CDNA3_LINEAR_CONFIG_H

#include "hip_cdna3/kernels/linear/catalog.h"
#include "hip_cdna3/search.h"

enum { PROJECTION_fused, PROJECTION_narrow, PROJECTION_wide, PROJECTION_general };

#define PROJECTION_INDEX(family, format, tile_m, tile_n, ...)                                      \
    PROJECTION_##family##_##format##_##tile_m##x##tile_n,
enum { CDNA3_PROJECTION_KERNELS(PROJECTION_INDEX) PROJECTION_KERNEL_COUNT };
extern const cdna3_kernel projection_kernels[PROJECTION_KERNEL_COUNT];

typedef struct projection_format {
    gemmrt_dtype input; /* of the MFMA */
    gemmrt_dtype weight;
    int group;
    int decode_instructions;
} projection_format;

/* All zero for the general kernel. */
const projection_format *format_of_kernel(const cdna3_kernel *kernel);

#endif
