/* A stand-in for libcublasLt that multiplies in the mock driver's memory. It follows cuBLASLt's
 * documented layouts and alignment rules, so it tests how the plugin describes a problem. */
#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/float_formats.h"

/* cublasLt.h's parameter names are not ours to keep.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

enum {
    MAX_ATTRIBUTES = 40,
    WORKSPACE_BYTES = 4096,
    /* Values that headers before CUDA 12.9 lack. */
    DESC_A_SCALE_MODE = 31,
    DESC_B_SCALE_MODE = 32,
    SCALE_OUTER_VECTOR = 3,
    SCALE_VECTOR_128 = 4,
    SCALE_BLOCK_128X128 = 5,
};

/* Every kind of descriptor is a table of attributes. */
typedef struct descriptor {
    int64_t at[MAX_ATTRIBUTES];
} descriptor;

static cublasStatus_t create(void *handle)
{
    descriptor *created = calloc(1, sizeof *created);
    memcpy(handle, (const void *)&created, sizeof(void *));
    return created != NULL ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

static cublasStatus_t destroy(void *object)
{
    free(object);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set(void *object, unsigned key, const void *value, size_t size)
{
    if (key >= MAX_ATTRIBUTES || size > sizeof(int64_t)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    memcpy(&((descriptor *)object)->at[key], value, size);
    return CUBLAS_STATUS_SUCCESS;
}

static int64_t get(const void *object, unsigned key)
{
    return ((const descriptor *)object)->at[key];
}

size_t cublasLtGetVersion(void)
{
    return 130100;
}

const char *cublasLtGetStatusName(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED" : "another status";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    return create(handle);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    return destroy(handle);
}

#define DEFINE_SET_AND_DESTROY(kind, key_type)                                                     \
    cublasStatus_t cublasLt##kind##SetAttribute(cublasLt##kind##_t object, key_type key,           \
                                                const void *value, size_t size)                    \
    {                                                                                              \
        return set(object, key, value, size);                                                      \
    }                                                                                              \
    cublasStatus_t cublasLt##kind##Destroy(cublasLt##kind##_t object)                              \
    {                                                                                              \
        return destroy(object);                                                                    \
    }

DEFINE_SET_AND_DESTROY(MatrixLayout, cublasLtMatrixLayoutAttribute_t)
DEFINE_SET_AND_DESTROY(MatmulDesc, cublasLtMatmulDescAttributes_t)
DEFINE_SET_AND_DESTROY(MatmulPreference, cublasLtMatmulPreferenceAttributes_t)

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t leading_dimension)
{
    cublasStatus_t status = create(layout);
    if (status == CUBLAS_STATUS_SUCCESS) {
        *(descriptor *)*layout = (descriptor){{
            [CUBLASLT_MATRIX_LAYOUT_TYPE] = type,
            [CUBLASLT_MATRIX_LAYOUT_ROWS] = (int64_t)rows,
            [CUBLASLT_MATRIX_LAYOUT_COLS] = (int64_t)cols,
            [CUBLASLT_MATRIX_LAYOUT_LD] = leading_dimension,
            [CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = 1,
        }};
    }
    return status;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t compute_type, cudaDataType_t scale_type)
{
    bool in_fp32 = compute_type == CUBLAS_COMPUTE_32F && scale_type == CUDA_R_32F;
    return in_fp32 ? create(operation) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference)
{
    return create(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int *found)
{
    const cublasLtMatrixLayout_t layouts[] = {a, b, c, d};
    bool fp8 = get(a, CUBLASLT_MATRIX_LAYOUT_TYPE) == CUDA_R_8F_E4M3;
    for (int i = 0; i < 4; i++) {
        int64_t leading_dimension = get(layouts[i], CUBLASLT_MATRIX_LAYOUT_LD);
        bool broadcast_c = i == 2 && leading_dimension == 0;
        if (handle == NULL || wanted < 1 ||
            (leading_dimension < get(layouts[i], CUBLASLT_MATRIX_LAYOUT_ROWS) && !broadcast_c)) {
            return CUBLAS_STATUS_INVALID_VALUE;
        }
        if (fp8 && i < 2 && leading_dimension % 16 != 0) {
            return CUBLAS_STATUS_NOT_SUPPORTED;
        }
    }
    if (fp8 && (get(operation, CUBLASLT_MATMUL_DESC_TRANSA) != CUBLAS_OP_T ||
                get(operation, CUBLASLT_MATMUL_DESC_TRANSB) != CUBLAS_OP_N)) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    bool room = get(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) >= WORKSPACE_BYTES;
    results[0] = (cublasLtMatmulHeuristicResult_t){.workspaceSize = room ? WORKSPACE_BYTES : 0};
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

static float load(const void *base, int64_t type, int64_t index)
{
    switch (type) {
    case CUDA_R_16F:
        return f16_to_float(((const uint16_t *)base)[index]);
    case CUDA_R_16BF:
        return bf16_to_float(((const uint16_t *)base)[index]);
    case CUDA_R_8F_E4M3:
        return e4m3fn_to_float(((const uint8_t *)base)[index]);
    default:
        return ((const float *)base)[index];
    }
}

static void store(void *base, int64_t type, int64_t index, float value)
{
    if (type == CUDA_R_32F) {
        ((float *)base)[index] = value;
    } else {
        ((uint16_t *)base)[index] = type == CUDA_R_16F ? float_to_f16(value) : float_to_bf16(value);
    }
}

static int64_t index_of(const void *layout, int64_t entry, int64_t row, int64_t col)
{
    return (entry * get(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)) + row +
           (col * get(layout, CUBLASLT_MATRIX_LAYOUT_LD));
}

/* A or B, seen as `outer` lines of `depth` elements. */
typedef struct operand {
    const void *data;
    const void *layout;
    bool depth_is_rows;
    const float *scale;
    int64_t scale_mode;
} operand;

static int64_t extent_of(const operand *x, bool depth)
{
    return get(x->layout, depth == x->depth_is_rows ? CUBLASLT_MATRIX_LAYOUT_ROWS
                                                    : CUBLASLT_MATRIX_LAYOUT_COLS);
}

static double scaled_element(const operand *x, int64_t entry, int64_t line, int64_t k)
{
    int64_t scale_index = 0;
    if (x->scale_mode == SCALE_OUTER_VECTOR) {
        scale_index = line;
    } else if (x->scale_mode == SCALE_VECTOR_128) {
        scale_index = line + (k / 128 * extent_of(x, false));
    } else if (x->scale_mode == SCALE_BLOCK_128X128) {
        scale_index = (k / 128) + (line / 128 * ((extent_of(x, true) + 511) / 512 * 4));
    }
    int64_t index = x->depth_is_rows ? index_of(x->layout, entry, k, line)
                                     : index_of(x->layout, entry, line, k);
    return (double)load(x->data, get(x->layout, CUBLASLT_MATRIX_LAYOUT_TYPE), index) *
           (x->scale != NULL ? x->scale[scale_index] : 1.0);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    (void)stream;
    const operand left = {a, a_layout, get(operation, CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T,
                          (const float *)get(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER),
                          get(operation, DESC_A_SCALE_MODE)};
    const operand right = {b, b_layout, get(operation, CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_N,
                           (const float *)get(operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
                           get(operation, DESC_B_SCALE_MODE)};
    const int64_t type = get(d_layout, CUBLASLT_MATRIX_LAYOUT_TYPE);
    const int64_t rows = get(d_layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
    const int64_t cols = get(d_layout, CUBLASLT_MATRIX_LAYOUT_COLS);
    const int64_t depth = extent_of(&left, true);
    if (handle == NULL || algorithm == NULL || c == NULL || (uintptr_t)workspace % 256 != 0 ||
        ((uintptr_t)left.scale | (uintptr_t)right.scale) % 16 != 0 ||
        (get(c_layout, CUBLASLT_MATRIX_LAYOUT_LD) == 0 && (uintptr_t)c % 16 != 0) ||
        extent_of(&left, false) != rows || extent_of(&right, false) != cols ||
        extent_of(&right, true) != depth) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (workspace_bytes > 0) {
        memset(workspace, 0xFF, workspace_bytes);
    }
    for (int64_t i = 0; i < get(d_layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) * rows * cols; i++) {
        int64_t entry = i / (rows * cols);
        int64_t col = i / rows % cols;
        int64_t row = i % rows;
        double sum = 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += scaled_element(&left, entry, row, k) * scaled_element(&right, entry, col, k);
        }
        sum *= *(const float *)alpha;
        if (*(const float *)beta != 0) {
            sum +=
                (double)*(const float *)beta * load(c, type, index_of(c_layout, entry, row, col));
        }
        store(d, type, index_of(d_layout, entry, row, col), (float)sum);
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
