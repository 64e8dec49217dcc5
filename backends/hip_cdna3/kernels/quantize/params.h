/* What the host passes to the quantisation kernels; compiled as C and as HIP. */
#ifndef GEMMRT_HIP_CDNA3_QUANTIZE_PARAMS_H
#define GEMMRT_HIP_CDNA3_QUANTIZE_PARAMS_H

#include "../catalog.h"

enum { CDNA3_QUANTIZE_WAVES = 4, CDNA3_QUANTIZE_THREADS = CDNA3_QUANTIZE_WAVES * CDNA3_WAVE };

/* A block that several workgroups share takes one launch to measure and another to store. */
enum { CDNA3_QUANTIZE_WHOLE, CDNA3_QUANTIZE_MEASURE, CDNA3_QUANTIZE_STORE };

typedef struct cdna3_quantize_params {
    cdna3_schedule schedule;
    cdna3_matrix in;
    cdna3_matrix out;
    cdna3_scale scale;
    uint64_t maxima; /* f32 [batch, row blocks, column blocks, splits], between the two launches */
    float max;
    uint32_t cols;
    uint32_t flags;      /* GEMMRT_QUANTIZE_* */
    uint32_t lanes_log2; /* how many lanes lie side by side on a row of a block */
    uint32_t split_rows;
    uint32_t phase;
} cdna3_quantize_params;

#endif
