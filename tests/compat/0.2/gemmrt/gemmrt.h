/* gemmrt: matrix products on whichever GPU the node has.
 *
 * Runtime -> device -> immutable plan -> execute. Descriptors hold shapes and layouts; the
 * arguments of a call hold pointers.
 *
 * Rules for the whole header:
 * - Every function may be called from any thread, and leaves the thread's current GPU context as
 *   it was. Only destroying an object must not overlap other uses of it.
 * - A pointer passed in is borrowed for the call, unless the function says otherwise.
 * - Extents and strides count elements. Extents are below 2^31, strides are not negative, and the
 *   stride of an axis of extent 1 is ignored.
 * - A struct that begins with `size` may grow at its end: set `size` to its sizeof and zero what
 *   you do not use. A non-zero field or flag that the library does not know is refused. Structs
 *   without `size` never change.
 */
#ifndef GEMMRT_GEMMRT_H
#define GEMMRT_GEMMRT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMRT_VERSION_MAJOR 0
#define GEMMRT_VERSION_MINOR 2
#define GEMMRT_VERSION_PATCH 0

#define GEMMRT_API __attribute__((visibility("default")))

/* The version of the loaded library, as "major.minor.patch". */
GEMMRT_API const char *gemmrt_version(void);

/* ---- Errors ------------------------------------------------------------------------------- */

typedef enum gemmrt_status {
    GEMMRT_OK = 0,
    GEMMRT_INVALID = 1,     /* the call is wrong on any device */
    GEMMRT_UNSUPPORTED = 2, /* valid, but not on this device or under these options */
    GEMMRT_UNAVAILABLE = 3, /* no such plugin, driver, device or file */
    GEMMRT_OUT_OF_MEMORY = 4,
    GEMMRT_DEVICE_FAULT = 5,
} gemmrt_status;

GEMMRT_API const char *gemmrt_status_name(gemmrt_status status);

/* Why this thread's latest failing call failed. Valid until the thread's next gemmrt call. */
GEMMRT_API const char *gemmrt_last_error(void);

/* ---- Layouts ------------------------------------------------------------------------------ */

typedef enum gemmrt_dtype {
    GEMMRT_DTYPE_NONE = 0, /* the operand is absent */
    GEMMRT_F32 = 1,
    GEMMRT_F16 = 2,
    GEMMRT_BF16 = 3,
    GEMMRT_F8_E4M3FN = 4,   /* OCP, native on Hopper: maximum 448, NaN is 0x7F or 0xFF */
    GEMMRT_F8_E4M3FNUZ = 5, /* native on CDNA3: maximum 240, NaN is 0x80, no negative zero */
    GEMMRT_E8M0 = 6,        /* scales only: byte b is 2^(b - 127), and 255 is NaN */
    /* The two 4-bit formats, for the weights of linear and moe. A byte's low half is the even
     * column. stride_col is 1, the other strides are even, and K is a multiple of 32. */
    GEMMRT_F4_E2M1 = 7, /* MXFP4's values; with e8m0 scales for 1x32 blocks */
    /* Value + 8, the bytes of compressed-tensors' int32 words; with scales for blocks of one row
     * and a multiple of 32 columns, or all of them. */
    GEMMRT_INT4 = 8,
    GEMMRT_I32 = 9, /* expert ids */
    GEMMRT_I64 = 10,
} gemmrt_dtype;

/* Bits, and whole bytes, per element; 0 for GEMMRT_DTYPE_NONE and unknown values. */
GEMMRT_API size_t gemmrt_dtype_bits(gemmrt_dtype dtype);
GEMMRT_API size_t gemmrt_dtype_size(gemmrt_dtype dtype);

/* "f32", "f16", "bf16", "e4m3fn", "e4m3fnuz", "e8m0", "e2m1", "int4", "i32", "i64", "none" or
 * "unknown". */
GEMMRT_API const char *gemmrt_dtype_name(gemmrt_dtype dtype);

typedef enum gemmrt_packing {
    /* Element (r, c) is at r * stride_row + c * stride_col. */
    GEMMRT_STRIDED = 0,
    /* fp8 weights in 16x16 tiles, the bytes of AITER's shuffle_weight: element (r, c) is at
     * (r / 16) * 16 * stride_row + (c / 16) * 256 + (r % 16) * 16 + c % 16. stride_row is a
     * multiple of 16 that covers the columns, stride_col is 1, and the buffer holds whole tiles.
     * What the padding holds does not matter. */
    GEMMRT_SHUFFLED = 1,
} gemmrt_packing;

/* Where a matrix's elements lie. A transpose is a swap of the two strides. */
typedef struct gemmrt_matrix {
    gemmrt_dtype dtype;
    gemmrt_packing packing;
    int64_t stride_row;
    int64_t stride_col;
    int64_t stride_batch; /* 0 broadcasts an input over the batch */
} gemmrt_matrix;

/* Element (i, k) of an operand is multiplied by
 * scale[(i / block_mn) * stride_mn + (k / block_k) * stride_k]. A block of 0 is the whole axis,
 * and block counts round up. */
typedef struct gemmrt_scale {
    gemmrt_dtype dtype; /* f32, f16, bf16 or e8m0; none for an unscaled operand */
    uint32_t reserved;
    int64_t block_mn;
    int64_t block_k;
    int64_t stride_mn;
    int64_t stride_k;
    int64_t stride_batch;
} gemmrt_scale;

static inline gemmrt_matrix gemmrt_row_major(gemmrt_dtype dtype, int64_t stride_row)
{
    gemmrt_matrix matrix = {dtype, GEMMRT_STRIDED, stride_row, 1, 0};
    return matrix;
}

static inline gemmrt_matrix gemmrt_col_major(gemmrt_dtype dtype, int64_t stride_col)
{
    gemmrt_matrix matrix = {dtype, GEMMRT_STRIDED, 1, stride_col, 0};
    return matrix;
}

static inline gemmrt_matrix gemmrt_shuffled(gemmrt_dtype dtype, int64_t cols)
{
    gemmrt_matrix matrix = {dtype, GEMMRT_SHUFFLED, (cols + 15) / 16 * 16, 1, 0};
    return matrix;
}

static inline gemmrt_scale gemmrt_scale_per_tensor(void)
{
    gemmrt_scale scale = {GEMMRT_F32, 0, 0, 0, 0, 0, 0};
    return scale;
}

static inline gemmrt_scale gemmrt_scale_per_row(void)
{
    gemmrt_scale scale = {GEMMRT_F32, 0, 1, 0, 1, 0, 0};
    return scale;
}

/* Dense f32 scales [row blocks, K blocks] of an operand with k columns. */
static inline gemmrt_scale gemmrt_scale_blocks(int64_t block_mn, int64_t block_k, int64_t k)
{
    int64_t k_blocks = block_k > 0 ? (k + block_k - 1) / block_k : 1;
    gemmrt_scale scale = {GEMMRT_F32, 0, block_mn, block_k, k_blocks, 1, 0};
    return scale;
}

/* f32 scales [K blocks, row blocks], whose rows are stride_k apart. */
static inline gemmrt_scale gemmrt_scale_blocks_transposed(int64_t block_mn, int64_t block_k,
                                                          int64_t stride_k)
{
    gemmrt_scale scale = {GEMMRT_F32, 0, block_mn, block_k, 1, stride_k, 0};
    return scale;
}

/* The bytes from an operand's first element to the end of its last: what to allocate for it.
 * 0 for an absent or empty operand; -1 for an invalid layout or one that overflows. */
GEMMRT_API int64_t gemmrt_matrix_bytes(const gemmrt_matrix *matrix, int64_t rows, int64_t cols,
                                       int64_t batch);
GEMMRT_API int64_t gemmrt_scale_bytes(const gemmrt_scale *scale, int64_t rows, int64_t cols,
                                      int64_t batch);

/* ---- Runtime and plugins ------------------------------------------------------------------ */

typedef struct gemmrt_runtime gemmrt_runtime;

typedef struct gemmrt_runtime_options {
    uint32_t size;
    uint32_t flags; /* none yet */
    /* Absolute paths of plugin files and folders, with colons between them. NULL means
     * GEMMRT_PLUGIN_PATH, or else the folder beside the library. */
    const char *plugin_path;
} gemmrt_runtime_options;

/* Loads the plugins, and the tuning file that GEMMRT_TUNING names. It starts no driver, so the
 * process may still fork. A plugin that fails to load is no error: see gemmrt_describe_plugin.
 * A tuning file that is missing or damaged is one. `options` may be NULL. */
GEMMRT_API gemmrt_status gemmrt_runtime_create(const gemmrt_runtime_options *options,
                                               gemmrt_runtime **runtime);

/* Closes the runtime's devices. Destroy their plans, timers, streams and memory first. Like every
 * destroying function, it accepts NULL. */
GEMMRT_API void gemmrt_runtime_destroy(gemmrt_runtime *runtime);

typedef enum gemmrt_plugin_state {
    GEMMRT_PLUGIN_READY = 0,
    GEMMRT_PLUGIN_NO_DEVICE = 1,
    GEMMRT_PLUGIN_REJECTED = 2, /* a file or a search-path entry that could not be used */
} gemmrt_plugin_state;

/* The strings live as long as the runtime, and none is NULL. */
typedef struct gemmrt_plugin_info {
    uint32_t size;
    gemmrt_plugin_state state;
    const char *name; /* the file's name, if the plugin never gave its own */
    const char *path;
    const char *reason; /* why it has no device; empty when ready */
    uint32_t abi_major;
    uint32_t abi_minor;
    int32_t device_count; /* its devices are name:0 to name:device_count-1 */
    uint32_t reserved;
} gemmrt_plugin_info;

/* Plugins are in order of preference, and the rejected ones come last. */
GEMMRT_API int32_t gemmrt_plugin_count(const gemmrt_runtime *runtime);

/* Starts the plugin's driver, to count its devices. */
GEMMRT_API gemmrt_status gemmrt_describe_plugin(gemmrt_runtime *runtime, int32_t index,
                                                gemmrt_plugin_info *info);

/* ---- Devices ------------------------------------------------------------------------------ */

typedef struct gemmrt_device gemmrt_device;

/* Which pointers and streams a device takes. The values are DLPack's device types. */
typedef enum gemmrt_platform {
    GEMMRT_PLATFORM_HOST = 1,
    GEMMRT_PLATFORM_CUDA = 2,
    GEMMRT_PLATFORM_ROCM = 10,
} gemmrt_platform;

/* Test equipment: never the default device, and its times say nothing about hardware. */
#define GEMMRT_DEVICE_SIMULATED 0x1U

typedef struct gemmrt_device_info {
    uint32_t size;
    uint32_t flags;
    char id[64]; /* "plugin:index" */
    char name[128];
    char architecture[32];
    gemmrt_platform platform;
    int32_t ordinal; /* the platform's own number for the device */
    int32_t compute_units;
    gemmrt_dtype native_fp8;
    gemmrt_packing preferred_packing; /* of fp8 weights */
    uint32_t shared_memory_bytes;     /* per workgroup */
    uint64_t memory_bytes;
    /* Dense peak rates; 0 where unknown. */
    double peak_f16_tflops;
    double peak_fp8_tflops;
    double peak_gb_per_second;
    uint64_t last_cache_bytes; /* of the cache nearest to memory; 0 where unknown */
} gemmrt_device_info;

/* In the next two, `id` is "plugin:index", or "plugin" for index 0. NULL means GEMMRT_DEVICE, or
 * else the best device present. Both start the drivers that they have to ask. */

/* Reads a device's facts without opening it. */
GEMMRT_API gemmrt_status gemmrt_describe_device(gemmrt_runtime *runtime, const char *id,
                                                gemmrt_device_info *info);

/* Opens the device on first use, which loads its kernels and so must not happen under graph
 * capture. The runtime owns the device; asking again gives the same one. */
GEMMRT_API gemmrt_status gemmrt_get_device(gemmrt_runtime *runtime, const char *id,
                                           gemmrt_device **device);

/* The library's own copy, valid as long as the runtime. */
GEMMRT_API const gemmrt_device_info *gemmrt_device_facts(const gemmrt_device *device);

typedef enum gemmrt_operation {
    GEMMRT_OP_GEMM = 1,
    GEMMRT_OP_QUANTIZE = 2,
    GEMMRT_OP_LINEAR = 3,
    GEMMRT_OP_MOE = 4,
} gemmrt_operation;

/* What a problem asks of a device beyond the plain case: unscaled row-major operands on 16-byte
 * boundaries, N and K positive multiples of 16, and an output of f32 or of the input's dtype (or
 * f16 or bf16 for fp8). Weights count as B. The scales that 4-bit weights must have are plain. */
typedef uint64_t gemmrt_features;
#define GEMMRT_FEATURE_SCALE_TENSOR 0x1U  /* one scale for an operand */
#define GEMMRT_FEATURE_SCALE_ROW 0x2U     /* one scale for each row */
#define GEMMRT_FEATURE_SCALE_1X128 0x4U   /* A, or the quantised output, in 1x128 blocks */
#define GEMMRT_FEATURE_SCALE_128X128 0x8U /* B, or the quantised output, in 128x128 blocks */
#define GEMMRT_FEATURE_SCALE_B_1X128 0x10U
#define GEMMRT_FEATURE_SCALE_ANY_BLOCK 0x20U /* any other block */
#define GEMMRT_FEATURE_SCALE_16BIT 0x40U     /* f16 or bf16 scales */
#define GEMMRT_FEATURE_COL_MAJOR 0x80U       /* a column-major input */
#define GEMMRT_FEATURE_RAGGED 0x100U         /* any other N or K, K = 0 included */
#define GEMMRT_FEATURE_ANY_STRIDE 0x200U     /* any other stride or pointer alignment */
#define GEMMRT_FEATURE_SHUFFLED 0x400U
#define GEMMRT_FEATURE_BATCH 0x800U
#define GEMMRT_FEATURE_GROUPED 0x1000U
#define GEMMRT_FEATURE_ADD_C 0x2000U
#define GEMMRT_FEATURE_BIAS 0x4000U
/* Any other output dtype, C or bias of another dtype than D, or only one operand scaled. */
#define GEMMRT_FEATURE_MIXED_DTYPES 0x8000U
#define GEMMRT_FEATURE_BATCH_INVARIANT 0x10000U
#define GEMMRT_FEATURE_UNIT_BUDGET 0x20000U
#define GEMMRT_FEATURE_SILU_MUL 0x40000U
#define GEMMRT_FEATURE_POW2_SCALE 0x80000U
#define GEMMRT_FEATURE_GIVEN_SCALE 0x100000U
#define GEMMRT_FEATURE_SCALE_E8M0 0x200000U
#define GEMMRT_FEATURE_WIDENED 0x400000U /* fp8 weights under 16-bit activations */
#define GEMMRT_FEATURE_GROUP_OF_ROW 0x800000U

/* A short name for one feature bit, such as "scale-1x128"; NULL for any other value. */
GEMMRT_API const char *gemmrt_feature_name(gemmrt_features feature);

/* What the device promises for an operation on `dtype` (of A and B, the weights or the quantised
 * output): it runs every problem within `supported`, and has tuned kernels for those within `fast`.
 * It may accept more. GEMMRT_UNSUPPORTED if it does not take that dtype at all. */
GEMMRT_API gemmrt_status gemmrt_device_features(const gemmrt_device *device,
                                                gemmrt_operation operation, gemmrt_dtype dtype,
                                                gemmrt_features *supported, gemmrt_features *fast);

/* ---- Memory, streams and timing ----------------------------------------------------------- */

/* A CUstream or a hipStream_t, from gemmrt or from anywhere else. NULL is the default stream. */
typedef void *gemmrt_stream;

/* Device memory, aligned to 256 bytes. Zero bytes gives NULL. */
GEMMRT_API gemmrt_status gemmrt_alloc(gemmrt_device *device, size_t bytes, void **memory);
GEMMRT_API void gemmrt_free(gemmrt_device *device, void *memory);

typedef enum gemmrt_copy_kind {
    GEMMRT_HOST_TO_DEVICE = 1,
    GEMMRT_DEVICE_TO_HOST = 2,
    GEMMRT_DEVICE_TO_DEVICE = 3,
} gemmrt_copy_kind;

/* Copies in stream order. A copy to or from the host has finished when the call returns. */
GEMMRT_API gemmrt_status gemmrt_copy(gemmrt_device *device, void *to, const void *from,
                                     size_t bytes, gemmrt_copy_kind kind, gemmrt_stream stream);

/* Sets bytes of device memory, in stream order. */
GEMMRT_API gemmrt_status gemmrt_fill(gemmrt_device *device, void *memory, uint8_t value,
                                     size_t bytes, gemmrt_stream stream);

/* A stream that is not ordered with the default one. */
GEMMRT_API gemmrt_status gemmrt_stream_create(gemmrt_device *device, gemmrt_stream *stream);
GEMMRT_API void gemmrt_stream_destroy(gemmrt_device *device, gemmrt_stream stream);

/* Waits for the stream's work, and reports a fault in it. */
GEMMRT_API gemmrt_status gemmrt_stream_wait(gemmrt_device *device, gemmrt_stream stream);

typedef struct gemmrt_timer gemmrt_timer;
typedef gemmrt_status (*gemmrt_enqueue_fn)(void *context, gemmrt_stream stream);

/* Captures what `enqueue` executes on the stream it is given into a graph. A device without graphs
 * calls `enqueue` on each run, so `context` must outlive the timer. */
GEMMRT_API gemmrt_status gemmrt_timer_create(gemmrt_device *device, gemmrt_enqueue_fn enqueue,
                                             void *context, gemmrt_timer **timer);

/* Replays the work on a stream of the timer's own, waits, and gives the time that it took. One
 * thread at a time. */
GEMMRT_API gemmrt_status gemmrt_timer_run(gemmrt_timer *timer, double *microseconds);
GEMMRT_API void gemmrt_timer_destroy(gemmrt_timer *timer);

/* ---- Plans -------------------------------------------------------------------------------- */

typedef struct gemmrt_plan gemmrt_plan;

/* A row of the output has the same bits whatever M is and wherever the row stands. */
#define GEMMRT_PLAN_BATCH_INVARIANT 0x1U
/* Nothing still running on the stream writes B (or a layer's weights) or its scales, so they may
 * be fetched early. */
#define GEMMRT_PLAN_CONSTANT_WEIGHTS 0x2U
#define GEMMRT_PLAN_NO_WORKSPACE 0x4U
#define GEMMRT_PLAN_IGNORE_TUNING 0x8U

/* NULL options, anywhere, are all defaults. */
typedef struct gemmrt_plan_options {
    uint32_t size;
    uint32_t flags;
    uint64_t workspace_limit; /* bytes; 0 sets no limit */
    /* The bytes to which the matrices' pointers will be aligned: a power of two; 0 means 16.
     * Scales, biases, group extents and routing need only their element's alignment. */
    uint32_t alignment;
    int32_t compute_units; /* use no more than these; 0 is all */
    const char *kernel;    /* force the candidate of this name */
} gemmrt_plan_options;

#define GEMMRT_CANDIDATE_GENERAL 0x1U /* takes any layout, slowly */
#define GEMMRT_CANDIDATE_REFUSED 0x2U /* cannot run this problem under these options */
#define GEMMRT_CANDIDATE_TUNED 0x4U   /* of a plan: chosen by a tuning file */
#define GEMMRT_CANDIDATE_FORCED 0x8U  /* of a plan: chosen by the caller */

typedef struct gemmrt_candidate {
    uint32_t size;
    uint32_t flags;
    const char *kernel; /* a stable name: at most 127 printable characters, no spaces */
    const char *note;   /* why it is general or refused, or how it runs; may be empty */
    uint64_t workspace_bytes;
    double estimated_microseconds;
} gemmrt_candidate;

typedef enum gemmrt_search {
    GEMMRT_SEARCH_BEST = 0,    /* what planning compares */
    GEMMRT_SEARCH_KERNELS = 1, /* those, and every kernel that fits the problem at least once */
    GEMMRT_SEARCH_ALL = 2,     /* every configuration worth timing */
} gemmrt_search;

/* The candidate and its strings are valid during the call. */
typedef void (*gemmrt_candidate_fn)(void *context, const gemmrt_candidate *candidate);

/* The kernel that the plan runs, with the workspace that it needs. Valid as long as the plan. */
GEMMRT_API const gemmrt_candidate *gemmrt_plan_choice(const gemmrt_plan *plan);

/* Work that the plan has launched may still be running. */
GEMMRT_API void gemmrt_plan_destroy(gemmrt_plan *plan);

/* ---- GEMM --------------------------------------------------------------------------------- */

/* Grouped: entry g of the batch covers only the rows that the call's group_starts[g] and
 * group_rows[g] give, cut to [0, M); its other rows are never written. Groups packed into one
 * matrix have stride_batch 0 for A, its scales and the output, and must not share rows. Groups
 * with M rows of capacity each have the usual batch strides. */
#define GEMMRT_GROUPED 0x1U
/* Of a grouped GEMM: group_rows has a value for each of the M rows instead, and entry g covers the
 * rows whose value is g. A row with any other value is never written. group_starts is not read. */
#define GEMMRT_GROUP_OF_ROW 0x40U

/* D[m, n] = alpha * sum over k of (A[m, k] * sA) * (B[n, k] * sB) + beta * C[m, n] + bias[n],
 * accumulated in fp32 and rounded once, to nearest even. B is described as N rows of K, like its
 * scales and like a checkpoint's weight; a row-major [K, N] array is gemmrt_col_major(dtype, N). */
typedef struct gemmrt_gemm_desc {
    uint32_t size;
    uint32_t flags; /* GEMMRT_GROUPED, GEMMRT_GROUP_OF_ROW */
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batch;      /* products, or groups; 0 is one unbatched product */
    gemmrt_matrix a;    /* [M, K]: f16, bf16 or fp8 */
    gemmrt_matrix b;    /* [N, K]: A's dtype */
    gemmrt_matrix c;    /* [M, N]: f16, bf16, f32 or none */
    gemmrt_matrix d;    /* [M, N]: f16, bf16 or f32 */
    gemmrt_matrix bias; /* [1, N]: f16, bf16, f32 or none */
    gemmrt_scale a_scale;
    gemmrt_scale b_scale;
    int64_t expected_group_rows; /* guides the choice of kernel only; 0 for a guess from M */
} gemmrt_gemm_desc;

/* All pointers are device pointers. D overlaps nothing else, except that C may be D. */
typedef struct gemmrt_gemm_args {
    uint32_t size;
    uint32_t reserved;
    float alpha;
    float beta; /* 0 never reads C */
    const void *a;
    const void *b;
    const void *c;
    void *d;
    const void *bias;
    const void *a_scale;
    const void *b_scale;
    /* [batch]. NULL starts every group at row 0, and does not sum group_rows: groups that are
     * packed into one matrix would then overwrite each other, with no error. */
    const int32_t *group_starts;
    const int32_t *group_rows; /* [batch]; [M] with GEMMRT_GROUP_OF_ROW */
    void *workspace;           /* 16-byte aligned, any contents, one for each call in flight */
    uint64_t workspace_bytes;
    gemmrt_stream stream;
} gemmrt_gemm_args;

/* A linear layer: dense row-major A[M, K], B[N, K] and D[M, N], and nothing else. */
static inline gemmrt_gemm_desc gemmrt_make_gemm_desc(int64_t m, int64_t n, int64_t k,
                                                     gemmrt_dtype input, gemmrt_dtype output)
{
    gemmrt_gemm_desc desc;
    __builtin_memset(&desc, 0, sizeof desc);
    desc.size = sizeof desc;
    desc.m = m;
    desc.n = n;
    desc.k = k;
    desc.a = gemmrt_row_major(input, k);
    desc.b = gemmrt_row_major(input, k);
    desc.d = gemmrt_row_major(output, n);
    return desc;
}

/* alpha = 1 and beta = 0, on the default stream. */
static inline gemmrt_gemm_args gemmrt_make_gemm_args(const void *a, const void *b, void *d)
{
    gemmrt_gemm_args args;
    __builtin_memset(&args, 0, sizeof args);
    args.size = sizeof args;
    args.alpha = 1.0F;
    args.a = a;
    args.b = b;
    args.d = d;
    return args;
}

/* Planning touches no device memory, so it works under graph capture. */
GEMMRT_API gemmrt_status gemmrt_plan_gemm(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                                          const gemmrt_plan_options *options, gemmrt_plan **plan);

/* Enqueues the product. It never allocates, waits or loads code on a GPU, and one plan may run on
 * several streams at once. M = 0 or N = 0 launches nothing; K = 0 gives the epilogue alone. */
GEMMRT_API gemmrt_status gemmrt_execute_gemm(const gemmrt_plan *plan, const gemmrt_gemm_args *args);

/* Plans through the device's bounded cache, and executes. The pointers' real alignment and the
 * workspace that `args` offers stand in for those two options. */
GEMMRT_API gemmrt_status gemmrt_gemm(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                                     const gemmrt_plan_options *options,
                                     const gemmrt_gemm_args *args);

GEMMRT_API gemmrt_status gemmrt_gemm_candidates(gemmrt_device *device, const gemmrt_gemm_desc *desc,
                                                const gemmrt_plan_options *options,
                                                gemmrt_search search, gemmrt_candidate_fn visit,
                                                void *context);

/* Validates a problem without a device, and says what it asks of one. */
GEMMRT_API gemmrt_status gemmrt_gemm_features(const gemmrt_gemm_desc *desc,
                                              const gemmrt_plan_options *options,
                                              gemmrt_features *features);

/* ---- Quantisation ------------------------------------------------------------------------- */

/* The input has 2 * cols columns, and x[r, c] = silu(in[r, c]) * in[r, cols + c]. */
#define GEMMRT_QUANTIZE_SILU_MUL 0x2U
/* Each scale, as defined below, is rounded up to a power of two before it is used. The scales may
 * then be stored as e8m0. */
#define GEMMRT_QUANTIZE_POW2_SCALE 0x4U
/* The scales are an input, of any dtype that scales have. Not with GEMMRT_QUANTIZE_POW2_SCALE. */
#define GEMMRT_QUANTIZE_GIVEN_SCALE 0x8U

/* For each scale block, in fp32 and with the same bits on every device:
 *   scale = max(largest finite |x| / max, 2^-126), or 1 if that largest is 0
 *   out   = x * (1 / scale), limited to +-max and rounded to nearest even
 * So an infinity becomes +-max and NaN stays NaN, and neither disturbs its block. */
typedef struct gemmrt_quantize_desc {
    uint32_t size;
    uint32_t flags; /* GEMMRT_QUANTIZE_*; GEMMRT_GROUPED, which needs block_mn = 1 */
    int64_t rows;
    int64_t cols;
    int64_t batch;      /* 0 is one unbatched matrix */
    gemmrt_matrix in;   /* f16, bf16 or f32 */
    gemmrt_matrix out;  /* either fp8 encoding, strided */
    gemmrt_scale scale; /* f32 and an output, unless a flag says otherwise */
    float max;          /* from 1 to the encoding's maximum; 0 for that maximum */
    uint32_t reserved;
} gemmrt_quantize_desc;

typedef struct gemmrt_quantize_args {
    uint32_t size;
    uint32_t reserved;
    const void *in;
    void *out;
    void *scale;
    const int32_t *group_starts;
    const int32_t *group_rows;
    void *workspace;
    uint64_t workspace_bytes;
    gemmrt_stream stream;
} gemmrt_quantize_args;

/* Dense row-major activations, with dense scales for 1x128 blocks. */
static inline gemmrt_quantize_desc
gemmrt_make_quantize_desc(int64_t rows, int64_t cols, gemmrt_dtype input, gemmrt_dtype output)
{
    gemmrt_quantize_desc desc;
    __builtin_memset(&desc, 0, sizeof desc);
    desc.size = sizeof desc;
    desc.rows = rows;
    desc.cols = cols;
    desc.in = gemmrt_row_major(input, cols);
    desc.out = gemmrt_row_major(output, cols);
    desc.scale = gemmrt_scale_blocks(1, 128, cols);
    return desc;
}

static inline gemmrt_quantize_args gemmrt_make_quantize_args(const void *in, void *out, void *scale)
{
    gemmrt_quantize_args args;
    __builtin_memset(&args, 0, sizeof args);
    args.size = sizeof args;
    args.in = in;
    args.out = out;
    args.scale = scale;
    return args;
}

/* These five behave as their GEMM counterparts do. */
GEMMRT_API gemmrt_status gemmrt_plan_quantize(gemmrt_device *device,
                                              const gemmrt_quantize_desc *desc,
                                              const gemmrt_plan_options *options,
                                              gemmrt_plan **plan);
GEMMRT_API gemmrt_status gemmrt_execute_quantize(const gemmrt_plan *plan,
                                                 const gemmrt_quantize_args *args);
GEMMRT_API gemmrt_status gemmrt_quantize(gemmrt_device *device, const gemmrt_quantize_desc *desc,
                                         const gemmrt_plan_options *options,
                                         const gemmrt_quantize_args *args);
GEMMRT_API gemmrt_status gemmrt_quantize_candidates(gemmrt_device *device,
                                                    const gemmrt_quantize_desc *desc,
                                                    const gemmrt_plan_options *options,
                                                    gemmrt_search search, gemmrt_candidate_fn visit,
                                                    void *context);
GEMMRT_API gemmrt_status gemmrt_quantize_features(const gemmrt_quantize_desc *desc,
                                                  const gemmrt_plan_options *options,
                                                  gemmrt_features *features);

/* ---- Linear layers ------------------------------------------------------------------------ */

/* Of linear and moe: fp8 weights are widened exactly, and the activations are not quantised. 16-bit
 * and 4-bit weights are always treated so. The controls of quantisation must then be 0. */
#define GEMMRT_WIDEN_WEIGHTS 0x10U

/* y[m, n] = sum over k of x[m, k] * (weight[n, k] * its scale) + bias[n], accumulated in fp32 and
 * rounded once. With fp8 weights, x is first quantised to their encoding as gemmrt_quantize does
 * it, in blocks of 1 x x_block_k; under batch invariance y has the bits of that followed by
 * gemmrt_gemm. The plan may need a workspace for the quantised x. */
typedef struct gemmrt_linear_desc {
    uint32_t size;
    uint32_t flags; /* GEMMRT_WIDEN_WEIGHTS, GEMMRT_QUANTIZE_POW2_SCALE or _GIVEN_SCALE */
    int64_t m;
    int64_t n;
    int64_t k;
    gemmrt_matrix x;           /* [M, K]: f16 or bf16 */
    gemmrt_matrix weight;      /* [N, K]: x's dtype, fp8 (may be shuffled) or 4-bit */
    gemmrt_matrix y;           /* [M, N]: f16, bf16 or f32 */
    gemmrt_matrix bias;        /* [1, N]: f16, bf16, f32 or none */
    gemmrt_scale weight_scale; /* none for 16-bit weights; optional for fp8 */
    /* 0 follows weight_scale.block_k, so per-channel and per-tensor weights get a scale for each
     * row of x, and unscaled ones blocks of 128. K or more is a scale for each row. */
    int64_t x_block_k;
    float max; /* as quantisation's */
    uint32_t reserved;
} gemmrt_linear_desc;

/* y overlaps nothing else. */
typedef struct gemmrt_linear_args {
    uint32_t size;
    uint32_t reserved;
    const void *x;
    const void *weight;
    void *y;
    const void *bias;
    const void *weight_scale;
    const float *x_scale; /* with GEMMRT_QUANTIZE_GIVEN_SCALE: one scale for all of x */
    /* A hint, or NULL: device memory that the next layer reads first. Some may be prefetched. */
    const void *next_weights;
    uint64_t next_weight_bytes;
    void *workspace;
    uint64_t workspace_bytes;
    gemmrt_stream stream;
} gemmrt_linear_args;

/* Dense row-major operands, with y of x's dtype, and no scales or bias. */
static inline gemmrt_linear_desc gemmrt_make_linear_desc(int64_t m, int64_t n, int64_t k,
                                                         gemmrt_dtype x, gemmrt_dtype weight)
{
    gemmrt_linear_desc desc;
    __builtin_memset(&desc, 0, sizeof desc);
    desc.size = sizeof desc;
    desc.m = m;
    desc.n = n;
    desc.k = k;
    desc.x = gemmrt_row_major(x, k);
    desc.weight = gemmrt_row_major(weight, k);
    desc.y = gemmrt_row_major(x, n);
    return desc;
}

static inline gemmrt_linear_args gemmrt_make_linear_args(const void *x, const void *weight, void *y)
{
    gemmrt_linear_args args;
    __builtin_memset(&args, 0, sizeof args);
    args.size = sizeof args;
    args.x = x;
    args.weight = weight;
    args.y = y;
    return args;
}

/* These five behave as their GEMM counterparts do. */
GEMMRT_API gemmrt_status gemmrt_plan_linear(gemmrt_device *device, const gemmrt_linear_desc *desc,
                                            const gemmrt_plan_options *options, gemmrt_plan **plan);
GEMMRT_API gemmrt_status gemmrt_execute_linear(const gemmrt_plan *plan,
                                               const gemmrt_linear_args *args);
GEMMRT_API gemmrt_status gemmrt_linear(gemmrt_device *device, const gemmrt_linear_desc *desc,
                                       const gemmrt_plan_options *options,
                                       const gemmrt_linear_args *args);
GEMMRT_API gemmrt_status gemmrt_linear_candidates(gemmrt_device *device,
                                                  const gemmrt_linear_desc *desc,
                                                  const gemmrt_plan_options *options,
                                                  gemmrt_search search, gemmrt_candidate_fn visit,
                                                  void *context);
GEMMRT_API gemmrt_status gemmrt_linear_features(const gemmrt_linear_desc *desc,
                                                const gemmrt_plan_options *options,
                                                gemmrt_features *features);

/* ---- Mixture-of-experts layers ------------------------------------------------------------ */

/* With gate g and up u; s is the sigmoid, and L is `limit`. A parameter that the form lacks must be
 * 0. The last bits may differ between devices. */
typedef enum gemmrt_activation {
    GEMMRT_SILU = 0, /* g = min(g, L), u = clamp(u, -L, L); g * s(alpha * g) * (u + beta) */
    GEMMRT_SILU_THEN_LIMIT = 1, /* min(g * s(g), L) * clamp(u, -L, L) */
    GEMMRT_GELU = 2,            /* gelu(g) * u, by erf */
    GEMMRT_GELU_TANH = 3,
    GEMMRT_SITU = 4, /* alpha * tanh(g / alpha) * s(g) * beta * tanh(u / beta) */
} gemmrt_activation;

/* w13's even rows are gate and its odd rows up. Without it, the gate half comes first. */
#define GEMMRT_MOE_INTERLEAVED 0x20U

/* A problem past one of these is GEMMRT_INVALID. */
#define GEMMRT_MOE_MAX_EXPERTS 1024
#define GEMMRT_MOE_MAX_TOP_K 16
#define GEMMRT_MOE_MAX_TOKENS 65536

/* y[t] = sum over j of topk_weights[t, j] * (w2[e] * act(w13[e] * x[t] + w13_bias[e]) + w2_bias[e])
 * with e = topk_ids[t, j], or expert_map[that id], summed in fp32 in the order of j. An id outside
 * the map, or an e outside [0, E), adds nothing, even if its weight is NaN. Ids may repeat.
 *
 * With fp8 weights that are not widened, x and the activated values (from fp32) are quantised as
 * gemmrt_quantize does it, in blocks of 1x128, or of 1 x the weights' block_k where that cuts K and
 * is no multiple of 128. Otherwise the activated values are rounded to x's dtype. A device may
 * round each expert's result to y's dtype.
 *
 * Every matrix has stride_col 1, and fp8 weights may be shuffled. stride_batch steps from one
 * expert to the next. Only `tokens` and `mapped_experts` may be 0. */
typedef struct gemmrt_moe_desc {
    uint32_t size;
    uint32_t flags; /* GEMMRT_MOE_INTERLEAVED, GEMMRT_WIDEN_WEIGHTS, GEMMRT_QUANTIZE_POW2_SCALE */
    int64_t tokens;
    int64_t hidden;
    int64_t intermediate;
    int64_t experts; /* E: those whose weights are here */
    int64_t top_k;
    int64_t mapped_experts;     /* the length of args.expert_map; 0 for none */
    gemmrt_matrix x;            /* [T, H]: f16 or bf16; or, with x_scale, the weights' fp8 */
    gemmrt_matrix w13;          /* E of [2I, H]: x's dtype, fp8 or 4-bit */
    gemmrt_matrix w2;           /* E of [H, I]: w13's dtype */
    gemmrt_matrix w13_bias;     /* E of [1, 2I]: f16, bf16, f32 or none */
    gemmrt_matrix w2_bias;      /* E of [1, H] */
    gemmrt_matrix topk_ids;     /* [T, top_k]: i32 or i64 */
    gemmrt_matrix topk_weights; /* [T, top_k]: f32, f16 or bf16 */
    gemmrt_matrix y;            /* [T, H]: f16, bf16 or f32 */
    gemmrt_scale x_scale;       /* of x that is already quantised: block_mn is 1 or 0 */
    /* Blocks of w13's 2I rows as they lie, so block_mn = I gives gate and up a scale each. */
    gemmrt_scale w13_scale;
    gemmrt_scale w2_scale;
    gemmrt_activation activation;
    float alpha; /* 0 means 1 */
    float beta;
    float limit; /* 0 for none */
    float max;   /* as quantisation's */
    uint32_t reserved;
} gemmrt_moe_desc;

/* y overlaps nothing else. The ids and the map are read on the device, so a graph follows them. */
typedef struct gemmrt_moe_args {
    uint32_t size;
    uint32_t reserved;
    const void *x;
    const void *w13;
    const void *w2;
    const void *w13_bias;
    const void *w2_bias;
    const void *topk_ids;
    const void *topk_weights;
    void *y;
    const void *x_scale;
    const void *w13_scale;
    const void *w2_scale;
    const int32_t *expert_map;
    void *workspace;
    uint64_t workspace_bytes;
    gemmrt_stream stream;
} gemmrt_moe_args;

/* Dense operands with i32 ids, f32 routing weights, y of x's dtype and SiLU; no scales or biases.
 */
static inline gemmrt_moe_desc gemmrt_make_moe_desc(int64_t tokens, int64_t hidden,
                                                   int64_t intermediate, int64_t experts,
                                                   int64_t top_k, gemmrt_dtype x,
                                                   gemmrt_dtype weights)
{
    gemmrt_moe_desc desc;
    __builtin_memset(&desc, 0, sizeof desc);
    desc.size = sizeof desc;
    desc.tokens = tokens;
    desc.hidden = hidden;
    desc.intermediate = intermediate;
    desc.experts = experts;
    desc.top_k = top_k;
    desc.x = gemmrt_row_major(x, hidden);
    desc.w13 = gemmrt_row_major(weights, hidden);
    desc.w13.stride_batch = 2 * intermediate * hidden;
    desc.w2 = gemmrt_row_major(weights, intermediate);
    desc.w2.stride_batch = hidden * intermediate;
    desc.topk_ids = gemmrt_row_major(GEMMRT_I32, top_k);
    desc.topk_weights = gemmrt_row_major(GEMMRT_F32, top_k);
    desc.y = desc.x;
    return desc;
}

static inline gemmrt_moe_args gemmrt_make_moe_args(const void *x, const void *w13, const void *w2,
                                                   const void *topk_ids, const void *topk_weights,
                                                   void *y)
{
    gemmrt_moe_args args;
    __builtin_memset(&args, 0, sizeof args);
    args.size = sizeof args;
    args.x = x;
    args.w13 = w13;
    args.w2 = w2;
    args.topk_ids = topk_ids;
    args.topk_weights = topk_weights;
    args.y = y;
    return args;
}

/* These five behave as their GEMM counterparts do. */
GEMMRT_API gemmrt_status gemmrt_plan_moe(gemmrt_device *device, const gemmrt_moe_desc *desc,
                                         const gemmrt_plan_options *options, gemmrt_plan **plan);
GEMMRT_API gemmrt_status gemmrt_execute_moe(const gemmrt_plan *plan, const gemmrt_moe_args *args);
GEMMRT_API gemmrt_status gemmrt_moe(gemmrt_device *device, const gemmrt_moe_desc *desc,
                                    const gemmrt_plan_options *options,
                                    const gemmrt_moe_args *args);
GEMMRT_API gemmrt_status gemmrt_moe_candidates(gemmrt_device *device, const gemmrt_moe_desc *desc,
                                               const gemmrt_plan_options *options,
                                               gemmrt_search search, gemmrt_candidate_fn visit,
                                               void *context);
GEMMRT_API gemmrt_status gemmrt_moe_features(const gemmrt_moe_desc *desc,
                                             const gemmrt_plan_options *options,
                                             gemmrt_features *features);

/* ---- Weight preparation ------------------------------------------------------------------- */

/* Rewrites scaled fp8 values in another encoding, packing or scale layout, or 4-bit values with
 * other strides. Both scale layouts have the same blocks. out_scale is f32, or of in_scale's dtype
 * if the values keep theirs. fp8 may do without both if the encoding stays. */
typedef struct gemmrt_convert_desc {
    uint32_t size;
    uint32_t flags; /* none yet */
    int64_t rows;
    int64_t cols;
    int64_t batch; /* 0 is one unbatched matrix */
    gemmrt_matrix in;
    gemmrt_matrix out;
    gemmrt_scale in_scale;
    gemmrt_scale out_scale;
} gemmrt_convert_desc;

/* Describes the step from a checkpoint's weights, dense e4m3fn [batch, rows, cols] with dense
 * scales for 128x128 blocks, to the device's native encoding and preferred packing. `out` and
 * `out_scale` then serve as a GEMM's `b` and `b_scale`. The caller sets desc->size. */
GEMMRT_API gemmrt_status gemmrt_describe_weights(const gemmrt_device *device, int64_t rows,
                                                 int64_t cols, int64_t batch,
                                                 gemmrt_dtype scale_dtype,
                                                 gemmrt_convert_desc *desc);

/* Describes the step from any weights to what the device runs best. The caller sets size, rows,
 * cols, batch, in and in_scale, and this sets out and out_scale. */
GEMMRT_API gemmrt_status gemmrt_describe_conversion(const gemmrt_device *device,
                                                    gemmrt_convert_desc *desc);

/* Converts in host memory, and blocks; no output overlaps an input. It is exact, except from
 * e4m3fnuz to e4m3fn in a block with +-240: that keeps its scale, and its values below 2^-6 are
 * rounded. NaN stays NaN and nothing else becomes NaN. `inexact`, if not NULL, gets the number of
 * values that changed. */
GEMMRT_API gemmrt_status gemmrt_convert(const gemmrt_convert_desc *desc, const void *in,
                                        const void *in_scale, void *out, void *out_scale,
                                        int64_t *inexact);

/* ---- Tuning files ------------------------------------------------------------------------- */

/* Adds a file's entries to those that later planning consults. A damaged file adds none, and the
 * error gives its line. */
GEMMRT_API gemmrt_status gemmrt_tuning_load(gemmrt_runtime *runtime, const char *path);

/* Records the kernel of a GEMM, linear or moe plan as the choice for its problem and device,
 * merging with what the file holds. Atomic, and safe from several processes. A damaged file is left
 * as it is, and a failure leaves no other file behind. */
GEMMRT_API gemmrt_status gemmrt_tuning_save(const gemmrt_plan *plan, double microseconds,
                                            const char *path);

#ifdef __cplusplus
}
#endif

#endif
