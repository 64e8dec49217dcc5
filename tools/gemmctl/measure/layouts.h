/* The choices that turn a shape into a problem, and the operands that they describe. */
#ifndef GEMMCTL_LAYOUTS_H
#define GEMMCTL_LAYOUTS_H

#include "common/operations.h"
#include "formats/scale_shape.h"

typedef enum weight_packing { PACK_PREFERRED, PACK_STRIDED, PACK_SHUFFLED } weight_packing;

/* How activations are quantised. */
typedef struct quantizer {
    uint32_t flags; /* as gemmrt_linear_desc's */
    float max;      /* 0 for the encoding's */
    float given_scale;
} quantizer;

typedef struct layouts {
    gemmrt_operation operation;
    gemmrt_dtype weights;     /* either fp8 stands for the device's own */
    gemmrt_dtype activations; /* 16-bit, though a GEMM's have the weights' dtype */
    gemmrt_dtype output;
    gemmrt_dtype scales; /* none for 16-bit weights */
    scale_block block;   /* of the weights' scales */
    bool b_is_kn;
    bool a_scales_row_major;
    weight_packing packing;
    quantizer quantizer;
    bool bias;
    /* Of an MoE layer. */
    gemmrt_activation activation;
    bool interleaved;
    bool skewed;
} layouts;

bool quantizes_activations(const layouts *chosen);

/* The f32 layout that every device runs fast: transposed if a block is one row, and padded. */
gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k);

/* For a GEMM's A or a quantisation's output: a row's blocks are as wide as the weights'. */
gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen);

/* A layer's scales lie as in a checkpoint, and a GEMM's as describe_scales has them. */
void describe_weights(const layouts *chosen, const gemmrt_device_info *facts, stack extents,
                      gemmrt_matrix *matrix, gemmrt_scale *scale);

/* The bytes of a matrix and its scales, which may be NULL, without padding. */
double matrix_traffic(const gemmrt_matrix *matrix, const gemmrt_scale *scale, int64_t rows,
                      int64_t cols);

/* These add keys to a sweep's settings, and return them in words for the caller to free. */
char *scale_settings(const layouts *chosen, json_t *settings);
char *quantizer_settings(const quantizer *controls, json_t *settings);
char *layer_settings(const layouts *chosen, const gemmrt_matrix *weights, json_t *settings);

#endif
