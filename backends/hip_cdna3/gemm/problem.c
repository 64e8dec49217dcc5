/* What the fast GEMM kernels ask of their inputs. The epilogue takes any layout. */
#include "hip_cdna3/gemm/problem.h"

gemmrt_status gemm_features(const gemmrt_plugin_device *device, gemmrt_dtype dtype,
                            gemmrt_features *supported, gemmrt_features *fast)
{
    (void)device;
    if (dtype != GEMMRT_F16 && dtype != GEMMRT_BF16 && dtype != GEMMRT_F8_E4M3FNUZ) {
        return kit_host->fail(GEMMRT_UNSUPPORTED,
                              "hip_cdna3 multiplies f16, bf16 and e4m3fnuz; gemmrt_convert turns "
                              "e4m3fn into e4m3fnuz exactly");
    }
    const gemmrt_features scales = KIT_USUAL_SCALES | GEMMRT_FEATURE_SCALE_B_1X128 |
                                   GEMMRT_FEATURE_SCALE_16BIT | GEMMRT_FEATURE_SCALE_E8M0;
    *fast = KIT_ANY_SCHEDULE | KIT_ANY_EPILOGUE | GEMMRT_FEATURE_GROUP_OF_ROW |
            (is_fp8(dtype) ? scales | GEMMRT_FEATURE_SHUFFLED : 0);
    *supported = *fast | scales | KIT_ANY_LAYOUT;
    return GEMMRT_OK;
}

/* Whether `count` strides of `size`-byte elements fit the kernels' 32-bit offsets. */
static bool within_reach(int64_t count, int64_t stride, int64_t size)
{
    return (double)count * (double)stride * (double)size < CDNA3_OFFSET_LIMIT;
}

static bool whole_chunks(int64_t elements, const gemmrt_matrix *matrix)
{
    return elements % CDNA3_CHUNK_BYTES * dtype_bytes(matrix->dtype) % CDNA3_CHUNK_BYTES == 0;
}

static bool aligned_lines(const gemmrt_matrix *matrix, int64_t stride)
{
    return whole_chunks(stride, matrix) && whole_chunks(matrix->stride_batch, matrix);
}

static const char *a_obstacle(const gemmrt_matrix *a, const cdna3_kernel *kernel)
{
    if (a->packing != GEMMRT_STRIDED || a->stride_col != 1) {
        return "A is not row-major";
    }
    if (!aligned_lines(a, a->stride_row)) {
        return "the row or batch stride of A is not a multiple of 16 bytes";
    }
    if (!within_reach(kernel->tile_m, a->stride_row, dtype_bytes(a->dtype))) {
        return "a tile's rows of A span 1 GiB or more";
    }
    return NULL;
}

static const char *b_obstacle(const gemmrt_gemm_desc *desc, const cdna3_kernel *kernel)
{
    const gemmrt_matrix *b = &desc->b;
    int64_t size = dtype_bytes(b->dtype);
    bool by_columns = kernel->family == FAMILY_tiled_kn;
    if ((by_columns ? b->stride_row : b->stride_col) != 1) {
        return by_columns ? "B is not stored as [K, N]" : "B is not stored as [N, K]";
    }
    int64_t stride = by_columns ? b->stride_col : b->stride_row;
    if (!aligned_lines(b, stride)) {
        return "the leading or batch stride of B is not a multiple of 16 bytes";
    }
    if (by_columns && !whole_chunks(desc->n, b)) {
        return "B is stored as [K, N], and N is not a multiple of 8";
    }
    if (!within_reach(by_columns ? CDNA3_STEP_BYTES / 2 : kernel->tile_n, stride, size)) {
        return "a tile of B spans 1 GiB or more";
    }
    return NULL;
}

static bool cuts_k_steps(const gemmrt_scale *scale, int64_t k)
{
    return scale->block_k < k && scale->block_k % CDNA3_STEP_BYTES != 0;
}

static bool only_fine_kernels_read(const gemmrt_gemm_desc *desc)
{
    gemmrt_dtype of_a = desc->a_scale.dtype;
    return cuts_k_steps(&desc->a_scale, desc->k) || cuts_k_steps(&desc->b_scale, desc->k) ||
           (of_a != GEMMRT_DTYPE_NONE && of_a != GEMMRT_F32);
}

bool has_fine_scales(const gemmrt_gemm_desc *desc)
{
    /* The narrowest waves that leave K whole have 32 columns. */
    int64_t rows = desc->b_scale.block_mn;
    bool cuts_waves = rows < desc->n && rows % 32 != 0 && !has_column_scale(desc);
    return is_fp8(desc->a.dtype) && (only_fine_kernels_read(desc) || cuts_waves);
}

static const char *scale_obstacle(const gemmrt_gemm_desc *desc, const gemmrt_scale *scale,
                                  int64_t rows_in_tile)
{
    if (scale->dtype == GEMMRT_DTYPE_NONE) {
        return NULL;
    }
    if (!is_fp8(desc->a.dtype)) {
        return "16-bit inputs are scaled";
    }
    if (scale->block_k < desc->k && scale->block_k % CDNA3_FINE_K != 0) {
        return "a scale block's length in K is not a multiple of 32";
    }
    if (!within_reach(rows_in_tile, scale->stride_mn, dtype_bytes(scale->dtype)) ||
        !within_reach((desc->k - 1) / scale->block_k, scale->stride_k, dtype_bytes(scale->dtype))) {
        return "a tile's scales span 1 GiB or more";
    }
    return NULL;
}

static int wave_cols(const cdna3_kernel *kernel)
{
    switch (kernel->family) {
    case FAMILY_stream:
        return kernel->tile_n;
    case FAMILY_direct:
        return kernel->tile_n / kernel->waves;
    default:
        return kernel->tile_n * CDNA3_WAVE_ROWS / kernel->waves;
    }
}

static const char *b_scale_obstacle(const gemmrt_gemm_desc *desc, const cdna3_kernel *kernel)
{
    const gemmrt_scale *scale = &desc->b_scale;
    if (has_column_scale(desc)) {
        return NULL;
    }
    if (!kernel->fine_scales && scale->block_mn < desc->n &&
        scale->block_mn % wave_cols(kernel) != 0) {
        return "B's scale changes within the columns of a wave";
    }
    return scale_obstacle(desc, scale, kernel->fine_scales ? kernel->tile_n : 0);
}

const char *layout_obstacle(const gemmrt_gemm_desc *desc, uint32_t alignment,
                            const cdna3_kernel *kernel)
{
    if (kernel->family == FAMILY_general) {
        return NULL;
    }
    if (desc->k == 0) {
        return "K is 0";
    }
    if (!whole_chunks(desc->k, &desc->a)) {
        return "K is not a multiple of 16 bytes";
    }
    if (!within_reach(1, desc->k, dtype_bytes(desc->a.dtype))) {
        return "K is 1 GiB or more";
    }
    if (alignment < CDNA3_CHUNK_BYTES) {
        return "the pointers are not aligned to 16 bytes";
    }
    const char *obstacles[] = {
        a_obstacle(&desc->a, kernel),
        b_obstacle(desc, kernel),
        scale_obstacle(desc, &desc->a_scale, kernel->tile_m),
        b_scale_obstacle(desc, kernel),
    };
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        if (obstacles[i] != NULL) {
            return obstacles[i];
        }
    }
    if (kernel->fine_scales) {
        return has_fine_scales(desc) ? NULL : "the scales allow a faster kernel";
    }
    return only_fine_kernels_read(desc) ? "the scales need an fp8x32 kernel" : NULL;
}
