#include "cublaslt/lt_matmul.h"

#include "common/integer_math.h"

enum {
    LIBRARY_WORKSPACE_BYTES = 32 << 20, /* what NVIDIA recommends from Hopper on */
    WORKSPACE_ALIGNMENT = 256,
    VECTOR_ALIGNMENT = 16,
    /* Attributes that headers before CUDA 12.8 lack. */
    DESC_A_SCALE_MODE = 31,
    DESC_B_SCALE_MODE = 32,
};

typedef struct attribute {
    bool wanted;
    int key;
    const void *value;
    size_t size;
} attribute;

#define ATTRIBUTE(wanted, key, variable) {wanted, key, (const void *)&(variable), sizeof(variable)}

/* Sets the wanted attributes of a cuBLASLt object while `result` stays a success. */
#define SET_ATTRIBUTES(result, set, object, attributes)                                            \
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {                                            \
        if ((result) == CUBLAS_STATUS_SUCCESS && (attributes)[i].wanted) {                         \
            (result) =                                                                             \
                (set)(object, (attributes)[i].key, (attributes)[i].value, (attributes)[i].size);   \
        }                                                                                          \
    }

static uintptr_t align_for_workspace(uintptr_t value)
{
    return (uintptr_t)round_up((int64_t)value, WORKSPACE_ALIGNMENT);
}

static cublasStatus_t create_layout(const lt_matrix *matrix, int32_t batch,
                                    cublasLtMatrixLayout_t *layout)
{
    const attribute attributes[] = {
        ATTRIBUTE(batch > 1, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch),
        ATTRIBUTE(batch > 1, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix->stride_batch),
    };
    cublasStatus_t result =
        lt.MatrixLayoutCreate(layout, matrix->type, (uint64_t)matrix->rows, (uint64_t)matrix->cols,
                              matrix->leading_dimension);
    SET_ATTRIBUTES(result, lt.MatrixLayoutSetAttribute, *layout, attributes)
    return result;
}

/* The descriptor holds pointers, so each call has its own. Fast fp8 accumulation stays off: it
 * never promotes to fp32, and block scales do not allow it. */
static cublasStatus_t create_operation(const lt_problem *problem,
                                       const void *const vectors[LT_VECTOR_COUNT],
                                       cublasLtMatmulDesc_t *operation)
{
    bool modes = problem->a_scale_mode != LT_SCALE_TENSOR;
    const attribute attributes[] = {
        ATTRIBUTE(true, CUBLASLT_MATMUL_DESC_TRANSA, problem->b_operation),
        ATTRIBUTE(true, CUBLASLT_MATMUL_DESC_TRANSB, problem->a_operation),
        ATTRIBUTE(vectors[LT_B_SCALE] != NULL, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                  vectors[LT_B_SCALE]),
        ATTRIBUTE(vectors[LT_A_SCALE] != NULL, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                  vectors[LT_A_SCALE]),
        ATTRIBUTE(modes, DESC_A_SCALE_MODE, problem->b_scale_mode),
        ATTRIBUTE(modes, DESC_B_SCALE_MODE, problem->a_scale_mode),
    };
    cublasStatus_t result = lt.MatmulDescCreate(operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    SET_ATTRIBUTES(result, lt.MatmulDescSetAttribute, *operation, attributes)
    return result;
}

static cublasStatus_t create_preference(uint64_t workspace_bytes, uint32_t pointer_alignment,
                                        cublasLtMatmulPreference_t *preference)
{
    /* The other ways to split K round partial sums to D's dtype. */
    const uint32_t reduction = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    const uint32_t alignment = (uint32_t)min(pointer_alignment, 256);
    const attribute attributes[] = {
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes),
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reduction),
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment),
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment),
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment),
        ATTRIBUTE(true, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment),
    };
    cublasStatus_t result = lt.MatmulPreferenceCreate(preference);
    SET_ATTRIBUTES(result, lt.MatmulPreferenceSetAttribute, *preference, attributes)
    return result;
}

static cublasStatus_t ask_heuristic(lt_matmul *matmul, uint64_t workspace_bytes, uint32_t alignment)
{
    /* The heuristic looks at whether these pointers are set and how they are aligned. */
    const void *stand_ins[LT_VECTOR_COUNT];
    for (int i = 0; i < LT_VECTOR_COUNT; i++) {
        stand_ins[i] = matmul->problem.vector_bytes[i] != 0 ? (void *)VECTOR_ALIGNMENT : NULL;
    }
    cublasLtMatmulDesc_t operation = NULL;
    cublasLtMatmulPreference_t preference = NULL;
    int found = 0;
    cublasStatus_t result = create_operation(&matmul->problem, stand_ins, &operation);
    if (result == CUBLAS_STATUS_SUCCESS) {
        result = create_preference(workspace_bytes, alignment, &preference);
    }
    if (result == CUBLAS_STATUS_SUCCESS) {
        result =
            lt.MatmulAlgoGetHeuristic(matmul->handle, operation, matmul->b, matmul->a, matmul->c,
                                      matmul->d, preference, 1, &matmul->choice, &found);
    }
    if (preference != NULL) {
        lt.MatmulPreferenceDestroy(preference);
    }
    if (operation != NULL) {
        lt.MatmulDescDestroy(operation);
    }
    return result == CUBLAS_STATUS_SUCCESS && found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : result;
}

/* The workspace is slack for its own alignment, room to realign the vectors, then the library's. */
static gemmrt_status choose_algorithm(lt_matmul *matmul, const gemmrt_plan_options *options)
{
    uint64_t limit = options->workspace_limit;
    uint64_t room = limit > WORKSPACE_ALIGNMENT ? limit - WORKSPACE_ALIGNMENT : 0;
    uint64_t copies = 0;
    for (int i = 0; i < LT_VECTOR_COUNT; i++) {
        copies += align_for_workspace(matmul->problem.vector_bytes[i]);
    }
    matmul->can_realign = copies <= room;
    copies = matmul->can_realign ? copies : 0;
    room = room - copies < LIBRARY_WORKSPACE_BYTES ? room - copies : LIBRARY_WORKSPACE_BYTES;

    gemmrt_status status = lt_check(ask_heuristic(matmul, room, options->alignment),
                                    "asking cuBLASLt for an algorithm for this problem");
    uint64_t used = copies + matmul->choice.workspaceSize;
    matmul->workspace_bytes = used == 0 ? 0 : used + WORKSPACE_ALIGNMENT;
    return status;
}

gemmrt_status lt_matmul_init(cublasLtHandle_t handle, const gemmrt_request *request,
                             lt_matmul *matmul)
{
    *matmul = (lt_matmul){.handle = handle};
    const lt_problem *problem = &matmul->problem;
    const lt_matrix *matrices[] = {&problem->a, &problem->b, &problem->c, &problem->d};
    cublasLtMatrixLayout_t *layouts[] = {&matmul->a, &matmul->b, &matmul->c, &matmul->d};
    gemmrt_status status = lt_problem_init(request, &matmul->problem);
    for (int i = 0; i < 4 && status == GEMMRT_OK; i++) {
        status = lt_check(create_layout(matrices[i], problem->batch, layouts[i]),
                          "describing a matrix to cuBLASLt");
    }
    return status == GEMMRT_OK ? choose_algorithm(matmul, request->options) : status;
}

void lt_matmul_release(lt_matmul *matmul)
{
    const cublasLtMatrixLayout_t layouts[] = {matmul->a, matmul->b, matmul->c, matmul->d};
    for (int i = 0; i < 4; i++) {
        if (layouts[i] != NULL) {
            lt.MatrixLayoutDestroy(layouts[i]);
        }
    }
}

/* cuBLASLt wants more alignment of scales and bias than gemmrt asks for, so those without it are
 * copied to `*workspace`, which moves past them. */
static gemmrt_status realign(const lt_matmul *matmul, const void *vectors[LT_VECTOR_COUNT],
                             CUdeviceptr *workspace, CUstream stream)
{
    static const char *const names[LT_VECTOR_COUNT] = {"A's scales", "B's scales", "the bias"};
    for (int i = 0; i < LT_VECTOR_COUNT; i++) {
        if ((uintptr_t)vectors[i] % VECTOR_ALIGNMENT == 0) {
            continue;
        }
        if (!matmul->can_realign) {
            return kit_host->fail(GEMMRT_UNSUPPORTED,
                                  "cuBLASLt needs %s on a 16-byte boundary, or else a workspace",
                                  names[i]);
        }
        size_t bytes = matmul->problem.vector_bytes[i];
        CUresult result = cuda.MemcpyDtoDAsync(*workspace, (CUdeviceptr)vectors[i], bytes, stream);
        if (result != CUDA_SUCCESS) {
            return cuda_check(result, "aligning an operand for cuBLASLt");
        }
        vectors[i] = (const void *)*workspace;
        *workspace += align_for_workspace(bytes);
    }
    return GEMMRT_OK;
}

gemmrt_status lt_matmul_run(const lt_matmul *matmul, const gemmrt_gemm_args *args)
{
    const void *vectors[LT_VECTOR_COUNT] = {args->a_scale, args->b_scale, args->bias};
    CUdeviceptr workspace = align_for_workspace((uintptr_t)args->workspace);
    gemmrt_status status = realign(matmul, vectors, &workspace, args->stream);
    if (status != GEMMRT_OK) {
        return status;
    }
    /* D stands in for a C that is not read, and an update in place needs one layout for both. */
    const void *c = args->c != NULL ? args->c : args->d;
    float beta = args->c != NULL ? args->beta : 0.0F;
    if (vectors[LT_BIAS] != NULL) {
        c = vectors[LT_BIAS];
        beta = 1.0F;
    }
    size_t workspace_bytes = matmul->choice.workspaceSize;
    cublasLtMatmulDesc_t operation = NULL;
    cublasStatus_t result = create_operation(&matmul->problem, vectors, &operation);
    if (result == CUBLAS_STATUS_SUCCESS) {
        result = lt.Matmul(
            matmul->handle, operation, &args->alpha, args->b, matmul->b, args->a, matmul->a, &beta,
            c, c == args->d ? matmul->d : matmul->c, args->d, matmul->d, &matmul->choice.algo,
            workspace_bytes != 0 ? (void *)workspace : NULL, workspace_bytes, args->stream);
    }
    if (operation != NULL) {
        lt.MatmulDescDestroy(operation);
    }
    return lt_check(result, "running cublasLtMatmul");
}
