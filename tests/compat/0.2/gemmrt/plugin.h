/* The plugin ABI: how a backend joins gemmrt.
 *
 * A plugin is a shared object that exports gemmrt_plugin_v1 and does not link the library.
 *
 * The major version is in that symbol's name. A minor version adds fields at the end of a struct,
 * or new flags and enumerators, whose zero means the old behaviour. The core refuses a problem
 * that uses something newer than the plugin's abi_minor, so a plugin need not check for that. It
 * also refuses one that asks for a feature added since 1.0, unless the plugin claims that feature.
 *
 * 1.0: GEMM and quantisation.
 * 1.1: linear and moe; e8m0, 4-bit and id dtypes; power-of-two and given scales; a group for
 *      each row; last_cache_bytes.
 */
#ifndef GEMMRT_PLUGIN_H
#define GEMMRT_PLUGIN_H

#include "gemmrt.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMRT_ABI_MAJOR 1
#define GEMMRT_ABI_MINOR 1

/* What the core offers. The table lives as long as the process. */
typedef struct gemmrt_host {
    uint32_t size;
    uint32_t abi_minor;
    /* Sets the calling thread's error message and returns `status`. Call it for every failure. */
    gemmrt_status (*fail)(gemmrt_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Prints one line, if GEMMRT_LOG is set. */
    void (*log)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} gemmrt_host;

/* A scale block that covers any axis: index / GEMMRT_WHOLE_AXIS is always 0. */
#define GEMMRT_WHOLE_AXIS (INT64_C(1) << 31)

/* A problem that the core has validated and put in canonical form:
 * - M, N and batch (rows, cols and batch) are at least 1. K may be 0.
 * - An absent operand's layout is all zero. With K = 0, the scales are absent.
 * - With a batch of 1, every stride_batch is 0.
 * - A strided matrix of one column has stride_col 1. One of one row has the stride_row that a
 *   next row would need, rounded up to a multiple of 16.
 * - Scale blocks are from 1 to GEMMRT_WHOLE_AXIS, and an axis of one block has stride 0.
 * - A grouped GEMM's expected_group_rows is from 1 to M. A quantisation's max is not 0.
 * - In linear and moe, GEMMRT_WIDEN_WEIGHTS is set whenever the activations stay 16-bit, for 16-bit
 *   and 4-bit weights too. Then max is 0 and no flag of quantisation is set; otherwise max is not
 * 0.
 * - Linear's x_block_k is from 1 to GEMMRT_WHOLE_AXIS, and is the latter with widened weights or a
 *   given scale.
 * - Moe's extents are at least 1, but for mapped_experts. Its alpha is not 0, and its limit is
 *   positive: infinity for none.
 * - options->alignment is not 0, options->compute_units is from 1 to the device's count, and
 *   options->workspace_limit is the real limit: 0 for none allowed, UINT64_MAX for any.
 * It is valid during the call that receives it. */
typedef struct gemmrt_request {
    uint32_t size;
    gemmrt_operation operation;
    const void *desc; /* the operation's, such as gemmrt_gemm_desc */
    const gemmrt_plan_options *options;
    gemmrt_features features;
} gemmrt_request;

/* Each plugin defines these for itself. */
typedef struct gemmrt_plugin_device gemmrt_plugin_device;
typedef struct gemmrt_plugin_plan gemmrt_plugin_plan;
typedef struct gemmrt_plugin_timer gemmrt_plugin_timer;

/* The default device is the first of the highest priority. */
#define GEMMRT_PRIORITY_CPU 10
#define GEMMRT_PRIORITY_VENDOR_LIBRARY 50
#define GEMMRT_PRIORITY_NATIVE 100

/* Every slot may be called from several threads at once, and must be set unless it says
 * otherwise. A slot named after a public function keeps that function's contract. */
typedef struct gemmrt_plugin {
    uint32_t size;
    uint32_t abi_minor;
    const char *name; /* 1 to 31 of a-z, 0-9 and _ */
    int32_t priority;
    uint32_t reserved;

    /* The first call that may start a driver. Without a device it fails with GEMMRT_UNAVAILABLE
     * and the reason. */
    gemmrt_status (*count_devices)(int32_t *count);
    /* `info` arrives zeroed but for `size` and `id`; write nothing past `size`. */
    gemmrt_status (*describe_device)(int32_t index, gemmrt_device_info *info);
    /* Loads everything that planning and executing will need. */
    gemmrt_status (*open_device)(int32_t index, gemmrt_plugin_device **device);
    void (*close_device)(gemmrt_plugin_device *device);
    gemmrt_status (*device_features)(const gemmrt_plugin_device *device, gemmrt_operation operation,
                                     gemmrt_dtype dtype, gemmrt_features *supported,
                                     gemmrt_features *fast);

    /* Visits the kernels that can run the request within its options (all but `kernel`), or fails
     * with GEMMRT_UNSUPPORTED and the reason. The core takes the cheapest. Beyond
     * GEMMRT_SEARCH_BEST it may also visit refused ones, to say why. Under batch invariance, all
     * that it offers for any M give a row the same bits. */
    gemmrt_status (*candidates)(gemmrt_plugin_device *device, const gemmrt_request *request,
                                gemmrt_search search, gemmrt_candidate_fn visit, void *context);
    /* Plans the named kernel, and visits it once to describe it. The name may come from a user or
     * an old tuning file: one that is unknown, or unfit for the request, is GEMMRT_UNSUPPORTED. */
    gemmrt_status (*create_plan)(gemmrt_plugin_device *device, const gemmrt_request *request,
                                 const char *kernel, gemmrt_candidate_fn visit, void *context,
                                 gemmrt_plugin_plan **plan);
    void (*destroy_plan)(gemmrt_plugin_plan *plan);
    /* `args` is the operation's own, such as gemmrt_gemm_args, validated. Pointers of absent
     * operands are NULL, and so is C when beta is 0. next_weights is NULL exactly when its size is
     * 0. */
    gemmrt_status (*execute)(const gemmrt_plugin_plan *plan, const void *args);

    /* A plugin of GEMMRT_PLATFORM_HOST that finishes its work inside `execute` may leave all seven
     * NULL, and the core uses the C library. `bytes` is never 0. */
    gemmrt_status (*alloc)(gemmrt_plugin_device *device, size_t bytes, void **memory);
    void (*free)(gemmrt_plugin_device *device, void *memory);
    gemmrt_status (*copy)(gemmrt_plugin_device *device, void *to, const void *from, size_t bytes,
                          gemmrt_copy_kind kind, gemmrt_stream stream);
    gemmrt_status (*fill)(gemmrt_plugin_device *device, void *memory, uint8_t value, size_t bytes,
                          gemmrt_stream stream);
    gemmrt_status (*stream_create)(gemmrt_plugin_device *device, gemmrt_stream *stream);
    void (*stream_destroy)(gemmrt_plugin_device *device, gemmrt_stream stream);
    gemmrt_status (*stream_wait)(gemmrt_plugin_device *device, gemmrt_stream stream);

    /* All three may be NULL, and the core times with the host's clock. */
    gemmrt_status (*timer_create)(gemmrt_plugin_device *device, gemmrt_enqueue_fn enqueue,
                                  void *context, gemmrt_plugin_timer **timer);
    gemmrt_status (*timer_run)(gemmrt_plugin_timer *timer, double *microseconds);
    void (*timer_destroy)(gemmrt_plugin_timer *timer);
} gemmrt_plugin;

/* The entry point. It starts no driver, may be called more than once, and returns a table that
 * lives as long as the process. */
GEMMRT_API const gemmrt_plugin *gemmrt_plugin_v1(const gemmrt_host *host);
typedef const gemmrt_plugin *(*gemmrt_plugin_entry_fn)(const gemmrt_host *host);

#ifdef __cplusplus
}
#endif

#endif
