#include "layouts.h"

#include "common/addressing.h"
#include "formats/weights.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>

/* cuBLASLt and DeepGEMM want every row of scales on a 16-byte boundary. */
enum { SCALE_ROW_MULTIPLE = 4 };

bool quantizes_activations(const layouts *chosen)
{
    return is_fp8(chosen->weights) && (chosen->quantizer.flags & GEMMRT_WIDEN_WEIGHTS) == 0;
}

gemmrt_scale describe_scales(int64_t rows, int64_t cols, int64_t block_mn, int64_t block_k)
{
    if (block_mn == 1) {
        return gemmrt_scale_blocks_transposed(1, block_k, round_up(rows, SCALE_ROW_MULTIPLE));
    }
    gemmrt_scale scale = gemmrt_scale_blocks(block_mn, block_k, cols);
    scale.stride_mn = round_up(scale.stride_mn, SCALE_ROW_MULTIPLE);
    return scale;
}

gemmrt_scale describe_activation_scales(int64_t rows, int64_t cols, const layouts *chosen)
{
    int64_t block_mn = chosen->block.rows > 0 || chosen->block.cols > 0 ? 1 : 0;
    gemmrt_scale scale = chosen->a_scales_row_major
                             ? gemmrt_scale_blocks(block_mn, chosen->block.cols, cols)
                             : describe_scales(rows, cols, block_mn, chosen->block.cols);
    scale.dtype = chosen->scales;
    return scale;
}

void describe_weights(const layouts *chosen, const gemmrt_device_info *facts, stack extents,
                      gemmrt_matrix *matrix, gemmrt_scale *scale)
{
    int64_t n = extents.rows, k = extents.cols;
    gemmrt_dtype dtype =
        is_fp8(chosen->weights) && is_fp8(facts->native_fp8) ? facts->native_fp8 : chosen->weights;
    bool shuffled =
        chosen->packing == PACK_PREFERRED
            ? is_fp8(dtype) && !chosen->b_is_kn && facts->preferred_packing == GEMMRT_SHUFFLED
            : chosen->packing == PACK_SHUFFLED;
    *matrix = chosen->b_is_kn ? gemmrt_col_major(dtype, n) : gemmrt_row_major(dtype, k);
    *matrix = shuffled ? gemmrt_shuffled(dtype, k) : *matrix;
    *scale = (gemmrt_scale){.dtype = GEMMRT_DTYPE_NONE};
    if (chosen->scales != GEMMRT_DTYPE_NONE) {
        *scale = chosen->operation == GEMMRT_OP_GEMM
                     ? describe_scales(n, k, chosen->block.rows, chosen->block.cols)
                     : gemmrt_scale_blocks(chosen->block.rows, chosen->block.cols, k);
        scale->dtype = chosen->scales;
    }
    if (extents.matrices > 1) {
        matrix->stride_batch = shuffled ? round_up(n, SHUFFLE_TILE) * matrix->stride_row : n * k;
        scale->stride_batch = max(count_blocks(n, scale->block_mn) * scale->stride_mn,
                                  count_blocks(k, scale->block_k) * scale->stride_k);
    }
}

double matrix_traffic(const gemmrt_matrix *matrix, const gemmrt_scale *scale, int64_t rows,
                      int64_t cols)
{
    double bits = (double)rows * (double)cols * (double)dtype_bits(matrix->dtype);
    if (scale != NULL) {
        bits += (double)count_blocks(rows, scale->block_mn) *
                (double)count_blocks(cols, scale->block_k) * (double)dtype_bits(scale->dtype);
    }
    return bits / 8;
}

char *scale_settings(const layouts *chosen, json_t *settings)
{
    char block[48];
    snprintf(block, sizeof block, "%" PRId64 "x%" PRId64, chosen->block.rows, chosen->block.cols);
    if (chosen->scales == GEMMRT_DTYPE_NONE) {
        return format_text("%s", "");
    }
    put_text(settings, "b_block", block);
    put_text(settings, "scale_dtype", gemmrt_dtype_name(chosen->scales));
    return format_text(" with %s %s scales", block, gemmrt_dtype_name(chosen->scales));
}

char *quantizer_settings(const quantizer *controls, json_t *settings)
{
    bool pow2 = (controls->flags & GEMMRT_QUANTIZE_POW2_SCALE) != 0;
    char words[2][48] = {"", ""};
    put_flag(settings, "pow2_scales", pow2);
    if (controls->max != 0) {
        put_figure(settings, "max", controls->max);
        snprintf(words[0], sizeof words[0], ", a maximum of %g", (double)controls->max);
    }
    if ((controls->flags & GEMMRT_QUANTIZE_GIVEN_SCALE) != 0) {
        put_figure(settings, "x_scale", controls->given_scale);
        snprintf(words[1], sizeof words[1], ", a static scale of %g",
                 (double)controls->given_scale);
    }
    return format_text("%s%s%s", words[0], words[1], pow2 ? ", power-of-two scales" : "");
}

char *layer_settings(const layouts *chosen, const gemmrt_matrix *weights, json_t *settings)
{
    bool shuffled = weights->packing == GEMMRT_SHUFFLED;
    bool widened = !quantizes_activations(chosen) && chosen->scales != GEMMRT_DTYPE_NONE;
    put_text(settings, "dtype", gemmrt_dtype_name(weights->dtype));
    put_text(settings, "x_dtype", gemmrt_dtype_name(chosen->activations));
    put_text(settings, "out_dtype", gemmrt_dtype_name(chosen->output));
    put_text(settings, "b_layout", chosen->b_is_kn ? "kn" : "nk");
    put_text(settings, "b_packing", shuffled ? "shuffled" : "strided");
    put_flag(settings, "widened", widened);
    put_flag(settings, "bias", chosen->bias);
    char *scales = scale_settings(chosen, settings);
    char *controls = quantizer_settings(&chosen->quantizer, settings);
    char *words = format_text(
        "%s from %s to %s, %s%s%s weights%s%s%s%s", operation_of(chosen->operation)->name,
        gemmrt_dtype_name(chosen->activations), gemmrt_dtype_name(chosen->output),
        widened ? "widened " : "", shuffled ? "shuffled " : "",
        is_fp8(weights->dtype) ? gemmrt_dtype_name(weights->dtype) : format_name(weights->dtype),
        chosen->b_is_kn ? " as [K,N]" : "", scales, controls, chosen->bias ? ", a bias" : "");
    free(controls);
    free(scales);
    return words;
}
